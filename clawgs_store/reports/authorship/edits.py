"""Finding the stored calls that may have written to a file, through the indexes of file names and of words."""

import json
import posixpath
import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from clawgs_store.ingest.projects import place_of, remote_name
from clawgs_store.ingest.searchable import spaced
from clawgs_store.reports.authorship.changes import Change, changes_in
from clawgs_store.reports.authorship.shell_writes import changes_by
from clawgs_store.system.git import Repository
from clawgs_store.utils.event_ids import WEIGHT_MASK, WORKED

# The last part of `file_path`. Spelled as in the indexes, or SQLite would not use them.
FILE_NAME = r"substr(file_path, length(rtrim(file_path, replace(replace(file_path, '/', ''), '\', ''))) + 1)"
# The ids of the reads and edits of the files whose names are in the JSON array `:names`.
NAMED = f"""SELECT call FROM call_edits WHERE {FILE_NAME} IN (SELECT value FROM json_each(:names))
UNION ALL SELECT id FROM calls WHERE {FILE_NAME} IN (SELECT value FROM json_each(:names))
    AND (kind = 'read' OR kind = 'edit' AND outcome = 'unknown')"""
# The ids of the tool calls, and thoughts, that match `:words`.
MATCHING = f"SELECT rowid FROM events_fts WHERE events_fts MATCH :words AND rowid & {WEIGHT_MASK} = {WORKED}"
# A command that fails may have written its file first. An edit that fails has not.
_SHELL_WRITE = """c.kind = 'shell' AND c.outcome != 'rejected'
    AND (c.command GLOB '*[<>]*' OR c.command GLOB '* -*i*' OR c.command GLOB '*write*' OR c.command GLOB '*tee *')"""
# An edit whose result was never recorded counts too, since its text is then all the evidence.
_EDIT = "c.kind = 'edit' AND c.outcome IN ('ok', 'unknown')"
WORDS_PER_PHRASE = 4


class Edit(NamedTuple):
    """A call that changed files, with an editing tool or through the shell."""

    event_id: int
    session_id: str
    timestamp: str
    kind: str
    text: str
    cwd: str | None
    project: str | None
    repository: str | None

    def changes(self) -> Iterator[Change]:
        """Yield what it did to each file, under the file's whole path."""
        for change in changes_by(self.text) if self.kind == "shell" else changes_in(self.text):
            source = change.moved_from and absolute(change.moved_from, self.cwd)
            yield change._replace(path=absolute(change.path, self.cwd), moved_from=source)


def absolute(path: str, cwd: str | None) -> str:
    """Spell a path whole, with forward slashes on any system."""
    path = path.replace("\\", "/")
    return posixpath.normpath(path if path[1:3] == ":/" else posixpath.join((cwd or "").replace("\\", "/"), path))


class Checkout:
    """A repository on this machine, and how to tell the sessions that worked in any copy of it."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.remotes = {remote_name(url) for url in repository.remotes}
        self.folders = {repository.top, place_of(repository.top).repository or repository.top}
        self.names = {_name(place) for place in (*self.folders, *repository.remotes)}

    def holds(self, project: str | None, remote: str | None) -> bool:
        """Tell whether a session's project is this repository, a clone of it or a fork."""
        return project in self.folders or _name(remote or project or "") in self.names


@lru_cache(maxsize=1024)
def _name(place: str) -> str:
    """Get the last part of a folder or an address, without what people spell in several ways."""
    return re.sub(r"[\W_]", "", re.split(r"[/\\:]", place.rstrip("/").removesuffix(".git"))[-1]).lower()


def naming(db: sqlite3.Connection, paths: Iterable[str]) -> list[Edit]:
    """List the edits to files with the same names as these, in any folder, and the commands that may be such."""
    names = sorted({posixpath.basename(path) for path in paths})
    return _edits(db, NAMED, _EDIT, names=json.dumps(names)) + _edits(db, MATCHING, _SHELL_WRITE, words=any_of(names))


def quoting(db: sqlite3.Connection, phrases: Iterable[str]) -> list[Edit]:
    """List the edits, to any file, that hold the words of one of these phrases."""
    return _edits(db, MATCHING, f"({_EDIT} OR {_SHELL_WRITE})", words=any_of(phrases))


def phrase_of(line: str) -> str:
    """Take a few words of a line, by which the index finds it. Long words are rare, and so quick to look up."""
    words = re.findall(r"[^\W_]+", line)
    return max((" ".join(words[at : at + WORDS_PER_PHRASE]) for at in range(len(words))), key=len, default="")


def any_of(phrases: Iterable[str]) -> str:
    """Write a query for `events_fts` in which the phrases are only text."""
    quoted = (re.sub('["\0]', " ", spaced(phrase) or phrase) for phrase in phrases)
    return " OR ".join(f'"{phrase}"' for phrase in quoted).encode(errors="replace").decode() or '""'


def _edits(db: sqlite3.Connection, ids: str, test: str, **values: str) -> list[Edit]:
    rows = db.execute(
        f"""SELECT c.id, s.session_id, coalesce(e.timestamp, s.started_at, ''), c.kind,
            coalesce(c.command, (SELECT text FROM texts WHERE id = c.id)), s.cwd, s.project, s.repository
        FROM calls AS c CROSS JOIN entries AS e ON e.id = c.id
        CROSS JOIN transcripts AS t ON t.id = e.transcript_id CROSS JOIN sessions AS s ON s.session_id = t.session_id
        WHERE c.id IN ({ids}) AND {test} AND NOT e.duplicate""",
        values,
    )
    return [Edit(*row) for row in rows]
