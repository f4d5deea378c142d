"""A file's lines beside their conversations, and the way from a commit to its session."""

from clawgs_store.errors import UnknownEvent
from clawgs_store.web.templating import render, session_url
from clawgs_store.web.visit import Moved, Visit

EDITS_PER_PAGE, LINES_PER_PAGE = 50, 3000


def file(visit: Visit) -> str:
    view = visit.choice("view", ("lines", "edits"), "lines")
    skipped = visit.page - 1
    limit = EDITS_PER_PAGE if view == "edits" else 1
    path = visit.args.get("path", "")
    found = visit.history.file(path, limit=limit, offset=skipped * EDITS_PER_PAGE, lines=view == "lines")
    first, last = skipped * LINES_PER_PAGE + 1, visit.page * LINES_PER_PAGE
    runs = [
        run | {"start_line": max(run["start_line"], first), "end_line": min(run["end_line"], last)}
        for run in (found.blame.runs if found.blame else ())
        if run["start_line"] <= last and run["end_line"] >= first
    ]
    size = EDITS_PER_PAGE if view == "edits" else LINES_PER_PAGE
    return render("file.html", visit, found=found, view=view, runs=runs, page_size=size)


def commit(visit: Visit, sha: str) -> str:
    made = visit.history.commit(sha)
    if not made:
        raise UnknownEvent(f"no stored session made the commit {sha}. In its repository, try `clawgs why {sha}`.")
    raise Moved(session_url(made["session_id"], at=made["event_id"]))
