"""Keeping the `sessions` table current."""

import sqlite3
from collections.abc import Iterable


def refresh(db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
    ids = [(session_id,) for session_id in session_ids]
    db.executemany("DELETE FROM sessions WHERE session_id = ?", ids)
    db.executemany("INSERT INTO sessions SELECT * FROM derived_sessions WHERE session_id = ?", ids)


def refresh_unsure_projects(db: sqlite3.Connection) -> None:
    """A worktree that names only its repository may join another project when `places` changes."""
    unsure = "SELECT session_id FROM sessions WHERE cwd IN (SELECT cwd FROM repositories WHERE repository IS NULL)"
    refresh(db, [row[0] for row in db.execute(unsure)])
