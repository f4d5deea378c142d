"""Running SQL that a person or an agent wrote."""

import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, NamedTuple

from clawgs_store.db.connection import Store, open_read_only
from clawgs_store.errors import ClawgsError
from clawgs_store.reports import functions
from clawgs_store.utils.text import single_line

_READ_ONLY = "`query` only reads: it cannot change the store or reach another file."
_EXPLANATIONS = {
    "readonly database|too many attached|cannot modify .* view": _READ_ONLY,
    "^interrupted$": "the statement took too long, and was stopped.",
    "one statement at a time": "give one statement at a time.",
    "no such table": "{}. The main ones are sessions, events, tool_calls, file_edits, commits and usage.",
    'near "\\.": syntax': "{}. There are no dot commands. `clawgs query 'PRAGMA table_list'` lists the tables.",
    "no such column": "{}. `clawgs query 'PRAGMA table_info(events)'` lists a table's columns.",
    "did not supply a value|number of bindings|has no name": "give each :name in the SQL a value with `-p NAME VALUE`.",
    "fts5: syntax error|unterminated string": "{}. `MATCH search_words('...')` takes any words.",
    "user-defined function raised": "a SQL function failed. Is the pattern after REGEXP valid?",
}


class Answer(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


def open_for_queries(path: str) -> Store:
    """Open a current store with our SQL functions, so that no statement can write to it or to any other file."""
    db = open_read_only(path)
    # ATTACH and VACUUM INTO reach other files even from a read-only connection. Both need a place to attach one.
    db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    db.row_factory = None
    db.text_factory = lambda data: data.decode(errors="replace")
    functions.register(db)
    return db


def run(db: Store, sql: str, params: Mapping[str, object], seconds: float | None = None) -> Answer:
    """Run one statement, for `seconds` at most, and close `db` when its rows end."""
    if seconds:
        deadline = time.monotonic() + seconds
        db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    lines = _columns_then_rows(db, sql, params)
    return Answer(list(next(lines)), lines)


def _columns_then_rows(db: Store, sql: str, params: Mapping[str, object]) -> Iterator[tuple[Any, ...]]:
    try:
        with closing(db):
            rows = db.execute(sql, params)
            yield tuple(column[0] for column in rows.description or ())
            yield from rows
    except (sqlite3.Error, UnicodeEncodeError) as error:
        wording = next((text for pattern, text in _EXPLANATIONS.items() if re.search(pattern, str(error))), "{}")
        raise ClawgsError(single_line(wording.format(error))) from error
