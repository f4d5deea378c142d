"""Copying the write-ahead log into the store's file, and never while another process writes.

SQLite before 3.51.3 can lose commits if a checkpoint starts just as a writer starts the log over ("The WAL-Reset Bug"
in its documentation). So automatic checkpoints are off, and one connection holds the write lock while a second copies.
The FULL, RESTART and TRUNCATE modes are no substitute: when they cannot get that lock, they go on without it.
The checkpoint that SQLite makes on closing is safe, since it locks the whole file and runs only for the last user.
"""

import sqlite3
from contextlib import closing, suppress

from clawgs_store.db.location import uri

# On macOS a plain fsync leaves the data in the drive's cache. The two `fullfsync` settings do nothing elsewhere.
SETTINGS = """PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;
    PRAGMA wal_autocheckpoint = 0;"""


def checkpoint(path: str) -> bool:
    """Return whether the whole log was copied. It waits for nobody: after a failure, a later writer tries again."""
    with suppress(sqlite3.DatabaseError), closing(_connect(path)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        return copy_log(path)
    return False


def copy_log(path: str) -> bool:
    """Do as `checkpoint`, for a caller that holds the write lock."""
    with closing(_connect(path)) as copier:
        copier.executescript(SETTINGS)
        is_busy, frames, copied = copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not is_busy and copied == frames


def _connect(path: str) -> sqlite3.Connection:
    return sqlite3.connect(uri(path, "mode=rw"), timeout=0, isolation_level=None, uri=True)
