"""Reading one file on from its cursor."""

import operator
import os
import sys
from collections.abc import Callable, Iterator
from typing import BinaryIO

from clawgs_store.agents.peek import unpacked
from clawgs_store.archive import chunks as archive
from clawgs_store.archive import cursors, forgotten
from clawgs_store.archive.blanking import is_same_but_for_blanks, without_forgotten
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.db.connection import Store
from clawgs_store.ingest.parser import MAX_RECORD, Parser
from clawgs_store.ingest.writer import Batch
from clawgs_store.sources.scan import Job, stamp_of

READ_SIZE = 4 << 20
# A file that sessions share makes about this many times as many rows per byte, so it is read in smaller pieces.
SHARED_DENSITY = 8
# When a file has only grown, this much at each end of what we hold is compared with it.
SPOT_CHECK = 64 << 10


def read_batches(db: Store, job: Job) -> Iterator[Batch]:
    """The batches that bring the store up to the file as it was when opened. Raises `OSError` if it cannot be read."""
    source = job.source
    file = File(job.root_id, job.agent, source.name, source.format, source.role, source.session_id, job.path)
    with open(job.full_path, "rb") as raw:
        with db.reading():
            file_id, cursor = cursors.current(db, job.root_id, source.name)
            # Taken after the cursor, so that a file is never shorter than what another process has read of it.
            stat = os.fstat(raw.fileno())
            has_moved = db.execute("SELECT 1 FROM files WHERE id = ? AND path != ?", (file_id, job.path)).fetchone()
            if stamp_of(stat) == (cursor.disk_size, cursor.mtime_ns, cursor.ctime_ns) and not has_moved:
                return
            if forgotten.has_file(db, file, stat.st_mtime_ns, is_new=not file_id):
                return
            stream = text_of(raw, file.format, job.path)
            has_blanks = not file.session_id and not forgotten.is_empty(db)
            is_same = is_same_but_for_blanks if has_blanks else operator.eq
            may_skip = stream is raw and _inode(stat) == cursor.inode and stat.st_size > cursor.size
            starts_over = file_id is not None and not begins_with_archive(
                db, file_id, cursor.size, stream, is_same, may_skip
            )
            if starts_over:
                raw.seek(0)
                stream, cursor = text_of(raw, file.format, job.path), Cursor(revision=cursor.revision)
            if has_blanks:
                stream = without_forgotten(db, file, stream, is_growing=True)
            parser = parser_at(db, file, file_id, cursor)
        # Bytes past the size that we saw belong to a later stamp.
        remaining = stat.st_size - cursor.size if stream is raw else sys.maxsize
        batches = parse(parser, stream, remaining)
        # A shared file's packed bytes would keep what is blanked in its text.
        if stream is not raw and file.session_id:
            batches = _then_packed(batches, parser, raw)
        for batch, is_last in batches:
            batch.starts_over, starts_over = starts_over, False
            after = batch.cursor
            after.disk_size, after.mtime_ns, after.ctime_ns = stamp_of(stat) if is_last else (-1, stat.st_mtime_ns, 0)
            after.inode = _inode(stat)
            yield batch


def text_of(raw: BinaryIO, file_format: str, path: str) -> BinaryIO:
    """What the archive keeps of a file. A tool's output stays as it is, whatever its name."""
    return raw if file_format == "opaque" else unpacked(raw, path)


def _then_packed(batches: Iterator[tuple[Batch, bool]], parser: Parser, raw: BinaryIO) -> Iterator[tuple[Batch, bool]]:
    """The read is not over until the packed bytes are in too, so a kill in between loses nothing."""
    yield from ((batch, False) for batch, _ in batches)
    raw.seek(0)
    is_last = False
    while not is_last:
        batch = parser.batch(b"", is_last=False)
        batch.packed_piece = raw.tell(), raw.read(READ_SIZE)
        is_last = len(batch.packed_piece[1]) < READ_SIZE
        yield batch, is_last


def parser_at(db: Store, file: File, file_id: int | None, cursor: Cursor) -> Parser:
    has_unended = 0 < cursor.size - cursor.line_start <= MAX_RECORD
    unended = archive.read(db, file_id, cursor.line_start, cursor.size) if file_id and has_unended else b""
    return Parser(file, cursor, unended)


def parse(parser: Parser, stream: BinaryIO, remaining: int = sys.maxsize) -> Iterator[tuple[Batch, bool]]:
    """Batches with their chunks, each with whether it is the last. There is always one."""
    read_size = READ_SIZE if parser.file.session_id else READ_SIZE // SHARED_DENSITY
    while True:
        start, wanted = parser.cursor.size, max(0, min(read_size, remaining))
        data = stream.read(wanted)
        remaining -= len(data)
        is_last = len(data) < wanted or remaining <= 0
        batch = parser.batch(data, is_last)
        batch.chunks = archive.pack(start, data)
        yield batch, is_last
        if is_last:
            return


def _inode(stat: os.stat_result) -> int:
    return stat.st_ino & sys.maxsize


def begins_with_archive(
    db: Store,
    file_id: int,
    size: int,
    stream: BinaryIO,
    is_same: Callable[[bytes, bytes], bool] = operator.eq,
    may_skip: bool = False,
) -> bool:
    """Whether the file still starts with the bytes that we hold. If so, the stream is left just after them."""
    spans = [(0, SPOT_CHECK), (size - SPOT_CHECK, size)] if may_skip and size > 2 * SPOT_CHECK else [(0, size)]
    for start, end in spans:
        if start:
            stream.seek(start)
        if not all(is_same(stream.read(len(piece)), piece) for piece in archive.stream(db, file_id, start, end)):
            return False
    return True
