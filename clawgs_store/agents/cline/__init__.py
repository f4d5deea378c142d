"""Cline and its forks. Cline 3 has `sessions/<id>/`; the extensions and Cline 2 have `tasks/<id>/`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents import editors
from clawgs_store.agents.base import Agent, Candidate, Database, SourceFile, candidates_among, load_reader, root_from
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.agents.reads import PLAIN_READ
from clawgs_store.errors import ClawgsError

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

SESSIONS, MESSAGES = "sessions", ".messages.json"
TASKS, HISTORY = "tasks", "state/taskHistory.json"
SHOWN, SENT, ITEM, METADATA = (
    "ui_messages.json",
    "api_conversation_history.json",
    "history_item.json",
    "task_metadata.json",
)
EXTENSIONS = {"cline": "saoudrizwan.claude-dev", "roo": "rooveterinaryinc.roo-cline", "kilo": "kilocode.kilo-code"}


class WithTasks(Agent):
    """An agent whose extension keeps tasks. Each is spread over several files, so the folder is read as a database."""

    parts: tuple[str, ...] = (TASKS, HISTORY)
    reader_class = "clawgs_store.agents.cline.task_reader:TaskReader"

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return editors.extension_folders(env, EXTENSIONS[self.name])

    def source(self, path: str) -> SourceFile | None:
        *_, above, folder, name = f"//{path}".split("/")
        if above == TASKS and name in (SHOWN, SENT, ITEM, METADATA):
            database = path.removesuffix(f"/{folder}/{name}")
        elif f"{folder}/{name}" == HISTORY:
            database = path.removesuffix(HISTORY) + TASKS
        else:
            return None
        is_anothers = any(extension in path for agent, extension in EXTENSIONS.items() if agent != self.name)
        return None if is_anothers else SourceFile(database, "", format="database")

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        return load_reader(WithTasks.reader_class if is_task(source.name) else self.reader_class)

    def open_database(self, path: str) -> Database:
        from clawgs_store.agents.cline.tasks import TaskFolder

        return TaskFolder(path)

    def resume_command(self, session_id: str, path: str) -> list[str]:
        if os.path.basename(path) == TASKS:
            raise ClawgsError(f"{self.title} reopens a task only from its own history. Read it with `clawgs show`.")
        return super().resume_command(session_id, path)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.cline.tasks import TaskFolder

        return TaskFolder(os.path.join(root, TASKS)).candidates(cwds)


class Roo(WithTasks):
    name = "roo"
    title = "Roo Code"


class Cline(WithTasks):
    name = "cline"
    title = "Cline"
    parts = (SESSIONS, *WithTasks.parts)
    process_names = ("cline", ".cline")
    live_class = "clawgs_store.agents.cline.live:ClineLive"
    read_tool = PLAIN_READ._replace(numbering=r" *(\d+) \| ?", shows_final_newline=False)
    reader_class = "clawgs_store.agents.cline.reader:ClineReader"
    loose_format = "document"
    started_with = ("cline", "--tui")
    resumed_with = ("cline", "--id", "{id}")
    time_keys = ("updated_at",)
    mcp = McpSettings(
        tuple(
            f"{root}/settings/cline_mcp_settings.json"
            for root in ("$CLINE_DATA_DIR", "$CLINE_DIR/data", "$HOME/.cline/data")
        )
    )

    def roots(self, env: Mapping[str, str]) -> list[str]:
        own = [os.path.join(folder, "data") for folder in root_from(env, "CLINE_DIR", ".cline")]
        return [*([env["CLINE_DATA_DIR"]] if env.get("CLINE_DATA_DIR") else own), *super().roots(env)]

    def source(self, path: str) -> SourceFile | None:
        *_, above, folder, name = f"//{path}".split("/")
        if above not in (SESSIONS, "") or not folder or not name.startswith((f"{folder}.", "agent_")):
            return super().source(path)
        if name.endswith(MESSAGES):
            return SourceFile(path, folder, format="document")
        formats = {f"{folder}.json": "document", f"{folder}.compaction.json": "opaque"}
        return SourceFile(path, folder, "side", formats[name]) if name in formats else None

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        if source.role == "side":
            return load_reader("clawgs_store.agents.cline.reader:ManifestReader")
        return super().reader(source)

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"sessionId": str(), "agent": str(), "updated_at": str(), "messages": list()}:
                return True
        return False

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        from clawgs_store.agents.cline.reader import records

        return records(document)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from glob import escape, glob

        from clawgs_store.utils.jsonl import load_file, member

        stems = (f"{folder}/{os.path.basename(folder)}" for folder in glob(f"{escape(root)}/{SESSIONS}/*"))
        own = (stem + MESSAGES for stem in stems if member(load_file(f"{stem}.json"), "cwd") in cwds)
        return [*candidates_among(own), *super().candidates(root, cwds)]


def is_task(name: str) -> bool:
    """Tell whether this is the name of a task's log, `tasks/<id>`."""
    return os.path.basename(os.path.dirname(name)) == TASKS
