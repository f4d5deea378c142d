"""Second records of a session, which count only where the store lacks the first. The rule is `hidden_fallbacks`."""

import json
from collections.abc import Iterable

from clawgs_store.db.connection import Store
from clawgs_store.ingest import sessions
from clawgs_store.ingest.rows import Rows

_OF_SESSIONS = """
SELECT t.id FROM json_each(?) AS named
CROSS JOIN transcripts AS t ON t.session_id = named.value AND t.fallback IS NOT NULL
"""
_FLAG_ENTRIES = f"""
UPDATE entries SET inherited = NOT inherited, duplicate = NOT inherited
WHERE id IN (SELECT id FROM hidden_fallbacks WHERE transcript_id IN ({_OF_SESSIONS}) AND inherited != outranked)
"""
_FLAG_RESPONSES = f"""
UPDATE responses SET inherited = NOT inherited
WHERE id IN (
    SELECT r.id FROM ({_OF_SESSIONS}) AS t
    CROSS JOIN responses AS r ON r.id BETWEEN t.id << 28 AND ((t.id + 1) << 28) - 1
) AND inherited != (SELECT inherited FROM response_standing WHERE id = responses.id)
"""
_TWINS = """
SELECT DISTINCT t.session_id FROM prompt_twins CROSS JOIN transcripts AS t ON t.id = fallback_id >> 28
WHERE original_id BETWEEN ? AND ? AND t.fallback = 'prompts'
"""
_IN_OTHER_VERSIONS = """
SELECT e.text_hash, e.uid FROM transcripts AS t
CROSS JOIN files AS other ON other.id = t.file_id
CROSS JOIN files AS own ON own.id = ? AND own.id > other.id AND own.root_id = other.root_id AND own.name = other.name
CROSS JOIN entries AS e ON e.transcript_id = t.id
WHERE t.session_id = ?
"""


def settle(db: Store, session_ids: Iterable[str]) -> None:
    """Show or hide the rows of these sessions' stand-ins."""
    named = (json.dumps(list(session_ids)),)
    if db.execute(_OF_SESSIONS, named).fetchone():
        db.execute(_FLAG_ENTRIES, named)
        db.execute(_FLAG_RESPONSES, named)


def settle_all(db: Store) -> None:
    """For when `import --since` has moved back."""
    session_ids = [row[0] for row in db.execute("SELECT DISTINCT session_id FROM transcripts WHERE fallback NOTNULL")]
    settle(db, session_ids)
    sessions.refresh(db, session_ids)


def twins_of(db: Store, first_id: int, last_id: int) -> list[str]:
    """The made-up sessions that repeat one of these entries."""
    if not db.execute("SELECT 1 FROM transcripts WHERE fallback = 'prompts' LIMIT 1").fetchone():
        return []
    return [row[0] for row in db.execute(_TWINS, (first_id, last_id))]


def without_held(db: Store, file_id: int, rows: Rows) -> Rows | None:
    """What no earlier version of a shared file gave, or None if that is nothing. A log may be trimmed every day."""
    held = set(map(tuple, db.execute(_IN_OTHER_VERSIONS, (file_id, rows.about.session_id))))
    if not held:
        return rows
    entries = rows.tables.get("entries", ())
    new = {number for number, *_, text_hash, _, uid, _ in entries if (text_hash, uid) not in held}
    tables = {name: [row for row in table if row[0] in new] for name, table in rows.tables.items()}
    return Rows(rows.about, tables) if new else None
