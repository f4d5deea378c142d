"""How commands open the store, and what they say about it."""

import atexit
import sys
from functools import partial
from typing import Any

from clawgs_store.cli.output import note, warn
from clawgs_store.cli.running import after_success
from clawgs_store.db.connection import Store, open_to_change
from clawgs_store.db.location import store_path
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import is_own_store, open_current, open_followed
from clawgs_store.sources.roots import Source
from clawgs_store.system import watchers
from clawgs_store.utils.text import megabytes

# Less than this is over before a bar could be read.
SMALLEST_BAR = 16 << 20


class _ProgressBar:
    """Shows work on stderr, if that is a terminal. A bar lasts until `done` reaches `total`."""

    _bar: Any = None

    def __call__(self, done: int, total: int) -> None:
        if total < SMALLEST_BAR or not sys.stderr.isatty():
            return
        if self._bar is None and done < total:
            import click

            self._bar = click.progressbar(length=total, label=f"Reading {megabytes(total)}", file=sys.stderr)
            atexit.register(self._finish)  # The bar hides the cursor until it is finished.
        if self._bar is not None:
            self._bar.update(done - self._bar.pos)
            if done >= total:
                self._finish()

    def _finish(self) -> None:
        if self._bar is not None:
            self._bar.render_finish()
            self._bar = None


show_progress = _ProgressBar()


def current_store(db_path: str | None, sources: list[Source] | None = None) -> Store:
    """Open the store for a reading command, with the new bytes of all or some sources imported."""
    db = open_current(db_path, show_progress, warn, sources)
    note_once_if_unwatched(db)
    return db


def store_to_change(db_path: str | None) -> Store:
    """Open the store for a command that changes it. It waits for other writers, and a copy does not catch up."""
    db = open_followed(db_path, progress=show_progress)
    if db.is_copy:
        db.close()
        return open_to_change(store_path(db_path), show_progress)
    for problem in catch_up(db, progress=show_progress).problems:
        warn(str(problem))
    return db


def note_once_if_unwatched(db: Store) -> None:
    """Have the command end by saying what it risks to have no watcher, if this is the user's own store."""
    if is_own_store(db):
        after_success.append(partial(_note_no_watcher, db.path))


def _note_no_watcher(path: str) -> None:
    # The watchers' lock file shows that one has run, or that this has been said.
    if watchers.make_lock_file(path):
        note(
            "Agents delete old transcripts, and the store catches up only when you run a command. "
            "To lose nothing, run `clawgs setup`, or keep `clawgs watch` running."
        )
