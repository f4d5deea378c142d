"""Where reading stands in each file. A cursor moves with its bytes and rows, and only from the value that was read."""

import os
import sqlite3

from msgspec import Struct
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


class Cursor(Struct):
    """The columns of `files` that a read changes. The migration explains each."""

    disk_size: int = -1
    mtime_ns: int = 0
    ctime_ns: int = 0
    inode: int = 0
    revision: int = 0
    size: int = 0
    line_start: int = 0
    applied_until: int = 0
    records: int = 0
    malformed: int = 0
    tail: str | None = None
    memory: bytes | None = None


_CURSOR = ", ".join(Cursor.__struct_fields__)
_CURSOR_SLOTS = ", ".join("?" * len(Cursor.__struct_fields__))


def new_revision() -> int:
    """Random, not counted: two readers that both count from one value would each take the other's write for its own."""
    return int.from_bytes(os.urandom(7)) + 1


def file_of(row: sqlite3.Row) -> File:
    return File(*(row[name] for name in File.__struct_fields__))


def current(db: Store, root_id: int, name: str) -> tuple[int | None, Cursor]:
    """The id and cursor of a file's current version; None and a cursor at the start if it is new."""
    row = db.execute(
        f"SELECT id, {_CURSOR} FROM files WHERE root_id = ? AND name = ? AND replaced_at IS NULL", (root_id, name)
    ).fetchone()
    return (row[0], Cursor(*row[1:])) if row else (None, Cursor())


def add(db: Store, file: File, cursor: Cursor) -> int:
    columns = ", ".join(File.__struct_fields__)
    values = (*astuple(file), *astuple(cursor))
    added = db.execute(f"INSERT INTO files ({columns}, {_CURSOR}) VALUES ({', '.join('?' * len(values))})", values)
    db.execute("DELETE FROM skipped_files WHERE root_id = ? AND path = ?", (file.root_id, file.path))
    return added.lastrowid or 0


def move(db: Store, file_id: int, path: str, cursor: Cursor, missing: bool = False) -> None:
    db.execute(
        f"UPDATE files SET ({_CURSOR}) = ({_CURSOR_SLOTS}), path = ?, missing = ? WHERE id = ?",
        (*astuple(cursor), path, missing, file_id),
    )


def retire(db: Store, file_id: int) -> None:
    """Keep the bytes of a version that the file no longer holds. Call it while the version still has its rows."""
    db.execute(
        """UPDATE files SET replaced_at = ?, memory = NULL, former_session_id = (
            SELECT session_id FROM transcripts WHERE file_id = files.id AND slot = '' AND kind IS NOT NULL
        ) WHERE id = ?""",
        (times.now(), file_id),
    )
