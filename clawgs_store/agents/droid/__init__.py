"""Factory's Droid: `sessions/<folder>/<id>.jsonl`, with its token counts in `<id>.settings.json`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, candidates_naming, is_uuid
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.agents.reads import PLAIN_READ


class Droid(Agent):
    name = "droid"
    title = "Droid"
    parts = ("sessions",)
    process_names = ("droid",)
    read_tool = PLAIN_READ
    reader_class = "clawgs_store.agents.droid.reader:DroidReader"
    side_reader_classes = (("document", "clawgs_store.agents.droid.reader:TotalsReader"),)
    mcp = McpSettings(
        ("$FACTORY_HOME_OVERRIDE/.factory/mcp.json", "$HOME/.factory/mcp.json"), options={"type": "stdio"}
    )
    resumed_with = ("droid", "--resume", "{id}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        home = env.get("FACTORY_HOME_OVERRIDE") or env.get("HOME")
        return [os.path.join(home, ".factory")] if home else []

    def source(self, path: str) -> SourceFile | None:
        stem, _, suffix = os.path.basename(path).partition(".")
        if is_uuid(stem) and suffix == "settings.json":
            return SourceFile(path, stem, "side", "document")
        return SourceFile(path, stem) if is_uuid(stem) and suffix == "jsonl" else None

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": "session_start", "id": str(), "title": str(), "owner": str()}:
                return True
        return False

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from glob import escape

        patterns = [f"{escape(cwd.replace('/', '-'))}/*.jsonl" for cwd in cwds]
        return candidates_naming(cwds, os.path.join(root, "sessions"), patterns, unless="callingSessionId")
