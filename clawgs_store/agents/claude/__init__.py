"""Claude Code: `projects/<folder>/<session id>.jsonl`, with subagents and side files in `<session id>/`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, is_uuid, load_reader, made_up_session_id, root_from
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.agents.reads import ReadTool
from clawgs_store.agents.tasks import TaskTools

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

SESSION_FOLDERS = ("/subagents/", "/tool-results/")
HISTORY, PASTES = "history.jsonl", "paste-cache"


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    parts = ("projects", HISTORY, PASTES)
    process_names = ("claude",)
    live_class = "clawgs_store.agents.claude.live:ClaudeLive"
    hooks_class = "clawgs_store.agents.claude.hooks:ClaudeHooks"
    reader_class = "clawgs_store.agents.claude.reader:ClaudeReader"
    read_tool = ReadTool(
        cut=r"^ *2000[→\t]|^.{2000}|^\D.*PARTIAL view",
        numbering=r" *(\d+)[→\t]",
        before_edit=("toolUseResult", "originalFile"),
    )
    mcp = McpSettings(("$CLAUDE_CONFIG_DIR/.claude.json", "$HOME/.claude.json"), options={"type": "stdio"})
    skills = ("$CLAUDE_CONFIG_DIR/skills", "$HOME/.claude/skills")
    started_with = ("claude", "--allowedTools=Read(/{folder}/brief.md)", "--")
    task_tools = TaskTools({"TodoWrite": "content"}, {"TaskCreate": "subject"}, {"TaskUpdate": "subject"}, "taskId")
    resumed_with = ("claude", "--resume", "{id}")
    resumes_from_repository = True

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return root_from(env, "CLAUDE_CONFIG_DIR", ".claude")

    def source(self, path: str) -> SourceFile | None:
        folder, _, name = path.rpartition("/")
        if path == HISTORY:
            return SourceFile(path, "", "side")
        if folder == PASTES:
            return SourceFile(path, "", "side", "opaque") if name.endswith(".txt") else None
        if home := session_folder(path):
            owner = home.rpartition("/")[2]
            if name.startswith("agent-") and name.endswith(".meta.json"):
                return SourceFile(path, owner, "side", "document")
            if "/tool-results/" in path or name == "journal.jsonl":
                return SourceFile(path, owner, "side", "opaque")
            return SourceFile(path, owner) if name.endswith(".jsonl") else None
        if name == "custom-title.json":
            return SourceFile(path, folder.rpartition("/")[2], "side", "opaque")
        if name.endswith(".jsonl"):
            stem = name.removesuffix(".jsonl")
            return SourceFile(path, stem if is_uuid(stem) else made_up_session_id(path))
        return None

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        if source.role == "transcript":
            return super().reader(source)
        if source.name == HISTORY:
            return load_reader("clawgs_store.agents.claude.history:HistoryReader")
        return load_reader("clawgs_store.agents.claude.reader:SubagentMetaReader")

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": "user" | "assistant" as role, "message": {"content": str() | list()} as message}:
                return bool(message.get("role", role) == role)
        return False

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.claude.discovery import candidates

        return candidates(root, cwds)


def session_folder(path: str) -> str | None:
    """Return the `<session id>/` folder that a subagent's file or an external output is in."""
    for marker in SESSION_FOLDERS:
        if marker in path:
            return path.partition(marker)[0]
    return None
