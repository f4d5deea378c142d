"""OpenClaw: Pi's records, as rows of `agents/<agent>/agent/openclaw-agent.sqlite`."""

import os
from collections.abc import Iterable, Mapping

from clawgs_store.agents.base import Agent, Candidate, Database, SourceFile
from clawgs_store.agents.reads import PLAIN_READ

DATABASE = "openclaw-agent.sqlite"


class OpenClaw(Agent):
    name = "openclaw"
    title = "OpenClaw"
    parts = (f"agents/*/agent/{DATABASE}", f"agents/*/agent/{DATABASE}-wal")
    read_tool = PLAIN_READ
    reader_class = "clawgs_store.agents.openclaw.reader:OpenClawReader"

    def roots(self, env: Mapping[str, str]) -> list[str]:
        if env.get("OPENCLAW_STATE_DIR"):
            return [env["OPENCLAW_STATE_DIR"]]
        home, profile = env.get("OPENCLAW_HOME") or env.get("HOME"), env.get("OPENCLAW_PROFILE") or "default"
        return [os.path.join(home, ".openclaw" if profile == "default" else f".openclaw-{profile}")] if home else []

    def source(self, path: str) -> SourceFile | None:
        name = path.removesuffix("-wal")
        return SourceFile(name, "", format="database") if os.path.basename(name) == DATABASE else None

    def open_database(self, path: str) -> Database:
        from clawgs_store.agents.openclaw.storage import OpenClawDatabase

        return OpenClawDatabase(path)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from glob import escape, glob

        from clawgs_store.agents.openclaw.storage import candidates

        return [found for path in glob(f"{escape(root)}/{self.parts[0]}") for found in candidates(path, cwds)]
