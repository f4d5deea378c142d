"""What surrounds an edit or a commit in its conversation: who asked for it, and what the agent said of it."""

import sqlite3
from typing import Any

from clawgs_store.reports.conversation import spans_of
from clawgs_store.reports.listing import Session, sessions_by_id
from clawgs_store.system.git import Commit
from clawgs_store.utils.event_ids import id_range, transcript_of
from clawgs_store.utils.times import milliseconds_between

Said = dict[str, Any]  # An event's `event_id`, `timestamp` and `text`.

# A commit that was made anew keeps its author's time, which is within this long of the call that first made it.
SAME_COMMIT_MS = 15 * 60_000
# Spelled as in the index, or SQLite would not use it.
_PROMPTS = """SELECT id AS event_id, timestamp, (SELECT text FROM texts WHERE id = entries.id) AS text
FROM entries INDEXED BY entries_landmarks
WHERE (event_type IN ('user_message', 'command') OR subtype IN ('brief', 'compaction')) AND NOT duplicate
    AND subtype IS NOT 'compaction' AND id BETWEEN ? AND ?"""
_REPLIES = """SELECT text FROM entries CROSS JOIN texts USING (id)
WHERE id BETWEEN ? AND ? AND event_type IN ('assistant_message', 'thinking') AND text != ''"""


class Context:
    """Looks up the surroundings of events, and remembers the sessions that it meets."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self._sessions: dict[str, Session | None] = {}

    def session(self, session_id: str | None) -> Session | None:
        if session_id and session_id not in self._sessions:
            self._sessions[session_id] = sessions_by_id(self.db, [session_id]).get(session_id)
        return self._sessions.get(session_id or "")

    def chain(self, session_id: str, link: str) -> list[Session]:
        """List a session, and then each stored one that the column `link` leads to."""
        found: list[Session] = []
        session = self.session(session_id)
        while session and session not in found:
            found.append(session)
            session = self.session(session.get(link))
        return found

    def head(self, session_id: str) -> Session:
        """Get the session that a subagent worked for, or else the session itself."""
        return self.chain(session_id, "parent_session_id")[-1]

    def prompt(self, session_id: str, event_id: int, timestamp: str | None) -> Said | None:
        """Find what the person last asked before an event, which for a subagent's is in the session above it."""
        head = self.head(session_id)["session_id"]
        if head == session_id and (own := self.turn_start(event_id)):
            return own
        query = f"{_PROMPTS} AND timestamp <= ? ORDER BY id DESC LIMIT 1"
        # A fork's first turn may have begun in the history that it copied.
        for session in self.chain(head, "forked_from"):
            for span in reversed(spans_of(self.db, session["session_id"])):
                if row := self.db.execute(query, (*span, timestamp)).fetchone():
                    return dict(row)
        return self.turn_start(event_id)

    def turn_start(self, event_id: int) -> Said | None:
        """Find the prompt, or the subagent's task, that opened an event's turn."""
        first, _ = id_range(transcript_of(event_id))
        row = self.db.execute(f"{_PROMPTS} ORDER BY id DESC LIMIT 1", (first, event_id)).fetchone()
        return dict(row) if row else None

    def turn_end(self, event_id: int) -> int:
        """Get the greatest id that an event of the same turn can have."""
        _, last = id_range(transcript_of(event_id))
        row = self.db.execute(f"{_PROMPTS} ORDER BY id LIMIT 1", (event_id + 1, last)).fetchone()
        return int(row["event_id"] - 1) if row else last

    def reason(self, event_id: int) -> str | None:
        """Find what the agent last said or thought before a call in its turn, or else what it said next."""
        start = self.turn_start(event_id)
        first = start["event_id"] if start else id_range(transcript_of(event_id))[0]
        row = self.db.execute(f"{_REPLIES} ORDER BY id DESC LIMIT 1", (first, event_id)).fetchone()
        row = row or self.db.execute(f"{_REPLIES} ORDER BY id LIMIT 1", (event_id, self.turn_end(event_id))).fetchone()
        return row[0] if row else None

    def describe(self, session_id: str, event_id: int, timestamp: str | None) -> dict[str, Any]:
        """Give the columns that say where a call was made, at whose request and why."""
        head, prompt = self.head(session_id), self.prompt(session_id, event_id, timestamp) or {}
        return {
            "session_id": head["session_id"],
            "subagent_id": None if head["session_id"] == session_id else session_id,
            "agent": head["agent"],
            "title": head["title"],
            "event_id": event_id,
            "timestamp": timestamp,
            "prompt": prompt.get("text"),
            "prompt_event_id": prompt.get("event_id"),
            "reason": self.reason(event_id),
        }


def commits_with_hash(db: sqlite3.Connection, sha: str) -> list[sqlite3.Row]:
    """List the rows of `commits` with this hash. Either may be cut short."""
    query = """SELECT * FROM commits WHERE event_id IN (SELECT call FROM call_commits WHERE sha GLOB ?2)
        AND sha != '' AND substr(sha, 1, length(?1)) = substr(?1, 1, length(sha)) ORDER BY timestamp"""
    return db.execute(query, (sha, f"{sha[:4]}*")).fetchall()


def calls_that_made(db: sqlite3.Connection, commit: Commit) -> list[tuple[sqlite3.Row, str]]:
    """List the rows of `commits` that made a commit or an earlier form of it, each with the evidence."""
    found = [(row, "commit hash") for row in commits_with_hash(db, commit.sha)]
    query = (
        "SELECT * FROM commits WHERE event_id IN (SELECT call FROM call_commits WHERE subject = ?1) AND subject = ?1"
    )
    for row in db.execute(query, (commit.subject,)):
        times = sorted((row["timestamp"] or commit.authored_at, commit.authored_at))
        if (milliseconds_between(*times) or 0) <= SAME_COMMIT_MS:
            found.append((row, "commit subject and time"))
    return found
