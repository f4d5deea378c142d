"""Following files that vanish, come back or move, as when a home or a project's folder is renamed."""

import os
import re
import sqlite3
from collections import defaultdict
from contextlib import suppress

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import is_uuid
from clawgs_store.archive import chunks, cursors, logs
from clawgs_store.archive.session_files import identity
from clawgs_store.db.connection import Store
from clawgs_store.errors import DamagedArchive
from clawgs_store.ingest.writer import Writer, writing
from clawgs_store.sources.files import Job
from clawgs_store.sources.lines import text_of

_TIME = re.compile(rb'"\d{4}-\d\d-\d\dT[\d:.]+')
# A shared text or document describes its own root, as by naming a folder's project, so it never moves to another.
_LOCAL_FILES = """
SELECT files.id, root_id, files.agent, name, format, role, session_id, size, roots.path AS root, files.path
FROM files JOIN roots ON roots.id = root_id AND store_id = (SELECT id FROM store)
WHERE missing = ? AND replaced_at IS NULL
    AND iif(format = 'database', role = 'side', size AND (session_id != '' OR format IN ('lines', 'opaque')))
"""


def flag_missing(db: Store, paths: list[tuple[int, str]], is_missing: bool) -> None:
    """Note that the files at these paths, each with its root's id, have vanished or come back."""
    update = "UPDATE files SET missing = ? WHERE root_id = ? AND path = ? AND replaced_at IS NULL RETURNING id"
    with writing(db) as writer:
        for path in paths:
            for (file_id,) in db.execute(update, (is_missing, *path)).fetchall():
                writer.note_file(file_id)


def follow_moves(db: Store, jobs: list[Job], has_any_vanished: bool) -> None:
    """Take each missing file that is now somewhere else for the same file, so that its bytes are archived once."""
    missing = db.execute(_LOCAL_FILES, (True,)).fetchall()
    if not missing:
        return
    on_disk = list(jobs)
    for file in db.execute(_LOCAL_FILES, (False,)) if has_any_vanished else ():
        source = AGENTS[file["agent"]].source(file["path"]) if file["agent"] in AGENTS else None
        on_disk += [Job(file["root_id"], file["root"], file["path"], file["agent"], source)] if source else []
    candidates = defaultdict(list)
    for job in on_disk:
        candidates[identity(job.agent, job.source.name, job.source.session_id)].append(job)
    moves = []
    for file in missing:
        elsewhere = candidates.get(identity(file["agent"], file["name"], file["session_id"]), [])
        moves += [(file, job) for job in elsewhere if _continues(db, job, file)][:1]
    if moves:
        with writing(db) as writer:
            for file, job in moves:
                _move(writer, file, job)


def _continues(db: Store, job: Job, file: sqlite3.Row) -> bool:
    """Tell whether the job's file is a missing one under another name. A transcript may have been edited too."""
    if (job.root_id, job.source.name) == (file["root_id"], file["name"]):
        return False
    is_new = not cursors.current(db, job.root_id, job.source.name)
    if file["format"] in logs.FORMATS:  # A log keeps whatever the new file lacks.
        return is_new
    with suppress(OSError, DamagedArchive), open(job.full_path, "rb") as raw:
        stream = text_of(raw, file["format"], job.path)
        if is_new and file["role"] == "transcript" and file["session_id"]:
            new, old = stream.readline(), chunks.open_file(db, file["id"]).readline()
            # A first line that was edited still has its times.
            is_edited = is_uuid(file["session_id"]) and _TIME.findall(new) == _TIME.findall(old) != []
            return is_edited or new.startswith(old)
        return chunks.begins(stream, db, file["id"], is_shared=not file["session_id"])
    return False


def _move(writer: Writer, file: sqlite3.Row, job: Job) -> None:
    """Give a missing file its new place. The session's other missing files go with it, to stay beside it."""
    db = writer.db
    held = cursors.current(db, file["root_id"], file["name"])
    if not held or held["id"] != file["id"]:
        return  # Another process has moved it.
    old_folder, new_folder = os.path.dirname(file["path"]), os.path.dirname(job.path)
    query = """SELECT name, path FROM files WHERE session_id = ? AND session_id != '' AND root_id = ? AND missing
        AND replaced_at IS NULL AND id != ? AND instr(path, ?) = 1"""
    for name, path in db.execute(query, (file["session_id"], file["root_id"], file["id"], f"{old_folder}/")).fetchall():
        new_path = new_folder + path[len(old_folder) :]
        source = AGENTS[job.agent].source(new_path)
        if source and not os.path.exists(os.path.join(job.root, new_path)):
            rename(db, file["root_id"], name, job._replace(path=new_path, source=source), is_missing=True)
    twin = cursors.current(db, job.root_id, job.source.name)
    if not twin:
        rename(db, file["root_id"], file["name"], job, is_missing=False)
        return
    with suppress(DamagedArchive):
        if chunks.begins(chunks.open_file(db, twin["id"]), db, file["id"], is_shared=not file["session_id"]):
            writer.remove_file(file["id"])


def rename(db: Store, root_id: int, name: str, job: Job, is_missing: bool) -> None:
    """Move all versions of a file, or of a database's sessions. Their rows name paths, so they are derived again."""
    if not cursors.current(db, job.root_id, job.source.name):
        db.execute(
            """UPDATE files SET root_id = :new_root, name = :new_name || substr(name, length(:name) + 1), path = :path,
                session_id = iif(name = :name, :session_id, session_id), missing = iif(name = :name, :missing, missing),
                reader_version = 0
            WHERE name BETWEEN :name AND :name || '0' AND root_id = :root AND instr(name || '/', :name || '/') = 1""",
            {"root": root_id, "name": name, "new_root": job.root_id, "new_name": job.source.name, "path": job.path}
            | {"session_id": job.source.session_id, "missing": is_missing},
        )
