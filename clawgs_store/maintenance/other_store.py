"""Opening the store that `merge` reads."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from clawgs_store.db import migrations
from clawgs_store.db.connection import Store, explained, open_read_only, open_scratch
from clawgs_store.db.location import is_writable
from clawgs_store.errors import ClawgsError


@contextmanager
def other_store(path: str, own_path: str) -> Iterator[Store]:
    """Open read-only. One in an older format is brought up to date in a private copy."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        raise ClawgsError(f"{path} is not a clawgs store: it is empty, or no file at all.")
    if os.path.exists(own_path) and os.path.samefile(path, own_path):
        raise ClawgsError(f"{path} is this store itself.")
    # To read a store SQLite makes side files, unless told that it cannot change. Only a writable handle removes them.
    is_idle = not os.path.exists(f"{os.path.realpath(path)}-wal")
    with ExitStack() as opened:
        if is_idle and is_writable(path):
            opened.callback(_remove_side_files, path)
        other = opened.enter_context(closing(open_read_only(path)))
        with explained(path):
            if migrations.is_behind(other):
                other.backup(copy := opened.enter_context(closing(open_scratch())))
                migrations.bring_up_to_date(other := copy)
        yield other


def _remove_side_files(path: str) -> None:
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version")
