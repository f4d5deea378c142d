import json
import os
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import zstandard

from clawgs_store.db.connection import open_store
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.live import hook_settings
from clawgs_store.maintenance.doctor import examine, surroundings
from clawgs_store.maintenance.rebuild import rebuild
from clawgs_store.sources import roots
from histories import lay, tangled
from rows import take_in
from sandbox import AS_A_USER, CLAWGS, eventually
from transcripts import Claude, Codex, append, as_bytes, write


@pytest.fixture
def box_with_history(stored):
    return stored(Claude(1).user("Fix the 合計").run("make", "built").say("Done"), Codex(2).user("Hello").say("Hi"))


def findings(db_path=None):
    return dict(examine(db_path))


def statuses(found, *wanted):
    return {check for check, finding in found.items() if finding.status in wanted}


def change(box, script):
    with closing(sqlite3.connect(box.db)) as db:
        db.executescript(script)


def as_a_user(box, status):
    done = subprocess.run([*AS_A_USER, CLAWGS, "doctor", "--json"], env=box.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, "")
    return {finding["check"]: finding for finding in json.loads(done.stdout)}


def test_a_sound_store_lacks_only_what_setup_adds(box_with_history):
    found = findings()
    assert statuses(found, "note", "warning", "error") == {"watcher", "service", "hooks", "mcp", "skill"}
    assert "2 sessions" in found["store"].summary
    assert {"database", "index", "archive"} == set(found) - set(dict(examine(quick=True)))


def test_forks_side_files_and_rewrites_are_no_faults(box):
    lay(box.home, tangled())
    take_in()
    Claude(5).user("Written again").save(box.home)
    take_in()
    assert statuses(findings(), "ok") >= {"files", "database", "index", "archive"}


def test_it_neither_waits_for_the_write_lock_nor_changes_the_store(box_with_history):
    box = box_with_history
    before = box.db.read_bytes()
    Claude(3).user("Not yet read").save(box.home)
    with closing(open_store(str(box.db))) as writer, writer.writing():
        assert statuses(findings(), "error") == set()
    assert box.db.read_bytes() == before


def test_without_a_store_it_names_the_roots_and_makes_nothing(box):
    found = findings()
    assert "does not exist" in found["store"].summary
    assert str(box.home / ".claude") in [item.path for item in found["roots"].items]
    assert list(box.root.iterdir()) == [box.home]


def test_roots_say_what_they_hold_and_which_are_not_followed(box_with_history, monkeypatch):
    box = box_with_history
    (box.home / Claude(1).path).unlink()
    take_in()
    details = {item.path: item.detail for item in findings()["roots"].items}
    assert details[str(box.home / ".claude")] == "Claude Code, 1 transcript, 1 now only in the store"
    assert str(box.home / ".pi/agent/sessions") not in details
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.root))
    assert findings()["roots"].status == "warning"
    monkeypatch.delenv("CLAWGS_DB")
    assert findings(str(box.db))["roots"].status == "ok"


def test_new_and_grown_files_are_named_until_they_are_read(box_with_history):
    home = box_with_history.home
    append(home / Claude(1).path, Claude(1).user("More").records)
    new = Claude(3).user("New").save(home)
    assert [item.path for item in findings()["files"].items] == [str(home / Claude(1).path), str(new)]
    take_in()
    assert findings()["files"].status == "ok"


def test_damage_unknown_types_and_silent_transcripts_are_named(box):
    first = as_bytes(Claude(1).user("Hello").records)
    damaged = write(box.home / Claude(1).path, first + b'{"cut\n')
    silent = Claude(2).raw(*[{"type": "novel", "words": "x" * 60_000}] * 2).save(box.home)
    take_in()
    found = findings()
    assert [(item.path, item.offset) for item in found["damage"].items] == [(str(damaged), len(first))]
    assert [item[:2] for item in found["unknown"].items] == [(str(silent), "claude type 'novel': 2 records in 1 file")]
    assert (found["empty"].status, [item.path for item in found["empty"].items]) == ("warning", [str(silent)])


def test_skipped_files_say_why_until_they_are_taken(box):
    old = Claude(1).user("Long ago").save(box.home)
    wide = write(box.root / "loose/a.jsonl", as_bytes(Claude(2).user("Hi").records).decode().encode("utf-16"))
    claude = roots.Source("claude", str(box.home / ".claude"))
    with closing(open_store(str(box.db))) as db:
        catch_up(db, roots.follow(db, [claude._replace(since="2026-06"), roots.Source("", str(wide.parent))]))
    found = findings()
    reasons = {item.path: item.detail for item in found["skipped"].items}
    assert "UTF-16" in reasons[str(wide)] and "2026-03-02" in reasons[str(old)]
    assert found["files"].status == "ok"
    with closing(open_store(str(box.db))) as db:
        catch_up(db, roots.follow(db, [claude]))
    assert [item.path for item in findings()["skipped"].items] == [str(wide)]


def test_unreadable_files_and_folders_are_errors(box_with_history):
    box = box_with_history
    file, folder = Claude(3).user("Secret").save(box.home), box.home / ".codex/sessions"
    for path in (file, folder):
        path.chmod(0)
    items = as_a_user(box, 1)["files"]["items"]
    folder.chmod(0o700)
    assert {item["path"]: item["detail"] for item in items} == dict.fromkeys(
        map(str, (file, folder)), "Permission denied"
    )


@pytest.mark.parametrize(
    "harm",
    [
        "INSERT INTO events_fts (rowid, text) VALUES (7, 'stray')",
        "INSERT INTO events_fts (events_fts) VALUES ('delete-all')",
        "DROP TRIGGER text_changed; UPDATE entry_texts SET text = 'other' WHERE text = 'built'",
        "UPDATE events_fts_data SET block = zeroblob(length(block)) WHERE id > 10",
    ],
)
def test_an_index_that_differs_from_its_text_is_found_and_rebuild_mends_it(box_with_history, harm):
    change(box_with_history, harm)
    found = findings()
    assert statuses(found, "error") == {"index"} and "clawgs rebuild" in found["index"].advice
    with closing(open_store(str(box_with_history.db))) as db:
        rebuild(db)
    assert statuses(findings(), "error") == set()


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE chunks SET data = CAST(substr(data, 1, length(data) - 4) || 'oops' AS BLOB)",
        "UPDATE chunks SET data = 'text'",
        "UPDATE chunks SET start = 5, size = size - 5",
        "DELETE FROM chunks",
    ],
)
def test_a_damaged_archive_is_found_by_file_and_offset(box_with_history, harm):
    change(box_with_history, f"{harm} WHERE file_id = (SELECT id FROM files WHERE agent = 'claude')")
    found = findings()
    assert statuses(found, "error") == {"archive"}
    assert found["archive"].items[0][::2] == (str(box_with_history.home / Claude(1).path), 0)


@pytest.mark.parametrize("table", ["entry_texts", "files", "chunks", "sessions", "events_fts_data"])
def test_a_wrecked_page_stops_no_other_check(box_with_history, table):
    box = box_with_history
    checks = set(findings())
    [(page, size)] = box.sql("SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = ?", table)
    with box.db.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    found = findings()
    assert set(found) == checks
    assert found["database"].status == "error" and "backup" in found["database"].advice


@pytest.mark.parametrize(
    ("harm", "status", "words"),
    [
        (lambda box: change(box, "PRAGMA user_version = 999"), "error", "Upgrade clawgs-store"),
        (lambda box: change(box, "PRAGMA user_version = 1"), "note", "older format"),
        (lambda box: change(box, "PRAGMA application_id = 7"), "error", "another program's"),
        (lambda box: box.db.write_bytes(b"junk" * 5000), "error", "backup"),
        (lambda box: os.truncate(box.db, 20_000), "error", "backup"),
    ],
    ids=["too new", "older", "foreign", "junk", "cut short"],
)
def test_a_store_that_cannot_be_used_is_explained_and_left_alone(box_with_history, harm, status, words):
    harm(box_with_history)
    before = box_with_history.db.read_bytes()
    found = findings()
    assert found["store"].status == status and words in found["store"].summary + found["store"].advice
    assert {"permissions", "disk", "watcher", "hooks", "roots"} < set(found)
    assert box_with_history.db.read_bytes() == before


def test_the_advice_for_a_named_store_fixes_that_store(box):
    session = Claude().user("Hello")
    named = str(box.root / "my team.db")
    box.run("import", session.save(box.root / "shared"), "--db", named)
    session.say("Hi").save(box.root / "shared")
    box.run(*shlex.split(findings(named)["files"].advice.split("`")[1])[1:])
    assert findings(named)["files"].status == "ok"


def test_the_advice_for_an_older_backup_upgrades_it_and_leaves_it_a_copy(box):
    backup = box.root / "backup.db"
    backup.write_bytes(zstandard.decompress((Path(__file__).parents[1] / "releases/0.4.0.db.zst").read_bytes()))
    with closing(sqlite3.connect(backup)) as db:
        db.executescript("UPDATE roots SET host = 'elsewhere'")
    box.run(*shlex.split(findings(str(backup))["store"].advice.split("`")[1])[1:])
    assert findings(str(backup))["store"].summary.endswith("a copy, read as it is")


@pytest.mark.parametrize("folder_mode", [0o500, 0o700])
def test_a_read_only_store_is_checked_in_full(box_with_history, folder_mode):
    box = box_with_history
    folder = box.root / "kept #1?"
    folder.mkdir()
    take_in()  # Its last writer folds the log in.
    box.db.rename(folder / "a.db").chmod(0o400)
    folder.chmod(folder_mode)
    box.env["CLAWGS_DB"] = str(folder / "a.db")
    found = as_a_user(box, 0)
    folder.chmod(0o700)
    assert "read-only" in found["permissions"]["summary"]
    assert [found[check]["status"] for check in ("store", "database", "index", "archive")] == ["ok"] * 4
    assert os.listdir(folder) == ["a.db"]


def test_the_advice_for_an_exposed_store_makes_it_private(box_with_history):
    box_with_history.db.chmod(0o644)
    exposed = findings()["permissions"]
    assert exposed.status == "error"
    subprocess.run(shlex.split(exposed.advice.split("`")[1]), check=True)
    assert findings()["permissions"].status == "ok"


def test_a_network_disk_and_a_full_one_are_warned_of(box, monkeypatch):
    mount = SimpleNamespace(mountpoint=str(box.root), fstype="nfs4")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [mount])
    assert "nfs4" in findings()["disk"].summary
    monkeypatch.setattr(surroundings, "LITTLE_ROOM", 2**62)
    assert "Make room" in findings()["disk"].advice


def test_watchers_are_seen_until_the_last_is_killed(box):
    first, second = box.start("watch"), box.start("watch")
    lock = f"{box.db}-watch"
    eventually(lambda: all(lock in [file.path for file in psutil.Process(w.pid).open_files()] for w in (first, second)))
    for watcher in (first, second):
        eventually(lambda: findings()["watcher"].status == "ok")
        watcher.kill()
        watcher.wait()
    assert findings()["watcher"].status == "warning"


def test_hooks_that_are_whole_partial_or_unreadable(box):
    path = hook_settings.install("claude").path
    assert findings()["hooks"].status == "ok"
    settings = json.loads(path.read_text())
    del settings["hooks"]["SessionEnd"]
    path.write_text(json.dumps(settings))
    assert "SessionEnd" in findings()["hooks"].summary
    path.write_text("{")
    assert "not valid settings" in findings()["hooks"].summary


def test_the_report_is_short_and_a_file_name_cannot_drive_the_terminal(box):
    write(box.home / Claude().folder / "a\x1b[2J\nok.jsonl", as_bytes(Claude().user("Hi").records) + b"{\n" * 20)
    take_in()
    report = box.run("doctor").stdout
    assert "a ok.jsonl, byte" in report and "and 12 more" in report and "\x1b" not in report
    assert box.run("doctor", "--all").stdout.count("ok.jsonl, byte") == 20


def test_what_it_says_is_waiting_is_what_an_import_reads(box):
    lay(box.home, tangled())
    with closing(open_store(str(box.db))) as db:
        claude = roots.Source("claude", str(box.home / ".claude"))
        catch_up(db, roots.follow(db, [claude._replace(since="2030")]))
        roots.follow(db, [claude])
        waiting = {item.path for item in findings()["files"].items}
        assert len(waiting) > 1 and waiting == {job.full_path for job in catch_up(db).jobs}
