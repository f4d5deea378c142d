"""A connection from which all text comes masked, so that no report cuts or highlights a credential first.

Temporary views take the names of the tables that hold free text. SQLite looks for a name among those first, so
our reports and a person's own SQL read them unchanged.
"""

import re
import sqlite3
from functools import lru_cache
from typing import Any, TypeVar, cast

from clawgs_store.export.masker import Masker
from clawgs_store.export.masking import find_secrets, replace_secrets
from clawgs_store.reports.functions import source_record

Result = TypeVar("Result")

# The columns that hold what somebody wrote. Masking ids and paths here would keep SQLite from using their indexes.
FREE_TEXT = ("text", "spaced", "title", "last_prompt", "command", "subject", "detail", "asked_detail")
# Pieces of text that were cut out for search. A piece of a credential cannot be recognized, so all are left out.
PIECES = {("entry_texts", "name_parts"), ("names", "name")}
INDEXED_WORDS = {("events_fts_terms", "term"), ("messages_fts_terms", "term")}


def mask_reads(db: sqlite3.Connection) -> None:
    """Mask all that is read from a read-only connection from now on."""
    masker = Masker(for_display=True)

    # A view may name one value several times.
    @lru_cache(16)
    def masked(column: str, value: Any) -> Any:
        return masker.text(column, value) if isinstance(value, str) else value

    db.create_function("masked", 2, masked, deterministic=True)
    db.create_function("data", 1, lambda event_id: masked("", source_record(db, event_id)))
    schema = db.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql NOT LIKE 'CREATE VIRTUAL%'").fetchall()
    db.execute("PRAGMA query_only = OFF")
    for kind, name, sql in schema:
        if kind == "view":
            # A stored view would still read the stored tables.
            db.execute(sql.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
        elif kind == "table":
            _cover(db, name)
    db.execute("PRAGMA query_only = ON")
    # This catches the rest on its way out, such as a path or the result of a function.
    db.text_factory = lambda data: masker.text("", data.decode(errors="replace"))


def hide_stored_text(action: int, table: str | None, column: str | None, schema: str | None, view: str | None) -> int:
    """As an authorizer, give NULL for stored text that is not read through the view that masks it.

    The search index reads round the views, and its words, excerpts and highlights are pieces that cannot be masked.
    """
    is_text = column in (*FREE_TEXT, "name_parts") or (table, column) in (*PIECES, *INDEXED_WORDS)
    is_uncovered = action == sqlite3.SQLITE_READ and schema == "main" and view != table
    # SQL names the index's `text` in order to match it. What it holds is read from a stored view, which is hidden.
    is_matched = table in ("events_fts", "messages_fts")
    return sqlite3.SQLITE_IGNORE if is_text and is_uncovered and not is_matched else sqlite3.SQLITE_OK


def masked_result(value: Result, name: str = "") -> Result:
    """Mask all the text in a report's result: its named tuples, rows and lists."""
    masked: Any = value
    if isinstance(value, str):
        masked = Masker(for_display=True).text(name, value)
    elif isinstance(value, list):
        masked = _masked_lines(value) if name == "lines" else [masked_result(item, name) for item in value]
    elif isinstance(value, dict):
        masked = {key: masked_result(item, key) for key, item in value.items()}
    elif hasattr(value, "_asdict"):
        masked = type(value)(**masked_result(value._asdict()))
    return cast(Result, masked)


def _masked_lines(lines: list[str]) -> list[str]:
    """Mask a file's lines, and keep their numbers where one credential spans several."""
    text = "\n".join(lines)
    pieces = []
    for secret in find_secrets(text):
        for line in re.compile(".+").finditer(text, secret.start, secret.end):
            pieces.append(secret._replace(start=line.start(), end=line.end()))
    return replace_secrets(text, pieces).split("\n") if lines else []


def _cover(db: sqlite3.Connection, table: str) -> None:
    names = [row[0] for row in db.execute("SELECT name FROM pragma_table_xinfo(?, 'main')", (table,))]
    covered = {name: f"masked('{name}', {name})" for name in FREE_TEXT if name in names}
    covered |= {name: "NULL" for name in names if (table, name) in PIECES}
    if covered:
        columns = (f"{covered[name]} AS {name}" if name in covered else _quoted(name) for name in names)
        db.execute(f"CREATE TEMP VIEW {_quoted(table)} AS SELECT {', '.join(columns)} FROM main.{_quoted(table)}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
