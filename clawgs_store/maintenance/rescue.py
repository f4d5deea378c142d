"""Replacing a damaged store with a sound one that has all of its archive that can be read."""

import os
import time
from contextlib import closing, suppress
from typing import NamedTuple

from clawgs_store.db import migrations
from clawgs_store.db.connection import Store, is_emptied, open_to_change, open_to_inspect
from clawgs_store.db.failures import explained, is_damage
from clawgs_store.db.location import SIDE_FILES, is_self_contained
from clawgs_store.db.migrations import Progress
from clawgs_store.errors import StoreError
from clawgs_store.maintenance.doctor.integrity import has_sound_pages
from clawgs_store.maintenance.rebuild import rebuild
from clawgs_store.maintenance.salvage import salvage
from clawgs_store.system.files import replacing
from clawgs_store.system.locks import lock_out_sqlite


class Outcome(NamedTuple):
    warnings: list[str]
    damaged_path: str | None = None  # Where the damaged file is kept, after a rescue.


def rebuild_or_rescue(path: str, progress: Progress) -> Outcome:
    """Rebuild a store in place, or rescue it if it is damaged."""
    if not os.path.exists(path) or not is_damaged(path):
        try:
            with closing(open_to_change(path, progress)) as db, explained(path):
                return Outcome(_rebuilt(db, progress))
        except StoreError as error:
            # SQLite's check misses some damage, such as to the list of free pages.
            if not is_damage(error):
                raise
    return rescue(path, progress)


def is_damaged(path: str, quick: bool = False) -> bool:
    """Tell whether a store needs rescuing. A `quick` look does not compare indexes with their tables."""
    if is_emptied(path):
        return not is_self_contained(path)
    try:
        with closing(open_to_inspect(path)) as db, explained(path):
            if not migrations.format_of(db, path):
                return False
            return not has_sound_pages(db, "quick_check" if quick else "integrity_check")
    except StoreError as error:
        if is_damage(error):
            return True
        raise


def rebuild_from_damaged(path: str, descriptor: int, target: str, progress: Progress) -> list[str]:
    """Make a whole store in the empty file `target`, and return a line for each loss."""
    warnings = salvage(path, descriptor, target)
    with closing(open_to_change(target)) as db:
        warnings += _rebuilt(db, progress)
        db.choose_journal()
    return warnings


def _rebuilt(db: Store, progress: Progress) -> list[str]:
    """Rebuild a store, and return a line for each file that gave no new rows."""
    return [str(problem) for problem in rebuild(db, progress).problems]


def rescue(path: str, progress: Progress = lambda done, total: None) -> Outcome:
    """Put a sound store in the place of a damaged one, and keep that beside it. Stopping it changes nothing."""
    real = os.path.realpath(path)
    kept = f"{real}.damaged-{time.strftime('%Y%m%d-%H%M%S')}"
    with open(real, "r+b") as file:
        if not lock_out_sqlite(file.fileno()):
            raise StoreError(
                f"{path} is damaged, and another program has it open. "
                "Stop `clawgs watch`, `serve` and any notebook, then run `clawgs rebuild` again."
            )
        with replacing(real) as draft:
            warnings = rebuild_from_damaged(path, file.fileno(), draft, progress)
            try:
                os.link(real, kept)  # Unlike a move, this leaves no moment at which there is no store.
            except OSError:
                os.rename(real, kept)
            for suffix in SIDE_FILES:
                with suppress(FileNotFoundError):
                    os.rename(real + suffix, kept + suffix)
    return Outcome(warnings, kept)
