"""An agent's own database of many sessions. Each session gets a log of its records; the file is never archived."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from hashlib import blake2b

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import Database, WithRecentRecords
from clawgs_store.archive import cursors, forgotten
from clawgs_store.archive.cursors import File, Stamp
from clawgs_store.db.connection import Store
from clawgs_store.sources.changes import Change, change_to_log, file_for, quick_change
from clawgs_store.sources.files import Job


def changes(db: Store, job: Job) -> Iterator[Change]:
    """Yield a change for each session that has moved, and last the stamp of the database itself."""
    held = cursors.current(db, job.root_id, job.source.name)
    if held and cursors.stamp_of(held) == Stamp(*job.stamp):
        return
    with closing(AGENTS[job.agent].open_database(job.full_path)) as database:
        failures = yield from _changed_sessions(db, job, database)
    if failures:
        raise OSError(f"{len(failures)} of its sessions could not be read, such as {failures[0]}")
    file = file_for(job)
    file.role = "side"
    # With no ctime, the next full scan comes back for the sessions that a quick job compared only at their ends.
    yield Change(file, held, Stamp(*job.stamp[:2], ctime_ns=0 if job.is_quick else job.stamp[2]))


def _changed_sessions(db: Store, job: Job, database: Database) -> Generator[Change, None, list[str]]:
    """Yield the changes, and return what went wrong with each session that could not be read."""
    query = """SELECT session_id, iif(ctime_ns OR ?, inode, NULL) AS inode, missing FROM files
        WHERE root_id = ? AND path = ? AND role = 'transcript' AND replaced_at IS NULL"""
    rows = db.execute(query, (job.is_quick, job.root_id, job.path))
    known = {row["session_id"]: (row["inode"], row["missing"]) for row in rows}
    versions, failures = database.versions(), []
    for session_id, version in versions.items():
        stamp = Stamp(*job.stamp, inode=int.from_bytes(blake2b(version.encode(), digest_size=7).digest()))
        if known.get(session_id) == (stamp.inode, False) or forgotten.when(db, session_id):
            continue
        file = _log_of(job, session_id)
        held, change = cursors.current(db, job.root_id, file.name), None
        try:
            if job.is_quick and isinstance(database, WithRecentRecords):
                change = quick_change(db, file, held, stamp, partial(database.recent_records, session_id))
            records = [] if change else list(database.records(session_id))
        except Exception as error:  # One odd session must not cost the others.
            failures.append(f"{session_id!r}: {error}")
            continue
        yield change or change_to_log(db, file, held, stamp, records)
    for session_id, (_, is_missing) in known.items():
        if session_id not in versions and not is_missing:
            file = _log_of(job, session_id, is_missing=True)
            yield Change(file, cursors.current(db, job.root_id, file.name), Stamp(*job.stamp))
    return failures


def _log_of(job: Job, session_id: str, is_missing: bool = False) -> File:
    name = f"{job.source.name}/{session_id}"
    return File(job.root_id, job.agent, name, "database", "transcript", session_id, job.path, is_missing)
