"""The usage page."""

from datetime import date, timedelta

from clawgs_store.reports.usage import GROUPINGS, PERIODS
from clawgs_store.utils.text import project_names
from clawgs_store.utils.times import local
from clawgs_store.web import charts
from clawgs_store.web.templating import render
from clawgs_store.web.visit import Visit

PAGE_SIZE = 40
RANGES = (7, 30, 90)
USUAL_RANGE = 30


def usage(visit: Visit) -> str:
    ranges = _ranges(visit)
    if not {"since", "until", "all", "session"} & visit.args.keys():
        visit = visit._replace(args=visit.args | {"since": ranges[USUAL_RANGE]})
    report = visit.history.usage(**visit.narrowing())
    stack = visit.choice("stack", charts.STACKS, "kind")
    by = visit.choice("by", GROUPINGS, "session")
    first, last = (visit.page - 1) * PAGE_SIZE, visit.page * PAGE_SIZE
    # The latest period comes first.
    shown = slice(-1 - first, -1 - last, -1) if by in PERIODS else slice(first, last)
    names = project_names(list({part.project for part in report.parts if part.project}))
    return render(
        "usage.html",
        visit,
        total=report.total(),
        chart=charts.chart(report, stack, names),
        ranges=ranges,
        stack=stack,
        by=by,
        groupings=GROUPINGS,
        kinds=charts.KIND_NAMES,
        days_of=charts.days_of,
        rows=report.by(by, shown=shown),
        row_count=report.count(by),
        page_size=PAGE_SIZE,
        names=names,
        notes=report.notes,
    )


def _ranges(visit: Visit) -> dict[int, str]:
    """Find the first day of each range. They end at the latest work, so that the page is not empty after a break."""
    latest = visit.history.extent().last
    last = min(local(latest).date(), date.today()) if latest else date.today()
    return {days: (max(last, date(1970, 1, 1)) - timedelta(days - 1)).isoformat() for days in RANGES}
