"""Which archived files belong to a session, earlier versions included."""

import json
import sqlite3
from collections.abc import Iterable

# A file that holds a conversation belongs to that session alone, whatever its path says. Any other goes by its path,
# with another version of itself, or with the events whose text was moved into it.
_FILES = """
WITH wanted (session_id) AS (SELECT value FROM json_each(?)),
held AS MATERIALIZED (
    SELECT files.id, root_id, name, role, files.session_id AS named, t.session_id AS stated, t.kind,
        coalesce(former_session_id, iif(t.kind IS NULL, NULL, t.session_id)) AS holder
    FROM files LEFT JOIN transcripts AS t ON t.file_id = files.id AND t.named_session = ''
),
outputs AS (
    SELECT file_name, t.session_id IN wanted AS is_wanted
    FROM external_outputs CROSS JOIN entries ON entries.id = entry_id
    CROSS JOIN transcripts AS t ON t.id = entries.transcript_id
)
SELECT files.*, roots.store_id = (SELECT id FROM store) AS is_local, roots.path AS root, kind, holder
FROM held CROSS JOIN files USING (id) CROSS JOIN roots ON roots.id = files.root_id
WHERE holder IN wanted OR holder IS NULL AND (
    named IN wanted OR stated IN wanted
    OR held.role = 'side' AND named IN (SELECT named FROM held WHERE holder IN wanted AND kind = 'main')
    OR (held.root_id, held.name) IN (SELECT root_id, name FROM held WHERE holder IN wanted OR stated IN wanted)
    OR held.name IN (SELECT file_name FROM outputs GROUP BY 1 HAVING min(is_wanted))
)
ORDER BY files.id
"""
_HOSTS = """
WITH wanted (session_id) AS (SELECT value FROM json_each(?)),
subagents AS (SELECT * FROM transcripts WHERE session_id IN wanted AND parent_session_id NOT IN wanted)
SELECT parent_session_id FROM subagents UNION SELECT files.session_id FROM subagents JOIN files ON files.id = file_id
"""


def files_of(db: sqlite3.Connection, session_ids: Iterable[str]) -> list[sqlite3.Row]:
    """Return the sessions' rows of `files`, with `root`, `is_local`, and the `kind` and `holder` of a conversation.

    None holds another session's text.
    """
    return db.execute(_FILES, (json.dumps(list(session_ids)),)).fetchall()


def hosts_of(db: sqlite3.Connection, session_ids: Iterable[str]) -> list[str]:
    """Return the other sessions whose files may hold the records of the subagents among these."""
    return [row[0] for row in db.execute(_HOSTS, (json.dumps(list(session_ids)),))]


def all_ids(db: sqlite3.Connection) -> list[str]:
    """Return every session that the store has anything of, listed in `sessions` or not."""
    rows = db.execute(
        """SELECT session_id FROM transcripts UNION SELECT parent_session_id FROM transcripts
        UNION SELECT session_id FROM files UNION SELECT former_session_id FROM files"""
    )
    return [row[0] for row in rows if row[0]]


def identity(agent: str, name: str, session_id: str) -> tuple[str, str, str]:
    """Return what a file keeps when its folder is moved. The session that a path names may end with that folder."""
    return agent, name.rpartition("/")[2], session_id[:8]
