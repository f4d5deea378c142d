"""A connection for SQL that a person or an agent wrote."""

import sqlite3

from clawgs_store.db.connection import Store, open_read_only
from clawgs_store.reports import functions


def open_for_queries(path: str) -> Store:
    """A current store with our SQL functions, through which no statement can write to it or to any other file."""
    db = open_read_only(path)
    # ATTACH and VACUUM INTO reach other files even from a read-only connection. Both need a place to attach one.
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    functions.register(db)
    return db
