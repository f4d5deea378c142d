"""Goose: every session in `sessions/sessions.db`."""

import os
from collections.abc import Iterable, Mapping

from clawgs_store.agents.base import Agent, Candidate, Database, SourceFile, root_from

DATABASE = "sessions.db"


class Goose(Agent):
    name = "goose"
    title = "Goose"
    parts = (f"{DATABASE}*",)
    process_names = ("goose",)
    reader_class = "clawgs_store.agents.goose.reader:GooseReader"
    resumed_with = ("goose", "session", "--resume", "--session-id", "{id}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        if env.get("GOOSE_PATH_ROOT"):
            return [os.path.join(env["GOOSE_PATH_ROOT"], "data/sessions")]
        return [os.path.join(folder, "goose/sessions") for folder in root_from(env, "XDG_DATA_HOME", ".local/share")]

    def source(self, path: str) -> SourceFile | None:
        name = path.removesuffix("-wal")
        # Other programs have a file of this name, so its folder's counts too.
        is_ours = name == DATABASE or f"/{name}".endswith(f"/sessions/{DATABASE}")
        return SourceFile(name, "", format="database") if is_ours else None

    def open_database(self, path: str) -> Database:
        from clawgs_store.agents.goose.storage import GooseDatabase

        return GooseDatabase(path)

    def resume_command(self, session_id: str, path: str) -> list[str]:
        return super().resume_command(goose_id(session_id), path)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        if not os.path.isfile(path := os.path.join(root, DATABASE)):
            return ()
        from clawgs_store.agents.goose.storage import candidates

        return candidates(path, cwds)


def goose_id(session_id: str) -> str:
    """Return the id that Goose knows a session by, without the prefix that makes it unique."""
    return session_id.partition("-")[2]
