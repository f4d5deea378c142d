"""Where one file of another store goes in this one.

It lands under a root of its own, which keeps that store's id and host and which no scan touches. A file whose bytes are
already here, under any root, is passed over, so merging twice or both ways adds nothing.
"""

import sqlite3
from collections.abc import Iterator
from typing import BinaryIO

from clawgs_store.archive import chunks as archive
from clawgs_store.archive import cursors, forgotten, originals
from clawgs_store.archive.blanking import is_same_but_for_blanks, without_forgotten
from clawgs_store.archive.cursors import Cursor
from clawgs_store.archive.streams import archived
from clawgs_store.db.connection import Store
from clawgs_store.ingest.writer import Writer
from clawgs_store.maintenance.rebuild import derive
from clawgs_store.sources.lines import READ_SIZE, begins_with_archive, parse, parser_at
from clawgs_store.utils import times

# A copy of this store has its id. What the copy has gained goes under that id with this ending.
COPY = "-copy"

THEIR_FILES = """
SELECT files.*, store_id, host, roots.agent AS root_agent, roots.path AS root, coalesce(former_session_id, (
    SELECT session_id FROM transcripts WHERE file_id = files.id AND slot = '' AND kind IS NOT NULL
)) AS holder
FROM files JOIN roots ON roots.id = root_id ORDER BY files.id
"""


class FileMerger:
    """Takes rows of `THEIR_FILES`."""

    def __init__(self, writer: Writer, other: Store) -> None:
        self.db, self.other, self.writer = writer.db, other, writer
        self.own_id, self.other_id = (db.execute("SELECT id FROM store").fetchone()[0] for db in (self.db, other))

    def take(self, theirs: sqlite3.Row) -> Iterator[int]:
        """Runs inside the write lock, and yields the bytes just handled wherever a commit may come."""
        is_ours = theirs["store_id"] == self.own_id
        root = (theirs["store_id"] + COPY * is_ours, theirs["root_agent"], theirs["root"])
        versions = self.db.execute(
            """SELECT files.*, (store_id, roots.agent, roots.path) = (?, ?, ?) AS is_same_root
            FROM files JOIN roots ON roots.id = root_id WHERE name = ? AND files.agent = ?""",
            (*root, theirs["name"], theirs["agent"]),
        ).fetchall()
        held = next((file for file in versions if file["is_same_root"] and not file["replaced_at"]), None)
        is_earlier = theirs["replaced_at"] or (held and _seen_at(theirs) < _seen_at(held))
        if not is_earlier and held and _is_same_read(held, theirs):
            self._note_whereabouts(held, theirs)
        elif not any(self._covers(file, theirs) for file in self._rivals(theirs, versions, held, bool(is_earlier))):
            if is_earlier:
                self._keep_earlier(theirs, self._root_id(root, theirs["host"]))
                yield theirs["size"]
            else:
                yield from self._follow(theirs, self._root_id(root, theirs["host"]))

    def _rivals(
        self, theirs: sqlite3.Row, versions: list[sqlite3.Row], held: sqlite3.Row | None, is_earlier: bool
    ) -> list[sqlite3.Row]:
        """The files here that make theirs needless if they have all its bytes."""
        if is_earlier:
            return versions
        if held and held["disk_size"] < 0:
            return []
        has_come_back = theirs["store_id"].startswith(self.own_id)
        # These describe their root, as by naming a folder's project, so each root needs its own.
        if not theirs["session_id"] and theirs["format"] in ("text", "document"):
            return versions if has_come_back and self.other_id != self.own_id else []
        return [file for file in versions if not file["is_same_root"] and (has_come_back or not file["replaced_at"])]

    def _covers(self, file: sqlite3.Row, theirs: sqlite3.Row) -> bool:
        return _is_same_read(file, theirs) or (
            file["size"] >= theirs["size"] and _begins_with(archived(self.db, file["id"]), self.other, theirs)
        )

    def _root_id(self, root: tuple[str, str, str], host: str) -> int:
        self.db.execute("INSERT OR IGNORE INTO roots (store_id, agent, path, host) VALUES (?, ?, ?, ?)", (*root, host))
        return int(
            self.db.execute("SELECT id FROM roots WHERE (store_id, agent, path) = (?, ?, ?)", root).fetchone()[0]
        )

    def _their_bytes(self, theirs: sqlite3.Row, start: int = 0) -> BinaryIO:
        stream = archived(self.other, theirs["id"], start)
        if theirs["session_id"] or forgotten.is_empty(self.db):
            return stream
        return without_forgotten(self.db, cursors.file_of(theirs), stream, is_growing=not theirs["replaced_at"])

    def _follow(self, theirs: sqlite3.Row, root_id: int) -> Iterator[int]:
        """Read on in their file as if it were on disk, or start a new version if it no longer begins as ours does."""
        file = cursors.file_of(theirs)
        file.root_id = root_id
        file_id, cursor = cursors.current(self.db, root_id, file.name)
        starts_over = bool(file_id) and not _begins_with(
            archived(self.other, theirs["id"]), self.db, self._row(file_id)
        )
        if starts_over:
            cursor = Cursor(revision=cursor.revision)
        parser = parser_at(self.db, file, file_id, cursor)
        for batch, is_last in parse(parser, self._their_bytes(theirs, cursor.size)):
            batch.starts_over, starts_over = starts_over, False
            after = batch.cursor
            after.disk_size, after.mtime_ns, after.ctime_ns, after.inode = _stamp(theirs)
            after.disk_size = after.disk_size if is_last else -1
            if not self.writer.write(batch):
                return  # Another merge has got ahead, or the file has just been forgotten.
            if is_last and (written := self._row(cursors.current(self.db, root_id, file.name)[0])):
                self._note_whereabouts(written, theirs)
                self._copy_packed(theirs, written["id"])
            yield sum(chunk.size for chunk in batch.chunks)

    def _keep_earlier(self, theirs: sqlite3.Row, root_id: int) -> None:
        chunks, size, stream = [], 0, self._their_bytes(theirs)
        while data := stream.read(READ_SIZE):
            chunks += archive.pack(size, data)
            size += len(data)
        added = self.db.execute(
            """INSERT INTO files (
                root_id, agent, name, format, role, session_id, path, replaced_at, former_session_id,
                disk_size, mtime_ns, ctime_ns, inode, size, revision, line_start, applied_until, records, malformed
            ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, 0, 0, 0)""",
            (
                root_id,
                *(theirs[name] for name in ("agent", "name", "format", "role", "session_id", "path")),
                theirs["replaced_at"] or times.now(),
                theirs["holder"],
                *_stamp(theirs),
                size,
            ),
        )
        archive.append(self.db, added.lastrowid or 0, chunks)
        self._copy_packed(theirs, added.lastrowid or 0)
        if not theirs["session_id"]:
            derive(self.writer, self._row(added.lastrowid))

    def _copy_packed(self, theirs: sqlite3.Row, file_id: int) -> None:
        for piece in originals.pieces(self.other, theirs["id"]):
            originals.add(self.db, file_id, piece)

    def _note_whereabouts(self, held: sqlite3.Row, theirs: sqlite3.Row) -> None:
        if (held["path"], held["missing"]) != (theirs["path"], theirs["missing"]):
            self.db.execute(
                "UPDATE files SET path = ?, missing = ? WHERE id = ?", (theirs["path"], theirs["missing"], held["id"])
            )
            owners = self.db.execute("SELECT session_id FROM transcripts WHERE file_id = ?", (held["id"],))
            self.writer.sessions.update(row[0] for row in owners)

    def _row(self, file_id: int | None) -> sqlite3.Row:
        row: sqlite3.Row = self.db.execute("SELECT * FROM files WHERE id = ?", (file_id,)).fetchone()
        return row


def _stamp(file: sqlite3.Row) -> tuple[int, int, int, int]:
    return file["disk_size"], file["mtime_ns"], file["ctime_ns"], file["inode"]


def _is_same_read(file: sqlite3.Row, theirs: sqlite3.Row) -> bool:
    return file["disk_size"] >= 0 and _stamp(file) == _stamp(theirs)


def _seen_at(file: sqlite3.Row) -> tuple[int, int]:
    """Orders two reads of one file by its own machine's clock. A read that was cut off has no ctime."""
    return file["ctime_ns"] or file["mtime_ns"], max(file["size"], file["disk_size"])


def _begins_with(stream: BinaryIO, db: Store, file: sqlite3.Row) -> bool:
    if file["session_id"]:
        return begins_with_archive(db, file["id"], file["size"], stream)
    return begins_with_archive(db, file["id"], file["size"], stream, is_same_but_for_blanks)
