"""Working directories that only a side file names. Whichever file is read last puts the directory in place."""

from clawgs_store.db.connection import Store
from clawgs_store.ingest import projects
from clawgs_store.utils.paths import absolute

# Of the side files that name a folder, the one deepest in the root is the nearest to it.
_NAMED = """
SELECT t.session_id, t.cwd, t.first_id, t.last_id, (
    SELECT cwd_hints.cwd FROM cwd_hints JOIN files AS side ON side.id = cwd_hints.file_id
    WHERE cwd_hints.name = t.folder AND side.root_id = own.root_id
    ORDER BY length(side.name) DESC, side.name, side.replaced_at IS NOT NULL, side.id DESC LIMIT 1
)
FROM transcripts AS t JOIN files AS own ON own.id = t.file_id WHERE t.id = ?
"""


def transcripts_in(db: Store, folder: str) -> list[int]:
    return [row[0] for row in db.execute("SELECT id FROM transcripts WHERE folder = ?", (folder,))]


def apply(db: Store, transcript_id: int, first_new_call: int | None = None) -> list[str]:
    """Give a transcript its folder's directory, and make its paths absolute. Return the sessions that changed."""
    session_id, held, first_id, last_id, cwd = db.execute(_NAMED, (transcript_id,)).fetchone()
    if cwd == held:
        if first_new_call:
            _resolve_paths(db, cwd, first_id + first_new_call, last_id)
        return []
    db.execute("UPDATE transcripts SET cwd = ? WHERE id = ?", (cwd, transcript_id))
    _resolve_paths(db, cwd, first_id, last_id)
    return [session_id, *(projects.note_place(db, cwd) if cwd else ())]


def _resolve_paths(db: Store, cwd: str | None, first: int, last: int) -> None:
    relative = db.execute("SELECT path, call FROM relative_paths WHERE call BETWEEN ? AND ?", (first, last))
    resolved = [(absolute(path, cwd), call) for path, call in relative]
    db.executemany("UPDATE calls SET file_path = ? WHERE id = ?", resolved)
    db.executemany("UPDATE OR REPLACE call_edits SET file_path = ? WHERE call = ?", resolved)
