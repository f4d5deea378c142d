"""Taking in another store. Its archived bytes go through this store's readers, and none of its rows are copied."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.archive import forgotten, session_files
from clawgs_store.archive.streams import archived
from clawgs_store.db.connection import Store
from clawgs_store.errors import StoreError
from clawgs_store.ingest import prices, sessions
from clawgs_store.ingest.catch_up import Progress
from clawgs_store.ingest.intake import FILE_OVERHEAD, TRANSACTION_SIZE
from clawgs_store.ingest.writer import Writer
from clawgs_store.maintenance.merge_files import THEIR_FILES, FileMerger
from clawgs_store.maintenance.rebuild import derive_again
from clawgs_store.reports.listing import family
from clawgs_store.sources.lines import begins_with_archive
from clawgs_store.sources.scan import Problem

# One transcript under two roots.
_TWINS = """
files AS own
JOIN files AS other ON other.name = own.name AND other.id != own.id
JOIN transcripts AS t ON t.file_id = own.id AND t.slot = ''
JOIN transcripts AS twin ON twin.file_id = other.id AND twin.slot = '' AND twin.session_id = t.session_id
"""
# A file on this machine's disk keeps its cursor, and one with earlier versions is needed to tell their order.
_SHORTER = f"""
SELECT own.id, other.id, other.size FROM {_TWINS} JOIN roots ON roots.id = other.root_id
WHERE own.size > other.size AND (other.missing OR roots.store_id != (SELECT id FROM store))
    AND NOT EXISTS (SELECT 1 FROM files WHERE name = other.name AND root_id = other.root_id AND id != other.id)
ORDER BY own.size
"""
_LONGEST_BUT_NOT_FIRST = f"""
SELECT own.id, min(other.copy_rank) FROM {_TWINS}
GROUP BY own.id HAVING own.size > max(other.size) AND t.file_key > min(twin.file_key)
"""


class Merged(NamedTuple):
    problems: list[Problem]
    forgotten_there: list[str]  # Sessions that the other store has forgotten and this one still has.


def merge(db: Store, other: Store, progress: Progress = lambda done, total: None) -> Merged:
    """A few megabytes to a transaction, as an import is. After a kill, merging again goes on from there."""
    writer = Writer(db)
    problems: list[Problem] = []
    with other.reading():
        steps, is_done = _steps(writer, other, problems, progress), False
        while not is_done:
            with db.writing():
                is_done = _run_a_while(steps)
                writer.finish()
        still_held = _adopt_forgets(db, other)
    prices.refresh(db)
    return Merged(problems, still_held)


def _run_a_while(steps: Iterator[int]) -> bool:
    """Returns whether that was the last of them."""
    return all(work < TRANSACTION_SIZE for work in accumulate(steps))


def _steps(writer: Writer, other: Store, problems: list[Problem], progress: Progress) -> Iterator[int]:
    db, merger = writer.db, FileMerger(writer, other)
    unwanted = _forgotten_here(db, other)
    forgotten.add(db, "session", unwanted)
    _copy_places(db, other, unwanted)
    unwanted_files = {file["id"] for file in session_files.files_of(other, unwanted)} if unwanted else set()
    files = [file for file in other.execute(THEIR_FILES) if file["id"] not in unwanted_files]
    done, total = 0, sum(file["size"] for file in files)
    for theirs in files:
        try:
            if theirs["agent"] not in AGENTS:
                raise StoreError(f"this clawgs cannot read {theirs['agent']}'s files. Upgrade it, and merge again.")
            yield from merger.take(theirs)
        except StoreError as error:
            problems.append(Problem(f"{theirs['host']}:{theirs['root']}/{theirs['path']}", str(error)))
        done += theirs["size"]
        progress(done, total)
        yield FILE_OVERHEAD
    _settle_twins(writer)


def _settle_twins(writer: Writer) -> None:
    """Of a session that went on in one place, the longest copy counts: in a shorter one, a call may still be open."""
    db = writer.db
    for file_id, shorter_id, size in db.execute(_SHORTER).fetchall():
        if begins_with_archive(db, shorter_id, size, archived(db, file_id)):
            writer.remove_file(shorter_id)
    for file_id, best_rank in db.execute(_LONGEST_BUT_NOT_FIRST).fetchall():
        db.execute("UPDATE files SET copy_rank = ? WHERE id = ?", (best_rank - 1, file_id))
        derive_again(writer, [file_id])


def _forgotten_here(db: Store, other: Store) -> set[str]:
    """Their sessions that this store has forgotten, by id or by project, with their subagents."""
    if forgotten.is_empty(db):
        return set()
    found = {session_id for session_id in session_files.all_ids(other) if forgotten.when(db, session_id)}
    held = set(session_files.all_ids(db))
    for session_id, started_at, *folders in other.execute("SELECT session_id, started_at, cwd, project FROM sessions"):
        if session_id not in held and forgotten.has_folder(db, folders, started_at):
            found.add(session_id)
    return {member for session_id in found for member in family(other, session_id)}


def _copy_places(db: Store, other: Store, unwanted: set[str]) -> None:
    """Only their machine could tell which repository a directory belongs to."""
    used = other.execute("SELECT DISTINCT session_id, cwd FROM transcripts")
    cwds = {cwd for session_id, cwd in used if session_id not in unwanted}
    places = other.execute("SELECT cwd, worktree, repository, repository_name FROM repositories")
    db.executemany(
        "INSERT OR IGNORE INTO repositories VALUES (?, ?, ?, ?)", [tuple(row) for row in places if row[0] in cwds]
    )
    sessions.refresh_unsure_projects(db)


def _adopt_forgets(db: Store, other: Store) -> list[str]:
    """What they forgot is kept out of here too. But a merge never erases, so those already here are only returned."""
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
