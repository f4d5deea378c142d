"""The rows of a file's earlier versions.

A record that a later version still has, edited or not, is read from there alone. The rest stay, marked as `removed`.
"""

import os
import sqlite3
from collections import defaultdict
from typing import NamedTuple

from clawgs_store.db.connection import Store
from clawgs_store.ingest.tables import LIST, listed

# The files that speak of one session, the latest first.
_VERSIONS = """
SELECT t.id, t.first_id, t.last_id, t.indexed_until, f.replaced_at, f.name
FROM transcripts AS t CROSS JOIN files AS f ON f.id = t.file_id
WHERE t.session_id = ?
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
    for versions in _versions_of_files(db, changed):
        latest = [version for version in versions if not version["replaced_at"]] or versions[:1]
        earlier = versions[len(latest) :]
        if not earlier:
            continue
        # Unless an earlier version is new itself, only the latest ones' new entries can supersede anything.
        is_append = changed.isdisjoint(version["id"] for version in earlier)
        later = [entry for copy in latest for entry in _entries(db, copy, copy["indexed_until"] if is_append else 0)]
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


def _versions_of_files(db: Store, changed: set[int]) -> list[list[sqlite3.Row]]:
    """Return the versions of each changed file. Its copies in other folders and on other machines count among them."""
    by_file = defaultdict(list)
    query = f"SELECT DISTINCT session_id FROM transcripts WHERE id IN {LIST}"
    for (session_id,) in db.execute(query, (listed(changed),)).fetchall():
        for version in db.execute(_VERSIONS, (session_id,)):
            by_file[session_id, os.path.basename(version["name"])].append(version)
    return [versions for versions in by_file.values() if any(version["id"] in changed for version in versions)]


def _content(entry: sqlite3.Row) -> tuple[str, int]:
    return entry["timestamp"], entry["text_hash"]


def _entries(db: Store, transcript: sqlite3.Row, after: int = 0) -> list[sqlite3.Row]:
    bounds = max(transcript["first_id"], after + 1), transcript["last_id"]
    return db.execute("SELECT id, uid, timestamp, text_hash FROM entries WHERE id BETWEEN ? AND ?", bounds).fetchall()
