"""Whether the database, its index and its archive are whole."""

import re
import sqlite3
from collections.abc import Iterator

import zstandard

from clawgs_store.db.connection import Store
from clawgs_store.maintenance.doctor.findings import Finding, Item
from clawgs_store.maintenance.restore import has_packed_bytes
from clawgs_store.utils.text import counted, megabytes

START_AGAIN = (
    "Stop `clawgs watch` and `serve`, and move the store aside with its -wal and -shm files. Keep them: they may hold "
    "the only copy of old sessions. Put your last backup in its place, if you have one, and run `clawgs import`."
)
_INDEX_TABLES = ("data", "idx", "docsize", "config")


def pages(db: Store) -> Finding:
    faults = [line for row in db.execute("PRAGMA main.integrity_check") for line in row[0].splitlines()]
    # From SQLite 3.44 this also looks into the index, which has a check and a remedy of its own.
    faults = [fault for fault in faults if not re.search(r"^ok$|^\*\*\*|fts5", fault, re.IGNORECASE)]
    if faults:
        return Finding("error", "SQLite finds the file damaged", START_AGAIN, [Item(None, fault) for fault in faults])
    return Finding("ok", "SQLite finds the file sound")


def index(db: Store) -> Finding:
    """FTS5's own check is an INSERT, which would hold the write lock throughout. So it runs on a temporary copy."""
    db.execute("CREATE TEMP VIEW content AS SELECT id, text FROM main.searchable_texts")
    definition = db.execute("SELECT sql FROM main.sqlite_schema WHERE name = 'events_fts'").fetchone()[0]
    db.execute(definition.replace("events_fts", "temp.blank", 1).replace("searchable_texts", "content"))
    try:
        for table in _INDEX_TABLES:
            db.execute(f"DELETE FROM temp.blank_{table}")
            db.execute(f"INSERT INTO temp.blank_{table} SELECT * FROM main.events_fts_{table}")
        # Under a new name FTS5 opens it afresh, and forgets that it was empty.
        db.execute("ALTER TABLE temp.blank RENAME TO copy")
        db.execute("INSERT INTO temp.copy (copy, rank) VALUES ('integrity-check', 1)")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT_VTAB:
            raise
        return Finding("error", "the search index does not match the text", "Run `clawgs rebuild`. Nothing is lost.")
    return Finding("ok", "the search index matches the text")


def chunks(db: Store) -> Finding:
    files = db.execute(
        """SELECT files.id, size, roots.path || '/' || files.path AS path
        FROM files JOIN roots ON roots.id = root_id ORDER BY files.id"""
    ).fetchall()
    faults = [fault for file in files for fault in _faults_in(db, *file)]
    if faults:
        damaged = counted(len({fault.path for fault in faults}), "file")
        return Finding("error", f"the archive of {damaged} is damaged", START_AGAIN, faults)
    if unsound := [Item(file["path"], "its text is whole") for file in _packed(db) if not has_packed_bytes(db, file)]:
        summary = f"the packed form of {counted(len(unsound), 'file')} is damaged or missing"
        return Finding("warning", summary, "No text is lost: `clawgs restore` writes these unpacked.", unsound)
    return Finding("ok", f"all {megabytes(sum(file['size'] for file in files))} unpack and match their checksums")


def _packed(db: Store) -> list[sqlite3.Row]:
    """A read that is part-way has yet to store the packed form, and a shared file never does."""
    return db.execute(
        """SELECT files.id, size, disk_size, roots.path || '/' || files.path AS path
        FROM files JOIN roots ON roots.id = root_id
        WHERE files.path GLOB '*.zst' AND format != 'opaque' AND session_id != '' AND disk_size >= 0"""
    ).fetchall()


def _faults_in(db: Store, file_id: int, file_size: int, path: str) -> Iterator[Item]:
    end = 0
    for start, size, data in db.execute(
        "SELECT start, size, data FROM chunks WHERE file_id = ? ORDER BY 1", (file_id,)
    ):
        if start != end:
            yield Item(path, f"the next chunk starts at byte {start:,}", end)
        if not _unpacks_to(size, data):
            yield Item(path, "a chunk does not unpack to the bytes that were stored", start)
        end = start + size
    if end != file_size:
        yield Item(path, f"the chunks end here, but {file_size:,} bytes were read", end)


def _unpacks_to(size: int, data: bytes) -> bool:
    try:
        # The size comes first, since a damaged header could ask for any amount of memory.
        return zstandard.frame_content_size(data) == size and len(zstandard.decompress(data)) == size
    except (zstandard.ZstdError, TypeError):
        return False
