"""Sharing a large import among processes.

Each worker is an importer of its own: it parses while another holds the write lock, so no rows cross a pipe. The parent
looks at every file again afterwards, and meets any failure itself.

`multiprocessing` does not serve: it either forks, with SQLite's locks held, or runs the caller's script again.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from clawgs_store.db.connection import open_for_bulk
from clawgs_store.errors import StoreError
from clawgs_store.sources.files import Job
from clawgs_store.utils.log import get_logger

# Writing takes about half of a worker's time and only one can write, so more would only wait.
MAX_WORKERS = 3
PROGRESS_SECONDS = 0.1
LARGE_SHARE = 0.05
# It may follow an unfinished line, such as one that an agent's plugin prints.
REQUEST = b"\0next\n"

logger = get_logger(__name__)


def run_workers(db_path: str, jobs: list[Job], on_tick: Callable[[], None]) -> None:
    """Import these files in other processes, and call `on_tick` while they work."""
    count, workers = min(MAX_WORKERS, os.cpu_count() or 1, len(jobs)), []
    # A file that came last would keep one worker busy long after the others, so the largest go first.
    large = sum(job.new_bytes for job in jobs) * LARGE_SHARE
    waiting = iter(sorted(jobs, key=lambda job: job.new_bytes < large))
    with ThreadPoolExecutor(count) as threads:
        try:
            for _ in range(count):
                # Its own session keeps Ctrl-C away from it.
                command = [sys.executable, "-P", "-m", __name__, db_path]
                pipe, joined = subprocess.PIPE, subprocess.STDOUT
                workers.append(
                    subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=joined, start_new_session=True)
                )
            running = [threads.submit(_attend, worker, waiting) for worker in workers]
            while wait(running, PROGRESS_SECONDS).not_done:
                on_tick()
        finally:
            for worker in workers:
                worker.kill()


def _attend(worker: subprocess.Popen[bytes], waiting: Iterator[Job]) -> None:
    """Give a worker the next file whenever it asks, wait for its end, and log what else it said."""
    assert worker.stdin and worker.stdout
    said = []
    with suppress(BrokenPipeError), worker:
        for line in worker.stdout:
            if words := line.removesuffix(REQUEST):
                said.append(words.decode(errors="replace").rstrip())
            if line.endswith(REQUEST):
                with suppress(BrokenPipeError):
                    pickle.dump(next(waiting, None), worker.stdin)
                    worker.stdin.flush()
        if worker.wait() > 0:
            said = [f"an import worker failed, so this import is slower: {said[-1] if said else 'it gave no reason'}"]
        for message in said:
            logger.warning("%s", message)


def _work(db_path: str) -> None:
    """Import the files that the parent gives. There is no other thread, which makes SQLite's many locks cheaper."""
    from clawgs_store.ingest.intake import import_files  # The parent starts its workers before it loads this.

    parent = os.getppid()

    def exit_if_orphaned() -> None:
        if os.getppid() != parent:
            os._exit(0)

    # Rows live until their commit and hold no cycles, so frequent collections find nothing.
    gc.set_threshold(100_000)
    with suppress(StoreError):
        for problem in import_files(open_for_bulk(db_path), iter(_next_job, None), exit_if_orphaned):
            if not problem.is_failure:
                logger.warning("%s", problem)
    os._exit(0)


def _next_job() -> Job | None:
    """Ask the parent for a file, and exit if it has gone."""
    try:
        os.write(sys.stdout.fileno(), REQUEST)
        job: Job | None = pickle.load(sys.stdin.buffer)
    except (BrokenPipeError, EOFError):
        os._exit(0)
    return job


if __name__ == "__main__":
    _work(sys.argv[1])
