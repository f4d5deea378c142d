"""Removing sessions so that nothing of them is left in the store's files, and they do not come back."""

import io
import json
import os
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from clawgs_store.archive import chunks, cursors, forgotten, session_files
from clawgs_store.db.connection import Store, explained
from clawgs_store.errors import ClawgsError, DamagedArchive, StoreError
from clawgs_store.ingest import blanking, index, sessions, transcripts
from clawgs_store.ingest.catch_up import derive_outdated
from clawgs_store.ingest.derive import derive_or_report
from clawgs_store.ingest.writer import Writer
from clawgs_store.live import hook_state
from clawgs_store.reports.listing import family, projects_named
from clawgs_store.reports.session_ids import resolve_archived

_WANTED = "(SELECT value FROM json_each(:ids))"
# The sessions that name one of these as their origin, or that share an event with one.
_FORKS = f"""
SELECT session_id FROM sessions WHERE forked_from IN {_WANTED}
UNION
SELECT other.session_id FROM transcripts AS other
WHERE other.family IN (SELECT family FROM transcripts WHERE session_id IN {_WANTED}) AND EXISTS (
    SELECT 1 FROM entries WHERE id BETWEEN other.first_id AND other.last_id AND (text_hash, uid) IN (
        SELECT text_hash, uid FROM transcripts AS own CROSS JOIN entries ON entries.id BETWEEN first_id AND last_id
        WHERE own.session_id IN {_WANTED}
    )
)
EXCEPT SELECT value FROM json_each(:ids)
"""
# What the sessions said in shared files, and the lines there that name no session but repeat one of their prompts.
_SHARED_LINES = f"""
WITH own AS (
    SELECT e.id FROM transcripts AS t CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.last_id
    WHERE t.session_id IN {_WANTED} AND e.event_type IN ('user_message', 'command')
)
SELECT t.file_id, e.position FROM entries AS e JOIN transcripts AS t ON t.id = e.transcript_id
WHERE t.named_session != '' AND e.id IN (
    SELECT id FROM own
    UNION
    SELECT fallback_id FROM own CROSS JOIN prompt_twins ON original_id = own.id
    JOIN transcripts AS made_up ON made_up.id = fallback_transcript_id AND made_up.fallback = 'prompts'
    JOIN transcripts AS original ON original.id = prompt_twins.transcript_id AND original.cwd = made_up.cwd
    WHERE EXISTS (SELECT 1 FROM transcripts WHERE fallback = 'prompts')
)
"""
# The files that hold text of these sessions alone, such as a long paste. The store may have yet to meet them.
_EXTERNAL_OUTPUTS = f"""
SELECT file_name FROM external_outputs CROSS JOIN entries ON entries.id = entry_id
CROSS JOIN transcripts AS t ON t.id = entries.transcript_id
GROUP BY 1 HAVING min(t.session_id IN {_WANTED})
"""


class Subject(NamedTuple):
    session_ids: list[str]  # Subagents included.
    folders: list[str]  # For a project: it comes first, and then each directory that its sessions ran in.


class Copies(NamedTuple):
    """What still holds the text, and is not the store's to remove."""

    files: list[str]
    shared_files: list[str]


def session_named(db: Store, prefix: str) -> Subject:
    return Subject(family(db, resolve_archived(db, prefix)), [])


def project_named(db: Store, typed: str) -> Subject:
    """Return the one project that was typed. Unlike in a filter, a folder inside a repository does not mean it."""
    projects = projects_named(db, typed)
    if not projects:
        raise ClawgsError(f"no session in the store belongs to the project {typed!r}.")
    if len(projects) > 1:
        raise ClawgsError(f"{typed!r} means several projects: {', '.join(projects)}. Give one's full path.")
    places = db.execute("SELECT cwd, worktree FROM cwd_projects WHERE project = ?", projects).fetchall()
    path = os.path.realpath(os.path.expanduser(typed))
    tops = {os.path.realpath(top) for top in [*projects, *(worktree for _, worktree in places)]}
    if path not in tops and os.path.isdir(path) and any(path.startswith(f"{top}/") for top in tops):
        raise ClawgsError(f"{path} is only a part of the project {projects[0]}. Name that to forget all of it.")
    heads = db.execute(
        "SELECT session_id FROM transcripts JOIN cwd_projects USING (cwd) WHERE project = ?1 "
        "AND session_id NOT IN (SELECT session_id FROM sessions WHERE project != ?1)",
        projects,
    ).fetchall()
    session_ids = {session_id for (head,) in heads for session_id in family(db, head)}
    return Subject(sorted(session_ids), [*projects, *(cwd for cwd, _ in places)])


def forks_of(db: Store, subject: Subject) -> list[str]:
    """Return the other sessions that may hold a copy of the subject's conversation."""
    derive_outdated(db, [])  # Only today's rows show which sessions share history.
    return [row[0] for row in db.execute(_FORKS, {"ids": json.dumps(subject.session_ids)})]


def with_sessions(db: Store, subject: Subject, session_ids: list[str]) -> Subject:
    """Return the subject with these sessions and their subagents added."""
    added = [member for session_id in session_ids for member in family(db, session_id)]
    return subject._replace(session_ids=list(dict.fromkeys([*subject.session_ids, *added])))


def projects_inside(db: Store, project: str) -> list[str]:
    query = "SELECT DISTINCT project FROM sessions WHERE instr(project, ?) = 1 ORDER BY 1"
    return [row[0] for row in db.execute(query, (f"{project}/",))]


def erase(db: Store, subject: Subject) -> Copies:
    """Remove the rows and the archived bytes, in one transaction. `wipe` must follow."""
    named = {"ids": json.dumps(subject.session_ids)}
    with db.writing():
        files = session_files.files_of(db, subject.session_ids)
        forgotten.add(db, "session", subject.session_ids, is_wiped=False)
        forgotten.add(db, "folder", subject.folders, is_wiped=False)
        forgotten.add(db, "line", _lines_at(db, db.execute(_SHARED_LINES, named).fetchall()))
        forgotten.add_side_files(db, [row[0] for row in db.execute(_EXTERNAL_OUTPUTS, named)])
        writer = Writer(db)
        for file in files:
            forgotten.add_file(db, cursors.file_of(file), file["mtime_ns"], file["kind"] == "main")
            writer.remove_file(file["id"])
        shared = _blank_shared_files(writer, subject)
        for nested in db.execute(f"SELECT * FROM transcripts WHERE named_session IN {_WANTED}", named).fetchall():
            writer.remove_transcript(nested)
        writer.finish()
        _remove_mentions(db, subject, files)
        _remove_unused_repositories(db)
    for session in hook_state.sessions():
        if session["session_id"] in subject.session_ids:
            hook_state.remove(session)
    return Copies(_on_disk(files), _on_disk(shared))


def wipe(db: Store) -> bool:
    """Clear erased text from the index, free pages and the WAL. Return whether there was any."""
    if not (pending := db.execute("SELECT digest FROM forgotten WHERE NOT is_wiped").fetchall()):
        return False
    with db.writing():
        index.wipe(db)
    with explained(db.path):
        # Deleting securely would miss the copies that earlier writes left in free pages.
        db.execute_when_free("VACUUM")
        if not db.empty_wal():
            raise StoreError(
                f"the rows are gone, but their bytes stay in {db.path} while another program holds a read open. "
                "Close it and run this command again."
            )
    with db.writing():
        db.executemany("UPDATE forgotten SET is_wiped = 1 WHERE digest = ?", pending)
    return True


def _lines_at(db: Store, places: Iterable[sqlite3.Row]) -> list[str]:
    by_file, names = defaultdict(list), []
    for file_id, position in sorted(map(tuple, places)):
        by_file[file_id].append(position)
    for file_id, positions in by_file.items():
        start = 0
        for line in _readable_part(db, file_id):
            if bisect_left(positions, start) != bisect_left(positions, start + len(line)):
                names.append(blanking.line_name(line))
            start += len(line)
    return names


def _readable_part(db: Store, file_id: int) -> io.BytesIO:
    """Return an archived file with line ends in the place of any damaged chunk, whose text nobody can check."""
    readable = io.BytesIO()
    for start, size in db.execute("SELECT start, size FROM chunks WHERE file_id = ? ORDER BY 1", (file_id,)).fetchall():
        try:
            readable.write(chunks.read(db, file_id, start, start + size))
        except DamagedArchive:
            readable.write(b"\n" * size)
    readable.seek(0)
    return readable


def _blank_shared_files(writer: Writer, subject: Subject) -> list[sqlite3.Row]:
    """Blank the forgotten lines of each shared file, and return the versions that had any."""
    db, wanted, changed = writer.db, set(subject.session_ids), []
    shared = db.execute(
        """SELECT files.*, roots.store_id = (SELECT id FROM store) AS is_local, roots.path AS root
        FROM files JOIN roots ON roots.id = root_id WHERE session_id = '' AND format = 'lines'"""
    ).fetchall()
    for file in shared:
        text = _readable_part(db, file["id"])
        blanked = blanking.without_forgotten(db, cursors.file_of(file), text).read()
        has_rows = any(transcript["session_id"] in wanted for transcript in transcripts.of_file(db, file["id"]))
        if has_rows or blanked != text.getvalue():
            chunks.replace(db, file["id"], 0, blanked)
            writer.clear_rows(file["id"])
            derive_or_report(writer, file["id"])
            changed.append(file)
    # An importer may hold lines that it read before this. A new revision makes it read them again.
    db.execute("UPDATE files SET revision = ? WHERE session_id = ''", (cursors.new_revision(),))
    return changed


def _remove_mentions(db: Store, subject: Subject, files: list[sqlite3.Row]) -> None:
    """Remove the sessions from each table that has a `session_id`, even one added later, and from those of paths."""
    tables = db.execute(
        """SELECT printf('"%w"', t.name) FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' AND t.rootpage AND c.name = 'session_id' AND t.name NOT IN ('files', 'transcripts')"""
    ).fetchall()
    named = {"ids": json.dumps(subject.session_ids)}
    for (table,) in tables:
        db.execute(f"DELETE FROM {table} WHERE session_id IN {_WANTED}", named)
    paths = [(file["root_id"], file["path"]) for file in files]
    db.executemany("DELETE FROM sources WHERE root_id = ? AND part = ?", paths)
    db.executemany("DELETE FROM skipped_files WHERE root_id = ? AND path = ?", paths)
    for table, path in (("sources", "part"), ("skipped_files", "path")):
        # A short id may be a part of any path.
        names_one = f"SELECT 1 FROM json_each(:ids) WHERE length(value) >= 16 AND instr({table}.{path}, value)"
        db.execute(f"DELETE FROM {table} WHERE EXISTS ({names_one})", named)


def _remove_unused_repositories(db: Store) -> None:
    used = "SELECT cwd FROM transcripts UNION SELECT directory FROM call_commits EXCEPT SELECT NULL"
    db.execute(f"DELETE FROM repositories WHERE cwd NOT IN ({used})")
    sessions.refresh_unsure_projects(db)


def _on_disk(files: list[sqlite3.Row]) -> list[str]:
    paths = {os.path.join(file["root"], file["path"]) for file in files if file["is_local"]}
    return sorted(filter(os.path.exists, paths))
