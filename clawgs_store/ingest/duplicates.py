"""Making copied history count once. `sql/views/copies.sql` holds the rule; this applies it where it can matter."""

import json

from clawgs_store.db.connection import Store
from clawgs_store.ingest.rows import Rows
from clawgs_store.utils.event_ids import id_range

_NOTE_OPENING = """
UPDATE transcripts SET opening = (SELECT uid FROM entries WHERE id BETWEEN first_id AND last_id ORDER BY id LIMIT 1)
WHERE id = :id AND opening IS NULL
"""

# Comparing every record with every other would need an index that slows a large import by half.
_NEW_KIN = """
SELECT other.transcript_id FROM responses AS own CROSS JOIN responses AS other ON other.key = own.key
WHERE own.id BETWEEN :first_response AND :last AND other.transcript_id != :id
    AND (SELECT fallback FROM transcripts WHERE id = other.transcript_id) IS NULL
UNION
SELECT other.id FROM transcripts AS own CROSS JOIN transcripts AS other
    ON other.opening = own.opening OR other.session_id = own.session_id
        OR other.session_id = own.forked_from OR other.forked_from = own.session_id
WHERE own.id = :id AND other.id != :id AND other.kind IS NOT NULL AND other.fallback IS NULL
EXCEPT
SELECT other_id FROM kin WHERE transcript_id = :id
"""

_HAS_REPEAT = """
SELECT 1 FROM entries AS e
CROSS JOIN entries AS o ON o.transcript_id = :id AND o.text_hash = e.text_hash AND o.uid = e.uid
WHERE e.id BETWEEN :first AND :last AND o.id < e.id LIMIT 1
"""

# Materialized, or each mention of `outranked` would search the kin again.
_FLAG_ENTRIES = """
WITH s AS MATERIALIZED (SELECT * FROM entry_standing WHERE {which})
UPDATE entries SET inherited = s.marked OR s.outranked, duplicate = s.outranked
FROM s
WHERE entries.id = s.id AND (inherited != (s.marked OR s.outranked) OR duplicate != s.outranked)
"""
_FLAG_RESPONSES = """
UPDATE responses SET inherited = NOT inherited
WHERE {which} AND inherited != (SELECT inherited FROM response_standing WHERE id = responses.id)
"""
_OWN = "id BETWEEN :first AND :last"
_SAME_TEXT_IN_KIN = """id IN (
    SELECT other.id FROM kin CROSS JOIN entries AS other ON other.transcript_id = kin.other_id
        AND other.text_hash IN (SELECT text_hash FROM entries WHERE id BETWEEN :first AND :last)
    WHERE kin.transcript_id = :id AND NOT other.duplicate
)"""
_SAME_RESPONSE = "key IN (SELECT key FROM responses WHERE id BETWEEN :first AND :last)"

# A copy's counts can be zero or provisional.
_COUNTS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "output_tokens")
_LARGEST = ", ".join(f"largest.{count}" for count in _COUNTS)
_SHARE_COUNTS = f"""
UPDATE responses SET ({", ".join(_COUNTS)}) = ({_LARGEST})
FROM (
    SELECT key, {", ".join(f"max({count}) AS {count}" for count in _COUNTS)}
    FROM responses WHERE {_SAME_RESPONSE} GROUP BY key
) AS largest
WHERE responses.key = largest.key AND ({", ".join(f"responses.{count}" for count in _COUNTS)}) != ({_LARGEST})
"""


def kin_of(db: Store, transcript_id: int) -> list[int]:
    return [row[0] for row in db.execute("SELECT other_id FROM kin WHERE transcript_id = ?", (transcript_id,))]


def settle(db: Store, transcript_id: int, new: Rows, is_recast: bool) -> list[str]:
    """Flag the copies among a transcript's new rows and their twins. Returns the other sessions that may have changed.

    `is_recast` says that its session or its mark changed, which can change the standing of its older rows too.
    """
    whole = _whole(transcript_id)
    first, last = whole["first"], whole["last"]
    entries = whole | {"first": first + new.tables["entries"][0][0] if "entries" in new.tables else last}
    responses = whole | {"first": _first_response(db, transcript_id, new) or last}
    db.execute(_NOTE_OPENING, whole)
    found = [row[0] for row in db.execute(_NEW_KIN, whole | {"first_response": responses["first"]})]
    pairs = [pair for other in found for pair in ((transcript_id, other), (other, transcript_id))]
    db.executemany("INSERT INTO kin VALUES (?, ?)", pairs)
    kin = kin_of(db, transcript_id)
    if is_recast:
        return _settle_whole(db, [transcript_id, *kin])
    if not kin and not new.about.copied_until and not db.execute(_HAS_REPEAT, entries).fetchone():
        return []
    if found:
        entries = responses = whole
    db.execute(_FLAG_ENTRIES.format(which=_OWN), entries)
    if kin:
        flagged = db.execute(_FLAG_ENTRIES.format(which=_SAME_TEXT_IN_KIN) + "RETURNING id", entries).fetchall()
        db.execute(_SHARE_COUNTS, responses)
        db.execute(_FLAG_RESPONSES.format(which=f"{_SAME_RESPONSE} AND NOT inherited"), responses)
        db.executemany(_FLAG_RESPONSES.format(which="entry_id = ?"), map(tuple, flagged))
    db.execute(_FLAG_RESPONSES.format(which=_OWN), responses)
    return _sessions_of(db, kin)


def release(db: Store, removed_id: int, kin: list[int]) -> list[str]:
    """Give what a removed transcript owned to its kin. Returns their sessions."""
    db.executemany("DELETE FROM kin WHERE transcript_id = ? AND other_id = ?", [(other, removed_id) for other in kin])
    return _settle_whole(db, kin)


def unlink(db: Store, file_ids: list[int]) -> None:
    """For files that are all about to be removed, so that each does not first hand its history on to the others."""
    doomed = "(SELECT id FROM transcripts WHERE file_id IN (SELECT value FROM json_each(?1)))"
    db.execute(f"DELETE FROM kin WHERE transcript_id IN {doomed} AND +other_id IN {doomed}", (json.dumps(file_ids),))


def _settle_whole(db: Store, transcript_ids: list[int]) -> list[str]:
    for statement in (_FLAG_ENTRIES.format(which=_OWN), _SHARE_COUNTS, _FLAG_RESPONSES.format(which=_OWN)):
        db.executemany(statement, map(_whole, transcript_ids))
    return _sessions_of(db, transcript_ids)


def _whole(transcript_id: int) -> dict[str, int]:
    first, last = id_range(transcript_id)
    return {"id": transcript_id, "first": first, "last": last}


def _first_response(db: Store, transcript_id: int, new: Rows) -> int | None:
    """The first new statement may have been merged into a row that an earlier batch began."""
    if "responses" not in new.tables:
        return None
    number, _, key, *_ = new.tables["responses"][0]
    row = db.execute("SELECT id FROM responses WHERE key = ? AND transcript_id = ?", (key, transcript_id)).fetchone()
    return int(min(row[0], id_range(transcript_id)[0] + number))


def _sessions_of(db: Store, transcript_ids: list[int]) -> list[str]:
    query = "SELECT session_id FROM transcripts WHERE id = ?"
    return [db.execute(query, (transcript_id,)).fetchone()[0] for transcript_id in transcript_ids]
