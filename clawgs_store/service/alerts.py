"""Telling a person, by their own command or a desktop notification, that an agent has started to wait for them."""

import os
import subprocess
from collections.abc import Callable

from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import Store
from clawgs_store.live.board import Board, Row, live_sessions
from clawgs_store.system import desktop
from clawgs_store.utils.text import one_line, printable, project_name

# Each becomes CLAWGS_<NAME>. The command line itself never holds a session's text.
FACTS = ("session_id", "agent", "state", "waiting_for", "since", "project", "title", "cwd", "pid", "pane")
LONGEST_FACT, LONGEST_PROJECT = 1000, 60
WAIT_WORDS = {"permission": "needs your permission", "answer": "has a question"}


class Alerts:
    """Keeps `live_sessions` fresh, and starts each command without waiting for it."""

    def __init__(
        self, db: Store, on_wait: str | None, on_finish: str | None, warn: Callable[[str], None], notify: bool = False
    ) -> None:
        self._board, self._warn, self._notify = Board(db), warn, notify
        self._commands = {"needs_input": on_wait, "idle": on_finish}
        self._seen: dict[str, Row] = {}  # by session id
        self._children: list[subprocess.Popen[bytes]] = []

    def tick(self) -> None:
        for child in [child for child in self._children if child.poll() is not None]:
            self._children.remove(child)
            if child.returncode:
                self._warn(f"{child.args!r} exited with status {child.returncode}")
        if not self._board.tick():
            return
        rows = [row | {"task": self._board.tasks.get(row["session_id"])} for row in live_sessions(self._board.db)]
        before, self._seen = self._seen, {str(row["session_id"]): row for row in reversed(rows)}
        for session_id, row in self._seen.items():
            if _starts_to_wait(row, before.get(session_id)) or _has_finished(row, before.get(session_id)):
                self._announce(row)

    def _announce(self, row: Row) -> None:
        if command := self._commands[row["state"]]:
            facts = {name: one_line(printable(str(row[name] or "")), LONGEST_FACT) for name in FACTS}
            self._start(command, {f"CLAWGS_{name.upper()}": fact for name, fact in facts.items()})
        if self._notify:
            self._start(desktop.notification_command(_notification(row)), {})

    def _start(self, command: str | list[str], variables: dict[str, str]) -> None:
        try:
            is_line, env = isinstance(command, str), os.environ | variables
            self._children.append(subprocess.Popen(command, shell=is_line, stdin=subprocess.DEVNULL, env=env))
        except OSError as error:
            self._warn(f"cannot run {error.filename or command}: {error.strerror}")


def _starts_to_wait(row: Row, before: Row | None) -> bool:
    """Return whether a wait is a new one. Each source dates a wait in its own way, so only its own times compare."""
    if row["state"] != "needs_input":
        return False
    if not before or before["state"] != "needs_input":
        return True
    return bool(before["source"] == row["source"] and before["since"] != row["since"])


def _has_finished(row: Row, before: Row | None) -> bool:
    """Return whether a turn has ended, also one that began and ended between two looks."""
    if row["state"] != "idle" or not before:
        return False
    if before["state"] == "idle":
        return bool(row["task"] and row["task"] != before["task"] and row["since"] != before["since"])
    return before["state"] != "unknown" or bool(row["task"])


def _notification(row: Row) -> str:
    """Say which agent waits, for what and in which project. A lock screen may show this, so it holds nothing typed."""
    news = "has finished" if row["state"] == "idle" else WAIT_WORDS.get(row["waiting_for"], "needs you")
    project = one_line(printable(project_name(row["project"])), LONGEST_PROJECT)
    return f"{AGENTS[row['agent']].title} {news}" + (f" in {project}" if project else "")
