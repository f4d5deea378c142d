"""Codex: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`, which may move to `archived_sessions/` or become `.zst`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, is_uuid, load_reader, made_up_session_id, root_from
from clawgs_store.agents.extensions import SHARED_SKILLS, McpSettings
from clawgs_store.agents.tasks import TaskTools

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

TITLES = "session_index.jsonl"
RECORD_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "token_usage_record")


class Codex(Agent):
    name = "codex"
    title = "Codex"
    parts = ("sessions", "archived_sessions", TITLES)
    process_names = ("codex",)
    live_class = "clawgs_store.agents.codex.live:CodexLive"
    hooks_class = "clawgs_store.agents.codex.hooks:CodexHooks"
    reader_class = "clawgs_store.agents.codex.reader:CodexReader"
    may_nest_subagents = False
    mcp = McpSettings(("$CODEX_HOME/config.toml", "$HOME/.codex/config.toml"), ("mcp_servers",))
    skills = SHARED_SKILLS
    started_with = ("codex",)
    task_tools = TaskTools({"update_plan": "step"})
    resumed_with = ("codex", "resume", "{id}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return root_from(env, "CODEX_HOME", ".codex")

    def source(self, path: str) -> SourceFile | None:
        name = path.rpartition("/")[2].removesuffix(".zst")
        if name == TITLES:
            return SourceFile(path, "", "side")
        if not (name.startswith("rollout-") and name.endswith(".jsonl")):
            return None
        session_id = name.removesuffix(".jsonl").partition("_")[0][-36:]
        return SourceFile(name, session_id) if is_uuid(session_id) else SourceFile(path, made_up_session_id(path))

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        if source.role == "transcript":
            return super().reader(source)
        return load_reader("clawgs_store.agents.codex.reader:TitleReader")

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": str(kind), "payload": dict()} if kind in RECORD_TYPES:
                return True
            case {"type": "compacted", "payload": {"message": str()}}:
                return True
            case {"type": "response", "payload": {"usage": {"input_tokens": _}}}:
                return True
            case {"id": str(session_id), "timestamp": _, "instructions": _}:  # The earliest releases' header.
                return is_uuid(session_id)
        return record == {"record_type": "state"}

    def commands_before_resume(self, session_id: str, path: str) -> list[list[str]]:
        return [["codex", "unarchive", session_id]] if path.startswith("archived_sessions/") else []

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.codex.discovery import candidates

        return candidates(root, cwds)
