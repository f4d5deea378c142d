"""The receiving end of the socket through which hooks ask `tmux-emit` for a scan."""

import fcntl
import os
import select
import socket
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clawgs_store.emit.notify import default_socket_path
from clawgs_store.errors import ClawgsError

# An agent fires a hook for each tool call. However many come, scans are this far apart.
DEBOUNCE_SECONDS = 0.25
MOST_DRAINED = 10_000


@contextmanager
def listening(path: str) -> Iterator[socket.socket]:
    """Listen on a datagram socket that only this user can reach, and remove its file afterwards."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        try:
            bound = _bind(listener, path)
        except OSError as error:
            raise ClawgsError(f"cannot listen at {path}: {error.strerror or error}") from error
        listener.setblocking(False)
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(os.lstat(path), bound):
                    os.unlink(path)


def wait(listener: socket.socket, seconds: float) -> None:
    """Wait until a datagram comes or the time is up. What a datagram says does not matter."""
    earliest = time.monotonic() + min(seconds, DEBOUNCE_SECONDS)
    select.select([listener], [], [], seconds)
    time.sleep(max(0, earliest - time.monotonic()))
    with suppress(BlockingIOError):
        for _ in range(MOST_DRAINED):
            listener.recv(1)


def _bind(listener: socket.socket, path: str) -> os.stat_result:
    folder = os.path.dirname(path) or "."
    if path == default_socket_path():
        os.makedirs(folder, mode=0o700, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    umask = os.umask(0o177)
    try:
        _lock(descriptor)
        _remove_stale(path)
        listener.bind(path)
        return os.lstat(path)
    finally:
        os.umask(umask)
        os.close(descriptor)


def _lock(folder: int) -> None:
    """Lock the socket's folder, or two daemons that start together could each replace a stale socket."""
    # Go on after a second, since another user may hold the lock of a shared folder for good.
    for _ in range(100):
        with suppress(OSError):
            return fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.01)
    return None


def _remove_stale(path: str) -> None:
    if not os.path.lexists(path):
        return
    found = os.lstat(path)
    if not stat.S_ISSOCK(found.st_mode):
        raise ClawgsError(f"{path} exists and is not a socket. Name another with --socket.")
    if found.st_uid != os.geteuid():
        raise ClawgsError(f"{path} belongs to another user. Name another with --socket.")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(path)
        except ConnectionRefusedError:
            os.unlink(path)
        else:
            raise ClawgsError(f"another tmux-emit is listening at {path}")
