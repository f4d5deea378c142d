"""Deriving rows again from the archive. No source file is opened."""

import sqlite3

from clawgs_store.archive import cursors
from clawgs_store.archive.cursors import Cursor
from clawgs_store.archive.streams import archived
from clawgs_store.db.connection import Store
from clawgs_store.errors import StoreError
from clawgs_store.ingest import prices
from clawgs_store.ingest.catch_up import Progress
from clawgs_store.ingest.intake import TRANSACTION_SIZE
from clawgs_store.ingest.parser import Parser
from clawgs_store.ingest.writer import Writer, writing
from clawgs_store.sources.lines import READ_SIZE


def rebuild(db: Store, progress: Progress = lambda done, total: None) -> int:
    """Replace all derived rows and the index. Returns the bytes that were read.

    It is one transaction, so a kill changes nothing and readers have the old rows until the new ones are whole.
    Going file by file would let others write, but would have to trust the rows and the index that it replaces.
    """
    with writing(db) as writer:
        writer.remove_all_rows()
        # The earlier versions of a shared file still give rows.
        files = db.execute("SELECT * FROM files WHERE replaced_at IS NULL OR session_id = '' ORDER BY id").fetchall()
        total, done, indexed = sum(file["size"] for file in files), 0, 0
        for file in files:
            derive(writer, file)
            done += file["size"]
            if done - indexed >= TRANSACTION_SIZE:
                writer.finish()
                indexed = done
                progress(done, total)
    prices.refresh(db)
    db.shrink_wal()
    progress(total, total)
    return total


def derive_again(writer: Writer, file_ids: list[int]) -> None:
    for file_id in file_ids:
        writer.remove_rows(file_id)
    for file_id in sorted(file_ids):
        derive(writer, writer.db.execute("SELECT * FROM files WHERE id = ?", (file_id,)).fetchone())


def derive(writer: Writer, row: sqlite3.Row) -> None:
    """Add the rows of a file that has none, and set its cursor to what today's reader would have left."""
    db = writer.db
    parser = Parser(cursors.file_of(row), Cursor(row["disk_size"], row["mtime_ns"], row["ctime_ns"], row["inode"]))
    stream = archived(db, row["id"])
    while True:
        data = stream.read(READ_SIZE)
        is_last = len(data) < READ_SIZE
        # A read that was cut off had not looked at its last line yet.
        writer.add_rows(row["id"], parser.batch(data, is_last and row["disk_size"] >= 0))
        if is_last:
            break
    if parser.cursor.size != row["size"]:
        raise StoreError(f"the archive of {row['path']} is incomplete, so nothing was changed. Run `clawgs doctor`.")
    if row["replaced_at"]:
        writer.remove_rows(row["id"], is_replaced=True)
    else:
        cursors.move(db, row["id"], row["path"], parser.cursor, row["missing"])
