"""Examining a store and its surroundings. Nothing here writes to the store, so it never holds up a writer."""

import os
import re
import shlex
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial

from clawgs_store.db import migrations
from clawgs_store.db.connection import Store, open_to_inspect, original_path
from clawgs_store.db.failures import error_code
from clawgs_store.db.location import is_same_path, store_path
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.ingest.summary import totals
from clawgs_store.maintenance.doctor import integrity, setup, sources, surroundings
from clawgs_store.maintenance.doctor.findings import Finding
from clawgs_store.utils.text import counted, megabytes

Check = Callable[[Store], Finding]

SETUP_CHECKS = {"service": setup.service, "hooks": setup.hooks, "mcp": setup.mcp, "skill": setup.skill}
CONTENT_CHECKS: dict[str, Check] = {
    "roots": sources.followed_roots,
    "files": sources.unread,
    "skipped": sources.skipped,
    "damage": sources.damage,
    "unknown": sources.unknown_records,
    "empty": sources.without_messages,
}
# These read the whole store.
SLOW_CHECKS: dict[str, Check] = {"database": integrity.pages, "index": integrity.index, "archive": integrity.chunks}


def examine(db_path: str | None = None, quick: bool = False) -> Iterator[tuple[str, Finding]]:
    """Yield each check's name and finding, as it is made. A check that fails stops no other."""
    path = store_path(db_path)
    for name, finding in _checks(path, quick):
        yield name, _naming_store(finding, path) if db_path else finding


def _naming_store(finding: Finding, path: str) -> Finding:
    """Add `--db` to the commands in the advice. For a copy, `import` gets none, since that would make it live."""
    if not finding.advice:
        return finding
    command = r"`clawgs (rebuild)" if _is_copy(path) else r"`clawgs (rebuild|import)"
    advice = re.sub(command, lambda match: f"`clawgs {match[1]} --db {shlex.quote(path)}", finding.advice)
    return finding._replace(advice=advice)


def _is_copy(path: str) -> bool:
    with suppress(StoreError, sqlite3.Error), closing(open_to_inspect(path)) as db:
        return not is_same_path(original_path(db), path)
    return False


def _checks(path: str, quick: bool) -> Iterator[tuple[str, Finding]]:
    # This comes first, so that it does not see the side files that reading makes.
    permissions = _tried(partial(surroundings.permissions, path)) if os.path.isfile(path) else None
    db, finding = _open(path)
    yield "store", finding
    if permissions:
        yield "permissions", permissions
    yield "disk", _tried(partial(surroundings.disk, path))
    yield "watcher", _tried(partial(setup.watcher, path))
    for name, piece in SETUP_CHECKS.items():
        yield name, _tried(piece)
    if db is None:
        yield "roots", _tried(sources.own_roots)
        return
    with closing(db):
        for name, check in (CONTENT_CHECKS | ({} if quick else SLOW_CHECKS)).items():
            yield name, _tried(partial(_in_one_commit, check, db))


def _open(path: str) -> tuple[Store | None, Finding]:
    """Return the store, if its tables can be examined, and the finding about it."""
    if not os.path.lexists(path):
        return None, Finding("note", f"{path} does not exist yet", "Run `clawgs import` or `clawgs serve`.")
    with ExitStack() as on_failure:
        try:
            db = on_failure.enter_context(closing(open_to_inspect(path)))
            if migrations.format_of(db, path) < migrations.latest_format():
                advice = f"Run `clawgs {'rebuild' if _is_copy(path) else 'import'}`, which upgrades it."
                return None, Finding("note", f"{path} is in an older format", advice)
        except (StoreError, sqlite3.Error) as error:
            if error_code(error):
                return None, _failure(f"{path} cannot be read", error)
            summary, _, advice = str(error).rpartition(". ")
            return None, Finding("error", summary, advice)
        on_failure.pop_all()
    return db, _tried(partial(_state, db))


def _in_one_commit(check: Check, db: Store) -> Finding:
    with db.reading():
        return check(db)


def _state(db: Store) -> Finding:
    if db.execute("SELECT 1 FROM forgotten WHERE NOT is_wiped").fetchone():
        summary = f"a `forget` has not finished, so what it erased can still be found in {db.path}"
        return Finding("warning", summary, "Run that `clawgs forget` command again.")
    sessions, archived = totals(db)
    size = megabytes(os.path.getsize(db.path))
    summary = f"{db.path}: {counted(sessions, 'session')} from {megabytes(archived)} of files, in {size}"
    return Finding("ok", summary + ("" if is_same_path(original_path(db), db.path) else "; a copy, read as it is"))


def _tried(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except (sqlite3.Error, OSError, ClawgsError) as error:
        return _failure("could not be checked", error)


def _failure(what: str, error: BaseException) -> Finding:
    advice = {
        sqlite3.SQLITE_CORRUPT: integrity.RESCUE,
        sqlite3.SQLITE_NOTADB: f"If this is not your store, name that with --db. If it is: {integrity.RESCUE}",
        sqlite3.SQLITE_BUSY: "Another program holds the store. Try again when it has finished.",
        sqlite3.SQLITE_FULL: "Make room in the temporary folder, or name another with SQLITE_TMPDIR.",
    }.get(error_code(error))
    return Finding(
        "error", f"{what}: {error.__cause__ or error}", advice or "Check the file, its permissions and its disk."
    )
