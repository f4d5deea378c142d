"""Keeps each transcript's snapshot, so that an unchanged transcript costs one `stat`.

The store is used from a thread of its own, so that neither a huge new transcript nor a locked store holds up a reply.
"""

import json
import os
import sqlite3
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache

from clawgs_store.db.connection import open_read_only
from clawgs_store.emit.narration import SNAPSHOT_OPTIONS
from clawgs_store.errors import StoreError
from clawgs_store.extract.snapshots import Snapshots
from clawgs_store.extract.types import Snapshot, Source
from clawgs_store.utils.log import get_logger

# How long after its start a sync stops waiting for reads. They go on, and a later sync gets them.
# The short wait leaves time to reply within a second. The long one is for a transcript with no earlier snapshot to
# show, in the sync that starts its read, and only while no import competes with it.
SHORT_WAIT_SECONDS, LONG_WAIT_SECONDS = 0.8, 4.0
# During the long wait, an import is looked for this often. A transcript that the store holds already is read sooner.
POLL_SECONDS = 0.025
# An import adds this much. It is more than a watcher stores during one sync, and less than an import's transaction.
IMPORT_BYTES = 1 << 20
OTHER_FILES_BYTES = """SELECT total(chunks.size) FROM chunks
    CROSS JOIN files ON files.id = file_id CROSS JOIN roots ON roots.id = root_id
    WHERE chunks.id > ? AND roots.path || '/' || files.path NOT IN (SELECT value FROM json_each(?))"""

Version = tuple[int, int, int]


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    """Log a warning unless it was logged lately. A daemon's stderr may be a file that nobody trims."""
    get_logger(__name__).warning(message)


def version_of(path: str) -> Version | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


@dataclass(slots=True)
class _Entry:
    source: Source
    snapshot: Snapshot | None = None
    version: Version | None = None  # that the latest read was started for
    read: Future[Snapshot | None] | None = None


class SnapshotCache:
    def __init__(self, db_path: str | None) -> None:
        self._store, self._thread = Snapshots(db_path), ThreadPoolExecutor(1, "transcripts")
        self._current: dict[str, _Entry] = {}
        self.begin_sync(0)

    def begin_sync(self, started: float) -> None:
        """Start the waits from a monotonic time, and drop the snapshots that the last sync did not use."""
        self._previous: dict[str, _Entry] = self._current
        self._current = {}
        self._short_end, self._long_end = started + SHORT_WAIT_SECONDS, started + LONG_WAIT_SECONDS
        self._last_chunk: int | None = None
        # Each turn at the write lock can wait for a whole transaction of an import, so those that grew share one.
        settled = [entry for entry in self._previous.values() if entry.snapshot and not entry.read]
        grown = [entry.source for entry in settled if version_of(entry.source.path) not in (None, entry.version)]
        if len(grown) > 1:
            self._thread.submit(self._store.import_together, grown)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self._long_end

    def snapshot(self, agent: str, path: str) -> Snapshot | None:
        """Return the latest snapshot that there is time to read."""
        version = version_of(path)
        if not version:
            return None
        source = Source(tool=agent, path=path, discovered=True, cwd="")
        entry = self._current.get(path) or self._previous.get(path) or _Entry(source)
        self._current[path] = entry
        self._await(entry, is_first=False)
        if entry.version != version and not entry.read:
            entry.version, entry.read = version, self._thread.submit(self._read, entry.source)
            self._await(entry, is_first=not entry.snapshot)
        return entry.snapshot

    def close(self) -> None:
        for entry in self._current.values():
            if entry.read:
                entry.read.cancel()
        self._thread.submit(self._store.close)
        self._thread.shutdown()

    def _await(self, entry: _Entry, is_first: bool) -> None:
        if not entry.read:
            return
        while not entry.read.done():
            seconds_left = (self._long_end if is_first else self._short_end) - time.monotonic()
            if seconds_left <= 0:
                return
            wait([entry.read], min(seconds_left, POLL_SECONDS))
            if is_first and not entry.read.done() and self._sees_import():
                self._long_end = self._short_end
        entry.snapshot, entry.read = entry.read.result(), None
        if entry.snapshot is None:  # Try again: the disk may have room by then.
            entry.version = None

    def _sees_import(self) -> bool:
        """Say whether the store has gained many bytes of other files since this sync first asked. It never waits."""
        own = [spelling for path in self._current | self._previous for spelling in (path, os.path.realpath(path))]
        with suppress(StoreError, sqlite3.Error), closing(open_read_only(self._store.db_path)) as db:
            db.execute("PRAGMA busy_timeout = 0")
            if self._last_chunk is None:
                self._last_chunk = db.execute("SELECT coalesce(max(id), 0) FROM chunks").fetchone()[0]
            return bool(
                db.execute(OTHER_FILES_BYTES, (self._last_chunk, json.dumps(own))).fetchone()[0] >= IMPORT_BYTES
            )
        return False

    def _read(self, source: Source) -> Snapshot | None:
        try:
            return self._store.read(source, SNAPSHOT_OPTIONS).snapshot
        except Exception as error:  # One session's trouble must not cost the others their updates.
            warn_once(f"no snapshot of {source.path}: {error}")
            return None
