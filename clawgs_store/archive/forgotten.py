"""What a person has had the store forget, kept as hashes so that it is recognized when it comes again."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from clawgs_store.agents.base import SourceFile
    from clawgs_store.archive.cursors import File
    from clawgs_store.facts import About

Kind = Literal["session", "folder", "file", "line"]


def digest(name: str) -> bytes:
    from hashlib import blake2b

    return blake2b(name.encode(errors="replace"), digest_size=16).digest()


def add(db: sqlite3.Connection, kind: Kind, names: Iterable[str], is_wiped: bool = True) -> None:
    from clawgs_store.utils import times

    db.executemany(
        """INSERT INTO forgotten VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET forgotten_at = excluded.forgotten_at, is_wiped = min(is_wiped, excluded.is_wiped)""",
        [(digest(name), kind, times.now(), is_wiped) for name in names],
    )


def is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM forgotten LIMIT 1").fetchone()


def when(db: sqlite3.Connection, name: str | None) -> str | None:
    """When this session id, folder or file was forgotten, if it was."""
    row = name and db.execute("SELECT forgotten_at FROM forgotten WHERE digest = ?", (digest(name),)).fetchone()
    return str(row[0]) if row else None


def file_name(file: File | SourceFile, mtime_ns: int) -> str:
    """A transcript's path may be used again for another session, so it is forgotten only as it was then."""
    return _side_file_name(file.name) if file.role == "side" else f"file {file.name} {mtime_ns}"


def _side_file_name(name: str) -> str:
    return f"file {name}"


def side_files_name(file: File | SourceFile) -> str:
    """All side files of a session, by what their paths call it. That may not be its id."""
    return f"side files {file.session_id}"


def has_file(db: sqlite3.Connection, file: File | SourceFile, mtime_ns: int, is_new: bool = True) -> bool:
    """Whether a file is known to be a forgotten one without a look inside it."""
    if is_empty(db):
        return False
    by_path = [file.session_id, side_files_name(file) if file.role == "side" else None] if is_new else []
    return any(when(db, name) for name in [*by_path, file_name(file, mtime_ns)])


def add_file(db: sqlite3.Connection, file: File, mtime_ns: int, is_main: bool) -> None:
    add(db, "file", [file_name(file, mtime_ns), *[side_files_name(file)] * is_main])


def add_side_files(db: sqlite3.Connection, names: Iterable[str]) -> None:
    add(db, "file", map(_side_file_name, names))


def has_session(db: sqlite3.Connection, about: About) -> bool:
    """Whether this is a forgotten session, a subagent of one, or a newly met old session of a forgotten project."""
    if is_empty(db):
        return False
    if when(db, about.session_id) or when(db, about.parent_session_id):
        return True
    named = db.execute("SELECT cwd FROM cwd_hints WHERE name = ?", (about.folder,)).fetchone()
    cwd = about.cwd or (named[0] if named else None)
    if not cwd or not about.last_activity_at:
        return False
    from clawgs_store.ingest.projects import place_of

    is_met = "SELECT 1 FROM transcripts WHERE session_id = ? AND cwd IS NOT NULL AND last_activity_at IS NOT NULL"
    return not db.execute(is_met, (about.session_id,)).fetchone() and has_folder(
        db, [cwd, place_of(cwd).repository], about.last_activity_at
    )


def has_folder(db: sqlite3.Connection, folders: Iterable[str | None], active_at: str) -> bool:
    """Work done in a project after it was forgotten is new history, and is kept."""
    return any(active_at <= (when(db, folder) or "") for folder in folders)
