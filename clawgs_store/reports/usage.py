"""Usage reports. `read_usage` asks the store once, and the result can then be grouped in several ways."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache, partial
from operator import add, attrgetter
from typing import Any, NamedTuple

from clawgs_store.errors import BadValue
from clawgs_store.reports import blocks
from clawgs_store.reports.listing import Filters, conditions, heads
from clawgs_store.utils.text import compact, cost
from clawgs_store.utils.times import shifted, stamp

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
SHORT_PERIODS = ("hour", "block")
# The columns that name a row of each grouping.
GROUPINGS = {
    "hour": ("hour",),
    "block": ("block", "agent"),
    **{period: (period,) for period in PERIODS},
    "model": ("model",),
    "project": ("project",),
    "repository": ("repository",),
    "branch": ("project", "git_branch"),
    "agent": ("agent",),
    "host": ("host",),
    "session": ("session_id", "agent", "project", "title"),
}

_COLUMNS = f"""transcript_id, quarter, model, git_branch, iif(output_usd IS NULL, service, NULL), {", ".join(COUNTS)},
    {", ".join(f"coalesce({name}, 0)" for name in DOLLARS)}"""
# The quarters that `since` and `until` fall in, and those with two prices, are read response by response.
# The test of `max_context` rules out most quarters before their price is looked up.
# A response with no time is in the quarter '', which only a report with neither limit includes.
_REPORT = f"""
SELECT {_COLUMNS} FROM quarter_costs
WHERE {{chosen}} AND quarter BETWEEN ? AND ? AND NOT (is_mixed OR quarter IN (?, ?))
UNION ALL
SELECT {_COLUMNS} FROM quarter_responses
WHERE {{chosen}} AND quarter BETWEEN ? AND ? AND (is_mixed OR quarter IN (?, ?))
    AND (max_context > (SELECT min(max_context) FROM prices) OR quarter IN (?, ?))
    AND coalesce(timestamp, '') >= ? AND coalesce(timestamp, '') < ?"""
_CHOSEN = "{} IN (SELECT t.id FROM sessions AS s CROSS JOIN transcripts AS t USING (session_id) WHERE {})"
_OWNERS = """SELECT value, s.agent, s.project, coalesce(s.repository, s.project), s.host, s.title
FROM json_each(?) LEFT JOIN sessions AS s ON s.session_id = value"""
# Only for a session that began earlier.
_FIRST_EVENT = """
SELECT (
    SELECT id FROM entries WHERE id BETWEEN t.first_id AND t.last_id AND timestamp >= :since AND NOT duplicate LIMIT 1
)
FROM sessions AS s CROSS JOIN transcripts AS t USING (session_id)
WHERE session_id = :id AND s.started_at < :since AND t.last_activity_at >= :since ORDER BY t.file_key
"""
_ALL = slice(None)
_NOTHING = (0,) * len(COUNTS + DOLLARS)
_SUMS = (*COUNTS, *DOLLARS, "cost_usd")
_FIGURES = attrgetter("figures")
_NO_PERIODS = (None,) * 5
_FIRST_TIME, _LAST_TIME = "0001-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z"


class Part(NamedTuple):
    """What a transcript used of one model, on one branch, on one day or within one hour.

    A subagent's part is in its parent's name.
    """

    session_id: str
    agent: str | None
    project: str | None
    repository: str | None  # The project, where no remote is known.
    host: str | None
    title: str | None
    day: str | None
    week: str | None  # Its Monday.
    month: str | None
    start: str | None  # These three are stored times.
    hour: str | None
    block: str | None
    model: str | None
    git_branch: str | None
    unpriced: str | None  # What has no price, if anything: the model, with its service if that is not standard.
    figures: tuple[Any, ...]  # `COUNTS`, then `DOLLARS`, which add nothing if it is `unpriced`.


class Usage:
    """Tokens and costs, to be summed into rows.

    Each row has `COUNTS`, `DOLLARS`, `cost_usd`, `sessions`, `models` and `unpriced_models`.
    Dollars leave out the unpriced models, and are None if nothing in the row has a price.
    """

    def __init__(self, parts: list[Part], has_hours: bool = False) -> None:
        self.parts, self.has_hours = parts, has_hours
        self.notes = unpriced_notes({part.unpriced for part in parts if part.unpriced})

    def total(self) -> Row:
        return _summed(self.parts, [])

    def only(self, **columns: str | None) -> "Usage":
        """Keep what one row of a grouping sums, as in `only(model="gpt-5")`."""
        parts = self.parts
        for name, value in columns.items():
            parts = [part for part in parts if getattr(part, name) == value]
        return Usage(parts, self.has_hours)

    def by(self, *groupings: str, shown: slice = _ALL) -> list[Row]:
        """Sum into rows: in the order of time if the first grouping is a period, else the most expensive first.

        Only those that are `shown` are summed, which matters with thousands of sessions.
        """
        if not self.has_hours and set(groupings) & set(SHORT_PERIODS):
            raise BadValue("to group by hour or block, read the usage with by_hour=True.")
        names = [name for grouping in groupings for name in GROUPINGS[grouping]]
        key_of, groups = attrgetter(*names), defaultdict(list)
        for part in self.parts:
            groups[key_of(part)].append(part)
        ordered = sorted(groups.values(), key=_most_expensive_first)
        if groupings[0] in PERIODS + SHORT_PERIODS:
            ordered.sort(key=lambda parts: getattr(parts[0], names[0]) or "")
        return [_summed(parts, names) for parts in ordered[shown]]

    def count(self, grouping: str) -> int:
        return len(set(map(attrgetter(*GROUPINGS[grouping]), self.parts)))


def read_usage(
    db: sqlite3.Connection,
    filters: Filters | None = None,
    zone: tzinfo | None = None,
    *,
    by_day: bool = True,
    by_hour: bool = False,
) -> Usage:
    """Read the usage that passes the filters. `since` and `until` apply to each response.

    Days and hours are those of `zone`, or else local. A report not grouped by a period is faster without `by_day`, and
    one by hour or block needs `by_hour`.
    """
    filters = filters or Filters()
    periods_of = cache(partial(_periods, zone, by_hour, stamp(datetime.now(UTC) - blocks.LENGTH)))
    cursor = db.cursor()
    cursor.row_factory = None  # Tuples are faster to make and to slice.
    # The rows are summed here, since SQL knows no zones and its GROUP BY would sort them all.
    sums: dict[tuple[Any, ...], tuple[Any, ...]] = {}
    for row in cursor.execute(*statement(db, filters)):
        figures = row[5:]
        key = row[0], periods_of(row[1]) if by_day or by_hour else _NO_PERIODS, row[2], row[3], row[4]
        sums[key] = tuple(map(add, sums[key], figures)) if key in sums else figures
    owners = _owners(db, {key[0] for key in sums}, filters.session_id)
    starts, parts = blocks.starts(db) if by_hour else {}, []
    for (transcript, periods, model, branch, service), figures in sums.items():
        owner, start = owners[transcript], periods[3]
        block = start and starts.get((owner[1], start[: blocks.HOUR]))
        what = block, model or None, branch or None, _unpriced(model, service), figures
        parts.append(Part._make(owner + periods + what))
    return Usage(parts, by_hour)


def read_cost(db: sqlite3.Connection, filters: Filters) -> Row:
    """Sum only `responses`, `cost_usd` and `unpriced_models`, in half the time of a whole report."""
    sql, values = statement(db, filters)
    query = f"""WITH parts (transcript, quarter, model, branch, unpriced, {", ".join(COUNTS + DOLLARS)}) AS ({sql})
        SELECT total(responses), total({" + ".join(DOLLARS)}), max(unpriced IS NULL),
            json_group_array(DISTINCT json_array(model, unpriced) || '') FILTER (WHERE unpriced IS NOT NULL)
        FROM parts"""
    responses, usd, is_priced, unpriced = db.execute(query, values).fetchone()
    names = sorted(filter(None, (_unpriced(*json.loads(pair)) for pair in json.loads(unpriced))))
    return {"responses": int(responses), "cost_usd": usd if is_priced else None, "unpriced_models": names}


def unpriced_notes(names: Iterable[str]) -> list[str]:
    listed = ", ".join(sorted(names))
    return [f"No price is known for {listed}. Those tokens are counted, but no cost includes them."] if listed else []


def first_event_since(db: sqlite3.Connection, session_id: str, since: str) -> int | None:
    """Find where a session that began earlier goes on after a time."""
    return next((row[0] for row in db.execute(_FIRST_EVENT, {"id": session_id, "since": since}) if row[0]), None)


def _unpriced(model: str, service: str | None) -> str | None:
    return None if service is None else (model or UNNAMED) + (f" ({service})" if service else "")


def _owners(db: sqlite3.Connection, transcripts: set[int], only: str | None) -> dict[int, tuple[Any, ...]]:
    """Find the session that each transcript counts toward. A report on `only` one session is all in its name."""
    listed = "SELECT id, session_id FROM transcripts WHERE id IN (SELECT value FROM json_each(?))"
    head_of = {} if only else heads(db)
    names = {id: only or head_of.get(own, own) for id, own in db.execute(listed, [json.dumps(sorted(transcripts))])}
    rows = db.execute(_OWNERS, [json.dumps(sorted(set(names.values())))])
    sessions = {row[0]: row[:] for row in rows}
    return {id: sessions[name] for id, name in names.items()}


def chosen_transcripts(db: sqlite3.Connection, filters: Filters, column: str) -> tuple[str, list[str]]:
    """Build SQL that is true where `column` is a transcript of a session that passes the filters, times aside."""
    where, values = conditions(db, filters._replace(since=None, until=None))
    return _CHOSEN.format(column, where) if values else "1", values


def statement(db: sqlite3.Connection, filters: Filters) -> tuple[str, list[str]]:
    """Build the SQL of a report, and its parameters."""
    chosen, values = chosen_transcripts(db, filters, "transcript_id")
    span = [filters.since or (_FIRST_TIME if filters.until else ""), filters.until or _LAST_TIME]
    edges = [f"{moment[:14]}{int(moment[14:16]) // 15 * 15:02}:00.000Z" if moment else "" for moment in span]
    sql = _REPORT.format(chosen=chosen)
    return sql, [*values, *edges, *edges] * 2 + edges + span


def _periods(zone: tzinfo | None, by_hour: bool, recent: str, quarter: str) -> tuple[str | None, ...]:
    """Return a quarter's day, week and month, and with `by_hour` its `start` and hour."""
    try:
        moment = datetime.fromisoformat(quarter).astimezone(zone)
        if not by_hour:
            return *_long_periods(moment.date()), None, None
        utc_hour, minutes = f"{quarter[: blocks.HOUR]}:00:00.000Z", int(quarter[14:16]) - moment.minute
        hour = shifted(utc_hour, timedelta(minutes=minutes)) if minutes else utc_hour
    except (OverflowError, ValueError):
        # No time, or one at an end of the calendar that this zone lacks.
        return _NO_PERIODS
    # Only a block under way needs its quarters apart, for its pace. An hour here may span two of UTC, and two blocks.
    return *_long_periods(moment.date()), quarter if quarter >= recent else max(hour, utc_hour), hour


@cache
def _long_periods(day: date) -> tuple[str, ...]:
    return day.isoformat(), (day - timedelta(days=day.weekday())).isoformat(), day.isoformat()[:7]


def _most_expensive_first(parts: list[Part]) -> tuple[int, int]:
    usd = output_tokens = 0
    for part in parts:
        usd += sum(part.figures[len(COUNTS) :])
        output_tokens += part.figures[len(COUNTS) - 1]
    return -round(usd * 1e9), -output_tokens


def _summed(parts: list[Part], names: list[str]) -> Row:
    """Sum the parts into one row, with the columns `names`, in which they agree."""
    sums = parts[0].figures if len(parts) == 1 else [*map(sum, zip(_NOTHING, *map(_FIGURES, parts), strict=True))]
    unpriced, dollars = {part.unpriced for part in parts}, sums[len(COUNTS) :]
    # To nine places, in a third of the time that `round(usd, 9)` takes.
    costs = [round(usd * 1e9) / 1e9 if None in unpriced else None for usd in (*dollars, sum(dollars))]
    row = {name: getattr(parts[0], name) for name in names}
    row.update(zip(_SUMS, (*sums[: len(COUNTS)], *costs), strict=True))
    row["sessions"] = len({part.session_id for part in parts})
    row["models"] = sorted({part.model or UNNAMED for part in parts})
    row["unpriced_models"] = sorted(filter(None, unpriced))
    if "block" in names:
        tokens = sum(row[f"{kind}_tokens"] for kind in KINDS)
        row |= blocks.outlook(row["block"], min(part.start or "" for part in parts), tokens, row["cost_usd"])
    return row


def pace_in_words(block: Row) -> str:
    """Say how fast a block that is under way is going."""
    tokens = f"{compact(block['tokens_per_minute'])} tokens a minute"
    if block["usd_per_hour"] is None:
        return tokens
    hourly, projected = (cost(block | {"cost_usd": block[name]}) for name in ("usd_per_hour", "projected_usd"))
    return f"{tokens} and {hourly} an hour, which would come to {projected}"
