"""Choosing the tmux pane to go to."""

import os
import sqlite3

from clawgs_store.errors import ClawgsError
from clawgs_store.live.board import Row, live_sessions
from clawgs_store.live.panes import Panes
from clawgs_store.reports.session_ids import resolve
from clawgs_store.system import tmux


def pane_of(db: sqlite3.Connection, prefix: str) -> tuple[Row, tmux.Pane]:
    """Return the running session whose id starts with `prefix`, and its pane."""
    rows = [row for row in live_sessions(db) if prefix and row["session_id"].startswith(prefix)]
    rows = [row for row in rows if row["session_id"] == prefix] or rows
    ids = sorted({row["session_id"] for row in rows})
    if not ids:
        session_id = resolve(db, prefix)
        raise ClawgsError(f"{session_id} is not running. `clawgs resume {prefix}` starts it again.")
    if len(ids) > 1:
        raise ClawgsError(f"{prefix!r} is the start of several running sessions' ids: {', '.join(ids)}.")
    if placed := _placed(rows):
        return placed[0]
    if not rows[0]["pid"]:
        raise ClawgsError(f"{ids[0]} is running in {rows[0]['cwd']}, but no one terminal is known to show it.")
    raise ClawgsError(f"{ids[0]} is running as process {rows[0]['pid']}, but not in a pane of this tmux server.")


def longest_waiting(db: sqlite3.Connection) -> tuple[Row, tmux.Pane]:
    """Return the session that has waited longest, and its pane. From a waiting one's pane, return the next in line."""
    waiting = [row for row in live_sessions(db) if row["state"] in ("needs_input", "idle")]
    if not waiting:
        raise ClawgsError("no agent is waiting.")
    placed = _placed(sorted(waiting, key=lambda row: (row["since"] is None, row["since"] or "")))
    if not placed:
        raise ClawgsError("no waiting agent is in a pane of this tmux server. `clawgs status` lists them.")
    pane_ids = [pane.id for _, pane in placed]
    shown = tmux.shown_pane() if os.environ.get("TMUX") else None
    return placed[(pane_ids.index(shown) + 1) % len(placed) if shown in pane_ids else 0]


def _placed(rows: list[Row]) -> list[tuple[Row, tmux.Pane]]:
    panes = Panes(tmux.list_panes())
    return [(row, pane) for row in rows if row["pid"] and (pane := panes.of_process(row["pid"], row["pane"]))]
