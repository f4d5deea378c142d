"""Examining a store and its surroundings. Nothing here writes to the store, so it never holds up a writer."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from clawgs_store.db import migrations
from clawgs_store.db.connection import READ_WAIT_MS, Store, read_only_uri
from clawgs_store.db.location import store_path
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.ingest.summary import totals
from clawgs_store.maintenance.doctor import integrity, sources, surroundings
from clawgs_store.maintenance.doctor.findings import Finding
from clawgs_store.utils.text import counted, megabytes

Check = Callable[[Store], Finding]

CONTENT_CHECKS: dict[str, Check] = {
    "files": sources.unread,
    "skipped": sources.skipped,
    "damage": sources.damage,
    "unknown": sources.unknown_records,
    "empty": sources.without_messages,
}
# These read the whole store.
SLOW_CHECKS: dict[str, Check] = {"database": integrity.pages, "index": integrity.index, "archive": integrity.chunks}


def examine(db_path: str | None = None, quick: bool = False) -> Iterator[tuple[str, Finding]]:
    """Each check's name and finding, as it is made. A check that fails stops no other."""
    path = store_path(db_path)
    db, finding = _open(path)
    yield "store", finding
    if os.path.isfile(path):
        yield "permissions", _tried(partial(surroundings.permissions, path))
    yield "disk", _tried(partial(surroundings.disk, path))
    yield "watcher", _tried(partial(surroundings.watcher, path))
    yield "hooks", _tried(surroundings.hooks)
    if db is None:
        yield "roots", _tried(sources.own_roots)
        return
    with closing(db):
        checks: dict[str, Check] = {"roots": partial(sources.followed_roots, is_own_store=db_path is None)}
        for name, check in (checks | CONTENT_CHECKS | ({} if quick else SLOW_CHECKS)).items():
            with db.reading():
                finding = _tried(partial(check, db))
            yield name, finding


def _open(path: str) -> tuple[Store | None, Finding]:
    """The store, if its tables can be examined."""
    if not os.path.lexists(path):
        return None, Finding("note", f"{path} does not exist yet", "Run `clawgs import` or `clawgs serve`.")
    db = None
    try:
        db = _connect(path)
        if not migrations.is_behind(db):
            return db, _tried(partial(_state, db))
        finding = Finding("note", f"{path} is empty or in an older format", "Run `clawgs import`, which upgrades it.")
    except StoreError as error:
        summary, _, advice = str(error).rpartition(". ")
        finding = Finding("error", summary, advice)
    except sqlite3.Error as error:
        finding = _failure(f"{path} cannot be read", error)
    if db:
        db.close()
    return None, finding


def _connect(path: str) -> Store:
    """Read-only, but unlike `open_read_only` it can have temporary tables, and leaves SQLite's errors as they are."""
    db = sqlite3.connect(
        read_only_uri(path), timeout=READ_WAIT_MS / 1000, isolation_level=None, factory=Store, uri=True
    )
    db.path, db.row_factory = path, sqlite3.Row
    return db


def _state(db: Store) -> Finding:
    if db.execute("SELECT 1 FROM forgotten WHERE NOT is_wiped").fetchone():
        summary = f"a `forget` has not finished, so what it erased can still be found in {db.path}"
        return Finding("warning", summary, "Run that `clawgs forget` command again.")
    sessions, archived = totals(db)
    size = megabytes(os.path.getsize(db.path))
    return Finding("ok", f"{db.path}: {counted(sessions, 'session')} from {megabytes(archived)} of files, in {size}")


def _tried(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except (sqlite3.Error, OSError, ClawgsError) as error:
        return _failure("could not be checked", error)


def _failure(what: str, error: Exception) -> Finding:
    advice = {
        sqlite3.SQLITE_CORRUPT: integrity.START_AGAIN,
        sqlite3.SQLITE_NOTADB: f"If this is not your store, name that with --db. If it is: {integrity.START_AGAIN}",
        sqlite3.SQLITE_BUSY: "Another program holds the store. Try again when it has finished.",
        sqlite3.SQLITE_FULL: "Make room in the temporary folder, or name another with SQLITE_TMPDIR.",
    }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return Finding("error", f"{what}: {error}", advice or "Check the file, its permissions and its disk.")
