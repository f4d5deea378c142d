"""Where reading stands in each file. A cursor moves with its bytes and rows, and only from the value that was read."""

import os
import sqlite3

from msgspec import Struct, field
from msgspec.structs import astuple

from clawgs_store.db.connection import Store
from clawgs_store.utils import times


class File(Struct):
    """What a file is. `name` is its identity in the root, and `path` is where it is now."""

    root_id: int
    agent: str
    name: str
    format: str
    role: str
    session_id: str
    path: str
    missing: bool = False
    first_host: str | None = field(default_factory=lambda: os.uname().nodename)


class Stamp(Struct):
    """A file on disk when it was last read. `disk_size` is -1 while a read is part-way."""

    disk_size: int = -1
    mtime_ns: int = 0
    ctime_ns: int = 0  # 0 until all that we hold has been compared with the file.
    inode: int = 0  # For a session in a database, a hash of its version.


class Cursor(Stamp):
    """The columns of `files` that a read changes. The first migration explains each."""

    revision: int = 0
    size: int = 0
    line_start: int = 0
    applied_until: int = 0
    records: int = 0
    malformed: int = 0
    tail: str | None = None
    reader_state: bytes | None = None
    reader_version: int = 0  # 0 while the file's rows are yet to be derived from its bytes.


_COLUMNS = File.__struct_fields__ + Cursor.__struct_fields__
_NAMES, _VALUES = ", ".join(_COLUMNS), ", ".join("?" * len(_COLUMNS))


def new_revision() -> int:
    """Return a random revision. With a count, two readers could each take the other's write for its own."""
    return int.from_bytes(os.urandom(7)) + 1


def file_of(row: sqlite3.Row) -> File:
    return File(*(row[name] for name in File.__struct_fields__))


def stamp_of(row: sqlite3.Row) -> Stamp:
    return Stamp(*(row[name] for name in Stamp.__struct_fields__))


def cursor_of(row: sqlite3.Row | None) -> Cursor:
    return Cursor(*(row[name] for name in Cursor.__struct_fields__)) if row else Cursor()


def current(db: Store, root_id: int, name: str) -> sqlite3.Row | None:
    """Return the row of a file's current version, if the store has the file."""
    query = "SELECT * FROM files WHERE root_id = ? AND name = ? AND replaced_at IS NULL"
    row: sqlite3.Row | None = db.execute(query, (root_id, name)).fetchone()
    return row


def by_id(db: Store, file_id: int) -> sqlite3.Row:
    row: sqlite3.Row = db.execute("SELECT * FROM files WHERE id = ?", (file_id,)).fetchone()
    return row


def add(db: Store, file: File, cursor: Cursor, replaced_at: str | None = None) -> int:
    """Add a version of a file, and return its id."""
    insert = f"INSERT INTO files ({_NAMES}, replaced_at) VALUES ({_VALUES}, ?)"
    added = db.execute(insert, (*astuple(file), *astuple(cursor), replaced_at))
    db.execute("DELETE FROM skipped_files WHERE root_id = ? AND path = ?", (file.root_id, file.path))
    return added.lastrowid or 0


def move(db: Store, file_id: int, file: File, cursor: Cursor) -> None:
    db.execute(f"UPDATE files SET ({_NAMES}) = ({_VALUES}) WHERE id = ?", (*astuple(file), *astuple(cursor), file_id))


def retire(db: Store, file_id: int) -> None:
    """Mark a version as one that the file no longer holds, and note which conversation it had."""
    db.execute(
        """UPDATE files SET replaced_at = ?, reader_state = NULL, former_session_id = (
            SELECT session_id FROM transcripts WHERE file_id = files.id AND named_session = '' AND kind IS NOT NULL
        ) WHERE id = ?""",
        (times.now(), file_id),
    )
