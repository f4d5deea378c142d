"""The folders that a store knows, and the parts of them that it follows."""

import os
from typing import NamedTuple

from clawgs_store.db.connection import Store

LOOSE = ""
# A part that starts with this makes a root of the same place in each subfolder, also in those that are made later.
EACH = "*/"


class Source(NamedTuple):
    agent: str  # LOOSE for a folder in which each file's agent is told from its content.
    root: str
    part: str = ""  # A file or folder in the root, or '' for all that the agent keeps there.
    since: str = ""  # Sessions last active before this are left out.


def root_id(db: Store, agent: str, path: str) -> int:
    """The id of a root on this machine, which is added if it is new."""
    query = "SELECT id FROM roots WHERE store_id = (SELECT id FROM store) AND agent = ? AND path = ?"
    if not (row := db.execute(query, (agent, path)).fetchone()):
        with db.writing():
            db.execute(
                "INSERT OR IGNORE INTO roots (store_id, host, agent, path) SELECT id, ?, ?, ? FROM store",
                (os.uname().nodename, agent, path),
            )
            row = db.execute(query, (agent, path)).fetchone()
    return int(row[0])


def sources(db: Store) -> list[Source]:
    """What is followed now."""
    stored = _stored(db)
    found = [root for item in stored if item.part.startswith(EACH) for root in _each_root(db, item)]
    named = {item[:3]: item for item in stored if not item.part.startswith(EACH)}
    return [*named.values(), *(item for item in found if item[:3] not in named)]


def _each_root(db: Store, pattern: Source) -> list[Source]:
    """Those on disk, and those that were: their files must be flagged as missing."""
    from glob import escape, glob

    on_disk = map(os.path.realpath, glob(f"{escape(pattern.root)}/{pattern.part}/"))
    known = db.execute(
        "SELECT path FROM roots WHERE store_id = (SELECT id FROM store) AND agent = ? AND path GLOB ?",
        (pattern.agent, f"{escape(pattern.root)}/{pattern.part}"),
    )
    return [pattern._replace(root=path, part="") for path in sorted({*on_disk, *(row[0] for row in known)})]


def _stored(db: Store) -> list[Source]:
    rows = db.execute("SELECT agent, path, part, since FROM sources JOIN roots ON roots.id = root_id ORDER BY root_id")
    return [Source(*row) for row in rows]


def follow(db: Store, wanted: list[Source]) -> list[Source]:
    """Add to what is followed, and return the same follows as they now stand: `since` can only move back."""
    held = {(item.agent, item.root, item.part): item.since for item in _stored(db)}
    widest = [item._replace(since=min(item.since, held.get(item[:3], item.since))) for item in dict.fromkeys(wanted)]
    if changed := [item for item in widest if held.get(item[:3]) != item.since]:
        with db.writing():
            db.executemany(
                "INSERT INTO sources VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET since = min(since, excluded.since)",
                [(root_id(db, item.agent, item.root), item.part, item.since) for item in changed],
            )
            if any(held.values()):
                from clawgs_store.ingest import fallbacks

                fallbacks.settle_all(db)
    return widest


def left_out_before(db: Store) -> str | None:
    """The time before which some history was left out by `import --since`, if any was."""
    since: str | None = db.execute(
        """SELECT max(since) FROM sources WHERE since != '' AND (
            EXISTS (SELECT 1 FROM skipped_files WHERE root_id = sources.root_id AND active_at IS NOT NULL)
            OR EXISTS (
                SELECT 1 FROM files AS log CROSS JOIN transcripts AS t ON t.file_id = log.id
                WHERE log.root_id = sources.root_id AND log.session_id = '' AND t.fallback NOTNULL AND t.kind NOTNULL
                    AND t.last_activity_at < since AND t.session_id NOT IN (SELECT session_id FROM sessions)
            )
        )"""
    ).fetchone()[0]
    return since
