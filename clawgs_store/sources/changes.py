"""What every kind of source gives: for each file in the archive, the bytes to add to it."""

import io
import sqlite3
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from clawgs_store.archive import chunks, logs
from clawgs_store.archive.cursors import File, Stamp
from clawgs_store.db.connection import Store
from clawgs_store.errors import DamagedArchive
from clawgs_store.sources.files import Job

# A quick job compares a log of this size or more only with the last records.
LONG_LOG = 128 << 10


class Change(Struct):
    file: File
    held: sqlite3.Row | None  # The file's current version in the store, as it was when this was worked out.
    stamp: Stamp
    data: BinaryIO = io.BytesIO()
    length: int = sys.maxsize  # Bytes of `data` beyond this belong to a later stamp.
    starts_over: bool = False  # The file no longer holds what we archived, so `data` begins a new version.
    revises: bool = False  # It changes earlier records, so the file's rows must be derived again.
    original: BinaryIO | None = None  # See `archive.chunks`.
    is_torn: bool = False  # A document that is not valid JSON just now.
    warning: str | None = None


def file_for(job: Job) -> File:
    source = job.source
    return File(job.root_id, job.agent, source.name, source.format, source.role, source.session_id, job.path)


def quick_change(
    db: Store, file: File, held: sqlite3.Row | None, stamp: Stamp, recent: Callable[[], list[tuple[str, Any]]]
) -> Change | None:
    """Return what a long log gains, if the header and the last records show that it has only grown.

    The stamp is left without a ctime, so the next job that is not quick compares every record.
    """
    if not held or held["format"] != file.format or held["size"] < LONG_LOG:
        return None
    records = recent()
    has_unique_keys = len(dict(records)) == len(records)
    with suppress(DamagedArchive):
        new = logs.appended(chunks.read(db, held["id"]), logs.encode(records)) if has_unique_keys else None
        if new is not None:
            return Change(file, held, replace(stamp, ctime_ns=0), io.BytesIO(logs.lines(new)))
    return None


def change_to_log(
    db: Store, file: File, held: sqlite3.Row | None, stamp: Stamp, records: Iterable[tuple[str, Any]]
) -> Change:
    """Compare an agent's records with their log, and return the lines that the log lacks."""
    change, current, logged = Change(file, held, stamp), logs.encode(records), {}
    if held:
        try:
            logged = logs.replay(chunks.read(db, held["id"])) if held["format"] == file.format else {}
        except DamagedArchive as error:
            change.warning = str(error)
        # With none of its records left but a header, it was emptied or is now another conversation.
        is_emptied = len(logged) > 1 and current.keys().isdisjoint(list(logged)[1:])
        if is_emptied or (held["size"] and not logged):
            change.starts_over, logged = True, {}
    new = logs.changes(logged, current)
    change.data, change.revises = io.BytesIO(logs.lines(new)), not new.keys().isdisjoint(logged)
    return change
