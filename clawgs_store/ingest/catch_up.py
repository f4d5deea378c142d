"""Bringing a store up to date with the folders that it follows."""

from collections.abc import Callable
from typing import NamedTuple

from clawgs_store.db.connection import Store
from clawgs_store.ingest import prices
from clawgs_store.sources import roots
from clawgs_store.sources.roots import Source
from clawgs_store.sources.scan import Job, Problem, scan

# Below this, starting workers costs more than they save.
PARALLEL_SIZE = 24 << 20

# Called with the bytes done and the bytes to do.
Progress = Callable[[int, int], None]


class Report(NamedTuple):
    jobs: list[Job]
    problems: list[Problem]


def catch_up(db: Store, follows: list[Source] | None = None, progress: Progress | None = None) -> Report:
    problems: list[Problem] = []
    found = (
        job for follow in (roots.sources(db) if follows is None else follows) for job in scan(db, follow, problems)
    )
    # The newest first, so that the work people most want is there while the rest comes in.
    jobs = sorted({job[:3]: job for job in found}.values(), key=lambda job: -job.mtime_ns)
    if jobs:
        problems += run_jobs(db, jobs, progress)
    else:
        prices.refresh(db)
    db.shrink_wal()
    return Report(jobs, problems)


def run_jobs(db: Store, jobs: list[Job], progress: Progress | None = None) -> list[Problem]:
    total = sum(job.new_bytes for job in jobs)
    before = _archived(db) if progress else 0

    def tick() -> None:
        if progress:
            progress(min(total, _archived(db) - before), total)

    def while_idle() -> None:
        prices.refresh(db)
        tick()

    if total >= PARALLEL_SIZE:
        from clawgs_store.ingest.workers import run_workers

        run_workers(db.path, jobs, while_idle)
    from clawgs_store.ingest.intake import import_files

    problems = import_files(db, jobs, tick)
    prices.refresh(db)
    if progress:
        progress(total, total)
    return problems


def _archived(db: Store) -> int:
    return int(db.execute("SELECT total(size) FROM files").fetchone()[0])
