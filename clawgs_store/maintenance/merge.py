"""Merging another store into this one. Its archive goes through this store's readers; no row is copied."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.archive import chunks, forgotten, session_files
from clawgs_store.db.connection import Store
from clawgs_store.db.failures import is_store_failure
from clawgs_store.db.migrations import Progress
from clawgs_store.errors import ClawgsError, DamagedArchive
from clawgs_store.ingest import prices, sessions
from clawgs_store.ingest.derive import FILE_OVERHEAD, TRANSACTION_SIZE, derive_or_report
from clawgs_store.ingest.writer import Writer
from clawgs_store.maintenance.merge_files import THEIR_FILES, FileMerger
from clawgs_store.reports.listing import family
from clawgs_store.sources.files import Problem

# One transcript under two roots.
_TWINS = """
files AS own
CROSS JOIN files AS other ON other.name = own.name AND other.id != own.id
    AND own.replaced_at IS NULL AND other.replaced_at IS NULL
CROSS JOIN transcripts AS t ON t.file_id = own.id AND t.named_session = ''
CROSS JOIN transcripts AS twin ON twin.file_id = other.id AND twin.named_session = '' AND twin.session_id = t.session_id
"""
# A file on this machine's disk keeps its cursor, and one with earlier versions is needed to tell their order.
_SHORTER = f"""
SELECT own.id, other.id FROM {_TWINS} CROSS JOIN roots ON roots.id = other.root_id
WHERE own.size > other.size AND (other.missing OR roots.store_id != (SELECT id FROM store))
    AND NOT EXISTS (SELECT 1 FROM files WHERE name = other.name AND root_id = other.root_id AND id != other.id)
ORDER BY own.size
"""
_LONGEST_BUT_NOT_FIRST = f"""
SELECT own.id, min(other.copy_rank) FROM {_TWINS}
GROUP BY own.id HAVING own.size > max(other.size) AND t.file_key > min(twin.file_key)
"""

# Hands their files over in parts, outside the write lock. A store on another machine fetches each part's bytes first.
Batches = Callable[[list[sqlite3.Row], FileMerger], Iterable[list[sqlite3.Row]]]


class Merged(NamedTuple):
    problems: list[Problem]
    forgotten_there: list[str]  # Sessions that the other store has forgotten and this one still has.


def merge(
    db: Store,
    other: Store,
    progress: Progress = lambda done, total: None,
    batches: Batches = lambda files, merger: [files],
) -> Merged:
    """Merge a few megabytes to a transaction, as an import does. After a kill, merging again goes on from there."""
    writer = Writer(db)
    problems: list[Problem] = []
    with other.reading():
        still_held = _adopt_forgets(db, other)  # First, since a `forget` there may have been cut short.
        with db.writing():
            files = _wanted_files(db, other)
        merger, done, total = FileMerger(writer, other, problems), 0, sum(file["size"] for file in files)

        def advance(size: int) -> None:
            nonlocal done
            done += size
            progress(done, total)

        _run(writer, merger.follow_moves(files))
        for batch in batches(files, merger):
            _run(writer, _steps(merger, batch, advance))
        with db.writing():
            _prefer_longest_copies(writer, problems)
            writer.finish()
    prices.refresh(db)
    return Merged(problems, still_held)


def _run(writer: Writer, steps: Iterator[int]) -> None:
    """Run the steps, a transaction's worth at a time."""
    is_done = False
    while not is_done:
        with writer.db.writing():
            is_done = all(work < TRANSACTION_SIZE for work in accumulate(steps))
            writer.finish()


def _wanted_files(db: Store, other: Store) -> list[sqlite3.Row]:
    """Return their files, but for those of forgotten sessions, and take over what they know of repositories."""
    unwanted = _forgotten_here(db, other)
    forgotten.add(db, "session", unwanted)
    forgotten.add_subagents_of(db, session_files.hosts_of(other, unwanted))
    _copy_repositories(db, other, unwanted)
    unwanted_files = {file["id"] for file in session_files.files_of(other, unwanted)} if unwanted else set()
    return [file for file in other.execute(THEIR_FILES) if file["id"] not in unwanted_files]


def _steps(merger: FileMerger, files: list[sqlite3.Row], advance: Callable[[int], None]) -> Iterator[int]:
    for theirs in files:
        try:
            if theirs["agent"] not in AGENTS:
                raise ClawgsError(f"this clawgs cannot read {theirs['agent']}'s files. Upgrade it, and merge again.")
            yield from merger.merge(theirs)
        except ClawgsError as error:
            if is_store_failure(error):
                raise
            merger.problems.append(Problem(f"{theirs['host']}:{theirs['root']}/{theirs['path']}", str(error)))
        advance(theirs["size"])
        yield FILE_OVERHEAD


def _prefer_longest_copies(writer: Writer, problems: list[Problem]) -> None:
    """Make the longest copy of a session that went on in one place count. In a shorter one, a call may be open."""
    db = writer.db
    for file_id, shorter_id in db.execute(_SHORTER).fetchall():
        with suppress(DamagedArchive):  # Then both copies stay.
            if chunks.begins(chunks.open_file(db, file_id), db, shorter_id):
                writer.remove_file(shorter_id)
    for file_id, best_rank in db.execute(_LONGEST_BUT_NOT_FIRST).fetchall():
        db.execute("UPDATE files SET copy_rank = ? WHERE id = ?", (best_rank - 1, file_id))
        problems += derive_or_report(writer, file_id)


def _forgotten_here(db: Store, other: Store) -> set[str]:
    """Return their sessions that this store has forgotten, by id or by project, with their subagents."""
    if forgotten.is_empty(db):
        return set()
    found = {session_id for session_id in session_files.all_ids(other) if forgotten.when(db, session_id)}
    held = set(session_files.all_ids(db))
    for session_id, started_at, *folders in other.execute("SELECT session_id, started_at, cwd, project FROM sessions"):
        if session_id not in held and forgotten.has_folder(db, folders, started_at):
            found.add(session_id)
    return {member for session_id in found for member in family(other, session_id)}


def _copy_repositories(db: Store, other: Store, unwanted: set[str]) -> None:
    """Copy the repository of each directory, which only their machine could tell."""
    used = other.execute("SELECT DISTINCT session_id, cwd FROM transcripts")
    cwds = {cwd for session_id, cwd in used if session_id not in unwanted}
    places = [tuple(row) for row in other.execute("SELECT * FROM repositories") if row["cwd"] in cwds]
    db.executemany("INSERT OR IGNORE INTO repositories VALUES (?, ?, ?, ?, ?, ?)", places)
    sessions.refresh_unsure_projects(db)


def _adopt_forgets(db: Store, other: Store) -> list[str]:
    """Keep out what they forgot. A merge never erases, so return those of its sessions that are already here."""
    theirs = dict(map(tuple, other.execute("SELECT digest, forgotten_at FROM forgotten WHERE kind = 'session'")))
    if not theirs:
        return []
    with db.writing():
        held = [
            session_id for session_id in session_files.all_ids(db) if theirs.pop(forgotten.digest(session_id), None)
        ]
        db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, 'session', ?, 1)", theirs.items())
    listed = "SELECT 1 FROM sessions WHERE session_id = ? AND parent_session_id IS NULL"
    return [session_id for session_id in held if db.execute(listed, (session_id,)).fetchone()]
