"""Following files as they grow. Events are only hints: sizes are polled too."""

import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from clawgs_store.agents import AGENTS
from clawgs_store.archive import chunks
from clawgs_store.db.connection import Store
from clawgs_store.db.failures import explained
from clawgs_store.db.migrations import Progress
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.ingest import index
from clawgs_store.ingest.catch_up import Report, catch_up
from clawgs_store.search import vectors
from clawgs_store.service.vouching import Requests
from clawgs_store.sources import roots
from clawgs_store.sources.files import SizeAndTimes, expanded, fixed_start, size_and_times
from clawgs_store.sources.locations import is_within, parts_of
from clawgs_store.sources.roots import Source
from clawgs_store.system import file_events, watchers

DEBOUNCE_SECONDS = 0.1
# Files that changed lately are polled this often: macOS sends no events for a file that its writer keeps open.
POLL_SECONDS = 1.0
RECENT_FILES = 64
# In a quiet second. Each takes about 10 ms.
TURNS_EMBEDDED = 5
# Full scans take at most this share of a core, or ten times as much while some folder has no watch.
SCAN_SHARE = 0.002
SHORTEST_SCAN_INTERVAL, LONGEST_SCAN_INTERVAL = 5.0, 300.0

_CHANGES = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
# Hints that are no file's path.
_RESCAN, _WAKE = "", "/"


class _Hints(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self.paths: queue.SimpleQueue[str] = queue.SimpleQueue()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self.paths.put(_RESCAN)
            return
        for path in filter(None, (event.src_path, event.dest_path)):
            self.paths.put(os.fsdecode(path))


class Watcher:
    """Keeps a store current until `stop` is called. `on_tick` runs after each round, at least once a second."""

    def __init__(
        self,
        db: Store,
        warn: Callable[[str], None],
        progress: Progress | None = None,
        on_tick: Callable[[], None] = lambda: None,
        on_failure: Callable[[StoreError], None] = lambda _: None,
    ) -> None:
        self.db, self.progress, self.on_tick = db, progress, on_tick
        self._stopped = threading.Event()
        self.is_current = threading.Event()  # Set once all that the first full scan found has been imported.
        self.unreadable: list[str] = []  # What the last full scan could not open, and why.
        self._warn, self._on_failure = warn, on_failure
        self._is_index_in_pieces = True
        self._warned: set[str] = set()
        self._hints = _Hints()
        self._observer = Observer()
        self._watches: dict[tuple[str, bool], tuple[int, ObservedWatch | None]] = {}
        self._sources: list[Source] = []
        self._recent: dict[str, SizeAndTimes | None] = {}
        self._requests = Requests(db.path, self._observer)
        self._asked: set[str] = set()  # The requests that wait for an answer.
        self._unwatched: dict[str, bool] = {}  # By folder.
        # What events do not cover, or could not be read. None from a failure until the next full scan.
        self._unsure: set[Source] | None = None
        self._next_scan = self._next_poll = self._next_round = 0.0

    def run(self) -> None:
        self.db.choose_journal(self._warn)
        with watchers.announced(self.db.path):
            self._observer.start()
            try:
                with self._requests.watched(self._hints):
                    while not self._stopped.is_set():
                        self._try_round(self._wait_for_hints())
            finally:
                self._observer.stop()
                self._observer.join()

    @property
    def is_failing(self) -> bool:
        """Tell whether no full scan has worked since the start, or since the store last failed."""
        return self._unsure is None

    def stop(self) -> None:
        self._stopped.set()
        self._hints.paths.put(_WAKE)

    def _wait_for_hints(self) -> set[str]:
        """Return the paths that changed. The first after a quiet spell comes at once; later ones gather for 100 ms."""
        hinted: set[str] = set()
        until = min(self._next_poll, self._next_scan)
        with suppress(queue.Empty):
            while not self._asked and _WAKE not in hinted and (not hinted or time.monotonic() < until):
                self._add_hint(self._hints.paths.get(timeout=max(0, until - time.monotonic())), hinted)
                until = self._next_round
        if hinted:
            self._next_round = time.monotonic() + DEBOUNCE_SECONDS
        return hinted | self._waiting_hints()

    def _waiting_hints(self) -> set[str]:
        hinted: set[str] = set()
        while not self._hints.paths.empty():
            self._add_hint(self._hints.paths.get(), hinted)
        return hinted

    def _add_hint(self, path: str, hinted: set[str]) -> None:
        (self._asked if self._requests.is_request(path) else hinted).add(path)

    def _try_round(self, hinted: set[str]) -> None:
        self.db.require_unchanged()
        try:
            with explained(self.db.path):
                self._round(hinted)
                self.on_tick()
                if not hinted:
                    self._tidy()
                    self._embed()
        except StoreError as error:
            self._unsure = None
            self._warn_once(f"{error} Trying again.")
            self._on_failure(error)
            self._next_scan = time.monotonic() + SHORTEST_SCAN_INTERVAL

    def _tidy(self) -> None:
        """Do a little of what imports leave for later: merging the index, and then compressing the archive harder."""
        if not self.db.is_free():
            return
        if self._is_index_in_pieces:
            with self.db.writing():
                self._is_index_in_pieces = index.merge_some(self.db)
        else:
            chunks.recompress_some(self.db)

    def _embed(self) -> None:
        """Embed a few waiting turns, if search by meaning is on. A new line never waits for more than those."""
        try:
            vectors.embed_some(self.db, TURNS_EMBEDDED)
        except StoreError:
            raise
        except ClawgsError as error:
            self._warn_once(f"new turns are not embedded: {error}")

    def _round(self, hinted: set[str]) -> None:
        asked, self._asked = self._asked, set()
        has_all_events = bool(asked) and self._requests.have_all_events()
        hinted |= self._waiting_hints()
        has_events = bool(hinted - {_WAKE})
        if asked or time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + POLL_SECONDS
            hinted |= self._poll()
        if sources := list({source for path in hinted - {_RESCAN} for source in self._sources_at(path)}):
            report = catch_up(self.db, sources, derive_limit=0, is_quick=True)
            self._note(sources, report)
            if has_events:
                self._look_again_at_databases(report)
        unsure = self._left_to_scan() if has_all_events and _RESCAN not in hinted else None
        for request in asked:
            watchers.answer(request, None if unsure is None else list(unsure))
        if _RESCAN in hinted or time.monotonic() >= self._next_scan:
            self._scan()

    def _look_again_at_databases(self, report: Report) -> None:
        """Have the next poll come soon and read them. A commit shows only after its write, and with no event."""
        if logs := [f"{job.full_path}-wal" for job in report.jobs if job.source.format == "database"]:
            self._recent |= dict.fromkeys(logs)
            self._next_poll = min(self._next_poll, time.monotonic() + 2 * DEBOUNCE_SECONDS)

    def _left_to_scan(self) -> set[Source] | None:
        """Return what may have changed without an event, or None if anything may have."""
        if self._unsure is None:
            return None
        return self._unsure | {s for s in self._sources if any(self._unwatched.get(f) for f, _ in _folders_of(s))}

    def _poll(self) -> set[str]:
        """Return the recent files that have changed, and a rescan if a folder has appeared or a source was added."""
        changed = self._poll_recent()
        before, self._sources = self._sources, roots.sources(self.db)
        return changed | {_RESCAN} if self._place_watches() or before != self._sources else changed

    def _poll_recent(self) -> set[str]:
        before, self._recent = self._recent, {path: _stamp(path) for path in self._recent}
        return {path for path, stamp in before.items() if stamp != self._recent[path]}

    def _place_watches(self) -> bool:
        """Watch each followed folder that is new or was replaced, and tell whether one has come or gone."""
        inodes = {}
        for place in {place for source in self._sources for place in _folders_of(source)}:
            with suppress(OSError):
                inodes[place] = os.stat(place[0]).st_ino
        # A watch ends with its folder, and a new folder can get the same inode.
        running = {None, *(emitter.watch for emitter in self._observer.emitters if emitter.is_alive())}
        ended = [p for p, (inode, watch) in self._watches.items() if inodes.get(p) != inode or watch not in running]
        for place in ended:
            if watch := self._watches.pop(place)[1]:
                with suppress(KeyError):
                    self._observer.unschedule(watch)
        new = inodes.keys() - self._watches.keys()
        for folder, is_recursive in new:
            watch = self._watch(folder, is_recursive)
            self._watches[folder, is_recursive] = inodes[folder, is_recursive], watch
            self._unwatched[folder] = not watch or os.path.islink(folder) or not file_events.reports_changes(folder)
        return bool(ended or new)

    def _watch(self, folder: str, is_recursive: bool) -> ObservedWatch | None:
        try:
            return self._observer.schedule(self._hints, folder, recursive=is_recursive, event_filter=_CHANGES)
        except OSError as error:
            self._warn_once(f"cannot watch {folder} ({error.strerror}), so it is polled instead")
            return None

    def _sources_at(self, path: str) -> list[Source]:
        """Return what to scan for a changed file or folder. Where it can be, that is the path alone."""
        found = []
        for source in self._sources:
            relative = os.path.relpath(path, source.root)
            if relative.startswith(".." + os.sep):
                continue
            if not is_within(relative, parts_of(source)):
                found += [source] if any(_leads_to(relative, part) for part in parts_of(source)) else []
                continue
            if source.agent not in AGENTS:
                found += [source] if ".json" in relative or not os.path.isfile(path) else []
                continue
            file = AGENTS[source.agent].source(relative)
            is_plain = relative.isprintable() and "*" not in relative and relative not in (".", "..")
            if not is_plain or (file and file.format == "database"):
                found.append(source)
            else:
                found.append(source._replace(part=relative))
        return found

    def _scan(self) -> None:
        started, is_first = time.thread_time(), not self.is_current.is_set()
        self._unsure = set()
        report = catch_up(self.db, self._sources, self.progress)
        self._note(self._sources, report)
        closed = (problem for problem in report.problems if not os.access(problem.path, os.R_OK))
        self.unreadable = [f"`{problem.path}` cannot be read: {problem.reason}" for problem in closed]
        if is_first:
            self._requests.invite()
            self._recall_recent()
        share = SCAN_SHARE * (1 if all(watch for _, watch in self._watches.values()) else 10)
        cost = 0 if is_first else time.thread_time() - started
        interval = min(max(SHORTEST_SCAN_INTERVAL, cost / share), LONGEST_SCAN_INTERVAL)
        self._next_scan = time.monotonic() + interval
        self.is_current.set()

    def _recall_recent(self) -> None:
        rows = self.db.execute(
            """SELECT roots.path || '/' || files.path, disk_size, mtime_ns, ctime_ns
            FROM files JOIN roots ON roots.id = root_id AND store_id = (SELECT id FROM store)
            WHERE replaced_at IS NULL AND NOT missing ORDER BY mtime_ns DESC LIMIT ?""",
            (RECENT_FILES,),
        ).fetchall()
        self._recent = {path: (size, mtime_ns, ctime_ns) for path, size, mtime_ns, ctime_ns in reversed(rows)}

    def _note(self, scanned: list[Source], report: Report) -> None:
        """Pass on a report's problems, and poll its newest files from now on."""
        self._is_index_in_pieces |= bool(report.jobs)
        for problem in report.problems:
            self._warn_once(str(problem))
        if self._unsure is not None:
            self._unsure.update(filter(_passes_a_link, scanned))
            for path in [*report.links, *(problem.path for problem in report.problems)]:
                self._unsure.update(self._sources_at(path) or self._sources)
        for job in reversed(report.jobs[:RECENT_FILES]):
            is_database = job.source.format == "database"
            path = job.full_path + ("-wal" if is_database else "")
            polled = self._recent.pop(path, None)
            self._recent[path] = polled if is_database else job.stamp  # A database's stamp is of all its files.
        self._recent = dict(list(self._recent.items())[-RECENT_FILES:])

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)


def _folders_of(source: Source) -> set[tuple[str, bool]]:
    """Return the folders to watch for a source, each with whether its subfolders count."""
    # One watch covers all that a pattern such as `*/chats` can match.
    parts = (fixed_start(part) if "*" in os.path.dirname(part) else part for part in parts_of(source))
    paths = (os.path.join(source.root, part) for part in parts)
    # A file is watched through its folder: macOS drops the events of a watch on the file itself.
    return {(path, True) if os.path.isdir(path) else (os.path.dirname(path), False) for path in paths}


def _leads_to(folder: str, part: str) -> bool:
    """Tell whether a part, which may be a pattern, lies inside a folder."""
    names, patterns = folder.split("/"), part.split("/")
    return len(names) < len(patterns) and all(map(fnmatchcase, names, patterns))


def _passes_a_link(source: Source) -> bool:
    """Tell whether the way to what a pattern matches leads through a link, behind which there are no events."""
    patterns = [part for part in parts_of(source) if "*" in part]
    paths = (os.path.join(source.root, os.path.dirname(part)).rstrip("/") for part in expanded(source.root, patterns))
    return any(os.path.realpath(path) != path for path in paths)


def _stamp(path: str) -> SizeAndTimes | None:
    try:
        return size_and_times(os.stat(path))
    except OSError:
        return None
