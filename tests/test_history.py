"""`History` and `connect()`, and that the terminal gives what they do."""

import io
import json
import re
import sqlite3
from contextlib import closing

import pytest

import clawgs_store
from clawgs_store import ClawgsError, History, UnknownEvent
from clawgs_store.web.pages import session as session_page
from clawgs_store.web.visit import Importing, Visit
from transcripts import Claude, Gemini, write

REJECTION = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nKeep the build"


@pytest.fixture
def history(box, stored):
    """Twenty sessions, of which the first has an edit and a call that the person rejected."""
    first = Claude(1).user("Fix the walrus").edit("/srv/shop/cart.py").say("Fixed 合計金額")
    first.call("Bash", {"command": "rm -r build"}).result(REJECTION, True).say("Kept")
    others = [Claude(number, start=f"2026-04-{number:02}T09:00:00").user("Feed the walrus") for number in range(2, 21)]
    for transcript in others:
        transcript.save(box.home)
    stored(first)
    with History() as history:
        yield history


@pytest.fixture
def db(history):
    with closing(clawgs_store.connect()) as db:
        yield db


def test_a_limit_of_zero_means_all_everywhere(box, history):
    assert len(history.search("walrus").sessions) == 10
    for limit in (0, None):
        assert len(history.search("walrus", limit=limit).sessions) == 20
        assert len(history.sessions(limit=limit).sessions) == 20
        assert len(clawgs_store.search("walrus", limit=limit)) == 20
    assert len(box.json("search", "walrus", "-n", "0", "--json")) == 20
    assert box.run("sessions", "-n", "0").stdout.count("the walrus") == 20
    assert len(box.json("show", "00000001", "-n", "0", "--json")) == 7
    assert len(box.json("show", "00000001", "--outline", "-n", "0", "--json")) == 1
    with pytest.raises(ValueError, match="a limit must be 0"):
        history.sessions(limit=-1)


def test_the_commands_print_what_history_returns(box, history):
    narrowing, options = {"project": "shop", "since": "2026-03"}, ("--project", "shop", "--since", "2026-03", "--json")
    assert history.sessions(**narrowing).sessions == box.json("sessions", *options) != []
    assert history.usage(**narrowing).by("model") == box.json("usage", "--by", "model", *options) != []
    assert list(history.conversation("00000001").events()) == box.json("show", "00000001", "--json") != []
    columns, rows = history.query("SELECT count(*) AS n FROM sessions WHERE agent = :agent", {"agent": "claude"})
    assert (columns, list(rows)) == (["n"], [(20,)])


@pytest.mark.parametrize(
    ("moment", "count"),
    [
        ("SELECT min(started_at) FROM sessions", lambda history, **when: history.sessions(**when).total),
        ("SELECT timestamp FROM file_edits", lambda history, **when: history.sessions(file="cart.py", **when).total),
        ("SELECT min(timestamp) FROM usage", lambda history, **when: history.usage(**when).total()["responses"]),
        (
            "SELECT timestamp FROM events WHERE text = 'Kept'",
            lambda history, **when: history.search('"Kept"', **when).hit_count,
        ),
    ],
    ids=["sessions", "edits", "usage", "search"],
)
def test_until_leaves_out_its_own_moment_and_since_includes_it(box, history, moment, count):
    [at] = box.column(moment)
    just_after = at.replace(".000Z", ".001Z")
    assert (count(history, until=at), count(history, until=just_after)) == (0, 1)
    assert count(history, since=at, until=just_after) == 1


@pytest.mark.parametrize(
    "read", [History.sessions, History.usage, lambda history, **narrowing: history.hits("walrus", **narrowing)]
)
def test_an_empty_result_says_why_and_a_bad_filter_is_refused(history, read):
    assert read(history, project="shop").notes == []
    assert read(history, project="blog").notes == ["No project matches 'blog'. The latest are: shop."]
    assert "You asked for 2030-01-01 00:00 to now" in read(history, since="2030-01").notes[0]
    for slip in ({"agent": "claud"}, {"since": "soon"}, {"projects": "shop"}):
        with pytest.raises(ValueError, match=r"must be one of|is not a date"):
            read(history, **slip)


def test_a_rejection_is_the_persons_in_the_terminal_and_in_markdown(box, history):
    assert "\nyou (rejection)" in box.run("show", "00000001").stdout
    output = io.BytesIO()
    assert history.export("00000001", output) == ["Masked 0 secrets."]
    *_, rejection, answer = output.getvalue().decode().split("## ")
    assert rejection.startswith("User · ") and rejection.endswith("\n\n*Rejected Bash*\n\nKeep the build\n\n")
    assert answer.startswith("Agent · ")


def test_a_turn_that_the_agent_removed_from_its_file_is_marked_everywhere(box):
    session = Gemini().user("Keep").say("Kept")
    short = session.as_document()
    for path, data in (session.user("Drop").say("Dropped").as_document(), short):
        write(box.home / path, data)
        box.run("import")
    assert re.findall(r"(\w+) \(removed\)", box.run("show", session.id).stdout) == ["you", "agent"]
    assert re.findall(r"\(removed\)  (\w+)", box.run("show", session.id, "--outline").stdout) == ["Drop"]
    headings = re.findall("## (.*) ·", box.run("export", session.id).stdout)
    assert headings == ["User", "Agent", "User, removed", "Agent, removed"]
    [exported] = box.json("export", session.id, "--format", "json")["sessions"]
    assert [event["text"] for event in exported["events"] if event["removed"] is True] == ["Drop", "Dropped"]
    with History() as history:
        page = session_page.session(Visit(history, "/", {}, Importing()), session.id)
    assert (page.count(">removed</span>"), page.count(' abandoned"')) == (2, 2)


def test_an_event_of_a_forgotten_session_is_reported_as_gone(box, history):
    [event_id] = box.column("SELECT id FROM events WHERE text = 'Kept'")
    assert history.event(event_id)["text"] == json.loads(history.source(event_id))["message"]["content"][0]["text"]
    box.run("forget", "00000001", "--yes")
    other = history.conversation("00000002")
    for read in (history.event, history.source, other.page, other.last_page):
        with pytest.raises(UnknownEvent, match=f"event {event_id} is gone"):
            read(event_id)
    for args in ([event_id], ["00000002", "--around", event_id], ["00000002", "--from", event_id]):
        done = box.run("show", *map(str, args), status=1)
        assert done.stderr.startswith(f"error: event {event_id} is gone") and not done.stdout


def test_an_id_beside_a_sessions_events_does_not_show_its_neighbours(box, history):
    [event_id] = box.column("SELECT id FROM events WHERE text = 'Kept'")
    assert "is gone" in box.run("show", "00000001", "--around", str(event_id + 400), status=1).stderr
    with pytest.raises(ClawgsError, match="is not in this session"):
        history.conversation("00000002").page(event_id)


def test_events_are_searched_as_a_sqlite_utils_table_is(db):
    events = db["events"]
    assert len(list(events.search("walrus"))) == 20
    assert list(events.search("fix AND walrus")) == list(events.rows_where("text = ?", ["Fix the walrus"])) != []
    latest = events.search("walrus", columns=["timestamp"], order_by="timestamp DESC", limit=2, offset=1)
    assert [row["timestamp"][:10] for row in latest] == ["2026-04-19", "2026-04-18"]
    [row] = events.search("build", where="speaker = :who", where_args={"who": "person"}, include_rank=True)
    assert row["text"] == "Keep the build" and row["rank"] < 0
    assert [row["tool_name"] for row in events.search("rm -r", quote=True)] == ["Bash"]
    assert [row["text"] for row in events.search("金額")] == ["Fixed 合計金額"]


@pytest.mark.parametrize("name", ["sessions", "events", "all_events", "tool_calls", "file_edits", "snapshots"])
def test_a_row_is_got_by_its_key(db, name):
    from sqlite_utils.db import NotFoundError  # It loads pandas, which only this worker needs.

    table = db.table(name)
    keyed = dict(db[name].pks_and_rows_where())
    assert len(keyed) == table.count > 0
    assert all(table.get(key) == row for key, row in keyed.items())
    with pytest.raises(NotFoundError):
        table.get(["nope"] * len(table.pks))


def test_connect_lists_every_view_and_changes_nothing(db):
    assert {"events", "usage"} <= {view.name for view in db.views if view.columns}
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        db["sessions"].delete_where()
