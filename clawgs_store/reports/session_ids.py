"""Finding a session by what a person typed."""

import sqlite3

from clawgs_store.archive import session_files
from clawgs_store.errors import ClawgsError
from clawgs_store.reports.listing import list_sessions

LAST = "last"
SHORTEST_ID = 8


class UnknownSession(ClawgsError):
    pass


def resolve(db: sqlite3.Connection, prefix: str) -> str:
    """Find the id of the one session that starts with `prefix`. `last` means the first that `sessions` lists."""
    if prefix == LAST:
        for latest in list_sessions(db, limit=1).sessions:
            return str(latest["session_id"])
        raise UnknownSession("the store has no sessions yet.")
    rows = db.execute(
        "SELECT session_id FROM sessions WHERE session_id >= ?1 AND session_id < ?1 || x'ff' ORDER BY 1 LIMIT 4",
        (prefix.encode(errors="replace").decode(),),
    )
    found: list[str] = [row[0] for row in rows]
    if not found or not prefix:
        raise UnknownSession(f"no session id starts with {prefix!r}. `clawgs sessions` lists them.")
    if len(found) > 1 and found[0] != prefix:
        more = " and more" if len(found) > 3 else ""
        raise UnknownSession(f"{prefix!r} is the start of several session ids: {', '.join(found[:3])}{more}.")
    return found[0]


def resolve_archived(db: sqlite3.Connection, prefix: str) -> str:
    """Do as `resolve`, but also find a session that is not listed, of which the store has only files."""
    try:
        return resolve(db, prefix)
    except UnknownSession:
        found = [session_id for session_id in session_files.all_ids(db) if prefix and session_id.startswith(prefix)]
        # What a path calls a session may start as its id does.
        real = db.execute("SELECT former_session_id FROM files UNION SELECT session_id FROM sessions")
        found = [row[0] for row in real if row[0] in found] or found
        if len(found) != 1:
            raise
        return found[0]


def short_id(db: sqlite3.Connection, session_id: str) -> str:
    """Find the shortest prefix that `resolve` takes. Ids that start with the time often need more than eight."""
    neighbours = db.execute(
        """SELECT (SELECT max(session_id) FROM sessions WHERE session_id < ?1),
            (SELECT min(session_id) FROM sessions WHERE session_id > ?1)""",
        (session_id,),
    ).fetchone()
    length = SHORTEST_ID + (len("agent-") if session_id.startswith("agent-") else 0)
    while length < len(session_id) and any(other and other[:length] == session_id[:length] for other in neighbours):
        length += 1
    return session_id[:length]


def latest_starting_with(db: sqlite3.Connection, prefix: str, limit: int) -> dict[str, str | None]:
    """Map the latest ids that start with `prefix` to their titles. Subagents and reviews come last."""
    query = """SELECT session_id, coalesce(title, last_prompt) FROM sessions WHERE instr(session_id, ?) = 1
        ORDER BY kind != 'main', last_activity_at DESC LIMIT ?"""
    return dict(db.execute(query, (prefix, limit)))
