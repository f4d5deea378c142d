"""Noticing that another process is filling the store."""

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress

from clawgs_store.db.connection import open_read_only
from clawgs_store.errors import StoreError

LAST_CHUNK = "SELECT coalesce(max(id), 0) FROM chunks"
OTHER_FILES_BYTES = """SELECT total(chunks.size) FROM chunks
    CROSS JOIN files ON files.id = file_id CROSS JOIN roots ON roots.id = root_id
    WHERE chunks.id > ? AND roots.path || '/' || files.path NOT IN (SELECT value FROM json_each(?))"""
# More than a watcher takes in from live agents during one sync, and less than one transaction of an import.
BULK_BYTES = 1 << 20


class ImportDetector:
    """Make one for each sync. An import shows as new chunks of files that the daemon is not reading itself."""

    def __init__(self, db_path: str) -> None:
        self._db_path = db_path
        self._last_chunk: int | None = None

    def sees_import(self, own_paths: Iterable[str]) -> bool:
        """Since the first call. It never waits for the store."""
        own = json.dumps([spelling for path in own_paths for spelling in (path, os.path.realpath(path))])
        with suppress(StoreError, sqlite3.Error), closing(open_read_only(self._db_path)) as db:
            db.execute("PRAGMA busy_timeout = 0")
            if self._last_chunk is None:
                self._last_chunk = db.execute(LAST_CHUNK).fetchone()[0]
            return bool(db.execute(OTHER_FILES_BYTES, (self._last_chunk, own)).fetchone()[0] >= BULK_BYTES)
        return False
