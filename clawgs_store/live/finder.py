"""Finding every running agent, with its session and its pane."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from clawgs_store.agents import AGENTS
from clawgs_store.agents.live import Running
from clawgs_store.live import hook_state, hooked, pairing, state
from clawgs_store.live.panes import Panes
from clawgs_store.live.scanner import AgentProcess, ProcessScanner, is_service
from clawgs_store.system import processes

Roots = Mapping[str, Sequence[str]]  # by agent
# Gives the sessions that some processes, all of one agent and in one folder, may be running.
SessionSource = Callable[[Sequence[AgentProcess], Sequence[str]], list[pairing.Session]]

# So many of a folder's latest sessions are compared with the screen of an agent that hides its arguments.
SESSIONS_COMPARED = 20


class Owner(NamedTuple):
    """The process that a session was last paired with."""

    pid: int
    gone_at: float | None = None


class Finder:
    """Keep one for as long as you go on looking: it remembers enough to make the next look cheap and steady."""

    def __init__(self, sessions_for: SessionSource) -> None:
        self._sessions_for = sessions_for
        self._live = cache(lambda agent: AGENTS[agent].live())
        self.scanner = ProcessScanner()
        self.owners: dict[str, Owner] = {}  # by session id

    def change_stamp(self, roots: Roots) -> list[int]:
        """Return a value that is cheap to get, and different after any word from a registry or a hook."""
        files = [path for name in _present(roots) for path in self._live(name).registry_files(roots[name])]
        stamps = []
        for path in (hook_state.folder(), *files):
            with suppress(OSError):
                stamps.append(os.stat(path).st_mtime_ns)
        return stamps

    def named(self, roots: Roots) -> list[Running]:
        """Return the sessions that registries and hooks tell of. One that a shared service runs has no pid."""
        by_pid, of_services = {}, []
        for one in hooked.running(roots):
            if one.pid and is_service(one.pid):
                of_services.append(replace(one, pid=None, pane=None))
            else:
                by_pid[one.pid] = one
        for name in _present(roots):
            for one in self._live(name).registered(roots[name]):
                by_pid[one.pid] = state.combined(one, by_pid.get(one.pid))
        return [*by_pid.values(), *of_services]

    def find(self, roots: Roots, in_use: Iterable[str], panes: Panes) -> list[Running]:
        """Return the running agents. One whose session is not found has no `session_id`.

        Processes are searched only for the agents `in_use`, which are those that have a session under the roots.
        """
        named = self.named(roots)
        running = [one for one in named if one.pid]
        pids = {one.pid for one in running}
        unnamed = [process for process in self.scanner.scan(in_use) if process.pid not in pids]
        self._note_exits(unnamed)
        groups = defaultdict(list)
        for process in unnamed:
            groups[process.agent, process.cwd].append(process)
        # Where an agent keeps a registry, a process that is not in it is starting or ending, and has no session.
        with_registry = {(one.agent, one.cwd) for one in running if one.source == "registry"}
        for (agent, cwd), group in groups.items():
            if (agent, cwd) in with_registry:
                running += [Running(agent=agent, pid=process.pid, cwd=cwd) for process in group]
            else:
                running += self._paired(group, roots.get(agent, ()), panes, {one.session_id for one in running})
        running = _with_service_sessions(running, [one for one in named if not one.pid])
        for one in running:
            pane = panes.of_process(one.pid, one.pane) if one.pid else None
            one.pane = pane.id if pane else one.pane
        for pane, one in panes.foremost(running).items():
            one.state_in_title = self._live(one.agent).state_in_title(pane.title)
        return running

    def _note_exits(self, found: list[AgentProcess]) -> None:
        """Mark the owners that have gone. Drop those that went before every process that could be mistaken for them."""
        pids, earliest = {one.pid for one in found}, min((one.started for one in found), default=math.inf)
        for session_id, (pid, gone_at) in list(self.owners.items()):
            if gone_at and gone_at < earliest:
                del self.owners[session_id]
            elif not gone_at and pid not in pids:
                self.owners[session_id] = Owner(pid, time.time())

    def _paired(
        self, group: list[AgentProcess], roots: Sequence[str], panes: Panes, taken: set[str | None]
    ) -> list[Running]:
        agent, cwd = group[0].agent, group[0].cwd
        group = [self._with_evidence(process, roots, panes) for process in group]
        sessions = [session for session in self._sessions_for(group, roots) if session.id not in taken]
        gone_at = {session_id: owner.gone_at or 0 for session_id, owner in self.owners.items()}
        over = {session.id for session in sessions if session.last_active <= gone_at.get(session.id, 0)}
        by_pid, untied, inferred = pairing.pair(group, sessions, over)
        for process in group:
            if process.pid not in by_pid and not untied and self._live(agent).hides_arguments:
                others = taken | {session.id for session in by_pid.values()}
                if session := self._resumed_by(process, roots, panes, others):
                    by_pid[process.pid] = session
                    inferred.add(process.pid)
        self.owners.update((session.id, Owner(pid)) for pid, session in by_pid.items())
        pairs = [(process.pid, by_pid.get(process.pid)) for process in group] + [(None, session) for session in untied]
        return [
            Running(
                agent=agent,
                pid=pid,
                cwd=cwd,
                session_id=session.id if session else None,
                transcript_path=session.path if session else None,
                is_inferred=pid is None or pid in inferred,
            )
            for pid, session in pairs
        ]

    def _with_evidence(self, process: AgentProcess, roots: Sequence[str], panes: Panes) -> AgentProcess:
        pane = panes.of_process(process.pid)
        in_title = self._live(process.agent).sessions_in_title(pane.title, roots) if pane else ()
        return process._replace(open_files=processes.open_files(process.pid), sessions_in_title=in_title)

    def _resumed_by(
        self, process: AgentProcess, roots: Sequence[str], panes: Panes, taken: set[str | None]
    ) -> pairing.Session | None:
        """Return the session whose last words are on the process's screen, or with no screen the folder's latest."""
        free = [session for session in sessions_on_disk([process], roots) if session.id not in taken]
        latest = sorted(free, key=lambda session: session.last_active, reverse=True)[:SESSIONS_COMPARED]
        pane, last_words = panes.of_process(process.pid), self._live(process.agent).last_words
        return next((session for session in latest if not pane or panes.shows(pane, last_words(session.path))), None)


def _with_service_sessions(running: list[Running], of_services: list[Running]) -> list[Running]:
    """Give each session that a shared service runs the state that its hooks told. A turn can outlive its terminal."""
    told = {one.session_id: one for one in of_services}
    merged = [
        replace(told.pop(one.session_id), pid=one.pid, is_inferred=one.is_inferred and bool(one.pid))
        if one.session_id in told
        else one
        for one in running
    ]
    return merged + [one for one in told.values() if one.state in ("busy", "needs_input")]


class PaneAgents:
    """Finds the agent in each tmux pane, with no store. Keep one between scans."""

    def __init__(self) -> None:
        self._finder = Finder(sessions_on_disk)

    def find(self, panes: Panes) -> dict[str, Running]:
        """Return the agent of each pane that has one, by pane id. A state of `unknown` is left to the transcript.

        With a `session_id`, a missing `transcript_path` means that the file is not there yet: do not look for one by
        folder. Without one, only the agent and its `cwd` are known.
        """
        roots = {name: agent.roots(os.environ) for name, agent in AGENTS.items()}
        in_use = _present(roots)
        self._finder.scanner = ProcessScanner()  # A pane's shell may have become an agent by `exec`.
        by_pane = panes.foremost(self._finder.find(roots, in_use, panes))
        for one in by_pane.values():
            if one.session_id and not os.path.exists(one.transcript_path or ""):
                one.transcript_path = AGENTS[one.agent].live().transcript_of(one.session_id, roots[one.agent])
            state.settle_without_store(one)
        return {pane.id: one for pane, one in by_pane.items()}


def _present(roots: Roots) -> list[str]:
    return [name for name in roots if name in AGENTS and any(map(os.path.isdir, roots[name]))]


def sessions_on_disk(group: Sequence[AgentProcess], roots: Sequence[str]) -> list[pairing.Session]:
    """Return the main sessions of the processes' folder, and those that they hold open."""
    agent = AGENTS[group[0].agent]
    is_main = {path: True for process in group for path in process.open_files}
    for root in roots:
        is_main |= {os.path.realpath(found.path): found.is_main for found in agent.candidates(root, [group[0].cwd])}
    sessions = []
    for path in filter(is_main.get, is_main):
        with suppress(OSError):
            if session_id := session_at(path, agent.name, roots):
                created = pairing.creation_time(session_id, 0)
                sessions.append(pairing.Session(session_id, path, created, os.path.getmtime(path)))
    return sessions


def session_at(path: str, agent: str, roots: Sequence[str]) -> str | None:
    """Return the session whose transcript has this path, if any. The path's links may or may not be resolved."""
    for root in roots if ".json" in path else ():
        for part in AGENTS[agent].parts:
            for folder in {os.path.join(root, part), os.path.realpath(os.path.join(root, part))}:
                relative = os.path.join(part, path.removeprefix(folder + os.sep))
                source = AGENTS[agent].source(relative) if path.startswith(folder + os.sep) else None
                if source and source.role == "transcript":
                    return source.session_id
    return None
