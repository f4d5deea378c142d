"""How commands open the store."""

import sys

from clawgs_store.cli.output import note, warn
from clawgs_store.db.connection import Store
from clawgs_store.ingest.opening import open_current
from clawgs_store.reports import notes
from clawgs_store.utils.text import megabytes

# Less than this is over before a bar could be read.
SMALLEST_BAR = 16 << 20
BAR_WIDTH = 24


def current_store(db_path: str | None) -> Store:
    """The store with all new bytes taken in."""
    return open_current(db_path, show_progress, warn)


def show_progress(done: int, total: int) -> None:
    if total < SMALLEST_BAR or not sys.stderr.isatty():
        return
    bar = ("#" * (BAR_WIDTH * done // total)).ljust(BAR_WIDTH, "-")
    line = f"Importing [{bar}] {100 * done // total}% of {megabytes(total)}" if done < total else ""
    print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def note_left_out_history(db: Store) -> None:
    note(*notes.left_out(db))


def note_where_we_looked(db: Store) -> None:
    note(notes.where_we_looked(db))
