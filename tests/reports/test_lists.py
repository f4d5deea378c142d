from datetime import date

import pytest

from clawgs_store import History
from clawgs_store.errors import BadValue
from clawgs_store.utils.times import named_days, parse_when
from transcripts import Claude, Codex

SHA = "abc1234" + "f" * 33


@pytest.fixture
def box_with_work(stored):
    cart = Claude(1, branch="--cart").user("Fix the cart").say("Looking")
    cart.branch = "main"
    cart.run("gh pr create", "https://github.com/acme/shop/pull/12")
    helper = Claude(1, subagent="a1").user("Commit it").run("git commit -am x", "[main abc1234] Fix")
    tax = Codex(2, start="2026-03-03T09:00:00").user("Fix the tax")
    tax.run("gh pr create", "https://github.com/acme/shop/pull/112").say("Opened")
    return stored(cart, helper, tax)


@pytest.mark.parametrize(
    ("option", "titles"),
    [
        (f"--commit={SHA}", ["Fix the cart"]),
        ("--commit=ABC1", ["Fix the cart"]),
        ("--commit=bc12", []),
        ("--pr=12", ["Fix the cart"]),
        ("--pr=#112", ["Fix the tax"]),
        ("--pr=https://github.com/Acme/shop/pull/12/files", ["Fix the cart"]),
        ("--pr=github.com/acme/other/pull/12", []),
        ("--branch=--cart", ["Fix the cart"]),
        ("--branch=%", []),
        ("--host=elsewhere", []),
    ],
)
def test_options_choose_sessions(box_with_work, option, titles):
    assert [row["title"] for row in box_with_work.json("sessions", option, "--json")] == titles


@pytest.mark.parametrize("option", ["--commit=HEAD", "--commit=", "--pr=%"])
def test_a_bad_commit_or_pull_request_is_one_line(box_with_work, option):
    assert len(box_with_work.run("sessions", option, status=2).stderr.splitlines()) == 1


def test_a_list_has_time_and_cost_and_names_the_host_only_among_several(box_with_work):
    box = box_with_work
    listed = {row["session_id"]: row["cost_usd"] for row in box.json("sessions", "--json")}
    assert listed == pytest.approx(
        {row["session_id"]: row["cost_usd"] for row in box.json("usage", "--by=session", "--json")}
    )
    assert sum(row["cost_usd"] for row in box.json("sessions", "--all", "--json")) == pytest.approx(
        sum(listed.values())
    )
    text = box.run("sessions").stdout
    assert " min · <$0.01" in text
    assert " · on " not in text
    with History() as history, history.db.writing():
        history.db.execute("UPDATE sessions SET host = 'laptop' WHERE agent = 'codex'")
    text = box.run("sessions", "--host", "Laptop").stdout
    assert " · on laptop" in text
    assert "cart" not in text


def test_last_is_the_latest_session(box_with_work):
    assert "Fix the tax" in box_with_work.run("show", "last").stdout


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("monday", "01-05", "01-05"),
        ("wed", "01-07", "01-07"),
        ("thursday", "01-01", "01-01"),
        ("this week", "01-05", "01-11"),
        ("this month", "01-01", "01-31"),
        ("last wednesday", "12-31", "12-31"),
        ("last week", "12-29", "01-04"),
        ("last month", "12-01", "12-31"),
    ],
)
def test_named_days_on_a_wednesday(words, first, last):
    assert [f"{day:%m-%d}" for day in named_days(words, date(2026, 1, 7))] == [first, last]


def test_named_periods_meet_and_spans_may_be_spelled_out():
    assert parse_when(" Last  Week", end=True) == parse_when("monday")
    assert parse_when("3 days ago")[:10] == parse_when("3d")[:10]
    assert parse_when("2 months")[:10] == parse_when("60d")[:10]


def test_a_canned_query_runs_by_name(box_with_work):
    [row] = box_with_work.json("query", "commit_session", "-p", "commit", SHA, "--json")
    assert row["subject"] == "Fix"
    assert "commit_session" in box_with_work.run("query", "--list").stdout
    assert "commit_session" in box_with_work.run("query", "no_such", status=2).stderr
    with History() as history:
        for params, words in (({}, "needs `-p commit"), ({"sha": SHA}, "no parameter 'sha'")):
            with pytest.raises(BadValue, match=words):
                history.query("commit_session", params)
        for query in history.canned_queries():
            for reader in (history, history.masked()):
                answer = reader.query(
                    query.name, {name: "today" if name == "day" else "cart" for name in query.parameters}
                )
                assert all(len(row) == len(answer.columns) for row in answer.rows)
            reader.db.close()
