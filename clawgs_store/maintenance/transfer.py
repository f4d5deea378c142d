"""Pulling another machine's store through a pipe: what `merge HOST:` and the `merge --send` that it starts say.

The sender lists its files and sessions, with none of their text. The receiver keeps that list as a temporary store,
and asks for a batch of files at a time, each with the length and the hash of the start that it already has. The
sender sends the rest, or all of the file if its own starts otherwise. The usual merge then reads that batch.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import IO, Any

import msgspec
import zstandard

from clawgs_store.archive import chunks
from clawgs_store.archive.cursors import File, Stamp
from clawgs_store.db import migrations
from clawgs_store.db.connection import Store
from clawgs_store.db.migrations import Progress
from clawgs_store.db.store import connect
from clawgs_store.errors import ClawgsError, DamagedArchive
from clawgs_store.maintenance.merge import Merged, merge
from clawgs_store.maintenance.merge_files import FileMerger
from clawgs_store.system import ssh

# What comes before this, such as the greeting of a login script, is skipped. The number is that of this protocol.
GREETING = b"clawgs merge 1, store format "
# The write lock is never held while a batch arrives, and an interrupted merge has only the last one sent again.
BATCH_SIZE, BATCH_FILES = 64 << 20, 2000
ROWS_PER_MESSAGE = 5000

_FILE_COLUMNS = ", ".join(File.__struct_fields__ + Stamp.__struct_fields__)
# The rows that a merge reads, but for the archived bytes.
CATALOG = {
    "store": "SELECT id FROM store",
    "roots": "SELECT * FROM roots",
    "files": f"SELECT id, size, replaced_at, former_session_id, {_FILE_COLUMNS} FROM files",
    "transcripts": "SELECT id, file_id, named_session, kind, session_id, parent_session_id, cwd FROM transcripts",
    "sessions": "SELECT session_id, parent_session_id, started_at, cwd, project FROM sessions",
    "external_outputs": "SELECT entry_id, file_name FROM external_outputs",
    "entries": "SELECT id, transcript_id FROM entries WHERE id IN (SELECT entry_id FROM external_outputs)",
    "repositories": "SELECT * FROM repositories",
    "forgotten": "SELECT * FROM forgotten",
}
_REST_OF_SCHEMA = """
CREATE INDEX transcripts_by_file ON transcripts (file_id);
CREATE INDEX sessions_by_parent ON sessions (parent_session_id);
CREATE TABLE chunks (file_id, start, size, data, UNIQUE (file_id, start));
CREATE TABLE originals (file_id, start, data, UNIQUE (file_id, start));
"""


class Pipe:
    """Messages of MessagePack, each after its length."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def send(self, message: object) -> None:
        data = zstandard.compress(msgspec.msgpack.encode(message))
        self.outgoing.write(len(data).to_bytes(4) + data)
        self.outgoing.flush()

    def receive(self) -> Any:
        length = int.from_bytes(self.incoming.read(4))
        data = self.incoming.read(length)
        if not data or len(data) < length:
            raise EOFError
        return msgspec.msgpack.decode(zstandard.decompress(data))

    def until_empty(self) -> Iterator[Any]:
        return iter(self.receive, [])


def send(db: Store, pipe: Pipe) -> None:
    """Answer a receiver from one commit, until it hangs up."""
    pipe.outgoing.write(b"\n%s%d\n" % (GREETING, migrations.latest_format()))
    with db.reading(), suppress(EOFError):
        for query in CATALOG.values():
            cursor = db.execute(query)
            while rows := cursor.fetchmany(ROWS_PER_MESSAGE):
                pipe.send(list(map(tuple, rows)))
            pipe.send([])
        while True:
            for file_id, length, digest in pipe.receive():
                with suppress(DamagedArchive):  # The receiver finds the file short, and says so.
                    _send_file(db, pipe, file_id, length, digest)
                pipe.send([])


def _send_file(db: Store, pipe: Pipe, file_id: int, length: int, digest: bytes) -> None:
    start = length if _digest(chunks.pieces(db, file_id, 0, length)) == digest else 0
    for piece in chunks.pieces(db, file_id, start):
        pipe.send(["bytes", start, piece])
        start += len(piece)
    for start, piece in chunks.original(db, file_id):
        pipe.send(["original", start, piece])


def pull(db: Store, address: ssh.Address, program: str, progress: Progress) -> Merged:
    """Merge the store of another machine, where `program` is clawgs."""
    command = [program, "merge", "--send", *([f"--db={address.path}"] if address.path else [])]
    try:
        with ssh.running(address.host, command) as process, closing(connect("")) as theirs:
            assert process.stdin and process.stdout
            pipe = Pipe(process.stdout, process.stdin)
            _require_same_format(pipe, address.host)
            receiver = _Receiver(db, theirs, pipe)
            receiver.receive_catalog()
            return merge(db, theirs, progress, receiver.batches)
    except (EOFError, BrokenPipeError, zstandard.ZstdError, msgspec.DecodeError) as error:
        reason = {
            1: "its clawgs failed, as it says above.",
            2: "its clawgs is too old. Upgrade it.",
            127: "clawgs was not found there. Install it, or give its path with --remote-clawgs.",
        }.get(process.returncode, "the connection failed or was cut. What was merged is kept, so run this again.")
        raise ClawgsError(f"cannot merge from {address.host}: {reason}") from error


def _require_same_format(pipe: Pipe, host: str) -> None:
    greeting = next((line for line in pipe.incoming if line.startswith(GREETING[:13])), None)
    if not greeting:
        raise EOFError
    if greeting != b"%s%d\n" % (GREETING, migrations.latest_format()):
        raise ClawgsError(f"{host} has another release of clawgs. Upgrade the older one, or merge a `clawgs backup`.")


class _Receiver:
    def __init__(self, db: Store, theirs: Store, pipe: Pipe) -> None:
        self.db, self.theirs, self.pipe = db, theirs, pipe

    def receive_catalog(self) -> None:
        for table, query in CATALOG.items():
            columns = [column[0] for column in self.db.execute(f"{query} LIMIT 0").description]
            declared = ", ".join("id PRIMARY KEY" if name == "id" else name for name in columns)
            self.theirs.execute(f"CREATE TABLE {table} ({declared})")
            for rows in self.pipe.until_empty():
                self.theirs.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
        self.theirs.executescript(_REST_OF_SCHEMA)

    def batches(self, files: list[sqlite3.Row], merger: FileMerger) -> Iterator[list[sqlite3.Row]]:
        """Yield their files a few at a time, each batch once the bytes that it needs are in the temporary store."""
        first, size = 0, 0
        needed: list[sqlite3.Row] = []
        for end, file in enumerate(files, 1):
            if merger.needs_bytes(file):
                needed.append(file)
                size += file["size"]
            if size >= BATCH_SIZE or len(needed) >= BATCH_FILES or end == len(files):
                self._fetch(needed)
                yield files[first:end]
                first, size, needed = end, 0, []

    def _fetch(self, files: list[sqlite3.Row]) -> None:
        self.theirs.execute("DELETE FROM chunks")
        self.theirs.execute("DELETE FROM originals")
        self.pipe.send([(file["id"], *self._copy_own_start(file)) for file in files])
        for file in files:
            for kind, start, data in self.pipe.until_empty():
                if kind == "original":
                    chunks.add_to_original(self.theirs, file["id"], start, data)
                else:
                    chunks.replace(self.theirs, file["id"], start, data)

    def _copy_own_start(self, file: sqlite3.Row) -> tuple[int, bytes]:
        """Fill in their file from our latest file of that name. Return the length and the hash of what that gave."""
        own = self.db.execute(
            """SELECT files.id FROM files INDEXED BY files_by_name JOIN roots ON roots.id = root_id
            WHERE name = :name AND files.agent = :agent
            ORDER BY (store_id, roots.path) = (:store_id, :root) DESC, replaced_at IS NULL DESC, size DESC LIMIT 1""",
            dict(file),
        ).fetchone()
        length = 0
        with suppress(DamagedArchive):
            for piece in chunks.pieces(self.db, own["id"], 0, file["size"]) if own else ():
                chunks.replace(self.theirs, file["id"], length, piece)
                length += len(piece)
        return length, _digest(chunks.pieces(self.theirs, file["id"]))


def _digest(pieces: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
