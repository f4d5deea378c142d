"""Pairing processes with sessions, for agents that do not say which session they run."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

from clawgs_store.agents.base import is_uuid
from clawgs_store.live.scanner import AgentProcess

# How long after its start a program may take to create its first session.
START_UP_SECONDS = 15
TOGETHER_SECONDS = 2


class Session(NamedTuple):
    """A main session that a process may be running. Times are epoch seconds."""

    id: str
    path: str
    created: float
    last_active: float


class Pairing(NamedTuple):
    by_pid: dict[int, Session]
    untied: list[Session]  # running, in one of several processes that cannot be told apart
    inferred: set[int]  # the pids whose sessions were chosen by their times


def creation_time(session_id: str, otherwise: float) -> float:
    """Return the moment that a version 7 UUID was made, which is before its session's first prompt."""
    try:
        return int(session_id[:8] + session_id[9:13], 16) / 1000 if session_id[13:15] == "-7" else otherwise
    except ValueError:
        return otherwise


def pair(processes: Sequence[AgentProcess], sessions: Iterable[Session], over: Container[str] = ()) -> Pairing:
    """Pair the processes of one agent in one folder with sessions. The surest evidence goes first.

    A session that is `over` goes only to a process that names it or holds it open.
    """
    free = sorted(sessions, key=lambda session: session.last_active, reverse=True)
    by_pid: dict[int, Session] = {}

    def tie(process: AgentProcess, session: Session) -> None:
        by_pid[process.pid] = session
        free.remove(session)

    def waiting() -> list[AgentProcess]:
        return sorted((one for one in processes if one.pid not in by_pid), key=lambda one: one.started, reverse=True)

    def tie_by(evidence: Callable[[AgentProcess, list[Session]], Session | None]) -> None:
        for process in waiting():
            if session := evidence(process, free):
                tie(process, session)

    tie_by(_in_title)
    tie_by(_held_open)
    movable = waiting()  # Arguments say only which session a process began with.
    tie_by(_in_arguments)
    known = dict(by_pid)
    free = [session for session in free if session.id not in over]
    for process in _started_alone(waiting()):
        if made := [session for session in free if 0 <= session.created - process.started <= START_UP_SECONDS]:
            tie(process, min(made, key=lambda session: session.created))
    while True:
        owners = {session: _possible_owners(session, movable, by_pid) for session in free}
        certain = next((session for session in free if len(owners[session]) == 1), None)
        if not certain:
            # Even if each process has a session, the newest is listed: one of them has left its own for it.
            room = max(1, len(processes) - len(by_pid))
            inferred = {pid for pid, session in by_pid.items() if known.get(pid) != session}
            return Pairing(by_pid, [session for session in free if owners[session]][:room], inferred)
        tie(owners[certain][0], certain)


def _started_alone(processes: list[AgentProcess]) -> list[AgentProcess]:
    """Return those whose start times tell them apart."""
    return [
        process
        for process in processes
        if all(other is process or abs(other.started - process.started) > TOGETHER_SECONDS for other in processes)
    ]


def _in_title(process: AgentProcess, sessions: list[Session]) -> Session | None:
    named = [session for session in sessions if session.id in process.sessions_in_title]
    named = [session for session in named if session.last_active >= process.started] or named
    return named[0] if len(named) == 1 else None


def _held_open(process: AgentProcess, sessions: list[Session]) -> Session | None:
    held = (session for session in sessions if os.path.realpath(session.path) in process.open_files)
    return next(held, None) if process.open_files else None


def _in_arguments(process: AgentProcess, sessions: list[Session]) -> Session | None:
    if any(arg == "fork" or arg.startswith("--fork") for arg in process.args):
        return None
    return next((session for session in sessions if any(_names(arg, session) for arg in process.args)), None)


def _names(arg: str, session: Session) -> bool:
    """Return whether an argument names a session. Some files' names have only the start of their session's id."""
    return arg in (session.id, session.path) or (is_uuid(arg) and f"-{arg[:8]}.json" in session.path)


def _possible_owners(session: Session, processes: list[AgentProcess], by_pid: dict[int, Session]) -> list[AgentProcess]:
    """Return those with no session yet, or else those that may have left theirs for this one, as with `/new`."""
    old_enough = [process for process in processes if process.started <= session.last_active]
    if without := [process for process in old_enough if process.pid not in by_pid]:
        return without
    left = [process for process in old_enough if by_pid[process.pid].last_active < session.last_active]
    return [process for process in left if by_pid[process.pid].last_active <= session.created] or left
