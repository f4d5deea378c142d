"""From a change in a source to the batches that store it. All of this is done outside the write lock."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

from msgspec.structs import asdict, replace

from clawgs_store.agents import AGENTS
from clawgs_store.archive import chunks, cursors, logs
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError
from clawgs_store.ingest.blanking import may_hold_forgotten, without_forgotten
from clawgs_store.ingest.parser import MAX_RECORD, Parser
from clawgs_store.ingest.writer import Batch
from clawgs_store.sources.changes import Change

READ_SIZE = 4 << 20
# A file that sessions share makes about this many times as many rows per byte, so it is read in smaller pieces.
SHARED_DENSITY = 8


def has_records(file: File) -> bool:
    """Tell whether a reader reads this file. A database is read through the logs of its sessions."""
    return file.format != "opaque" and (file.format, file.role) != ("database", "side")


def reads(file: File, stream: BinaryIO, length: int = sys.maxsize) -> Iterator[tuple[bytes, bool]]:
    """Yield up to `length` bytes in the pieces that a parser takes, each with whether it is the last."""
    if file.format in logs.FORMATS:
        yield stream.read(), True
        return
    read_size, is_last = READ_SIZE if file.session_id else READ_SIZE // SHARED_DENSITY, False
    while not is_last:
        wanted = max(0, min(read_size, length))
        data = stream.read(wanted)
        length -= len(data)
        is_last = len(data) < wanted or length <= 0
        yield data, is_last


def batches(db: Store, change: Change, archive_only: bool = False, snapshot_only: bool = False) -> Iterator[Batch]:
    """Yield the batches of a change. There is always one.

    If the file's rows cannot simply be added to, the batches hold only its bytes and leave its `reader_version` at 0.
    """
    file, stream, cursor = change.file, change.data, _cursor_for(change, archive_only)
    parser = None
    if cursor.reader_version and has_records(file) and not change.is_torn:
        has_unended = 0 < cursor.size - cursor.line_start <= MAX_RECORD
        unended = chunks.read(db, change.held["id"], cursor.line_start) if change.held and has_unended else b""
        parser = Parser(file, cursor, unended, snapshot_only)
    if may_hold_forgotten(db, file):
        stream = without_forgotten(db, file, stream, is_growing=True, reader_state=cursor.reader_state)
        change.original = None  # It would keep what is blanked.

    def finished(batch: Batch, is_last: bool) -> Batch:
        cursor.revision = cursors.new_revision()
        stamp = change.stamp if is_last else replace(change.stamp, disk_size=-1, ctime_ns=0)
        batch.cursor = replace(cursor, **asdict(stamp))
        return batch

    starts_over = change.starts_over
    for data, is_last in reads(file, stream, change.length):
        batch = Batch(file, cursor.revision, cursor, starts_over, chunks.compress(cursor.size, data))
        if parser:
            parser.parse(batch, data, is_last)
        else:
            cursor.size += len(data)
        starts_over = False
        # The read is not over until the original is in too, so a kill in between loses nothing.
        yield finished(batch, is_last and not change.original)
    if change.original:
        start = change.original.seek(0)
        for data, is_last in reads(file, change.original):
            yield finished(Batch(file, cursor.revision, cursor, original=(start, data)), is_last)
            start += len(data)


def _cursor_for(change: Change, archive_only: bool) -> Cursor:
    """Return where a change goes on from."""
    cursor, version = cursors.cursor_of(change.held), AGENTS[change.file.agent].reader_version
    if cursor.reader_version > version:
        raise ClawgsError("a newer clawgs has read this file. Upgrade clawgs-store, and restart what is still running.")
    if change.starts_over or not change.held:
        cursor = Cursor(revision=cursor.revision, reader_version=version)
    if archive_only or change.revises or cursor.reader_version != version:
        cursor.reader_version = 0
    if change.is_torn or change.file.format == "document":
        cursor.tail = "malformed" if change.is_torn else None
    return cursor
