"""Following files as they grow. Events are only hints: sizes are polled too."""

import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import Store
from clawgs_store.db.failures import explained
from clawgs_store.errors import StoreError
from clawgs_store.ingest.catch_up import Progress, Report, catch_up
from clawgs_store.sources import roots
from clawgs_store.sources.files import Stamp, stamp_of
from clawgs_store.sources.locations import is_within, parts_of
from clawgs_store.sources.roots import Source
from clawgs_store.system import watchers

DEBOUNCE_SECONDS = 0.1
# Files that changed lately are polled this often: macOS sends no events for a file that its writer keeps open.
POLL_SECONDS = 1.0
RECENT_FILES = 64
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
    ) -> None:
        self.db, self.progress, self.on_tick = db, progress, on_tick
        self._stopped = threading.Event()
        self.is_current = threading.Event()  # Set once all that the first full scan found has been imported.
        self._warn = warn
        self._warned: set[str] = set()
        self._hints = _Hints()
        self._observer = Observer()
        self._watches: dict[tuple[str, bool], tuple[int, ObservedWatch | None]] = {}
        self._sources: list[Source] = []
        self._recent: dict[str, Stamp | None] = {}
        self._next_scan = self._next_poll = self._next_round = 0.0

    def run(self) -> None:
        self.db.choose_journal(self._warn)
        with watchers.announced(self.db.path):
            self._observer.start()
            try:
                while not self._stopped.is_set():
                    self._try_round(self._wait_for_hints())
            finally:
                self._observer.stop()
                self._observer.join()

    def stop(self) -> None:
        self._stopped.set()
        self._hints.paths.put(_WAKE)

    def _wait_for_hints(self) -> set[str]:
        """Return the paths that changed. The first after a quiet spell comes at once; later ones gather for 100 ms."""
        try:
            hinted = {self._hints.paths.get(timeout=max(0, min(self._next_poll, self._next_scan) - time.monotonic()))}
        except queue.Empty:
            return set()
        self._stopped.wait(max(0, self._next_round - time.monotonic()))
        self._next_round = time.monotonic() + DEBOUNCE_SECONDS
        while not self._hints.paths.empty():
            hinted.add(self._hints.paths.get())
        return hinted

    def _try_round(self, hinted: set[str]) -> None:
        self.db.require_unchanged()
        try:
            with explained(self.db.path):
                self._round(hinted)
                self.on_tick()
        except StoreError as error:
            self._warn_once(f"{error} Trying again.")
            self._next_scan = time.monotonic() + SHORTEST_SCAN_INTERVAL

    def _round(self, hinted: set[str]) -> None:
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + POLL_SECONDS
            hinted |= self._poll()
        if sources := list({source for path in hinted - {_RESCAN} for source in self._sources_at(path)}):
            self._note(catch_up(self.db, sources, derive_limit=0, is_quick=True))
        if _RESCAN in hinted or time.monotonic() >= self._next_scan:
            self._scan()

    def _poll(self) -> set[str]:
        """Return the recent files that have changed, and a rescan if a folder has appeared or a source was added."""
        stamps = {path: _stamp(path) for path in self._recent}
        changed, self._recent = {path for path, stamp in stamps.items() if stamp != self._recent[path]}, stamps
        before, self._sources = self._sources, roots.sources(self.db)
        return changed | {_RESCAN} if self._place_watches() or before != self._sources else changed

    def _place_watches(self) -> bool:
        """Watch each followed folder that is new or was replaced, and tell whether there was one."""
        placed = False
        paths = {os.path.join(source.root, part) for source in self._sources for part in parts_of(source)}
        # A file is watched through its folder: macOS drops the events of a watch on the file itself.
        for folder, is_recursive in {(p, True) if os.path.isdir(p) else (os.path.dirname(p), False) for p in paths}:
            try:
                inode = os.stat(folder).st_ino
            except OSError:
                continue
            held_inode, watch = self._watches.get((folder, is_recursive), (None, None))
            if held_inode != inode:
                if watch:
                    with suppress(KeyError):
                        self._observer.unschedule(watch)
                self._watches[folder, is_recursive], placed = (inode, self._watch(folder, is_recursive)), True
        return placed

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
            if relative.startswith(".." + os.sep) or not is_within(relative, parts_of(source)):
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
        self._note(catch_up(self.db, self._sources, self.progress))
        if is_first:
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

    def _note(self, report: Report) -> None:
        """Pass on a report's problems, and poll its newest files from now on."""
        for problem in report.problems:
            self._warn_once(f"{problem.path}: {problem.reason}")
        for job in reversed(report.jobs[:RECENT_FILES]):
            path = job.full_path + ("-wal" if job.source.format == "database" else "")
            self._recent.pop(path, None)
            self._recent[path] = job.stamp
        self._recent = dict(list(self._recent.items())[-RECENT_FILES:])

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)


def _stamp(path: str) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None
