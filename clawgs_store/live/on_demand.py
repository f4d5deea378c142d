"""Current rows of `live_sessions` for readers that must stay quick, and so look at processes only if they have to."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from clawgs_store.db.connection import Store, open_read_only, open_store
from clawgs_store.errors import StoreError
from clawgs_store.system.watchers import is_watched
from clawgs_store.utils import times

LOCK_WAIT_SECONDS = 2
# A watcher moves `checked_at` on about every 30 seconds, unless it is suspended or deep in an import.
OLDEST_TRUSTED = timedelta(seconds=45)
WATCHED_ROWS = "SELECT state, since, project FROM live_sessions WHERE checked_at > ?"


def watched_rows(path: str) -> list[dict[str, Any]]:
    """Return what `display.line` needs of the rows that a watcher keeps. No rows do not prove that nothing runs."""
    if is_watched(path):
        with suppress(StoreError, sqlite3.Error), closing(open_read_only(path)) as db:
            return [dict(row) for row in db.execute(WATCHED_ROWS, (times.stamp(datetime.now(UTC) - OLDEST_TRUSTED),))]
    return []


def refresh_on_first_read(db: Store, warn: Callable[[str], None], then: Callable[..., int] | None = None) -> None:
    """Refresh the rows before the first statement that reads them, at no cost to other SQL.

    A connection has one authorizer, and this takes its place. `then` is one to pass each question on to.
    """
    path, is_due = db.path, True

    # SQLite names each table to the authorizer as it compiles a statement, and so before the statement reads.
    def authorize(action: int, table: str | None, *rest: object) -> int:
        nonlocal is_due
        if is_due and action == sqlite3.SQLITE_READ and table == "running_agents":
            is_due = False
            _refresh(path, warn)
        return then(action, table, *rest) if then else sqlite3.SQLITE_OK

    db.set_authorizer(authorize)


def _refresh(path: str, warn: Callable[[str], None]) -> None:
    from clawgs_store.live.board import refresh_or_warn

    # If the store cannot even be opened for writing, the reader has been warned already.
    with suppress(StoreError), closing(open_store(path, LOCK_WAIT_SECONDS)) as db:
        refresh_or_warn(db, warn)
