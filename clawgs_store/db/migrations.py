"""Applying `sql/`. `PRAGMA user_version` counts the migrations that have run, and the views are made anew after them.

sqlite-utils' `Migrations` would add 90 ms to each `extract` of a loose file. It also lists the pending steps before
it takes the lock, and several of our processes often start together.
"""

from __future__ import annotations

import os
import sqlite3
from typing import TYPE_CHECKING

from clawgs_store.db.filesystem import network_filesystem
from clawgs_store.errors import StoreError
from clawgs_store.system.shipped import shipped_path

if TYPE_CHECKING:
    from clawgs_store.db.connection import Store

APPLICATION_ID = 1129070935
OLDEST_SQLITE = (3, 35)
PAGE_SIZE = 16384
# Views of released formats that `sql/views` no longer has.
RETIRED_VIEWS = ("place_projects", "stand_in_standing", "entry_standing", "response_standing")


def bring_up_to_date(db: Store) -> None:
    steps = _scripts("sql")
    _require_features(db)
    if _version(db, len(steps)) == len(steps):
        return
    db.execute(f"PRAGMA page_size = {PAGE_SIZE}")
    if db.path and not network_filesystem(db.path):
        db.execute_when_free("PRAGMA journal_mode = WAL")
    with db.writing():
        if not (pending := steps[_version(db, len(steps)) :]):
            return
        views = _statements(_scripts("sql/views"))
        ours = {*RETIRED_VIEWS, *(view.partition("CREATE VIEW ")[2].split()[0] for view in views)}
        # SQLite alters no table while any view is broken, so the views that a person added are set aside too.
        held = db.execute("SELECT name, printf('\"%w\"', name), sql FROM sqlite_schema WHERE type = 'view'").fetchall()
        drops = [f"DROP VIEW {quoted}" for _, quoted, _ in held]
        theirs = [sql for name, _, sql in held if name not in ours]
        for statement in drops + _statements(pending) + views + theirs:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(steps)}")


def is_behind(db: Store) -> bool:
    """Raises `StoreError` for another program's database, or one from a newer release."""
    latest = len(_scripts("sql"))
    return _version(db, latest) < latest


def _require_features(db: Store) -> None:
    has_fts5 = db.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0]
    if not has_fts5 or sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}{'' if has_fts5 else ' without FTS5'}, and clawgs needs "
            "3.35 or later with FTS5. Install it with a Python from python.org, Homebrew or `uv python install`."
        )


def _version(db: Store, latest: int) -> int:
    application_id, version, objects = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application_id != APPLICATION_ID and (objects or application_id or version):
        raise StoreError(f"{db.path} is another program's database, not a clawgs store. Name another file with --db.")
    if version > latest:
        raise StoreError(
            f"{db.path} was written by a newer clawgs (format {version}; this one reads up to {latest}). "
            "Upgrade clawgs-store, or name another file with --db."
        )
    return int(version)


def _scripts(folder: str) -> list[str]:
    path = shipped_path(folder)
    return [os.path.join(path, name) for name in sorted(os.listdir(path)) if name.endswith(".sql")]


def _statements(scripts: list[str]) -> list[str]:
    """`executescript` would commit the transaction that makes a migration all or nothing."""
    statements, statement = [], ""
    for script in scripts:
        with open(script, encoding="utf-8") as lines:
            for line in lines:
                statement += line
                if ";" in line and sqlite3.complete_statement(statement):
                    statements.append(statement)
                    statement = ""
    return statements
