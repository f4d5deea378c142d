"""What one session's rows say about another's: whose subagent it is, and that its plan was carried out."""

import sqlite3
from collections.abc import Collection

from clawgs_store.ingest.tables import LIST, listed

_NESTED_SUBAGENTS = f"""
WITH subagents AS MATERIALIZED (
    SELECT session_id, first_id, last_id FROM transcripts WHERE session_id IN {LIST} AND parent_session_id IS NOT NULL
)
SELECT child.session_id FROM subagents
CROSS JOIN calls ON calls.id BETWEEN subagents.first_id AND subagents.last_id AND calls.kind = 'subagent'
CROSS JOIN transcripts AS child ON child.parent_call_id = calls.call_id
UNION
SELECT session_id FROM sessions WHERE parent_session_id IN {LIST}
    AND parent_session_id NOT IN (SELECT session_id FROM transcripts WHERE session_id = sessions.parent_session_id)
"""
_CONTINUATIONS = f"""
WITH changed AS MATERIALIZED {LIST}
SELECT continued_from, first_id FROM transcripts WHERE continued_from IN (
    SELECT value FROM changed UNION SELECT continued_from FROM transcripts WHERE session_id IN changed
)
"""
# A plan that was approved here still has the agent's mark of an error.
_UNDO_APPROVALS = """
UPDATE calls SET outcome = 'rejected' WHERE id IN (
    SELECT calls.id FROM transcripts CROSS JOIN calls ON calls.id BETWEEN first_id AND last_id
    WHERE session_id = ? AND calls.kind = 'question' AND outcome = 'ok' AND is_error
)
"""
# Of the plans in a session, the one that ended nearest to the start of the session that continues it.
_APPROVE_PLAN = """
UPDATE calls SET outcome = 'ok' WHERE outcome = 'rejected' AND id = (
    SELECT id FROM (
        SELECT calls.id, result.subtype, abs(julianday(result.timestamp) - julianday(
            (SELECT timestamp FROM entries WHERE id >= ?2 ORDER BY id LIMIT 1)
        )) AS distance
        FROM transcripts
        CROSS JOIN calls ON calls.id BETWEEN first_id AND last_id AND calls.kind = 'question'
        CROSS JOIN entries AS result ON result.id = calls.result_id
        WHERE session_id = ?1 AND tool_name LIKE '%plan%' ORDER BY distance, calls.id DESC LIMIT 1
    ) WHERE subtype IS NOT 'rejection'
)
"""


def nested_subagents(db: sqlite3.Connection, session_ids: Collection[str]) -> set[str]:
    """Return the sessions whose parent may have changed along with these."""
    return {row[0] for row in db.execute(_NESTED_SUBAGENTS, [listed(session_ids)] * 2)}


def approve_plans(db: sqlite3.Connection, session_ids: Collection[str]) -> None:
    """Mark the plans that a fresh session carries out. To start one, the agent records the plan as rejected."""
    continuations = [tuple(row) for row in db.execute(_CONTINUATIONS, [listed(session_ids)])]
    # A plan that was read since may be nearer.
    db.executemany(_UNDO_APPROVALS, {(session_id,) for session_id, _ in continuations})
    db.executemany(_APPROVE_PLAN, continuations)
