"""Telling whether a watcher runs. Each holds a shared lock on an empty file beside the store."""

import fcntl
import os
from contextlib import AbstractContextManager, suppress

from clawgs_store.system.locks import locked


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
