"""What a person has had the store forget, kept as hashes so that it is recognized when it comes again."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Literal, Protocol

from clawgs_store.utils import times

Kind = Literal["session", "folder", "file", "line"]


class NamedFile(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def role(self) -> str: ...
    @property
    def format(self) -> str: ...
    @property
    def session_id(self) -> str: ...


def digest(name: str) -> bytes:
    from hashlib import blake2b  # 3 ms, which a store that has forgotten nothing never pays.

    return blake2b(name.encode(errors="replace"), digest_size=16).digest()


def add(db: sqlite3.Connection, kind: Kind, names: Iterable[str], is_wiped: bool = True) -> None:
    db.executemany(
        """INSERT INTO forgotten VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET forgotten_at = excluded.forgotten_at, is_wiped = min(is_wiped, excluded.is_wiped)""",
        [(digest(name), kind, times.now(), is_wiped) for name in names],
    )


def is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM forgotten LIMIT 1").fetchone()


def when(db: sqlite3.Connection, name: str | None) -> str | None:
    """Return when this session id, folder or file was forgotten, if it was."""
    row = name and db.execute("SELECT forgotten_at FROM forgotten WHERE digest = ?", (digest(name),)).fetchone()
    return str(row[0]) if row else None


def add_file(db: sqlite3.Connection, file: NamedFile, mtime_ns: int, is_main: bool) -> None:
    """Forget a file, and with a session's main transcript all the side files that its path names."""
    add(db, "file", [_file_name(file, mtime_ns), *([_side_files_name(file)] if is_main else [])])


def add_side_files(db: sqlite3.Connection, names: Iterable[str]) -> None:
    add(db, "file", [f"file {name}" for name in names])


def has_file(db: sqlite3.Connection, file: NamedFile, mtime_ns: int, is_new: bool = True) -> bool:
    """Tell whether a file is known to be a forgotten one, without a look inside it."""
    if is_empty(db) or (not file.session_id and _has_work_in(db, [file.name.rpartition("/")[0]])):
        return False
    by_path = [file.session_id, _side_files_name(file) if file.role == "side" else None] if is_new else []
    return any(when(db, name) for name in [*by_path, _file_name(file, mtime_ns)])


def _file_name(file: NamedFile, mtime_ns: int) -> str:
    # A transcript's path may be used again for another session, so it is forgotten only as it was then.
    # So is a file that names a folder's directory, since another root may have one of that name for another directory.
    is_for_good = file.role == "side" and (file.session_id or file.format == "opaque")
    return f"file {file.name}" if is_for_good else f"file {file.name} {mtime_ns}"


def _side_files_name(file: NamedFile) -> str:
    return f"side files {file.session_id}"


def has_folder(db: sqlite3.Connection, folders: Iterable[str | None], active_at: str) -> bool:
    """Tell whether work in one of these folders came before the folder was forgotten. Later work is new history.

    A time of forgetting that is still to come was taken from a wrong clock, and keeps nothing out.
    """
    return any(active_at <= (when(db, folder) or "") <= times.now() for folder in folders)


def add_subagents_of(db: sqlite3.Connection, session_ids: Iterable[str]) -> None:
    """Note that these sessions stay, though their files may hold the records of a forgotten subagent."""
    add(db, "file", [f"subagents {session_id}" for session_id in session_ids])


def has_subagent_of(db: sqlite3.Connection, session_id: str) -> bool:
    return bool(when(db, f"subagents {session_id}"))


def add_directories(db: sqlite3.Connection, cwds: Iterable[str]) -> None:
    """Forget the paths of these directories, for as long as the store has no other work in them."""
    add(db, "file", [f"directory {cwd}" for cwd in cwds])


def has_hints(db: sqlite3.Connection, cwd_hints: Mapping[str, str]) -> bool:
    """Tell whether these folders of an agent's stand for a forgotten directory, and no session needs to know that."""
    return any(when(db, f"directory {cwd}") for cwd in cwd_hints.values()) and not _has_work_in(db, cwd_hints)


def _has_work_in(db: sqlite3.Connection, folders: Iterable[str]) -> bool:
    query = "SELECT session_id FROM transcripts WHERE folder = ?"
    return any(not when(db, row[0]) for folder in folders for row in db.execute(query, (folder,)).fetchall())


def agent_folder(root_id: int, folder: str | None) -> str:
    """Return the name that stands for a forgotten project once the store no longer knows a folder's directory."""
    return f"folder {root_id} {folder}"
