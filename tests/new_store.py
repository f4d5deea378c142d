"""Writes sql/new_store/schema.sql from the migrations. Run it after changing any: python tests/new_store.py"""

import sqlite3
from contextlib import closing
from pathlib import Path

from clawgs_store.db import migrations

PATH = Path(__file__).parent.parent / "sql/new_store/schema.sql"
HEADER = """-- Made by tests/new_store.py. It makes what all the migrations do, in a fifth of their time.
"""


def schema():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrations.create_tables(db, migrations.latest_format())
        objects = db.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY rowid").fetchall()
        indexes = [name for _, name, sql in objects if "USING fts5 " in sql]
        internal = {f"{name}_{part}" for name in indexes for part in ("data", "idx", "docsize", "config")}
        tables = [name for kind, name, sql in objects if sql.startswith("CREATE TABLE") and name not in internal]
        assert [name for name in tables if db.execute(f"SELECT 1 FROM {name}").fetchone()] == ["store"]
        statements = [f"PRAGMA application_id = {migrations.APPLICATION_ID}"]
        statements += [sql for kind, name, sql in objects if kind == "table" and name not in internal]
        statements += [sql for kind, _, sql in objects if kind != "table"]
        for name in indexes:
            settings = db.execute(f"SELECT k, v FROM {name}_config WHERE k != 'version'")
            statements += [f"INSERT INTO {name} ({name}, rank) VALUES ('{key}', {value})" for key, value in settings]
    statements.append("INSERT INTO store (id) VALUES (lower(hex(randomblob(8))))")
    return HEADER + "".join(f"\n{statement};\n" for statement in statements)


if __name__ == "__main__":
    PATH.write_text(schema())
