"""Telling a network file system from a local one. SQLite's write-ahead log needs shared memory, which they lack."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clawgs_store.db.connection import Store

NETWORK_TYPES = ("nfs", "afs", "cifs", "smb", "9p", "fuse.sshfs", "lustre", "ceph", "gpfs", "webdav")


def choose_journal(db: Store, warn: Callable[[str], None]) -> None:
    """Fit the journal to where the store is now. It may have been moved, or be a backup, which has no log."""
    kind = network_filesystem(db.path)
    with suppress(sqlite3.OperationalError):  # It is read-only or in use. A later run tries again.
        db.execute(f"PRAGMA journal_mode = {'DELETE' if kind else 'WAL'}").fetchall()
    if kind:
        warn(f"{db.path} is on a network file system ({kind}), where locks are unsure. Set CLAWGS_DB to a local path.")


def network_filesystem(path: str) -> str | None:
    """The type of the file system that holds the path, if it is a network one."""
    import psutil

    real = os.path.realpath(path) + "/"
    mounts = [
        mount for mount in psutil.disk_partitions(all=True) if real.startswith(mount.mountpoint.rstrip("/") + "/")
    ]
    # Of two mounts at one place, the later covers the earlier.
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost.fstype if innermost and innermost.fstype.startswith(NETWORK_TYPES) else None
