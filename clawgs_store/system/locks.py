"""Advisory locks on files and folders. Even a kill gives them up."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Each connection to a database in WAL mode holds a shared lock in these bytes for as long as it is open.
SQLITE_LOCK_START, SQLITE_LOCK_LENGTH = 1 << 30, 512


@contextmanager
def locked(path: str, shared: bool = False) -> Iterator[None]:
    """Hold a lock on a file or folder, if it can be had at all: some file systems have none."""
    descriptor = None
    try:
        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def lock_out_sqlite(descriptor: int) -> bool:
    """Keep other processes out of a database without reading it. Return False if one has it open.

    The lock ends when this process closes any descriptor of that file.
    """
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, SQLITE_LOCK_LENGTH, SQLITE_LOCK_START)
    except (BlockingIOError, PermissionError):
        return False
    return True
