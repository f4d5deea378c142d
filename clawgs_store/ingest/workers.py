"""Sharing a large import among processes.

Each worker is an importer of its own: it parses while another holds the write lock, so no rows cross a pipe.
Workers report nothing. The parent looks at every file again afterwards, and meets any failure itself.
"""

import os
import pickle
import selectors
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from clawgs_store.sources.scan import Job

# Writing takes about half of a worker's time and only one can write, so more would only wait.
MAX_WORKERS = 3
PROGRESS_SECONDS = 0.1


def run_workers(db_path: str, jobs: list[Job], on_tick: Callable[[], None]) -> None:
    command = [sys.executable, "-P", "-m", __name__, db_path]
    workers = []
    try:
        for share in _shares(jobs):
            # Its own session keeps Ctrl-C away from it; it ends when its standard input does.
            worker = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            workers.append((worker, share))
        for worker, share in workers:
            assert worker.stdin
            with suppress(BrokenPipeError):
                worker.stdin.write(pickle.dumps(share))
                worker.stdin.flush()
        for worker, _ in workers:
            _await(worker, on_tick)
    finally:
        for worker, _ in workers:
            worker.kill()
            worker.communicate()


def _await(worker: subprocess.Popen[bytes], on_tick: Callable[[], None]) -> None:
    """It prints nothing, so its output is ready only when it ends. `wait` would notice up to 50 ms later."""
    assert worker.stdout
    with selectors.DefaultSelector() as ended:
        ended.register(worker.stdout, selectors.EVENT_READ)
        while not ended.select(PROGRESS_SECONDS):
            on_tick()


def _shares(jobs: list[Job]) -> list[list[Job]]:
    """Shares of about equal size, each in the order given."""
    count = min(MAX_WORKERS, os.cpu_count() or 1, len(jobs))
    loads, owners = [0] * count, {}
    for job in sorted(jobs, key=lambda job: -job.new_bytes):
        owners[job] = lightest = loads.index(min(loads))
        loads[lightest] += job.new_bytes + 1
    return [[job for job in jobs if owners[job] == share] for share in range(count)]


def _work(db_path: str) -> None:
    import gc

    from clawgs_store.db.connection import open_for_bulk
    from clawgs_store.ingest.intake import import_files

    jobs = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Rows live until their commit and hold no cycles, so frequent collections find nothing.
    gc.set_threshold(100_000)
    import_files(open_for_bulk(db_path), jobs)
    os._exit(0)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    _work(sys.argv[1])
