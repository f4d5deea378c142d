"""Snapshots of files: from the store for a file that it follows, and from a scratch store for anything else."""

import io
import os
import sqlite3
from contextlib import closing, suppress
from typing import BinaryIO

from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import Store, open_scratch
from clawgs_store.db.location import store_path
from clawgs_store.errors import ClawgsError
from clawgs_store.extract.discovery import os_error
from clawgs_store.extract.render import render
from clawgs_store.extract.types import ExtractOptions, ExtractOutput, Source
from clawgs_store.facts import ACTIONS_KEPT
from clawgs_store.ingest.opening import READER_WAIT_SECONDS, open_followed
from clawgs_store.sources import roots
from clawgs_store.sources.files import Job, Problem, size_and_times
from clawgs_store.sources.locations import enclosing_root, is_within, likely_sources


class Snapshots:
    """Keeps the store open between reads."""

    def __init__(self, db_path: str | None = None) -> None:
        self.db_path = store_path(db_path)
        self._db: Store | None = None

    def read(self, source: Source, options: ExtractOptions) -> ExtractOutput:
        """Take in the new bytes of the file at `source.path` and render it."""
        if database := _database_at(source):
            return _from_database(database, source, options)
        try:
            file = open(source.path, "rb")  # noqa: SIM115
        except OSError as error:
            action = "read" if isinstance(error, IsADirectoryError) else "open"
            raise ClawgsError(f"failed to {action} {source.path}: {os_error(error)}") from error
        with file:
            try:
                if os.path.isfile(source.path) and (
                    output := self._from_store(source, os.fstat(file.fileno()), options)
                ):
                    return output
            except (ClawgsError, sqlite3.DatabaseError, UnicodeEncodeError):
                self.close()
            try:
                return from_stream(file, source, options)
            except OSError as error:
                raise ClawgsError(f"failed to read {source.path}: {os_error(error)}") from error

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _store(self) -> Store:
        """Return the open store, or open it again if its file was replaced or migrated."""
        if self._db:
            with suppress(ClawgsError):
                self._db.require_unchanged()
                return self._db
        self.close()
        self._db = open_followed(self.db_path, READER_WAIT_SECONDS)
        return self._db

    def import_together(self, sources: list[Source]) -> None:
        """Store the new bytes of several files in one turn at the write lock. `read` meets any failure again."""
        with suppress(ClawgsError, sqlite3.DatabaseError, UnicodeEncodeError):
            jobs = [job for job in map(self._job_for, sources) if job]
            if jobs:
                _import(self._store(), jobs)

    def _from_store(self, source: Source, stat: os.stat_result, options: ExtractOptions) -> ExtractOutput | None:
        job = self._job_for(source) if options.max_actions <= ACTIONS_KEPT else None
        if not job:
            return None
        db = self._store()
        held = _held(db, job)
        is_current = held and (held["path"], *held[2:5]) == (job.path, *size_and_times(stat))
        if not is_current and _import(db, [job]):
            return None
        with db.reading():
            held = _held(db, job)
            return render(db, held["id"], source, options) if held else None

    def _job_for(self, source: Source) -> Job | None:
        """Return the job that imports a file, if the store follows it and its rows can serve."""
        own_roots = likely_sources(os.environ)
        place = enclosing_root(source.path, own_roots)
        if not place or place.agent != source.tool:
            return None
        known = AGENTS[place.agent].source(place.part)
        if not known or (known.role, known.format) != ("transcript", "lines"):
            return None
        # Only the user's own store is made here, and only for a file of their own agents.
        is_own = self.db_path == store_path() and any(place[:2] == root[:2] for root in own_roots)
        if not is_own and not os.path.exists(self.db_path):
            return None
        db = self._store()
        parts = [followed.part for followed in roots.sources(db) if followed[:2] == place[:2]]
        if db.is_copy or not is_within(place.part, parts):
            return None
        job = Job(roots.root_id(db, place.agent, place.root), place.root, place.part, place.agent, known, is_quick=True)
        held = _held(db, job)
        if held and held["path"] != job.path and os.path.exists(os.path.join(job.root, held["path"])):
            return None  # A twin of the file that the store follows.
        if held and held["reader_version"] != AGENTS[job.agent].reader_version:
            return None  # Its rows are another reader's until the next import.
        return job


def _import(db: Store, jobs: list[Job]) -> list[Problem]:
    from clawgs_store.ingest.intake import import_files  # A file that has not changed needs no reader.

    return import_files(db, jobs)


def _held(db: Store, job: Job) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute(
        """SELECT transcripts.id, path, disk_size, mtime_ns, ctime_ns, reader_version FROM files
        JOIN transcripts ON transcripts.file_id = files.id AND named_session = ''
        WHERE root_id = ? AND name = ? AND replaced_at IS NULL""",
        (job.root_id, job.source.name),
    ).fetchone()
    return row


def _database_at(source: Source) -> str | None:
    """Return the database that a path is a file of, or that it names a session in, as `DATABASE/ID`."""
    for path in (source.path, os.path.dirname(source.path)):
        known = AGENTS[source.tool].source(path)
        if known and known.format == "database" and os.path.isfile(path):
            return known.name
    return None


def _from_database(path: str, source: Source, options: ExtractOptions) -> ExtractOutput:
    from clawgs_store.archive import logs

    names = {name.removesuffix(".json") for name in source.path.removeprefix(path).split("/")}
    try:
        with closing(AGENTS[source.tool].open_database(path)) as database:
            ids = [session_id for session_id in database.versions() if source.path == path or session_id in names]
            if len(ids) != 1:
                raise ClawgsError(f"{source.path} names {len(ids)} sessions. Give one as {path}/ID, or use --cwd.")
            lines = b"".join(record + b"\n" for record in logs.encode(database.records(ids[0])).values())
    except OSError as error:
        raise ClawgsError(f"failed to read {path}: {os_error(error)}") from error
    return _from_scratch(io.BytesIO(lines), f"{path}/{ids[0]}", "lines", source, options)


def from_stream(stream: BinaryIO, source: Source, options: ExtractOptions, unpack: bool = True) -> ExtractOutput:
    """Return the snapshot of a transcript's bytes."""
    from clawgs_store.agents.peek import unpacked

    agent = AGENTS[source.tool]
    known = agent.source(source.path) if unpack else None
    is_document = (known.format if known and known.role == "transcript" else agent.loose_format) == "document"
    stream = unpacked(stream, source.path) if unpack else stream
    return _from_scratch(stream, "transcript", "json" if is_document else "lines", source, options)


def _from_scratch(
    stream: BinaryIO, name: str, file_format: str, source: Source, options: ExtractOptions
) -> ExtractOutput:
    """Return a snapshot through the same readers and views, on a store of the moment."""
    # A snapshot of a file that the store already has loads none of these.
    from clawgs_store.archive.cursors import File, Stamp
    from clawgs_store.ingest.batches import batches
    from clawgs_store.ingest.writer import writing
    from clawgs_store.sources.changes import Change

    with closing(open_scratch()) as db:
        file = File(roots.root_id(db, source.tool, ""), source.tool, name, file_format, "transcript", "scratch", "")
        change = Change(file, None, Stamp(), stream)
        for batch in batches(db, change, snapshot_only=True):
            with writing(db) as writer:
                writer.write(batch)
        transcript_id = db.execute("SELECT id FROM transcripts WHERE named_session = ''").fetchone()[0]
        return render(db, transcript_id, source, options)
