"""Keeping `live_sessions` current, and reading it."""

import json
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from clawgs_store.agents.live import Request, Running
from clawgs_store.db.connection import Store
from clawgs_store.errors import StoreError
from clawgs_store.live import pairing, state
from clawgs_store.live.finder import Finder, Owner, session_at
from clawgs_store.live.panes import Panes
from clawgs_store.live.scanner import AgentProcess
from clawgs_store.sources import roots
from clawgs_store.utils import times

Row = dict[str, Any]

# A watcher looks this often while agents write, and while they do not. An exit or a new title writes nothing.
ACTIVE_SECONDS, QUIET_SECONDS = 0.5, 5.0
# With nothing changed, `checked_at` is written only this often.
HEARTBEAT_SECONDS = 30
OWN_COLUMNS = ("session_id", "agent", "state", "waiting_for", "source", "pid", "pane", "cwd", "is_inferred")
COLUMNS = (*OWN_COLUMNS, "since", "transcript_id", "cues", "asked_tool", "asked_detail", "checked_at")
INSERT_ROW = f"INSERT INTO running_agents ({', '.join(COLUMNS)}) VALUES (:{', :'.join(COLUMNS)})"
PHASE = """SELECT transcript_id, phase, phase_since, user_task FROM uncut_snapshots
    WHERE transcript_id = (SELECT transcript_id FROM latest_transcripts WHERE session_id = ?)"""
HAS_TRANSCRIPT = """SELECT 1 FROM roots CROSS JOIN files ON files.root_id = roots.id
    WHERE roots.agent = ? AND store_id = (SELECT id FROM store) AND role = 'transcript' LIMIT 1"""
CUES = "SELECT kind FROM action_cues WHERE transcript_id = ? ORDER BY ordinal"
OPEN_CALLS = """SELECT tool_name, coalesce(command, file_path) FROM tool_calls
    WHERE session_id = ?1 AND result_event_id IS NULL
        AND timestamp >= (SELECT max(timestamp) FROM events WHERE session_id = ?1 AND event_type = 'user_message')"""
SUBAGENTS = """WITH RECURSIVE under (id) AS (
    SELECT ?1 UNION SELECT session_id FROM under JOIN sessions ON parent_session_id = under.id
) SELECT id FROM under WHERE id != ?1"""
SESSIONS = """SELECT session_id, t.root || '/' || t.path, started_at, last_activity_at
    FROM sessions CROSS JOIN latest_transcripts AS t USING (session_id)
    WHERE session_id IN (
        SELECT session_id FROM sessions WHERE last_activity_at >= :since AND cwd = :cwd
        UNION SELECT value FROM json_each(:named)
    ) AND agent = :agent AND kind = 'main' AND t.store_id = (SELECT id FROM store)
        AND t.root IN (SELECT value FROM json_each(:roots))"""


def live_sessions(db: sqlite3.Connection) -> list[Row]:
    """Return the rows of the view, as of the last refresh."""
    cursor = db.execute("SELECT * FROM live_sessions")
    rows = [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
    return [row | {"cues": json.loads(row["cues"]), "is_inferred": bool(row["is_inferred"])} for row in rows]


def refresh_or_warn(db: Store, warn: Callable[[str], None]) -> None:
    """Look once. A store that cannot be written now keeps the rows that it has."""
    try:
        Board(db).refresh()
    except StoreError as error:
        warn(f"live_sessions is as old as its checked_at: {error}")


class Board:
    """Looks at what is running and writes it down. Transcripts are taken as the store has them."""

    def __init__(self, db: Store) -> None:
        self.db = db
        self.tasks: dict[str, str | None] = {}  # the latest prompt of each running session
        self._finder = Finder(self._stored_sessions)
        self._roots: dict[str, list[str]] = {}
        self._written: list[Row] | None = None
        self._stamp: object = None
        self._looked_at = self._stamp_changed_at = self._written_at = -math.inf

    def tick(self) -> bool:
        """Refresh if it is time to. Made to be a watcher's `on_tick`, it costs next to nothing when all is quiet."""
        now = time.monotonic()
        if now - self._looked_at < ACTIVE_SECONDS:
            return False
        others_writes = self.db.execute("PRAGMA data_version").fetchone()[0]
        stamp = others_writes, self.db.total_changes, self._finder.change_stamp(self._roots)
        if stamp != self._stamp:
            self._stamp, self._stamp_changed_at = stamp, now
        # A title changes a moment after a file does, so each change earns a second look.
        is_active = self._looked_at - self._stamp_changed_at < ACTIVE_SECONDS
        return (is_active or now - self._looked_at >= QUIET_SECONDS) and self.refresh()

    def refresh(self) -> bool:
        """Look again, and return whether a session has come, gone or changed its state."""
        self._looked_at = time.monotonic()
        self._roots = defaultdict(list)
        for agent, root in dict.fromkeys(source[:2] for source in roots.sources(self.db)):
            self._roots[agent].append(root)
        self._roots.pop(roots.LOOSE, None)
        owners = {row[0]: Owner(*row[1:]) for row in self.db.execute("SELECT * FROM session_owners")}
        self._finder.owners, self.tasks = dict(owners), {}
        in_use = [agent for agent in self._roots if self.db.execute(HAS_TRANSCRIPT, (agent,)).fetchone()]
        rows = [self._row(one) for one in self._finder.find(self._roots, in_use, Panes()) if one.session_id]
        changed = rows != self._written
        is_due = changed or self._looked_at - self._written_at >= HEARTBEAT_SECONDS
        stays_empty = not rows and not self.db.execute("SELECT 1 FROM running_agents").fetchone()
        if (is_due and not stays_empty) or owners != self._finder.owners:
            self._write(rows)
        self._written = rows
        return changed

    def _write(self, rows: list[Row]) -> None:
        owners = [(session_id, *owner) for session_id, owner in self._finder.owners.items()]
        with self.db.writing():
            self.db.execute("DELETE FROM running_agents")
            self.db.executemany(INSERT_ROW, [row | {"checked_at": times.now()} for row in rows])
            self.db.execute("DELETE FROM session_owners")
            self.db.executemany("INSERT INTO session_owners VALUES (?, ?, ?)", owners)
        self._written_at = time.monotonic()

    def _row(self, one: Running) -> Row:
        transcript_id, phase, since, task = self.db.execute(PHASE, (one.session_id,)).fetchone() or (None,) * 4
        self.tasks[one.session_id or ""] = task
        if transcript_id:
            state.settle(one, phase, _epoch(since) or None)
        asked = self._asked(one)
        return {name: getattr(one, name) for name in OWN_COLUMNS} | {
            "since": times.normalized(one.since),
            "transcript_id": transcript_id,
            "cues": json.dumps([row[0] for row in self.db.execute(CUES, (transcript_id,))]),
            "asked_tool": asked.tool,
            "asked_detail": asked.detail,
        }

    def _asked(self, one: Running) -> Request:
        """Return the call that an agent is asking about. It is empty unless only one call can be meant."""
        calls = state.open_requests(one)
        if not calls and one.waiting_for and not self._has_subagent_at_work(one):
            calls = [Request(*row) for row in self.db.execute(OPEN_CALLS, (one.session_id,))]
        return calls[0] if len(calls) == 1 else Request()

    def _has_subagent_at_work(self, one: Running) -> bool:
        subagents = self.db.execute(SUBAGENTS, (one.session_id,)).fetchall()
        return any(row[1] != "done" for subagent in subagents for row in self.db.execute(PHASE, tuple(subagent)))

    def _stored_sessions(self, group: Sequence[AgentProcess], agent_roots: Sequence[str]) -> list[pairing.Session]:
        """Return the folder's sessions that were active since a process started, and any that one names or holds."""
        named: list[str | None] = []
        for process in group:
            named += [*process.args, *process.sessions_in_title]
            named += [session_at(path, process.agent, agent_roots) for path in (*process.args, *process.open_files)]
        values = {
            "agent": group[0].agent,
            "since": times.normalized(min(process.started for process in group)),
            "cwd": group[0].cwd,
            "named": json.dumps(named),
            "roots": json.dumps(list(agent_roots)),
        }
        return [
            pairing.Session(session_id, path, pairing.creation_time(session_id, _epoch(started)), _epoch(active))
            for session_id, path, started, active in self.db.execute(SESSIONS, values)
        ]


def _epoch(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0
