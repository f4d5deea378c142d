"""Finding the files that have changed. An unchanged file costs one `stat`, and nothing is written.

Most commands find no change, so what looks into a changed file is imported only then.
"""

import os
import sqlite3
from functools import partial
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import SourceFile
from clawgs_store.db.connection import Store
from clawgs_store.sources.files import Job, Problem, Skipped, size_and_times, walk
from clawgs_store.sources.locations import parts_of
from clawgs_store.sources.roots import LOOSE, Source

# Rows of `files` by path. The columns in this slice are a file's size and times.
Known = dict[str, sqlite3.Row]
STAMP = slice(4, None)


class Scan(NamedTuple):
    jobs: list[Job]
    vanished: list[str]  # Paths that the store takes to be on disk.
    returned: list[str]  # Paths that it takes to be gone.
    skipped: list[Skipped]  # To be remembered, so that they are not opened again.
    links: list[str]  # Full paths. No file event tells of a change behind a link.


def changed_files(db: Store, source: Source, problems: list[Problem]) -> Scan:
    """Compare what a source has on disk with what the store holds of it."""
    if source.agent != LOOSE and source.agent not in AGENTS:
        problems.append(Problem(source.root, f"this clawgs cannot read {source.agent}'s files; upgrade it", False))
        return Scan([], [], [], [], [])
    query = "SELECT max(id) FROM roots WHERE store_id = (SELECT id FROM store) AND agent = ? AND path = ?"
    root_id = db.execute(query, source[:2]).fetchone()[0] or 0
    known, on_disk, changed = _known(db, root_id, source), set(), {}
    links: list[str] = []
    for path, stat in walk(source.root, parts_of(source), problems, partial(_may_follow, source, links)):
        on_disk.add(path)
        stamp = size_and_times(stat)
        if path not in known or known[path][STAMP] != stamp:
            changed[path] = stamp
    skipped: list[Skipped] = []
    if source.agent == LOOSE:
        from clawgs_store.sources.selection import identify_loose

        writers = {path: known[path]["agent"] for path in changed if path in known}
        files = identify_loose(db, root_id, source, changed, writers, problems, skipped)
    else:
        writers = {path: AGENTS[source.agent].writer_of(f"{source.root}/{path}") for path in changed}
        files = {path: (name, file) for path, name in writers.items() if (file := AGENTS[name].source(path))}
    jobs = _merge_databases([Job(root_id, source.root, path, *files[path], stamp=changed[path]) for path in files])
    on_disk.update(job.path for job in jobs)
    jobs = [_with_size(job, known) for job in jobs if _is_wanted(db, job, known)]
    # Of several paths with one name, the last here is the one that is read.
    jobs = list({job.source.name: job for job in sorted(jobs, key=lambda job: _rank(job.path), reverse=True)}.values())
    if source.since and jobs:
        from clawgs_store.sources.selection import active_since

        jobs = active_since(db, jobs, source.since, skipped)
    flipped = [path for path, file in known.items() if file["missing"] == (path in on_disk)]
    return Scan(jobs, [p for p in flipped if p not in on_disk], [p for p in flipped if p in on_disk], skipped, links)


def _known(db: Store, root_id: int, source: Source) -> Known:
    """Return the store's files in a source, by path. The sessions in a database have no path of their own."""
    query = """SELECT path, agent, missing, size, disk_size, mtime_ns, ctime_ns FROM files
        WHERE root_id = ? AND path BETWEEN ? AND ? AND replaced_at IS NULL
            AND NOT (format = 'database' AND role = 'transcript')"""
    known: Known = {}
    for part in parts_of(source):
        start, is_pattern, _ = part.partition("*")
        prefix = start if is_pattern or not part else f"{part}/"
        rows = db.execute(query, (root_id, start, f"{prefix}\U0010ffff"))
        known |= {row[0]: row for row in rows if row[0].startswith(prefix) or row[0] == start}
    return known


def _may_follow(source: Source, links: list[str], link: str) -> bool:
    """Note a link, or refuse one among tool outputs. Any file there is archived, so it could bring in anything."""
    agents = AGENTS.values() if source.agent == LOOSE else [AGENTS[source.agent]]
    files = (agent.source(path) for agent in agents for path in (link, f"{link}/file"))
    if any(file and file.format == "opaque" for file in files):
        return False
    links.append(os.path.join(source.root, link))
    return True


def _merge_databases(jobs: list[Job]) -> list[Job]:
    """Make one job of all the files of each database, with a stamp that changes when any of them does."""
    merged: dict[str, Job] = {}
    for job in jobs:
        if job.source.format != "database":
            merged[job.path] = job
        elif job.stamp[0]:  # Even a reader makes an empty `-wal` beside a database.
            size, *times = merged[job.source.name].stamp if job.source.name in merged else (0, 0, 0)
            stamp = size + job.stamp[0], max(times[0], job.stamp[1]), max(times[1], job.stamp[2])
            merged[job.source.name] = job._replace(path=job.source.name, stamp=stamp)
    return list(merged.values())


def _is_wanted(db: Store, job: Job, known: Known) -> bool:
    from clawgs_store.archive import forgotten

    if job.path in known:
        return known[job.path][STAMP] != job.stamp
    query = "SELECT path FROM files WHERE root_id = ? AND name = ? AND replaced_at IS NULL"
    twin = db.execute(query, (job.root_id, job.source.name)).fetchone()
    if twin and _rank(twin[0]) < _rank(job.path) and os.path.isfile(os.path.join(job.root, twin[0])):
        return False
    return not forgotten.has_file(db, job.source, job.mtime_ns) and not _is_unclaimed(db, job.source)


def _is_unclaimed(db: Store, file: SourceFile) -> bool:
    """Tell whether this is text, such as a long paste, that no event refers to. It may be of a forgotten session."""
    if file.session_id or file.format != "opaque":
        return False
    return not db.execute("SELECT 1 FROM external_outputs WHERE file_name = ?", (file.name,)).fetchone()


def _rank(path: str) -> tuple[bool, str]:
    """Order the paths that one file has. A plain file comes before its compressed twin."""
    return path.endswith(".zst"), path


def _with_size(job: Job, known: Known) -> Job:
    held = known[job.path]["size"] if job.path in known else 0
    return job._replace(new_bytes=max(0, job.stamp[0] - held))
