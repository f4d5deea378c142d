"""Which archived files belong to a session, earlier versions included."""

import json
import sqlite3
from collections.abc import Iterable

from clawgs_store.reports.session_ids import UnknownSession, resolve

# A file that holds a conversation belongs to that session alone, whatever its path says. Any other goes by its path,
# with another version of itself, or with the events whose text was moved into it.
_FILES = """
WITH wanted (session_id) AS (SELECT value FROM json_each(?)),
held AS MATERIALIZED (
    SELECT files.id, root_id, name, role, files.session_id AS named, t.session_id AS stated, t.kind,
        coalesce(former_session_id, iif(t.kind IS NULL, NULL, t.session_id)) AS holder
    FROM files LEFT JOIN transcripts AS t ON t.file_id = files.id AND t.slot = ''
),
spilled AS (
    SELECT file_name, t.session_id IN wanted AS is_wanted
    FROM external_outputs CROSS JOIN transcripts AS t ON t.id = entry_id >> 28
)
SELECT files.*, roots.store_id = (SELECT id FROM store) AS is_local, roots.path AS root, held.kind
FROM held CROSS JOIN files USING (id) CROSS JOIN roots ON roots.id = files.root_id
WHERE holder IN wanted OR holder IS NULL AND (
    named IN wanted OR stated IN wanted
    OR held.role = 'side' AND named IN (SELECT named FROM held WHERE holder IN wanted AND kind = 'main')
    OR (held.root_id, held.name) IN (SELECT root_id, name FROM held WHERE holder IN wanted OR stated IN wanted)
    OR held.name IN (SELECT file_name FROM spilled GROUP BY 1 HAVING min(is_wanted))
)
ORDER BY files.id
"""


def files_of(db: sqlite3.Connection, session_ids: Iterable[str]) -> list[sqlite3.Row]:
    """Rows of `files`, with `root`, `is_local` and the conversation's `kind`. None holds another session's text."""
    return db.execute(_FILES, (json.dumps(list(session_ids)),)).fetchall()


def all_ids(db: sqlite3.Connection) -> list[str]:
    """Every session that the store has anything of, listed in `sessions` or not."""
    rows = db.execute(
        """SELECT session_id FROM transcripts UNION SELECT parent_session_id FROM transcripts
        UNION SELECT session_id FROM files UNION SELECT former_session_id FROM files"""
    )
    return [row[0] for row in rows if row[0]]


def resolve_archived(db: sqlite3.Connection, prefix: str) -> str:
    """As `resolve`, but it also finds a session whose file was emptied, and which the archive alone holds."""
    try:
        return resolve(db, prefix)
    except UnknownSession:
        found = [session_id for session_id in all_ids(db) if prefix and session_id.startswith(prefix)]
        # What a path calls a session may start as its id does.
        real = db.execute("SELECT former_session_id FROM files UNION SELECT session_id FROM sessions")
        found = [row[0] for row in real if row[0] in found] or found
        if len(found) != 1:
            raise
        return found[0]
