"""Codex: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`, which may move to `archived_sessions/` or become `.zst`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, is_uuid, made_up_session_id, root_from

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

TITLES = "session_index.jsonl"


class Codex(Agent):
    name = "codex"
    title = "Codex"
    parts = ("sessions", "archived_sessions", TITLES)
    process_names = ("codex",)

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
        from clawgs_store.agents.codex.reader import CodexReader, TitleReader

        return CodexReader if source.role == "transcript" else TitleReader

    def recognizes(self, record: dict[str, Any]) -> int:
        if record.get("type") in ("session_meta", "response", "response_item", "event_msg"):
            return 4
        is_early_header = record.keys() >= {"id", "timestamp", "instructions"}
        return 1 if "payload" in record or "record_type" in record or is_early_header else 0

    def resume_command(self, session_id: str, path: str) -> list[str]:
        return ["codex", "resume", session_id]

    def commands_before_resume(self, session_id: str, path: str) -> list[list[str]]:
        return [["codex", "unarchive", session_id]] if path.startswith("archived_sessions/") else []

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.codex.discovery import candidates

        return candidates(root, cwds)
