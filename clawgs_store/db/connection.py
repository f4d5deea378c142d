"""The ways to open a store: to use it, to change it, or to read it as it is."""

import atexit
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from clawgs_store.db import migrations, wal
from clawgs_store.db.failures import error_code
from clawgs_store.db.failures import explained as explained
from clawgs_store.db.location import (
    default_path,
    is_same_path,
    is_self_contained,
    is_writable,
    side_file_size,
    store_path,
)
from clawgs_store.db.migrations import PAGE_SIZE, Progress
from clawgs_store.db.store import BULK_RETRY_SECONDS, BULK_WAL_LIMIT, LOCK_WAIT_SECONDS, WAL_LIMIT, connect
from clawgs_store.db.store import Store as Store
from clawgs_store.errors import StoreError
from clawgs_store.system.folders import network_filesystem
from clawgs_store.system.locks import locked


def open_store(path: str, lock_wait: float = LOCK_WAIT_SECONDS, progress: Progress | None = None) -> Store:
    """Open the store at `path`, and create or migrate it if need be. A copy is opened as it is."""
    with explained(path):
        db = _connect_or_create(path)
        with _closed_on_failure(db):
            if is_same_path(original_path(db), path):
                return _prepared(db, lock_wait, progress)
        db.close()
        return open_as_it_is(path, progress)


def open_to_change(path: str, progress: Progress | None = None) -> Store:
    """Open a store for a command that was asked to change it, even if it is a copy."""
    with explained(path):
        return _prepared(_connect_or_create(path), LOCK_WAIT_SECONDS, progress)


def open_as_it_is(path: str, progress: Progress | None = None) -> Store:
    """Open a store without changing it. One in an older format is migrated in a temporary file, which `path` names."""
    with explained(path):
        db = open_to_inspect(path)
        with _closed_on_failure(db):
            if migrations.format_of(db, path) < migrations.latest_format():
                older, db = db, _connect_or_create(_temporary_path())
                with _closed_on_failure(older), explained(db.path):
                    older.backup(db)
                    older.close()
                    _prepared(db, 0, progress).execute("PRAGMA query_only = ON")
        db.is_copy = True
        return db


def open_to_inspect(path: str) -> Store:
    """Open a file of any format to read it, and leave no side files behind."""
    with explained(path):
        # Only a connection that could write removes them. But it would also copy a log into the file.
        db = _connect_to_read(path, "rw" if is_writable(path) and is_self_contained(path) else "ro")
        db.execute("PRAGMA query_only = ON")
        return db


def open_read_only(path: str) -> Store:
    """Open a store that is known to be in the latest format, so that no statement can change it."""
    with explained(path):
        db = _connect_to_read(path, "ro")
        db.execute("PRAGMA query_only = ON")
        return db


def open_scratch() -> Store:
    """Open a private store that is in memory until it grows large, and is gone when it closes."""
    db = connect("")
    # Journals in memory too, so that a small one works on a full disk.
    db.executescript(f"PRAGMA page_size = {PAGE_SIZE}; PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY")
    return _prepared(db, 0, None)


def open_for_bulk(path: str) -> Store:
    """Open a store for one worker of a large import."""
    db = open_to_change(path)
    db.retry_seconds, db.wal_limit = BULK_RETRY_SECONDS, BULK_WAL_LIMIT
    db.executescript(f"PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = {BULK_WAL_LIMIT}")
    return db


def original_path(db: Store) -> str:
    """Return where a store lives. If that is not its path, it is a copy. A copy from an unknown place gives '/'."""
    if not migrations.format_of(db, db.path) or is_same_path(db.path, default_path()):
        return db.path
    store = dict(db.execute("SELECT * FROM store").fetchone())
    if store.get("path"):
        return str(store["path"])
    # Stores of 0.4.0 do not record it. One is a copy if it has the user's own store's id, or is from another machine.
    for own in (default_path(), store_path()):
        if is_same_path(own, db.path):
            return db.path
        with suppress(StoreError, sqlite3.Error), closing(open_to_inspect(own)) as own_db:
            if own_db.execute("SELECT id FROM store").fetchone()[0] == store["id"]:
                return own
    hosts = [row[0] for row in db.execute("SELECT host FROM roots WHERE store_id = ?", (store["id"],))]
    return "/" if hosts and os.uname().nodename not in hosts else db.path


def is_emptied(path: str) -> bool:
    """Tell whether a store has been cut to 0 bytes, and is not just being made by another process."""
    if not os.path.isfile(path) or os.path.getsize(path):
        return False
    with locked(os.path.dirname(path)):
        return not os.path.getsize(path)


def _require_not_emptied(path: str) -> None:
    """SQLite would take an empty file for a new database, and delete its log."""
    if is_emptied(path):
        anew = "Put a backup in its place, or start anew with `clawgs import`."
        advice = anew if is_self_contained(path) else "Run `clawgs rebuild`, which saves what its log holds."
        raise StoreError(f"{path} is empty (0 bytes). {advice}")


def _connect_or_create(path: str) -> Store:
    _require_not_emptied(path)
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with locked(os.path.dirname(path)):
            if not os.path.exists(path):
                _create(path)
    return connect(path, "mode=rw") if is_writable(path) else _connect_to_read(path, "ro")


def _create(path: str) -> None:
    # SQLite gives its side files the mode of this one.
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    try:
        with closing(connect(path, "mode=rw")) as db:
            db.executescript(f"PRAGMA page_size = {PAGE_SIZE}; PRAGMA user_version = 0")
    except BaseException:
        os.unlink(path)
        raise


def _connect_to_read(path: str, mode: str) -> Store:
    """SQLite makes side files even to read. If it cannot, or would make them read-only, it is told to do without."""
    _require_not_emptied(path)
    if is_writable(path) or not is_self_contained(path) or side_file_size(path, "-shm"):
        db = connect(path, f"mode={mode}")
        try:
            db.execute("PRAGMA user_version")
            return db
        except sqlite3.DatabaseError as error:
            db.close()
            no_room = error_code(error) in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)
            if not (no_room and is_self_contained(path)):
                raise
    return connect(path, "mode=ro&immutable=1")


def _prepared(db: Store, lock_wait: float, progress: Progress | None) -> Store:
    with _closed_on_failure(db):
        db.lock_wait = lock_wait
        version, latest = migrations.format_of(db, db.path), migrations.latest_format()
        migrations.require_features(db)
        db.executescript(
            f"""{wal.SETTINGS} PRAGMA secure_delete = ON; PRAGMA cache_size = -24000;
            PRAGMA journal_size_limit = {WAL_LIMIT}"""
        )
        if version < latest:
            _migrate(db, progress)
        db.format = latest
    return db


def _migrate(db: Store, progress: Progress | None) -> None:
    if db.path and not network_filesystem(db.path):
        db.execute_when_free("PRAGMA journal_mode = WAL")
    with db.writing():
        # Another process may have done it while this one waited.
        version = migrations.format_of(db, db.path)
        if version < migrations.latest_format():
            original = os.path.realpath(original_path(db))
            migrations.migrate(db, version, progress)
            db.execute("UPDATE store SET path = ?", (original,))


def _temporary_path() -> str:
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="clawgs-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return os.path.join(folder, "clawgs.db")


@contextmanager
def _closed_on_failure(db: Store) -> Iterator[None]:
    try:
        yield
    except BaseException:
        db.close()
        raise
