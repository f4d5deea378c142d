"""Usage reports. `read_usage` asks the store once, and the result can then be grouped in several ways."""

import json
import sqlite3
from collections import defaultdict
from datetime import date, datetime, timedelta, tzinfo
from functools import cache, partial
from operator import add, attrgetter
from typing import Any, NamedTuple

from clawgs_store.reports.listing import Filters, conditions, heads

Row = dict[str, Any]

COUNTS = (
    "responses",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "web_searches",
    "output_tokens",
)
DOLLARS = ("input_usd", "cache_read_usd", "cache_write_usd", "output_usd", "web_search_usd")
KINDS = ("input", "cache_read", "cache_write", "output")
UNNAMED = "(unnamed)"
PERIODS = ("day", "week", "month")
# The columns that name a row of each grouping.
GROUPINGS = {
    **{period: (period,) for period in PERIODS},
    "model": ("model",),
    "project": ("project",),
    "branch": ("project", "git_branch"),
    "agent": ("agent",),
    "session": ("session_id", "agent", "project", "title"),
}

_COLUMNS = f"""transcript_id, quarter, model, git_branch, iif(output_usd IS NULL, service, NULL), {", ".join(COUNTS)},
    {", ".join(f"coalesce({name}, 0)" for name in DOLLARS)}"""
# The quarters that `since` and `until` fall in, and those with two prices, are read response by response.
# A response with no time is in the quarter '', which only a report with neither limit includes.
_REPORT = f"""
SELECT {_COLUMNS} FROM quarter_costs
WHERE {{chosen}} AND quarter BETWEEN ? AND ? AND NOT (is_mixed OR quarter IN (?, ?))
UNION ALL
SELECT {_COLUMNS} FROM quarter_responses
WHERE {{chosen}} AND quarter BETWEEN ? AND ? AND (is_mixed OR quarter IN (?, ?))
    AND coalesce(timestamp, '') >= ? AND coalesce(timestamp, '') < ?"""
_CHOSEN = "transcript_id IN (SELECT t.id FROM sessions AS s CROSS JOIN transcripts AS t USING (session_id) WHERE {})"
_ALL = slice(None)
_NOTHING = (0,) * len(COUNTS + DOLLARS)
_FIRST_TIME, _LAST_TIME = "0001-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z"


class Part(NamedTuple):
    """What a transcript used of one model, on one branch, on one day. A subagent's part is in its parent's name."""

    session_id: str
    agent: str | None
    project: str | None
    title: str | None
    day: str | None
    week: str | None  # Its Monday.
    month: str | None
    model: str | None
    git_branch: str | None
    unpriced: str | None  # What has no price, if anything: the model, with its service if that is not standard.
    figures: tuple[Any, ...]  # `COUNTS`, then `DOLLARS`, which add nothing if it is `unpriced`.


class Usage:
    """Tokens and costs, to be summed into rows.

    Each row has `COUNTS`, `DOLLARS`, `cost_usd`, `sessions`, `models` and `unpriced_models`.
    Dollars leave out the unpriced models, and are None if nothing in the row has a price.
    """

    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self.notes: list[str] = []
        if unpriced := ", ".join(sorted({part.unpriced for part in parts if part.unpriced})):
            self.notes.append(f"No price is known for {unpriced}. Those tokens are counted, but no cost includes them.")

    def total(self) -> Row:
        return _summed(self.parts, [])

    def by(self, *groupings: str, shown: slice = _ALL) -> list[Row]:
        """Sum into rows: in the order of time if the first grouping is a period, else the most expensive first.

        Only those that are `shown` are summed, which matters with thousands of sessions.
        """
        names = [name for grouping in groupings for name in GROUPINGS[grouping]]
        key_of, groups = attrgetter(*names), defaultdict(list)
        for part in self.parts:
            groups[key_of(part)].append(part)
        ordered = sorted(groups.values(), key=_most_expensive_first)
        if groupings[0] in PERIODS:
            ordered.sort(key=lambda parts: getattr(parts[0], names[0]) or "")
        return [_summed(parts, names) for parts in ordered[shown]]

    def count(self, grouping: str) -> int:
        return len(set(map(attrgetter(*GROUPINGS[grouping]), self.parts)))


def read_usage(
    db: sqlite3.Connection, filters: Filters | None = None, zone: tzinfo | None = None, *, by_day: bool = True
) -> Usage:
    """Read the usage that passes the filters. `since` and `until` apply to each response.

    Days are those of `zone`, or else local. A report not grouped by a period is faster without `by_day`.
    """
    filters = filters or Filters()
    day_of = cache(partial(_day_in, zone))
    cursor = db.cursor()
    cursor.row_factory = None  # Tuples are faster to make and to slice.
    # The rows are summed here, since SQL knows no zones and its GROUP BY would sort them all.
    sums: dict[tuple[Any, ...], tuple[Any, ...]] = {}
    for row in cursor.execute(*statement(db, filters)):
        figures = row[5:]
        key = row[0], day_of(row[1]) if by_day else None, row[2], row[3], row[4]
        sums[key] = tuple(map(add, sums[key], figures)) if key in sums else figures
    owners = _owners(db, {key[0] for key in sums}, filters.session_id)
    return Usage(
        [
            Part._make(
                (*owners[transcript], *_periods(day), model or None, branch or None, _unpriced(model, service), figures)
            )
            for (transcript, day, model, branch, service), figures in sums.items()
        ]
    )


def _unpriced(model: str, service: str | None) -> str | None:
    return None if service is None else (model or UNNAMED) + (f" ({service})" if service else "")


def _owners(db: sqlite3.Connection, transcripts: set[int], only: str | None) -> dict[int, tuple[Any, ...]]:
    """Find the session that each transcript counts toward. A report on `only` one session is all in its name."""
    listed = "SELECT id, session_id FROM transcripts WHERE id IN (SELECT value FROM json_each(?))"
    head_of = {} if only else heads(db)
    names = {id: only or head_of.get(own, own) for id, own in db.execute(listed, [json.dumps(sorted(transcripts))])}
    rows = db.execute(
        "SELECT value, s.agent, s.project, s.title FROM json_each(?) LEFT JOIN sessions AS s ON s.session_id = value",
        [json.dumps(sorted(set(names.values())))],
    )
    sessions = {row[0]: row[:] for row in rows}
    return {id: sessions[name] for id, name in names.items()}


def statement(db: sqlite3.Connection, filters: Filters) -> tuple[str, list[str]]:
    """Build the SQL of a report, and its parameters."""
    where, values = conditions(db, filters._replace(since=None, until=None))
    span = [filters.since or (_FIRST_TIME if filters.until else ""), filters.until or _LAST_TIME]
    edges = [f"{moment[:14]}{int(moment[14:16]) // 15 * 15:02}:00.000Z" if moment else "" for moment in span]
    sql = _REPORT.format(chosen=_CHOSEN.format(where) if values else "1")
    return sql, [*values, *edges, *edges] * 2 + span


def _day_in(zone: tzinfo | None, moment: str) -> str | None:
    try:
        return datetime.fromisoformat(moment).astimezone(zone).date().isoformat()
    except (OverflowError, ValueError):
        # No time, or one at an end of the calendar that this zone lacks.
        return None


@cache
def _periods(day: str | None) -> tuple[str | None, ...]:
    if not day:
        return None, None, None
    moment = date.fromisoformat(day)
    return day, (moment - timedelta(days=moment.weekday())).isoformat(), day[:7]


def _most_expensive_first(parts: list[Part]) -> tuple[int, int]:
    usd = output_tokens = 0
    for part in parts:
        usd += sum(part.figures[len(COUNTS) :])
        output_tokens += part.figures[len(COUNTS) - 1]
    return -round(usd * 1e9), -output_tokens


def _summed(parts: list[Part], names: list[str]) -> Row:
    """Sum the parts into one row, with the columns `names`, in which they agree."""
    sums = list(map(sum, zip(_NOTHING, *(part.figures for part in parts), strict=True)))
    models = sorted({part.model or UNNAMED for part in parts})
    unpriced = sorted({part.unpriced for part in parts if part.unpriced})
    is_priced, dollars = any(not part.unpriced for part in parts), sums[len(COUNTS) :]
    row = {name: getattr(parts[0], name) for name in names}
    row.update(zip(COUNTS, sums, strict=False))
    for name, usd in zip((*DOLLARS, "cost_usd"), (*dollars, sum(dollars)), strict=True):
        # To nine places, in a third of the time that `round(usd, 9)` takes.
        row[name] = round(usd * 1e9) / 1e9 if is_priced else None
    row.update(sessions=len({part.session_id for part in parts}), models=models, unpriced_models=unpriced)
    return row
