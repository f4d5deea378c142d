"""Commands skip their scan while a watcher vouches for the store, and are never stale for it."""

import logging
import shutil
import signal
import sqlite3
import sys
import threading
from contextlib import closing

import psutil
import pytest

from clawgs_store import History
from clawgs_store.agents import AGENTS
from clawgs_store.errors import StoreError
from clawgs_store.ingest import catch_up
from clawgs_store.ingest.opening import open_to_watch
from clawgs_store.service import vouching, watch
from clawgs_store.system import file_events, watchers
from sandbox import eventually
from transcripts import Claude, Codex, append

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has an event for every write")


@pytest.fixture
def start(monkeypatch):
    """Starts a watcher that has nothing but events to go by, and a command that is patient with it."""
    for name in ("POLL_SECONDS", "SHORTEST_SCAN_INTERVAL", "DEBOUNCE_SECONDS"):
        monkeypatch.setattr(watch, name, 1000)
    monkeypatch.setattr(watch.Watcher, "_poll_recent", lambda self: set())
    monkeypatch.setattr(watchers, "ANSWER_SECONDS", 20)
    monkeypatch.setattr(vouching, "DELIVERY_SECONDS", 20)
    watcher = watch.Watcher(open_to_watch(), lambda message: None)
    thread = threading.Thread(target=watcher.run)
    yield lambda: (thread.start(), watcher.is_current.wait(20))
    watcher.stop()
    thread.join()


@pytest.fixture
def scanned(monkeypatch):
    """The paths that this thread has scanned."""
    paths, scan = [], catch_up.changed_files

    def noting(db, source, problems):
        if threading.current_thread() is threading.main_thread():
            paths.append(source.path)
        return scan(db, source, problems)

    monkeypatch.setattr(catch_up, "changed_files", noting)
    return paths


def is_found(word):
    with History(warn=lambda message: None) as history:
        return bool(history.db.execute("SELECT 1 FROM events WHERE text = ?", (word,)).fetchone())


def test_a_line_written_just_before_is_found_with_no_scan(box, start, scanned):
    claude = Claude().user("first")
    file = claude.save(box.home)
    start()
    for number in range(2, 30):
        append(file, claude.user(f"line{number}").records[-1:])
        assert is_found(f"line{number}")
        Claude(number, cwd=f"/new/{number}", subagent="a").user(f"file{number}").save(box.home)
        assert is_found(f"file{number}")
    assert scanned == []


def test_events_that_wait_behind_a_move_are_not_missed(box, start):
    claude = Claude().user("first")
    file, leaving = claude.save(box.home), Claude(2).user("leaving").save(box.home)
    start()
    leaving.rename(box.root / "elsewhere")
    append(file, claude.user("behind").records[-1:])
    assert is_found("behind")


def test_a_folder_that_is_new_or_replaced_is_not_missed(box, start):
    start()
    for number in range(1, 6):
        Codex(number).user(f"round{number}").save(box.home)
        assert is_found(f"round{number}")
        shutil.rmtree(box.home / ".codex")


def test_a_folder_that_is_moved_away_is_seen_to_be_gone(box, start):
    Claude().user("first").save(box.home)
    start()
    (box.home / ".claude").rename(box.home / "old")
    assert is_found("first")
    assert box.column("SELECT source_missing FROM sessions") == [1]


def test_the_command_scans_behind_links_itself(box, start, scanned):
    claude = Claude().user("first")
    file = claude.save(box.home)
    file.parent.symlink_to(file.parent.rename(box.root / "elsewhere"))
    start()
    append(file, claude.user("linked").records[-1:])
    assert is_found("linked")
    assert scanned == [str(file.parent)]


def test_a_link_on_the_way_to_what_a_pattern_matches_is_not_trusted(box, start, monkeypatch):
    monkeypatch.setattr(AGENTS["claude"], "parts", ("*/-srv",))
    claude = Claude(cwd="/srv").user("first")
    file = claude.save(box.root)
    (box.home / ".claude").mkdir()
    start()
    (box.home / ".claude/projects").symlink_to(file.parents[1])
    assert is_found("first")
    append(file, claude.user("linked").records[-1:])
    assert is_found("linked")


def test_the_command_scans_a_disk_that_others_may_write(box, start, scanned, monkeypatch):
    monkeypatch.setattr(file_events, "filesystem_type", lambda folder: "nfs4" if ".codex" in folder else "ext4")
    Claude().user("first").save(box.home)
    Codex(2).user("shared").save(box.home)
    start()
    assert is_found("shared")
    assert scanned == [f"{box.home}/.codex"]


def test_the_command_still_warns_of_a_file_that_cannot_be_read(box, start):
    file = Codex().user("first").save(box.home)
    file.rename(f"{file}.zst")
    start()
    warnings = []
    History(warn=warnings.append).db.close()
    assert [warning.partition(":")[0] for warning in warnings] == [f"{file}.zst"]


def test_a_watcher_that_failed_vouches_for_nothing(box, start, monkeypatch):
    Claude().user("first").save(box.home)
    start()
    monkeypatch.setattr(watchers, "ANSWER_SECONDS", 0.5)

    def fail(*args, **options):
        monkeypatch.setattr(watch, "catch_up", catch_up.catch_up)
        raise StoreError("The disk is full.")

    monkeypatch.setattr(watch, "catch_up", fail)
    Claude(2).user("dropped").save(box.home)
    assert watchers.ask(str(box.db)) is None
    assert watchers.ask(str(box.db)) is None
    assert is_found("dropped")


def test_a_watcher_that_ran_out_of_watches_vouches_for_nothing(box, start):
    start()
    assert watchers.ask(str(box.db)) == []
    logging.getLogger("watchdog.observers.inotify").warning("Unable to watch %r: %s", "folder", "limit reached")
    assert watchers.ask(str(box.db)) is None


def test_a_watcher_on_other_code_is_not_believed(box, monkeypatch):
    box.start("watch")
    eventually(lambda: watchers.ask(str(box.db)) == [])
    monkeypatch.setattr(watchers, "RUNNING_CODE", "another")
    assert watchers.ask(str(box.db)) is None


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL])
def test_a_stopped_or_killed_watcher_makes_nothing_stale(box, how):
    Claude().user("first").save(box.home)
    watcher = box.start("watch")
    eventually(lambda: watchers.ask(str(box.db)) == [])
    # Stopped in the middle of a write, it would keep any command from importing, as any other writer would.
    with closing(sqlite3.connect(box.db, timeout=60)) as db:
        db.execute("BEGIN IMMEDIATE")
        watcher.send_signal(how)
        eventually(lambda: psutil.Process(watcher.pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
    Claude(2).user("unseen").save(box.home)
    assert is_found("unseen")
