"""The store stays whole and readable: when idle, beside other writers, on a full disk and through a migration."""

import _sqlite3
import ctypes
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from clawgs_store.db import migrations, store, wal
from clawgs_store.db.connection import open_store
from clawgs_store.errors import ClawgsError
from clawgs_store.maintenance.doctor import examine
from clawgs_store.system import files
from rows import assert_sound
from sandbox import CLAWGS, eventually
from transcripts import Claude

OLD_STORE = Path(__file__).parent.parent / "releases/0.4.0.db.zst"


def sessions_in_the_file_alone(box):
    with closing(sqlite3.connect(shutil.copy(box.db, box.root / "alone.db"))) as db:
        return db.execute("SELECT count(*) FROM sessions").fetchone()[0]


def with_file_limit(box, limit, *args):
    """Run a command that can write no file past `limit` bytes, as on a disk that is full."""
    return subprocess.run(
        [CLAWGS, *map(str, args)],
        env=box.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )


@pytest.mark.parametrize("command", ["search Hi", "query VALUES(1)", "sessions", "status"])
@pytest.mark.parametrize("has_reader", [False, True])
def test_the_file_alone_is_whole_after_a_command(stored, box, command, has_reader):
    stored(Claude(1).user("Hi"))
    Claude(2).user("Hi again").save(box.home)
    with closing(sqlite3.connect(f"file:{box.db}?mode=ro", uri=True)) as reader:
        if has_reader:
            reader.execute("SELECT 1 FROM store").fetchall()
        box.run(*command.split())
    assert sessions_in_the_file_alone(box) == 2


@pytest.mark.parametrize("command", ["watch", "serve --port 0 --no-open"])
def test_the_file_alone_is_whole_after_a_clean_stop(stored, box, command):
    stored(Claude(1).user("Hi"))
    Claude(2).user("Hi again").save(box.home)
    process = box.start(*command.split(), may_fork=False)  # So that the signal comes while Datasette is loading.
    eventually(lambda: box.column("SELECT count(*) FROM sessions") == [2])
    process.terminate()
    assert process.wait() == 0
    assert sessions_in_the_file_alone(box) == 2


def test_no_checkpoint_starts_unless_other_writers_are_locked_out(box, monkeypatch):
    db, locked_out, connect = open_store(str(box.db)), [], sqlite3.connect

    def check(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(box.db, timeout=0)) as other, pytest.raises(sqlite3.OperationalError):
                locked_out.append(False)
                other.execute("BEGIN IMMEDIATE")
            locked_out[-1] = True

    def traced(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(check)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    db.set_trace_callback(check)
    assert db.execute("PRAGMA wal_autocheckpoint").fetchone()[0] == 0
    for _ in range(6):
        with db.writing():
            db.execute("INSERT INTO forgotten VALUES (randomblob(3000000), 'line', '', 1)")
    assert os.path.getsize(f"{box.db}-wal") < 2 * store.WAL_LIMIT
    assert db.empty_wal()
    db.close()
    assert len(locked_out) >= 3 and all(locked_out)


def test_a_checkpoint_gives_way_to_a_writer(box):
    with closing(open_store(str(box.db))) as db:
        before = box.db.stat().st_size
        with db.writing():
            assert not wal.checkpoint(db.path)
        assert box.db.stat().st_size == before
        assert wal.checkpoint(db.path) and box.db.stat().st_size > before


def test_syncs_reach_the_drive_on_macos(box, monkeypatch):
    with closing(open_store(str(box.db))) as db:
        assert [db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("fullfsync", "checkpoint_fullfsync")] == [1, 1]
    asked = []
    monkeypatch.setattr(files.fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(files.fcntl, "fcntl", lambda descriptor, command: asked.append(command))
    files.replace_file(box.root / "settings", b"new")
    assert asked == [51, 51]  # The file and its folder.


def test_doctor_checks_the_index_in_apples_defensive_mode(stored, box, monkeypatch):
    stored(Claude().user("Hi"))
    connect = sqlite3.connect

    def defensive(*args, **options):
        db = connect(*args, **options)
        if sys.version_info >= (3, 12):
            db.setconfig(sqlite3.SQLITE_DBCONFIG_DEFENSIVE)
        else:  # The handle is the first field of the object.
            handle = ctypes.c_void_p.from_address(id(db) + object.__basicsize__)
            ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_db_config(handle, 1010, 1, None)
        return db

    monkeypatch.setattr(sqlite3, "connect", defensive)
    with closing(open_store(str(box.db))) as db:
        with pytest.raises(sqlite3.OperationalError, match="may not be modified"):
            db.execute("DELETE FROM events_fts_data")
        assert dict(examine())["index"].status == "ok"
        db.execute("INSERT INTO events_fts (events_fts) VALUES ('delete-all')")
    assert "does not match" in dict(examine())["index"].summary


def test_behind_another_writer_a_search_answers_from_what_is_stored(stored, box):
    stored(Claude(1).user("Hi"))
    Claude(2).user("Hi again").save(box.home)
    with closing(open_store(str(box.db))) as db, db.writing():
        done = box.run("search", "Hi", "--json")
    assert Claude(1).id in done.stdout and "Hi again" not in done.stdout
    assert f"new activity is not shown: {box.db} is locked" in done.stderr


def test_with_no_room_the_store_is_read_and_a_failed_write_names_its_path(stored, box):
    small, large = Claude(1).user("Hi"), Claude(2).user("long " * 5000)
    stored(small, large)
    Claude(3).user("Hi again").save(box.home)
    for command in (["search", "Hi"], ["query", "SELECT title FROM sessions"]):
        done = with_file_limit(box, 10_000, *command)
        assert done.returncode == 0 and "Hi" in done.stdout and str(box.db) in done.stderr
    folder = box.root / "elsewhere"
    assert with_file_limit(box, 10_000, "restore", small.id, "--to", folder).returncode == 0
    for command in (["restore", large.id, "--to", folder], ["backup", folder / "backup.db"]):
        done = with_file_limit(box, 10_000, *command)
        assert done.returncode == 1 and str(folder) in done.stderr.splitlines()[-1]
    assert len([path for path in folder.rglob("*") if path.is_file()]) == 1


def test_a_store_cut_to_nothing_is_not_made_anew_in_silence(stored, box):
    stored(Claude().user("Hi"))
    os.truncate(box.db, 0)
    assert "is empty (0 bytes)" in box.run("search", "Hi", status=1).stderr
    assert "is empty (0 bytes)" in box.run("doctor", status=1).stdout
    box.run("extract", "--input", box.home / Claude().path)
    assert box.db.stat().st_size == 0
    assert "starts anew" in box.run("import").stderr
    assert box.column("SELECT title FROM sessions") == ["Hi"]


def test_nothing_is_written_once_a_newer_release_has_migrated_the_store(stored, box):
    stored(Claude(1).user("Hi"))
    Claude(2).user("Hi again").save(box.home)
    watcher = box.start("watch")
    eventually(lambda: box.column("SELECT count(*) FROM sessions") == [2])
    with closing(open_store(str(box.db))) as db:
        db.execute("PRAGMA user_version = 999")
        with pytest.raises(ClawgsError, match="a newer clawgs has upgraded"), db.writing():
            pass
    assert watcher.wait(20) == 1 and b"a newer clawgs has upgraded" in watcher.stderr.read()


@pytest.fixture
def old_events(box):
    """The texts in a store of 0.4.0, which is now the sandbox's."""
    box.db.write_bytes(zstandard.decompress(OLD_STORE.read_bytes()))
    with closing(sqlite3.connect(box.db)) as db:
        return sorted(db.execute("SELECT session_id, text FROM events"), key=str)


def assert_migrates_whole(box, old_events):
    assert box.column("PRAGMA user_version") == [4]
    shown = []
    open_store(str(box.db), progress=lambda done, total: shown.append(done / total)).close()
    assert len(shown) > 5 and shown == sorted(shown) and shown[-1] == 1
    assert box.column("PRAGMA user_version") == [migrations.latest_format()]
    assert sorted(box.sql("SELECT session_id, text FROM events"), key=str) == old_events
    box.run("import")
    assert_sound(box.db)


def test_a_migration_survives_a_kill_at_each_step(box, old_events):
    code = """if True:
        import os, sys
        from clawgs_store.db.connection import open_store
        steps = []
        def progress(done, total):
            steps.append(done)
            if len(steps) == int(sys.argv[2]) or done == total:
                print(int(done == total), flush=True)
                os.kill(os.getpid(), 9)
        open_store(sys.argv[1], progress=progress)"""
    for step in range(1, 1000, 4):
        done = subprocess.run([sys.executable, "-c", code, box.db, str(step)], capture_output=True)
        assert done.returncode == -signal.SIGKILL
        if int(done.stdout):
            break
    assert_migrates_whole(box, old_events)


def test_a_migration_survives_a_full_disk(box, old_events):
    for limit in (0, 20_000, 40_000, 70_000):
        done = with_file_limit(box, limit, "import")
        assert done.returncode == 1 and done.stderr.startswith(f"error: {box.db}")
    assert_migrates_whole(box, old_events)


def test_an_old_store_that_cannot_be_written_is_read_unchanged(box, old_events):
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    box.db.chmod(0o400)
    before = box.db.read_bytes()
    done = subprocess.run([*as_a_user, CLAWGS, "search", "合計"], env=box.env, capture_output=True, text=True)
    assert done.returncode == 0 and "cart" in done.stdout and "cannot be written" in done.stderr
    assert [path.read_bytes() for path in box.root.glob("clawgs*")] == [before]


def test_import_exits_1_only_when_a_file_could_not_be_read(box):
    path = Claude(1).user("Hi").save(box.home)
    path.write_bytes(path.read_bytes() + b'{"cut\n')
    assert "a damaged line" in box.run("import").stderr
    (loop := path.with_name("loop.jsonl")).symlink_to(loop)
    Claude(2).user("Later").save(box.home)
    assert str(loop) in box.run("import", status=1).stderr
    assert box.column("SELECT count(*) FROM sessions") == [2]
