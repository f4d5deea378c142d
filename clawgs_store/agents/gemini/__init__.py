"""Gemini CLI: `tmp/<project>/chats/session-<time>-<id>.jsonl`, or `.json` from older releases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, load_reader
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.agents.reads import ReadTool
from clawgs_store.agents.tasks import TaskTools

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

# No transcript names its working directory. These two files do.
PROJECT_ROOT, PROJECTS = ".project_root", "projects.json"
OUTPUTS = "tool-outputs"


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    parts = ("tmp", PROJECTS)
    process_names = ("gemini",)
    live_class = "clawgs_store.agents.gemini.live:GeminiLive"
    hooks_class = "clawgs_store.agents.gemini.hooks:GeminiHooks"
    reader_class = "clawgs_store.agents.gemini.reader:GeminiReader"
    read_tool = ReadTool(
        cut=r"^IMPORTANT: The file content has been truncated|\.\.\. \[truncated\]$|\A(?:Binary content|Cannot display)"
    )
    mcp = McpSettings(("$GEMINI_CLI_HOME/.gemini/settings.json", "$HOME/.gemini/settings.json"), allows_comments=True)
    skills = ("$GEMINI_CLI_HOME/.agents/skills", "$HOME/.agents/skills")
    started_with = ("gemini", "--include-directories={folder}", "--prompt-interactive")
    task_tools = TaskTools({"write_todos": "description"})
    resumed_with = ("gemini", "--resume", "{id}")
    time_keys = ("timestamp", "lastUpdated")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        if not (home := env.get("GEMINI_CLI_HOME") or env.get("HOME")):
            return []
        in_macos_sandbox = os.path.join(home, ".cache/.gemini")
        return [os.path.join(home, ".gemini"), *filter(os.path.isdir, [in_macos_sandbox])]

    def source(self, path: str) -> SourceFile | None:
        *_, above, folder, name = f"//{path}".split("/")
        stem, _, suffix = name.rpartition(".")
        if name == PROJECT_ROOT:
            return SourceFile(path, "", "side", "text")
        if path == PROJECTS:
            return SourceFile(path, "", "side", "document")
        if above == OUTPUTS and folder.startswith("session-"):
            return SourceFile(path, _family(path, folder.removeprefix("session-")), "side", "opaque")
        if suffix not in ("json", "jsonl") or not (above == "chats" or name.startswith("session-")):
            return None
        # What follows the time in `session-2026-03-02T09-00-<id>`.
        named = folder if above == "chats" else stem.rpartition("-")[2]
        return SourceFile(path, _family(path, named), format="document" if suffix == "json" else "lines")

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        if source.role == "transcript":
            return super().reader(source)
        name = "ProjectRootReader" if source.format == "text" else "ProjectsReader"
        return load_reader(f"clawgs_store.agents.gemini.projects:{name}")

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"sessionId": str(), "projectHash": str()} | {"$rewindTo": str()} | {"$patch": {"updates": list()}}:
                return True
            case {"$set": {"lastUpdated": str()} | {"messages": list()} | {"summary": str()}}:
                return len(record) == 1
            case {"type": "gemini", "id": str(), "timestamp": str(), "content": _}:
                return True
            case {"type": "user", "id": str(), "timestamp": str(), "content": [{"text": str()}, *_]}:
                return True
        return False

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        match document:
            case {"messages": list(messages), **header}:
                header.pop("lastUpdated", None)  # It changes with every rewrite.
                return [("", header), *((_key_of(message, index), message) for index, message in enumerate(messages))]
            case {"projects": dict(projects)}:  # One to a record, so that `forget` can take one out.
                return [("", {}), *((hashed_folder(cwd), {"projects": {cwd: name}}) for cwd, name in projects.items())]
        return super().records(document)

    def needed_to_resume(self, name: str) -> Iterable[str]:
        # The CLI finds its folder by this mark, and mends `projects.json` itself.
        return [os.path.join(project_folder(name), PROJECT_ROOT)]

    def renew(self, root: str, path: str) -> bool:
        from clawgs_store.agents.gemini.retention import renew

        return renew(root, path)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.gemini.discovery import candidates

        return candidates(root, cwds)


def project_folder(path: str) -> str:
    """Return the `tmp/<project>` that a session's file is in."""
    above_chats, marker, _ = f"/{path}".rpartition("/chats/")
    return (above_chats if marker else f"/{path}".rpartition(f"/{OUTPUTS}/")[0])[1:]


def hashed_folder(cwd: str) -> str:
    """Return the folder that early releases gave a directory."""
    from hashlib import sha256

    return f"tmp/{sha256(cwd.encode(errors='replace')).hexdigest()}"


def _key_of(message: Any, index: int) -> str:
    return str(message["id"]) if isinstance(message, dict) and message.get("id") else f"#{index}"


def _family(path: str, session_id: str) -> str:
    """Return an id that all of a session's files share. A main transcript's name holds only the start of its own."""
    return f"{session_id[:8]}-{os.path.basename(project_folder(path))}"
