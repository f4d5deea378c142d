"""Removing sessions so that nothing of them is left in the store's files, and they do not come back."""

import json
import os
import shutil
import sqlite3
from glob import escape, glob
from typing import NamedTuple

from clawgs_store.archive import chunks, cursors, forgotten, session_files
from clawgs_store.db.connection import Store
from clawgs_store.db.scrub import scrub
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.ingest import index, sessions, transcripts
from clawgs_store.ingest.catch_up import derive_outdated
from clawgs_store.ingest.derive import FILE_OVERHEAD, TRANSACTION_SIZE
from clawgs_store.ingest.writer import Writer, writing
from clawgs_store.live import hook_state
from clawgs_store.maintenance import resume, shared_files
from clawgs_store.reports.listing import family, projects_named
from clawgs_store.reports.session_ids import resolve_archived

_WANTED = "(SELECT value FROM json_each(:ids))"
# The sessions that name one of these as their origin, or that share an event with one.
_FORKS = f"""
SELECT session_id FROM sessions WHERE forked_from IN {_WANTED}
UNION
SELECT other.session_id FROM transcripts AS other
WHERE other.file_id IN (
    SELECT file_id FROM transcripts WHERE family IN (
        SELECT family FROM transcripts WHERE file_id IN (SELECT file_id FROM transcripts WHERE session_id IN {_WANTED})
    )
) AND EXISTS (
    SELECT 1 FROM entries WHERE id BETWEEN other.first_id AND other.last_id AND (text_hash, uid) IN (
        SELECT text_hash, uid FROM transcripts AS own CROSS JOIN entries ON entries.id BETWEEN first_id AND last_id
        WHERE own.session_id IN {_WANTED}
    )
)
EXCEPT SELECT value FROM json_each(:ids)
"""
_CWDS = f"SELECT cwd FROM transcripts WHERE session_id IN {_WANTED} AND cwd IS NOT NULL AND folder IS NOT NULL"
# The files that hold text of these sessions alone, such as a long paste. The store may have yet to meet them.
_EXTERNAL_OUTPUTS = f"""
SELECT file_name FROM external_outputs CROSS JOIN entries ON entries.id = entry_id
CROSS JOIN transcripts AS t ON t.id = entries.transcript_id
GROUP BY 1 HAVING min(t.session_id IN {_WANTED})
"""
# Where each part of a transcript but the first starts, from the last. A row is as much work as 200 characters.
_PARTS = """
SELECT min(id) FROM (SELECT id, sum(text_length + 200) OVER (ORDER BY id) AS work FROM entries WHERE id BETWEEN ? AND ?)
WHERE work >= ?3 GROUP BY work / ?3 ORDER BY 1 DESC
"""


class Subject(NamedTuple):
    session_ids: list[str]  # Subagents included.
    folders: list[str]  # For a project: it comes first, and then each directory that its sessions ran in.


class Copies(NamedTuple):
    """What still holds the text, and is not the store's to remove."""

    files: list[str]
    shared_files: list[str]
    damaged_stores: list[str]


def session_named(db: Store, prefix: str) -> Subject:
    """Return a session with its subagents."""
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
    """Remove the rows and the archived bytes, a few megabytes to a transaction. `wipe` must follow.

    Each thing goes before the rows through which it is found, so that another run can finish after a kill.
    """
    _keep_out(db, subject)
    for session in hook_state.sessions():
        if session["session_id"] in subject.session_ids:
            hook_state.remove(session)
    shutil.rmtree(resume.briefs_folder(), ignore_errors=True)
    files = session_files.files_of(db, subject.session_ids)
    side_files = [file for file in files if file["role"] == "side"]
    while side_files:
        with writing(db) as writer:
            _remove_some(writer, side_files)
    shared_files.erase_paths(db, subject.folders)
    shared = shared_files.blank_forgotten_lines(db)
    pending = [file for file in files if file["role"] != "side"]
    for file in pending:
        if file["size"] > TRANSACTION_SIZE:
            _shorten(db, file)
    while True:
        with writing(db) as writer:
            _remove_some(writer, pending)
            if not pending:  # In the same transaction, since only their files and rows show a `forget` as unfinished.
                _remove_mentions(writer, subject, files)
                break
    in_databases = [file for file in files if file["format"] == "database"]
    own = [file for file in files if file["format"] != "database"]
    return Copies(_on_disk(own), _on_disk(shared + in_databases), _damaged_stores(db))


def _keep_out(db: Store, subject: Subject) -> None:
    """Record what is forgotten, so that nothing of it comes in from now on."""
    named = {"ids": json.dumps(subject.session_ids)}
    lines = shared_files.line_names(db, subject.session_ids)
    outputs, cwds = ([row[0] for row in db.execute(sql, named)] for sql in (_EXTERNAL_OUTPUTS, _CWDS))
    hosts = session_files.hosts_of(db, subject.session_ids)
    with db.writing():
        forgotten.add(db, "session", subject.session_ids, is_wiped=False)
        forgotten.add(db, "folder", subject.folders, is_wiped=False)
        forgotten.add(db, "line", lines)
        forgotten.add_side_files(db, outputs)
        forgotten.add_subagents_of(db, hosts)
        forgotten.add_directories(db, [*subject.folders, *cwds])
        # An importer may hold lines that it read before this. A new revision makes it read them again.
        update = "UPDATE files SET revision = ? WHERE session_id = ?"
        db.executemany(update, [(cursors.new_revision(), session_id) for session_id in ("", *hosts)])


def _damaged_stores(db: Store) -> list[str]:
    """Return the files that rescues have kept. Nothing can be erased from one, and it may be all that others have."""
    return sorted(glob(f"{escape(os.path.realpath(db.path))}.damaged-{'[0-9]' * 8}-*"))


def _shorten(db: Store, file: sqlite3.Row) -> None:
    """Remove most of a large file from its end, a part to a transaction."""
    for transcript in transcripts.of_file(db, file["id"]):
        parts = db.execute(_PARTS, (transcript["first_id"], transcript["last_id"], TRANSACTION_SIZE // 8)).fetchall()
        for (start,) in parts:
            with writing(db) as writer:
                writer.remove_rows_from(transcript, start)
    for start in reversed(range(TRANSACTION_SIZE, file["size"], TRANSACTION_SIZE)):
        with db.writing():
            chunks.replace(db, file["id"], start, b"")


def _remove_some(writer: Writer, files: list[sqlite3.Row]) -> None:
    """Remove a transaction's worth of files from the end of the list."""
    work = 0
    while files and work < TRANSACTION_SIZE:
        file = files.pop()
        forgotten.add_file(writer.db, cursors.file_of(file), file["mtime_ns"], file["kind"] == "main")
        writer.remove_file(file["id"])
        work += file["size"] + FILE_OVERHEAD


def wipe(db: Store) -> bool:
    """Finish any `forget` that was cut short, and clear erased text from the indexes and the files on disk.

    Return whether there was anything to do.
    """
    pending = {row[0] for row in db.execute("SELECT digest FROM forgotten WHERE NOT is_wiped")}
    if not pending:
        return False
    if left := [session_id for session_id in session_files.all_ids(db) if forgotten.digest(session_id) in pending]:
        erase(db, Subject(left, []))
    with db.writing():  # Here and not in `erase`, since an import may have removed what a killed `forget` left.
        used = "SELECT cwd FROM transcripts UNION SELECT directory FROM call_commits EXCEPT SELECT NULL"
        db.execute(f"DELETE FROM repositories WHERE cwd NOT IN ({used})")
        sessions.refresh_unsure_projects(db)
    index.wipe(db)
    if not scrub(db):
        raise StoreError(
            f"the rows are gone, but their bytes stay in {db.path} while another program holds a read open. "
            "Close it and run this command again."
        )
    with db.writing():
        db.executemany("UPDATE forgotten SET is_wiped = 1 WHERE digest = ?", [(digest,) for digest in pending])
    return True


def _remove_mentions(writer: Writer, subject: Subject, files: list[sqlite3.Row]) -> None:
    """Remove the sessions from each table that has a `session_id`, even one added later, and from those of paths."""
    db, named = writer.db, {"ids": json.dumps(subject.session_ids)}
    for transcript in db.execute(f"SELECT * FROM transcripts WHERE session_id IN {_WANTED}", named).fetchall():
        writer.remove_transcript(transcript)
    writer.finish()
    tables = db.execute(
        """SELECT printf('"%w"', t.name) FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' AND t.rootpage AND c.name = 'session_id' AND t.name NOT IN ('files', 'transcripts')"""
    ).fetchall()
    for (table,) in tables:
        db.execute(f"DELETE FROM {table} WHERE session_id IN {_WANTED}", named)
    # A database goes on being followed for its other sessions.
    paths = [(file["root_id"], file["path"]) for file in files if file["format"] != "database"]
    db.executemany("DELETE FROM sources WHERE root_id = ? AND part = ?", paths)
    db.executemany("DELETE FROM skipped_files WHERE root_id = ? AND path = ?", paths)
    for table, path in (("sources", "part"), ("skipped_files", "path")):
        # A short id may be a part of any path.
        names_one = f"SELECT 1 FROM json_each(:ids) WHERE length(value) >= 16 AND instr({table}.{path}, value)"
        db.execute(f"DELETE FROM {table} WHERE EXISTS ({names_one})", named)


def _on_disk(files: list[sqlite3.Row]) -> list[str]:
    paths = {os.path.join(file["root"], file["path"]) for file in files if file["is_local"]}
    return sorted(filter(os.path.exists, paths))
