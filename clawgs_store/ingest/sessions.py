"""Keeping the `sessions` table current."""

import sqlite3
from collections.abc import Iterable

from clawgs_store.ingest import active_time


def refresh(db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
    ids = [(session_id,) for session_id in session_ids]
    active_time.update(db, (session_id for (session_id,) in ids))
    db.executemany("DELETE FROM sessions WHERE session_id = ?", ids)
    db.executemany("INSERT INTO sessions SELECT * FROM derived_sessions WHERE session_id = ?", ids)


def refresh_unsure_projects(db: sqlite3.Connection) -> None:
    """Refresh the sessions whose project or remote came from a directory that was added or removed."""
    unsure = """SELECT session_id FROM sessions AS s JOIN cwd_projects AS p USING (cwd)
        WHERE s.project IS NOT p.project OR s.repository IS NOT p.remote"""
    refresh(db, [row[0] for row in db.execute(unsure)])
