"""Choices that need a look inside a file: whose a loose file is, and whether a session is recent enough."""

import os
import re
from contextlib import suppress

from clawgs_store.agents import AGENTS, agent_of
from clawgs_store.agents.base import SourceFile, made_up_session_id
from clawgs_store.db.connection import Store
from clawgs_store.sources.files import Job, Problem, SizeAndTimes, Skipped, failure
from clawgs_store.sources.roots import Source
from clawgs_store.utils import times

TRANSCRIPT_SUFFIXES = (".jsonl", ".jsonl.zst")
TAIL_SIZE = 256 << 10


def identify_loose(
    db: Store,
    root_id: int,
    source: Source,
    changed: dict[str, SizeAndTimes],
    writers: dict[str, str],
    problems: list[Problem],
    skipped: list[Skipped],
) -> dict[str, tuple[str, SourceFile]]:
    """Return the agent of each path that belongs to any, and what the file is. `writers` has those already known.

    A file that was given by name is looked at whatever its suffix.
    """
    skipped_before, files = _skipped_before(db, root_id), {}
    for path, (size, mtime_ns, _) in changed.items():
        stranger = Skipped(root_id, path, size, mtime_ns, None)
        if skipped_before.get(path) == stranger:
            continue
        claims = {name: file for name, agent in AGENTS.items() if (file := agent.source(path))}
        if not claims and path != source.part and not path.lower().endswith(TRANSCRIPT_SUFFIXES):
            continue
        by_path = (name for name, file in claims.items() if file.role == "side" or file.format == "database")
        try:
            name = writers.get(path) or next(by_path, None) or _writer_of(os.path.join(source.root, path), problems)
        except OSError as error:
            problems.append(failure(os.path.join(source.root, path), error))
            continue
        if name and name in AGENTS:
            file_format = "document" if _spans_lines(os.path.join(source.root, path)) else AGENTS[name].loose_format
            unnamed = SourceFile(path.removesuffix(".zst"), made_up_session_id(path), format=file_format)
            files[path] = name, claims.get(name) or unnamed
        elif not name:
            skipped.append(stranger)
    # Many programs have a `history.jsonl`. Only beside an agent's transcripts is it that agent's.
    query = "SELECT DISTINCT agent FROM files WHERE root_id = ? AND role = 'transcript'"
    in_use = {name for name, file in files.values() if file.role == "transcript"}
    in_use.update(row[0] for row in (db.execute(query, (root_id,)) if files else ()))
    return {path: found for path, found in files.items() if found[0] in in_use or path == source.part}


def _spans_lines(path: str) -> bool:
    """Tell whether this is a `.json` file that holds one indented value, and not a record on each line."""
    if path.endswith(".json"):
        with suppress(OSError), open(path, "rb") as file:
            return file.readline(16).strip() == b"{"
    return False


def _writer_of(path: str, problems: list[Problem]) -> str | None:
    # These load msgspec, which a scan that finds nothing new does without.
    from clawgs_store.agents.peek import first_records
    from clawgs_store.utils.jsonl import wrong_format

    if agent := agent_of(first_records(path)):
        return agent.name
    with open(path, "rb") as file:
        if start := file.read(100):
            problems.append(Problem(path, f"skipped: {wrong_format(start) or 'no agent that we know wrote it'}", False))
    return None


def active_since(db: Store, jobs: list[Job], since: str, skipped: list[Skipped]) -> list[Job]:
    """Return the jobs of whole sessions that were active since then, or that the store already has."""
    root_id = jobs[0].root_id
    skipped_before = _skipped_before(db, root_id)
    wanted = {"", *(row[0] for row in db.execute("SELECT session_id FROM files WHERE root_id = ?", (root_id,)))}
    looked_at = []
    for job in jobs:
        if job.source.session_id in wanted or job.source.role != "transcript":
            continue
        before = skipped_before.get(job.path)
        active_at = before.active_at if before and (before.disk_size, before.mtime_ns) == job.stamp[:2] else None
        if not active_at:
            active_at = _last_activity(job, since)
            looked_at.append((job, active_at))
        if active_at >= since:
            wanted.add(job.source.session_id)
    too_old = [(job, active_at) for job, active_at in looked_at if job.source.session_id not in wanted]
    skipped += [Skipped(root_id, job.path, *job.stamp[:2], active_at) for job, active_at in too_old]
    return [job for job in jobs if job.source.session_id in wanted]


def _last_activity(job: Job, since: str) -> str:
    """Return when a file was last active. A copy has a new mtime, so a recent one counts only if its records agree."""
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
        keys = "|".join(AGENTS[job.agent].time_keys).encode()
        found = re.findall(rb'"(?:%b)"\s*:\s*"([^"]{10,40})"' % keys, tail)
        return max(filter(None, (times.normalized(text.decode(errors="replace")) for text in found)), default=modified)
    return modified


def _skipped_before(db: Store, root_id: int) -> dict[str, Skipped]:
    rows = db.execute(f"SELECT {', '.join(Skipped._fields)} FROM skipped_files WHERE root_id = ?", (root_id,))
    return {row["path"]: Skipped(*row) for row in rows}
