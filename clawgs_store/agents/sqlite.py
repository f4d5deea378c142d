"""Reading an agent's own SQLite file without disturbing the agent."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clawgs_store.utils import jsonl


class AgentDatabase:
    """A read-only connection. Select named columns of named tables, since such a file may also hold credentials."""

    def __init__(self, path: str) -> None:
        # Not `immutable`, which would miss all that is still in the write-ahead log.
        with _as_os_error():
            self._db = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        self._db.text_factory = lambda data: data.decode(errors="replace")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Read from one snapshot. Only fetch rows inside it, since the agent's log cannot shrink until it ends."""
        with _as_os_error():
            self._db.execute("BEGIN")
            try:
                yield self._db
            finally:
                self._db.rollback()

    def close(self) -> None:
        self._db.close()


def table_names(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def columns_among(db: sqlite3.Connection, table: str, wanted: Iterable[str]) -> list[str]:
    """Return those of these columns that a table has."""
    present = {row[0] for row in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}
    return [column for column in wanted if column in present]


def parsed(value: str | bytes | None) -> Any:
    """Parse a column of JSON. One that is not is returned as text, so that it is still archived."""
    data = value.encode() if isinstance(value, str) else value or b"null"
    try:
        return jsonl.load(data)
    except jsonl.Malformed:
        return data.decode(errors="replace")


def unknown_schema(detail: str) -> OSError:
    return OSError(f"its schema is not one that this release knows ({detail})")


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Raise what any other unreadable file does, so that it is reported and stops nothing else."""
    try:
        yield
    except sqlite3.Error as error:
        if str(error).startswith(("no such table", "no such column")):
            raise unknown_schema(str(error)) from error
        raise OSError(str(error)) from error
