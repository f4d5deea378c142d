from datetime import UTC, date, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from clawgs_store import History
from transcripts import Claude, Codex

MARCH = ("--since", "2026-03")


def working(session, minutes):
    """Add a call that takes this long."""
    session.call("Bash", {"command": "make"})
    session.clock += timedelta(minutes=minutes)
    return session.result("done")


@pytest.fixture
def week(stored):
    cart = Claude(1, branch="cart").user("hi").say("Hello").user("Round the cart's total to cents")
    working(cart, 9).edit("/srv/shop/cart.py").user("push").user("yes, commit this")
    cart.run("git commit -am x", "[cart abc1234] Round totals").run("git commit --amend", "[cart def5678] Round totals")
    cart.run("cd /tmp/try && git commit -m init", "[main 1234abc] init")
    cart.run("gh pr create", "https://github.com/acme/shop/pull/12").say("Opened.")
    later = Claude(2, branch="cart", start="2026-03-03T09:00:00").user("Handle refunds the same way")
    later.call("TodoWrite", {"todos": [{"content": "Test refunds", "status": "pending"}]}).result("ok")
    later.run("pytest", "1 failed", 1).say("One fails.")
    question = Codex(3, start="2026-03-02T09:00:00").user("Why is checkout slow?")
    question.say("Great question!\n\n## Cause\n**Checkout** reads [each price](a.py) twice. Here is the detail:")
    ledger = working(Claude(4, cwd="/srv/ledger", start="2026-03-04T09:00:00").user("Export the ledger"), 3)
    return stored(cart, later, question, ledger.user("Now as a spreadsheet"))


def test_a_report_says_what_was_asked_and_what_came_of_it(week):
    shop, ledger = week.json("report", *MARCH, "--json")
    assert (shop["name"], shop["session_count"], ledger["name"]) == ("shop", 3, "ledger")
    cart, question = shop["work"]
    assert [request["text"] for request in cart["asked"]] == [
        "Round the cart's total to cents",
        "Handle refunds the same way",
    ]
    assert [commit["sha"] for commit in cart["commits"]] == ["def5678"]
    assert cart["pull_requests"] == ["https://github.com/acme/shop/pull/12"]
    assert cart["unfinished"] == ["Failed when last run: pytest", "Test refunds"]
    assert (question["answer"]["text"], question["unfinished"]) == ("Checkout reads each price twice.", [])
    assert ledger["work"][0]["unfinished"] == ["The last prompt has no answer"]
    text = week.run("report", *MARCH).stdout
    assert "commit  def5678 Round totals" in text
    assert "push" not in text


def test_time_in_parallel_counts_once_and_cost_is_that_of_usage(week):
    shop, ledger = week.json("report", *MARCH, "--json")
    cart, question = shop["work"]
    assert shop["active_seconds"] == cart["active_seconds"] > 9 * 60
    assert question["active_seconds"] > 0
    spent = sum(row["cost_usd"] for row in week.json("usage", *MARCH, "--json"))
    assert shop["cost_usd"] + ledger["cost_usd"] == pytest.approx(spent)


def test_only_what_happened_in_the_period_is_reported(stored):
    session = Claude(start="2026-03-02T23:54:00").user("Round the totals").run("git commit", "[main abc1234] Round")
    working(session, 9).user("Now fix the tax rates").run("git commit", "[main def5678] Tax").say("Fixed")
    box = stored(session)
    first, second = (
        box.json("report", "--since", day, "--until", day, "--json")[0]["work"][0]
        for day in ("2026-03-02", "2026-03-03")
    )
    assert [
        (item["asked"][0]["text"], [commit["subject"] for commit in item["commits"]]) for item in (first, second)
    ] == [
        ("Round the totals", ["Round"]),
        ("Now fix the tax rates", ["Tax"]),
    ]
    assert [first["active_seconds"] + second["active_seconds"]] == box.column("SELECT active_seconds FROM sessions")
    with History() as history:
        assert history.active_days() == {
            date(2026, 3, 2): first["active_seconds"],
            date(2026, 3, 3): second["active_seconds"],
        }
    [tokyo] = box.json("report", "--since", "2026-03-03", "--json", env={"TZ": "Asia/Tokyo"})
    assert len(tokyo["work"][0]["commits"]) == 2


def test_by_default_it_starts_at_the_last_day_with_work(stored):
    def days_ago(days):
        start = f"{datetime.now(UTC) - timedelta(days):%Y-%m-%dT00:00:00}"
        return Claude(days + 1, start=start).user(f"Fix bug {days} in billing").say("Done")

    [shop] = stored(days_ago(0), days_ago(3), days_ago(4)).json("report", "--json")
    assert {item["asked"][0]["text"] for item in shop["work"]} == {"Fix bug 0 in billing", "Fix bug 3 in billing"}


def test_items_beyond_the_limit_are_summed_up(week):
    shop, ledger = week.json("report", *MARCH, "-n", "1", "--json")
    assert (len(shop["work"]), shop["more"]["titles"], shop["session_count"]) == (1, ["Why is checkout slow?"], 3)
    assert (ledger["work"], ledger["more"]["count"]) == ([], 1)


def test_a_period_with_no_work_is_empty_and_says_so(week):
    done = week.run("report", "--since", "2026-04", "--json")
    assert done.stdout == "[]\n"
    assert "The history runs from 2026-03-02" in done.stderr


def test_markup_and_escapes_stay_text(stored):
    trap = "# <img src=x> ![a](http://x/y) **bold** \x1b]0;title\x07\x1b[2J --help"
    session = (
        Claude(cwd="/srv/<b>*shop*\x1b[2J", branch=trap).user(trap).edit(f"/srv/{trap}").say(trap).user(trap + "?")
    )
    other = Claude(2).user(trap).run("git commit", f"[main abc1234] {trap}")
    box = stored(session, other)
    markdown = box.run("report", *MARCH, "--markdown").stdout
    assert "\x1b" not in markdown + box.run("report", *MARCH).stdout
    html = MarkdownIt().render(markdown)
    assert "# &lt;img src=x&gt; ![a](http://x/y) **bold** --help" in html
    assert [html.count(tag) for tag in ("<img", "<b>", "<em>", "<a ", "<h1>", "<strong>")] == [0, 0, 0, 0, 1, 2]
