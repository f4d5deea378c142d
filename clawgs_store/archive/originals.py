"""The bytes of a `.zst` as they were on disk. Packing its text again would not give the same file."""

import sqlite3
from collections.abc import Iterator

Piece = tuple[int, bytes]  # Its offset in the file, and its bytes.


def add(db: sqlite3.Connection, file_id: int, piece: Piece) -> None:
    db.execute("INSERT OR REPLACE INTO originals VALUES (?, ?, ?)", (file_id, *piece))


def remove(db: sqlite3.Connection, file_id: int) -> None:
    db.execute("DELETE FROM originals WHERE file_id = ?", (file_id,))


def pieces(db: sqlite3.Connection, file_id: int) -> Iterator[Piece]:
    return map(tuple, db.execute("SELECT start, data FROM originals WHERE file_id = ? ORDER BY start", (file_id,)))


def size(db: sqlite3.Connection, file_id: int) -> int:
    return int(db.execute("SELECT total(length(data)) FROM originals WHERE file_id = ?", (file_id,)).fetchone()[0])
