"""Kilo: a fork of OpenCode with its sessions in `kilo.db`, and until 2026 a fork of Roo Code with tasks."""

import os
from collections.abc import Iterable, Mapping

from clawgs_store.agents.base import Candidate, Database, SourceFile
from clawgs_store.agents.cline import TASKS, WithTasks
from clawgs_store.agents.opencode import OpenCode


class Kilo(WithTasks, OpenCode):
    name = "kilo"
    title = "Kilo"
    parts = ("kilo*.db*", TASKS)
    process_names = ("kilo", ".kilo")
    reader_class = OpenCode.reader_class
    mcp, started_with = None, ()
    resumed_with = ("kilo", "-s", "{id}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return OpenCode.roots(self, env) + super().roots(env)

    def source(self, path: str) -> SourceFile | None:
        return OpenCode.source(self, path) or super().source(path)

    def open_database(self, path: str) -> Database:
        return super().open_database(path) if os.path.basename(path) == TASKS else OpenCode.open_database(self, path)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        return [*OpenCode.candidates(self, root, cwds), *super().candidates(root, cwds)]
