"""Files on disk: walking a root, and telling whether a file has changed."""

import os
import stat as stat_module
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from clawgs_store.agents.base import SourceFile

# A loose folder can be a whole checkout.
SKIPPED_FOLDERS = (".git", "node_modules")
# SQLite's integers end in the year 2262.
LATEST_TIME_NS = 2**63 - 1

SizeAndTimes = tuple[int, int, int]  # Size, mtime and ctime.


class Job(NamedTuple):
    """A file with bytes that the store may lack."""

    root_id: int
    root: str
    path: str  # Relative to the root.
    agent: str
    source: SourceFile
    new_bytes: int = 0
    stamp: SizeAndTimes = (0, 0, 0)
    # Someone is waiting, so a large file that has grown is compared with the archive only at its ends. The next job
    # that is not quick compares all of it.
    is_quick: bool = False

    @property
    def full_path(self) -> str:
        return os.path.join(self.root, self.path)

    @property
    def mtime_ns(self) -> int:
        return self.stamp[1]


class Problem(NamedTuple):
    path: str
    reason: str
    is_failure: bool = True  # False for a warning about a file that was read, or is none of ours.

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class Skipped(NamedTuple):
    """A row of `skipped_files`."""

    root_id: int
    path: str
    disk_size: int
    mtime_ns: int
    active_at: str | None  # Its last activity, if it was too old; None if it is no transcript.


def failure(path: str, error: Exception) -> Problem:
    return Problem(path, getattr(error, "strerror", None) or str(error) or repr(error))


def size_and_times(stat: os.stat_result) -> SizeAndTimes:
    mtime_ns = stat.st_mtime_ns
    if not 0 <= mtime_ns <= LATEST_TIME_NS:
        mtime_ns = min(max(mtime_ns, 0), LATEST_TIME_NS)
    return stat.st_size, mtime_ns, stat.st_ctime_ns & LATEST_TIME_NS


def expanded(root: str, parts: Iterable[str]) -> list[str]:
    """Return the parts of a root, with each pattern such as `state*.db` or `*/chats` replaced by what it may match."""
    found = []
    for part in parts:
        folder = fixed_start(part)
        pattern, slash, rest = part[len(folder) :].lstrip("/").partition("/")
        if "*" not in part:
            found.append(part)
        elif os.access(os.path.join(root, folder, ""), os.R_OK | os.X_OK):
            names = [name for name in os.listdir(os.path.join(root, folder)) if fnmatchcase(name, pattern)]
            for match in (os.path.join(folder, name) for name in names):
                found += [f"{match}/{inner}" for inner in expanded(f"{root}/{match}", [rest])] if slash else [match]
    return found


def fixed_start(part: str) -> str:
    """Return a part, or the folder in which its pattern is matched."""
    return os.path.dirname(part.partition("*")[0]) if "*" in part else part


def walk(
    root: str, parts: Iterable[str], problems: list[Problem], may_follow: Callable[[str], bool] = lambda link: True
) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each regular file in these parts of a root, by relative path. Each linked folder is entered once."""
    pending, visited = expanded(root, parts), set()
    while pending:
        path = pending.pop()
        try:
            stat = os.lstat(f"{root}/{path}")
            if stat_module.S_ISLNK(stat.st_mode):
                if not may_follow(path):
                    continue
                stat = os.stat(f"{root}/{path}")
            if stat_module.S_ISREG(stat.st_mode):
                path.encode()
                yield path, stat
            elif stat_module.S_ISDIR(stat.st_mode) and (stat.st_dev, stat.st_ino) not in visited:
                visited.add((stat.st_dev, stat.st_ino))
                prefix = f"{path}/" if path else ""
                for entry in sorted(os.scandir(f"{root}/{path}"), key=_links_last, reverse=True):
                    if entry.name not in SKIPPED_FOLDERS:
                        pending.append(prefix + entry.name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            problems.append(failure(os.path.join(root, path), error))
        except UnicodeEncodeError:
            problems.append(Problem(os.path.join(root, path), "its name is not UTF-8; rename it"))


def _links_last(entry: os.DirEntry[str]) -> tuple[bool, str]:
    return entry.is_symlink(), entry.name
