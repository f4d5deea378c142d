"""Keeping `active_spans` current, at a cost that follows the new entries alone.

Spans are joined wherever they come close, so neither the order of the times nor the cuts between reads matter.
"""

import json
import sqlite3
from collections.abc import Iterable

from clawgs_store.utils.spans import LONGEST_PAUSE_MS, joined, length

_BEHIND = """
SELECT id, timed_until, max(first_id, timed_until + 1), last_id, copied_until FROM transcripts
WHERE session_id IN (SELECT value FROM json_each(?)) AND (
    timed_until = 0 OR EXISTS (SELECT 1 FROM entries WHERE id BETWEEN timed_until + 1 AND last_id)
)"""
# Agents inject text and note commands such as `/exit` when no work is being done. A time near an end of the calendar
# comes from an unset clock, and some zones lack its day.
_TIMES = """
SELECT json_group_array(CAST(round((julianday(timestamp) - 2440587.5) * 86400000) AS INTEGER)) FROM entries
WHERE id BETWEEN ? AND ? AND position >= ? AND NOT duplicate AND timestamp BETWEEN '1971' AND '9000'
    AND (event_type NOT IN ('system', 'command') OR subtype IS NOT NULL)"""
_NOTE = """
UPDATE transcripts SET
    active_ms = iif(timed_until, active_ms, 0) + ?,
    timed_until = coalesce((SELECT max(id) FROM entries WHERE id BETWEEN first_id AND last_id), 0)
WHERE id = ?"""


def update(db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
    """Add the entries that these sessions have gained to their spans."""
    for transcript_id, timed_until, *bounds in db.execute(_BEHIND, (json.dumps(list(session_ids)),)).fetchall():
        if not timed_until:
            db.execute("DELETE FROM active_spans WHERE transcript_id = ?", (transcript_id,))
        times = json.loads(db.execute(_TIMES, bounds).fetchone()[0])
        db.execute(_NOTE, (_add(db, transcript_id, times) if times else 0, transcript_id))


def start_over(db: sqlite3.Connection, transcript_id: int) -> None:
    """Note that a transcript's entries are about to go or to change."""
    db.execute("UPDATE transcripts SET timed_until = 0 WHERE id = ?", (transcript_id,))


def _add(db: sqlite3.Connection, transcript_id: int, times: list[int]) -> int:
    """Join the times to the spans near them, and return the milliseconds gained."""
    taken = db.execute(
        "DELETE FROM active_spans WHERE transcript_id = ? AND end_ms >= ? RETURNING start_ms, end_ms",
        (transcript_id, min(times) - LONGEST_PAUSE_MS),
    )
    held = [(start, end) for start, end in taken]
    spans = joined([*held, *zip(times, times, strict=True)], LONGEST_PAUSE_MS)
    rows = [(transcript_id, *span) for span in spans]
    db.executemany("INSERT INTO active_spans (transcript_id, start_ms, end_ms) VALUES (?, ?, ?)", rows)
    return length(spans) - length(held)
