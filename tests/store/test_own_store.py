"""Which stores catch up, and with what: a person's own, named ones, and copies."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest
import zstandard

from transcripts import Claude, Codex, as_bytes, write

OLD_STORE = Path(__file__).parent.parent / "releases/0.4.0.db.zst"
NO_VARIABLE = {"CLAWGS_DB": ""}


def titles(box, *args, **options):
    return sorted(session["title"] for session in box.json("sessions", "--json", *args, **options))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def team(box):
    """A named store that follows one folder, beside a home with a private session."""
    write(box.root / "shared/a.jsonl", as_bytes(Claude(1).user("Shared").records))
    box.run("import", "--db", box.root / "team.db", box.root / "shared")
    Claude(2).user("Private").save(box.home)
    return box.root / "team.db"


@pytest.fixture
def copy(stored, box):
    """A copy of the store, alone in its folder, made before a later session."""
    stored(Claude(1).user("Early"))
    (box.root / "kept").mkdir()
    Claude(2).user("Later").save(box.home)
    return Path(shutil.copy(box.db, box.root / "kept/copy.db"))


@pytest.mark.parametrize("by_variable", [False, True])
def test_no_reading_command_changes_a_copy(box, copy, by_variable):
    before = contents(copy.parent)
    naming, env = ([], {"CLAWGS_DB": str(copy)}) if by_variable else (["--db", copy], {})
    assert titles(box, *naming, env=env) == ["Early"]
    for command in (["search", "Early"], ["usage"], ["sources"], ["query", "SELECT 1"], ["doctor"]):
        box.run(*command, *naming, env=env)
    box.run("restore", Claude(1).id, "--to", box.root / "out", *naming, env=env)
    assert "Later" in box.run("extract", "--input", box.home / Claude(2).path, *naming, env=env).stdout
    assert contents(copy.parent) == before
    assert ("read as it is" in box.run("sessions", *naming, env=env).stderr) == by_variable


def test_serve_shows_a_copy_as_it_is(box, copy):
    before = contents(copy.parent)
    server = box.start("serve", "--db", copy, "--port", 0, "--no-open")
    page = httpx.get(server.stdout.readline().decode().strip(), follow_redirects=True, timeout=20).text
    server.terminate()
    assert server.wait() == 0
    assert "Early" in page and "Later" not in page
    assert copy.read_bytes() == before["copy.db"]


def test_an_import_makes_a_copy_live(box, copy):
    box.run("import", "--db", copy)
    Claude(3).user("Latest").save(box.home)
    assert titles(box, "--db", copy) == ["Early", "Later", "Latest"]


def test_forget_erases_from_a_copy_and_imports_nothing_into_it(box, copy):
    box.run("forget", Claude(1).id, "--yes", "--db", copy)
    assert titles(box, "--db", copy) == []


def test_a_copy_at_the_default_path_is_the_own_store(box, copy):
    default = Path(box.run("doctor", env=NO_VARIABLE).stdout.split()[2])
    write(default, copy.read_bytes())
    assert titles(box, env=NO_VARIABLE) == ["Early", "Later"]


def test_a_named_store_keeps_to_its_sources_however_it_is_named(box, team):
    env = {"CLAWGS_DB": str(team)}
    box.run("import", env=env)
    for naming, variables in [([], env), (["--db", team], {})]:
        box.run("extract", "--input", box.home / Claude(2).path, *naming, env=variables)
    write(box.root / "shared/b.jsonl", as_bytes(Claude(3).user("Shared later").records))
    assert titles(box, env=env) == ["Shared", "Shared later"]


def test_a_store_that_the_variable_makes_from_named_paths_is_not_own(box, team):
    box.run("import", box.root / "shared")
    assert titles(box) == ["Shared"]


def test_extract_makes_no_named_store(box):
    box.run("extract", "--input", Claude().user("Hi").save(box.home), "--db", box.root / "new.db")
    assert not (box.root / "new.db").exists()


@pytest.mark.parametrize("has_own_store", [True, False], ids=["the own store's id", "another machine's"])
def test_a_copy_in_the_last_releases_format_is_read_and_not_upgraded(box, has_own_store):
    old = write(box.root / "kept/old.db", zstandard.decompress(OLD_STORE.read_bytes()))
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("UPDATE roots SET host = ?", (os.uname().nodename if has_own_store else "other",))
    if has_own_store:
        shutil.copy(old, box.db)
    before = contents(old.parent)
    assert box.json("search", "合計", "--json", "--db", old)
    assert box.json("query", "SELECT count(*) AS n FROM events", "--json", "--db", old)[0]["n"]
    assert contents(old.parent) == before
    assert not list(box.root.glob("clawgs-*"))


def test_a_removed_source_keeps_its_sessions_and_stays_removed_until_it_is_named(stored, box):
    stored(Claude(1).user("Kept"), Codex(2).user("Other"))
    folder = box.home / ".claude"
    assert {row["path"]: row["transcripts"] for row in box.json("sources", "--json")}[str(folder)] == 1
    assert box.run("sources", "remove", folder).stdout == f"No longer following {folder}\n"
    later = Claude(3).user("Later").save(box.home)
    box.run("import")
    box.run("extract", "--input", later)
    assert titles(box) == ["Kept", "Other"]
    assert str(folder) not in box.run("sources").stdout
    assert "no source is at or under" in box.run("sources", "remove", folder, status=1).stderr
    box.run("import", folder)
    assert titles(box) == ["Kept", "Later", "Other"]


def test_someone_with_no_watcher_is_told_once(box, team):
    assert "watch" not in box.run("sessions", "--db", team).stderr
    assert len(box.run("show", "nothing", status=1).stderr.splitlines()) == 1
    assert "`clawgs watch`" in box.run("search", "Private").stderr
    assert box.run("search", "Private").stderr == ""
