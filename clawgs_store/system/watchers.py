"""Telling whether a watcher runs. Each holds a shared lock on a file beside the store, which even a kill gives up."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


def lock_path(store: str) -> str:
    """Not the store itself: closing any descriptor of that would drop SQLite's own locks."""
    return os.path.realpath(store) + "-watch"


@contextmanager
def announced(store: str) -> Iterator[None]:
    """The lock only informs, so a watcher that cannot take it runs all the same."""
    with ExitStack() as held:
        with suppress(OSError):
            descriptor = os.open(lock_path(store), os.O_RDONLY | os.O_CREAT, 0o600)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


def is_watched(store: str) -> bool:
    try:
        with open(lock_path(store), "r+b") as file:  # NFS grants an exclusive lock only to a writer.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
