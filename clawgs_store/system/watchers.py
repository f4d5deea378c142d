"""Telling whether a watcher runs, and asking it what has changed. Each holds a shared lock beside the store."""

import fcntl
import json
import os
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

from clawgs_store.system.folders import state_folder
from clawgs_store.system.locks import locked
from clawgs_store.system.program import RUNNING_CODE

# A command waits this long for a watcher that is stopped or busy, and then scans for itself.
ANSWER_SECONDS = 0.25


def lock_path(store: str) -> str:
    """Return the file to lock. It is not the store, since closing any descriptor of that drops SQLite's own locks."""
    return os.path.realpath(store) + "-watch"


def make_lock_file(store: str) -> bool:
    """Make the file that watchers lock, and return whether it is new."""
    with suppress(OSError):
        os.close(os.open(lock_path(store), os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600))
        return True
    return False


def announced(store: str) -> AbstractContextManager[None]:
    """Show that a watcher runs. The lock only informs, so a watcher that cannot take it runs all the same."""
    make_lock_file(store)
    return locked(lock_path(store), shared=True)


def is_watched(store: str) -> bool:
    try:
        with open(lock_path(store), "r+b") as file:  # NFS grants an exclusive lock only to a writer.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def requests_folder(store: str) -> str:
    """Return where a store's watchers take requests. It is named for the file itself, which they hold open."""
    stat = os.stat(store)
    return os.path.join(state_folder(), "watchers", f"{stat.st_dev}-{stat.st_ino}")


def ask(store: str) -> list[list[str]] | None:
    """Have a watcher import all that was written until now, and return the sources that it cannot vouch for.

    Return None unless one on the same code has done so in time.
    """
    with suppress(OSError, ValueError):
        folder = requests_folder(store)
        if not _is_locked(folder):
            return None
        path, deadline = os.path.join(folder, os.urandom(8).hex()), time.monotonic() + ANSWER_SECONDS
        with open(path, "x+b") as request:
            try:
                line = b""
                while not line.endswith(b"\n") and time.monotonic() < deadline:
                    time.sleep(0.0005)
                    line += request.readline()
            finally:
                os.unlink(path)
        code, unsure = json.loads(line)
        return unsure if code == RUNNING_CODE else None
    return None


def answer(request: str, unsure: Sequence[Sequence[str]] | None) -> None:
    """Tell a waiting command what it must still scan, or with None, all. Of several answers, the first counts."""
    with suppress(OSError), open(os.open(request, os.O_WRONLY | os.O_APPEND), "wb") as file:
        file.write(json.dumps([RUNNING_CODE, unsure]).encode() + b"\n")


def _is_locked(folder: str) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
