"""The limits that agents record: how much of each period was used, and when it ran out."""

import sqlite3
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from clawgs_store.reports.listing import Filters, conditions
from clawgs_store.utils import times

Row = dict[str, Any]

# Readings of one period differ a little in when it resets.
SAME_RESET_SECONDS = 15 * 60
NONE_FOUND = "No limits were found. Some agents record their use of a subscription, and most only that it ran out."

_READINGS = """
SELECT l.agent, l.name, l.window_minutes, coalesce(l.resets_at, l.timestamp) AS ending, l.timestamp, l.used_percent,
    l.resets_at, l.plan, l.session_id, l.event_id
FROM rate_limits AS l CROSS JOIN sessions AS s ON s.session_id = l.session_id
WHERE {where} AND l.timestamp >= ? AND l.timestamp < ? ORDER BY 1, 2, 3, 4
"""


class Limits(NamedTuple):
    periods: list[Row]
    notes: list[str]


def read_limits(db: sqlite3.Connection, filters: Filters) -> list[Row]:
    """List each period of each limit, in the order in which they were last seen."""
    where, values = conditions(db, filters._replace(since=None, until=None))
    readings = db.execute(_READINGS.format(where=where), [*values, filters.since or "", filters.until or "9999"])
    now, rows = times.now(), []
    for _, of_limit in groupby(readings, lambda reading: reading[:3]):
        rows += [_summary(period, now) for period in _periods(list(of_limit))]
    known = [row for row in rows if row["hit_at"] and row["window_minutes"] and row["resets_at"]]
    rows = [row for row in rows if row["window_minutes"] or not any(_is_within(row, hit) for hit in known)]
    return sorted(rows, key=lambda row: (row["last_at"], row["window_minutes"] or 0))


def _periods(readings: list[sqlite3.Row]) -> list[list[sqlite3.Row]]:
    """Cut one limit's readings, which are in the order of their resets, wherever the reset jumps."""
    periods: list[list[sqlite3.Row]] = []
    last = None
    for ending, same in groupby(readings, lambda reading: reading["ending"]):
        moment = datetime.fromisoformat(ending)
        if not last or (moment - last).total_seconds() > SAME_RESET_SECONDS:
            periods.append([])
        periods[-1] += same
        last = moment
    return periods


def _summary(readings: list[sqlite3.Row], now: str) -> Row:
    """Sum up a period. Its event is where it first stood at its highest."""
    readings.sort(key=lambda reading: reading["timestamp"])
    last, highest = readings[-1], max(readings, key=lambda reading: min(reading["used_percent"], 100))
    return {
        **{name: last[name] for name in ("agent", "name", "window_minutes", "plan", "resets_at")},
        "first_at": readings[0]["timestamp"],
        "last_at": last["timestamp"],
        "used_percent": highest["used_percent"],
        "hit_at": highest["timestamp"] if highest["used_percent"] >= 100 else None,
        "is_current": (last["resets_at"] or "") > now,
        "session_id": highest["session_id"],
        "event_id": highest["event_id"],
    }


def _is_within(error: Row, hit: Row) -> bool:
    """Tell whether an error that names no limit only repeats that a known one was hit."""
    return bool(error["agent"] == hit["agent"] and hit["first_at"] <= error["first_at"] < hit["resets_at"])


def label(row: Row) -> str:
    """Name a limit, as `5-hour` or `weekly`."""
    minutes = row["window_minutes"]
    named = {None: "usage", 1440: "daily", 10080: "weekly"}.get(minutes)
    if not named:
        size, unit = next(pair for pair in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes % pair[0] == 0)
        named = f"{minutes // size}-{unit}"
    return f"{named} ({row['name']})" if row["name"] else named
