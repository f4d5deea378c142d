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
_HAS_PATH = rf"""{FILE_NAME} IN (SELECT value FROM json_each(:names)) AND EXISTS (
    SELECT 1 FROM json_each(:paths) WHERE substr('/' || replace(file_path, '\', '/'), -length(value) - 1) = '/' || value
)"""
# The ids of the reads and edits of the files whose paths end in one of `:paths`. `by_path` gives the parameters.
NAMED = f"""SELECT call FROM call_edits WHERE {_HAS_PATH}
UNION ALL SELECT id FROM calls WHERE {_HAS_PATH} AND (kind = 'read' OR kind = 'edit' AND outcome = 'unknown')"""
# True of the rows of `sessions AS s` in a repository, given `Checkout.places` as `:places`.
IN_REPOSITORY = "json_array(s.project, s.repository) IN (SELECT value FROM json_each(:places))"
# The ids of the tool calls, and thoughts, that match `:words`.
MATCHING = f"SELECT rowid FROM events_fts WHERE events_fts MATCH :words AND rowid & {WEIGHT_MASK} = {WORKED}"
# A command that fails may have written its file first. An edit that fails has not.
_SHELL_WRITE = """c.kind = 'shell' AND c.outcome != 'rejected' AND (
    instr(replace(replace(c.command, '2>', ''), '>/dev/', ''), '>') OR instr(c.command, '<<')
    OR instr(c.command, 'tee ') OR instr(c.command, 'write') OR instr(c.command, 'perl ') OR c.command GLOB '*sed -*i*'
)"""
# An edit whose result was never recorded counts too, since its text is then all the evidence.
_EDIT = "c.kind = 'edit' AND c.outcome IN ('ok', 'unknown')"
WORDS_PER_PHRASE = 4
MOST_QUOTING = 300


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
        self._places: str | None = None

    def holds(self, project: str | None, remote: str | None) -> bool:
        """Tell whether a session's project is this repository, a clone of it or a fork."""
        return project in self.folders or _name(remote or project or "") in self.names

    def excludes(self, project: str | None, remote: str | None) -> bool:
        """Tell whether a session's remote shows that it worked in another repository, whatever text the two share."""
        return bool(remote) and any(self.remotes) and not self.holds(project, remote)

    def places(self, db: sqlite3.Connection) -> str:
        """List, as JSON, each pair of `sessions.project` and `repository` that it holds."""
        if self._places is None:
            rows = db.execute("SELECT json_array(project, repository), project, repository FROM sessions GROUP BY 2, 3")
            self._places = json.dumps([pair for pair, project, remote in rows if self.holds(project, remote)])
        return self._places


@lru_cache(maxsize=1024)
def _name(place: str) -> str:
    """Get the last part of a folder or an address, without what people spell in several ways."""
    return re.sub(r"[\W_]", "", re.split(r"[/\\:]", place.rstrip("/").removesuffix(".git"))[-1]).lower()


def by_path(paths: Iterable[str]) -> dict[str, str]:
    """Give the parameters of `NAMED` and `MATCHING` for the files whose paths end this way."""
    endings = sorted(paths)
    names = sorted(set(map(posixpath.basename, endings)))
    return {"paths": json.dumps(endings), "names": json.dumps(names), "words": any_of(names)}


def naming(db: sqlite3.Connection, paths: Iterable[str], until: str = "9999") -> list[Edit]:
    """List the edits to files whose paths end this way, and the commands that name such a file and may write."""
    values = by_path(paths) | {"until": until}
    return _edits(db, NAMED, _EDIT, values) + _edits(db, MATCHING, _SHELL_WRITE, values)


def quoting(db: sqlite3.Connection, checkout: Checkout, phrases: Iterable[str], until: str) -> list[Edit]:
    """List the latest edits, to any file of a repository, that hold one of these phrases."""
    values = {"words": any_of(phrases), "until": until, "places": checkout.places(db)}
    return _edits(db, MATCHING, f"({_EDIT} OR {_SHELL_WRITE}) AND {IN_REPOSITORY}", values, MOST_QUOTING)


def phrase_of(line: str) -> str:
    """Take a few words of a line, by which the index finds it. Long words are rare, and so quick to look up."""
    words = re.findall(r"[^\W_]+", line)
    return max((" ".join(words[at : at + WORDS_PER_PHRASE]) for at in range(len(words))), key=len, default="")


def any_of(phrases: Iterable[str]) -> str:
    """Write a query for `events_fts` in which the phrases are only text."""
    quoted = (re.sub('["\0]', " ", spaced(phrase) or phrase) for phrase in phrases)
    return " OR ".join(f'"{phrase}"' for phrase in quoted).encode(errors="replace").decode() or '""'


def _edits(db: sqlite3.Connection, ids: str, test: str, values: dict[str, str], limit: int = -1) -> list[Edit]:
    rows = db.execute(
        f"""SELECT id, session_id, at, kind, coalesce(command, (SELECT text FROM texts WHERE id = found.id)),
            cwd, project, repository
        FROM (
            SELECT c.id, s.session_id, coalesce(e.timestamp, s.started_at, '') AS at, c.kind, c.command,
                s.cwd, s.project, s.repository
            FROM calls AS c CROSS JOIN entries AS e ON e.id = c.id CROSS JOIN transcripts AS t ON t.id = e.transcript_id
            CROSS JOIN sessions AS s ON s.session_id = t.session_id
            WHERE c.id IN ({ids}) AND {test} AND NOT e.duplicate AND at <= :until ORDER BY at DESC LIMIT {limit}
        ) AS found""",
        values,
    )
    return [Edit(*row) for row in rows]
