"""The `transcripts` table: what one file says about one session."""

import os
import sqlite3

from msgspec.structs import asdict

from clawgs_store.archive.cursors import File
from clawgs_store.db.connection import Store
from clawgs_store.facts import About
from clawgs_store.utils.event_ids import WEIGHT_BITS, WEIGHT_MASK

# How a later statement changes a column. For any other, None leaves the stored value alone.
_UPDATES = {
    "cwd": "coalesce(cwd, :cwd)",
    "last_activity_at": "nullif(max(coalesce(:last_activity_at, ''), coalesce(last_activity_at, '')), '')",
    "continues_at": ":continues_at",
}
_STATED = About.__struct_fields__
_OPTIONAL = [name for name in _STATED if name not in ("session_id", "copied_until", "imported_until")]

# Orders a session's files, whatever order they were imported in. An earlier version of a file comes before the current
# one, or after it if the file kept that version's first event and lost later ones.
_FILE_KEY = """(
    SELECT :base_name || printf(' %06d %d ', copy_rank, store_id != (SELECT id FROM store))
        || store_id || roots.path || '/' || name || coalesce(iif(:has_start, ' 0 ', ' 2 ') || replaced_at, ' 1')
    FROM files JOIN roots ON roots.id = root_id WHERE files.id = :file_id
)"""
_INSERT = f"""
INSERT INTO transcripts (id, family, file_id, named_session, file_key, {", ".join(_STATED)})
SELECT last_transcript_id + 1, last_transcript_id + 1, :file_id, :named_session, {_FILE_KEY}, :{", :".join(_STATED)}
FROM store RETURNING id
"""
_UPDATE = f"""
UPDATE transcripts SET file_key = {_FILE_KEY},
    {", ".join(f"{name} = {_UPDATES.get(name, f'coalesce(:{name}, {name})')}" for name in _STATED)}
WHERE id = :id
"""


def find(db: Store, file_id: int, named_session: str) -> sqlite3.Row | None:
    query = "SELECT * FROM transcripts WHERE file_id = ? AND named_session = ?"
    row: sqlite3.Row | None = db.execute(query, (file_id, named_session)).fetchone()
    return row


def of_file(db: Store, file_id: int) -> list[sqlite3.Row]:
    return db.execute("SELECT * FROM transcripts WHERE file_id = ?", (file_id,)).fetchall()


def save(db: Store, held: sqlite3.Row | None, file_id: int, file: File, named_session: str, about: About) -> int:
    """Add a transcript, or update the one that is `held`. Return its id."""
    values = asdict(about) | {"file_id": file_id, "named_session": named_session}
    values |= {"base_name": os.path.basename(file.name), "has_start": True}
    if held:
        db.execute(_UPDATE, values | {"id": held["id"]})
        return int(held["id"])
    return int(db.execute(_INSERT, values).fetchall()[0][0])


def clear(db: Store, transcript_id: int) -> None:
    """Forget what a reader has stated of a transcript, so that another can state it afresh."""
    cleared = ", ".join(f"{name} = NULL" for name in [*_OPTIONAL, "opening"])
    db.execute(f"UPDATE transcripts SET {cleared} WHERE id = ?", (transcript_id,))


def place_earlier_version(db: Store, transcript_id: int) -> None:
    """Put a transcript whose file has been replaced in its place among the session's files."""
    query = """SELECT file_id, name, EXISTS (SELECT 1 FROM entries WHERE id BETWEEN first_id AND first_id + ?)
        FROM transcripts JOIN files ON files.id = file_id WHERE transcripts.id = ?"""
    file_id, name, has_start = db.execute(query, (1 << WEIGHT_BITS | WEIGHT_MASK, transcript_id)).fetchone()
    values = {"id": transcript_id, "file_id": file_id, "base_name": os.path.basename(name), "has_start": has_start}
    db.execute(f"UPDATE transcripts SET continues_at = NULL, file_key = {_FILE_KEY} WHERE id = :id", values)
