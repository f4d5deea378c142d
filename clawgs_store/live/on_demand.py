"""Current rows in `live_sessions` for a person's own SQL, at no cost to SQL that does not read it."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

from clawgs_store.db.connection import Store, open_store
from clawgs_store.errors import StoreError

LOCK_WAIT_SECONDS = 2


def refresh_on_first_read(db: Store, warn: Callable[[str], None]) -> None:
    """SQLite names each table to the authorizer as it compiles a statement, and so before the statement reads."""
    path, is_due = db.path, True

    def authorize(action: int, table: str | None, *_: object) -> int:
        nonlocal is_due
        if is_due and action == sqlite3.SQLITE_READ and table == "running_agents":
            is_due = False
            _refresh(path, warn)
        return sqlite3.SQLITE_OK

    db.set_authorizer(authorize)


def _refresh(path: str, warn: Callable[[str], None]) -> None:
    from clawgs_store.live.board import Board

    try:
        with closing(open_store(path, LOCK_WAIT_SECONDS)) as db:
            Board(db).refresh()
    except StoreError as error:
        warn(f"live_sessions is as old as its checked_at: {error}")
