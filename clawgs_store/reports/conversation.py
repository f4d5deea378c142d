"""Reading a session a page at a time, across its transcripts, at a cost that does not grow with its length.

An event is a dict with the columns of `all_events`, and those of the call that it starts or answers: `call_kind`,
`command`, `outcome`, `is_error`, `duration_ms`, `parent_call_id` and `result_event_id`.
A copy of history that is found elsewhere in the store is left out, as it is in search, unless `copies` is set.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from clawgs_store.errors import ClawgsError
from clawgs_store.utils.event_ids import ID_BITS

Event = dict[str, Any]
# 'turns' is each prompt and the last thing that the agent said before the next.
View = Literal["all", "turns"]
# The first and last possible ids of a stretch of one transcript.
Span = tuple[int, int]

BATCH = 200

# Spelled as in the index, or SQLite would not use it.
_LANDMARKS = """entries INDEXED BY entries_landmarks
WHERE (event_type IN ('user_message', 'command') OR subtype IN ('brief', 'compaction')) AND NOT duplicate"""
_OPENINGS = f"SELECT id FROM {_LANDMARKS} AND subtype IS NOT 'compaction' AND id BETWEEN ? AND ?"


class UnknownEvent(ClawgsError):
    pass


class Page(NamedTuple):
    events: list[Event]
    earlier: int | None  # The event just before these, if any: pass it as `end` for the page before.
    later: int | None  # The event just after these, if any: pass it as `start` for the next page.


class Landmark(NamedTuple):
    event_id: int
    kind: str  # 'prompt', 'command', 'brief', 'compaction', 'commit' or 'pull_request'
    timestamp: str | None
    text: str  # Its first 400 characters.
    abandoned: bool


def page(
    db: sqlite3.Connection,
    session_id: str,
    *,
    start: int | None = None,
    end: int | None = None,
    around: int | None = None,
    last: bool = False,
    limit: int = 100,
    before: int | None = None,
    view: View = "all",
    copies: bool = False,
) -> Page:
    """Up to `limit` events in order: the first, the `last`, those from `start`, up to `end` or `around` an event.

    `before` is how many precede `around`; by default a quarter. An id of another session raises `UnknownEvent`.
    """
    spans = spans_of(db, session_id)
    ahead: list[Span]
    if last:
        behind, ahead, wanted = spans, [], limit
    elif end is not None:
        (behind, ahead), wanted = _cut(spans, end, end + 1), limit
    elif around is not None:
        (behind, ahead), wanted = _cut(spans, around, around), limit // 4 if before is None else before
    else:
        (behind, ahead), wanted = ([], spans) if start is None else _cut(spans, start, start), 0
    backward = _ids(db, behind, view, copies, backward=True)
    forward = _ids(db, ahead, view, copies)
    ids = list(islice(backward, wanted))[::-1]
    if end is None:
        ids += islice(forward, max(0, limit - len(ids)))
    return Page(events_by_id(db, ids), next(backward, None), next(forward, None))


def stream(
    db: sqlite3.Connection, session_id: str, *, start: int | None = None, view: View = "all", copies: bool = False
) -> Iterator[Event]:
    """Every event in order, from `start` if it is given, with few in memory at once."""
    spans = spans_of(db, session_id)
    ids = _ids(db, spans if start is None else _cut(spans, start, start)[1], view, copies)
    while batch := list(islice(ids, BATCH)):
        yield from events_by_id(db, batch)


def near(
    db: sqlite3.Connection, session_id: str, event_ids: Iterable[int], context: int, view: View = "all"
) -> Iterator[Event]:
    """These events, which must be in order, and `context` on each side, each once.

    One that follows a gap has `after_gap` set.
    """
    seen: set[int] = set()
    next_id = None
    for event_id in event_ids:
        behind, ahead = _cut(spans_of(db, session_id), event_id, event_id)
        forward = _ids(db, ahead, view, False)
        ids = list(islice(_ids(db, behind, view, False, backward=True), context))[::-1]
        ids += islice(forward, context + 1)
        for index, event in enumerate(events_by_id(db, [id for id in ids if id not in seen])):
            yield event | {"after_gap": bool(seen) and index == 0 and event["id"] != next_id}
        seen, next_id = set(ids), next(forward, None)


def events_by_id(db: sqlite3.Connection, ids: Iterable[int]) -> list[Event]:
    """These events, in the order given. Use it for the result of a call that is beyond a page's end."""
    rows = db.execute(
        """SELECT e.*, c.kind AS call_kind, c.command, c.outcome, c.is_error, c.duration_ms, c.parent_call_id,
            c.result_id AS result_event_id
        FROM json_each(?) AS wanted CROSS JOIN all_events AS e ON e.id = wanted.value
        LEFT JOIN calls AS c ON c.id = e.call_event_id""",
        (json.dumps(list(ids)),),
    )
    return [dict(row) for row in rows]


def session_of(db: sqlite3.Connection, event_id: int) -> str:
    query = "SELECT session_id FROM transcripts WHERE id = (SELECT transcript_id FROM entries WHERE id = ?)"
    if not 0 <= event_id < 2**63 or not (row := db.execute(query, (event_id,)).fetchone()):
        raise UnknownEvent(f"there is no event {event_id}. Ids change when a store is rebuilt; search again.")
    return str(row[0])


def event_count(db: sqlite3.Connection, session_id: str) -> int:
    """Copies included. A transcript's last id holds its count."""
    query = "SELECT total(max(indexed_until - first_id, 0) >> 2) FROM transcripts WHERE session_id = ?"
    return int(db.execute(query, (session_id,)).fetchone()[0])


def outline(db: sqlite3.Connection, session_id: str) -> list[Landmark]:
    """A session's prompts, commands, compactions, commits and pull requests, in order."""
    query = f"""
    SELECT e.id, coalesce(mark.kind, e.subtype, replace(e.event_type, 'user_message', 'prompt')), e.timestamp,
        substr(coalesce(mark.text, e.text), 1, 400), e.abandoned
    FROM (
        SELECT id, NULL AS kind, NULL AS text FROM {_LANDMARKS} AND id BETWEEN :first AND :last
        UNION ALL
        SELECT call, 'commit', substr(sha, 1, 8) || ' ' || subject FROM call_commits WHERE call BETWEEN :first AND :last
        UNION ALL
        SELECT entry_id, 'pull_request', url FROM pull_request_links WHERE transcript_id = :first >> {ID_BITS}
    ) AS mark
    CROSS JOIN all_events AS e ON e.id = mark.id
    WHERE mark.kind IS NULL OR NOT e.inherited
    ORDER BY e.id, mark.kind"""
    return [
        Landmark(row[0], row[1], row[2], row[3], bool(row[4]))
        for first, last in spans_of(db, session_id)
        for row in db.execute(query, {"first": first, "last": last})
    ]


def spans_of(db: sqlite3.Connection, session_id: str) -> list[Span]:
    """The id ranges of a session's transcripts, in the order in which they are read."""
    query = "SELECT first_id, last_id FROM transcripts WHERE session_id = ? AND kind IS NOT NULL ORDER BY file_key"
    return [(first, last) for first, last in db.execute(query, (session_id,))]


def _cut(spans: list[Span], event_id: int, at: int) -> tuple[list[Span], list[Span]]:
    """The spans before the id `at`, and those from it on. `event_id` says which transcript is cut."""
    for index, (first, last) in enumerate(spans):
        if first <= event_id <= last:
            return [*spans[:index], (first, at - 1)], [(at, last), *spans[index + 1 :]]
    raise UnknownEvent(f"event {event_id} is not in this session.")


def _ids(db: sqlite3.Connection, spans: list[Span], view: View, copies: bool, backward: bool = False) -> Iterator[int]:
    for span in reversed(spans) if backward else spans:
        if view == "turns":
            yield from _turn_ids(db, span, backward)
        else:
            shown = "" if copies else "AND NOT duplicate"
            yield from _walk(db, f"SELECT id FROM entries WHERE id BETWEEN ? AND ? {shown}", span, backward)


def _walk(db: sqlite3.Connection, query: str, span: Span, backward: bool) -> Iterator[int]:
    """In batches, so that no statement stays open, and holds back the log, while the caller takes its time."""
    first, last = span
    ordered = f"{query} ORDER BY id {'DESC' if backward else ''} LIMIT {BATCH}"
    while ids := [row[0] for row in db.execute(ordered, (first, last))]:
        yield from ids
        first, last = (first, ids[-1] - 1) if backward else (ids[-1] + 1, last)


def _turn_ids(db: sqlite3.Connection, span: Span, backward: bool) -> Iterator[int]:
    first, last = span
    # A span may end within a turn, whose final answer then lies beyond it.
    end = first | (1 << ID_BITS) - 1
    following = db.execute(f"{_OPENINGS} ORDER BY id LIMIT 1", (last + 1, end)).fetchone()
    end = following[0] if following else end
    edge, far_edge = (end, first) if backward else (first, end)
    for opening in _walk(db, _OPENINGS, span, backward):
        yield from _final_answer(db, edge, opening, last)
        yield opening
        edge = opening
    yield from _final_answer(db, edge, far_edge, last)


def _final_answer(db: sqlite3.Connection, edge: int, other_edge: int, at_most: int) -> list[int]:
    rows = db.execute(
        """SELECT id FROM entries WHERE id BETWEEN ? AND ? AND event_type = 'assistant_message' AND NOT duplicate
        ORDER BY id DESC LIMIT 1""",
        sorted((edge, other_edge)),
    )
    return [row[0] for row in rows if row[0] <= at_most]
