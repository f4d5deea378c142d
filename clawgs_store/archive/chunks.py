"""Every byte that was read, as zstd chunks inside the database."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import zstandard

from clawgs_store.errors import StoreError

CHUNK_SIZE = 1 << 20
# A hash table that fits the processor's nearest cache is a tenth faster than the level's own, and packs 3% less.
COMPRESSION = zstandard.ZstdCompressionParameters.from_level(2, source_size=CHUNK_SIZE, hash_log=14, write_checksum=1)
# A followed file arrives a line at a time, and lines packed alone take nearly three times the room.
SMALL_CHUNK, SMALL_CHUNKS_TO_JOIN = 32 << 10, 32
END = 2**63 - 1


class Chunk(NamedTuple):
    start: int
    size: int
    data: bytes


def pack(start: int, data: bytes) -> list[Chunk]:
    compress = zstandard.ZstdCompressor(compression_params=COMPRESSION).compress
    view = memoryview(data)
    pieces = ((offset, view[offset : offset + CHUNK_SIZE]) for offset in range(0, len(data), CHUNK_SIZE))
    return [Chunk(start + offset, len(piece), compress(piece)) for offset, piece in pieces]


def append(db: sqlite3.Connection, file_id: int, chunks: list[Chunk]) -> None:
    _insert(db, file_id, chunks)
    if chunks and chunks[0].start and chunks[-1].size < SMALL_CHUNK:
        last = db.execute(
            "SELECT start, size FROM chunks WHERE file_id = ? ORDER BY start DESC LIMIT ?",
            (file_id, SMALL_CHUNKS_TO_JOIN),
        ).fetchall()
        if (
            len(last) == SMALL_CHUNKS_TO_JOIN
            and sum(size for _, size in last) < CHUNK_SIZE
            and last[-1][1] < SMALL_CHUNK
        ):
            start = last[-1][0]
            joined = pack(start, read(db, file_id, start))
            db.execute("DELETE FROM chunks WHERE file_id = ? AND start >= ?", (file_id, start))
            _insert(db, file_id, joined)


def _insert(db: sqlite3.Connection, file_id: int, chunks: list[Chunk]) -> None:
    db.executemany(
        "INSERT INTO chunks (file_id, start, size, data) VALUES (?, ?, ?, ?)", [(file_id, *chunk) for chunk in chunks]
    )


def stream(db: sqlite3.Connection, file_id: int, start: int = 0, end: int = END) -> Iterator[bytes]:
    """A file's bytes from `start` to `end`, a chunk at a time. No read stays open between chunks."""
    while (
        start < end
        and (chunk := _chunk_at(db, file_id, start))
        and (piece := chunk[1][start - chunk[0] : end - chunk[0]])
    ):
        yield piece
        start += len(piece)


def read(db: sqlite3.Connection, file_id: int, start: int = 0, end: int = END) -> bytes:
    return b"".join(stream(db, file_id, start, end))


def lines_backwards(db: sqlite3.Connection, file_id: int, size: int) -> Iterator[bytes]:
    """A file's lines from the last to the first. The first one given is what follows the last newline."""
    pieces: list[bytes] = []
    while size and (chunk := _chunk_at(db, file_id, size - 1)):
        first, *lines = chunk[1][: size - chunk[0]].split(b"\n")
        for line in reversed(lines):
            yield b"".join([line, *reversed(pieces)])
            pieces = []
        pieces.append(first)
        size = chunk[0]
    yield b"".join(reversed(pieces))


def _chunk_at(db: sqlite3.Connection, file_id: int, position: int) -> tuple[int, bytes] | None:
    row = db.execute(
        "SELECT start, data FROM chunks WHERE file_id = ? AND start <= ? ORDER BY start DESC LIMIT 1",
        (file_id, position),
    ).fetchone()
    try:
        return (row[0], zstandard.decompress(row[1])) if row else None
    except zstandard.ZstdError as error:
        raise StoreError(f"the archive of file {file_id} is damaged at byte {row[0]}. Run `clawgs doctor`.") from error
