"""Made-up running agents, so that the demo shows how they look."""

from clawgs_store.live.board import COLUMNS, Board

# For the latest sessions, in order.
STATES = [
    {"state": "busy"},
    {"state": "needs_input", "waiting_for": "permission", "asked_tool": "Bash", "asked_detail": "git push"},
    {"state": "idle"},
]
LATEST = """SELECT session_id, agent, cwd, last_activity_at AS since, transcript_id
    FROM sessions JOIN latest_transcripts USING (session_id) WHERE kind = 'main' ORDER BY last_activity_at DESC"""


class DemoBoard(Board):
    """Looks at no real process."""

    def tick(self) -> bool:
        return self.refresh()

    def refresh(self) -> bool:
        blank = dict.fromkeys(COLUMNS) | {"source": "transcript", "cues": "[]", "is_inferred": False}
        latest = self.db.execute(LATEST).fetchall()
        rows = [blank | dict(session) | state for session, state in zip(latest, STATES, strict=False)]
        changed = rows != self._written
        if changed:
            self._write(rows)
        return changed
