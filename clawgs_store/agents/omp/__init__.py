"""oh-my-pi, a fork of Pi: `<folder>/<time>_<id>.jsonl`, with subagents in a folder of the same name."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, candidates_naming, made_up_session_id
from clawgs_store.agents.reads import PLAIN_READ


class OhMyPi(Agent):
    name = "omp"
    title = "oh-my-pi"
    parts = ("",)
    asks_approval = False
    process_names = ("omp",)
    read_tool = PLAIN_READ._replace(shows_final_newline=False)
    reader_class = "clawgs_store.agents.omp.reader:OmpReader"
    started_with = ("omp",)
    resumed_with = ("omp", "--resume", "{id}")
    overwrites_first_line = True

    def roots(self, env: Mapping[str, str]) -> list[str]:
        if not env.get("HOME"):
            return []
        migrated = os.path.join(env.get("XDG_DATA_HOME") or os.path.join(env["HOME"], ".local/share"), "omp/sessions")
        usual = os.path.join(env["HOME"], env.get("PI_CONFIG_DIR") or ".omp", "agent/sessions")
        return [*filter(os.path.isdir, [migrated]), usual]

    def is_in_use(self, root: str) -> bool:
        moved = os.environ.get("PI_CODING_AGENT_DIR")  # It obeys Pi's variable, and that root is followed as Pi's.
        return bool(moved) and root == os.path.realpath(os.path.expanduser(f"{moved}/sessions"))

    def source(self, path: str) -> SourceFile | None:
        if not path.endswith(".jsonl"):
            return None
        session_id = id_in_path(path)
        if session_id and path.endswith("/changes.jsonl"):
            return SourceFile(path, session_id, "side", "opaque")
        return SourceFile(path, session_id or made_up_session_id(path))

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": "title", "title": str(), "pad": str()}:
                return True
        return False

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from glob import escape

        return candidates_naming(cwds, root, {f"*{escape(os.path.basename(cwd))}*/*.jsonl" for cwd in cwds})


def id_in_path(path: str) -> str:
    """Return the id of the top-level session that a path is the transcript of, or is in the folder of."""
    names = (name.removesuffix(".jsonl").partition("Z_") for name in reversed(path.split("/")))
    return next((session_id for time, _, session_id in names if session_id and time[:4].isdecimal()), "")


def wrote(path: str) -> bool:
    """Tell whether a file among Pi's sessions is oh-my-pi's."""
    if path.endswith("/changes.jsonl"):
        return bool(id_in_path(path))
    if not path.endswith(".jsonl"):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(16) == b'{"type":"title",'
    except OSError:
        return False
