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
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from clawgs_store.db.connection import open_for_bulk
from clawgs_store.errors import StoreError
from clawgs_store.sources.files import Job
from clawgs_store.utils.log import get_logger

# Writing takes about half of a worker's time and only one can write, so more would only wait.
MAX_WORKERS = 3
PROGRESS_SECONDS = 0.1

logger = get_logger(__name__)


def run_workers(db_path: str, jobs: list[Job], on_tick: Callable[[], None]) -> None:
    """Import these files in other processes, and call `on_tick` while they work."""
    shares, workers = _shares(jobs), []
    with ThreadPoolExecutor(len(shares)) as threads:
        try:
            for _ in shares:
                # Its own session keeps Ctrl-C away from it. It ends when its standard input does.
                command = [sys.executable, "-P", "-m", __name__, db_path]
                pipe, joined = subprocess.PIPE, subprocess.STDOUT
                workers.append(
                    subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=joined, start_new_session=True)
                )
            running = [threads.submit(_attend, *pair) for pair in zip(workers, shares, strict=True)]
            while wait(running, PROGRESS_SECONDS).not_done:
                on_tick()
        finally:
            for worker in workers:
                worker.kill()


def _attend(worker: subprocess.Popen[bytes], share: list[Job]) -> None:
    """Give a worker its files, wait for its end, and log what it said."""
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError), worker:
        with suppress(BrokenPipeError):
            worker.stdin.write(pickle.dumps(share))
            worker.stdin.flush()
        said = worker.stdout.read().decode(errors="replace").splitlines()
        if worker.wait() > 0:
            said = [f"an import worker failed, so this import is slower: {said[-1] if said else 'it gave no reason'}"]
        for line in said:
            logger.warning("%s", line)


def _shares(jobs: list[Job]) -> list[list[Job]]:
    """Cut the jobs into shares of about equal size, each in the order given."""
    count = min(MAX_WORKERS, os.cpu_count() or 1, len(jobs))
    loads, owners = [0] * count, {}
    for job in sorted(jobs, key=lambda job: -job.new_bytes):
        owners[job] = lightest = loads.index(min(loads))
        loads[lightest] += job.new_bytes + 1
    return [[job for job in jobs if owners[job] == share] for share in range(count)]


def _work(db_path: str) -> None:
    from clawgs_store.ingest.intake import import_files  # The parent starts its workers before it loads this.

    jobs = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Rows live until their commit and hold no cycles, so frequent collections find nothing.
    gc.set_threshold(100_000)
    with suppress(StoreError):
        for problem in import_files(open_for_bulk(db_path), jobs):
            if not problem.is_failure:
                logger.warning("%s: %s", problem.path, problem.reason)
    os._exit(0)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    _work(sys.argv[1])
