"""A short cut for tmux's status bar, which asks every few seconds: the rows that a running watcher keeps."""

import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from clawgs_store.db.connection import open_read_only
from clawgs_store.errors import StoreError
from clawgs_store.system.watchers import is_watched
from clawgs_store.utils import times

# A watcher moves `checked_at` on about every 30 seconds, unless it is suspended or deep in an import.
OLDEST_TRUSTED = timedelta(seconds=45)
ROWS = "SELECT state, since, project FROM live_sessions WHERE checked_at > ?"


def watched_rows(path: str) -> list[dict[str, Any]]:
    """Enough of each for `display.line`. No rows prove nothing, since they do not show that the watcher is awake."""
    if is_watched(path):
        with suppress(StoreError, sqlite3.Error), closing(open_read_only(path)) as db:
            return [dict(row) for row in db.execute(ROWS, (times.stamp(datetime.now(UTC) - OLDEST_TRUSTED),))]
    return []
