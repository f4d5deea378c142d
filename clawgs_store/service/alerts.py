"""Running a person's command when an agent starts to wait for them."""

import os
import subprocess
from collections.abc import Callable

from clawgs_store.db.connection import Store
from clawgs_store.live.board import Board, Row, live_sessions
from clawgs_store.utils.text import one_line, printable

# Each becomes CLAWGS_<NAME>. The command line itself never holds a session's text.
FACTS = ("session_id", "agent", "state", "waiting_for", "since", "project", "title", "cwd", "pid", "pane")
LONGEST_FACT = 1000


class Alerts:
    """Keeps `live_sessions` fresh, and starts each command without waiting for it."""

    def __init__(self, db: Store, on_wait: str | None, on_finish: str | None, warn: Callable[[str], None]) -> None:
        self._board, self._warn = Board(db), warn
        self._commands = {"needs_input": on_wait, "idle": on_finish}
        self._seen: set[tuple[str, str, str | None]] = set()
        self._children: list[subprocess.Popen[bytes]] = []

    def tick(self) -> None:
        for child in [child for child in self._children if child.poll() is not None]:
            self._children.remove(child)
            if child.returncode:
                self._warn(f"{child.args!r} exited with status {child.returncode}")
        if self._board.tick() and any(self._commands.values()):
            self._announce(live_sessions(self._board.db))

    def _announce(self, rows: list[Row]) -> None:
        spells = {(row["session_id"], row["state"], row["since"]): row for row in rows}
        for spell, row in spells.items():
            if spell not in self._seen and (command := self._commands.get(row["state"])) and self._is_news(row):
                self._start(command, row)
        self._seen = set(spells)

    def _is_news(self, row: Row) -> bool:
        """A question that was already open still needs an answer. One that is idle when first seen finished nothing."""
        return row["state"] == "needs_input" or any(spell[0] == row["session_id"] for spell in self._seen)

    def _start(self, command: str, row: Row) -> None:
        facts = {f"CLAWGS_{name.upper()}": one_line(printable(str(row[name] or "")), LONGEST_FACT) for name in FACTS}
        try:
            self._children.append(
                subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, env=os.environ | facts)
            )
        except OSError as error:
            self._warn(f"cannot run {command!r}: {error.strerror}")
