"""Deriving all rows and the index again from the archive. No source file is opened."""

from typing import NamedTuple

from clawgs_store.db.connection import Store
from clawgs_store.db.migrations import Progress
from clawgs_store.ingest import index, prices, tables
from clawgs_store.ingest.derive import TRANSACTION_SIZE, derive_or_report
from clawgs_store.ingest.writer import writing
from clawgs_store.sources.files import Problem


class Rebuilt(NamedTuple):
    size: int  # The bytes that were read.
    problems: list[Problem]  # The files that could not be derived, and keep the rows that they had.


def rebuild(db: Store, progress: Progress = lambda done, total: None) -> Rebuilt:
    """Replace all derived rows and the index.

    It is one transaction, so a kill changes nothing and readers have the old rows until the new ones are whole.
    """
    problems = []
    with writing(db) as writer:
        index.clear(db)
        db.execute("DELETE FROM sessions")
        db.execute("DELETE FROM transcripts WHERE file_id NOT IN (SELECT id FROM files)")
        tables.delete_orphans(db)
        files = db.execute("SELECT id, size FROM files ORDER BY id").fetchall()
        total, done, indexed = sum(size for _, size in files), 0, 0
        for file_id, size in files:
            problems += derive_or_report(writer, file_id)
            writer.note_file(file_id)
            done += size
            if done - indexed >= TRANSACTION_SIZE:
                writer.finish()
                indexed = done
                progress(done, total)
    prices.refresh(db)
    db.shrink_wal()
    progress(total, total)
    return Rebuilt(total, problems)
