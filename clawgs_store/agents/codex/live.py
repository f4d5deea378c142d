"""What Codex's terminal title says: `[ ! ] Action Required | <session's name> | <folder>`, or a spinner and the rest.

By default one daemon runs every session and its hooks, so only the title ties a session to its terminal.
"""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec

from clawgs_store.agents.live import Live, State

TITLE = re.compile(
    r"(?:(?P<asks>\[ . \] Action Required)(?: \| )?|(?P<spinner>[\u2800-\u28ff]) ?)?(?:(?P<name>.*) \| )?"
)
CUT = "..."


class CodexLive(Live):
    folder_options = ("-C", "--cd")

    def state_in_title(self, title: str) -> State | None:
        parts = _parts(title)
        return "needs_input" if parts["asks"] else "busy" if parts["spinner"] else None

    def sessions_in_title(self, title: str, roots: Sequence[str]) -> Collection[str]:
        if not (shown := _parts(title)["name"]):
            return ()
        names: dict[str, str] = {}
        for path in (os.path.join(root, "session_index.jsonl") for root in roots):
            with suppress(OSError):
                names |= _names(path, os.stat(path).st_mtime_ns)
        if shown.endswith(CUT):
            return {session_id for session_id, name in names.items() if name.startswith(shown.removesuffix(CUT))}
        return {session_id for session_id, name in names.items() if name == shown}


def _parts(title: str) -> dict[str, str | None]:
    match = TITLE.match(title)
    return match.groupdict() if match else {}


@lru_cache(maxsize=4)
def _names(path: str, mtime_ns: int) -> dict[str, str]:
    """Return the latest name of each session in an index. A watcher asks again and again, so the answer is kept."""
    names = {}
    with open(path, "rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):
                match msgspec.json.decode(line):
                    case {"id": str(session_id), "thread_name": str(name)}:
                        names[session_id] = " ".join(name.split())
    return names
