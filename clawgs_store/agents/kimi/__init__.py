"""Kimi Code: `sessions/<folder>/<id>/agents/<agent>/wire.jsonl`, with the directory and title in `<id>/state.json`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, candidates_among, candidates_naming, root_from
from clawgs_store.agents.extensions import SHARED_SKILLS, McpSettings
from clawgs_store.agents.reads import PLAIN_READ

STATE, WIRE = "state.json", "wire.jsonl"


class Kimi(Agent):
    name = "kimi"
    title = "Kimi Code"
    parts = ("sessions",)
    process_names = ("kimi-code",)
    read_tool = PLAIN_READ._replace(numbering=r" *(\d+)\t", shows_final_newline=False)
    reader_class = "clawgs_store.agents.kimi.reader:KimiReader"
    side_reader_classes = (("document", "clawgs_store.agents.kimi.reader:StateReader"),)
    mcp = McpSettings(("$KIMI_CODE_HOME/mcp.json", "$HOME/.kimi-code/mcp.json"))
    skills = SHARED_SKILLS
    resumed_with = ("kimi", "-S", "{id}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return root_from(env, "KIMI_CODE_HOME", ".kimi-code")

    def source(self, path: str) -> SourceFile | None:
        match path.split("/"):
            case [*_, session, "agents", _, name] if name == WIRE and session.startswith("session_"):
                return SourceFile(path, session)
            case [*_, session, name] if name == STATE and session.startswith("session_"):
                return SourceFile(path, session, "side", "document")
        return None

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": "metadata", "protocol_version": str(), "created_at": int()}:
                return True
            case {"type": "context.append_loop_event", "event": dict()}:
                return True
        return False

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        if isinstance(document, dict):  # The rest changes with every turn.
            document = {key: document.get(key) for key in ("cwd", "title", "isCustomTitle")}
        return super().records(document)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from hashlib import sha256

        patterns = [f"wd_*_{sha256(os.fsencode(cwd)).hexdigest()[:12]}/*/{STATE}" for cwd in cwds]
        states = candidates_naming(cwds, os.path.join(root, "sessions"), patterns)
        return candidates_among(f"{os.path.dirname(state.path)}/agents/main/{WIRE}" for state in states)
