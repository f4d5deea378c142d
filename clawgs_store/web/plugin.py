"""Datasette's hooks: our routes, our SQL functions, and links from its cells to conversations."""

import asyncio
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from datasette import Response, hookimpl
from datasette.utils import sqlite_timelimit, tilde_decode
from datasette.views.base import DatasetteError
from markupsafe import Markup

from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError, UnknownEvent, UnknownFile
from clawgs_store.history import History
from clawgs_store.reports.listing import sessions_by_id
from clawgs_store.reports.session_ids import UnknownSession
from clawgs_store.utils.text import printable
from clawgs_store.web import assets
from clawgs_store.web.pages import activity, file, home, search, session, usage
from clawgs_store.web.table_search import filters_from_request as filters_from_request
from clawgs_store.web.templating import JINJA, render, session_url
from clawgs_store.web.visit import Moved, Visit, url

DATABASE = "clawgs"
# Each takes a `Visit` and the named parts of its path, and returns HTML or a value for JSON.
PAGES: dict[str, Callable[..., Any]] = {
    "/": home.home,
    "/sessions": home.sessions,
    "/-/now": home.now,
    "/search": search.search,
    "/session/(?P<prefix>[^/]+)": session.session,
    "/session/(?P<prefix>[^/]+)/map": session.session_map,
    "/session/(?P<prefix>[^/]+)/start-of/(?P<other>[^/]+)": session.start_of,
    "/event/(?P<number>[0-9]{1,19})": session.event,
    "/file": file.file,
    "/commit/(?P<sha>[0-9a-fA-F]{7,64})": file.commit,
    "/activity": activity.activity,
    "/usage": usage.usage,
}
WRAPPED_CELL, LONGEST_CELL = 60, 4000
SCAN_SECONDS = 30


@hookimpl  # type: ignore[untyped-decorator]
def register_routes() -> list[tuple[str, Any]]:
    pages = [(f"^{path}$", _view(page)) for path, page in PAGES.items()]
    return [*pages, ("^/demo$", _demo), (f"^/{DATABASE}/sessions/(?P<key>[^/.]+)$", _session_row)]


@hookimpl  # type: ignore[untyped-decorator]
def prepare_jinja2_environment(env: Any) -> None:
    env.globals["assets"] = assets.ADDRESS


async def _demo(datasette: Any) -> Any:
    return Response.redirect(await asyncio.to_thread(datasette.start_demo))


async def _session_row(request: Any) -> Any:
    """Open the conversation. Datasette links a table's key to the row's own page, with no hook to change that."""
    return Response.redirect(session_url(tilde_decode(request.url_vars["key"])))


@hookimpl(tryfirst=True)  # type: ignore[untyped-decorator]
def handle_exception(request: Any, exception: Exception) -> Any:
    """Show a refused query or filter with what was typed, so that it can be put right."""
    if not isinstance(exception, DatasetteError) or "." in request.path:
        return None
    error = exception.message
    if exception.message_is_html:
        error = "The query took too long. `clawgs query` has no time limit."
    args = {name: request.args[name] for name in request.args}
    page = JINJA.get_template("error.html").render(error=error, status=400, path=request.path, args=args)
    return Response.html(page, 400)


def _view(page: Callable[..., Any]) -> Any:
    async def view(datasette: Any, request: Any) -> Any:
        args = {name: request.args[name] for name in request.args if request.args[name]}

        def answer(db: Store) -> Any:
            with db.reading():
                return _response(page, Visit(History(db), request.path, args, datasette.importing), request.url_vars)

        return await datasette.get_database(DATABASE).execute_fn(answer)

    return view


def _response(page: Callable[..., Any], visit: Visit, parts: dict[str, str]) -> Any:
    try:
        with _time_limit(visit):
            body = page(visit, **parts)
    except Moved as moved:
        return Response.redirect(moved.url)
    except ClawgsError as error:
        status = 404 if isinstance(error, UnknownSession | UnknownEvent | UnknownFile) else 400
        shown = render("error.html", visit, error=str(error), status=status, path=visit.path, args=visit.args)
        return Response.html(shown, status)
    return Response.html(body) if isinstance(body, str) else Response.json(body)


@contextmanager
def _time_limit(visit: Visit) -> Iterator[None]:
    """Stop a slow scan by a pattern. Nothing else would, and a few of them would take all the server's threads."""
    is_scan = visit.args.get("mode") == "regex"
    try:
        with sqlite_timelimit(visit.history.db, SCAN_SECONDS * 1000) if is_scan else nullcontext():
            yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
            raise
        advice = "Narrow it with a filter, or run `clawgs search --regex`."
        raise ClawgsError(f"the scan was stopped after {SCAN_SECONDS} s. {advice}") from error


@hookimpl  # type: ignore[untyped-decorator]
async def render_cell(datasette: Any, row: sqlite3.Row, value: object, column: str, table: str | None) -> Markup | None:
    link = Markup('<a href="{}">{}</a>')
    if isinstance(value, int) and _holds_event(row, column, table):
        session_id = row["session_id"] if "session_id" in row.keys() else None  # noqa: SIM118 - a row is no dict
        return link.format(
            session_url(session_id, at=value) if isinstance(session_id, str) else f"/event/{value}", value
        )
    if not isinstance(value, str) or not value:
        return None
    if column.endswith("session_id") or column in ("forked_from", "continued_from"):
        is_stored = await datasette.get_database(DATABASE).execute_fn(lambda db: sessions_by_id(db, [value]))
        return link.format(session_url(value), value) if is_stored else None
    if column == "sha" and re.fullmatch("[0-9a-f]{7,64}", value):
        return link.format(f"/commit/{value}", value)
    if column == "file_path" and table == "file_edits":
        return link.format(url("/file", path=value), printable(value))
    if len(value) > WRAPPED_CELL and not value.startswith("https://"):
        shown = value if len(value) <= LONGEST_CELL else value[:LONGEST_CELL] + "…"
        return Markup('<div class="long">{}</div>').format(printable(shown))
    return None


def _holds_event(row: sqlite3.Row, column: str, table: str | None) -> bool:
    if column != "id":
        return column.endswith("event_id")
    return table in ("events", "all_events") if table else not {"event_type", "summary"}.isdisjoint(row.keys())
