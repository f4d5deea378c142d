"""Claude Code's registry: each of its processes keeps `sessions/<pid>.json`."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from clawgs_store.agents.live import Live, Running, State
from clawgs_store.system import processes

MAX_ENTRY_BYTES = 256 * 1024
STATES: dict[str, State] = {
    "busy": "busy",
    "idle": "idle",
    "shell": "idle",  # The turn is over, and a command that it started lives on.
    "waiting": "needs_input",
    "needs_input": "needs_input",
}
WAITS = {"permission prompt": "permission", "input needed": "answer"}


class Entry(msgspec.Struct, rename="camel"):
    """One process's file. Times are in epoch milliseconds."""

    pid: int
    session_id: str
    cwd: str | None = None
    status: str | None = None
    waiting_for: str | None = None
    started_at: float | None = None
    updated_at: float | None = None
    status_updated_at: float | None = None
    proc_start: str | int | None = None
    pid_domain: str | None = None
    tmux: str | None = None


class ClaudeLive(Live):
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}  # the last good parse of each file, for when it is half written

    def registry_files(self, roots: Sequence[str]) -> list[str]:
        # The pattern also keeps us away from the *.key files in that folder, which are secrets.
        return [path for root in roots for path in glob.glob(f"{glob.escape(root)}/sessions/[0-9]*.json")]

    def registered(self, roots: Sequence[str]) -> list[Running]:
        entries = {path: _read(path) or self.entries.get(path) for path in self.registry_files(roots)}
        self.entries = {path: entry for path, entry in entries.items() if entry}
        return [_running(entry) for entry in self.entries.values() if _is_live(entry)]

    def transcript_of(self, session_id: str, roots: Sequence[str]) -> str | None:
        patterns = (f"{glob.escape(root)}/projects/*/{glob.escape(session_id)}.jsonl" for root in roots)
        return max((path for pattern in patterns for path in glob.glob(pattern)), key=os.path.getmtime, default=None)


def _read(path: str) -> Entry | None:
    with suppress(OSError, msgspec.DecodeError, RecursionError):
        if os.path.isfile(path) and not os.path.islink(path):
            with open(path, "rb") as file:
                return msgspec.json.decode(file.read(MAX_ENTRY_BYTES), type=Entry)
    return None


def _is_live(entry: Entry) -> bool:
    """Return whether the entry's process runs. A killed one leaves its entry, and its pid may have gone to another."""
    # The domain reads `linux:<machine>:pid:[<namespace>]`. A pid from a container means another process here.
    domain, namespace = entry.pid_domain or "", processes.pid_namespace()
    if domain.startswith("linux:") and not (namespace and domain.endswith(namespace)):
        return False
    if entry.proc_start is not None and (tick := processes.start_tick(entry.pid)):
        return tick == str(entry.proc_start)
    written = entry.started_at or entry.updated_at
    return written is not None and processes.was_running_at(entry.pid, written / 1000)


def _running(entry: Entry) -> Running:
    changed = entry.status_updated_at or entry.updated_at or entry.started_at
    one = Running(agent="claude", pid=entry.pid, cwd=entry.cwd, session_id=entry.session_id)
    one.pane, one.since = entry.tmux and entry.tmux.rpartition(".")[2], changed and changed / 1000
    if entry.waiting_for == "dialog open":
        # The person has opened a menu, such as `/model`. Only the hooks or the transcript can tell if a turn goes on.
        one.state = "idle"
    elif entry.status in STATES:
        one.state, one.source = STATES[entry.status], "registry"
        one.waiting_for = WAITS.get(entry.waiting_for or "") if one.state == "needs_input" else None
    return one
