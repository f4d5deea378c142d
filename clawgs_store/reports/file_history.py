"""A file that sessions changed: its lines with their conversations, and its edits."""

import json
import os
import posixpath
import sqlite3
from contextlib import suppress
from typing import Any, NamedTuple

from clawgs_store.errors import ClawgsError, UnknownFile
from clawgs_store.reports import recover
from clawgs_store.reports.authorship import edits, steps
from clawgs_store.reports.authorship.context import Context
from clawgs_store.reports.authorship.steps import Step
from clawgs_store.reports.blame import Blame, blame, blame_text
from clawgs_store.utils.event_ids import ID_BITS


class FileHistory(NamedTuple):
    path: str
    blame: Blame | None  # None if its lines were not asked for, or are neither on this disk nor in the store.
    is_recovered: bool  # The lines come from the store.
    edit_count: int
    edits: list[dict[str, Any]]  # The latest first, in any clone or worktree.
    notes: list[str]


def file_history(db: sqlite3.Connection, path: str, limit: int | None, offset: int, with_lines: bool) -> FileHistory:
    """Describe the file at a path that a stored session changed. Any other path is refused, and is not looked at."""
    path = edits.absolute(path, None)
    named = {} if "\0" in path else steps.by_path(db, posixpath.basename(path))
    if not any(step.change for step in named.get(path, [])):
        raise UnknownFile(f"no stored session changed {path}.")
    copies = steps.copies(db, path, named)
    lines, notes = None, []
    if with_lines and _was_edited_here(db, path):
        try:
            lines = blame(db, path)
        except ClawgsError as error:
            notes.append(str(error))
    is_recovered = with_lines and lines is None
    if is_recovered:
        with suppress(ClawgsError):
            found = recover.recover(db, path, None, copies)
            lines = blame_text(db, found.path, found.text)
            notes += [f"The file may have held other lines. {doubt}" for doubt in found.doubts[:1]]
    changes = sorted((step for each in copies for step in each if step.change), key=lambda step: step[:2], reverse=True)
    context = Context(db)
    shown = [_edit(context, step) for step in changes[offset:][:limit]]
    return FileHistory(path, lines, is_recovered, len(changes), shown, notes)


def _was_edited_here(db: sqlite3.Connection, path: str) -> bool:
    """Tell whether the file now at a path is one that an editing tool changed on this machine.

    The same path on another machine is another file, and so is wherever a link that was put there leads.
    """
    # Without the `+`, SQLite puts the path into the indexed expression, and then scans every edit.
    folders = db.execute(
        f"""SELECT DISTINCT s.worktree FROM call_edits CROSS JOIN transcripts AS t ON t.id = call >> {ID_BITS}
        CROSS JOIN files ON files.id = t.file_id CROSS JOIN roots ON roots.id = files.root_id
        CROSS JOIN sessions AS s ON s.session_id = t.session_id
        WHERE {edits.FILE_NAME} IN (SELECT value FROM json_each(?)) AND +file_path = ?
            AND roots.store_id = (SELECT id FROM store)""",
        (json.dumps([posixpath.basename(path)]), path),
    ).fetchall()
    # A checkout may itself lie behind a link, as all of /tmp does on macOS.
    expected = {
        os.path.realpath(folder) + path.removeprefix(folder) if folder and path.startswith(f"{folder}/") else path
        for (folder,) in folders
    }
    return bool(expected) and os.path.realpath(path) in expected and os.path.isfile(path)


def _edit(context: Context, step: Step) -> dict[str, Any]:
    signs = [line[0] for hunk in (step.change.hunks if step.change else ()) for line in hunk.lines]
    return context.describe(step.session_id, step.event_id, step.timestamp) | {
        "action": "shell command" if step.by_shell else step.action,
        "path": step.path,
        "added": signs.count("+"),
        "removed": signs.count("-"),
    }
