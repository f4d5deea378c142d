"""The platform's folders for our data, and the kind of disk that a path is on."""

import os
import sys

NETWORK_TYPES = ("nfs", "afs", "cifs", "smb", "9p", "fuse.sshfs", "lustre", "ceph", "gpfs", "webdav")


def data_folder() -> str:
    """Return the folder of the default store. Loading platformdirs for this would add a quarter to a search."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return _folder("XDG_DATA_HOME", usual)


def state_folder() -> str:
    """Return the folder for small files that describe what is running now."""
    return _folder("XDG_STATE_HOME", "~/.local/state")


def config_folder() -> str:
    """Return the folder for files that a person writes."""
    return _folder("XDG_CONFIG_HOME", "~/.config")


def _folder(variable: str, usual: str) -> str:
    named = os.environ.get(variable, "")
    return os.path.join(named if os.path.isabs(named) else os.path.expanduser(usual), "clawgs")


def network_filesystem(path: str) -> str | None:
    """Return the type of the file system that holds the path, if it is a network one."""
    kind = filesystem_type(path)
    return kind if kind.startswith(NETWORK_TYPES) else None


def filesystem_type(path: str) -> str:
    import psutil

    real = os.path.realpath(path) + "/"
    mounts = [
        mount for mount in psutil.disk_partitions(all=True) if real.startswith(mount.mountpoint.rstrip("/") + "/")
    ]
    # Of two mounts at one place, the later covers the earlier.
    innermost = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return innermost.fstype if innermost else ""
