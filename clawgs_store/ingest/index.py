"""Keeping the search index equal to the view `searchable_texts`.

A transcript's entries up to `indexed_until` have been through the index. Triggers follow a change to one of those.
"""

import json
import sqlite3
from collections.abc import Iterable


def add_new_entries(db: sqlite3.Connection, transcript_ids: Iterable[int]) -> None:
    listed = (json.dumps(sorted(transcript_ids)),)
    # One statement, in id order: FTS5 starts a new segment at each statement and at each step back.
    db.execute(
        """INSERT INTO events_fts (rowid, text)
        SELECT s.id, s.text FROM json_each(?) AS grown
        CROSS JOIN transcripts AS t ON t.id = grown.value
        CROSS JOIN searchable_texts AS s ON s.id BETWEEN max(t.first_id, t.indexed_until + 1) AND t.last_id""",
        listed,
    )
    db.execute(
        """UPDATE transcripts
        SET indexed_until = coalesce((SELECT max(id) FROM entries WHERE id BETWEEN first_id AND last_id), 0)
        WHERE id IN (SELECT value FROM json_each(?))""",
        listed,
    )


def remove_transcript(db: sqlite3.Connection, transcript_id: int) -> None:
    db.execute(
        """INSERT INTO events_fts (events_fts, rowid, text)
        SELECT 'delete', s.id, s.text FROM transcripts AS t
        CROSS JOIN searchable_texts AS s ON s.id BETWEEN t.first_id AND t.indexed_until WHERE t.id = ?""",
        (transcript_id,),
    )
    db.execute("UPDATE transcripts SET indexed_until = 0 WHERE id = ?", (transcript_id,))


def clear(db: sqlite3.Connection) -> None:
    db.execute("INSERT INTO events_fts (events_fts) VALUES ('delete-all')")
    db.execute("UPDATE transcripts SET indexed_until = 0")


def wipe(db: sqlite3.Connection) -> None:
    """Rewrite the index, so that no word of a removed text is left in it."""
    db.execute("INSERT INTO events_fts (events_fts) VALUES ('optimize')")
