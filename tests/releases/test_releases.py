"""Each release's store opens whole in this one. Never make an old release's files again: write a migration."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

import new_store
from clawgs_store import __version__
from clawgs_store.db.connection import open_store, open_to_change
from histories import lay
from rows import assert_sound, public_rows

FOLDER = Path(__file__).parent
RELEASES = sorted(path.name.removesuffix(".db.zst") for path in FOLDER.glob("*.db.zst"))


def unpacked(name):
    return zstandard.decompress((FOLDER / f"{name}.zst").read_bytes())


def from_hex(files):
    return {path: bytes.fromhex(data) for path, data in files.items()}


@pytest.fixture(params=RELEASES)
def release(request, box):
    """What a release put in its store. That store is now the sandbox's, migrated, with its roots in the empty home."""
    facts = json.loads(unpacked(f"{request.param}.json"))
    box.db.write_bytes(unpacked(f"{request.param}.db"))
    with closing(open_to_change(str(box.db))) as db:
        db.execute("UPDATE store SET path = ?", (str(box.db.resolve()),))
        db.execute("UPDATE roots SET path = replace(path, ?, ?)", (facts["home"], str(box.home)))
    return facts


def assert_same_rows(box, release):
    assert_sound(box.db)
    for name, query in release["queries"].items():
        assert Counter(box.sql(query["sql"])) == Counter(map(tuple, query["rows"])), name


def test_this_release_has_a_store():
    assert __version__ in RELEASES


def test_a_new_store_has_what_the_migrations_make():
    assert new_store.PATH.read_text() == new_store.schema(), "run tests/new_store.py"


def test_its_schema_comes_out_as_a_new_stores(release, box):
    def schema(path):
        open_store(str(path)).close()
        with closing(sqlite3.connect(path)) as db:
            tables = "SELECT s.name, c.name, c.type FROM sqlite_schema AS s, pragma_table_xinfo(s.name) AS c"
            others = "SELECT name, type, sql FROM sqlite_schema WHERE type != 'table'"
            return set(db.execute(f"{tables} UNION ALL {others}"))

    assert schema(box.db) == schema(box.root / "new.db")


def test_its_rows_are_all_there_and_searchable(release, box):
    assert_same_rows(box, release)
    assert "Fix the 合計 in the cart" in [hit["snippet"] for hit in box.json("search", "合計", "--json")]


def test_the_import_that_upgrades_it_counts_the_sessions_that_it_has_afterward(release, box):
    with closing(open_to_change(str(box.db))) as db:
        # As with the subagents that only a newer reader finds.
        db.execute("DELETE FROM sessions WHERE session_id = (SELECT min(session_id) FROM sessions)")
        db.execute("UPDATE files SET reader_version = 0, missing = 1")
    done = box.run("import")
    assert f"holds {len(box.sql('SELECT 1 FROM sessions'))} sessions" in done.stdout
    assert f"Read {len(box.sql('SELECT 1 FROM files'))} archived files again" in done.stderr


@pytest.mark.parametrize("name", RELEASES)
def test_a_backup_of_it_answers_as_it_would_once_upgraded_and_is_not_changed(name, box):
    def answers(path):
        commands = (["report", "--since", "2000-01-01"], ["usage", "--by", "session"], ["sessions"])
        return [box.json(*command, "--json", "--db", path) for command in commands]

    backup, upgraded = box.root / "backup.db", box.root / "upgraded.db"
    for path in (backup, upgraded):
        path.write_bytes(unpacked(f"{name}.db"))
    box.run("rebuild", "--db", upgraded)
    assert all(expected := answers(upgraded)) and answers(backup) == expected
    assert backup.read_bytes() == unpacked(f"{name}.db")


def test_its_archive_gives_the_same_sessions_again(release, box):
    # Since 0.5.0 a patch is stored in the same form as any other edit.
    rewritten = {"*** Update File: a.py\n@@\n-old\n+new\n*** End Patch\n": "a.py\n@@\n-old\n+new"}
    before = [(id, rewritten.get(text, text)) for id, text in box.sql("SELECT session_id, text FROM events")]
    box.run("rebuild")
    assert_sound(box.db)
    assert before and Counter(box.sql("SELECT session_id, text FROM events")) == Counter(before)


def test_its_sessions_are_restored_byte_for_byte(release, box):
    folder, files = box.root / "restored", from_hex(release["files"])
    for session_id in box.column("SELECT session_id FROM transcripts WHERE kind = 'main' AND named_session = ''"):
        box.run("restore", session_id, "--to", folder)
    restored = {path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    transcripts = {path for path in files if "/projects/" in path or "/sessions/" in path or "/chats/" in path}
    assert transcripts and [path for path in transcripts if files[path] not in restored] == []
    assert bytes.fromhex(release["rewritten"]["data"]) in restored


def test_its_files_are_read_on_from_where_it_stopped_and_the_forgotten_stay_out(release, box):
    files = from_hex(release["files"])
    files |= {path: files[path] + ending.encode() for path, ending in release["endings"].items()}
    lay(box.home, files)
    box.run("import", "--db", clean := box.root / "clean.db")
    lay(box.home, from_hex(release["forgotten"]))
    box.run("import")
    assert_sound(box.db)
    tables = ("events", "tool_calls", "usage")
    assert [public_rows(box.db)[name] for name in tables] == [public_rows(clean)[name] for name in tables]
