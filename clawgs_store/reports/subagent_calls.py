"""Pairing a session's subagents with the calls that started them, which few agents record."""

import re
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from clawgs_store.utils.times import milliseconds_between

# A subagent writes its first record within this long of its call, or of the answer to a call that had to wait.
START_MS = 3_000

_CALLS = """SELECT c.id, e.timestamp, c.duration_ms, c.outcome = 'failed', asked.text, coalesce(answered.text, '')
FROM transcripts AS t
CROSS JOIN calls AS c ON c.id BETWEEN t.first_id AND t.last_id AND c.kind = 'subagent'
JOIN entries AS e ON e.id = c.id AND NOT e.duplicate
JOIN texts AS asked ON asked.id = c.id
LEFT JOIN texts AS answered ON answered.id = c.result_id
WHERE t.session_id = ? ORDER BY e.timestamp, c.id"""
# The condition is spelled as in the index, or SQLite would not use it.
_SUBAGENTS = """SELECT session_id, started_at, (
    SELECT text FROM transcripts AS t CROSS JOIN entries INDEXED BY entries_landmarks
    JOIN texts ON texts.id = entries.id
    WHERE (event_type IN ('user_message', 'command') OR subtype IN ('brief', 'compaction')) AND NOT duplicate
        AND t.session_id = s.session_id AND entries.id BETWEEN t.first_id AND t.last_id AND subtype = 'brief'
) FROM sessions AS s WHERE parent_session_id = ? AND kind = 'subagent' ORDER BY started_at, session_id"""


class _Call(NamedTuple):
    id: int
    timestamp: str | None
    duration_ms: int | None
    has_failed: bool
    text: str
    output: str


class _Subagent(NamedTuple):
    id: str
    started_at: str | None
    brief: str


def subagents_by_call(db: sqlite3.Connection, session_id: str) -> dict[int, str]:
    """Map the event of each call that started a subagent to that subagent's id. No subagent has two calls."""
    rows = db.execute(_SUBAGENTS, (session_id,))
    subagents = [_Subagent(id, started_at, (brief or "").strip()) for id, started_at, brief in rows]
    calls = [_Call(*row) for row in db.execute(_CALLS, (session_id,))] if subagents else []
    # One brief may be the start of another, and a call that failed is often made again with the same one.
    subagents.sort(key=lambda subagent: -len(subagent.brief))
    calls.sort(key=lambda call: call.has_failed)
    paired: dict[int, str] = {}
    signs: list[Callable[[_Call, _Subagent], bool]] = [_is_named, _has_brief, _is_sudden]
    for sign in signs:
        unpaired = [subagent for subagent in subagents if subagent.id not in paired.values()]
        for subagent in unpaired:
            fitting = [call for call in calls if call.id not in paired and sign(call, subagent)]
            # Time alone says too little to choose among several.
            if len(fitting) == 1 or (fitting and sign is not _is_sudden):
                paired[fitting[0].id] = subagent.id
    return paired


def _is_named(call: _Call, subagent: _Subagent) -> bool:
    name = subagent.id.removeprefix("agent-")
    return name in call.output and _was_open(call, subagent) and bool(re.search(rf"\b{re.escape(name)}\b", call.output))


def _has_brief(call: _Call, subagent: _Subagent) -> bool:
    return bool(subagent.brief) and subagent.brief in call.text and _was_open(call, subagent)


def _is_sudden(call: _Call, subagent: _Subagent) -> bool:
    return not call.has_failed and _was_open(call._replace(duration_ms=0), subagent)


def _was_open(call: _Call, subagent: _Subagent) -> bool:
    delay = milliseconds_between(call.timestamp, subagent.started_at) or 0
    is_after = (subagent.started_at or "") >= (call.timestamp or "")
    return is_after and (call.duration_ms is None or delay < call.duration_ms + START_MS)
