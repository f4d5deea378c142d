"""When work was done: by session, and by day. Time in which several sessions ran counts once."""

import sqlite3
from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from clawgs_store.reports.listing import Filters, Session, conditions, heads, sessions_by_id
from clawgs_store.utils.spans import Span, joined, length
from clawgs_store.utils.times import epoch_ms, normalized

_EVER = 2**62
_SPANS = """
SELECT {columns} max(a.start_ms, ?), min(a.end_ms, ?) FROM active_spans AS a INDEXED BY active_spans_by_time {sessions}
WHERE a.end_ms >= ?1 AND a.start_ms < ?2 AND {where}"""
_SESSIONS = "CROSS JOIN transcripts AS t ON t.id = a.transcript_id CROSS JOIN sessions AS s USING (session_id)"
# A session whose records have no times, or that has not been read again since an upgrade.
_UNTIMED = """
SELECT session_id, last_activity_at FROM sessions AS s WHERE last_activity_at >= ? AND last_activity_at < ? AND {where}
    AND kind = 'main' AND prompt_count AND NOT active_seconds"""


class Timeline(NamedTuple):
    sessions: list[Session]  # As they started, each with its `spans`, their `seconds`, `first_at` and `last_at`.
    total: int


def _spans(db: sqlite3.Connection, filters: Filters, columns: str = "", order: str = "") -> list[Any]:
    """List the start and end of each span that passes the filters, cut to their times, after the `columns`."""
    where, values = conditions(db, filters._replace(since=None, until=None))
    query = _SPANS.format(columns=columns, sessions=_SESSIONS if columns or values else "", where=where)
    bounds = epoch_ms(filters.since) if filters.since else -_EVER, epoch_ms(filters.until) if filters.until else _EVER
    cursor = db.cursor()
    cursor.row_factory = None
    return cursor.execute(f"{query} {order}", [*bounds, *values]).fetchall()


def spans_by_session(db: sqlite3.Connection, filters: Filters) -> dict[str, list[Span]]:
    """Map each session that was active to its spans, which include those of its subagents."""
    head_of = {} if filters.session_id else heads(db)
    found: dict[str, list[Span]] = defaultdict(list)
    for session_id, kind, start, end in _spans(db, filters, "s.session_id, s.kind,"):
        if kind != "review" or session_id in head_of:
            found[filters.session_id or head_of.get(session_id, session_id)].append((start, end))
    where, values = conditions(db, filters._replace(since=None, until=None))
    for session_id, at in db.execute(
        _UNTIMED.format(where=where), [filters.since or "", filters.until or "~", *values]
    ):
        found.setdefault(filters.session_id or session_id, [(epoch_ms(at), epoch_ms(at))])
    return {session_id: joined(spans) for session_id, spans in found.items()}


def timeline(db: sqlite3.Connection, filters: Filters, limit: int | None = None) -> Timeline:
    """List the sessions that were active, or the `limit` longest of them."""
    spans = spans_by_session(db, filters)
    shown = sorted(spans, key=lambda id: -length(spans[id]))[:limit]
    sessions = [
        session
        | {"spans": spans[id], "seconds": length(spans[id]) // 1000}
        | {"first_at": normalized(spans[id][0][0]), "last_at": normalized(spans[id][-1][1])}
        for id, session in sessions_by_id(db, shown).items()
    ]
    return Timeline(sorted(sessions, key=lambda session: session["spans"]), len(spans))


def seconds_by_day(db: sqlite3.Connection, filters: Filters) -> dict[date, int]:
    """Map each local day that had any activity to its active seconds."""
    days: dict[date, int] = defaultdict(int)
    for start, end in joined(_spans(db, filters)):
        day = day_of(start)
        while (midnight := start_of(day + timedelta(1))) < end:
            days[day] += midnight - start
            day, start = day + timedelta(1), midnight
        days[day] += end - start
    return {day: milliseconds // 1000 for day, milliseconds in days.items()}


def last_active_day(db: sqlite3.Connection, filters: Filters) -> date | None:
    found = _spans(db, filters, order="ORDER BY a.end_ms DESC LIMIT 1")
    # A span that was cut ends at the first moment that is left out.
    return day_of(max(found[0][0], found[0][1] - 1)) if found else None


def first_active_day(db: sqlite3.Connection, filters: Filters) -> date | None:
    found = _spans(db, filters, order="ORDER BY a.end_ms LIMIT 1")
    return day_of(found[0][0]) if found else None


def day_of(milliseconds: int) -> date:
    return date.fromtimestamp(milliseconds / 1000)


def start_of(day: date) -> int:
    return round(datetime.combine(day, time()).timestamp() * 1000)
