"""The folders that a store knows, and its sources: the parts of them that it follows."""

import os
from typing import Any, NamedTuple

from clawgs_store.db.connection import Store

LOOSE = ""
# A part that starts with this makes a root of the same place in each subfolder, also in those that are made later.
EACH = "*/"


class Source(NamedTuple):
    agent: str  # LOOSE for a folder in which each file's agent is told from its content.
    root: str
    part: str = ""  # A file or folder in the root, or '' for all that the agent keeps there.
    since: str = ""  # Sessions last active before this are left out.

    @property
    def path(self) -> str:
        return os.path.join(self.root, self.part) if self.part else self.root


def root_id(db: Store, agent: str, path: str) -> int:
    """Return the id of a root on this machine, and add the root if it is new."""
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
    """Return what is followed now."""
    stored = _stored(db)
    removed = removed_sources(db)
    found = [root for item in stored if item.part.startswith(EACH) for root in _each_root(db, item)]
    named = {item[:3]: item for item in stored if not item.part.startswith(EACH)}
    return [*named.values(), *(item for item in found if item[:3] not in named and item[:3] not in removed)]


def in_use(db: Store, followed: list[Source]) -> list[Source]:
    """Leave out the folders of agents that are absent: those that are not there, and never gave a file."""
    query = """SELECT agent, path FROM roots
        WHERE store_id = (SELECT id FROM store) AND EXISTS (SELECT 1 FROM files WHERE root_id = roots.id)"""
    with_files = set(map(tuple, db.execute(query)))
    return [item for item in followed if item[:2] in with_files or not is_absent(item)]


def is_absent(source: Source) -> bool:
    """Tell whether this is an agent's root that is not there. One that cannot be reached is not absent."""
    try:
        os.lstat(source.root)
    except OSError as error:
        return source.agent != LOOSE and isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _each_root(db: Store, pattern: Source) -> list[Source]:
    """Return the roots that match a pattern, and those that did once: their files must be flagged as missing."""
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
    """Add to what is followed, and return the same sources as they now stand: `since` can only move back."""
    held = {(item.agent, item.root, item.part): item.since for item in _stored(db)}
    widest = [item._replace(since=min(item.since, held.get(item[:3], item.since))) for item in dict.fromkeys(wanted)]
    if changed := [item for item in widest if held.get(item[:3]) != item.since]:
        with db.writing():
            db.executemany(
                "INSERT INTO sources VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET since = min(since, excluded.since)",
                [(root_id(db, item.agent, item.root), item.part, item.since) for item in changed],
            )
            db.execute("DELETE FROM removed_sources WHERE (root_id, part) IN (SELECT root_id, part FROM sources)")
            if any(held.values()):
                # Shared files are read whole, and their rows say which sessions `since` leaves out.
                db.execute("UPDATE files SET reader_version = 0 WHERE session_id = '' AND format = 'lines'")
    return widest


def unfollow(db: Store, path: str) -> list[Source]:
    """Stop following each source at or under a path, and return them. What they gave stays in the store."""
    folders = tuple(spelling.rstrip("/") + "/" for spelling in (os.path.abspath(path), os.path.realpath(path)))
    with db.writing():
        found = [source for source in dict.fromkeys(_stored(db) + sources(db)) if f"{source.path}/".startswith(folders)]
        keys = [(root_id(db, source.agent, source.root), source.part) for source in found]
        db.executemany("DELETE FROM sources WHERE root_id = ? AND part = ?", keys)
        db.executemany("INSERT OR IGNORE INTO removed_sources VALUES (?, ?)", keys)
    return found


def removed_sources(db: Store) -> set[tuple[str, str, str]]:
    """Return the agent, root and part of each source that is followed again only if a person names it."""
    return set(map(tuple, db.execute("SELECT agent, path, part FROM removed_sources JOIN roots ON roots.id = root_id")))


def describe(db: Store, source: Source) -> dict[str, Any]:
    """Return a source with the counts of its transcripts, and of those that are now only in the store."""
    transcripts, missing = db.execute(
        """SELECT count(*), coalesce(sum(missing), 0) FROM roots JOIN files ON files.root_id = roots.id
        WHERE store_id = (SELECT id FROM store) AND roots.agent = :agent AND roots.path = :root AND replaced_at IS NULL
            AND role = 'transcript' AND (:part = '' OR instr(files.path || '/', :part || '/') = 1)""",
        source._asdict(),
    ).fetchone()
    return {
        "path": source.path,
        "agent": source.agent or None,
        "since": source.since or None,
        "exists": os.path.exists(source.path),
        "transcripts": transcripts,
        "only_in_store": missing,
    }


def left_out_before(db: Store) -> str | None:
    """Return the time before which some history was left out by `import --since`, if any was."""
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
