"""What surrounds an edit or a commit in its conversation: who asked for it, and what the agent said of it."""

import sqlite3
from typing import Any

from clawgs_store.reports.conversation import spans_of
from clawgs_store.reports.listing import Session, sessions_by_id
from clawgs_store.reports.requests import is_request
from clawgs_store.utils.event_ids import id_range, transcript_of

Said = dict[str, Any]  # An event's `event_id`, `timestamp` and `text`.

# A prompt such as "yes, do it" is explained by one of this many before it.
MOST_PROMPTS_BACK = 5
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

    def request(self, prompt: Said) -> Said | None:
        """Find the earlier prompt that says what is wanted, if this one only agrees or urges on."""
        if is_request(prompt["text"]):
            return None
        first, _ = id_range(transcript_of(prompt["event_id"]))
        rows = self.db.execute(
            f"{_PROMPTS} ORDER BY id DESC LIMIT ?", (first, prompt["event_id"] - 1, MOST_PROMPTS_BACK)
        )
        return next((dict(row) for row in rows.fetchall() if is_request(row["text"])), None)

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
            "earlier_prompt": ((prompt and self.request(prompt)) or {}).get("text"),
            "reason": self.reason(event_id),
        }
