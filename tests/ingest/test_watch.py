import errno
import shutil
import threading

import pytest
from watchdog.observers import Observer

from clawgs_store.ingest.opening import open_to_watch
from clawgs_store.service import watch
from sandbox import eventually
from transcripts import Claude, Codex, append


@pytest.fixture
def watching(monkeypatch):
    """Starts a watcher whose polls and scans come at the given intervals. Gives its warnings."""
    running = []

    def start(poll, scan):
        monkeypatch.setattr(watch, "POLL_SECONDS", poll)
        monkeypatch.setattr(watch, "SHORTEST_SCAN_INTERVAL", scan)
        monkeypatch.setattr(watch, "SCAN_SHARE", 1)
        warnings = []
        watcher = watch.Watcher(open_to_watch(), warnings.append)
        running.append((watcher, threading.Thread(target=watcher.run)))
        running[-1][1].start()
        assert watcher.is_current.wait(20)
        return warnings

    yield start
    for watcher, thread in running:
        watcher.stop()
        thread.join()


def becomes_searchable(box, word):
    return eventually(lambda: box.sql("SELECT rowid FROM events_fts(?)", word))


def test_events_alone_bring_in_appends_new_folders_and_moves(box, watching):
    claude = Claude().user("first")
    file, rollout = claude.save(box.home), Codex(2).user("shelved").save(box.home)
    (archive := box.home / ".codex/archived_sessions").mkdir()
    watching(poll=1000, scan=1000)
    append(file, claude.user("second").records[-1:])
    becomes_searchable(box, "second")
    Claude(3, cwd="/new/project", subagent="a").user("third").save(box.home)
    becomes_searchable(box, "third")
    rollout.rename(archive / rollout.name)
    eventually(lambda: box.sql("SELECT 1 FROM files WHERE path LIKE 'archived%' AND NOT missing"))
    assert box.column("SELECT count(*) FROM events_fts('shelved')") == [1]


def test_a_root_that_appears_or_is_replaced_later_is_followed(box, watching):
    watching(poll=0.05, scan=1000)
    Codex().user("late").save(box.home)
    becomes_searchable(box, "late")
    shutil.rmtree(box.home / ".codex")
    eventually(lambda: box.sql("SELECT 1 FROM sessions WHERE source_missing"))
    Codex(2).user("reborn").save(box.home)
    becomes_searchable(box, "reborn")


def refuse_watches(monkeypatch):
    def refuse(*args, **options):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(Observer, "schedule", refuse)


def test_with_no_watches_left_it_says_so_and_polls(box, watching, monkeypatch):
    refuse_watches(monkeypatch)
    Claude().user("first").save(box.home)
    warnings = watching(poll=0.05, scan=0.1)
    Claude(2).user("polled").save(box.home)
    becomes_searchable(box, "polled")
    folders = [f"{box.home}/.claude", f"{box.home}/.claude/projects"]
    assert sorted(warnings) == [
        f"cannot watch {folder} (inotify watch limit reached), so it is polled instead" for folder in folders
    ]


def test_a_recent_file_that_sends_no_events_is_polled_between_scans(box, watching, monkeypatch):
    refuse_watches(monkeypatch)
    codex = Codex().user("first")
    file = codex.save(box.home)
    watching(poll=0.05, scan=1000)
    append(file, codex.event("user_message", message="silent").records[-1:])
    becomes_searchable(box, "silent")


def test_the_command_follows_until_it_is_stopped(box):
    process = box.start("watch")
    assert b"Keeping" in process.stderr.readline()
    Claude().user("hello").save(box.home)
    becomes_searchable(box, "hello")
    process.terminate()
    assert process.wait() == 0


@pytest.mark.parametrize("is_replaced", [False, True])
def test_the_command_stops_when_its_store_is_deleted_or_replaced(box, is_replaced):
    Claude().user("first").save(box.home)
    box.run("import", "--db", other := box.root / "other.db")
    watcher = box.start("watch")
    watcher.stderr.readline()
    becomes_searchable(box, "first")
    other.rename(box.db) if is_replaced else box.db.unlink()
    assert watcher.wait(20) == 1
    assert b"was deleted or replaced" in watcher.stderr.read()
