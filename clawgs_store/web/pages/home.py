"""The home page, the list of sessions, and what every open page asks for to stay current."""

from typing import Any

from clawgs_store.db.connection import Store
from clawgs_store.live import board, display
from clawgs_store.reports import conversation, listing
from clawgs_store.reports.listing import Filters
from clawgs_store.sources import roots
from clawgs_store.utils.text import project_names
from clawgs_store.web.templating import render
from clawgs_store.web.visit import Visit

PROJECTS_SHOWN, SESSIONS_EACH, PAGE_SIZE = 6, 4, 50


def home(visit: Visit) -> str:
    db, projects = visit.db, _projects(visit.db)
    recent = [
        (project, listing.list_sessions(db, Filters(project=project["path"]), limit=SESSIONS_EACH))
        for project in projects[:PROJECTS_SHOWN]
    ]
    return render(
        "home.html",
        visit,
        live=_live(db),
        projects=projects,
        recent=recent or [({}, listing.list_sessions(db, limit=PAGE_SIZE))],
        follows=roots.sources(db),
        stamp=_stamp(visit),
    )


def sessions(visit: Visit) -> str:
    place: dict[str, Any] = {"limit": PAGE_SIZE, "offset": (visit.page - 1) * PAGE_SIZE}
    found = visit.history.sessions(file=visit.args.get("file"), **place, **visit.narrowing())
    return render("sessions.html", visit, found=found, projects=_projects(visit.db), page_size=PAGE_SIZE)


def now(visit: Visit) -> dict[str, Any]:
    """Pieces of HTML by the id of the element that they fill, and a stamp that changes when the page's subject does."""
    live = _live(visit.db)
    own = [row for row in live if row["session_id"] == visit.args.get("session")]
    return {
        "waiting": sum(row["state"] == "needs_input" for row in live),
        "stamp": _stamp(visit),
        "pieces": {
            "live": render("_live.html", visit, live=live),
            "state": render("_state.html", visit, live=own),
            "importing": render("_importing.html", visit).strip(),
        },
    }


def _stamp(visit: Visit) -> str:
    if session_id := visit.args.get("session"):
        return str(conversation.event_count(visit.db, session_id))
    count, latest = visit.db.execute("SELECT count(*), max(last_activity_at) FROM sessions").fetchone()
    # To the minute, which is as finely as the list tells the time.
    return f"{count} {(latest or '')[:16]} {visit.importing.is_first}"


def _live(db: Store) -> list[dict[str, Any]]:
    return [row | dict(zip(display.HEADERS, display.cells(row, ""), strict=True)) for row in board.live_sessions(db)]


def _projects(db: Store) -> list[dict[str, Any]]:
    rows = db.execute(
        """SELECT project, count(*) FROM sessions AS s WHERE project IS NOT NULL AND kind != 'review'
            AND NOT EXISTS (SELECT 1 FROM sessions WHERE session_id = s.parent_session_id)
        GROUP BY 1 ORDER BY max(last_activity_at) DESC"""
    ).fetchall()
    names = project_names([row[0] for row in rows])
    return [{"path": path, "name": names[path], "count": count} for path, count in rows]
