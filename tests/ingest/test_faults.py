"""Whatever goes wrong on the way, the end is the rows of one clean import."""

import errno
import json
import random
import resource
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest
import zstandard

from clawgs_store.db import connection
from clawgs_store.ingest import batches, intake
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from histories import bulky, lay, tangled
from rows import assert_sound, public_rows, take_in
from sandbox import eventually
from transcripts import CWD, Claude, Codex, append, as_bytes, write


@pytest.fixture(scope="module")
def history():
    return bulky(72)


def assert_clean(box):
    box.run("import")
    box.run("import", "--db", box.root / "clean.db")
    assert public_rows(box.db) == public_rows(box.root / "clean.db")
    assert_sound(box.db)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_kills_at_random_moments_lose_nothing_and_leave_no_workers(box, history):
    lay(box.home, history)
    chance = random.Random(1)
    for ending in [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL]:
        importer = box.start("import")
        eventually(lambda importer=importer: importer.poll() is not None or psutil.Process(importer.pid).children())
        time.sleep(chance.uniform(0.03, 0.2))
        workers = psutil.Process(importer.pid).children() if importer.poll() is None else []
        importer.send_signal(ending)
        assert b"Traceback" not in importer.communicate()[1]
        eventually(lambda workers=workers: all(map(has_ended, workers)))
    assert_clean(box)


def test_a_full_disk_is_a_clear_error_and_loses_nothing(box, history):
    lay(box.home, history)
    importer = box.start("import", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20)))
    error = importer.communicate()[1].decode()
    assert (importer.returncode, error.count("\n")) == (1, 1)
    assert "disk" in error
    assert box.sql("SELECT 1 FROM sources"), "it failed before the import began"
    assert_clean(box)


def test_two_importers_a_watcher_and_two_daemons_share_a_store(box, history):
    live = Claude(77, cwd=f"{CWD}/live").user("Turn 0")
    lay(box.home, history | {live.path: as_bytes(live.records)})
    watcher, importers = box.start("watch"), [box.start("import") for _ in range(2)]
    daemons = [box.start("emit", "--stdio") for _ in range(2)]
    session = {
        "session_id": "s",
        "cwd": live.cwd,
        "tool": "claude",
        "state": "busy",
        "exited": False,
        "replay_text": "",
    }
    session |= {"token_count": 0, "context_limit": 0, "last_activity_at": live.tick()}
    config = {"enabled": True, "model": "", "cadence_hot_ms": 5000, "cadence_warm_ms": 5000, "cadence_cold_ms": 5000}

    def thoughts(daemon):
        request = {"type": "sync", "id": "1", "now": live.tick(), "config": config, "sessions": [session]}
        daemon.stdin.write(as_bytes([request]))
        daemon.stdin.flush()
        return [update["thought"] for update in json.loads(daemon.stdout.readline())["updates"]]

    for daemon in daemons:
        daemon.stdout.readline()
    for turn in range(10):
        append(box.home / live.path, live.say(f"Question {turn}?").records[-1:])
        # A read that is slow behind the importers comes with a later sync.
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda daemon, t=turn: eventually(lambda: f"Question {t}?" in thoughts(daemon)), daemons))
    assert [importer.wait() for importer in importers] == [0, 0]
    assert watcher.poll() is None
    assert_clean(box)


def fail_to_read(file, monkeypatch):
    monkeypatch.setattr(batches.chunks, "compress", lambda *_: (_ for _ in ()).throw(OSError(errno.EIO, "I/O error")))


@pytest.mark.parametrize(
    "mishap",
    [
        lambda file, _: file.unlink(),
        lambda file, _: file.rename(file.parents[4] / "archived_sessions" / file.name),
        lambda file, _: file.write_bytes(file.read_bytes()[:20_000]),
        lambda file, _: file.write_bytes(file.read_bytes().replace(b"Turn", b"Other turn")),
        fail_to_read,
    ],
    ids=["vanishes", "moves", "shrinks", "is rewritten", "turns unreadable"],
)
def test_a_file_that_changes_in_the_middle_of_a_read(box, monkeypatch, mishap):
    codex = Codex()
    for turn in range(60):
        codex.user(f"Turn {turn}").say("Yes")
    file, pending = codex.save(box.home), [mishap]
    (box.home / ".codex/archived_sessions").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(batches, "READ_SIZE", 10_000)
        patch.setattr(intake, "TRANSACTION_SIZE", 1)
        catch_up(open_followed(), progress=lambda *_: pending and pending.pop()(file, patch))
    if not any(box.home.rglob("rollout*")):
        codex.save(box.home)
    box.run("import")
    box.run("import", "--db", box.root / "clean.db")
    # What was read just as the file changed may stay too, marked as removed.
    query = "SELECT timestamp, text, tokens_in FROM events WHERE NOT removed ORDER BY id"
    with closing(sqlite3.connect(box.root / "clean.db")) as clean:
        assert box.sql(query) == clean.execute(query).fetchall()
    assert_sound(box.db)


def test_a_bad_file_is_reported_and_stops_no_other(box):
    lay(box.home, tangled())
    broken = write(box.home / f"{Codex(50).path}.zst", zstandard.compress(b"x" * 100)[:5] + b"garbage" * 9)
    (loop := box.home / Claude(51).path).symlink_to(loop)
    done = box.run("import", status=1)
    assert f"{broken}: not a sound zstd file" in done.stderr
    assert f"{loop}: Too many levels" in done.stderr
    assert box.column("SELECT count(*) FROM files") == [len(tangled())]


def test_the_log_shrinks_once_a_long_reader_is_done(box, history, monkeypatch):
    take_in()
    reader = sqlite3.connect(box.db, isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM sessions").fetchall()
    lay(box.home, history)
    box.run("import")
    assert box.json("sessions", "--json")
    monkeypatch.setattr(connection.Store, "wal_limit", 1 << 20)
    log = box.db.with_name("clawgs.db-wal")
    assert log.stat().st_size > 1 << 20
    reader.execute("COMMIT")
    take_in()
    assert log.stat().st_size < 20_000  # One page.


@pytest.mark.parametrize("at_first", ["One", "Edited since"])
def test_lines_that_another_process_imported_first_are_not_written_again(stored, monkeypatch, at_first):
    box = stored(Claude().user(at_first))
    session = Claude().user("One").say("Two")
    session.save(box.home)

    def overtaken(*args, batches=intake.batches):
        read = list(batches(*args))
        monkeypatch.setattr(intake, "batches", batches)
        take_in()
        session.user("Three").save(box.home)
        take_in()
        return read

    monkeypatch.setattr(intake, "batches", overtaken)
    assert take_in() == []
    assert box.column("SELECT text FROM events") == ["One", "Two", "Three"]
    assert box.column("SELECT size FROM files WHERE replaced_at IS NULL") == [len(as_bytes(session.records))]
