"""Writing batches: the bytes, the rows and the cursor of each, all in one transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from clawgs_store.archive import chunks, cursors, forgotten
from clawgs_store.archive.chunks import Chunk
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.db.connection import Store
from clawgs_store.facts import About
from clawgs_store.ingest import (
    active_time,
    cwd_hints,
    external_outputs,
    index,
    origins,
    projects,
    sessions,
    tables,
    transcripts,
    versions,
)
from clawgs_store.ingest.duplicates import Duplicates
from clawgs_store.ingest.rows import Rows
from clawgs_store.utils.event_ids import id_range

_FILE_TABLES = ("damage", "unknown_records", "cwd_hints")
# The sessions with a made-up id whose prompts these entries repeat.
_TWIN_SESSIONS = """
SELECT DISTINCT t.session_id FROM prompt_twins CROSS JOIN transcripts AS t ON t.id = fallback_transcript_id
WHERE original_id BETWEEN ? AND ? AND t.fallback = 'prompts'
"""


class Batch(Struct):
    """A stretch of one file, ready to be written."""

    file: File
    read_from: int  # The revision that it was read from; 0 for a new file.
    cursor: Cursor
    starts_over: bool = False  # It begins a new version of the file.
    chunks: list[Chunk] = []
    original: tuple[int, bytes] | None = None  # A piece and its offset. These come after all of the file's chunks.
    rows: dict[str, Rows] = {}  # By the session that the records name, or '' for the file's own.
    removed: list[int] = []  # The positions of records that the agent has removed.
    damage: list[tuple[int, str]] = []
    unknown: dict[str, int] = {}
    cwd_hints: dict[str, str] = {}


@contextmanager
def writing(db: Store) -> Iterator["Writer"]:
    with db.writing():
        writer = Writer(db)
        yield writer
        writer.finish()


class Writer:
    """The work of one transaction. `finish` must come last."""

    def __init__(self, db: Store) -> None:
        self.db = db
        self._reset()

    def _reset(self) -> None:
        self.changed_transcripts: set[int] = set()
        self.changed_sessions: set[str] = set()
        self.changed_folders: set[str] = set()
        self.names: set[str] = set()
        self.duplicates = Duplicates(self.db)

    def write(self, batch: Batch) -> bool:
        """Write a batch, unless its session is forgotten. Return False if another process moved the cursor first."""
        db, file = self.db, batch.file
        held = cursors.current(db, file.root_id, file.name)
        if (held["revision"] if held else 0) != batch.read_from:
            return False
        if not held and forgotten.has_file(db, file, batch.cursor.mtime_ns):
            return True
        if "" in batch.rows and self._is_forgotten(batch.rows[""].about, file.root_id):
            self._turn_away(batch, held["id"] if held and not batch.starts_over else None)
            return True
        if not held and not file.session_id and forgotten.has_hints(db, batch.cwd_hints):
            forgotten.add_file(db, file, batch.cursor.mtime_ns, is_main=False)
            return True
        if held and batch.starts_over:
            cursors.retire(db, held["id"])
            self.mark_replaced(held["id"])
        if held and not batch.starts_over:
            file_id = held["id"]
            cursors.move(db, file_id, replace(file, first_host=held["first_host"]), batch.cursor)
            if held["missing"] != file.missing:
                self.note_file(file_id)
            if not batch.original and file.format != "document":
                chunks.remove_original(db, file_id)
        else:
            file_id = cursors.add(db, file, batch.cursor)
        chunks.append(db, file_id, batch.chunks)
        if batch.original:
            chunks.add_to_original(db, file_id, *batch.original)
        self.add_rows(file_id, batch)
        return True

    def _is_forgotten(self, about: About, root_id: int) -> bool:
        """Tell whether this is a forgotten session, its subagent, or a newly met old one of a forgotten project."""
        db = self.db
        if forgotten.is_empty(db):
            return False
        if forgotten.when(db, about.session_id) or forgotten.when(db, about.parent_session_id):
            return True
        hint = db.execute("SELECT cwd FROM cwd_hints WHERE name = ?", (about.folder,)).fetchone()
        cwd = about.cwd or (hint[0] if hint else None)
        is_met = """SELECT 1 FROM transcripts
            WHERE session_id = ? AND cwd IS NOT NULL AND last_activity_at IS NOT NULL"""
        if not about.last_activity_at or db.execute(is_met, (about.session_id,)).fetchone():
            return False
        folders = [forgotten.agent_folder(root_id, about.folder), cwd, cwd and projects.place_of(cwd).repository]
        return forgotten.has_folder(db, folders, about.last_activity_at)

    def _turn_away(self, batch: Batch, file_id: int | None) -> None:
        """Forget a file whose records show it to be of a forgotten session, with what came in before they did."""
        db, file, about = self.db, batch.file, batch.rows[""].about
        forgotten.add(db, "session", [about.session_id])
        forgotten.add_file(db, file, batch.cursor.mtime_ns, about.kind == "main")
        early = "SELECT id FROM files WHERE id = ? OR session_id = ? AND role = 'side' AND ?"
        for (early_id,) in db.execute(early, (file_id, file.session_id, about.kind == "main")).fetchall():
            self.remove_file(early_id)

    def add_rows(self, file_id: int, batch: Batch, is_again: bool = False) -> None:
        """Add what was derived from a batch. With `is_again`, its entries may be there from an earlier reading."""
        db = self.db
        for named_session, rows in batch.rows.items():
            # A subagent that is nested in its parent's file may have been forgotten alone.
            if named_session and rows.about.parent_session_id and forgotten.when(db, named_session):
                continue
            transcript_id = self._add_to_transcript(file_id, batch.file, named_session, rows, is_again)
            if batch.removed:
                update = f"UPDATE entries SET removed = 1 WHERE id BETWEEN ? AND ? AND position IN {tables.LIST}"
                db.execute(update, (*id_range(transcript_id), tables.listed(batch.removed)))
        for name, cwd in batch.cwd_hints.items():
            db.execute("INSERT OR REPLACE INTO cwd_hints VALUES (?, ?, ?)", (name, file_id, cwd))
            self.changed_folders.add(name)
        if batch.file.format == "opaque" and batch.cursor.disk_size >= 0:
            external_outputs.fill(db, batch.file.name)
        if batch.damage:
            db.executemany("INSERT OR REPLACE INTO damage VALUES (?, ?, ?)", [(file_id, *row) for row in batch.damage])
        if batch.unknown:
            db.executemany(
                "INSERT INTO unknown_records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
                [(file_id, *row) for row in batch.unknown.items()],
            )

    def _add_to_transcript(self, file_id: int, file: File, named_session: str, rows: Rows, is_again: bool) -> int:
        db, about = self.db, rows.about
        held = transcripts.find(db, file_id, named_session)
        if held and _changes_order(held, about):
            self._release(held)
            self.duplicates.note_rows(held["id"])
        elif held and rows.revised_texts:
            # The result of each edit revises its call, so this must not take time with the whole transcript.
            first_revised = held["first_id"] + min(text.id for text in rows.revised_texts)
            self.duplicates.note_revised(held["id"], first_revised)
            self._note_twins(first_revised, held["last_id"])
        transcript_id = transcripts.save(db, held, file_id, file, named_session, about)
        tables.insert(db, transcript_id, rows, is_again)
        self.names.update(rows.names)
        if about.cwd:
            self.changed_sessions.update(projects.note_place(db, about.cwd, about.remote))
        for directory in {commit.directory for commit in rows.facts.commits}:
            if directory and not directory.startswith(("$", "~")):
                self.changed_sessions.update(projects.note_place(db, directory))
        if about.folder:
            first_call = min((path.call for path in rows.relative_paths), default=None)
            self.changed_sessions.update(cwd_hints.apply(db, transcript_id, first_call))
        for output in rows.facts.external_outputs:
            external_outputs.fill(db, output.file_name)
        if rows.entries or rows.responses:
            self.duplicates.note_new(transcript_id, rows)
        if rows.entries and not about.fallback:
            first_id, last_id = id_range(transcript_id)
            self._note_twins(first_id + rows.entries[0].id, last_id)
        self.changed_transcripts.add(transcript_id)
        self.changed_sessions.add(about.session_id)
        return transcript_id

    def _release(self, transcript: sqlite3.Row) -> None:
        """Note that a transcript's rows are about to go or to change."""
        self.duplicates.release(transcript["id"])
        active_time.start_over(self.db, transcript["id"])
        self._note_twins(transcript["first_id"], transcript["last_id"])
        self.changed_sessions.add(transcript["session_id"])

    def _note_twins(self, first_id: int, last_id: int) -> None:
        if self.db.execute("SELECT 1 FROM transcripts WHERE fallback = 'prompts' LIMIT 1").fetchone():
            self.changed_sessions.update(row[0] for row in self.db.execute(_TWIN_SESSIONS, (first_id, last_id)))

    def note_file(self, file_id: int) -> None:
        """Note that what the store knows of a file has changed, and so its sessions may have."""
        for transcript in transcripts.of_file(self.db, file_id):
            self.changed_transcripts.add(transcript["id"])
            self.changed_sessions.add(transcript["session_id"])

    def mark_replaced(self, file_id: int) -> None:
        """Keep the rows of a version that its file no longer holds. `finish` drops those that a later version has."""
        for transcript in transcripts.of_file(self.db, file_id):
            self._release(transcript)
            self.duplicates.note_rows(transcript["id"])
            self.changed_transcripts.add(transcript["id"])
            tables.delete(self.db, transcript["id"], tables.SNAPSHOT)
            self.db.execute("UPDATE entries SET removed = 1 WHERE id BETWEEN ? AND ?", id_range(transcript["id"]))
            transcripts.place_earlier_version(self.db, transcript["id"])
        for table in ("damage", "unknown_records"):
            self.db.execute(f"DELETE FROM {table} WHERE file_id = ?", (file_id,))

    def clear_rows(self, file_id: int, keeps_entries: bool = False) -> None:
        """Remove what was derived from a file. Entries may be kept, with their ids, for a new reading to write over."""
        db = self.db
        for transcript in transcripts.of_file(db, file_id):
            has_entries = db.execute("SELECT 1 FROM entries WHERE id BETWEEN ? AND ?", id_range(transcript["id"]))
            if not (keeps_entries and has_entries.fetchone()):
                self.remove_transcript(transcript)
                continue
            self._release(transcript)
            tables.delete(db, transcript["id"], tables.BY_ENTRY | tables.SNAPSHOT | tables.OTHERS)
            db.execute(
                "UPDATE entries SET removed = 0 WHERE id BETWEEN ? AND ? AND removed", id_range(transcript["id"])
            )
            index.remove_turns(db, transcript["id"])
            transcripts.clear(db, transcript["id"])
        hinted = db.execute("SELECT name FROM cwd_hints WHERE file_id = ?", (file_id,))
        self.changed_folders.update(row[0] for row in hinted)
        for table in _FILE_TABLES:
            db.execute(f"DELETE FROM {table} WHERE file_id = ?", (file_id,))

    def remove_transcript(self, transcript: sqlite3.Row) -> None:
        self._release(transcript)
        index.remove_transcript(self.db, transcript["id"])
        tables.delete(self.db, transcript["id"], tables.ALL)
        self.db.execute("DELETE FROM transcripts WHERE id = ?", (transcript["id"],))

    def remove_rows_from(self, transcript: sqlite3.Row, start: int) -> None:
        """Remove the end of a transcript that is too long for one transaction. `remove_transcript` must follow."""
        self.duplicates.release(transcript["id"], start)
        self._note_twins(start, transcript["last_id"])
        index.remove_transcript(self.db, transcript["id"], start)
        tables.delete(self.db, transcript["id"], tables.ALL, start)

    def remove_file(self, file_id: int) -> None:
        self.clear_rows(file_id)
        chunks.replace(self.db, file_id, 0, b"")
        chunks.remove_original(self.db, file_id)
        self.db.execute("DELETE FROM files WHERE id = ?", (file_id,))

    def finish(self) -> None:
        """Do the work that is cheaper once for all batches: versions, duplicates, sessions and the index."""
        db = self.db
        self._drop_superseded()
        for name in self.changed_folders:
            for transcript_id in cwd_hints.transcripts_in(db, name):
                self.changed_sessions.update(cwd_hints.apply(db, transcript_id))
        changed = self.changed_sessions | self.duplicates.flag(self.changed_sessions)
        origins.approve_plans(db, changed)
        sessions.refresh(db, changed | origins.nested_subagents(db, changed))
        index.add_new_entries(db, self.changed_transcripts)
        index.add_names(db, self.names)
        self._reset()

    def _drop_superseded(self) -> None:
        db = self.db
        for transcript_id, superseded, renamed, has_others in versions.overlaps(db, self.changed_transcripts):
            transcript = db.execute("SELECT * FROM transcripts WHERE id = ?", (transcript_id,)).fetchone()
            if not has_others:
                self.remove_transcript(transcript)
            elif superseded:
                self._release(transcript)
                index.remove_transcript(db, transcript_id)
                tables.delete_entries(db, superseded)
                tables.delete_responses(db, renamed)  # The others give way by their keys.
                transcripts.place_earlier_version(db, transcript_id)
                self.changed_transcripts.add(transcript_id)


def _changes_order(held: sqlite3.Row, about: About) -> bool:
    """Tell whether a new statement changes which copy of a transcript's earlier rows counts."""
    is_first_cwd = bool(about.cwd and not held["cwd"])
    return is_first_cwd or (held["session_id"], held["copied_until"]) != (about.session_id, about.copied_until)
