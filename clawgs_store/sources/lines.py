"""Files that grow at their end: JSON lines, plain text, and bytes that are only archived."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from clawgs_store.agents import AGENTS
from clawgs_store.agents.peek import unpacked
from clawgs_store.archive import chunks, cursors, forgotten
from clawgs_store.archive.cursors import Stamp
from clawgs_store.db.connection import Store
from clawgs_store.errors import DamagedArchive
from clawgs_store.sources.changes import Change, file_for
from clawgs_store.sources.files import Job, size_and_times

# A quick job compares this much at each end of what we hold.
SPOT_CHECK = 64 << 10


def changes(db: Store, job: Job) -> Iterator[Change]:
    """Yield what the file has gained. If it no longer starts with what we hold, all of it is a new version."""
    file = file_for(job)
    with open(job.full_path, "rb") as raw:
        if AGENTS[job.agent].overwrites_first_line:
            _take_first_line(db, job, raw)
        with db.reading():
            held = cursors.current(db, job.root_id, file.name)
            # Taken after the cursor, so that a file is never shorter than what another process has read of it.
            stat = os.fstat(raw.fileno())
            stamp = Stamp(*size_and_times(stat), stat.st_ino & sys.maxsize)
            if _is_unchanged(held, job, stamp) or forgotten.has_file(db, file, stamp.mtime_ns, is_new=not held):
                return
            change = Change(file, held, stamp, text_of(raw, file.format, job.path))
            is_plain = change.data is raw
            if held and not _skip_what_is_held(db, change, held, may_skip=job.is_quick and is_plain):
                raw.seek(0)
                change.data, change.starts_over = text_of(raw, file.format, job.path), True
        if is_plain:
            change.length = stat.st_size - raw.tell()
        elif file.session_id:  # A shared file's original would keep what is blanked in its text.
            change.original = raw
        yield change


def _take_first_line(db: Store, job: Job, raw: BinaryIO) -> None:
    """If only the first line of what we hold was written over, do the same to our copy, which stays one version."""
    line, held = raw.readline(SPOT_CHECK), cursors.current(db, job.root_id, job.source.name)
    with suppress(DamagedArchive):  # The comparison that follows reports it.
        ours = chunks.read(db, held["id"], 0, len(line)) if held and job.source.role == "transcript" else b""
        is_replaced = ours != line and ours.find(b"\n") == line.find(b"\n") > 0
        if held and is_replaced and held["size"] > len(line) and chunks.begins(raw, db, held["id"], len(line)):
            with db.writing():
                chunks.overwrite_start(db, held["id"], line)
    raw.seek(0)


def text_of(raw: BinaryIO, file_format: str, path: str) -> BinaryIO:
    """Return what the archive keeps of a file. A tool's output stays as it is, whatever its name."""
    return raw if file_format == "opaque" else unpacked(raw, path)


def _is_unchanged(held: sqlite3.Row | None, job: Job, stamp: Stamp) -> bool:
    if not held or (held["path"], held["disk_size"], held["mtime_ns"]) != (job.path, stamp.disk_size, stamp.mtime_ns):
        return False
    return bool(held["ctime_ns"] == stamp.ctime_ns or (job.is_quick and not held["ctime_ns"]))


def _skip_what_is_held(db: Store, change: Change, held: sqlite3.Row, may_skip: bool) -> bool:
    """Read past the bytes that we hold, and tell whether the file still has them."""
    size, stream, is_shared = held["size"], change.data, not held["session_id"]
    has_only_grown = change.stamp.inode == held["inode"] and change.stamp.disk_size > size
    try:
        if may_skip and has_only_grown and size > 2 * SPOT_CHECK:
            if not chunks.begins(stream, db, held["id"], 0, SPOT_CHECK, is_shared):
                return False
            if not chunks.begins(stream, db, held["id"], stream.seek(size - SPOT_CHECK), size, is_shared):
                return False
            change.stamp.ctime_ns = 0
            return True
        return chunks.begins(stream, db, held["id"], 0, size, is_shared)
    except DamagedArchive as error:
        change.warning = f"{error} The file was archived again."
        return False
