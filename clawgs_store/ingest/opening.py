"""Opening a store with its sources followed and their new bytes imported."""

import os
from collections.abc import Callable

from clawgs_store.db.connection import Store, open_store
from clawgs_store.db.location import require_if_named, store_path
from clawgs_store.errors import StoreError
from clawgs_store.ingest.catch_up import Progress, catch_up
from clawgs_store.sources import roots
from clawgs_store.sources.locations import agents_sources


def open_followed(db_path: str | os.PathLike[str] | None = None) -> Store:
    """The store that `--db` names, or else the user's own, which follows the agents' roots from the start."""
    db = open_store(store_path(db_path))
    if db_path is None:
        held = {follow[:3] for follow in roots.sources(db)}
        roots.follow(db, [follow for follow in agents_sources(os.environ) if follow[:3] not in held])
    return db


def open_to_watch(db_path: str | os.PathLike[str] | None = None) -> Store:
    """As `open_followed`, but a named store that was never given a root follows the agents' too."""
    db = open_followed(db_path)
    if not roots.sources(db):
        roots.follow(db, agents_sources(os.environ))
    return db


def open_current(
    db_path: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    warn: Callable[[str], None] = lambda message: None,
) -> Store:
    """The store with all new bytes taken in. One that cannot be written is opened as it is, with a warning."""
    require_if_named(db_path)
    try:
        db = open_followed(db_path)
        problems = catch_up(db, progress=progress).problems
    except StoreError as error:
        db = open_store(store_path(db_path))
        warn(f"new activity is not shown: {error}")
        return db
    for path, reason in problems:
        warn(f"{path}: {reason}")
    return db
