"""Deriving a file's rows again from the archive. No source file is opened."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import asdict

from clawgs_store.agents import AGENTS
from clawgs_store.archive import chunks, cursors
from clawgs_store.archive.cursors import Cursor
from clawgs_store.db.connection import Store
from clawgs_store.db.failures import is_store_failure
from clawgs_store.errors import ClawgsError, DamagedArchive
from clawgs_store.ingest import index, transcripts
from clawgs_store.ingest.batches import has_records, reads
from clawgs_store.ingest.parser import Parser
from clawgs_store.ingest.writer import Batch, Writer, writing
from clawgs_store.sources.files import Problem, failure

# Source bytes. This holds the write lock for about a tenth of a second.
TRANSACTION_SIZE = 16 << 20
# What a file, or each session of a shared one, costs beyond its bytes.
FILE_OVERHEAD = 32 << 10


class _IdsMoved(Exception):
    """The new reading gives the id of an earlier event to another one."""


def derive_files(db: Store, files: list[sqlite3.Row], on_commit: Callable[[int], object]) -> list[Problem]:
    """Derive these files again, a few to a transaction. `on_commit` is given the bytes done so far."""
    problems, done, pending = [], 0, files[::-1]
    while pending:
        with writing(db) as writer:
            work = 0
            while pending and work < TRANSACTION_SIZE:
                file = pending.pop()
                held = cursors.by_id(db, file["id"])
                # Another process may have got there first.
                if held and held["reader_version"] == file["reader_version"]:
                    problems += derive_or_report(writer, file["id"])
                done += file["size"]
                work += file["size"] + FILE_OVERHEAD
        on_commit(done)
    return problems


def derive_or_report(writer: Writer, file_id: int) -> list[Problem]:
    """Derive a file again. If that fails its rows stay as they were, and this reader does not try again unasked."""
    db = writer.db
    try:
        derive(writer, file_id)
    except Exception as error:
        if is_store_failure(error):
            raise
        query = """SELECT files.agent, roots.path || '/' || files.path
            FROM files JOIN roots ON roots.id = root_id WHERE files.id = ?"""
        agent, path = db.execute(query, (file_id,)).fetchone()
        if agent in AGENTS:
            db.execute("UPDATE files SET reader_version = ? WHERE id = ?", (-AGENTS[agent].reader_version, file_id))
        return [failure(path, error)]
    return []


def derive(writer: Writer, file_id: int) -> None:
    """Replace a file's rows with what today's reader gives. Events keep their ids if each still names the same one."""
    row = cursors.by_id(writer.db, file_id)
    if row["agent"] not in AGENTS:
        raise ClawgsError(f"this clawgs cannot read {row['agent']}'s files; upgrade it")
    with suppress(_IdsMoved), _savepoint(writer.db):
        _derive(writer, row, keeps_entries=True)
        return
    with _savepoint(writer.db):
        _derive(writer, row, keeps_entries=False)


def _derive(writer: Writer, row: sqlite3.Row, keeps_entries: bool) -> None:
    db, file = writer.db, cursors.file_of(row)
    cursor = Cursor(**asdict(cursors.stamp_of(row)), revision=cursors.new_revision())
    cursor.reader_version = AGENTS[file.agent].reader_version
    if not has_records(file):
        db.execute("UPDATE files SET reader_version = ? WHERE id = ?", (cursor.reader_version, row["id"]))
        return
    writer.clear_rows(row["id"], keeps_entries)
    earlier = _earlier_events(db, row)
    parser = Parser(file, cursor)
    for data, is_last in reads(file, chunks.open_file(db, row["id"])):
        batch = Batch(file, 0, cursor)
        # A read that was cut off had not looked at its last line yet.
        parser.parse(batch, data, is_last and row["disk_size"] >= 0)
        _match_earlier_events(earlier, batch)
        writer.add_rows(row["id"], batch, is_again=keeps_entries)
    if cursor.size != row["size"]:
        raise DamagedArchive("its copy in the store is incomplete. Run `clawgs doctor`.")
    if earlier:
        raise _IdsMoved
    if file.format == "document":
        cursor.tail = row["tail"]
    cursors.move(db, row["id"], file, cursor)
    if row["replaced_at"]:
        writer.mark_replaced(row["id"])


def _earlier_events(db: Store, file: sqlite3.Row) -> dict[tuple[str, int], tuple[int, int]]:
    """Return the uid and text hash of each entry of a file, by its transcript's named session and its place."""
    events: dict[tuple[str, int], tuple[int, int]] = {}
    for transcript in transcripts.of_file(db, file["id"]):
        query = "SELECT id - ?1, uid, text_hash FROM entries WHERE id BETWEEN ?1 AND ?2"
        rows = db.execute(query, (transcript["first_id"], transcript["last_id"]))
        events |= {(transcript["named_session"], place): (uid, text_hash) for place, uid, text_hash in rows}
        if file["replaced_at"]:  # It has gaps, which this reading fills with entries that the index never had.
            index.remove_transcript(db, transcript["id"])
    return events


def _match_earlier_events(earlier: dict[tuple[str, int], tuple[int, int]], batch: Batch) -> None:
    """Take the batch's events out of `earlier`. Each must be the same record as before, or have the same text."""
    for named_session, rows in batch.rows.items() if earlier else ():
        for entry in rows.entries:
            uid, text_hash = earlier.pop((named_session, entry.id), (entry.uid, entry.text_hash))
            if uid != entry.uid and text_hash != entry.text_hash:
                raise _IdsMoved


@contextmanager
def _savepoint(db: Store) -> Iterator[None]:
    db.execute("SAVEPOINT derive")
    try:
        yield
    except BaseException:
        if db.in_transaction:  # A full disk ends it.
            db.execute("ROLLBACK TO derive")
        raise
    finally:
        if db.in_transaction:
            db.execute("RELEASE derive")
