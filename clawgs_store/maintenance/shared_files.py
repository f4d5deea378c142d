"""Erasing forgotten sessions from the files that they share with others, such as an agent's list of prompts."""

import io
import os
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress

from clawgs_store.agents import AGENTS
from clawgs_store.archive import chunks, cursors, forgotten, logs
from clawgs_store.db.connection import Store
from clawgs_store.errors import DamagedArchive
from clawgs_store.ingest import blanking, transcripts
from clawgs_store.ingest.derive import derive_or_report
from clawgs_store.ingest.tables import LIST, listed
from clawgs_store.ingest.writer import writing

# What the sessions said in shared files, and the lines there that name no session but repeat one of their prompts.
_SHARED_LINES = f"""
WITH own AS (
    SELECT e.id FROM transcripts AS t CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.last_id
    WHERE t.session_id IN {LIST} AND e.event_type IN ('user_message', 'command')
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
_FILES = """
SELECT files.*, roots.store_id = (SELECT id FROM store) AS is_local, roots.path AS root
FROM files JOIN roots ON roots.id = root_id
"""
_HINTS = """
SELECT files.*, cwd_hints.name AS folder, cwd FROM cwd_hints JOIN files ON files.id = file_id WHERE session_id = ''
"""
# A transcript with other versions keeps its half line, which tells `restore` that this one is broken.
_CUT_HALF_LINE = """
UPDATE files SET size = line_start, tail = NULL, revision = ?
WHERE id = ? AND format = 'lines' AND reader_version > 0 AND size > line_start AND applied_until <= line_start
    AND NOT missing AND replaced_at IS NULL
    AND (session_id = '' OR NOT EXISTS (SELECT 1 FROM files AS other WHERE name = files.name AND id != files.id))
RETURNING size
"""


def erase_paths(db: Store, folders: list[str]) -> None:
    """Remove the files that only name a forgotten directory. `folders` are those of a forgotten project.

    A list of directories that 0.4.0 kept whole becomes a log, so that `blank_forgotten_lines` can blank one of them.
    """
    hints = [hint for hint in db.execute(_HINTS).fetchall() if forgotten.has_hints(db, {hint["folder"]: hint["cwd"]})]
    with writing(db) as writer:
        of_project = [hint for hint in hints if hint["cwd"] in folders]
        forgotten.add(db, "folder", [forgotten.agent_folder(hint["root_id"], hint["folder"]) for hint in of_project])
        for file in {hint["id"]: hint for hint in hints}.values():
            if file["folder"] == (os.path.dirname(file["name"]) or "."):
                forgotten.add_file(db, cursors.file_of(file), file["mtime_ns"], is_main=False)
                writer.remove_file(file["id"])
            elif file["format"] == "json":
                agent = AGENTS[file["agent"]]
                log = logs.lines(logs.encode(agent.records(agent.load(chunks.read(db, file["id"])))))
                chunks.replace(db, file["id"], 0, log)
                db.execute("UPDATE files SET format = 'document', size = ? WHERE id = ?", (len(log), file["id"]))


def line_names(db: Store, session_ids: list[str]) -> list[str]:
    """Return the names by which the sessions' lines are forgotten."""
    places = db.execute(_SHARED_LINES, (listed(session_ids),))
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


def blank_forgotten_lines(db: Store) -> list[sqlite3.Row]:
    """Blank what is forgotten in each file that stays, and remove its rows. Return the versions that had any."""
    changed = []
    for file in db.execute(_FILES).fetchall():
        if not blanking.may_hold_forgotten(db, cursors.file_of(file)):
            continue
        _drop_half_line(db, file["id"])
        # This is the slow part, so it is done before the lock is taken. Lines that come meanwhile are blank already.
        with db.reading():
            text = _readable_part(db, file["id"])
            blanked = blanking.without_forgotten(db, cursors.file_of(file), text).read()
            if blanked == text.getvalue():
                continue
            shared = [] if file["session_id"] else transcripts.of_file(db, file["id"])
            kept = {transcript["id"]: _kept_lines(db, transcript, blanked) for transcript in shared}
        with writing(db) as writer:
            chunks.replace(db, file["id"], 0, blanked + chunks.read(db, file["id"], len(blanked)))
            chunks.remove_original(db, file["id"])
            # Rows depend on all of a log, and on all the lines of a session that has lost only some.
            if file["format"] == "document" or {True, False} in kept.values():
                writer.clear_rows(file["id"])
                derive_or_report(writer, file["id"])
            else:
                for transcript in transcripts.of_file(db, file["id"]):
                    if kept.get(transcript["id"]) == {False}:
                        writer.remove_transcript(transcript)
        changed.append(file)
    return changed


def _drop_half_line(db: Store, file_id: int) -> None:
    """Cut off a last line that gave no record, since nothing tells whose it is. It is read again if it is finished."""
    with suppress(DamagedArchive), db.writing():
        for (size,) in db.execute(_CUT_HALF_LINE, (cursors.new_revision(), file_id)).fetchall():
            chunks.truncate(db, file_id, size)


def _kept_lines(db: Store, transcript: sqlite3.Row, blanked: bytes) -> set[bool]:
    """Return True if any line of a transcript's is kept, and False if any is blank."""
    query = "SELECT position FROM entries WHERE id BETWEEN ? AND ?"
    positions = db.execute(query, (transcript["first_id"], transcript["last_id"]))
    return {bool(blanked[position : position + 16].strip()) for (position,) in positions}
