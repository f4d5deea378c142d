"""Writing batches: the bytes, the rows and the cursor of each, all in one transaction."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import asdict

from clawgs_store.archive import chunks as archive
from clawgs_store.archive import cursors, forgotten, originals
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.db.connection import Store
from clawgs_store.ingest import cwd_hints, duplicates, external_outputs, fallbacks, projects, sessions
from clawgs_store.ingest.inserts import insert
from clawgs_store.ingest.rows import Rows
from clawgs_store.utils.event_ids import id_range

_ID_RANGE_TABLES = {
    "entries": "id",
    "texts": "id",
    "calls": "id",
    "call_edits": "call",
    "call_commits": "call",
    "relative_paths": "call",
    "external_outputs": "entry_id",
    "responses": "id",
    "actions": "id",
}
_TRANSCRIPT_TABLES = ("pull_request_links", "rewinds", "signals", "checks", "kin")
_FILE_TABLES = ("damage", "unknown_records", "cwd_hints")

_UPSERT_TRANSCRIPT = """
INSERT INTO transcripts (
    file_id, slot, file_key, session_id, kind, parent_session_id, forked_from, cwd, git_branch, title, title_rank,
    last_activity_at, copied_until, continues_at, folder, fallback
)
SELECT
    files.id, :slot,
    :base_name || printf(' %06d %d ', files.copy_rank, roots.store_id != (SELECT id FROM store))
        || roots.store_id || roots.path || '/' || files.name
        || iif(:fallback IS NULL, '', printf(' %012d', files.id)),
    :session_id, :kind, :parent_session_id, :forked_from, :cwd, :git_branch, :title, :title_rank, :last_activity_at,
    :copied_until, :continues_at, :folder, :fallback
FROM files JOIN roots ON roots.id = files.root_id WHERE files.id = :file_id
ON CONFLICT (file_id, slot) DO UPDATE SET
    session_id = :session_id,
    kind = coalesce(:kind, kind),
    parent_session_id = coalesce(:parent_session_id, parent_session_id),
    forked_from = coalesce(:forked_from, forked_from),
    cwd = coalesce(cwd, :cwd),
    git_branch = coalesce(:git_branch, git_branch),
    title = coalesce(:title, title),
    title_rank = coalesce(:title_rank, title_rank),
    last_activity_at = nullif(max(coalesce(:last_activity_at, ''), coalesce(last_activity_at, '')), ''),
    copied_until = :copied_until,
    continues_at = :continues_at
RETURNING id
"""

# A rewind is on the live path if the walk back from the last one reaches it.
_WALK_REWINDS = """
WITH RECURSIVE live (position) AS (
    SELECT max(position) FROM rewinds WHERE transcript_id = :id
    UNION
    SELECT (SELECT max(position) FROM rewinds WHERE transcript_id = :id AND position < r.target)
    FROM live JOIN rewinds AS r ON r.transcript_id = :id AND r.position = live.position
)
UPDATE rewinds SET on_live_path = position IN (SELECT position FROM live WHERE position IS NOT NULL)
WHERE transcript_id = :id
"""


class Batch(Struct):
    """A stretch of one file, ready to be written."""

    file: File
    follows: int  # The revision that it was read from; 0 for a new file.
    cursor: Cursor
    starts_over: bool = False  # The file no longer holds the bytes that we archived, so this is a new version.
    chunks: list[archive.Chunk] = []
    packed_piece: originals.Piece | None = None  # These come after all of a packed file's text.
    rows: dict[str, Rows] = {}  # By slot.
    damage: list[tuple[int, str]] = []
    unknown: dict[str, int] = {}
    folders: dict[str, str] = {}


@contextmanager
def writing(db: Store) -> Iterator["Writer"]:
    with db.writing():
        yield (writer := Writer(db))
        writer.finish()


class Writer:
    """The work of one transaction. `finish` must come last."""

    def __init__(self, db: Store) -> None:
        self.db = db
        self.grown: set[int] = set()
        self.sessions: set[str] = set()
        self.folders: set[str] = set()

    def write(self, batch: Batch) -> bool:
        """False if another process moved the file's cursor first."""
        db, file = self.db, batch.file
        file_id, held = cursors.current(db, file.root_id, file.name)
        if held.revision != batch.follows:
            return False
        if not file_id and forgotten.has_file(db, file, batch.cursor.mtime_ns):
            return True
        if "" in batch.rows and forgotten.has_session(db, batch.rows[""].about):
            self._turn_away(batch, None if batch.starts_over else file_id)
            return True
        if file_id and batch.starts_over:
            cursors.retire(db, file_id)
            self.remove_rows(file_id, is_replaced=True)
            file_id = None
        if file_id:
            cursors.move(db, file_id, file.path, batch.cursor)
            if batch.packed_piece:
                originals.add(db, file_id, batch.packed_piece)
            else:
                originals.remove(db, file_id)
        else:
            file_id = cursors.add(db, file, batch.cursor)
        archive.append(db, file_id, batch.chunks)
        self.add_rows(file_id, batch)
        return True

    def _turn_away(self, batch: Batch, file_id: int | None) -> None:
        """Its records show a file to be of a forgotten session. What came in before they did goes too."""
        db, file, about = self.db, batch.file, batch.rows[""].about
        forgotten.add(db, "session", [about.session_id])
        forgotten.add_file(db, file, batch.cursor.mtime_ns, about.kind == "main")
        early = "SELECT id FROM files WHERE id = ? OR session_id = ? AND role = 'side' AND ?"
        for (early_id,) in db.execute(early, (file_id, file.session_id, about.kind == "main")).fetchall():
            db.execute("PRAGMA secure_delete = ON")
            self.remove_file(early_id)

    def add_rows(self, file_id: int, batch: Batch) -> None:
        db, file = self.db, batch.file
        for slot, rows in batch.rows.items():
            if new := fallbacks.without_held(db, file_id, rows) if slot and rows.about.fallback else rows:
                self._add_transcript_rows(file_id, file, slot, new)
        for name, cwd in batch.folders.items():
            db.execute("INSERT OR REPLACE INTO cwd_hints VALUES (?, ?, ?)", (name, file_id, cwd))
            self.folders.add(name)
        if file.format == "opaque" and batch.cursor.disk_size >= 0:
            external_outputs.fill(db, file.name)
        if batch.damage:
            db.executemany("INSERT OR REPLACE INTO damage VALUES (?, ?, ?)", [(file_id, *row) for row in batch.damage])
        if batch.unknown:
            db.executemany(
                "INSERT INTO unknown_records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
                [(file_id, *row) for row in batch.unknown.items()],
            )

    def _add_transcript_rows(self, file_id: int, file: File, slot: str, rows: Rows) -> None:
        db, about = self.db, rows.about
        before = db.execute(
            "SELECT session_id, copied_until, cwd FROM transcripts WHERE file_id = ? AND slot = ?", (file_id, slot)
        ).fetchone()
        names = asdict(about) | {"file_id": file_id, "slot": slot, "base_name": os.path.basename(file.name)}
        [(transcript_id,)] = db.execute(_UPSERT_TRANSCRIPT, names).fetchall()
        for name, values in rows.tables.items():
            insert(db, name, transcript_id, values)
        if about.cwd:
            self.sessions.update(projects.note_place(db, about.cwd))
        if about.folder:
            first_call = min((row[0] for row in rows.tables.get("relative_paths", ())), default=None)
            self.sessions.update(cwd_hints.settle(db, transcript_id, first_call))
        if "rewinds" in rows.tables:
            db.execute(_WALK_REWINDS, {"id": transcript_id})
        for _, file_name in rows.tables.get("external_outputs", ()):
            external_outputs.fill(db, file_name)
        is_recast = before is not None and (
            tuple(before) != (about.session_id, about.copied_until, before[2] or about.cwd)
            or "revised_entries" in rows.tables
        )
        if is_recast or "entries" in rows.tables or "responses" in rows.tables:
            self.grown.add(transcript_id)
            if not about.fallback:
                self._settle_copies(transcript_id, rows, is_recast)
        self.sessions.update([about.session_id, *(before[:1] if before else ())])

    def _settle_copies(self, transcript_id: int, rows: Rows, is_recast: bool) -> None:
        self.sessions.update(duplicates.settle(self.db, transcript_id, rows, is_recast))
        first, last = id_range(transcript_id)
        first_new = rows.tables["entries"][0][0] if "entries" in rows.tables and not is_recast else 0
        self.sessions.update(fallbacks.twins_of(self.db, first + first_new, last))

    def remove_rows(self, file_id: int, is_replaced: bool = False) -> None:
        """Remove all that was derived from a file. Its bytes and its cursor stay.

        If a new version replaces it, a shared file's stand-ins stay too: the lines that it lost may be the only copy.
        """
        db = self.db
        derived = db.execute(
            """SELECT id, session_id, first_id, last_id, indexed_until FROM transcripts
            WHERE file_id = ? AND NOT (? AND slot != '' AND fallback IS NOT NULL)""",
            (file_id, is_replaced),
        ).fetchall()
        self.folders.update(row[0] for row in db.execute("SELECT name FROM cwd_hints WHERE file_id = ?", (file_id,)))
        for transcript_id, session_id, first_id, last_id, indexed_until in derived:
            kin = duplicates.kin_of(db, transcript_id)
            self.sessions.update(fallbacks.twins_of(db, first_id, last_id))
            db.execute(
                """INSERT INTO events_fts (events_fts, rowid, text)
                SELECT 'delete', id, text FROM searchable_texts WHERE id BETWEEN ? AND ?""",
                (first_id, indexed_until),
            )
            for table, column in _ID_RANGE_TABLES.items():
                db.execute(f"DELETE FROM {table} WHERE {column} BETWEEN ? AND ?", (first_id, last_id))
            for table in _TRANSCRIPT_TABLES:
                db.execute(f"DELETE FROM {table} WHERE transcript_id = ?", (transcript_id,))
            db.execute("DELETE FROM transcripts WHERE id = ?", (transcript_id,))
            self.sessions.update([session_id, *duplicates.release(db, transcript_id, kin)])
        for table in _FILE_TABLES:
            db.execute(f"DELETE FROM {table} WHERE file_id = ?", (file_id,))

    def remove_file(self, file_id: int) -> None:
        self.remove_rows(file_id)
        self.db.execute("DELETE FROM chunks WHERE file_id = ?", (file_id,))
        originals.remove(self.db, file_id)
        self.db.execute("DELETE FROM files WHERE id = ?", (file_id,))

    def remove_all_rows(self) -> None:
        self.db.execute("INSERT INTO events_fts (events_fts) VALUES ('delete-all')")
        for table in (*_ID_RANGE_TABLES, *_TRANSCRIPT_TABLES, *_FILE_TABLES, "transcripts", "sessions"):
            self.db.execute(f"DELETE FROM {table}")

    def finish(self) -> None:
        for name in self.folders:
            for transcript_id in cwd_hints.transcripts_in(self.db, name):
                self.sessions.update(cwd_hints.settle(self.db, transcript_id))
        fallbacks.settle(self.db, self.sessions)
        sessions.refresh(self.db, self.sessions)
        if self.grown:
            self._index(json.dumps(sorted(self.grown)))
        self.grown, self.sessions, self.folders = set(), set(), set()

    def _index(self, transcript_ids: str) -> None:
        # One statement, in id order: FTS5 starts a new segment at each statement and at each step back.
        self.db.execute(
            """INSERT INTO events_fts (rowid, text)
            SELECT s.id, s.text FROM json_each(?) AS grown
            CROSS JOIN transcripts AS t ON t.id = grown.value
            CROSS JOIN searchable_texts AS s ON s.id BETWEEN max(t.first_id, t.indexed_until + 1) AND t.last_id""",
            (transcript_ids,),
        )
        self.db.execute(
            """UPDATE transcripts
            SET indexed_until = coalesce((SELECT max(id) FROM entries WHERE id BETWEEN first_id AND last_id), 0)
            WHERE id IN (SELECT value FROM json_each(?))""",
            (transcript_ids,),
        )
