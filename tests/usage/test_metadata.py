"""metadata.yml, in a Datasette with no plugin and none of our SQL functions."""

import re
import runpy
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest
import yaml

from clawgs_store.db.connection import open_store
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.sources import roots
from clawgs_store.sources.locations import agents_sources
from clawgs_store.system.shipped import shipped_path
from sandbox import eventually
from transcripts import Claude, Codex

METADATA = yaml.safe_load(Path(shipped_path("metadata.yml")).read_text())["databases"]["clawgs"]
PUBLIC = {name: table for name, table in METADATA["tables"].items() if not table.get("hidden")}
CART, BLOG, TIDY = (Claude(number).id for number in (1, 2, 3))
HELPER = "agent-a1-00000001"
REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def history():
    """Every Claude response costs a dollar."""

    class Dear(Claude):
        def assistant(self, *blocks, **options):
            return super().assistant(*blocks, **options | {"usage": {"input_tokens": 1_000_000}})

    cart = Dear(1, model="claude-haiku-4-5", branch="cart").user("Fix the cart's rounding")
    cart.call("Read", {"file_path": "/srv/shop/src/cart.py"}).result("total = 1.10")
    cart.run("pytest", "1 failed", code=1).run("pytest", "rounding failed", code=1)
    for _ in range(3):
        cart.call("Bash", {"command": "rm -r data"}).wait(900).result(REJECTED + "Keep it", error=True)
    cart.edit("/srv/shop/src/cart.py").edit("/srv/shop/src/cart.py")
    helper = Dear(1, subagent="a1", model="claude-haiku-4-5", branch="cart", start=cart.clock.isoformat())
    helper.user("Help").edit("/srv/shop/src/tax.py")
    cart.wait(60).call("Bash", {"command": "pytest"}).wait(29).result("2 passed")
    cart.run("git commit -am Round", "[cart abc1234] Round to cents").edit("/srv/shop/README.md")
    blog = Codex(2, model="small-1", cwd="/srv/blog", start="2026-03-03T23:30:00").user("Publish the post")
    blog.edit("src/minicart.py").run("npm test", "1 failed", code=1).run("npm test", "ok").say("Done")
    tidy = Dear(3, model="claude-haiku-4-5", cwd="/srv/shop/.worktrees/tidy", start="2026-03-04T09:00:00")
    tidy.user("Tidy up").edit(f"{tidy.cwd}/src/cart.py").run("git commit -am Tidy", "[main 99ff001] Tidy")
    return [cart, helper, blog, tidy]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    home = tmp_path_factory.mktemp("known")
    for transcript in history():
        transcript.save(home)
    with closing(open_store(str(home / "clawgs.db"))) as db:
        catch_up(db, roots.follow(db, agents_sources({"HOME": str(home)})))
    return home / "clawgs.db"


def test_every_table_view_and_public_column_is_described_or_hidden(store):
    with closing(sqlite3.connect(store)) as db:
        query = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB '*_fts_*'"
        assert {name for (name,) in db.execute(query)} == set(METADATA["tables"])
        for name, table in PUBLIC.items():
            assert {column[1] for column in db.execute(f"PRAGMA table_info({name})")} == set(table["columns"]), name
            assert all(text.endswith(".") for text in (table["description"], *table["columns"].values())), name


@pytest.mark.parametrize("name", ["events", "tool_calls", "usage"])
def test_the_first_page_of_a_large_table_needs_no_sort(store, name):
    order = PUBLIC[name].get("sort_desc") or PUBLIC[name].get("sort")
    with closing(sqlite3.connect(store)) as db:
        plan = db.execute(f"EXPLAIN QUERY PLAN SELECT * FROM {name} {f'ORDER BY {order}' if order else ''} LIMIT 50")
        assert not [step for *_, step in plan if "FOR ORDER BY" in step]


def test_the_schema_page_is_current():
    script = runpy.run_path(shipped_path("docs/make_schema.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run docs/make_schema.py"


# Each query's parameters, some of its columns, and their values. `event` is the start of the linked event's text.
ANSWERS = [
    (
        "search_text",
        {"words": ' failed  "rounding'},
        "session_id snippet",
        [(CART, "Exit code 1\n«rounding» «failed»")],
    ),
    ("search_text", {"words": ""}, "session_id", []),
    (
        "file_sessions",
        {"path": "cart.py"},
        "session_id edits reads event",
        [(TIDY, 1, 0, "/srv/shop/.worktrees/tidy/src/cart.py"), (CART, 2, 1, "/srv/shop/src/cart.py")],
    ),
    ("file_sessions", {"path": "/srv/blog/src/minicart.py"}, "session_id edits", [(BLOG, 1)]),
    ("commit_session", {"commit": "ABC1234" + "0" * 33}, "session_id event", [(CART, "git commit -am Round")]),
    ("commit_session", {"commit": "tidy"}, "session_id sha", [(TIDY, "99ff001")]),
    (
        "find_command",
        {"text": "TEST"},
        "command runs session_id event",
        [("npm test", 1, BLOG, "npm test"), ("pytest", 1, CART, "pytest")],
    ),
    (
        "prompts_on_day",
        {"day": "2026-03-04"},
        "local_time session_id event",
        [("05:00:04", BLOG, "Publish the post"), ("14:30:01", TIDY, "Tidy up")],
    ),
    (
        "failing_commands",
        {},
        "command failures runs session_id outcome",
        [("pytest", 2, 3, CART, "failed"), ("npm test", 1, 2, BLOG, "failed")],
    ),
    ("rejections", {}, "request reason session_id outcome", [("rm -r data", "Keep it", CART, "rejected")] * 3),
    (
        "unfinished_edits",
        {},
        "relative_path tested committed session_id",
        [("src/cart.py", 0, 1, TIDY), ("src/minicart.py", 1, 0, BLOG), ("README.md", 0, 0, CART)],
    ),
    (
        "most_edited_files",
        {},
        "relative_path edits sessions session_id",
        [
            ("src/cart.py", 3, 2, TIDY),
            ("src/minicart.py", 1, 1, BLOG),
            ("README.md", 1, 1, CART),
            ("src/tax.py", 1, 1, HELPER),
        ],
    ),
    (
        "slowest_tools",
        {"first": 1},
        "tool_name calls mean_seconds longest_seconds event",
        [("Bash", 5, 6.8, 30, "pytest")],
    ),
    (
        "branch_costs",
        {},
        "project git_branch cost_usd unpriced_responses sessions session_id",
        [
            ("/srv/shop", "cart", 12, 0, 1, CART),
            ("/srv/shop", "main", 2, 0, 1, TIDY),
            ("/srv/blog", "main", None, 1, 1, BLOG),
        ],
    ),
    ("session_costs", {}, "session_id cost_usd unpriced_responses", [(CART, 12, 0), (TIDY, 2, 0), (BLOG, None, 1)]),
]


@pytest.mark.parametrize(("name", "values", "columns", "expected"), ANSWERS, ids=[each[0] for each in ANSWERS])
def test_a_canned_query_gives_the_right_answer(store, monkeypatch, name, values, columns, expected):
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    time.tzset()
    with closing(sqlite3.connect(store)) as db:
        db.row_factory = sqlite3.Row
        rows = [dict(row) for row in db.execute(METADATA["queries"][name]["sql"], values)][: values.get("first")]
        for row in rows:
            if "event_id" in row:
                row |= db.execute(
                    """SELECT text, outcome FROM events LEFT JOIN tool_calls ON event_id = id
                    WHERE id = :event_id AND events.session_id = :session_id""",
                    row,
                ).fetchone()
                row["event"] = row["text"].partition("\n")[0]
    assert [tuple(row[column] for column in columns.split()) for row in rows] == expected


def test_every_canned_query_has_a_known_answer():
    assert {name for name, *_ in ANSWERS} == set(METADATA["queries"])


@pytest.fixture
def datasette(box, store, monkeypatch):
    # A socket's whole path may be too long.
    monkeypatch.chdir(box.root)
    path = "datasette.sock"
    command = [sys.executable, "-m", "datasette", store, "-m", shipped_path("metadata.yml"), "--uds", path]
    box.processes.append(subprocess.Popen(command, env=box.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    eventually(Path(path).exists)
    transport = httpx.HTTPTransport(uds=path, retries=5)
    with httpx.Client(transport=transport, base_url="http://localhost", timeout=60) as client:
        yield client


def test_plain_datasette_lists_what_is_public_and_serves_each_page(datasette):
    listed = set(re.findall(r'href="/clawgs/(\w+)"', datasette.get("/clawgs").text))
    assert listed == {*PUBLIC, *METADATA["queries"]}
    for name in listed:
        page = datasette.get(f"/clawgs/{name}")
        assert page.status_code == 200, name
        assert "message-error" not in page.text, name
    found = datasette.get("/clawgs/events.json?_search=rounding&_shape=array").json()
    assert [event["event_type"] for event in found] == ["user_message", "tool_result"]
    touched = datasette.get("/clawgs/file_sessions.json?path=tax.py&_shape=array").json()
    assert [row["session_id"] for row in touched] == [HELPER]
