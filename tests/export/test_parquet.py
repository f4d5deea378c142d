"""Every worker collects this file, so Arrow, DuckDB and the pandas that they load are imported where they are used."""

import json
import sys
from collections import Counter
from contextlib import closing
from datetime import datetime

import pytest
from click.testing import CliRunner

from clawgs_store.cli.export import command
from clawgs_store.errors import ClawgsError
from clawgs_store.export.columns import TABLES
from clawgs_store.export.masker import Masker
from clawgs_store.utils.times import stamp
from histories import lay, tangled
from rows import take_in
from transcripts import Claude, Codex, Pi

MODULE = "clawgs_store.export.parquet"
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def out(box):
    return box.root / "out"


@pytest.fixture
def history(box):
    lay(box.home, tangled())
    Pi(20, start="2026-04-30T23:59:56").user("April").say("Still").say("May").save(box.home)
    Claude(21, model="unheard-of").user("When?", timestamp=None).say("Never", timestamp=None).save(box.home)
    Claude(22).user("Open it").run("gh pr create", "https://github.com/a/b/pull/1").save(box.home)
    window = {"used_percent": 12.5, "window_minutes": 300, "resets_at": 1772460000}
    Codex(23).user("Go").event("token_count", rate_limits={"primary": window}).save(box.home)
    take_in()


def export(folder, *args):
    arguments = ["--format", "parquet", "-o", str(folder), *args]
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def read(folder, table):
    import pyarrow.dataset

    return pyarrow.dataset.dataset(folder / table).to_table()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_value_of_every_table_comes_out_as_it_is_stored(box, history, out, monkeypatch):
    monkeypatch.setattr(f"{MODULE}.BATCH_ROWS", 7)
    export(out)
    [store_id] = box.column("SELECT id FROM store")
    for table in TABLES:
        rows = [
            tuple(stamp(value) if isinstance(value, datetime) else value for value in row.values())
            for row in read(out, table).to_pylist()
        ]
        assert rows and Counter(rows) == Counter(box.sql(f"SELECT *, ? FROM {table}", store_id)), table
        assert json.loads((out / "_export.json").read_text())["rows"][table] == len(rows)
    assert sorted(path.name for path in (out / "usage").iterdir()) == [
        f"month={month}" for month in ("2026-03", "2026-04", "2026-05", "unknown")
    ]
    assert {path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")]} == {0}


def test_duckdb_finds_the_same_usage_as_sqlite(box, history, out):
    import duckdb

    export(out)
    totals = """SELECT agent, model, {month}, count(*), sum(input_tokens), sum(cache_read_tokens),
        sum(cache_write_tokens), sum(cache_write_1h_tokens), sum(output_tokens), round(sum(cost_usd), 9)
        FROM {usage} AS u JOIN {sessions} AS s USING (session_id) GROUP BY 1, 2, 3"""
    expected = box.sql(totals.format(month="substr(timestamp, 1, 7)", usage="usage", sessions="sessions"))
    files = {table: f"'{out}/{table}/*/*.parquet'" for table in ("usage", "sessions")}
    with closing(duckdb.connect()) as db:
        assert set(db.execute(totals.format(month="nullif(u.month, 'unknown')", **files)).fetchall()) == set(expected)
        types = dict(row[:2] for row in db.execute(f"DESCRIBE FROM {files['usage']}").fetchall())
    assert {row[0] for row in expected} >= {"claude", "codex", "pi"}
    assert {bool(row[-1]) for row in expected} == {True, False}
    assert [types[name] for name in ("timestamp", "output_tokens", "cost_usd")] == [
        "TIMESTAMP WITH TIME ZONE",
        "BIGINT",
        "DOUBLE",
    ]


def test_an_empty_store_gives_tables_that_can_be_queried(out):
    export(out)
    assert [read(out, table).num_rows for table in TABLES] == [0] * len(TABLES)
    assert read(out, "tool_calls").schema.field("is_error").type == "bool"


def test_no_column_holds_a_secret_even_where_the_store_cut_it_short(stored, out):
    def at(offset):
        return "a " * (offset // 2) + KEY + " and more"

    sessions = [
        Claude(offset).user(at(offset)).run(at(offset), at(offset)).say(at(offset) + "?")
        for offset in range(60, 300, 10)
    ]
    named = Claude(1, cwd=f"/srv/{KEY}", branch=KEY).user("Go").edit(f"/{KEY}")
    named.run("git commit", f"[main abc1234] {KEY}")
    box = stored(named)
    for session in sessions:
        session.save(box.home)
    said = export(out).stderr
    everything = {table: str(read(out, table).to_pylist()) for table in TABLES}
    assert [table for table, text in everything.items() if "ghp_a" in text] == []
    count = json.loads((out / "_export.json").read_text())["masked_secrets"]
    assert said == f"Masked {count:,} secrets.\n" and count >= 4 * len(sessions)
    export(out, "--force", "--no-mask")
    assert KEY in str(read(out, "commits").to_pylist())


def test_a_project_a_session_and_tables_can_be_chosen(stored, out):
    stored(Claude(1).user("A").say("B"), Claude(1, subagent="a").say("C"), Codex(2, cwd="/srv/blog").user("D").say("E"))
    export(out, "--project", "blog", "--table", "events")
    assert read(out, "events")["text"].to_pylist() == ["D", "E"]
    export(out, Claude(1).id, "--table", "usage", "--force")
    assert read(out, "usage").num_rows == 2
    assert sorted(path.name for path in out.iterdir()) == ["_export.json", "usage"]
    for typed in ("nowhere", ""):
        with pytest.raises(ClawgsError, match="no session belongs"):
            export(out, "--project", typed, "--force")


def test_nothing_but_an_earlier_export_is_replaced_and_only_when_asked(stored, out):
    box = stored(Claude().user("Hi").say("Yes"))
    export(out)
    (out / "usage/theirs.parquet").write_text("A colleague's")
    before = contents(out), contents(box.home)
    for args, words in [([out], "--force"), ([out, "--force"], "theirs"), ([box.home, "--force"], "not empty")]:
        with pytest.raises(ClawgsError, match=words):
            export(*args)
    assert (contents(out), contents(box.home)) == before


def test_a_failed_export_leaves_the_earlier_one_or_nothing(stored, out, monkeypatch):
    box = stored(Claude().user("Hi").say("Yes"))
    export(out)
    before, mask_row = contents(out), Masker.row

    def fail_at_usage(masker, row):
        if "cost_usd" in dict(row):
            raise ClawgsError("cut off")
        return mask_row(masker, row)

    monkeypatch.setattr(Masker, "row", fail_at_usage)
    for folder in (out, box.root / "new"):
        with pytest.raises(ClawgsError, match="cut off"):
            export(folder, "--force")
    assert contents(out) == before and not (box.root / "new").exists()


def test_long_texts_end_a_batch_early(stored, out, monkeypatch):
    import pyarrow.parquet

    stored(Claude().user("word " * 30).say("word " * 30).user("word " * 30))
    monkeypatch.setattr(f"{MODULE}.BATCH_CHARACTERS", 100)
    export(out, "--table", "events")
    [file] = out.rglob("*.parquet")
    assert pyarrow.parquet.read_metadata(file).num_row_groups == 3


def test_without_pyarrow_it_says_what_to_install(out, monkeypatch):
    monkeypatch.delitem(sys.modules, MODULE, raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ClawgsError, match=r"install clawgs-store again as '\.\[parquet\]'"):
        export(out)
    assert not out.exists()
