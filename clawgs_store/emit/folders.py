"""Lists the transcripts of a working directory. That is slow, so it is done again only when something has changed."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.extract import discovery
from clawgs_store.live.scanner import AgentProcess, ProcessScanner
from clawgs_store.system import processes

# While screens change, a folder is listed again after this many times as long as the last listing took.
REST_FACTOR = 50


class Place(NamedTuple):
    agent: str
    cwd: str


class _Listing(NamedTuple):
    paths: list[str]
    generation: int
    rest_until: float


class _Tree:
    """Tells when a transcript of an agent may have appeared or gone, for one `stat` of each folder."""

    def __init__(self, agent: str) -> None:
        self._agent, self._roots = AGENTS[agent], AGENTS[agent].roots(os.environ)
        self._stamps: dict[str, int | None] = {}
        self.generation = 0

    def check(self) -> None:
        if not self._stamps or any(_modified(folder) != stamp for folder, stamp in self._stamps.items()):
            self._stamps, self.generation = {}, self.generation + 1
            for root in self._roots:
                for part in self._agent.parts:
                    self._watch(root, part)

    def _watch(self, root: str, folder: str) -> None:
        path = os.path.join(root, folder)
        self._stamps[path] = _modified(path)
        with suppress(OSError):
            entries = {os.path.join(folder, entry.name): entry for entry in os.scandir(path)}
            sources = filter(None, map(self._agent.source, entries))
            # Below the transcripts there are only subagents and side files.
            if folder in self._agent.parts or not any(source.role == "transcript" for source in sources):
                for name, entry in entries.items():
                    if entry.is_dir(follow_symlinks=False):
                        self._watch(root, name)


def _modified(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


class Folders:
    def __init__(self) -> None:
        self._trees: dict[str, _Tree] = {}
        self._listings: dict[Place, _Listing] = {}
        self._scanners = {agent: ProcessScanner() for agent in AGENTS}
        self._processes: dict[str, list[AgentProcess]] = {}  # by agent, for one sync

    def begin_sync(self, places: set[Place]) -> None:
        self._listings = {place: listing for place, listing in self._listings.items() if place in places}
        self._processes = {}
        for agent in {place.agent for place in places}:
            if agent not in self._trees:
                self._trees[agent] = _Tree(agent)
            self._trees[agent].check()

    def transcripts(self, place: Place, screen_changed: bool) -> list[str]:
        """List the transcripts, newest first. A changed screen may mean that an old session was resumed."""
        listing, generation, started = self._listings.get(place), self._trees[place.agent].generation, time.monotonic()
        if not listing or listing.generation != generation or (screen_changed and started >= listing.rest_until):
            paths = self._discover(place)
            rest_until = started + (time.monotonic() - started) * REST_FACTOR
            listing = self._listings[place] = _Listing(paths, generation, rest_until)
        return listing.paths

    def _discover(self, place: Place) -> list[str]:
        found = [one for one in discovery.discover_candidates(place.cwd, place.agent) if one.is_main]
        if not found:
            return []
        if place.agent not in self._processes:
            self._processes[place.agent] = self._scanners[place.agent].scan({place.agent})
        cwd = os.path.realpath(place.cwd)
        starts = [one.started for one in self._processes[place.agent] if one.cwd == cwd]
        # What was last written before the agents that run here started is an earlier session's.
        not_before = min(starts, default=0) - processes.START_SLACK_SECONDS
        return [one.path for one in found if one.mtime_ns / 1e9 >= not_before]
