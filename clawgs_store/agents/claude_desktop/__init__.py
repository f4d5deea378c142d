"""Claude Desktop's local tasks. Each runs Claude Code with a folder of its own, `local_<id>/.claude`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents.base import Agent, SourceFile, load_reader
from clawgs_store.agents.claude import Claude

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

TASKS = "local-agent-mode-sessions"
AUDIT = "audit.jsonl"
READERS = "clawgs_store.agents.claude_desktop.reader"


class ClaudeDesktop(Agent):
    name = "claude-desktop"
    title = "Claude Desktop"
    # Not all of a task's folder, which also has the person's files and a key.
    parts = tuple(
        f"{TASKS}/*/*/{level}local_*{rest}"
        for level in ("", "agent/")
        for rest in (".json", f"/{AUDIT}", "/.claude/projects")
    )
    reader_class = f"{READERS}:TaskReader"
    read_tool = Claude.read_tool
    task_tools = Claude.task_tools
    time_keys = ("timestamp", "_audit_timestamp")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        if not env.get("HOME"):
            return []
        on_macos = os.path.join(env["HOME"], "Library/Application Support/Claude")
        on_linux = os.path.join(env.get("XDG_CONFIG_HOME") or os.path.join(env["HOME"], ".config"), "Claude")
        own, other = (on_macos, on_linux) if sys.platform == "darwin" else (on_linux, on_macos)
        return [own, *filter(os.path.isdir, [other])]  # The home may be a copy of another machine's.

    def source(self, path: str) -> SourceFile | None:
        if not (task := task_of(path)):
            return None
        _, task_id, rest = task
        if rest == ".json":
            return SourceFile(path, task_id, "side", "document")
        if rest == f"/{AUDIT}":
            return SourceFile(path, task_id)
        inner = Claude().source(rest.removeprefix("/.claude/")) if rest.startswith("/.claude/projects/") else None
        return inner and inner._replace(name=path, session_id=task_id)

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        if source.role == "transcript":
            return super().reader(source)
        is_subagents = source.name.endswith(".meta.json")
        return Claude().reader(source) if is_subagents else load_reader(f"{READERS}:DetailsReader")

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        if isinstance(document, dict) and "sessionId" in document:  # The rest is large, and changes with every turn.
            document = {key: document.get(key) for key in ("title", "cwd", "userSelectedFolders")}
        return super().records(document)


def task_of(path: str) -> tuple[str, str, str] | None:
    """Cut a path into its task's folder, the task's id and the rest."""
    found = re.fullmatch(r"((?:.*?/)??local_([\w-]{36,}))(\.json|/.+)", path) if "local_" in path else None
    return (found[1], found[2], found[3]) if found else None
