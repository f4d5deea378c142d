"""Gemini CLI: `tmp/<project>/chats/session-<time>-<id>.jsonl`, or `.json` from older releases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

# No transcript names its working directory. These two files do.
PROJECT_ROOT, PROJECTS = ".project_root", "projects.json"
OUTPUTS = "tool-outputs"
OPERATIONS = frozenset({"$set", "$rewindTo", "$patch"})


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    parts = ("tmp", PROJECTS)
    process_names = ("gemini",)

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
        from clawgs_store.agents.gemini.projects import ProjectRootReader, ProjectsReader
        from clawgs_store.agents.gemini.reader import GeminiReader

        if source.role == "transcript":
            return GeminiReader
        return ProjectRootReader if source.format == "text" else ProjectsReader

    def recognizes(self, record: dict[str, Any]) -> int:
        if record.keys() >= {"sessionId", "projectHash"}:
            return 5
        is_message = record.get("type") in ("user", "gemini") and record.keys() >= {"id", "timestamp", "content"}
        return 4 if (is_message and "message" not in record) or not OPERATIONS.isdisjoint(record) else 0

    def resume_command(self, session_id: str, path: str) -> list[str]:
        return ["gemini", "--resume", session_id]

    def needed_to_resume(self, name: str) -> Iterable[str]:
        # The CLI finds its folder by this mark, and mends `projects.json` itself.
        return [os.path.join(project_folder(name), PROJECT_ROOT)]

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.gemini.discovery import candidates

        return candidates(root, cwds)


def project_folder(path: str) -> str:
    """The `tmp/<project>` that a session's file is in."""
    above_chats, marker, _ = f"/{path}".rpartition("/chats/")
    return (above_chats if marker else f"/{path}".rpartition(f"/{OUTPUTS}/")[0])[1:]


def hashed_folder(cwd: str) -> str:
    """The folder that early releases gave a directory."""
    from hashlib import sha256

    return f"tmp/{sha256(cwd.encode(errors='replace')).hexdigest()}"


def _family(path: str, session_id: str) -> str:
    """What all of a session's files have in common: a main transcript's name holds only the start of the id."""
    return f"{session_id[:8]}-{os.path.basename(project_folder(path))}"
