"""Copying what can be read of a damaged store's archive into a new store, which then needs `rebuild`."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from clawgs_store.agents import AGENTS
from clawgs_store.db import migrations
from clawgs_store.db.failures import explained
from clawgs_store.db.location import side_file_size
from clawgs_store.db.pages import Pages, Record
from clawgs_store.db.store import Store, connect
from clawgs_store.errors import StoreError
from clawgs_store.maintenance.doctor.integrity import archive_faults

# The tables that cannot be derived, by their names in any format.
ARCHIVE_TABLES = (
    *("store", "roots", "files", "chunks", "forgotten"),
    *("sources", "removed_sources", "originals", "repositories", "skipped_files"),
    *("follows", "packed_pieces", "places", "passed_over"),
)
TYPES = {"INTEGER": int, "TEXT": str, "BLOB": bytes}
SCHEMA_ROW = [str, str, str, int]
# A higher id is itself damage. The gap allows for ids that were freed, or were on a lost page.
MOST_TRANSCRIPTS, ID_GAP = 10_000_000, 1000


def salvage(path: str, descriptor: int, target: str) -> list[str]:
    """Fill the empty file `target` from the store at `path`, which is open as `descriptor` and is only read.

    Return a line for each loss.
    """
    log = Path(os.path.realpath(path) + "-wal").read_bytes() if side_file_size(path, "-wal") else b""
    damaged = _DamagedStore(Pages(descriptor, log))
    version = damaged.format(path)
    with explained(target), closing(connect(target, "mode=rw")) as db:
        db.executescript(f"PRAGMA page_size = {migrations.PAGE_SIZE}; PRAGMA journal_mode = MEMORY")
        with db.writing():
            # The rows are copied in their own format, so the ordinary migrations bring them up to date.
            migrations.create_tables(db, version)
            db.execute("DELETE FROM store")
            tables = [table for table in ARCHIVE_TABLES if _columns(db, table)]
            harmed = [table for table in tables if not _copy_table(damaged, db, table)]
            if not damaged.pages.header and not db.execute("SELECT 1 FROM chunks").fetchone():
                raise StoreError(f"{path} is not a clawgs store, or has no archive left. It was not changed.")
            if "files" in harmed:
                _recover_files_from_indexes(damaged, db)
            _restore_references(db)
            migrations.migrate(db, version)
            _skip_used_ids(damaged, db)
            losses = _cut_at_damage(db)
    if harmed:
        losses.append(f"these tables had damaged pages, and may have lost rows: {', '.join(harmed)}")
    if "forgotten" in harmed:
        losses.append("a forgotten session may be imported again if its agent still has it; if so, forget it again")
    return losses


class _DamagedStore:
    def __init__(self, pages: Pages) -> None:
        self.pages = pages
        schema = pages.tree(1)
        if pages.faults:
            schema += pages.unreached(set(schema))
        rows = (record.values for record in pages.records(schema))
        self.root_pages = {row[1]: row[3] for row in rows if list(map(type, row[:4])) == SCHEMA_ROW and row[3]}

    def format(self, path: str) -> int:
        if header := self.pages.header:
            version = int.from_bytes(header[60:64])
            migrations.require_known(path, int.from_bytes(header[68:72]), version)
            return version
        return 4 if "follows" in self.root_pages else migrations.latest_format()

    def records(self, name: str) -> Iterator[Record]:
        return self.pages.records(self.pages.tree(self.root_pages.get(name, 0)))

    @cached_property
    def unreached(self) -> list[int]:
        reached = {number for root in [1, *self.root_pages.values()] for number in self.pages.tree(root)}
        return self.pages.unreached(reached)


def _copy_table(damaged: _DamagedStore, db: Store, table: str) -> bool:
    """Return whether the table was read without a fault. After one, its rows are also sought on unreached pages."""
    columns, faults = _columns(db, table), damaged.pages.faults
    misfits = sum(not _insert(db, table, _as_row(record, columns)) for record in damaged.records(table))
    if damaged.pages.faults == faults and not misfits:
        return True
    for record in damaged.pages.records(damaged.unreached):
        _insert(db, table, _as_row(record, columns))
    return False


def _columns(db: Store, table: str) -> list[sqlite3.Row]:
    return db.execute("SELECT * FROM pragma_table_info(?)", (table,)).fetchall()


def _as_row(record: Record, columns: list[sqlite3.Row]) -> dict[str, Any]:
    """Return a record's values by column, or none if they do not have the columns' types."""
    values = list(record.values)
    if not values or len(values) > len(columns):
        return {}
    if record.rowid is None:  # A table WITHOUT ROWID stores its key first.
        columns = sorted(columns, key=lambda column: column["pk"] or len(columns))
    elif columns[0]["pk"] and values[0] is None:  # An INTEGER PRIMARY KEY is stored as the rowid alone.
        values[0] = record.rowid
    # A row from before a column was added is shorter, and takes that column's default.
    pairs = list(zip(columns, values, strict=False))
    fits = all(value is None or type(value) is TYPES.get(column["type"], type(value)) for column, value in pairs)
    return {column["name"]: value for column, value in pairs} if fits else {}


def _insert(db: Store, table: str, row: dict[str, Any]) -> bool:
    """Return False for a row that is empty or breaks a constraint."""
    statement = f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return bool(row and db.execute(statement, list(row.values())).rowcount)


def _recover_files_from_indexes(damaged: _DamagedStore, db: Store) -> None:
    """The indexes of `files` hold each row's root, path and agent. A rebuild sets the rest."""
    found: dict[int, dict[str, Any]] = defaultdict(dict)
    for (index,) in db.execute("SELECT name FROM pragma_index_list('files')").fetchall():
        names = [row[0] for row in db.execute("SELECT name FROM pragma_index_info(?)", (index,))]
        for record in damaged.records(index):
            found[record.values[-1]] |= dict(zip([*names, "id"], record.values, strict=False))
    zeros = {column["name"]: 0 for column in _columns(db, "files") if column["notnull"] and not column["dflt_value"]}
    for row in found.values():
        if row.get("agent") in AGENTS and "path" in row:
            source = AGENTS[row["agent"]].source(row["path"])
            kind = {"format": source.format if source else "lines", "role": source.role if source else "transcript"}
            _insert(db, "files", zeros | kind | row)


def _restore_references(db: Store) -> None:
    """Make up the `store` row and any root that was lost, and leave out the rows that belong to nothing."""
    db.execute("DELETE FROM store WHERE rowid > 1")
    db.execute(
        """INSERT INTO store (id)
        SELECT coalesce((SELECT store_id FROM roots ORDER BY id LIMIT 1), lower(hex(randomblob(8))))
        WHERE NOT EXISTS (SELECT 1 FROM store)"""
    )
    db.execute(
        """INSERT INTO roots (id, store_id, host, agent, path) SELECT root_id, 'lost', '', agent, '/lost-' || root_id
        FROM files WHERE root_id NOT IN (SELECT id FROM roots) GROUP BY root_id"""
    )
    for table in ARCHIVE_TABLES:
        names = {column["name"] for column in _columns(db, table)}
        if "root_id" in names and table != "files":
            db.execute(f"DELETE FROM {table} WHERE root_id NOT IN (SELECT id FROM roots WHERE store_id != 'lost')")
        if "file_id" in names:
            db.execute(f"DELETE FROM {table} WHERE file_id NOT IN (SELECT id FROM files)")


def _skip_used_ids(damaged: _DamagedStore, db: Store) -> None:
    """Keep an event's id from coming to name other text, even if the count of transcripts was lost."""
    ids = (record.rowid or 0 for record in damaged.records("transcripts"))
    highest = max((number for number in ids if number < MOST_TRANSCRIPTS), default=0)
    db.execute("UPDATE store SET last_transcript_id = max(last_transcript_id, ?) + ?", (highest, ID_GAP))


def _cut_at_damage(db: Store) -> list[str]:
    """Keep each file up to its first missing or damaged chunk. If its agent still has it, an import reads the rest."""
    losses = []
    for fault in list(archive_faults(db)):
        file = {"id": fault.file_id, "end": fault.offset}
        db.execute("DELETE FROM chunks WHERE file_id = :id AND start >= :end", file)
        db.execute("DELETE FROM originals WHERE file_id = :id", file)
        db.execute("UPDATE files SET size = :end, disk_size = -1 WHERE id = :id", file)
        db.execute("DELETE FROM files WHERE id = :id AND size = 0", file)
        saved = f"only its first {fault.offset:,} bytes were" if fault.offset else "it could not be"
        losses.append(f"{fault.path}: {saved} saved")
    return losses
