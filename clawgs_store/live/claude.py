"""What Claude Code says of itself, in its registry of processes and through its hooks."""

import glob
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from clawgs_store.live import hook_state, processes
from clawgs_store.live.running import Running, State
from clawgs_store.utils import times

AGENT = "claude"
MAX_ENTRY_BYTES = 256 * 1024
REGISTRY_STATES: dict[str, State] = {
    "busy": "busy",
    "idle": "idle",
    "waiting": "needs_input",
    "needs_input": "needs_input",
}
HOOK_STATES: dict[str, State] = {"busy": "busy", "background": "busy", "idle": "idle"}
WAITS = {"permission prompt": "permission", "input needed": "answer"}


class Entry(msgspec.Struct, rename="camel"):
    """`sessions/<pid>.json`. Times are in epoch milliseconds."""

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


class ClaudeSessions:
    """Reads again at each call, and keeps the last good parse of an entry that is half written."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}

    def running(self, roots: Iterable[str]) -> list[Running]:
        """One for each live process that names its session. `roots` are folders such as ~/.claude."""
        roots = [os.path.realpath(root) for root in roots]
        hooked = sorted(hook_state.sessions(), key=lambda session: session["heard_at"])
        by_pid = {
            session["pid"]: _from_hooks(session)
            for session in hooked
            if is_live(session) and root_of(session["transcript_path"]) in roots
        }
        for entry in filter(_entry_is_live, self._read_registry(roots)):
            by_pid[entry.pid] = _combined(_from_registry(entry), by_pid.get(entry.pid))
        return list(by_pid.values())

    def _read_registry(self, roots: list[str]) -> list[Entry]:
        paths = _registry_paths(roots)
        self.entries = {path: entry for path in paths if (entry := _read_entry(path) or self.entries.get(path))}
        return list(self.entries.values())


def change_stamp(roots: Iterable[str]) -> list[int]:
    """Cheap to get, and different after any word from the registry or a hook."""
    stamps = []
    for path in (hook_state.folder(), *_registry_paths(roots)):
        with suppress(OSError):
            stamps.append(os.stat(path).st_mtime_ns)
    return stamps


def _registry_paths(roots: Iterable[str]) -> list[str]:
    # The pattern also keeps us away from the *.key files in that folder, which are secrets.
    return [path for root in roots for path in glob.glob(f"{glob.escape(root)}/sessions/[0-9]*.json")]


def is_live(hooked: dict[str, Any]) -> bool:
    is_here = hooked["pid_namespace"] == hook_state.pid_namespace()
    return is_here and hooked["state"] != "ended" and processes.was_running_at(hooked["pid"], hooked["heard_at"])


def transcript_of(session_id: str, roots: Iterable[str]) -> str | None:
    patterns = (f"{glob.escape(root)}/projects/*/{glob.escape(session_id)}.jsonl" for root in roots)
    return max((path for pattern in patterns for path in glob.glob(pattern)), key=os.path.getmtime, default=None)


def root_of(transcript_path: str | None) -> str | None:
    root = (transcript_path or "").rpartition("/projects/")[0]
    return os.path.realpath(root) if root and "\0" not in root else None


def _read_entry(path: str) -> Entry | None:
    with suppress(OSError, msgspec.DecodeError, RecursionError):
        if os.path.isfile(path) and not os.path.islink(path):
            with open(path, "rb") as file:
                return msgspec.json.decode(file.read(MAX_ENTRY_BYTES), type=Entry)
    return None


def _entry_is_live(entry: Entry) -> bool:
    """A killed process leaves its entry behind, and its pid may since have gone to another."""
    if entry.pid_domain and entry.pid_domain.startswith("linux:") and not _is_our_domain(entry.pid_domain):
        return False
    if entry.proc_start is not None and sys.platform == "linux":
        return processes.start_tick(entry.pid) == str(entry.proc_start)
    written = entry.started_at or entry.updated_at
    return written is not None and processes.was_running_at(entry.pid, written / 1000)


def _is_our_domain(domain: str) -> bool:
    """It reads `linux:<machine>:pid:[<namespace>]`. A pid from a container means another process here."""
    namespace = hook_state.pid_namespace()
    return namespace is not None and domain.endswith(namespace)


def _from_registry(entry: Entry) -> Running:
    state = REGISTRY_STATES.get(entry.status or "", "unknown")
    return Running(
        agent=AGENT,
        pid=entry.pid,
        cwd=entry.cwd,
        session_id=entry.session_id,
        state=state,
        since=times.normalized(entry.status_updated_at or entry.updated_at or entry.started_at),
        waiting_for=WAITS.get(entry.waiting_for or "") if state == "needs_input" else None,
        # An entry without any status, as older releases write it, leaves the state to the transcript.
        source="registry" if entry.status else "transcript",
        pane=entry.tmux.rpartition(".")[2] if entry.tmux else None,
    )


def _from_hooks(session: dict[str, Any]) -> Running:
    wait = min(session["waits"].values(), key=lambda wait: wait["since"], default=None)
    return Running(
        agent=AGENT,
        pid=session["pid"],
        cwd=session["cwd"],
        session_id=session["session_id"],
        transcript_path=session["transcript_path"],
        state="needs_input" if wait else HOOK_STATES.get(session["state"], "unknown"),
        since=times.normalized((wait or session)["since"]),
        waiting_for=wait["for"] if wait else None,
        source="hooks",
        heard_at=None if session["state"] == "background" else times.normalized(session["heard_at"]),
        pane=session["pane"],
    )


def _combined(registered: Running, hooked: Running | None) -> Running:
    if not hooked or hooked.session_id != registered.session_id:
        return registered
    if registered.state == "unknown":
        return hooked
    registered.transcript_path = hooked.transcript_path
    return registered
