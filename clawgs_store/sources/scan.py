"""Finding the files that have changed. An unchanged file costs one `stat`."""

import os
import stat as stat_module
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import SourceFile
from clawgs_store.archive import forgotten
from clawgs_store.db.connection import Store
from clawgs_store.ingest import sessions
from clawgs_store.sources import roots
from clawgs_store.sources.locations import parts_of
from clawgs_store.sources.roots import LOOSE, Source

# A loose folder can be a whole checkout.
SKIPPED_FOLDERS = (".git", "node_modules")


class Job(NamedTuple):
    """A file with bytes that the store may lack."""

    root_id: int
    root: str
    path: str  # Relative to the root.
    agent: str
    source: SourceFile
    new_bytes: int = 0
    mtime_ns: int = 0

    @property
    def full_path(self) -> str:
        return os.path.join(self.root, self.path)


class Problem(NamedTuple):
    path: str
    reason: str


class Known(NamedTuple):
    id: int
    agent: str
    name: str
    missing: int
    size: int
    stamp: tuple[int, int, int]


def stamp_of(stat: os.stat_result) -> tuple[int, int, int]:
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def scan(db: Store, follow: Source, problems: list[Problem]) -> list[Job]:
    """The changed files of one follow. Files that have vanished or come back get their flag on the way."""
    root_id = roots.root_id(db, follow.agent, follow.root)
    parts = parts_of(follow)
    known, on_disk, changed = _known(db, root_id, parts), set(), {}
    for path, stat in walk(follow.root, parts, problems):
        on_disk.add(path)
        if path not in known or known[path].stamp != stamp_of(stat):
            changed[path] = stat
    _flag_missing(db, [file for path, file in known.items() if file.missing == (path in on_disk)])
    if not changed:
        return []
    if follow.agent == LOOSE:
        from clawgs_store.sources.selection import identify_loose

        sources = identify_loose(db, root_id, follow, changed, known, problems)
    else:
        agent = AGENTS[follow.agent]
        sources = {path: (agent.name, source) for path in changed if (source := agent.source(path))}
    jobs = []
    for path in _preferred(sources, {path: file.name for path, file in known.items() if path in on_disk}):
        stat, held = changed[path], known[path].size if path in known else 0
        if path in known or not forgotten.has_file(db, sources[path][1], stat.st_mtime_ns):
            jobs.append(Job(root_id, follow.root, path, *sources[path], max(0, stat.st_size - held), stat.st_mtime_ns))
    if follow.since and jobs:
        from clawgs_store.sources.selection import active_since

        return active_since(db, jobs, follow.since)
    return jobs


def walk(root: str, parts: Iterable[str], problems: list[Problem]) -> Iterator[tuple[str, os.stat_result]]:
    """Each regular file in these parts of a root, by relative path. Links are followed, each folder once."""
    pending, visited = list(parts), set()
    while pending:
        path = pending.pop()
        try:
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
            problems.append(Problem(os.path.join(root, path), error.strerror or str(error)))
        except UnicodeEncodeError:
            problems.append(Problem(os.path.join(root, path), "its name is not UTF-8; rename it"))


def _links_last(entry: os.DirEntry[str]) -> tuple[bool, str]:
    return entry.is_symlink(), entry.name


def _known(db: Store, root_id: int, parts: Iterable[str]) -> dict[str, Known]:
    rows = db.execute(
        """SELECT path, id, agent, name, missing, size, disk_size, mtime_ns, ctime_ns
        FROM files WHERE root_id = ? AND replaced_at IS NULL""",
        (root_id,),
    )
    folders = tuple(f"{part}/" if part else "" for part in parts)
    return {
        path: Known(file_id, agent, name, missing, size, (disk_size, mtime_ns, ctime_ns))
        for path, file_id, agent, name, missing, size, disk_size, mtime_ns, ctime_ns in rows
        if f"{path}/".startswith(folders)
    }


def _preferred(sources: dict[str, tuple[str, SourceFile]], present: dict[str, str]) -> list[str]:
    """Of several paths with one name, only one is read: a plain file wins over its compressed twin."""
    best: dict[str, str] = {}
    for path, name in [*present.items(), *((path, source.name) for path, (_, source) in sources.items())]:
        rival = best.setdefault(name, path)
        if rival != path and (path.endswith(".zst"), path) < (rival.endswith(".zst"), rival):
            best[name] = path
    return [path for path, (_, source) in sources.items() if best[source.name] == path]


def _flag_missing(db: Store, flipped: list[Known]) -> None:
    if not flipped:
        return
    with db.writing():
        for file in flipped:
            db.execute("UPDATE files SET missing = ? WHERE id = ?", (not file.missing, file.id))
            owners = db.execute("SELECT session_id FROM transcripts WHERE file_id = ?", (file.id,)).fetchall()
            sessions.refresh(db, [owner[0] for owner in owners])
