"""Downloads of every row of a table or a query. Datasette's own stop at a page, or at a thousand rows."""

import asyncio
import base64
import csv
import io
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

import msgspec
from datasette import Response, hookimpl
from markupsafe import Markup

from clawgs_store.utils.text import spreadsheet_text
from clawgs_store.web.guard import Send

EXTENSION = "download"
BATCH = 200
Rows = Iterator[sqlite3.Row]


def _as_csv(columns: list[str], rows: Rows) -> Iterator[bytes]:
    yield _csv_line(columns)
    yield from map(_csv_line, rows)


def _csv_line(values: Any) -> bytes:
    line = io.StringIO()
    texts = (base64.b64encode(value).decode() if isinstance(value, bytes) else value for value in values)
    csv.writer(line).writerow(spreadsheet_text(value) if isinstance(value, str) else value for value in texts)
    return line.getvalue().encode()


def _as_json_lines(columns: list[str], rows: Rows) -> Iterator[bytes]:
    return (msgspec.json.encode(dict(zip(columns, row, strict=True))) + b"\n" for row in rows)


def _as_json(columns: list[str], rows: Rows) -> Iterator[bytes]:
    yield b"["
    yield from (b"," + line if index else line for index, line in enumerate(_as_json_lines(columns, rows)))
    yield b"]\n"


class Format(NamedTuple):
    name: str
    content_type: str
    write: Callable[[list[str], Rows], Iterator[bytes]]


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", _as_csv),
    "json": Format("JSON", "application/json", _as_json),
    "jsonl": Format("JSON lines", "application/jsonl", _as_json_lines),
}


class _Download(Response):  # type: ignore[misc]
    """Streams from a connection of its own, which has no time limit and stops when the browser goes away."""

    def __init__(self, db: sqlite3.Connection, chunks: Iterator[bytes], receive: Any, **options: Any) -> None:
        super().__init__(**options)
        self._chunks, self._receive = chunks, receive
        self._is_abandoned = False
        db.set_progress_handler(lambda: self._is_abandoned, 10_000)

    async def asgi_send(self, send: Send) -> None:
        named = self.headers | {"content-type": self.content_type}
        headers = [(name.encode(), value.encode()) for name, value in named.items()]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        watching = asyncio.create_task(self._wait_for_leaving())
        try:
            while not self._is_abandoned and (body := await asyncio.to_thread(self._read)):
                await send({"type": "http.response.body", "body": body, "more_body": True})
            await send({"type": "http.response.body"})
        except sqlite3.Error:
            # The answer is left unfinished, so that a browser shows a failed download rather than a short file.
            return
        finally:
            self._is_abandoned = True
            watching.cancel()

    def _read(self) -> bytes:
        return b"".join(islice(self._chunks, BATCH))

    async def _wait_for_leaving(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._is_abandoned = True


def _download(datasette: Any, request: Any, database: str, table: str | None, data: dict[str, Any]) -> Any:
    suffix = request.args.get("_as")
    if data.get("error") or "query" not in data or suffix not in FORMATS:
        return Response.text(data.get("error") or f"Name a table or a query, and `_as`: {', '.join(FORMATS)}.", 400)
    store = datasette.get_database(database)
    sql, params = store.corrected(data["query"]["sql"], data["query"]["params"])
    db = store.connect_for_queries()

    def chunks() -> Iterator[bytes]:
        with closing(db):
            rows = db.execute(re.sub(r" limit \d+( offset \d+)?$", "", sql) if table else sql, params)
            yield from FORMATS[suffix].write(data["columns"], rows)

    name = re.sub(r"[^\w-]", "_", request.url_vars.get("table") or "query", flags=re.ASCII)
    headers = {"content-disposition": f'attachment; filename="{name}.{suffix}"'}
    return _Download(db, chunks(), request.receive, headers=headers, content_type=FORMATS[suffix].content_type)


def with_downloads(content: str, request: Any) -> Markup:
    """Put our links in the place of Datasette's exports, which have no template block of their own."""
    asked = [pair for pair in parse_qsl(request.query_string, keep_blank_values=True) if pair[0] != "_next"]
    address = f"{request.path}.{EXTENSION}?{urlencode([*asked, ('_nocount', 1), ('_nofacet', 1)])}"
    link = Markup('<a href="{}&amp;_as={}">{}</a>')
    links = Markup(", ").join(link.format(address, suffix, each.name) for suffix, each in FORMATS.items())
    content = re.sub('(?s)<div id="export".*?</div>', "", content)
    return Markup(re.sub('(?<=<p class="export-links">).*(?=</p>)', lambda _: f"Download every row: {links}", content))


@hookimpl  # type: ignore[untyped-decorator]
def register_output_renderer() -> dict[str, Any]:
    return {"extension": EXTENSION, "render": _download}


@hookimpl  # type: ignore[untyped-decorator]
def prepare_jinja2_environment(env: Any) -> None:
    env.filters["with_downloads"] = with_downloads
