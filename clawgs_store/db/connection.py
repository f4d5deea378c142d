"""Opening the store, and taking turns to write it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clawgs_store.db import migrations
from clawgs_store.db.location import is_frozen
from clawgs_store.errors import StoreError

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
WAL_LIMIT, IDLE_WAL_LIMIT = 48 << 20, 12 << 20
# The log is copied into the store at this size. Each copy waits for the disk twice, so an import makes few.
CHECKPOINT_SIZE, BULK_CHECKPOINT_SIZE = 8 << 20, 32 << 20


class Store(sqlite3.Connection):
    """A connection in autocommit mode whose rows can be read by column name."""

    path = ""
    lock_wait = LOCK_WAIT_SECONDS
    retry_seconds = RETRY_SECONDS
    pause_until = 0.0

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One write transaction. Inside another, it is a part of that one."""
        if self.in_transaction:
            yield
            return
        with explained(self.path):
            self._begin()
            began = time.monotonic()
            try:
                yield
                self.execute("COMMIT")
            finally:
                if self.in_transaction:
                    self.execute("ROLLBACK")
            self._keep_wal_small()
            if (ended := time.monotonic()) - began > BRIEF_SECONDS:
                self.pause_until = ended + PAUSE_SECONDS

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several reads that see the same commit."""
        if self.in_transaction:
            yield
            return
        self.execute("BEGIN")
        try:
            yield
        finally:
            self.rollback()

    def _begin(self) -> None:
        if (pause := self.pause_until - time.monotonic()) > 0:
            time.sleep(pause)
        self.execute_when_free("BEGIN IMMEDIATE")

    def is_free(self) -> bool:
        """Whether a write could begin at once."""
        with suppress(sqlite3.OperationalError), self._impatient():
            self.execute("BEGIN IMMEDIATE")
            self.rollback()
            return True
        return False

    def execute_when_free(self, sql: str) -> None:
        deadline = time.monotonic() + self.lock_wait
        with self._impatient():
            while True:
                try:
                    self.execute(sql)
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(self.retry_seconds)

    def shrink_wal(self) -> None:
        """Give back the room that an import or a long reader made the log take, if nobody is using it."""
        if self._wal_size() > IDLE_WAL_LIMIT:
            with suppress(sqlite3.OperationalError), self._impatient():
                # The first does the copying without the write lock.
                self.executescript("PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(TRUNCATE)")

    def empty_wal(self) -> bool:
        """Move all of the log into the file and cut it to nothing. False if it stays in use for `lock_wait`."""
        deadline = time.monotonic() + self.lock_wait
        with self._impatient():
            while self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(RETRY_SECONDS)
        return True

    def _keep_wal_small(self) -> None:
        """Writers that take turns never leave the pause that SQLite needs to start its log over, so force one."""
        if self._wal_size() > WAL_LIMIT:
            with self._impatient():
                self.execute("PRAGMA wal_checkpoint(RESTART)")

    def _wal_size(self) -> int:
        try:
            return os.stat(self.path + "-wal").st_size
        except OSError:
            return 0

    @contextmanager
    def _impatient(self) -> Iterator[None]:
        self.execute("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            self.execute(f"PRAGMA busy_timeout = {READ_WAIT_MS}")


def open_store(path: str, lock_wait: float = LOCK_WAIT_SECONDS) -> Store:
    """The store at `path`, created owner-only or migrated if need be."""
    with explained(path):
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            # SQLite gives its side files the mode of this one.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        return _prepared(_connect(read_only_uri(path) if is_frozen(path) else path, path), lock_wait)


def open_scratch() -> Store:
    """A private store that is in memory until it grows large, and is gone when it closes."""
    db = _connect("", "")
    # Journals in memory too, so that a small one works on a full disk.
    db.executescript("PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY")
    return _prepared(db, 0)


def open_for_bulk(path: str) -> Store:
    db = open_store(path)
    db.retry_seconds = BULK_RETRY_SECONDS
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute(f"PRAGMA wal_autocheckpoint = {BULK_CHECKPOINT_SIZE // migrations.PAGE_SIZE}")
    return db


def open_read_only(path: str) -> Store:
    """A store that `open_store` has already made current. No statement can change it."""
    with explained(path):
        db = _connect(read_only_uri(path), path)
        db.execute("PRAGMA query_only = ON")
        return db


def read_only_uri(path: str) -> str:
    escaped = path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    return f"file:{escaped}?mode=ro&immutable={is_frozen(path):d}"


def _connect(name: str, path: str) -> Store:
    db = sqlite3.connect(
        name,
        timeout=READ_WAIT_MS / 1000,
        isolation_level=None,
        check_same_thread=False,
        factory=Store,
        uri=name != path,
    )
    db.path, db.row_factory = path, sqlite3.Row
    return db


def _prepared(db: Store, lock_wait: float) -> Store:
    db.lock_wait = lock_wait
    try:
        migrations.bring_up_to_date(db)
        db.executescript(
            f"""PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -24000;
            PRAGMA journal_size_limit = {WAL_LIMIT};
            PRAGMA wal_autocheckpoint = {CHECKPOINT_SIZE // migrations.PAGE_SIZE};"""
        )
    except BaseException:
        db.close()
        raise
    return db


_ADVICE = {
    sqlite3.SQLITE_NOTADB: "is not a clawgs store. Name another file with --db.",
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that program's transaction and try again.",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Nothing is lost; make room and run the command again.",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check that its disk is sound and has room.",
    sqlite3.SQLITE_READONLY: "cannot be written. Check its permissions and its folder's, or name another with --db.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its permissions and its folder's, or name another with --db.",
    sqlite3.SQLITE_CORRUPT: "is damaged. Run `clawgs doctor`.",
}


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn the failures that come from outside the program into a `StoreError`, and keep the cause."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if advice := _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
            raise StoreError(f"{path} {advice}") from error
        raise
    except OSError as error:
        if error.filename is None or not path.startswith(str(error.filename)):
            raise
        raise StoreError(f"cannot create {path}: {error.strerror}. Name another place with --db.") from error
