"""Cursor: the CLI's `store.db` for each chat, the editor's `state.vscdb`, and the transcripts that both write."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from clawgs_store.agents import editors
from clawgs_store.agents.base import Agent, Candidate, Database, SourceFile, candidates_among
from clawgs_store.errors import ClawgsError

TRANSCRIPTS, CLI_STORE, EDITOR_STORE = "agent-transcripts", "store.db", "globalStorage/state.vscdb"


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    parts = (f"projects/*/{TRANSCRIPTS}", "chats", f"{EDITOR_STORE}*")
    process_names = ("cursor-agent",)
    reader_class = "clawgs_store.agents.cursor.reader:CursorReader"
    resumed_with = ("agent", "--resume={id}")
    loose_format = "document"

    def roots(self, env: Mapping[str, str]) -> list[str]:
        home, config = env.get("HOME"), env.get("XDG_CONFIG_HOME")
        moved = env.get("CURSOR_CONFIG_DIR") or (config and os.path.join(config, "cursor"))
        return [*filter(None, [home and os.path.join(home, ".cursor"), moved]), *editors.user_folders(env, ("Cursor",))]

    def source(self, path: str) -> SourceFile | None:
        database = path.removesuffix("-wal")
        *_, top, _, _, name = f"///{database}".split("/")
        if (top, name) == ("chats", CLI_STORE) or f"/{database}".endswith(f"/{EDITOR_STORE}"):
            return SourceFile(database, "", format="database")
        below = f"/{path}".partition(f"/{TRANSCRIPTS}/")[2]
        if below.endswith((".jsonl", ".txt")):
            # Not lines that only grow: each turn first takes away the last line.
            return SourceFile(path, below.partition("/")[0].partition(".")[0], format="document")
        return None

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"role": "user", "message": {"content": [{"text": str(text)}, *_]}} if "type" not in record:
                return "<user_query>" in text
        return False

    def load(self, data: bytes) -> Any:
        from clawgs_store.agents.cursor.transcripts import load

        return load(data)

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        from clawgs_store.agents.cursor.transcripts import records

        return records(document)

    def open_database(self, path: str) -> Database:
        from clawgs_store.agents.cursor.cli_store import CliStore
        from clawgs_store.agents.cursor.editor_store import EditorStore

        return CliStore(path) if path.endswith(CLI_STORE) else EditorStore(path)

    def resume_command(self, session_id: str, path: str) -> list[str]:
        if not path.endswith(CLI_STORE):
            raise ClawgsError("Cursor can resume only the chats of its CLI. Read this one with `clawgs show`.")
        return super().resume_command(session_id, path)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from glob import escape, glob

        folders = [escape(f"{root}/projects/{slug(cwd)}/{TRANSCRIPTS}") for cwd in cwds]
        return candidates_among(
            path for name in folders for path in glob(f"{name}/*.jsonl") + glob(f"{name}/*/*.jsonl")
        )


def slug(cwd: str) -> str:
    """Return the name of a directory's folder under `projects`."""
    return "-".join("".join(char if char.isascii() and char.isalnum() else " " for char in cwd).split())
