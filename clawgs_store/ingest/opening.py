"""Opening a store with its sources followed and their new bytes imported."""

import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import closing

from clawgs_store.db.connection import Store, is_emptied, open_as_it_is, open_store, open_to_change
from clawgs_store.db.failures import explained, is_damage
from clawgs_store.db.location import (
    StorePath,
    default_path,
    is_same_path,
    is_self_contained,
    is_writable,
    require_if_named,
    store_path,
)
from clawgs_store.db.migrations import Progress
from clawgs_store.db.store import LOCK_WAIT_SECONDS
from clawgs_store.errors import StoreError
from clawgs_store.ingest.catch_up import QUICK_DERIVE_SIZE, catch_up, outdated_files
from clawgs_store.sources import roots
from clawgs_store.sources.locations import agents_sources, likely_sources, named_sources
from clawgs_store.sources.roots import Source
from clawgs_store.system import watchers

# How long a reading command waits for another writer before it answers from what is stored.
READER_WAIT_SECONDS = 0.5

Warn = Callable[[str], None]


def open_followed(
    db_path: StorePath = None, lock_wait: float = LOCK_WAIT_SECONDS, progress: Progress | None = None
) -> Store:
    """Open a store without importing. The user's own follows the agents' folders from the start."""
    db = open_store(store_path(db_path), lock_wait, progress)
    try:
        if not db.is_copy:
            _record_identity(db, is_own=_is_usual_store(db))
            roots.follow(db, unfollowed_agents_sources(db))
    except BaseException:
        db.close()
        raise
    return db


def open_current(
    db_path: StorePath = None,
    progress: Progress | None = None,
    warn: Warn = lambda _: None,
    sources: list[Source] | None = None,
) -> Store:
    """Open a store and import its new bytes. A copy, or one that cannot be written now, is read as it is."""
    require_if_named(db_path)
    db = _open_and_import(db_path, progress, warn, sources)
    return _with_current_rows(db, store_path(db_path), progress, warn) if db.is_copy else db


def _open_and_import(db_path: StorePath, progress: Progress | None, warn: Warn, sources: list[Source] | None) -> Store:
    path, db = store_path(db_path), None
    try:
        db = open_followed(db_path, READER_WAIT_SECONDS, progress)
        if db.is_copy:
            if not db_path:
                warn(f"{path} was copied or moved here, so it is read as it is. `clawgs import` makes it live.")
            return db
        if sources is None and (unsure := watchers.ask(path)) is not None:
            sources = [Source(*source) for source in unsure]
        db.wait_until_free(READER_WAIT_SECONDS)
        with explained(path):
            report = catch_up(db, sources, progress, QUICK_DERIVE_SIZE)
        db.lock_wait = LOCK_WAIT_SECONDS  # For a command that goes on to write.
    except StoreError as error:
        if db is None and (is_damage(error) or not os.path.exists(path) or is_emptied(path)):
            raise
        db = db or open_as_it_is(path, progress)
        db.lock_wait = READER_WAIT_SECONDS
        warn(f"new activity is not shown: {error}")
        return db
    for problem in report.problems:
        warn(str(problem))
    if report.outdated_bytes:
        warn("some older sessions are shown as an earlier release read them. `clawgs import` updates them all.")
    return db


def _with_current_rows(db: Store, path: str, progress: Progress | None, warn: Warn) -> Store:
    """Finish the temporary upgrade of a store that is read as it is, by deriving its rows with today's readers."""
    advice = f"`clawgs rebuild --db {shlex.quote(path)}` upgrades it for good."
    if db.path != path:
        warn(f"this store is in an older format, so each command upgrades a temporary copy. {advice}")
        with closing(open_to_change(db.path)) as temporary, explained(db.path):
            catch_up(temporary, [], progress)
    elif outdated_files(db):
        warn(f"some sessions are shown as an earlier release read them. {advice}")
    return db


def open_to_import(
    db_path: StorePath = None,
    paths: Sequence[str] = (),
    homes: Sequence[str] = (),
    progress: Progress | None = None,
    warn: Warn = lambda _: None,
) -> tuple[Store, list[Source]]:
    """Open a store for `import`, which makes a copy live. Return it with the sources that were asked for."""
    path = store_path(db_path)
    named_sources(paths, homes, [])  # A mistyped path must not decide what kind of store this is.
    if is_emptied(path) and is_self_contained(path):
        warn(f"{path} was empty (0 bytes), so it starts anew. If it held history, `clawgs merge` a backup.")
        os.unlink(os.path.realpath(path))
    db = open_to_change(path, progress)
    held = roots.sources(db)
    _record_identity(db, is_own=not paths and not homes)
    if paths or homes:
        return db, named_sources(paths, homes, agents_sources(os.environ) + held)
    is_new = not held and not roots.removed_sources(db)
    return db, agents_sources(os.environ) if is_new else held + unfollowed_agents_sources(db)


def open_to_serve(db_path: StorePath, progress: Progress, warn: Warn) -> Store:
    """Open a store to watch it, unless it is a copy or cannot be written. Those are served as they are."""
    path = store_path(db_path)
    if os.path.exists(path) and not is_emptied(path):
        db = open_store(path, progress=progress) if is_writable(path) else open_as_it_is(path, progress)
        if db.is_copy:
            return _with_current_rows(db, path, progress, warn)
        db.close()
    return open_to_watch(db_path, progress, warn)


def open_to_watch(db_path: StorePath = None, progress: Progress | None = None, warn: Warn = lambda _: None) -> Store:
    """Open a store as a plain `import` does, but keep any `--since` that it has."""
    db, wanted = open_to_import(db_path, progress=progress, warn=warn)
    held = set(roots.sources(db))
    wanted += unfollowed_agents_sources(db, with_absent=True)  # So that it sees their folders appear.
    roots.follow(db, [source for source in wanted if source not in held])
    return db


def is_own_store(db: Store) -> bool:
    """Tell whether this is the user's own store, which takes up their agents' folders unasked."""
    if db.is_copy or not _is_usual_store(db):
        return False
    return is_same_path(db.path, default_path()) or db.execute("SELECT is_own FROM store").fetchone()[0] != 0


def unfollowed_agents_sources(db: Store, with_absent: bool = False) -> list[Source]:
    """Return the agents' folders that the user's own store does not follow yet. Any other store has none."""
    if not is_own_store(db):
        return []
    known = {source[:3] for source in roots.sources(db)} | roots.removed_sources(db)
    found = agents_sources(os.environ) if with_absent or not known else likely_sources(os.environ)
    return [source for source in found if source[:3] not in known]


def _is_usual_store(db: Store) -> bool:
    return is_same_path(db.path, store_path()) or is_same_path(db.path, default_path())


def _record_identity(db: Store, is_own: bool) -> None:
    """Record that the store lives here. `is_own` counts only for a new store, and is kept from then on."""
    path = os.path.realpath(db.path)
    stored = db.execute("SELECT path, is_own FROM store").fetchone()
    if stored["path"] == path and stored["is_own"] is not None:
        return
    if held := {source[:3] for source in roots.sources(db)}:
        # A store of 0.4.0 was someone's own if it follows one of their agents' folders whole.
        is_own = any(source[:3] in held for source in agents_sources(os.environ))
    with db.writing():
        db.execute("UPDATE store SET path = ?, is_own = coalesce(is_own, ?)", (path, is_own))
