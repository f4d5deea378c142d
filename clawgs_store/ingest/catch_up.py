"""Bringing a store up to date with its sources, and its rows with today's readers.

Most commands start here and find nothing new. So what reads and writes is imported only once there is work for it.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.archive import forgotten
from clawgs_store.db.connection import Store
from clawgs_store.db.migrations import Progress
from clawgs_store.errors import StoreError
from clawgs_store.ingest import prices
from clawgs_store.sources import roots
from clawgs_store.sources.files import Job, Problem
from clawgs_store.sources.roots import Source
from clawgs_store.sources.scan import changed_files

# Below this, starting workers costs more than they save.
PARALLEL_SIZE = 24 << 20
# A command that only reads derives this many bytes again at most, which takes about half a second.
QUICK_DERIVE_SIZE = 32 << 20


class Report(NamedTuple):
    jobs: list[Job]
    problems: list[Problem]
    outdated_bytes: int = 0  # Of the files whose rows are still an earlier reader's.
    links: Sequence[str] = ()  # The symbolic links that the scan followed.


def catch_up(
    db: Store,
    sources: list[Source] | None = None,
    progress: Progress | None = None,
    derive_limit: int | None = None,
    is_quick: bool = False,
) -> Report:
    """Import what is new in these sources, or in all. Then derive outdated rows again, up to `derive_limit` bytes."""
    problems: list[Problem] = []
    links: list[str] = []
    sources = roots.sources(db) if sources is None else sources
    jobs = _find_jobs(db, sources, problems, links)
    if jobs:
        problems += _run([job._replace(is_quick=is_quick) for job in jobs], db, progress)
        outputs = _find_jobs(db, _awaited_outputs(db, jobs), problems, links)
        if awaited := outputs + _awaited_directories(db, sources, jobs):
            problems += _run(awaited, db, None)
            jobs += awaited
    outdated_bytes = derive_outdated(db, problems, progress, derive_limit)
    problems += prices.refresh(db)
    db.shrink_wal()
    return Report(jobs, problems, outdated_bytes, links)


def _find_jobs(db: Store, sources: list[Source], problems: list[Problem], links: list[str]) -> list[Job]:
    """Scan the sources, and note which files have vanished, come back, moved or been skipped."""
    jobs: dict[tuple[int, str], Job] = {}
    vanished, returned = [], []
    for source in roots.in_use(db, sources):
        root_id = roots.root_id(db, source.agent, source.root)
        scan = changed_files(db, source, problems)
        links += scan.links
        jobs |= {(root_id, job.path): job for job in scan.jobs}
        vanished += [(root_id, path) for path in scan.vanished]
        returned += [(root_id, path) for path in scan.returned]
        if scan.skipped:
            with db.writing():
                db.executemany("INSERT OR REPLACE INTO skipped_files VALUES (?, ?, ?, ?, ?)", scan.skipped)
    unknown = [job for job in jobs.values() if job.new_bytes == job.stamp[0]]
    if vanished or returned or (unknown and db.execute("SELECT 1 FROM files WHERE missing").fetchone()):
        from clawgs_store.ingest import moves

        for paths, is_missing in ((vanished, True), (returned, False)):
            if paths:
                moves.flag_missing(db, paths, is_missing)
        moves.follow_moves(db, unknown, has_any_vanished=bool(vanished))
    # The newest first, so that the work people most want is there while the rest comes in.
    return sorted(jobs.values(), key=lambda job: -job.mtime_ns)


def _awaited_outputs(db: Store, jobs: list[Job]) -> list[Source]:
    """Return the files that a shared file's events refer to and the store lacks. They wait until an event does."""
    shared = {(job.agent, job.root) for job in jobs if not job.source.session_id and job.source.format == "lines"}
    query = """SELECT DISTINCT file_name FROM external_outputs
        WHERE NOT EXISTS (SELECT 1 FROM files WHERE name = file_name)"""
    names = [row[0] for row in db.execute(query)] if shared else []
    known = {source[:2] for source in roots.sources(db)} if names else set()
    return [Source(*root, name) for root in shared & known for name in names if ".." not in name.split("/")]


def _awaited_directories(db: Store, sources: list[Source], jobs: list[Job]) -> list[Job]:
    """Return the files that name a new session's directory. `forget` keeps one out while no session needs it."""
    if forgotten.is_empty(db):
        return []
    lacks_one = """SELECT 1 FROM files CROSS JOIN transcripts ON file_id = files.id
        WHERE root_id = ? AND name = ? AND replaced_at IS NULL AND folder IS NOT NULL AND cwd IS NULL"""
    new = (job for job in jobs if job.new_bytes == job.stamp[0])
    places = {(job.agent, job.root) for job in new if db.execute(lacks_one, (job.root_id, job.source.name)).fetchone()}
    found = _find_jobs(db, [source for source in sources if source[:2] in places], [], [])
    return [job for job in found if not job.source.session_id and job not in jobs]


def _run(jobs: list[Job], db: Store, progress: Progress | None) -> list[Problem]:
    total = sum(job.new_bytes for job in jobs)
    before = _archived(db) if progress else 0

    def tick() -> None:
        if progress:
            progress(min(total, _archived(db) - before), total)

    def while_idle() -> None:
        with suppress(StoreError):  # The workers may hold the lock for longer than a reading command waits.
            prices.refresh(db)
        tick()

    if total >= PARALLEL_SIZE:
        from clawgs_store.ingest.workers import run_workers

        run_workers(db.path, jobs, while_idle)
    from clawgs_store.ingest.intake import import_files

    problems = import_files(db, jobs, tick)
    if progress:
        progress(total, total)
    return problems


def _archived(db: Store) -> int:
    return int(db.execute("SELECT total(size) FROM files").fetchone()[0])


def derive_outdated(
    db: Store, problems: list[Problem], progress: Progress | None = None, limit: int | None = None
) -> int:
    """Derive the rows of an earlier reader again, the newest files first. Return the bytes that are left to do."""
    outdated = outdated_files(db) if limit != 0 else []
    sizes = [0, *accumulate(file["size"] for file in outdated)]
    count = sum(limit is None or size <= limit for size in sizes[1:])
    if count:
        from clawgs_store.ingest.derive import derive_files

        problems += derive_files(db, outdated[:count], lambda done: progress and progress(done, sizes[count]))
    return sizes[-1] - sizes[count]


def outdated_files(db: Store) -> list[sqlite3.Row]:
    """Return the files that today's reader has neither read nor tried to. A failed try is a negative version."""
    query = """SELECT id, size, mtime_ns, reader_version FROM files
        WHERE agent = ?1 AND reader_version > -?2 AND reader_version < ?2"""
    agents = db.execute(
        """WITH RECURSIVE used (agent) AS (
            SELECT min(agent) FROM files UNION SELECT (SELECT min(agent) FROM files WHERE agent > used.agent) FROM used
        ) SELECT agent FROM used"""
    ).fetchall()
    versions = [(agent, AGENTS[agent].reader_version) for (agent,) in agents if agent in AGENTS]
    files = [file for version in versions for file in db.execute(query, version)]
    return sorted(files, key=lambda file: -file["mtime_ns"])
