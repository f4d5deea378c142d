"""Usage over time as stacked bars. The template draws them with links and CSS."""

import math
from calendar import monthrange
from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from clawgs_store.reports.usage import KINDS, Row, Usage

KIND_NAMES = dict(zip(KINDS, ("Input", "Cache reads", "Cache writes", "Output"), strict=True))
SEARCHES = "Web searches"
STACKS = ("kind", "model", "project", "repository", "agent")
MOST_BARS = 100
TICKS = 5
# As many as there are colours. The smaller ones share the last.
MOST_SERIES, OTHERS = 6, "Others"


class Bar(NamedTuple):
    first: date
    last: date
    values: list[float]  # One for each series.
    unpriced: bool  # It had usage that its dollars leave out.
    name: str
    tick: str | None


class Chart(NamedTuple):
    period: str
    is_dollars: bool  # Otherwise no model has a price, and the values are tokens.
    series: dict[str, float]  # Each name, and its total.
    bars: list[Bar]
    top: float  # Of the axis.
    unpriced: dict[str, int]  # The tokens of each model that the dollars leave out.


def chart(usage: Usage, stack: str, project_names: dict[str, str]) -> Chart | None:
    days = [date.fromisoformat(day) for day in {part.day for part in usage.parts} if day]
    if len(days) < 2:
        return None
    length = (max(days) - min(days)).days
    period = "day" if length < MOST_BARS else "week" if length < 7 * (MOST_BARS - 1) else "month"
    rows = [row for row in (usage.by(period) if stack == "kind" else usage.by(period, stack)) if row[period]]
    is_dollars = any(row["cost_usd"] for row in rows)
    cells = [cell for row in rows for cell in _cells(row, period, stack, is_dollars, project_names)]
    series = _series(cells, by_size=stack != "kind")
    place = {name: index for index, name in enumerate(series)}
    values: defaultdict[date, list[float]] = defaultdict(lambda: [0.0] * len(series))
    for first, name, value in cells:
        values[first][place.get(name, -1)] += value
    unpriced, unpriced_starts = _unpriced(usage, period) if is_dollars else ({}, set())
    periods = _periods(period, _period_with(period, min(days))[0], max(days))
    ticks = _ticks(period, [first for first, _ in periods])
    bars = [
        Bar(first, last, values[first], first in unpriced_starts, _name(period, first, True), ticks.get(first))
        for first, last in periods
    ]
    return Chart(period, is_dollars, series, bars, _round_up(max(sum(bar.values) for bar in bars)), unpriced)


def _unpriced(usage: Usage, period: str) -> tuple[dict[str, int], set[date]]:
    """Return the tokens of each model with no price, and the first day of each period that has any."""
    parts = [part for part in usage.parts if part.unpriced and part.day]
    rows = [Usage(parts).only(unpriced=name).total() for name in sorted({part.unpriced or "" for part in parts})]
    tokens = {row["unpriced_models"][0]: sum(row[f"{kind}_tokens"] for kind in KINDS) for row in rows}
    return tokens, {days_of(period, name)[0] for name in {getattr(part, period) for part in parts}}


def _name(period: str, first: date, with_year: bool) -> str:
    day = "" if period == "month" else f"{first.day} "
    return f"{day}{first:%b}" + (f" {first.year}" if with_year or period == "month" else "")


def _ticks(period: str, firsts: list[date]) -> dict[date, str]:
    """Name a few of the bars. The first of each year has its year."""
    every = math.ceil(len(firsts) / TICKS)
    named = firsts[every // 2 :: every]
    return {day: _name(period, day, not index or day.year != named[index - 1].year) for index, day in enumerate(named)}


def days_of(period: str, name: str) -> tuple[date, date]:
    """Find the first and last day of a day, week or month, given as usage reports name it."""
    return _period_with(period, date.fromisoformat(f"{name}-01" if period == "month" else name))


def _period_with(period: str, day: date) -> tuple[date, date]:
    if period == "month":
        return day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])
    first = day - timedelta(day.weekday() if period == "week" else 0)
    return first, first + min(timedelta(6 if period == "week" else 0), date.max - first)


def _periods(period: str, earliest: date, latest: date) -> list[tuple[date, date]]:
    """List the periods, with those that had no usage, so that time runs evenly."""
    periods = [_period_with(period, latest)]
    while periods[-1][0] > earliest and len(periods) < MOST_BARS:
        periods.append(_period_with(period, periods[-1][0] - timedelta(1)))
    return periods[::-1]


def _cells(row: Row, period: str, stack: str, is_dollars: bool, names: dict[str, str]) -> list[tuple[date, str, float]]:
    first, unit = days_of(period, row[period])[0], "usd" if is_dollars else "tokens"
    label = None if stack == "kind" else names.get(row[stack], row[stack]) or "Unknown"
    figures = {name: row[f"{kind}_{unit}"] for kind, name in KIND_NAMES.items()}
    if is_dollars and row["web_search_usd"]:
        figures[SEARCHES] = row["web_search_usd"]
    return [(first, label or name, value) for name, value in figures.items() if value is not None]


def _series(cells: list[tuple[date, str, float]], by_size: bool) -> dict[str, float]:
    totals: defaultdict[str, float] = defaultdict(float)
    for _, name, value in cells:
        totals[name] += value
    ranked = sorted(totals.items(), key=lambda pair: -pair[1]) if by_size else list(totals.items())
    if len(ranked) <= MOST_SERIES:
        return dict(ranked)
    return dict(ranked[: MOST_SERIES - 1]) | {OTHERS: sum(total for _, total in ranked[MOST_SERIES - 1 :])}


def _round_up(value: float) -> float:
    """Round up to a number whose half is round too."""
    unit = 10.0 ** math.floor(math.log10(value or 1))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)
