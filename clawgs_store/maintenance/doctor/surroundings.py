"""The store's permissions and disk. None of this needs a store that opens."""

import os
import shlex
import shutil
import stat

from clawgs_store.db.location import SIDE_FILES, side_file_size
from clawgs_store.maintenance.doctor.findings import Finding, Item
from clawgs_store.system.folders import network_filesystem
from clawgs_store.utils.text import megabytes

LITTLE_ROOM = 200 << 20
# Several times what an import makes of it.
LARGE_WAL = 256 << 20


def _files(path: str) -> list[str]:
    real = os.path.realpath(path)
    return [real + end for end in ("", *SIDE_FILES) if os.path.exists(real + end)]


def _unwritable(path: str) -> list[str]:
    return [name for name in [*_files(path), os.path.dirname(os.path.realpath(path))] if not os.access(name, os.W_OK)]


def permissions(path: str) -> Finding:
    exposed = [name for name in _files(path) if os.stat(name).st_mode & 0o077]
    locked = _unwritable(path)
    folder = os.path.dirname(os.path.realpath(path))
    replaceable = [folder] if os.stat(folder).st_mode & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH else []
    faults = [
        (exposed, "open to other users", "go="),
        (replaceable, "in a folder that anyone can write", "o-w"),
        (locked, "read-only, so nothing new is stored", "u+rw"),
    ]
    if not (found := [fault for fault in faults if fault[0]]):
        return Finding("ok", "only its owner can read the store")
    commands = "; ".join(shlex.join(["chmod", mode, *names]) for names, _, mode in found)
    return Finding(
        "error" if exposed else "warning",
        "the store is " + ", and ".join(what for _, what, _ in found),
        f"Run `{commands}`." + " If it is another user's or on a read-only disk, work on a copy." * bool(locked),
        [Item(name, stat.filemode(os.stat(name).st_mode)) for name in dict.fromkeys(exposed + replaceable + locked)],
    )


def disk(path: str) -> Finding:
    folder = os.path.dirname(os.path.realpath(path))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    free = shutil.disk_usage(folder).free
    if free < LITTLE_ROOM:
        advice = "Make room. On a full disk nothing stored is lost, but nothing new is stored."
        return Finding("warning", f"only {megabytes(free)} is free", advice)
    if kind := network_filesystem(path):
        advice = "Stop whatever uses it, move it to a local disk, and set CLAWGS_DB to the new path."
        return Finding("warning", f"the store is on a network file system ({kind}), where locks are unsure", advice)
    wal_size = side_file_size(path, "-wal")
    if wal_size > LARGE_WAL:
        advice = "Close any notebook or sqlite3 shell that holds a transaction open, then run `clawgs import`."
        return Finding("warning", f"the write-ahead log has grown to {megabytes(wal_size)}", advice)
    return Finding("ok", f"local, with {megabytes(free)} free")
