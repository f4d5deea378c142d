"""`query`, and the store in a notebook."""

import csv
import io
import json
import sqlite3
from datetime import date

import pytest

import clawgs_store
from transcripts import Claude


@pytest.fixture(autouse=True)
def history(box):
    Claude(1).user("fix foo-bar").run("ls", "foo bar").save(box.home)


WRITES = [
    "DELETE FROM sessions",
    "CREATE TABLE mine (a)",
    "PRAGMA user_version = 99",
    "INSERT INTO events_fts (events_fts) VALUES ('delete-all')",
    "ATTACH 'other.db' AS other",
    "VACUUM INTO 'other.db'",
]


@pytest.mark.parametrize("sql", WRITES)
def test_query_writes_nowhere(box, sql):
    assert "only reads" in box.run("query", sql, status=1).stderr
    assert not (box.home / "other.db").exists()


def test_connect_writes_nowhere_even_with_its_guard_pragma_off(box, monkeypatch):
    monkeypatch.chdir(box.home)
    db = clawgs_store.connect()
    db.execute("PRAGMA query_only = OFF")
    for sql in WRITES:
        with pytest.raises(sqlite3.OperationalError, match=r"readonly|too many attached"):
            db.execute(sql)
    assert not (box.home / "other.db").exists() and db["sessions"].count == 1


def test_query_prints_a_table_or_json(box):
    sql = "SELECT agent, prompt_count AS n FROM sessions WHERE git_branch = :branch"
    assert box.run("query", sql, "-p", "branch", "main").stdout == "agent   n\nclaude  1\n"
    odd = "\ufeffSELECT 1 AS a, 2 AS a, x'ff' AS blob,\r\n1e999 AS huge, CAST(x'ff' AS TEXT) AS bad;\r\n"
    assert box.json("query", "-", "--json", input=odd) == [
        {"a": 1, "a_": 2, "blob": "ff", "huge": None, "bad": "\ufffd"}
    ]


def test_one_long_cell_is_whole_in_a_pipe_and_pads_no_other_row(box):
    lines = box.run("query", "SELECT hex(zeroblob(5000)) AS a, 1 AS b UNION ALL SELECT 'x', 2").stdout.splitlines()
    assert len(lines[1]) > 10_000 and len(lines[2]) < 200


def test_a_row_too_wide_for_the_terminal_is_shown_a_column_to_a_line(box):
    lines = box.run("query", "SELECT * FROM sessions", env={"COLUMNS": "80"}).stdout.splitlines()
    assert lines[1].split() == ["agent", "claude"]


def test_csv_keeps_formulas_inert_and_numbers_as_they_are(box):
    sql = """SELECT '=1+1' AS "@a", '+x', '-x', ' =x', char(13) || '=x', -5, 'a,' || char(10) || 'b', NULL"""
    header, row = csv.reader(io.StringIO(box.run("query", sql, "--csv").stdout))
    assert (header[0], row) == ("'@a", ["'=1+1", "'+x", "'-x", "' =x", "'=x", "-5", "a,\nb", ""])


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 1; SELECT 2", "one statement"),
        ("SELECT :a", "-p NAME VALUE"),
        ("SELECT * FROM nope", "sessions, events"),
    ],
)
def test_query_explains_an_error_in_one_line(box, sql, message):
    [line] = box.run("query", sql, status=1).stderr.splitlines()
    assert message in line


def test_connect_gives_a_current_database_with_our_functions(box):
    db = clawgs_store.connect()
    matching = "SELECT rowid FROM events_fts WHERE events_fts MATCH search_words(?)"
    assert [len(list(db.query(matching, [words]))) for words in ("foo-bar", "fix (", "", None)] == [2, 1, 0, 0]
    [row] = db.query(r"SELECT data(id) AS record FROM events WHERE text REGEXP '^fix \w+'")
    assert json.loads(row["record"])["message"]["content"] == "fix foo-bar"
    Claude(2).user("later").save(box.home)
    assert clawgs_store.connect(box.db)["sessions"].count == 2


def test_connect_makes_no_store_of_a_mistyped_path(box):
    with pytest.raises(clawgs_store.StoreError, match="there is no store"):
        clawgs_store.connect(box.root / "typo.db")
    assert not (box.root / "typo.db").exists()


def test_the_librarys_search_gives_the_commands_rows(box):
    rows = clawgs_store.search("foo bar")
    assert len(rows) == 2 and rows == box.json("search", "foo", "bar", "--json", "--full")
    narrowed = clawgs_store.search("foo bar", tool="Bash", until=date(2026, 3, 2), session="0", agent=["claude"])
    assert narrowed == rows[1:]


@pytest.mark.parametrize("slip", [{"agent": "claud"}, {"type": ["prompt"]}, {"mode": "word"}, {"order": "best"}])
def test_the_librarys_search_names_the_choices_after_a_slip(slip):
    with pytest.raises(ValueError, match=f"{next(iter(slip))} must be one of"):
        clawgs_store.search("foo", **slip)
