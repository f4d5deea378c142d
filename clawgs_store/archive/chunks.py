"""Every byte that was read, as zstd chunks inside the database.

Where a file cannot be made again from its chunks, its original is kept too: a `.zst` as it was on disk, and the last
good version of a document, compressed.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import BinaryIO, NamedTuple

import zstandard

from clawgs_store.archive import forgotten
from clawgs_store.db.connection import Store
from clawgs_store.errors import DamagedArchive
from clawgs_store.utils.streams import stream_of

CHUNK_SIZE = 1 << 20
# With tables half their usual size, level 3 is as quick as level 2 and saves 3% more.
COMPRESSION = zstandard.ZstdCompressionParameters.from_level(
    3, source_size=CHUNK_SIZE, hash_log=16, chain_log=15, min_match=6, write_checksum=1
)
# A followed file arrives a line at a time, and lines compressed alone take nearly three times the room.
SMALL_CHUNK, SMALL_CHUNKS_TO_JOIN = 32 << 10, 32
# A tenth smaller, for five times the work. Higher levels take ten times as long again to gain little.
IDLE_LEVEL = 9
END = 2**63 - 1


class Chunk(NamedTuple):
    start: int
    size: int  # Before compression.
    data: bytes


def compress(start: int, data: bytes) -> list[Chunk]:
    """Cut the bytes that begin at offset `start` of a file into chunks."""
    compressor = zstandard.ZstdCompressor(compression_params=COMPRESSION)
    view = memoryview(data)
    pieces = ((offset, view[offset : offset + CHUNK_SIZE]) for offset in range(0, len(data), CHUNK_SIZE))
    return [Chunk(start + offset, len(piece), compressor.compress(piece)) for offset, piece in pieces]


def append(db: sqlite3.Connection, file_id: int, chunks: list[Chunk]) -> None:
    """Add chunks to a file, and join its last ones if they are many and small."""
    _insert(db, file_id, chunks)
    if not chunks or not chunks[0].start or chunks[-1].size >= SMALL_CHUNK:
        return
    query = "SELECT start, size FROM chunks WHERE file_id = ? ORDER BY start DESC LIMIT ?"
    last = db.execute(query, (file_id, SMALL_CHUNKS_TO_JOIN)).fetchall()
    start, first_size = last[-1]
    if len(last) == SMALL_CHUNKS_TO_JOIN and sum(size for _, size in last) < CHUNK_SIZE and first_size < SMALL_CHUNK:
        replace(db, file_id, start, read(db, file_id, start))


def replace(db: sqlite3.Connection, file_id: int, start: int, data: bytes) -> None:
    """Put these bytes in the place of a file's chunks from `start` on."""
    db.execute("DELETE FROM chunks WHERE file_id = ? AND start >= ?", (file_id, start))
    _insert(db, file_id, compress(start, data))


def truncate(db: sqlite3.Connection, file_id: int, size: int) -> None:
    """Keep only a file's first bytes. Unlike `replace`, this can cut inside a chunk."""
    start, data = _chunk_at(db, file_id, size)
    replace(db, file_id, start, data[: size - start])


def overwrite_start(db: sqlite3.Connection, file_id: int, data: bytes) -> None:
    """Put these bytes in the place of as many at a file's start. Only the chunks that hold them are written."""
    start = 0
    while start < len(data) and (held := _chunk_at(db, file_id, start)[1]):
        new = data[start : start + len(held)]
        db.execute("DELETE FROM chunks WHERE file_id = ? AND start = ?", (file_id, start))
        _insert(db, file_id, compress(start, new + held[len(new) :]))
        start += len(held)


def recompress_some(db: Store, count: int = 4) -> None:
    """Compress the next few chunks harder, once that many wait. New history takes the room that this frees."""
    query = """SELECT id, start, size, data FROM chunks
        WHERE id > (SELECT last_recompressed FROM store) ORDER BY id LIMIT ?"""
    compressor, smaller = zstandard.ZstdCompressor(IDLE_LEVEL, write_checksum=True), []
    rows = db.execute(query, (count,)).fetchall()
    if len(rows) < count:
        return
    for chunk_id, *chunk in rows:
        with suppress(DamagedArchive):
            smaller.append((compressor.compress(_decompress(Chunk(*chunk))), chunk_id, chunk[-1]))
    with db.writing():
        # One may have been replaced meanwhile.
        db.executemany("UPDATE chunks SET data = ?1 WHERE id = ?2 AND data = ?3 AND length(?1) < length(?3)", smaller)
        db.execute("UPDATE store SET last_recompressed = ?", (rows[-1]["id"],))


def _insert(db: sqlite3.Connection, file_id: int, chunks: list[Chunk]) -> None:
    db.executemany(
        "INSERT INTO chunks (file_id, start, size, data) VALUES (?, ?, ?, ?)", [(file_id, *chunk) for chunk in chunks]
    )


def pieces(db: sqlite3.Connection, file_id: int, start: int = 0, end: int = END) -> Iterator[bytes]:
    """Yield a file's bytes from `start` to `end`, a chunk at a time. No read stays open between chunks."""
    while start < end:
        chunk_start, data = _chunk_at(db, file_id, start)
        piece = data[start - chunk_start : end - chunk_start]
        if not piece:
            return
        yield piece
        start += len(piece)


def read(db: sqlite3.Connection, file_id: int, start: int = 0, end: int = END) -> bytes:
    return b"".join(pieces(db, file_id, start, end))


def open_file(db: sqlite3.Connection, file_id: int, start: int = 0) -> BinaryIO:
    """Open an archived file as if it were on disk."""
    return stream_of(pieces(db, file_id, start))


def begins(
    stream: BinaryIO, db: sqlite3.Connection, file_id: int, start: int = 0, end: int = END, is_shared: bool = False
) -> bool:
    """Tell whether a stream goes on with these archived bytes. If so, it is left just after them.

    In a shared file, a line that `forget` has blanked on either side matches any line of its length.
    """
    for held in pieces(db, file_id, start, end):
        data = stream.read(len(held))
        if data == held:
            continue
        if not (_differ_only_in_blanks(data, held) if is_shared else _is_blanked(db, file_id) and matches(data, held)):
            return False
    return True


def _is_blanked(db: sqlite3.Connection, file_id: int) -> bool:
    file = db.execute("SELECT session_id FROM files WHERE id = ?", (file_id,)).fetchone()
    return bool(file) and forgotten.has_subagent_of(db, file[0])


def matches(data: bytes, held: bytes) -> bool:
    """Tell whether these are the archived bytes, but for any JSON objects that `forget` has blanked in those."""
    if data == held or len(data) != len(held):
        return data == held
    blanked = bytearray(data)
    for blank in re.finditer(rb"(?:\{|\A) +(?:\}|\Z)", held):
        blanked[blank.start() : blank.end()] = blank[0]
    return blanked == held


def _differ_only_in_blanks(one: bytes, other: bytes) -> bool:
    lines = zip(one.split(b"\n"), other.split(b"\n"), strict=False)
    alike = (a == b or (len(a) == len(b) and not (a.strip(b" ") and b.strip(b" "))) for a, b in lines)
    return len(one) == len(other) and all(alike)


def lines_backwards(db: sqlite3.Connection, file_id: int, size: int) -> Iterator[bytes]:
    """Yield a file's lines from the last to the first. The first one given is what follows the last newline."""
    parts: list[bytes] = []
    while size:
        chunk_start, data = _chunk_at(db, file_id, size - 1)
        first, *lines = data[: size - chunk_start].split(b"\n")
        for line in reversed(lines):
            yield b"".join([line, *reversed(parts)])
            parts = []
        parts.append(first)
        size = chunk_start
    yield b"".join(reversed(parts))


def _chunk_at(db: sqlite3.Connection, file_id: int, position: int) -> tuple[int, bytes]:
    """Return the start and the bytes of the last chunk that starts at or before a position."""
    query = "SELECT start, size, data FROM chunks WHERE file_id = ? AND start <= ? ORDER BY start DESC LIMIT 1"
    row = db.execute(query, (file_id, position)).fetchone()
    return (row[0], _decompress(Chunk(*row))) if row else (0, b"")


@lru_cache(1)  # Records that are read in turn are mostly in one chunk.
def _decompress(chunk: Chunk) -> bytes:
    try:
        # The size is checked first, since a damaged header could ask for any amount of memory.
        if zstandard.frame_content_size(chunk.data) != chunk.size:
            raise zstandard.ZstdError("wrong size")
        return zstandard.decompress(chunk.data)
    except (zstandard.ZstdError, TypeError) as error:
        where = f"its copy in the store is damaged at byte {chunk.start:,}"
        raise DamagedArchive(f"{where}. Run `clawgs doctor`.") from error


def original(db: sqlite3.Connection, file_id: int) -> Iterator[tuple[int, bytes]]:
    """Yield the pieces of a file's original, each with its offset. Together they are a zstd file."""
    return map(tuple, db.execute("SELECT start, data FROM originals WHERE file_id = ? ORDER BY start", (file_id,)))


def add_to_original(db: sqlite3.Connection, file_id: int, start: int, data: bytes) -> None:
    """Add a piece. The first one replaces the original that was there."""
    if not start:
        remove_original(db, file_id)
    db.execute("INSERT OR REPLACE INTO originals VALUES (?, ?, ?)", (file_id, start, data))


def remove_original(db: sqlite3.Connection, file_id: int) -> None:
    db.execute("DELETE FROM originals WHERE file_id = ?", (file_id,))
