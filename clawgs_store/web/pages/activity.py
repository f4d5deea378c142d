"""The activity page: a month's calendar, and one day's timeline and report."""

import calendar
from datetime import date, datetime, timedelta
from typing import Any

from clawgs_store.errors import BadValue
from clawgs_store.export import report as wording
from clawgs_store.reports.activity import Timeline, start_of
from clawgs_store.utils.times import month_of
from clawgs_store.web.templating import render
from clawgs_store.web.visit import Visit

ITEMS_SHOWN, SESSIONS_SHOWN = 12, 30
HOUR_MS = 3_600_000
# The active seconds from which a day takes each darker shade.
SHADES = (0, 30 * 60, 2 * 3600, 5 * 3600)
MOST_TICKS = 6


def activity(visit: Visit) -> str:
    history = visit.history
    narrowing = {name: value for name, value in visit.narrowing().items() if name in ("project", "agent", "host")}
    today = date.today()
    latest = history.active_day(before=today + timedelta(1), **narrowing) or today
    day = _day(visit.args["day"]) if "day" in visit.args else latest
    first, last = month_of(day)
    is_whole = "all" in visit.args
    timeline = history.timeline(since=day, until=day, limit=None if is_whole else SESSIONS_SHOWN, **narrowing)
    seconds = history.active_days(since=first, until=last, **narrowing)
    return render(
        "activity.html",
        visit,
        day=day,
        today=today,
        earlier=history.active_day(before=day, **narrowing),
        later=history.active_day(after=day, **narrowing),
        month_before=history.active_day(before=first, **narrowing),
        month_after=history.active_day(after=last, **narrowing),
        weeks=calendar.Calendar().monthdatescalendar(day.year, day.month),
        seconds=seconds,
        shades={each: sum(seconds[each] >= least for least in SHADES) for each in seconds},
        timeline=timeline,
        scale=_scale(day, timeline),
        report=history.report(since=day, until=day, limit=None if is_whole else ITEMS_SHOWN, **narrowing),
        wording=wording,
    )


def _day(typed: str) -> date:
    try:
        day = date.fromisoformat(typed)
    except ValueError:
        day = date.min
    if not 1970 <= day.year < 9000:
        raise BadValue(f"day must be a date such as 2026-03-01, not {typed!r}.")
    return day


def _scale(day: date, timeline: Timeline) -> dict[str, Any]:
    """Find the whole hours that hold the day's work, and the times at which to draw a line."""
    midnight, next_midnight = start_of(day), start_of(day + timedelta(1))
    spans = [span for session in timeline.sessions for span in session["spans"]] or [(midnight, next_midnight - 1)]
    first = (min(start for start, _ in spans) - midnight) // HOUR_MS
    hours = (min(max(end for _, end in spans), next_midnight - 1) - midnight) // HOUR_MS + 1 - first
    start, step = midnight + first * HOUR_MS, -(-hours // MOST_TICKS)
    hours += -hours % step
    ticks = [start + hour * HOUR_MS for hour in range(0, hours, step)]
    return {
        "start": start,
        "length": hours * HOUR_MS,
        "step": 100 * step / hours,
        "ticks": [f"{datetime.fromtimestamp(tick / 1000):%H:%M}" for tick in ticks],
    }
