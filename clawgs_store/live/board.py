"""Keeping `live_sessions` current, and reading it."""

import json
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from clawgs_store.db.connection import Store
from clawgs_store.live import claude, finder, pairing, panes, state
from clawgs_store.live.processes import AgentProcess
from clawgs_store.live.running import Running, epoch
from clawgs_store.sources import roots
from clawgs_store.system import tmux
from clawgs_store.utils import times

Row = dict[str, Any]

# A watcher looks at processes this often while agents write, and while they do not. Only an exit writes nothing.
ACTIVE_SECONDS, QUIET_SECONDS = 0.5, 5.0
# With nothing changed, `checked_at` is written only this often, and panes are looked up again.
HEARTBEAT_SECONDS = 30
COLUMNS = ("session_id", "agent", "state", "since", "waiting_for", "source", "pid", "pane", "cwd")
INSERT_ROW = f"INSERT INTO running_agents VALUES (:{', :'.join(COLUMNS)}, :transcript_id, :cues, :checked_at)"
PHASE = """SELECT transcript_id, phase, phase_since FROM uncut_snapshots
    WHERE transcript_id = (SELECT transcript_id FROM latest_transcripts WHERE session_id = ?)"""
HAS_TRANSCRIPT = """SELECT 1 FROM roots CROSS JOIN files ON files.root_id = roots.id
    WHERE roots.agent = ? AND store_id = (SELECT id FROM store) AND role = 'transcript' LIMIT 1"""
CUES = "SELECT kind FROM action_cues WHERE transcript_id = ? ORDER BY ordinal"


def live_sessions(db: sqlite3.Connection) -> list[Row]:
    """The rows of the view, as of the last refresh."""
    cursor = db.execute("SELECT * FROM live_sessions")
    rows = [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
    return [row | {"cues": json.loads(row["cues"])} for row in rows]


class Board:
    """Looks at what is running and writes it down. Transcripts are taken as the store has them."""

    def __init__(self, db: Store) -> None:
        self.db = db
        self._finder = finder.Finder(claude.ClaudeSessions())
        self._roots: dict[str, list[str]] = {}
        self._pane_by_pid: dict[int, str | None] = {}
        self._written: list[Row] | None = None
        self._stamp: object = None
        self._looked_at, self._next_heartbeat = -math.inf, 0.0

    def tick(self) -> bool:
        """Refresh if it is time to. Made to be a watcher's `on_tick`, it costs next to nothing when all is quiet."""
        waited = time.monotonic() - self._looked_at
        if waited < ACTIVE_SECONDS:
            return False
        others_writes = self.db.execute("PRAGMA data_version").fetchone()[0]
        stamp = others_writes, self.db.total_changes, claude.change_stamp(self._roots.get(claude.AGENT, ()))
        if stamp == self._stamp and waited < QUIET_SECONDS:
            return False
        self._stamp = stamp
        return self.refresh()

    def refresh(self) -> bool:
        """Returns whether a session has come, gone or changed its state."""
        self._looked_at = time.monotonic()
        if is_due := self._looked_at >= self._next_heartbeat:
            self._pane_by_pid.clear()
        self._roots = defaultdict(list)
        for agent, root in dict.fromkeys(follow[:2] for follow in roots.sources(self.db)):
            self._roots[agent].append(root)
        owners = {row[0]: finder.Owner(*row[1:]) for row in self.db.execute("SELECT * FROM session_owners")}
        owners_before = dict(owners)
        in_use = [agent for agent in self._roots if self.db.execute(HAS_TRANSCRIPT, (agent,)).fetchone()]
        running = self._finder.find(self._roots, in_use, self._stored_sessions, owners)
        list_panes = cache(_panes_if_any)
        rows = [self._row(one, list_panes) for one in running if one.session_id]
        changed = rows != self._written
        if changed or is_due or owners != owners_before:
            self._write(rows, owners)
        return changed

    def _write(self, rows: list[Row], owners: finder.Owners) -> None:
        with self.db.writing():
            self.db.execute("DELETE FROM running_agents")
            self.db.executemany(INSERT_ROW, [row | {"checked_at": times.now()} for row in rows])
            self.db.execute("DELETE FROM session_owners")
            self.db.executemany("INSERT INTO session_owners VALUES (?, ?, ?)", [(id, *by) for id, by in owners.items()])
        self._written, self._next_heartbeat = rows, time.monotonic() + HEARTBEAT_SECONDS

    def _row(self, one: Running, list_panes: Callable[[], list[tmux.Pane]]) -> Row:
        if one.pid and one.pid not in self._pane_by_pid:
            place = panes.locate(one.pid, one.pane, list_panes())
            self._pane_by_pid[one.pid] = place[0].id if place else None
        pane = self._pane_by_pid.get(one.pid or 0)
        one.pane = pane or one.pane
        transcript_id, phase, since = self.db.execute(PHASE, (one.session_id,)).fetchone() or (None, None, None)
        state.apply_phase(one, phase, since, partial(_title_of, pane, list_panes))
        cues = [row[0] for row in self.db.execute(CUES, (transcript_id,))]
        return {name: getattr(one, name) for name in COLUMNS} | {
            "transcript_id": transcript_id,
            "cues": json.dumps(cues),
        }

    def _stored_sessions(self, group: Sequence[AgentProcess], agent_roots: Sequence[str]) -> list[pairing.Session]:
        """Those of the folder that were active since a process started, and any that a process names or holds."""
        named = [session_id for session_id, _ in finder.open_transcripts(group, agent_roots)]
        for arg in (arg for process in group for arg in process.args):
            named += [arg, finder.session_named_by(arg, group[0].agent, agent_roots) or ""]
        rows = self.db.execute(
            """SELECT session_id, t.root || '/' || t.path, started_at, last_activity_at
            FROM sessions CROSS JOIN latest_transcripts AS t USING (session_id)
            WHERE session_id IN (
                SELECT session_id FROM sessions WHERE last_activity_at >= :since AND cwd = :cwd
                UNION SELECT value FROM json_each(:named)
            ) AND agent = :agent AND kind = 'main' AND t.store_id = (SELECT id FROM store)
                AND t.root IN (SELECT value FROM json_each(:roots))""",
            {
                "agent": group[0].agent,
                "since": times.normalized(min(process.started for process in group)),
                "cwd": group[0].cwd,
                "named": json.dumps(named),
                "roots": json.dumps(list(agent_roots)),
            },
        )
        return [
            pairing.Session(session_id, path, pairing.creation_time(session_id, epoch(started)), epoch(active))
            for session_id, path, started, active in rows
        ]


def _panes_if_any() -> list[tmux.Pane]:
    """Agents are listed with or without tmux."""
    try:
        return tmux.list_panes()
    except tmux.TmuxError:
        return []


def _title_of(pane_id: str | None, list_panes: Callable[[], list[tmux.Pane]]) -> str:
    return next((pane.title for pane in list_panes() if pane.id == pane_id), "") if pane_id else ""
