"""Tool output that an agent moved to a side file. Whichever of the two is read last puts the text in place."""

from clawgs_store.archive import chunks as archive
from clawgs_store.db.connection import Store
from clawgs_store.search.searchable import cleaned, spaced

# Of a larger output, this much is searchable and the rest is in the archive.
MAX_SPILL = 64 << 20


def fill(db: Store, file_name: str) -> None:
    waiting = db.execute(
        """SELECT external_outputs.entry_id, side.id FROM external_outputs
        JOIN transcripts ON transcripts.id = external_outputs.entry_id >> 28
        JOIN files AS own ON own.id = transcripts.file_id
        JOIN files AS side ON side.name = :name AND side.replaced_at IS NULL AND side.size
        WHERE external_outputs.file_name = :name
        -- A merge keeps one copy of a side file, so it may be under another root. The transcript's own comes last.
        ORDER BY side.root_id = own.root_id""",
        {"name": file_name},
    ).fetchall()
    for entry_id, file_id in waiting:
        text = cleaned(archive.read(db, file_id, 0, MAX_SPILL).decode("utf-8-sig", "replace"))
        db.execute("UPDATE texts SET text = ?, spaced = ? WHERE id = ?", (text, spaced(text), entry_id))
        db.execute("UPDATE entries SET text_length = ? WHERE id = ?", (len(text), entry_id))
