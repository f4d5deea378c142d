"""A connection from which all text comes masked, so that no report cuts or highlights a credential first.

Temporary views take the names of the tables that hold free text. SQLite looks for a name among those first, so
our reports and a person's own SQL read them unchanged.
"""

import sqlite3
from functools import lru_cache
from typing import Any

from clawgs_store.export.masker import Masker

# The columns that hold what somebody wrote. Masking ids and paths here would keep SQLite from using their indexes.
FREE_TEXT = ("text", "spaced", "title", "last_prompt", "command", "subject", "detail")
# Pieces of text that were cut out for search. A piece of a credential cannot be recognized, so all are left out.
PIECES = {("texts", "name_parts"), ("names", "name")}


def mask_reads(db: sqlite3.Connection) -> None:
    """Mask all that is read from a read-only connection from now on."""
    masker = Masker(for_display=True)

    # A view may name one value several times.
    @lru_cache(16)
    def masked(column: str, value: Any) -> Any:
        return masker.text(column, value) if isinstance(value, str) else value

    db.create_function("masked", 2, masked, deterministic=True)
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


def _cover(db: sqlite3.Connection, table: str) -> None:
    names = [row[0] for row in db.execute("SELECT name FROM pragma_table_xinfo(?, 'main')", (table,))]
    covered = {name: f"masked('{name}', {name})" for name in FREE_TEXT if name in names}
    covered |= {name: "NULL" for name in names if (table, name) in PIECES}
    if covered:
        columns = (f"{covered[name]} AS {name}" if name in covered else _quoted(name) for name in names)
        db.execute(f"CREATE TEMP VIEW {_quoted(table)} AS SELECT {', '.join(columns)} FROM main.{_quoted(table)}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
