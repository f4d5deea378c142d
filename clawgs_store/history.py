"""The store for notebooks and scripts: `clawgs_store.connect()` and `clawgs_store.search()`."""

import os
import warnings
from collections.abc import Iterable
from contextlib import closing
from datetime import date
from typing import TYPE_CHECKING, Any, get_args

from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import Store
from clawgs_store.ingest.opening import open_current
from clawgs_store.live.on_demand import refresh_on_first_read
from clawgs_store.reports.listing import EVENT_TYPES, Filters
from clawgs_store.reports.session_ids import resolve
from clawgs_store.reports.user_sql import open_for_queries
from clawgs_store.search.engine import Order, search_hits
from clawgs_store.search.words import Mode
from clawgs_store.utils.times import parse_when

if TYPE_CHECKING:
    from sqlite_utils import Database

StorePath = str | os.PathLike[str] | None


def connect(db: StorePath = None) -> "Database":
    """The store as a read-only sqlite-utils `Database` with our SQL functions, once new activity has been taken in.

    `db` defaults to `$CLAWGS_DB`, else your own store. For pandas: `pandas.read_sql(sql, connect().conn)`.
    """
    from sqlite_utils import Database

    with closing(_current(db)) as store:
        connection = open_for_queries(store.path)
    refresh_on_first_read(connection, warnings.warn)
    connection.row_factory = None
    return Database(connection, execute_plugins=False)


def search(
    words: str,
    *,
    db: StorePath = None,
    agent: str | Iterable[str] = (),
    project: str | os.PathLike[str] | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    type: str | Iterable[str] = (),
    tool: str | Iterable[str] = (),
    session: str | None = None,
    mode: Mode = "words",
    order: Order = "rank",
    limit: int | None = 100,
) -> list[dict[str, Any]]:
    """The ranked hits of `clawgs search --json --full`, ready for `pandas.DataFrame`. `limit=None` gives them all."""
    agents, types = _several(agent), _several(type)
    _require_among("agent", agents, tuple(AGENTS))
    _require_among("type", types, EVENT_TYPES)
    _require_among("mode", [mode], get_args(Mode))
    _require_among("order", [order], get_args(Order))
    with closing(_current(db)) as store, store.reading():
        filters = Filters(
            agents=agents,
            project=None if project is None else os.fspath(project),
            since=parse_when(str(since)) if since else None,
            until=parse_when(str(until), end=True) if until else None,
            session_id=resolve(store, session) if session else None,
            types=types,
            tools=_several(tool),
        )
        return list(search_hits(store, words, filters, mode=mode, order=order, limit=limit))


def _current(db: StorePath) -> Store:
    return open_current(db, warn=lambda message: warnings.warn(message, stacklevel=5))


def _require_among(name: str, values: Iterable[str], choices: tuple[str, ...]) -> None:
    for value in values:
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _several(values: str | Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)
