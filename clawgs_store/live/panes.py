"""Which agent, and which of its sessions, runs in each tmux pane."""

import os
from collections.abc import Sequence
from contextlib import suppress

from clawgs_store.agents import AGENTS
from clawgs_store.live import claude, finder, pairing, processes
from clawgs_store.live.running import Running
from clawgs_store.system.tmux import Pane


class PaneAgents:
    """Needs no store. Keep one between scans, so that a half-written registry entry costs no pane its session."""

    def __init__(self) -> None:
        self._claude = claude.ClaudeSessions()
        self._owners: finder.Owners = {}

    def find(self, panes: Sequence[Pane]) -> dict[str, Running]:
        """The agent of each pane that has one, by pane id.

        With a `session_id`, a missing `transcript_path` means that the file is not there yet: do not look for one by
        folder. Without one, only the agent and its `cwd` are known.
        """
        roots = {name: agent.roots(os.environ) for name, agent in AGENTS.items()}
        in_use = [name for name in roots if any(map(os.path.isdir, roots[name]))]
        # A new finder, since a pane's shell may have become an agent by `exec`.
        running = finder.Finder(self._claude).find(roots, in_use, _sessions_on_disk, self._owners)
        by_pane = _foremost_by_pane(running, panes)
        for one in by_pane.values():
            if one.agent == claude.AGENT and one.session_id and not os.path.exists(one.transcript_path or ""):
                one.transcript_path = claude.transcript_of(one.session_id, roots[one.agent])
        return by_pane


def _sessions_on_disk(group: Sequence[processes.AgentProcess], roots: Sequence[str]) -> list[pairing.Session]:
    agent = AGENTS[group[0].agent]
    is_main = {path: True for _, path in finder.open_transcripts(group, roots)}
    for root in roots:
        is_main |= {os.path.realpath(found.path): found.is_main for found in agent.candidates(root, [group[0].cwd])}
    sessions = []
    for path in filter(is_main.get, is_main):
        with suppress(OSError):
            if session_id := finder.session_named_by(path, agent.name, roots):
                written = os.path.getmtime(path)
                sessions.append(pairing.Session(session_id, path, pairing.creation_time(session_id, 0), written))
    return sessions


def _foremost_by_pane(running: Sequence[Running], panes: Sequence[Pane]) -> dict[str, Running]:
    """Where a pane holds several, the one that the person sees: not a suspended one, nor one that another started."""
    placed = []
    for one in running:
        if one.pid and (place := locate(one.pid, one.pane, panes)):
            placed.append((processes.is_suspended(one.pid), place[1], -one.pid, place[0].id, one))
    return {pane_id: one for *_, pane_id, one in sorted(placed, key=lambda entry: entry[:3], reverse=True)}


def locate(pid: int, claimed: str | None, panes: Sequence[Pane]) -> tuple[Pane, float] | None:
    """The pane that a process runs in, and how far below the pane's own process it is.

    `claimed` is the pane id that the agent reported. It does not say on which tmux server, so the tree goes first.
    """
    lineage = processes.lineage(pid)
    by_pid = {pane.pid: pane for pane in panes if not pane.dead}
    for depth, ancestor in enumerate(lineage):
        if ancestor in by_pid:
            return by_pid[ancestor], depth
    if any(name.startswith("tmux") for name in lineage.values()):
        return None
    return next(((pane, float("inf")) for pane in by_pid.values() if pane.id == claimed), None)
