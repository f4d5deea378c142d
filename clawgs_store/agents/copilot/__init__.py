"""GitHub Copilot CLI: `session-state/<id>/events.jsonl`, with the session's name in `workspace.yaml` beside it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, is_uuid, load_reader, root_from
from clawgs_store.agents.extensions import SHARED_SKILLS, McpSettings
from clawgs_store.agents.reads import PLAIN_READ

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

SESSIONS, EVENTS, WORKSPACE = "session-state", "events.jsonl", "workspace.yaml"


class Copilot(Agent):
    name = "copilot"
    title = "GitHub Copilot CLI"
    parts = (SESSIONS,)
    process_names = ("copilot",)
    read_tool = PLAIN_READ
    reader_class = "clawgs_store.agents.copilot.reader:CopilotReader"
    started_with = ("copilot", "-i")
    resumed_with = ("copilot", "--resume={id}")
    mcp = McpSettings(
        ("$COPILOT_HOME/mcp-config.json", "$HOME/.copilot/mcp-config.json"), options={"type": "local", "tools": ["*"]}
    )
    skills = SHARED_SKILLS

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return root_from(env, "COPILOT_HOME", ".copilot")

    def source(self, path: str) -> SourceFile | None:
        *_, above, folder, name = f"//{path}".split("/")
        is_session = above == SESSIONS or (not above and is_uuid(folder))
        if is_session and name == EVENTS:
            return SourceFile(path, folder)
        if is_session and name == WORKSPACE:
            return SourceFile(path, folder, "side", "text")
        if folder == SESSIONS and name.endswith(".jsonl"):  # Early releases.
            return SourceFile(path, name.removesuffix(".jsonl"))
        return None

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        if source.role == "side":
            return load_reader("clawgs_store.agents.copilot.workspace:WorkspaceReader")
        return super().reader(source)

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": "session.start", "data": {"sessionId": str(), "copilotVersion": str()}}:
                return True
            case {"type": "user.message" | "assistant.message", "data": {"content": str()}, "id": str(), "parentId": _}:
                return True
        return False

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.copilot.workspace import candidates

        return candidates(os.path.join(root, SESSIONS), cwds)
