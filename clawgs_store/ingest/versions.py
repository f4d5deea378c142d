"""The rows of a file's earlier versions.

A record that a later version still has, edited or not, is read from there alone. The rest stay, marked as `removed`.
"""

import sqlite3
from collections.abc import Iterable, Iterator

from clawgs_store.db.connection import Store

# The versions of one file that speak of one session, the latest first.
_VERSIONS = """
SELECT t.id, t.first_id, t.last_id, t.indexed_until, f.replaced_at
FROM transcripts AS own
CROSS JOIN files AS own_file ON own_file.id = own.file_id
CROSS JOIN transcripts AS t ON t.session_id = own.session_id
CROSS JOIN files AS f ON f.id = t.file_id AND f.root_id = own_file.root_id AND f.name = own_file.name
WHERE own.id = ?
ORDER BY f.replaced_at IS NULL DESC, f.replaced_at DESC, f.id DESC
"""


def superseded(db: Store, changed: Iterable[int]) -> Iterator[tuple[int, list[int], list[int]]]:
    """Yield each earlier version of these transcripts, with its entries that a later one has and those that stay."""
    changed = set(changed)
    lists = (db.execute(_VERSIONS, (transcript_id,)).fetchall() for transcript_id in changed)
    for latest, *earlier in {found[0]["id"]: found for found in lists if len(found) > 1}.values():
        # Unless an earlier version is new itself, only the latest one's new entries can supersede anything.
        is_append = changed.isdisjoint(version["id"] for version in earlier)
        later = {uid for _, uid in _entries(db, latest, latest["indexed_until"] if is_append else 0)}
        for version in earlier:
            entries = _entries(db, version)
            gone = [entry_id for entry_id, uid in entries if uid in later]
            yield version["id"], gone, [entry_id for entry_id, uid in entries if uid not in later]
            later.update(uid for _, uid in entries)


def _entries(db: Store, transcript: sqlite3.Row, after: int = 0) -> list[sqlite3.Row]:
    bounds = max(transcript["first_id"], after + 1), transcript["last_id"]
    return db.execute("SELECT id, uid FROM entries WHERE id BETWEEN ? AND ?", bounds).fetchall()
