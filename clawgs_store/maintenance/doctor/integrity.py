"""Whether the database, its index and its archive are whole."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import zstandard

from clawgs_store.db.store import Store, connect
from clawgs_store.maintenance.doctor.findings import Finding, Item
from clawgs_store.maintenance.restore import has_sound_original
from clawgs_store.utils.text import counted, megabytes

RESCUE = (
    "Stop `clawgs watch` and `serve`, and run `clawgs rebuild`. It saves every session whose archive is intact, and "
    "keeps the damaged file. If it reports losses, `clawgs merge` a backup."
)
_FILES = """SELECT files.id, size, disk_size, roots.path || '/' || files.path AS path
    FROM files JOIN roots ON roots.id = root_id"""


class ArchiveFault(NamedTuple):
    file_id: int
    path: str
    offset: int  # The bytes before this are sound.
    detail: str


def has_sound_pages(db: Store, check: str = "integrity_check") -> bool:
    return not _page_faults(db, check)


def pages(db: Store) -> Finding:
    if faults := _page_faults(db, "integrity_check"):
        return Finding("error", "SQLite finds the file damaged", RESCUE, [Item(None, fault) for fault in faults])
    return Finding("ok", "SQLite finds the file sound")


def _page_faults(db: Store, check: str) -> list[str]:
    lines = [line for row in db.execute(f"PRAGMA main.{check}") for line in row[0].splitlines()]
    # From SQLite 3.44 this also looks into the search index, which has a check and a remedy of its own.
    return [line for line in lines if not re.search(r"^ok$|^\*\*\*|fts5", line, re.IGNORECASE)]


def index(db: Store) -> Finding:
    """Run FTS5's own check on a temporary copy of the store, since it is an INSERT and would hold the write lock.

    The index cannot be copied alone: Apple's SQLite lets no statement write the tables behind it.
    """
    names = db.execute("SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING fts5 (%'").fetchall()
    with closing(connect("")) as copy:
        db.backup(copy)
        try:
            for (name,) in names:
                copy.execute(f'INSERT INTO "{name}" ("{name}", rank) VALUES (\'integrity-check\', 1)')
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT_VTAB:
                raise
            advice = "Run `clawgs rebuild`. Nothing is lost."
            return Finding("error", "the search index does not match the text", advice)
    return Finding("ok", "the search index matches the text")


def chunks(db: Store) -> Finding:
    if faults := [Item(fault.path, fault.detail, fault.offset) for fault in archive_faults(db)]:
        advice = "No other file is harmed. Get each back with `clawgs restore ID --db BACKUP --to DIR`, and import DIR."
        return Finding("error", f"the archive of {counted(len(faults), 'file')} is damaged", advice, faults)
    # A read that is part-way has yet to store the original, and a file that sessions share never does.
    compressed = db.execute(
        f"{_FILES} WHERE files.path GLOB '*.zst' AND format != 'opaque' AND session_id != '' AND disk_size >= 0"
    ).fetchall()
    if unsound := [Item(file["path"], "its text is whole") for file in compressed if not has_sound_original(db, file)]:
        summary = f"the compressed form of {counted(len(unsound), 'file')} is damaged or missing"
        return Finding("warning", summary, "No text is lost: `clawgs restore` writes these uncompressed.", unsound)
    size = db.execute("SELECT coalesce(sum(size), 0) FROM files").fetchone()[0]
    return Finding("ok", f"all {megabytes(size)} decompress and match their checksums")


def archive_faults(db: Store) -> Iterator[ArchiveFault]:
    """Yield the first fault in the archive of each file that has one."""
    for file in db.execute(f"{_FILES} ORDER BY files.id").fetchall():
        end, detail = 0, ""
        query = "SELECT start, size, data FROM chunks WHERE file_id = ? ORDER BY 1"
        for start, size, data in db.execute(query, (file["id"],)):
            if start != end:
                detail = f"the next chunk starts at byte {start}"
            elif not _decompresses_to(size, data):
                detail = "a chunk does not decompress to the bytes that were stored"
            if detail:
                break
            end += size
        if detail or end != file["size"]:
            detail = detail or f"the chunks end here, but {file['size']} bytes were read"
            yield ArchiveFault(file["id"], file["path"], end, detail)


def _decompresses_to(size: int, data: bytes) -> bool:
    try:
        # The size comes first, since a damaged header could ask for any amount of memory.
        return zstandard.frame_content_size(data) == size and len(zstandard.decompress(data)) == size
    except (zstandard.ZstdError, TypeError):
        return False
