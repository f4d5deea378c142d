"""Tool output that an agent moved to a side file. Whichever of the two is read last puts the text in place."""

from contextlib import suppress

from clawgs_store.archive import chunks
from clawgs_store.db.connection import Store
from clawgs_store.errors import DamagedArchive
from clawgs_store.ingest import index
from clawgs_store.ingest.names import names_in
from clawgs_store.ingest.rows import text_row

# Of a larger output, this much is searchable and the rest is in the archive.
LARGEST_OUTPUT = 64 << 20

# A merge keeps one copy of a side file, so it may be under another root. The best version comes last.
_WAITING = """
SELECT entry_id, side.id FROM external_outputs
JOIN entries ON entries.id = entry_id
JOIN transcripts ON transcripts.id = entries.transcript_id
JOIN files AS own ON own.id = transcripts.file_id
JOIN files AS side ON side.name = file_name AND side.size
WHERE file_name = ?
ORDER BY side.root_id = own.root_id, side.replaced_at IS NULL, side.id
"""


def fill(db: Store, file_name: str) -> None:
    """Put a side file's text into the events that refer to it."""
    for entry_id, file_id in dict(map(tuple, db.execute(_WAITING, (file_name,)))).items():
        with suppress(DamagedArchive):  # The event keeps the agent's own preview, and `doctor` names the file.
            row = text_row(entry_id, chunks.read(db, file_id, 0, LARGEST_OUTPUT).decode("utf-8-sig", "replace"))
            update = "UPDATE entry_texts SET text = ?, spaced = ?, long_digest = NULL WHERE id = ?"
            db.execute(update, (row.text, row.spaced or None, entry_id))
            index.add_names(db, names_in([(row.id, row.text)]))
            db.execute("UPDATE entries SET text_length = ? WHERE id = ?", (len(row.text), entry_id))
