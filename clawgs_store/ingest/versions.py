"""The rows of a file's earlier versions.

A record that a later version still has, edited or not, is read from there alone. The rest stay, marked as `removed`.
"""

import sqlite3
from typing import NamedTuple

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


class Overlap(NamedTuple):
    """How an earlier version's entries stand to the later versions."""

    transcript_id: int
    superseded: list[int]  # Their records are in a later version.
    renamed: list[int]  # Those of them whose records have other ids there, and were known by time and text.
    has_others: bool


def overlaps(db: Store, changed: set[int]) -> list[Overlap]:
    """Compare each earlier version of these transcripts with the later ones."""
    found = []
    lists = (db.execute(_VERSIONS, (transcript_id,)).fetchall() for transcript_id in changed)
    for latest, *earlier in {versions[0]["id"]: versions for versions in lists if len(versions) > 1}.values():
        # Unless an earlier version is new itself, only the latest one's new entries can supersede anything.
        is_append = changed.isdisjoint(version["id"] for version in earlier)
        later = _entries(db, latest, latest["indexed_until"] if is_append else 0)
        uids: set[int] = set()
        contents: set[tuple[str, int]] = set()
        for version in earlier:
            uids.update(entry["uid"] for entry in later)
            contents.update(_content(entry) for entry in later if entry["timestamp"])
            later = entries = _entries(db, version)
            same = [entry["id"] for entry in entries if entry["uid"] in uids]
            renamed = [entry["id"] for entry in entries if entry["uid"] not in uids and _content(entry) in contents]
            found.append(Overlap(version["id"], same + renamed, renamed, len(same) + len(renamed) < len(entries)))
    return found


def _content(entry: sqlite3.Row) -> tuple[str, int]:
    return entry["timestamp"], entry["text_hash"]


def _entries(db: Store, transcript: sqlite3.Row, after: int = 0) -> list[sqlite3.Row]:
    bounds = max(transcript["first_id"], after + 1), transcript["last_id"]
    return db.execute("SELECT id, uid, timestamp, text_hash FROM entries WHERE id BETWEEN ? AND ?", bounds).fetchall()
