"""`clawgs status`."""

import shutil
import sys
from collections.abc import Callable

import click

from clawgs_store import reports
from clawgs_store.cli.options import db_option, json_option
from clawgs_store.cli.output import print_json, styled, table_lines, terminal_width, warn
from clawgs_store.cli.running import until_stopped
from clawgs_store.db.connection import Store
from clawgs_store.db.location import store_path
from clawgs_store.live import display
from clawgs_store.live.on_demand import watched_rows
from clawgs_store.utils.text import counted

STYLES: dict[str, dict[str, object]] = {
    "needs_input": {"fg": "yellow", "bold": True},
    "idle": {"fg": "green"},
    "unknown": {"dim": True},
}
# Columns that a narrow terminal goes without, to leave room for the title and the action.
NARROW, LEAST_NEEDED = 110, ("AGENT", "PANE")
HOME, CLEAR_BELOW = "\x1b[H", "\x1b[J"
OWN_SCREEN, USUAL_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"


@click.command(
    epilog="""\b
Examples:
  clawgs status
  clawgs status --watch
  tmux set -g status-right '#(clawgs status --line)'
"""
)
@click.option("--watch", is_flag=True, help="Keep it on screen until Ctrl-C. In a pipe, print again at each change.")
@click.option("--line", is_flag=True, help="Print one short line, for tmux's status bar.")
@json_option
@db_option
def command(watch: bool, line: bool, as_json: bool, db_path: str | None) -> None:
    """List the running agents, those that need you first."""
    if line and as_json:
        raise click.UsageError("--line and --json cannot be used together")
    if line and not watch and (rows := watched_rows(store_path(db_path))):
        print(display.line(rows))
        return
    # tmux asks for that line every few seconds, and these would take as long to load as all the rest.
    from clawgs_store.cli.store import current_store
    from clawgs_store.live.board import Board, live_sessions, refresh_or_warn

    db = current_store(db_path)
    board = Board(db)

    def lines() -> list[str]:
        return [display.line(live_sessions(db))] if line else _table(db, live_sessions(db))

    def show() -> None:
        if as_json:
            print_json(live_sessions(db))
        else:
            print(*lines(), sep="\n")
        sys.stdout.flush()

    def redraw() -> None:
        board.tick()
        _redraw(lines())

    if not watch:
        refresh_or_warn(db, warn)
        show()
    elif sys.stdout.isatty() and not as_json:
        print(OWN_SCREEN, end="")
        try:
            _follow(db, redraw)
        finally:
            print(USUAL_SCREEN, end="", flush=True)
    else:
        _follow(db, lambda: show() if board.tick() else None)


def _table(db: Store, rows: list[display.Row]) -> list[str]:
    if not rows:
        return ["No agent is running."]
    cells = [display.cells(row, reports.session_ids.short_id(db, row["session_id"])) for row in rows]
    left_out = LEAST_NEEDED if (terminal_width() or NARROW) < NARROW else ()
    columns = enumerate(zip(display.HEADERS, *cells, strict=True))
    used = [index for index, (name, *values) in columns if any(values) and name not in left_out]
    headers, *table = ([row[index] or "" for index in used] for row in (display.HEADERS, *cells))
    header, *lines = table_lines(headers, table, right=("FOR", "CONTEXT"), keep=("ID", "STATE"))
    painted = (styled(text, **STYLES.get(row["state"], {})) for text, row in zip(lines, rows, strict=True))
    return [styled(header, bold=True), *painted]


def _redraw(lines: list[str]) -> None:
    height = max(3, shutil.get_terminal_size().lines)
    if len(lines) > height:
        lines = [*lines[: height - 1], f"and {counted(len(lines) - height + 1, 'other')}"]
    print(HOME + CLEAR_BELOW + "\n".join(lines), end="", flush=True)


def _follow(db: Store, draw: Callable[[], None]) -> None:
    """Keep the store current, and call `draw` at least once a second."""
    from clawgs_store.service.watch import Watcher  # watchdog would add a third to a plain `status`

    with until_stopped():
        Watcher(db, warn, on_tick=draw).run()
