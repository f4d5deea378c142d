"""Decides which transcript belongs to which session.

The surest evidence goes first: the agent that is known to run in the pane, then the agents that have registered in the
session's folder, then the folder's newest files. Among several, the screen decides. Otherwise nothing is guessed.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.live import Running
from clawgs_store.emit.folders import Folders, Place
from clawgs_store.emit.live_state import with_live_state
from clawgs_store.emit.narration import without_controls
from clawgs_store.emit.protocol import Session
from clawgs_store.emit.snapshot_cache import SnapshotCache, Version, version_of
from clawgs_store.extract.types import Snapshot
from clawgs_store.live.finder import Finder, sessions_on_disk
from clawgs_store.live.panes import LONGEST_QUOTE, SHORTEST_QUOTE, letters

SEARCHED_SCREEN = 20_000


class Choice(NamedTuple):
    """A transcript that a session may have. A registered agent keeps its pid when `/clear` changes its path."""

    path: str | None
    pid: int | None = None

    def continues(self, earlier: "Choice | None") -> bool:
        return earlier is not None and (self.pid or self.path) == (earlier.pid or earlier.path)


class Claims:
    def __init__(self, db_path: str | None) -> None:
        self._cache, self._folders, self._finder = SnapshotCache(db_path), Folders(), Finder(sessions_on_disk)
        self._roots = {name: agent.roots(os.environ) for name, agent in AGENTS.items()}
        self._paths_by_id: dict[str, str | None] = {}
        self._claims: dict[str, Choice] = {}
        self._screens: dict[str, str] = {}
        # Each transcript's last holder and version. Until it changes, neither it nor an older one is passed on.
        self._holders: dict[str, tuple[str, Version | None]] = {}

    def snapshots(
        self, sessions: list[Session], pane_agents: Mapping[str, Running], started: float
    ) -> dict[str, Snapshot]:
        """Return the snapshots that there are, by session id. Waits count from `started`, a monotonic time."""
        self._cache.begin_sync(started)
        self._claims = self._claim(sessions, pane_agents)
        self._screens = {session.session_id: session.replay_text for session in sessions}
        snapshots = {}
        for session in sessions:
            path = self._claims.get(session.session_id, Choice(None)).path
            if path and (snapshot := self._cache.snapshot(session.agent or "", path)):
                agent = pane_agents.get(session.session_id)
                snapshots[session.session_id] = with_live_state(snapshot, agent) if agent else snapshot
                self._holders[path] = session.session_id, version_of(path)
        return snapshots

    def close(self) -> None:
        self._cache.close()

    def _claim(self, sessions: list[Session], pane_agents: Mapping[str, Running]) -> dict[str, Choice]:
        claims, groups = {}, defaultdict(list)
        for session in sessions:
            agent = pane_agents.get(session.session_id)
            if agent and agent.session_id:
                claims[session.session_id] = Choice(agent.transcript_path)
            elif session.agent in AGENTS and session.cwd and "\0" not in session.cwd:
                groups[Place(session.agent or "", (agent and agent.cwd) or session.cwd)].append(session)
        self._folders.begin_sync(set(groups))
        registered = self._registered() if groups else {}
        taken = {choice.path for choice in claims.values()}
        for place, group in groups.items():
            here = registered.get(Place(place.agent, os.path.realpath(place.cwd)), []) if registered else []
            # In a pane that we could see into, a registered agent would have been found.
            if here and not pane_agents:
                claims |= self._among_agents(place, group, here)
            else:
                claims |= self._among_files(place, group, taken | {choice.path for choice in here})
        return claims

    def _registered(self) -> dict[Place, list[Choice]]:
        by_place, paths = defaultdict(list), {}
        for one in self._finder.named(self._roots):
            if one.session_id and one.cwd and one.pid:
                path = one.transcript_path or self._paths_by_id.get(one.session_id)
                if not (path and os.path.exists(path)):
                    path = AGENTS[one.agent].live().transcript_of(one.session_id, self._roots[one.agent])
                paths[one.session_id] = path
                by_place[Place(one.agent, one.cwd)].append(Choice(path, one.pid))
        self._paths_by_id = paths
        return by_place

    def _among_agents(self, place: Place, group: list[Session], agents: list[Choice]) -> dict[str, Choice]:
        claims = {} if len(group) == len(agents) == 1 else self._tell_apart(place, group, agents)
        sessions_left = [session for session in group if session.session_id not in claims]
        agents_left = [choice for choice in agents if choice not in claims.values()]
        if len(sessions_left) == len(agents_left) == 1:
            claims[sessions_left[0].session_id] = agents_left[0]
        return claims

    def _among_files(self, place: Place, group: list[Session], taken: set[str | None]) -> dict[str, Choice]:
        ids = [session.session_id for session in group]
        if self._cache.out_of_time:
            return {id: self._claims[id] for id in ids if id in self._claims}
        screen_changed = any(session.replay_text != self._screens.get(session.session_id) for session in group)
        held = [self._claims[id].path for id in ids if id in self._claims]
        paths = [path for path in self._folders.transcripts(place, screen_changed) if path not in taken]
        paths = list(takewhile(lambda path: not self._was_left_by_another(path, ids), paths))
        files = [Choice(path) for rank, path in enumerate(paths) if rank < len(group) or path in held]
        if len(group) > 1:
            return self._tell_apart(place, group, files)
        # The newest file is where `/clear` or a restart leads, unless the screen still shows the one held.
        if len(files) > 1 and (shown := self._shown_by(place, group[0], files)):
            files = shown
        return {ids[0]: files[0]} if files else {}

    def _was_left_by_another(self, path: str, ids: list[str]) -> bool:
        holder = self._holders.get(path)
        return holder is not None and holder[0] not in ids and holder[1] == version_of(path)

    def _tell_apart(self, place: Place, group: list[Session], choices: list[Choice]) -> dict[str, Choice]:
        """Give each choice to the only session that shows it and no other. Failing that, an earlier claim stands."""
        shown = {session.session_id: self._shown_by(place, session, choices) for session in group}
        all_shown = [choice for found in shown.values() for choice in found]
        claims = {id: found[0] for id, found in shown.items() if len(found) == 1 and all_shown.count(found[0]) == 1}
        for id in shown:
            for choice in choices:
                if id not in claims and choice.continues(self._claims.get(id)) and choice not in claims.values():
                    claims[id] = choice
        return claims

    def _shown_by(self, place: Place, session: Session, choices: list[Choice]) -> list[Choice]:
        screen = _letters(session.replay_text[-SEARCHED_SCREEN:])
        snapshots = ((choice, choice.path and self._cache.snapshot(place.agent, choice.path)) for choice in choices)
        return [choice for choice, snapshot in snapshots if snapshot and any(q in screen for q in _quotes(snapshot))]


def _quotes(snapshot: Snapshot) -> list[str]:
    """Return what an agent's screen is likely to show: the start of its task, and the end of its last words."""
    task, last_words = _letters(snapshot.user_task or ""), _letters(snapshot.awaiting_user_text or "")
    return [quote for quote in (task[:LONGEST_QUOTE], last_words[-LONGEST_QUOTE:]) if len(quote) >= SHORTEST_QUOTE]


@lru_cache(maxsize=512)
def _letters(text: str) -> str:
    """Keep only letters and digits, since a screen wraps lines, draws boxes and renders Markdown."""
    return letters(without_controls(text))
