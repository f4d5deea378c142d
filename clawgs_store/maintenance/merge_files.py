"""Where one file of another store goes in this one.

It lands under a root of its own, which keeps that store's id and host and which no scan touches. A file whose bytes are
already here, under any root, is skipped, so merging twice or both ways adds nothing.
"""

import io
import os
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import asdict, replace

from clawgs_store.agents.base import SourceFile
from clawgs_store.archive import chunks, cursors, logs
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError
from clawgs_store.ingest import moves
from clawgs_store.ingest.batches import batches, reads
from clawgs_store.ingest.blanking import may_hold_forgotten, without_forgotten
from clawgs_store.ingest.derive import FILE_OVERHEAD, derive_or_report
from clawgs_store.ingest.intake import write_and_derive
from clawgs_store.ingest.writer import Writer
from clawgs_store.sources.changes import Change
from clawgs_store.sources.files import Job, Problem
from clawgs_store.utils import times

# A copy of this store has its id. What the copy has gained goes under that id with this ending.
COPY = "-copy"

THEIR_FILES = """
SELECT files.*, store_id, host, roots.agent AS root_agent, roots.path AS root, coalesce(former_session_id, (
    SELECT session_id FROM transcripts WHERE file_id = files.id AND named_session = '' AND kind IS NOT NULL
)) AS holder
FROM files JOIN roots ON roots.id = root_id
WHERE NOT (format = 'database' AND role = 'side') ORDER BY files.id
"""


class _Place(NamedTuple):
    root: tuple[str, str, str]  # Its store's id, agent and path.
    held: sqlite3.Row | None  # Our current version of the file under that root.
    is_earlier: bool  # Theirs has been replaced, there or here.
    rivals: list[sqlite3.Row]


class FileMerger:
    """Merges rows of `THEIR_FILES`."""

    def __init__(self, writer: Writer, other: Store, problems: list[Problem]) -> None:
        self.db, self.other, self.writer, self.problems = writer.db, other, writer, problems
        self.own_id, self.other_id = (db.execute("SELECT id FROM store").fetchone()[0] for db in (self.db, other))

    def merge(self, theirs: sqlite3.Row) -> Iterator[int]:
        """Merge one file inside the write lock. Yield the bytes just handled wherever a commit may come."""
        root, held, is_earlier, rivals = self._place(theirs)
        if not is_earlier and held and _is_same_read(held, theirs):
            self._note_whereabouts(held, theirs)
        elif not any(_is_same_read(file, theirs) for file in rivals):
            self._require_whole(theirs)
            if any(_begins_with(self.db, file, self.other, theirs) for file in rivals):
                return
            file = replace(cursors.file_of(theirs), root_id=self._root_id(root, theirs["host"]))
            if is_earlier:
                self._add_earlier_version(file, theirs)
                yield theirs["size"]
            else:
                yield from self._read_on(file, theirs, held)

    def follow_moves(self, files: list[sqlite3.Row]) -> Iterator[int]:
        """Move our copy of each file that has moved on their machine since an earlier merge. Yield as `merge` does."""
        if self.other_id == self.own_id:
            return
        ours, theirs = (
            [file for file in rows if file["store_id"] == self.other_id]
            for rows in (self.db.execute(THEIR_FILES), files)
        )
        # Any version can tell what a file is, since the latest may have been cut to nothing.
        our_places, their_places = ({(file["root"], file["name"]) for file in rows} for rows in (ours, theirs))
        gone = {_identity(file): file for file in ours if (file["root"], file["name"]) not in their_places}
        for new in reversed(theirs):
            old = None if (new["root"], new["name"]) in our_places else gone.pop(_identity(new), None)
            if old:
                root_id = self._root_id((new["store_id"], new["root_agent"], new["root"]), new["host"])
                job = Job(root_id, new["root"], new["path"], new["agent"], SourceFile(new["name"], new["session_id"]))
                moves.rename(self.db, old["root_id"], old["name"], job, new["missing"])
                query = "SELECT id FROM files WHERE root_id = ? AND name = ?"
                for (file_id,) in self.db.execute(query, (root_id, new["name"])).fetchall():
                    self.problems += derive_or_report(self.writer, file_id)
                yield old["size"] + FILE_OVERHEAD

    def needs_bytes(self, theirs: sqlite3.Row) -> bool:
        """Tell whether `merge` would read a file, or knows by its size and times that we have it."""
        _, held, is_earlier, rivals = self._place(theirs)
        return not any(_is_same_read(file, theirs) for file in [*rivals, *([held] if held and not is_earlier else [])])

    def _place(self, theirs: sqlite3.Row) -> _Place:
        store_id = theirs["store_id"] + (COPY if theirs["store_id"] == self.own_id else "")
        root = (store_id, theirs["root_agent"], theirs["root"])
        versions = self.db.execute(
            """SELECT files.*, (store_id, roots.agent, roots.path) = (?, ?, ?) AS is_same_root
            FROM files INDEXED BY files_by_name JOIN roots ON roots.id = root_id WHERE name = ? AND files.agent = ?""",
            (*root, theirs["name"], theirs["agent"]),
        ).fetchall()
        held = next((file for file in versions if file["is_same_root"] and not file["replaced_at"]), None)
        is_earlier = bool(theirs["replaced_at"] or (held and _seen_at(theirs) < _seen_at(held)))
        return _Place(root, held, is_earlier, self._rivals(theirs, versions, held, is_earlier))

    def _require_whole(self, theirs: sqlite3.Row) -> None:
        query = "SELECT start + size FROM chunks WHERE file_id = ? ORDER BY start DESC LIMIT 1"
        if theirs["size"] > (self.other.execute(query, (theirs["id"],)).fetchone() or [0])[0]:
            raise ClawgsError("not all of it could be read. Run `clawgs doctor` on that store, and merge again.")

    def _rivals(
        self, theirs: sqlite3.Row, versions: list[sqlite3.Row], held: sqlite3.Row | None, is_earlier: bool
    ) -> list[sqlite3.Row]:
        """Return the files here that make theirs needless if they have all its bytes."""
        if is_earlier:
            return versions
        if held and held["disk_size"] < 0:
            return []
        has_come_back = theirs["store_id"].startswith(self.own_id)
        # These describe their root, as by naming a folder's project, so each root needs its own.
        if not theirs["session_id"] and theirs["format"] in ("text", "document", "json"):
            return versions if has_come_back and self.other_id != self.own_id else []
        return [file for file in versions if not file["is_same_root"] and (has_come_back or not file["replaced_at"])]

    def _root_id(self, root: tuple[str, str, str], host: str) -> int:
        self.db.execute("INSERT OR IGNORE INTO roots (store_id, agent, path, host) VALUES (?, ?, ?, ?)", (*root, host))
        query = "SELECT id FROM roots WHERE (store_id, agent, path) = (?, ?, ?)"
        return int(self.db.execute(query, root).fetchone()[0])

    def _read_on(self, file: File, theirs: sqlite3.Row, held: sqlite3.Row | None) -> Iterator[int]:
        """Read on in their file as if it were on disk, or start a new version if it no longer begins as ours does."""
        change = Change(file, held, cursors.stamp_of(theirs))
        change.starts_over = bool(held and not _begins_with(self.other, theirs, self.db, held))
        start = held["size"] if held and not change.starts_over else 0
        change.data = chunks.open_file(self.other, theirs["id"], start)
        change.revises = bool(start) and file.format in logs.FORMATS
        if original := b"".join(data for _, data in chunks.original(self.other, theirs["id"])):
            change.original = io.BytesIO(original)
        for batch in batches(self.db, change):
            if not write_and_derive(self.writer, batch, self.problems):
                return  # Another merge has got ahead, or the file has just been forgotten.
            if held and batch.starts_over:
                self._date_replacement(held)
            yield sum(chunk.size for chunk in batch.chunks)

    def _date_replacement(self, held: sqlite3.Row) -> None:
        """Put the version that was just replaced before those that their file has had since the last merge."""
        query = "SELECT * FROM files WHERE root_id = ? AND name = ? AND replaced_at IS NOT NULL"
        versions = self.db.execute(query, (held["root_id"], held["name"]))
        if since := [file["replaced_at"] for file in versions if _seen_at(file) > _seen_at(held)]:
            self.db.execute("UPDATE files SET replaced_at = ? WHERE id = ?", (min(since), held["id"]))
            self.writer.mark_replaced(held["id"])

    def _add_earlier_version(self, file: File, theirs: sqlite3.Row) -> None:
        stream, compressed, size = chunks.open_file(self.other, theirs["id"]), [], 0
        original = chunks.original(self.other, theirs["id"])
        if may_hold_forgotten(self.db, file):
            stream, original = without_forgotten(self.db, file, stream), iter(())
        for data, _ in reads(file, stream):
            compressed += chunks.compress(size, data)
            size += len(data)
        cursor = Cursor(**asdict(cursors.stamp_of(theirs)), size=size)
        file_id = cursors.add(self.db, file, cursor, theirs["replaced_at"] or times.now())
        self.db.execute("UPDATE files SET former_session_id = ? WHERE id = ?", (theirs["holder"], file_id))
        chunks.append(self.db, file_id, compressed)
        for piece in original:
            chunks.add_to_original(self.db, file_id, *piece)
        self.problems += derive_or_report(self.writer, file_id)

    def _note_whereabouts(self, held: sqlite3.Row, theirs: sqlite3.Row) -> None:
        if (held["path"], held["missing"]) != (theirs["path"], theirs["missing"]):
            update = "UPDATE files SET path = ?, missing = ? WHERE id = ?"
            self.db.execute(update, (theirs["path"], theirs["missing"], held["id"]))
            self.writer.note_file(held["id"])


def _identity(file: sqlite3.Row) -> tuple[str, str, str]:
    """Return what a file keeps when it moves. One that describes its folder is known by all of its name."""
    session_id = file["holder"] or file["session_id"]
    return file["agent"], os.path.basename(file["name"]) if session_id else file["name"], session_id


def _is_same_read(file: sqlite3.Row, theirs: sqlite3.Row) -> bool:
    return file["disk_size"] >= 0 and cursors.stamp_of(file) == cursors.stamp_of(theirs)


def _seen_at(file: sqlite3.Row) -> tuple[int, int]:
    """Order two reads of one file by its own machine's clock. A read that was cut off or quick has no ctime."""
    return file["ctime_ns"] or file["mtime_ns"], max(file["size"], file["disk_size"])


def _begins_with(db: Store, file: sqlite3.Row, start_db: Store, start: sqlite3.Row) -> bool:
    """Tell whether one archived file begins with all of another."""
    if file["size"] < start["size"] or file["format"] != start["format"]:
        return False
    return chunks.begins(chunks.open_file(db, file["id"]), start_db, start["id"], is_shared=not file["session_id"])
