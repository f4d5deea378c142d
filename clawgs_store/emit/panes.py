"""Describes tmux's panes as the sessions of a request."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from clawgs_store.agents.live import Running
from clawgs_store.emit.protocol import Instant, Session, SessionState, agent_named
from clawgs_store.live.finder import PaneAgents
from clawgs_store.live.panes import Panes
from clawgs_store.system import tmux

SHELLS = {"", "sh", "bash", "zsh", "fish", "dash", "ksh", "tcsh", "csh"}
SESSION_STATES: dict[str, SessionState] = {"busy": "busy", "needs_input": "attention", "idle": "idle"}
# tmux refuses a command line of more than about 16 KB.
PANES_PER_CALL = 50


class ScannedPane(NamedTuple):
    pane: tmux.Pane
    session: Session


class Scanner:
    def __init__(self, capture_lines: int) -> None:
        self._capture_lines, self._agents = capture_lines, PaneAgents()
        self._seen: dict[str, ScannedPane] = {}  # by pane id

    def scan(self, now: Instant) -> tuple[list[Session], dict[str, Running]]:
        """Return the sessions, with those that have just ended last, and the agent in each by the session's id."""
        panes = [pane for pane in tmux.list_panes() if not pane.dead]
        agents = self._agents.find(Panes(panes)) if panes else {}
        screens = capture([pane.id for pane in panes], self._capture_lines)
        seen = {
            pane.id: ScannedPane(pane, self._describe(pane, screen, agents.get(pane.id), now))
            for pane, screen in zip(panes, screens, strict=True)
        }
        sessions = [session for _, session in seen.values()]
        present = {session.session_id for session in sessions}
        sessions += [
            replace(session, state="exited", exited=True, rest_state="deep_sleep")
            for _, session in self._seen.values()
            if session.session_id not in present
        ]
        self._seen = seen
        return sessions, {seen[pane_id].session.session_id: agent for pane_id, agent in agents.items()}

    def _describe(self, pane: tmux.Pane, screen: str, agent: Running | None, now: Instant) -> Session:
        tool = agent.agent if agent else agent_named(pane.command)
        session = Session(
            session_id=f"tmux:{pane.session}:{pane.window}.{pane.number}:{pane.id}",
            state="idle",
            exited=False,
            tool=tool,
            cwd=pane.path,
            replay_text=screen,
            token_count=0,
            context_limit=0,
            last_activity_at=now,
        )
        active = bool(tool)
        before = self._seen.get(pane.id)
        # A new server numbers its panes from %0 again.
        if before and before.pane.pid == pane.pid:
            session.session_id = before.session.session_id  # whatever has been moved or renamed
            earlier = before.pane.path, before.pane.command, before.session.replay_text
            active = (pane.path, pane.command, screen) != earlier
            if not active:
                session.last_activity_at = before.session.last_activity_at
        if agent and agent.state != "unknown":
            session.state = SESSION_STATES[agent.state]
        elif active or (not tool and pane.command.strip().lower() not in SHELLS):
            session.state = "busy"
        return session


def capture(pane_ids: list[str], lines: int) -> Iterator[str]:
    """Yield each pane's screen, with `lines - 1` of its history. That of a pane that has just closed is empty."""
    for start in range(0, len(pane_ids), PANES_PER_CALL):
        yield from _capture_together(pane_ids[start : start + PANES_PER_CALL], lines)


def _capture_together(pane_ids: list[str], lines: int) -> list[str]:
    marker = os.urandom(12).hex()  # It must hold no `%`, which display-message takes for a time format.
    # -J joins wrapped lines, so that a secret is whole when it is masked.
    options = ("-p", "-J", "-S", f"-{max(lines - 1, 0)}")
    commands = [("capture-pane", *options, "-t", pane, ";", "display-message", "-p", marker, ";") for pane in pane_ids]
    try:
        screens = tmux.run(*(word for command in commands for word in command)).split(marker)[:-1]
    except tmux.TmuxError as error:
        if error.__cause__:  # tmux is hung or missing, and would be for each pane.
            raise
        screens = []
    if len(screens) == len(pane_ids):
        return ["\n".join(map(str.rstrip, screen.split("\n"))).strip() for screen in screens]
    return [""] if len(pane_ids) == 1 else [_capture_together([pane], lines)[0] for pane in pane_ids]
