"""The home page, the list of sessions, and what every open page asks for to stay current."""

import time
from typing import Any

from clawgs_store.live import display
from clawgs_store.reports import listing, notes
from clawgs_store.reports.conversation import version
from clawgs_store.reports.notes import places_to_name
from clawgs_store.sources import roots
from clawgs_store.web.templating import ago, render
from clawgs_store.web.visit import Visit

PROJECTS_SHOWN, SESSIONS_EACH, PAGE_SIZE = 6, 4, 50


def home(visit: Visit) -> str:
    history, projects = visit.history, visit.history.projects()
    recent = [(each, history.sessions(project=each.path, limit=SESSIONS_EACH)) for each in projects[:PROJECTS_SHOWN]]
    return render(
        "home.html",
        visit,
        live=_live(visit),
        projects=list(listing.project_counts(history.db, listing.Filters()).items()),
        recent=recent or [({}, history.sessions(limit=PAGE_SIZE))],
        notes=[*visit.importing.unreadable, *notes.left_out(history.db)],
        sources=[] if projects else places_to_name(history.db, roots.sources(history.db)),
        stamp=_stamp(visit),
    )


def sessions(visit: Visit) -> str:
    place: dict[str, Any] = {"limit": PAGE_SIZE, "offset": (visit.page - 1) * PAGE_SIZE}
    history, file, narrowing = visit.history, visit.args.get("file"), visit.narrowing()
    found = history.sessions(file=file, **place, **narrowing)
    counts = listing.project_counts(history.db, history.filters(**narrowing), file)
    choices = {"projects": counts.items(), "agents": listing.agents(history.db)}
    return render("sessions.html", visit, found=found, page_size=PAGE_SIZE, stamp=_stamp(visit), **choices)


def now(visit: Visit) -> dict[str, Any]:
    """Give HTML by the id of the element that it fills, and a stamp that changes when the page's subject does."""
    live = _live(visit)
    own = [row for row in live if row["session_id"] == visit.args.get("session")]
    return {
        "waiting": sum(row["state"] == "needs_input" for row in live),
        "warning": "Not importing" if visit.importing.failure else "Demo" if visit.importing.is_demo else None,
        "stamp": _stamp(visit),
        "pieces": {
            "live": render("_live.html", visit, live=live),
            "state": render("_state.html", visit, live=own),
            "importing": render("_importing.html", visit).strip(),
        },
    }


def _stamp(visit: Visit) -> str:
    if session_id := visit.args.get("session"):
        return version(visit.history.db, session_id)
    # Times such as "5 min ago" grow old with no change in the store.
    age = f"{time.time() // 60} {ago(visit.history.extent().last)}"
    return f"{listing.version(visit.history.db)} {age} {visit.importing.is_first} {len(visit.importing.unreadable)}"


def _live(visit: Visit) -> list[dict[str, Any]]:
    if visit.importing.failure:
        # The rows are as they were last written, and nothing can change them.
        return []
    return [row | dict(zip(display.HEADERS, display.cells(row, ""), strict=True)) for row in visit.history.live()]
