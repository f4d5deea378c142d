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
from clawgs_store.errors import StoreError
from clawgs_store.ingest.catch_up import Progress, catch_up, run_jobs
from clawgs_store.sources import roots
from clawgs_store.sources.locations import is_within, parts_of
from clawgs_store.sources.roots import LOOSE, Source
from clawgs_store.sources.scan import Job, Problem, stamp_of
from clawgs_store.system import watchers

DEBOUNCE_SECONDS = 0.1
# Files that changed lately are polled this often: macOS sends no events for a file that Codex keeps open.
POLL_SECONDS = 1.0
RECENT_FILES = 64
# Full scans take at most this share of a core, or ten times as much while some folder has no watch.
SCAN_SHARE = 0.002
SHORTEST_SCAN_INTERVAL = 5.0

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
_RESCAN, _WAKE = "", "/"


class _Hints(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self.paths: queue.SimpleQueue[str] = queue.SimpleQueue()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        is_growth = isinstance(event, events.FileCreatedEvent | events.FileModifiedEvent)
        if not isinstance(event, events.DirCreatedEvent) or not _is_empty(event.src_path):
            self.paths.put(os.fsdecode(event.src_path) if is_growth else _RESCAN)


def _is_empty(folder: str | bytes) -> bool:
    with suppress(OSError):
        return not os.listdir(folder)
    return True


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
        self.is_current = threading.Event()  # Set once the first full scan has been taken in.
        self._warn = warn
        self._warned: set[str] = set()
        self._hints = _Hints()
        self._observer = Observer()
        self._watches: dict[str, tuple[int, ObservedWatch | None]] = {}
        self._follows: list[Source] = []
        self._recent: dict[str, tuple[int, int, int] | None] = {}
        self._next_scan = self._next_poll = self._next_round = 0.0

    def run(self) -> None:
        self.db.choose_journal(self._warn)
        with watchers.announced(self.db.path):
            self._run()

    def _run(self) -> None:
        self._observer.start()
        try:
            while not self._stopped.is_set():
                hinted = self._wait_for_hints()
                self.db.require_unchanged()
                try:
                    self._round(hinted)
                    self.on_tick()
                except StoreError as error:
                    self._warn_once(f"{error} Trying again.")
                    self._next_scan = time.monotonic() + SHORTEST_SCAN_INTERVAL
        finally:
            self._observer.stop()
            self._observer.join()

    def stop(self) -> None:
        self._stopped.set()
        self._hints.paths.put(_WAKE)

    def _wait_for_hints(self) -> set[str]:
        """The first event after a quiet spell is acted on at once; those that follow are gathered for 100 ms."""
        try:
            hinted = {self._hints.paths.get(timeout=max(0, self._next_poll - time.monotonic()))}
        except queue.Empty:
            return set()
        self._stopped.wait(max(0, self._next_round - time.monotonic()))
        self._next_round = time.monotonic() + DEBOUNCE_SECONDS
        while not self._hints.paths.empty():
            hinted.add(self._hints.paths.get())
        return hinted

    def _round(self, hinted: set[str]) -> None:
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + POLL_SECONDS
            hinted |= self._poll()
        jobs = {path: self._job_for(path) for path in hinted - {_RESCAN}}
        if direct := [job for job in jobs.values() if isinstance(job, Job)]:
            self._note(direct)
            self._report(run_jobs(self.db, direct))
        if _RESCAN in hinted or True in jobs.values() or time.monotonic() >= self._next_scan:
            self._scan()

    def _poll(self) -> set[str]:
        """Recent files that have changed, and a rescan if a folder has appeared or a root was added."""
        changed = {path for path, stamp in self._recent.items() if _stamp(path) != stamp}
        follows, self._follows = self._follows, roots.sources(self.db)
        return changed | {_RESCAN} if self._place_watches() or follows != self._follows else changed

    def _place_watches(self) -> bool:
        """Watch each followed folder that is new or was replaced. Returns whether there was one."""
        placed = False
        for path in {os.path.join(follow.root, part) for follow in self._follows for part in parts_of(follow)}:
            try:
                inode = os.stat(path).st_ino
            except OSError:
                continue
            held_inode, watch = self._watches.get(path, (None, None))
            if held_inode != inode:
                if watch:
                    with suppress(KeyError):
                        self._observer.unschedule(watch)
                self._watches[path], placed = (inode, self._watch(path)), True
        return placed

    def _watch(self, path: str) -> ObservedWatch | None:
        try:
            return self._observer.schedule(self._hints, path, recursive=os.path.isdir(path), event_filter=_CHANGES)
        except OSError as error:
            self._warn_once(f"cannot watch {path} ({error.strerror}), so it is polled instead")
            return None

    def _job_for(self, path: str) -> Job | bool:
        """The job for a changed file; False if it is none of ours; True if only a scan can tell what to do."""
        for follow in self._follows:
            relative = os.path.relpath(path, follow.root)
            if relative.startswith("../") or not is_within(relative, parts_of(follow)):
                continue
            if follow.agent == LOOSE:
                return ".json" in relative
            if not (source := AGENTS[follow.agent].source(relative)) or not os.path.isfile(path):
                return False
            root_id = roots.root_id(self.db, follow.agent, follow.root)
            query = "SELECT path FROM files WHERE root_id = ? AND name = ? AND replaced_at IS NULL"
            held = relative.isprintable() and self.db.execute(query, (root_id, source.name)).fetchone()
            is_plain = held[0] == relative if held else not follow.since and relative.isprintable()
            return Job(root_id, follow.root, relative, follow.agent, source) if is_plain else True
        return False

    def _scan(self) -> None:
        started = time.thread_time()
        report = catch_up(self.db, self._follows, self.progress)
        self._note(report.jobs[:RECENT_FILES] if self.is_current.is_set() else [])
        if not self.is_current.is_set():
            self._recall_recent()
        self._report(report.problems)
        share = SCAN_SHARE * (1 if all(watch for _, watch in self._watches.values()) else 10)
        cost = 0 if report.jobs else time.thread_time() - started
        self._next_scan = time.monotonic() + max(SHORTEST_SCAN_INTERVAL, cost / share)
        self.is_current.set()

    def _recall_recent(self) -> None:
        rows = self.db.execute(
            """SELECT roots.path || '/' || files.path, disk_size, mtime_ns, ctime_ns
            FROM files JOIN roots ON roots.id = root_id AND store_id = (SELECT id FROM store)
            WHERE replaced_at IS NULL AND NOT missing ORDER BY mtime_ns DESC LIMIT ?""",
            (RECENT_FILES,),
        ).fetchall()
        self._recent = {path: (size, mtime_ns, ctime_ns) for path, size, mtime_ns, ctime_ns in reversed(rows)}

    def _note(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._recent.pop(job.full_path, None)
            self._recent[job.full_path] = _stamp(job.full_path)
        self._recent = dict(list(self._recent.items())[-RECENT_FILES:])

    def _report(self, problems: list[Problem]) -> None:
        for path, reason in problems:
            self._warn_once(f"{path}: {reason}")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None
