"""The usage page, with its three views: spending, limits and waste."""

from datetime import date, datetime, timedelta
from typing import Any

from clawgs_store.reports import limits, waste
from clawgs_store.reports.usage import GROUPINGS, PERIODS, SHORT_PERIODS, Row, first_event_since, pace_in_words
from clawgs_store.utils.text import project_names
from clawgs_store.utils.times import local, local_time, shifted
from clawgs_store.web import charts
from clawgs_store.web.templating import render, session_url
from clawgs_store.web.visit import Visit, url

PAGE_SIZE = 40
FINDINGS_SHOWN = 8
RANGES = (7, 30, 90)
USUAL_RANGE = 30
VIEWS = ("spending", "limits", "waste")
# The columns that are also filters, and so hold in every view. Any other narrows the spending, as `only_model=…`.
FILTERS = ("project", "agent", "host")
ONLY = {f"only_{name}": name for names in GROUPINGS.values() for name in names}
UNKNOWN = "(none)"


def usage(visit: Visit) -> str:
    ranges = _ranges(visit)
    if not {"since", "until", "all", "session"} & visit.args.keys():
        visit = visit._replace(args=visit.args | {"since": ranges[USUAL_RANGE]})
    view = visit.choice("view", VIEWS, "spending")
    values = {"spending": _spending, "limits": _limits, "waste": _waste}[view](visit)
    shared = {name: visit.args.get(name) for name in (*FILTERS, "session", "since", "until", "all")}
    return render(
        f"usage_{view}.html",
        visit,
        views=[(name, name.capitalize(), url(visit.path, **shared, view=name)) for name in VIEWS],
        view=view,
        ranges=ranges,
        zone=_zone(),
        local_time=local_time,
        page_size=PAGE_SIZE,
        **values,
    )


def _spending(visit: Visit) -> dict[str, Any]:
    stack, by = visit.choice("stack", charts.STACKS, "kind"), visit.choice("by", GROUPINGS, "session")
    only = {name: visit.args[arg] for arg, name in ONLY.items() if arg in visit.args}
    report = visit.history.usage(by_hour=bool({by, *only} & set(SHORT_PERIODS)), **visit.narrowing())
    if only:
        report = report.only(**{name: None if value == UNKNOWN else value for name, value in only.items()})
    shown = _latest_first(visit) if by in PERIODS + SHORT_PERIODS else _in_order(visit)
    names = project_names(list({part.project for part in report.parts if part.project}))
    names |= {
        part.repository: part.repository for part in report.parts if part.repository and part.repository not in names
    }
    since = visit.history.filters(**visit.narrowing()).since
    return {
        "total": report.total(),
        "chart": charts.chart(report, stack, names),
        "stacks": charts.STACKS,
        "stack": stack,
        "by": by,
        "groupings": GROUPINGS,
        "kinds": charts.KIND_NAMES,
        "rows": [row | {"link": _row_link(visit, by, row, since)} for row in report.by(by, shown=shown)],
        "row_count": report.count(by),
        "names": names,
        "only": only,
        "notes": report.notes,
    }


def _row_link(visit: Visit, by: str, row: Row, since: str | None) -> str:
    """Link to the sessions of a row, or for a session to its part in the chosen time."""
    if by == "session":
        event = first_event_since(visit.history.db, row["session_id"], since) if since else None
        return session_url(row["session_id"], at=event)
    changes: dict[str, object]
    if by in PERIODS and row[by]:
        first, last = charts.days_of(by, row[by])
        changes = {"since": first, "until": last, "all": None}
    elif by in SHORT_PERIODS and row[by]:
        until = row.get("ends_at") or shifted(row[by], timedelta(hours=1))
        changes = {"since": _typed(row[by]), "until": _typed(until), "all": None}
        changes |= {"agent": row["agent"]} if by == "block" else {}
    else:
        changes = {n if n in FILTERS and row[n] else f"only_{n}": row[n] or UNKNOWN for n in GROUPINGS[by]}
    return visit.link(by=None, **changes) + "#rows"


def _limits(visit: Visit) -> dict[str, Any]:
    periods, notes = visit.history.limits(**visit.narrowing())
    agents = visit.narrowing().get("agent", ())
    recent = visit.history.usage(by_hour=True, since="5h", agent=agents).by("block")
    return {
        "blocks": [(row, pace_in_words(row)) for row in recent if row["is_active"]],
        "current": [row for row in periods if row["is_current"]],
        "hits": sorted((row for row in periods if row["hit_at"]), key=lambda row: row["hit_at"], reverse=True),
        "rows": periods[_latest_first(visit)],
        "row_count": len(periods),
        "label": limits.label,
        "notes": notes,
    }


def _waste(visit: Visit) -> dict[str, Any]:
    kind = visit.choice("kind", ("", *waste.KINDS), "")
    shown = _in_order(visit) if kind else slice(FINDINGS_SHOWN)
    found = visit.history.waste(limit=shown.stop, **visit.narrowing())
    sections = [total | {"rows": found.findings(total["kind"])[shown]} for total in found.totals()]
    return {
        "spent": found.spent,
        "sections": sections,
        "kind": kind,
        "share_in_words": waste.share_in_words,
        "notes": found.notes,
    }


def _in_order(visit: Visit) -> slice:
    return slice((visit.page - 1) * PAGE_SIZE, visit.page * PAGE_SIZE)


def _latest_first(visit: Visit) -> slice:
    return slice(-1 - (visit.page - 1) * PAGE_SIZE, -1 - visit.page * PAGE_SIZE, -1)


def _typed(timestamp: str) -> str:
    return local(timestamp).isoformat(timespec="minutes")


def _zone() -> str:
    """Name the local zone as it is in January and in July, since a page may have days of both."""
    moments = (datetime(date.today().year, month, 1).astimezone() for month in (1, 7))
    return " or ".join(dict.fromkeys(map(_zone_at, moments)))


def _zone_at(moment: datetime) -> str:
    offset = f"UTC{moment.isoformat()[-len('+00:00') :]}".removesuffix("+00:00")
    return offset if moment.tzname() == offset or not f"{moment:%Z}".isalpha() else f"{moment:%Z}, {offset}"


def _ranges(visit: Visit) -> dict[int, str]:
    """Find the first day of each range. They end at the latest work, so that the page is not empty after a break."""
    latest = visit.history.extent().last
    last = min(local(latest).date(), date.today()) if latest else date.today()
    return {days: (max(last, date(1970, 1, 1)) - timedelta(days - 1)).isoformat() for days in RANGES}
