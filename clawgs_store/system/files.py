"""Writing files so that a reader, or a crash, never meets half of one."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    """Give a file new bytes, all at once."""
    with replacing(str(path)) as draft:
        Path(draft).write_bytes(data)


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Give the path of an empty draft, which takes the place of `path` if all goes well.

    A link and the mode are kept, and a new file is private. A failure to write names `path`.
    """
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    prefix = os.path.join(folder, f".{name}.")
    try:
        descriptor, draft = tempfile.mkstemp(dir=folder, prefix=f".{name}.")
        os.close(descriptor)
        try:
            yield draft
            if os.path.exists(target):
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            sync(draft)
            os.replace(draft, target)
        except BaseException:
            with suppress(FileNotFoundError):
                os.unlink(draft)
            raise
    except OSError as error:
        if error.filename is None or str(error.filename).startswith(prefix):
            error.filename = path
        raise
    with suppress(OSError):  # Not every file system can sync a folder.
        sync(folder)


def sync(path: str) -> None:
    """Wait until a file is on the drive. On macOS, `fsync` alone leaves it in the drive's cache."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if hasattr(fcntl, "F_FULLFSYNC"):
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
