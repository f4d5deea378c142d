"""Choices that need a look inside a file: whose a loose file is, and whether a session is recent enough.

A file that is passed over is remembered, so that it is not opened again until it changes.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from clawgs_store.agents import AGENTS, agent_of
from clawgs_store.agents.base import SourceFile, made_up_session_id
from clawgs_store.db.connection import Store
from clawgs_store.sources.roots import Source
from clawgs_store.sources.scan import Job, Known, Problem
from clawgs_store.utils import times

TRANSCRIPT_SUFFIXES = (".jsonl", ".jsonl.zst")
TAIL_SIZE = 256 << 10
_TIME = re.compile(rb'"(?:timestamp|lastUpdated)"\s*:\s*"([^"]{10,40})"')


def identify_loose(
    db: Store,
    root_id: int,
    follow: Source,
    changed: dict[str, os.stat_result],
    known: dict[str, Known],
    problems: list[Problem],
) -> dict[str, tuple[str, SourceFile]]:
    """The agent and source of each path that belongs to any. A file given by name is looked at whatever its suffix."""
    root, passed = follow.root, _skipped_files(db, root_id)
    sources, strangers = {}, []
    for path, stat in changed.items():
        if passed.get(path) == (stat.st_size, stat.st_mtime_ns, None):
            continue
        claims = {name: source for name, agent in AGENTS.items() if (source := agent.source(path))}
        side = next((name for name, source in claims.items() if source.role == "side"), None)
        if not claims and path != follow.part and not path.lower().endswith(TRANSCRIPT_SUFFIXES):
            continue
        try:
            name = known[path].agent if path in known else side or _writer_of(os.path.join(root, path), problems)
        except OSError as error:
            problems.append(Problem(os.path.join(root, path), error.strerror or str(error)))
            continue
        if name:
            sources[path] = name, claims.get(name) or SourceFile(path.removesuffix(".zst"), made_up_session_id(path))
        else:
            strangers.append((root_id, path, stat.st_size, stat.st_mtime_ns, None))
    _pass_over(db, strangers)
    return sources


def _writer_of(path: str, problems: list[Problem]) -> str | None:
    from clawgs_store.agents.peek import first_records
    from clawgs_store.utils.jsonl import wrong_format

    if agent := agent_of(first_records(path)):
        return agent.name
    with open(path, "rb") as file:
        if start := file.read(100):
            problems.append(Problem(path, f"skipped: {wrong_format(start) or 'no agent that we know wrote it'}"))
    return None


def active_since(db: Store, jobs: list[Job], since: str) -> list[Job]:
    """The jobs of whole sessions that were active since then, or that the store already has."""
    root_id = jobs[0].root_id
    passed = _skipped_files(db, root_id)
    held = db.execute("SELECT session_id FROM files WHERE root_id = ?", (root_id,))
    wanted = {"", *(row[0] for row in held)}
    looked_at = []
    for job in jobs:
        if job.source.session_id in wanted or job.source.role != "transcript":
            continue
        size, mtime_ns, active_at = passed.get(job.path, (-1, 0, None))
        if (size, mtime_ns) != (job.new_bytes, job.mtime_ns) or not active_at:
            active_at = _last_activity(job, since)
            looked_at.append((job, active_at))
        if active_at >= since:
            wanted.add(job.source.session_id)
    taken = [job for job in jobs if job.source.session_id in wanted]
    _pass_over(
        db,
        [
            (root_id, job.path, job.new_bytes, job.mtime_ns, at)
            for job, at in looked_at
            if job.source.session_id not in wanted
        ],
    )
    return taken


def _last_activity(job: Job, since: str) -> str:
    """A copied or restored file has a new mtime, so a recent one is not believed until its records agree."""
    from clawgs_store.agents.peek import unpacked

    modified = times.normalized(job.mtime_ns / 1e9) or since
    if modified < since:
        return modified
    with suppress(OSError), open(job.full_path, "rb") as file:
        stream = unpacked(file, job.path)
        if stream is file:
            file.seek(max(0, job.new_bytes - TAIL_SIZE))
        tail = b""
        while piece := stream.read(TAIL_SIZE):
            tail = tail[-TAIL_SIZE:] + piece
        moments = (times.normalized(text.decode(errors="replace")) for text in _TIME.findall(tail))
        return max(filter(None, moments), default=modified)
    return modified


def _skipped_files(db: Store, root_id: int) -> dict[str, tuple[int, int, str | None]]:
    rows = db.execute("SELECT path, disk_size, mtime_ns, active_at FROM skipped_files WHERE root_id = ?", (root_id,))
    return {path: (size, mtime_ns, active_at) for path, size, mtime_ns, active_at in rows}


def _pass_over(db: Store, rows: Sequence[tuple[int, str, int, int, str | None]]) -> None:
    if rows:
        with db.writing():
            db.executemany("INSERT OR REPLACE INTO skipped_files VALUES (?, ?, ?, ?, ?)", rows)
