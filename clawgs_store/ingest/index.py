"""Keeping what search reads equal to the text: `events_fts`, `messages_fts`, `turns` and `names`.

A transcript's entries up to `indexed_until` have been through the indexes. Triggers follow a change to one of those.
"""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable

from clawgs_store.db.connection import Store
from clawgs_store.utils.event_ids import SAID, WEIGHT_MASK, id_range

# Each full-text index of entries, with the view that it holds and the columns.
_INDEXES = (("events_fts", "searchable_texts", "text"), ("messages_fts", "searchable_messages", "text, name_parts"))
# About 10 ms of work.
PAGES_MERGED = 200
NAMES_REMOVED = 500

# The range of each transcript's entries that no turn has counted yet: the new ones, or all after `remove_turns`.
_UNCOUNTED = """
SELECT first_id, iif(EXISTS (SELECT 1 FROM turns WHERE id = first_id), indexed_until + 1, first_id), last_id
FROM json_each(?) AS grown CROSS JOIN transcripts AS t ON t.id = grown.value
WHERE EXISTS (SELECT 1 FROM entries WHERE id BETWEEN first_id AND last_id)
"""
_ADD_TURNS = """
INSERT OR IGNORE INTO turns (id) SELECT ?1 UNION ALL SELECT id FROM entries
WHERE id BETWEEN ?2 AND ?3 AND (event_type IN ('user_message', 'command') OR subtype = 'brief')
"""
_LENGTHEN_TURNS = f"""
UPDATE turns SET length = length + said.added, digest = NULL FROM (
    SELECT (SELECT max(id) FROM turns WHERE id BETWEEN ?1 AND e.id) AS turn, sum(text_length) AS added
    FROM entries AS e WHERE e.id BETWEEN ?2 AND ?3 AND e.id & {WEIGHT_MASK} = {SAID} GROUP BY 1
) AS said WHERE turns.id = said.turn
"""


def add_new_entries(db: sqlite3.Connection, transcript_ids: Iterable[int]) -> None:
    listed = (json.dumps(sorted(transcript_ids)),)
    for table, view, columns in _INDEXES:
        # One statement, in id order: FTS5 starts a new segment at each statement and at each step back.
        db.execute(
            f"""INSERT INTO {table} (rowid, {columns})
            SELECT s.id, {columns} FROM json_each(?) AS grown
            CROSS JOIN transcripts AS t ON t.id = grown.value
            CROSS JOIN {view} AS s ON s.id BETWEEN max(t.first_id, t.indexed_until + 1) AND t.last_id""",
            listed,
        )
    ranges = [tuple(row) for row in db.execute(_UNCOUNTED, listed)]
    db.executemany(_ADD_TURNS, ranges)
    db.executemany(_LENGTHEN_TURNS, ranges)
    db.execute(
        """UPDATE transcripts
        SET indexed_until = coalesce((SELECT max(id) FROM entries WHERE id BETWEEN first_id AND last_id), 0)
        WHERE id IN (SELECT value FROM json_each(?))""",
        listed,
    )


def add_names(db: sqlite3.Connection, names: Collection[str]) -> None:
    """Add camelCase names. One stays until the next `wipe`, even if its text goes."""
    if names:
        db.execute("INSERT OR IGNORE INTO names (name) SELECT value FROM json_each(?)", (json.dumps(sorted(names)),))


def remove_turns(db: sqlite3.Connection, transcript_id: int) -> None:
    """Remove a transcript's turns, which the next `add_new_entries` finds anew."""
    db.execute("DELETE FROM turns WHERE id BETWEEN ? AND ?", id_range(transcript_id))


def remove_transcript(db: sqlite3.Connection, transcript_id: int, start: int = 0) -> None:
    """Take a transcript's entries out of the indexes, or only those from the id `start` on."""
    for table, view, columns in _INDEXES:
        db.execute(
            f"""INSERT INTO {table} ({table}, rowid, {columns})
            SELECT 'delete', s.id, {columns} FROM transcripts AS t
            CROSS JOIN {view} AS s ON s.id BETWEEN max(t.first_id, ?) AND t.indexed_until WHERE t.id = ?""",
            (start, transcript_id),
        )
    if not start:
        remove_turns(db, transcript_id)
        db.execute("UPDATE transcripts SET indexed_until = 0 WHERE id = ?", (transcript_id,))


def clear(db: sqlite3.Connection) -> None:
    """Empty the indexes. Vectors stay, since they are found again by their content."""
    # The trigger on `names` takes each name out of its index, which fails if that is damaged.
    db.execute("INSERT INTO names_fts (names_fts) VALUES ('rebuild')")
    db.execute("DELETE FROM names")
    for table in ("events_fts", "messages_fts", "names_fts"):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
    db.execute("DELETE FROM turns")
    db.execute("UPDATE transcripts SET indexed_until = 0")


def wipe(db: Store) -> None:
    """Rewrite the indexes in short transactions, so that no word, name or vector of a removed text is left in them."""
    for table, _, _ in _INDEXES:
        _merge_all(db, table)
    is_unused = """NOT EXISTS (SELECT 1 FROM events_fts('"' || name || '"'))"""
    unused = [row[0] for row in db.execute(f"SELECT id FROM names WHERE {is_unused}")]
    for start in range(0, len(unused), NAMES_REMOVED):
        with db.writing():
            listed = json.dumps(unused[start : start + NAMES_REMOVED])
            db.execute(f"DELETE FROM names WHERE id IN (SELECT value FROM json_each(?)) AND {is_unused}", (listed,))
    _merge_all(db, "names_fts")
    with db.writing():
        db.execute("DELETE FROM vectors WHERE digest IN unused_vectors")


def _merge_all(db: Store, table: str) -> None:
    """Merge an index into one segment, which drops what was deleted from it. A negative count starts that.

    Only the pages written are counted, so where most of the text has gone, fewer are asked for.
    """
    pages, has_more = -1, True
    while has_more:
        with db.writing():
            began = time.monotonic()
            has_more = merge_some(db, table, pages)
            is_quick = time.monotonic() - began < 0.05
        pages = min(2 * abs(pages), PAGES_MERGED) if is_quick else max(1, pages // 4)


def merge_some(db: sqlite3.Connection, table: str = "events_fts", pages: int = PAGES_MERGED) -> bool:
    """Merge a little of an index, and tell whether there was anything to merge.

    An import leaves dozens of segments, since that is quicker, and a search must look for each word in each.
    """
    before = db.total_changes
    db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - before > 1
