"""A connection to the store, which takes turns with other processes to write."""

import atexit
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from weakref import WeakSet

from clawgs_store.db import migrations, wal
from clawgs_store.db.failures import error_code, explained
from clawgs_store.db.location import side_file_size, uri
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.system.folders import network_filesystem

LOCK_WAIT_SECONDS = 60.0
# SQLite's own busy handler backs off to 100 ms, and a waiter starves behind an import.
# Instead a writer pauses after a long transaction, and waiters try again more often than that.
RETRY_SECONDS = 0.0003
PAUSE_SECONDS = 0.002
# The workers of an import try less often, so anyone else who waits is nearly always next.
BULK_RETRY_SECONDS = 0.002
# A writer that held the lock for less than this has no need to pause.
BRIEF_SECONDS = 0.01
READ_WAIT_MS = 10_000
# The log is copied into the store beyond this size. Each copy waits for the disk twice, so an import makes few.
WAL_LIMIT, BULK_WAL_LIMIT = 8 << 20, 32 << 20


class Store(sqlite3.Connection):
    """A connection in autocommit mode whose rows can be read by column name."""

    path = ""
    is_copy = False  # It is read as it is, and refuses to write.
    format: int | None = None  # The one that it was opened to write.
    lock_wait = LOCK_WAIT_SECONDS
    retry_seconds = RETRY_SECONDS
    wal_limit = WAL_LIMIT
    _pause_until = 0.0
    _has_written = False
    _file: os.stat_result | None = None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make one write transaction. Inside another, it is a part of that one."""
        if self.in_transaction:
            yield
            return
        if self.is_copy:
            raise StoreError(f"{self.path} is a copy, and is read as it is. `clawgs import` into it makes it live.")
        with explained(self.path):
            time.sleep(max(0, self._pause_until - time.monotonic()))
            self.execute_when_free("BEGIN IMMEDIATE")
            began, wal_size = time.monotonic(), self._wal_size()
            try:
                self.require_unchanged()
                yield
                self.execute("COMMIT")
            finally:
                if self.in_transaction:
                    self.execute("ROLLBACK")
        self._has_written = True
        # A log that is large but did not grow is an import's, which copies it in its own time.
        if self._wal_size() > max(self.wal_limit, wal_size):
            wal.checkpoint(self.path)
        if time.monotonic() - began > BRIEF_SECONDS:
            self._pause_until = time.monotonic() + PAUSE_SECONDS

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Make several reads see the same commit."""
        if self.in_transaction:
            yield
            return
        self.execute("BEGIN")
        try:
            yield
        finally:
            self.rollback()

    def require_unchanged(self) -> None:
        """Refuse to go on if the file was replaced or migrated. Trying again cannot help, so it is no `StoreError`."""
        if not self._is_in_place():
            raise ClawgsError(f"{self.path} was deleted or replaced while it was in use. Run this command again.")
        if self.format not in (None, self.execute("PRAGMA user_version").fetchone()[0]):
            raise ClawgsError(f"a newer clawgs has upgraded {self.path}. Run this command again with that release.")

    def wait_until_free(self, seconds: float) -> None:
        """Return once a write could begin, or raise `StoreError`."""
        with explained(self.path):
            self.execute_when_free("BEGIN IMMEDIATE", seconds)
            self.rollback()

    def is_free(self) -> bool:
        """Tell whether a write could begin at once."""
        with suppress(StoreError):
            self.wait_until_free(0)
            return True
        return False

    def execute_when_free(self, sql: str, seconds: float | None = None) -> None:
        """Run a statement that needs a lock, and wait for that lock up to `seconds` or `lock_wait`."""
        began = time.monotonic()
        self.execute("PRAGMA busy_timeout = 0")
        try:
            while True:
                try:
                    self.execute(sql)
                    return
                except sqlite3.OperationalError as error:
                    is_late = time.monotonic() - began >= (self.lock_wait if seconds is None else seconds)
                    if is_late or error_code(error) != sqlite3.SQLITE_BUSY:
                        raise
                    time.sleep(self.retry_seconds)
        finally:
            self.execute(f"PRAGMA busy_timeout = {READ_WAIT_MS}")

    def shrink_wal(self) -> None:
        """Give back the room that an import or a long reader made the log take, if nobody is using it."""
        if self._wal_size() > self.wal_limit and not self.in_transaction:
            with suppress(StoreError):
                self._restart_wal()

    def empty_wal(self) -> bool:
        """Move all of the log into the file and cut it off. Return False if it stays in use for `lock_wait`."""
        deadline = time.monotonic() + self.lock_wait
        while self._wal_size() and not self._restart_wal():
            if time.monotonic() > deadline:
                return False
            time.sleep(PAUSE_SECONDS)
        return True

    def choose_journal(self, warn: Callable[[str], None] = lambda _: None) -> None:
        """Fit the journal to the store's disk. It may have been moved, or be a backup, which has no log."""
        kind = network_filesystem(self.path)
        with suppress(sqlite3.OperationalError):  # It is read-only or in use. A later run tries again.
            self.execute(f"PRAGMA journal_mode = {'DELETE' if kind else 'WAL'}").fetchall()
        if kind:
            advice = "Set CLAWGS_DB to a local path."
            warn(f"{self.path} is on a network file system ({kind}), where locks are unsure. {advice}")

    def has_wal(self) -> bool:
        return bool(self.execute("PRAGMA journal_mode").fetchone()[0] == "wal")

    def close(self) -> None:
        """Close, and leave the file whole. The last to close copies the log, but that may be a reader, which cannot."""
        super().close()
        self._flush()

    def _flush(self) -> None:
        if self._has_written and self._wal_size() and self._is_in_place():
            wal.checkpoint(self.path)
        self._has_written = False

    def _restart_wal(self) -> bool:
        """The first commit after a whole checkpoint starts the log over, and cuts it to `journal_size_limit`."""
        if not wal.checkpoint(self.path):
            return False
        self.execute("PRAGMA journal_size_limit = 0")
        try:
            with self.writing():
                self.execute(f"PRAGMA application_id = {migrations.APPLICATION_ID}")
        finally:
            self.execute(f"PRAGMA journal_size_limit = {self.wal_limit}")
        return self._wal_size() < 2 * migrations.PAGE_SIZE

    def _wal_size(self) -> int:
        return side_file_size(self.path, "-wal") if self.path else 0

    def _is_in_place(self) -> bool:
        """SQLite would go on writing, without complaint, to a file that nobody can open any more."""
        try:
            return self._file is None or os.path.samestat(os.stat(self.path), self._file)
        except FileNotFoundError:
            return False


def connect(path: str, options: str = "") -> Store:
    """Connect to a file with SQLite's URI options, or to a private database if `path` is empty."""
    db = sqlite3.connect(
        uri(path, options) if path else "",
        timeout=READ_WAIT_MS / 1000,
        isolation_level=None,
        check_same_thread=False,
        factory=Store,
        uri=True,
    )
    db.path, db.row_factory = path, sqlite3.Row
    db._file = os.stat(path) if path else None
    _open_stores.add(db)
    return db


_open_stores: WeakSet[Store] = WeakSet()


@atexit.register
def _close_all() -> None:
    """Python does not close connections as it exits. Writers close last, so that they can remove the side files."""
    has_other_threads = len(sys._current_frames()) > 1
    for db in sorted(_open_stores, key=lambda db: db.format is not None):
        if has_other_threads:  # One of them may be using it.
            db._flush()
        else:
            db.close()
