"""Applying `sql/`. `PRAGMA user_version` counts the migrations that have run, and the views are made anew after them.

sqlite-utils' `Migrations` would add 90 ms to each `extract` of a loose file. It also lists the pending steps before
it takes the lock, and several of our processes often start together.
"""

import os
import sqlite3
from collections.abc import Callable

from clawgs_store.db.failures import DAMAGED, DamagedStore, error_code
from clawgs_store.errors import StoreError
from clawgs_store.system.shipped import shipped_path

APPLICATION_ID = 1129070935
OLDEST_SQLITE = (3, 35)
PAGE_SIZE = 16384
# Views of released formats that `sql/views` no longer has.
RETIRED_VIEWS = ("place_projects", "stand_in_standing", "entry_standing", "response_standing")

# Called with the bytes done and the bytes to do.
Progress = Callable[[int, int], None]


def latest_format() -> int:
    return len(_scripts("sql"))


def format_of(db: sqlite3.Connection, path: str) -> int:
    """Return a store's format, or 0 for a new file. Refuse another program's database, or a newer release's."""
    try:
        application_id, version, objects = db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except (sqlite3.OperationalError, UnicodeDecodeError) as error:
        # Some damage to the header is a plain error, and the message about a damaged schema may not be UTF-8.
        if error_code(error) not in (0, sqlite3.SQLITE_ERROR):
            raise
        raise DamagedStore(f"{path} {DAMAGED}") from error
    require_known(path, application_id if objects or application_id or version else APPLICATION_ID, version)
    return int(version)


def require_known(path: str, application_id: int, version: int) -> None:
    if application_id != APPLICATION_ID:
        raise StoreError(f"{path} is another program's database, not a clawgs store. Name another file with --db.")
    if version > latest_format():
        raise StoreError(
            f"{path} was written by a newer clawgs (format {version}; this one reads up to {latest_format()}). "
            "Upgrade clawgs-store, or name another file with --db."
        )


def require_features(db: sqlite3.Connection) -> None:
    has_fts5 = db.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0]
    if not has_fts5 or sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}{'' if has_fts5 else ' without FTS5'}, and clawgs needs "
            "3.35 or later with FTS5. Install it with a Python from python.org, Homebrew or `uv python install`."
        )


def migrate(db: sqlite3.Connection, version: int, progress: Progress | None = None) -> None:
    """Bring a store from `version` to the latest format. The caller's transaction makes it all or nothing."""
    views = _statements(_scripts("sql/views"))
    ours = {*RETIRED_VIEWS, *(view.partition("CREATE VIEW ")[2].split()[0] for view in views)}
    # SQLite alters no table while any view is broken, so the views that a person added are set aside too.
    held = db.execute("SELECT name, printf('\"%w\"', name), sql FROM sqlite_schema WHERE type = 'view'").fetchall()
    drops = [f"DROP VIEW {quoted}" for _, quoted, _ in held]
    theirs = [sql for name, _, sql in held if name not in ours]
    steps = _statements(_scripts("sql")[version:] if version else _scripts("sql/new_store"))
    size = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    for statement in drops:
        db.execute(statement)
    for done, statement in enumerate(steps):
        if progress and version:
            progress(size * done // len(steps), size)
        db.execute(statement)
    for statement in [*views, *theirs, f"PRAGMA user_version = {latest_format()}"]:
        db.execute(statement)
    if progress and version:
        progress(size, size)


def create_tables(db: sqlite3.Connection, version: int) -> None:
    """Give an empty database the tables of one format, without the views."""
    for statement in _statements(_scripts("sql")[:version]):
        db.execute(statement)


def _scripts(folder: str) -> list[str]:
    path = shipped_path(folder)
    return [os.path.join(path, name) for name in sorted(os.listdir(path)) if name.endswith(".sql")]


def _statements(scripts: list[str]) -> list[str]:
    """Split scripts into statements, since `executescript` would commit the caller's transaction."""
    statements, statement = [], ""
    for script in scripts:
        with open(script, encoding="utf-8") as lines:
            for line in lines:
                statement += line
                if ";" in line and sqlite3.complete_statement(statement):
                    statements.append(statement)
                    statement = ""
    return statements
