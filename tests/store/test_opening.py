import os
import shutil
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

from clawgs_store import StoreError
from clawgs_store.cli.group import clawgs
from clawgs_store.db import connection, migrations
from clawgs_store.db.connection import open_read_only, open_store
from clawgs_store.service.watch import Watcher
from clawgs_store.system.shipped import shipped_path
from transcripts import Claude


def refusal(box):
    before = box.db.read_bytes()
    message = box.run("import", status=1).stderr
    assert box.db.read_bytes() == before
    return message


def test_a_store_from_a_newer_release_is_refused(box):
    db = open_store(str(box.db))
    db.execute("PRAGMA user_version = 999")
    db.close()
    assert "Upgrade clawgs-store" in refusal(box)


def test_a_file_that_is_no_database_is_refused(box):
    box.db.write_text("my notes\n" * 50)
    assert refusal(box).startswith(f"error: {box.db} is not a clawgs store. Name another with --db")
    assert "not a clawgs store" in box.run("rebuild", status=1).stderr
    assert [path.read_text() for path in box.root.glob("*clawgs.db*")] == ["my notes\n" * 50]


def test_another_programs_database_is_refused(box):
    sqlite3.connect(box.db).execute("CREATE TABLE theirs (x)")
    assert "another program's database" in refusal(box)


def test_a_sqlite_without_fts5_is_refused(box):
    db = sqlite3.connect(":memory:", factory=connection.Store)
    db.create_function("sqlite_compileoption_used", 1, lambda option: 0)
    with pytest.raises(StoreError, match=r"without FTS5.*Install"):
        migrations.require_features(db)


def test_a_place_that_cannot_hold_a_store_is_a_clear_error(box):
    (box.root / "file").touch()
    assert "--db" in box.run("import", "--db", box.root / "file/x.db", status=1).stderr
    assert "--db" in box.run("import", "--db", box.home, status=1).stderr


def test_the_store_and_its_side_files_are_owner_only_under_any_umask(box):
    before = os.umask(0)
    try:
        db = open_store(str(box.root / "new/s #1?%.db"))
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in [box.root / "new", *box.root.glob("new/*")]] == [0o700] + [
        0o600
    ] * 3
    assert open_read_only(db.path).execute("SELECT count(*) FROM store").fetchone()[0] == 1


def test_the_default_store_is_in_the_data_folder(box):
    box.run("import", env={"CLAWGS_DB": ""})
    box.run("import", env={"CLAWGS_DB": "", "XDG_DATA_HOME": "relative paths are ignored"})
    box.run("import", env={"CLAWGS_DB": "", "XDG_DATA_HOME": str(box.home / "data")})
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    assert set(box.home.rglob("*.db")) == {box.home / folder / "clawgs/clawgs.db" for folder in (usual, "data")}


def test_a_network_file_system_gets_a_safe_journal_and_a_warning(box, monkeypatch):
    mounts = [SimpleNamespace(mountpoint="/", fstype="ext4"), SimpleNamespace(mountpoint=str(box.root), fstype="nfs4")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    Claude().user("Hi").save(box.home)
    assert "network file system (nfs4)" in CliRunner().invoke(clawgs, ["import"]).stderr
    assert box.sql("SELECT journal_mode, title FROM pragma_journal_mode, sessions") == [("delete", "Hi")]


def test_a_store_with_no_log_gets_one_on_a_local_disk_and_no_warning(stored, box):
    stored(Claude().user("Hi"))
    with closing(sqlite3.connect(box.db)) as db:
        db.execute("PRAGMA journal_mode = DELETE")
    assert box.run("import").stderr == ""
    assert box.column("PRAGMA journal_mode") == ["wal"]


def test_a_watcher_takes_the_log_from_a_store_that_was_moved_to_a_network_disk(stored, box, monkeypatch):
    stored(Claude().user("Hi"))
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [SimpleNamespace(mountpoint="/", fstype="afs")])
    warnings = []
    watcher = Watcher(open_store(str(box.db)), warnings.append, on_tick=lambda: watcher.stop())
    watcher.run()
    assert ["(afs)" in warning for warning in warnings] == [True]
    assert box.column("PRAGMA journal_mode") == ["delete"]


@pytest.fixture
def next_migration(box, monkeypatch):
    shutil.copytree(shipped_path("sql"), box.root / "sql")
    monkeypatch.setattr(migrations, "shipped_path", lambda name: str(box.root / name))
    return (box.root / "sql/9999_next.sql").write_text


def test_a_migration_keeps_the_rows_and_a_persons_own_views(stored, box, next_migration):
    stored(Claude().user("Hi"))
    sqlite3.connect(box.db).execute("CREATE VIEW mine AS SELECT text FROM events")
    next_migration("ALTER TABLE store ADD COLUMN note;\n")
    open_store(str(box.db))
    assert box.sql("SELECT text, note FROM mine, store") == [("Hi", None)]


def test_a_migration_that_fails_changes_nothing(stored, box, next_migration):
    before = stored(Claude().user("Hi")).sql("SELECT sql FROM sqlite_schema")
    next_migration("CREATE TABLE half (x);\nNONSENSE;\n")
    with pytest.raises(sqlite3.OperationalError):
        open_store(str(box.db))
    assert box.sql("SELECT sql FROM sqlite_schema") == before
