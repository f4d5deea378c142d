"""What the pages hold, without a browser."""

import html
import re
import shutil
import time
from contextlib import closing

import pytest

from clawgs_store import History
from clawgs_store.db.connection import open_read_only
from clawgs_store.demo.transcripts import Claude, Codex, session_id
from clawgs_store.reports.usage import GROUPINGS
from clawgs_store.utils.text import project_names
from clawgs_store.web import assets, markup, plugin
from clawgs_store.web.pages import home, search, session, usage
from clawgs_store.web.visit import Importing, Visit
from transcripts import Pi

CART, LONG = (f"/session/{session_id(number)}" for number in (1, 2))


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


@pytest.fixture
def shown(box):
    """A page of the test's own store, with no server."""

    def show(page, /, *parts, importing=None, on_step=None, **args):
        with closing(open_read_only(str(box.db))) as db:
            db.set_progress_handler(on_step, 1)
            return page(Visit(History(db), "/", args, importing or Importing(is_first=False)), *parts)

    return show


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/session/nope", 404, "no session id starts with"),
        ("/session/0000000", 404, "several session ids"),
        ("/event/5", 404, "event 5 is gone"),
        ("/event/9999999999999999999", 404, "is gone"),
        (f"{CART}?at=x", 400, "at must be a whole number"),
        (f"{CART}?at=5", 200, "Event 5 is gone"),
        (f"{CART}?from=5", 404, "event 5 is gone"),
        ("/sessions?project=blog", 200, "No project matches 'blog'"),
        ("/sessions?agent=x", 400, "agent must be one of"),
        (f"{CART}?view=x", 400, "view must be one of all, turns"),
        (f"{CART}?find=%22%00", 200, "0 hits"),
        (f"{CART}?find=(&mode=regex", 400, "is not a regular expression"),
        ("/clawgs.download?_as=csv", 400, "Name a table or a query"),
        ("/search?q=(&mode=regex", 200, "is not a regular expression"),
        ("/search?q=pel.can&mode=regex", 200, "2 hits in 2 sessions"),
        ("/search?q=elica", 200, "scan for a substring"),
        ("/search?q=%22a+AND+(%00", 200, "hit"),
        ("/search?q=cart&since=soon", 200, "is not a date or a span"),
        ("/search?q=pelican&type=user_message", 200, "1 hit in 1 session"),
        ("/search?q=cart&page=999999999999", 200, "Previous"),
        (f"/usage?view=waste&all=1&kind=lost_cache&page={'9' * 18}", 200, "Previous"),
        pytest.param(f"/clawgs/events?_search={'a' * 2001}", 400, "at most 2,000 characters", id="a long search"),
        ("/sessions?file=bird.py", 200, "1 edit of this file"),
        ("/usage?since=soon", 400, "is not a date or a span"),
        ("/usage?all=1", 200, "No price is known for <script>"),
        *((f"/usage?all=1&by={by}&stack=project", 200, f"By {by}") for by in GROUPINGS),
    ],
)
def test_an_address_gets_its_answer_or_a_clear_reason(site, path, status, words):
    answer = site.get(path)
    assert answer.status_code == status
    assert words in text_of(answer.text)


def test_the_latest_order_is_by_date(site):
    titles = re.findall(r"<h3><a [^>]*>([^<]*)", site.get("/search?q=pelican&order=date").text)
    assert titles == ["Why is the pelican slow?", "Fix the cart total"]


def test_an_event_shows_the_records_of_its_call_and_result(site):
    page = text_of(site.get(f"/event/{site.event('AssertionError')}").text)
    assert re.search(r'"type" : "tool_use".*"type" : "tool_result"', page)


def test_a_subagents_event_opens_in_the_subagent(site):
    event = site.event("An ibex.")
    (subagent,) = site.box.column("SELECT session_id FROM sessions WHERE parent_session_id = ?", session_id(1))
    by_pattern = f"?at={event}&find=ib.x&mode=regex"
    assert site.get(CART + by_pattern).headers["location"] == f"/session/{subagent}{by_pattern}"
    assert site.get(f"{CART}?at={event}").headers["location"] == f"/session/{subagent}?at={event}"


def test_datasette_has_our_functions(site):
    answer = site.get(f"/clawgs.json?sql=select+data({site.event('Fix the cart')})+->>+'cwd'&_shape=arrayfirst")
    assert answer.json() == ["/srv/shop"]


def test_a_long_session_opens_with_no_more_work_than_a_short_one(stored, shown):
    def work(number, **args):
        steps = []
        shown(session.session, session_id(number), on_step=lambda: steps.append(1), **args)
        return len(steps)

    transcripts = [Claude(1), Claude(2)]
    for transcript, turns in zip(transcripts, (80, 800), strict=True):
        for turn in range(turns):
            transcript.user(f"Prompt {turn}").run("make", "done").say("Done.")
    stored(*transcripts)
    assert work(2) < work(1) * 1.1
    assert work(2, last="1") < work(1, last="1") * 1.1


@pytest.mark.parametrize(("first", "link", "step"), [({}, "later", 1), ({"last": "1"}, "earlier", -1)])
def test_windows_of_long_replies_miss_nothing(stored, shown, first, link, step):
    transcript = Claude()
    for turn in range(30):
        transcript.user(f"Prompt{turn}").say(f"Answer{turn} " + "word " * 700)
    stored(transcript)
    windows, args = [], first
    while args is not None:
        page = shown(session.session, transcript.id, **args)
        windows.append(re.findall(r"(?:Prompt|Answer)\d+", page.partition('id="steps"')[2]))
        onward = re.search(rf'id="{link}" href="[^"]*\?(\w+)=(\d+)"', page)
        args = onward and {onward[1]: onward[2]}
    assert len(windows) > 3
    assert [word for window in windows[::step] for word in window] == [
        f"{word}{turn}" for turn in range(30) for word in ("Prompt", "Answer")
    ]


def test_a_withdrawn_turn_and_a_typed_rejection_are_marked(stored, shown):
    transcript = Claude().user("Start").say("Ready.")
    parent = transcript.records[-1]["uuid"]
    transcript.user("Wrong idea").say("Doing it.").user("Right idea", parentUuid=parent)
    transcript.call("Bash", {"command": "rm -r build"})
    transcript.result("The user doesn't want to proceed. To tell you how to proceed, the user said:\nKeep it", True)
    stored(transcript)
    page = shown(session.session, transcript.id)
    kinds = re.findall(r'class="step ([^"]*)"', page)
    assert kinds == ["prompt", "reply", "prompt abandoned", "reply abandoned", "prompt", "call", "prompt"]
    assert "Rejected Bash Keep it" in text_of(page)


def test_a_patch_to_several_files_names_each(stored, shown):
    transcript = Codex().user("Go").edit("one.py", hunk="-a\n+b\n*** Add File: two.py\n+c").edit("three.py")
    stored(transcript)
    page = text_of(shown(session.session, transcript.id))
    assert re.search(r"one.py and 1 other file .* one.py @@ a b two.py @@ whole file c", page)
    assert page.count("three.py") == 1


def test_the_resume_command_is_quoted_and_restores_a_deleted_file(stored, shown):
    transcript = Claude(cwd="/srv/a b;c").user("Hello")
    box = stored(transcript)
    assert "cd '/srv/a b;c' && claude --resume" in text_of(shown(session.session, transcript.id))
    (box.home / transcript.path).unlink()
    stored(Claude(2).user("Another"))
    assert f"clawgs resume -- {transcript.id}" in text_of(shown(session.session, transcript.id))


def test_odd_times_and_a_missing_folder_break_no_page(stored, shown):
    first, last = Claude(1, start="0001-01-01T00:00:00"), Claude(2, start="9999-12-31T23:59:00")
    first.cwd = last.cwd = None
    stored(first.user("Early").say("Yes"), last.user("Late").say("Yes"))
    assert {"Early", "Late"} <= set(text_of(shown(home.home)).split())
    assert "Cost by month" in shown(usage.usage, all="1", by="week")
    assert "Late" in shown(usage.usage)
    assert "Late" in shown(session.session_map, last.id)


@pytest.mark.parametrize("by", ["day", "session"])
def test_usage_pages_hold_each_row_once_with_the_latest_or_most_expensive_first(stored, shown, monkeypatch, by):
    monkeypatch.setattr(usage, "PAGE_SIZE", 2)
    transcripts = [Claude(day, start=f"2026-03-0{day}T12:00:00").user(f"Task-0{day}") for day in (1, 2, 3)]
    stored(*(each.say("Done", usage={"output_tokens": 100 * day}) for day, each in enumerate(transcripts, 1)))
    pages = [shown(usage.usage, by=by, page=page) for page in "123"]
    assert [re.findall(r"data-stop>[^<]*-0(\d)<", page) for page in pages] == [["3", "2"], ["1"], []]
    assert "Page 1 of 2" in pages[0]


def test_usage_names_both_offsets_of_a_zone_with_summer_time(stored, shown, monkeypatch):
    stored(Claude().user("Go").say("Done"))
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    time.tzset()
    assert "local (EST, UTC-05:00 or EDT, UTC-04:00)" in shown(usage.usage)


def test_a_pattern_keeps_its_braces_and_a_runaway_or_slow_one_is_stopped(stored, monkeypatch):
    def found(pattern):
        with closing(open_read_only(str(box.db))) as db:
            visit = Visit(History(db), "/search", {"q": pattern, "mode": "regex"}, Importing())
            return text_of(plugin._response(search.search, visit, {}).body)

    claude = Claude().user("a" * 80 + "b").say("Print x{e} here")
    for turn in range(200):
        claude.say(f"Only x{turn}")
    box = stored(claude)
    assert "1 hit in 1 session" in found("(x{e})")
    assert "too slow for one of the texts" in found("^(a|aa)+$")
    monkeypatch.setattr(plugin, "SCAN_SECONDS", 0)
    assert "the scan was stopped after 0 s" in found("x.")


def test_a_crews_worker_is_on_the_home_page(stored, shown):
    stored(Pi(cwd="/srv/house/clawas/scout").user("Survey the backlog").say("Done."))
    assert re.search("scout Survey the backlog .* Pi", text_of(shown(home.home)))


def test_progress_shows_while_an_import_runs(stored, shown):
    stored(Claude().user("Hello"))
    assert 'value="100000000" max="400000000"' in shown(home.home, importing=Importing(10**8, 4 * 10**8))
    assert "<progress" not in shown(home.home, importing=Importing(4 * 10**8, 4 * 10**8))


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("[a](https://example.org/?a&b)", '<a href="https://example.org/?a&amp;b" rel="noreferrer">a</a>'),
        ("[a](/clawgs?sql=x)", '<a title="/clawgs?sql=x">a</a>'),
        ("[a](//example.org)", '<a title="//example.org">a</a>'),
        ("[a](JaVaScRiPt:x)", "[a](JaVaScRiPt:x)"),
        ("![<b>](https://example.org/a.png)", "![&lt;b&gt;](https://example.org/a.png)"),
    ],
)
def test_markdown_links_only_to_the_web_and_loads_nothing(source, wanted):
    assert markup.markdown(source) == f"<p>{wanted}</p>\n"


def test_an_overwrite_shows_its_changes_and_counts_them_all(stored, shown):
    content = "".join(f"line {number}\n" for number in range(2000))
    hunk = {"oldStart": 1500, "oldLines": 2, "newStart": 1500, "newLines": 1, "lines": ["-gone", "-too", "+line 1499"]}
    claude = Claude().user("Go").call("Write", {"file_path": "a.py", "content": content})
    stored(
        claude.result("Done", toolUseResult={"structuredPatch": [hunk]}).call(
            "Write", {"file_path": "b.py", "content": content}
        )
    )
    page = text_of(shown(session.session, claude.id))
    assert "a.py +1 \N{MINUS SIGN}2" in page
    assert "line 2 @@ line 1496 line 1497 line 1498 gone too line 1499" in page
    assert "b.py +2000 \N{MINUS SIGN}0" in page


def test_a_session_links_to_the_one_whose_plan_it_carries_out(stored, shown):
    plan = Claude(1).user("Plan refunds")
    work = Claude(2).user(f"Implement the following plan:\n\nread the full transcript at: /{plan.path}")
    stored(plan, work)
    assert "Continues Plan refunds" in text_of(shown(session.session, work.id))


def test_projects_of_one_name_are_told_apart():
    names = project_names(["/a/src/cli", "/b/src/cli", "/b/old/cli", "/b/shop", "/"])
    assert list(names.values()) == ["a/src/cli", "b/src/cli", "old/cli", "shop", "/"]


@pytest.mark.parametrize("page", [home.home, home.sessions])
def test_a_projects_count_is_what_it_lists_if_a_subagent_worked_there(stored, shown, page):
    visitor = Claude(1, subagent="a1", cwd="/srv/blog").user("Look")
    stored(Claude(1).user("Plan"), visitor, Claude(2, cwd="/srv/blog").user("Post"))
    assert "2 sessions" in text_of(shown(home.sessions, project="/srv/blog"))
    assert "blog 2" in text_of(shown(page))


def test_an_asset_may_be_kept_since_any_change_gives_it_a_new_address(site, box):
    copy = shutil.copytree(assets.FOLDER, box.root / "static")
    address = assets.address_of(copy)
    assert f'"{address}/base.js"' in site.get("/").text and f'"{address}/base.js"' in site.get("/clawgs").text
    assert site.get(f"{address}/base.js").headers["cache-control"] == "private, max-age=86400"
    assert "max-age" not in site.get(f"{address}/nothing.js").headers["cache-control"]
    (copy / "session.js").write_text("// Changed")
    assert assets.address_of(copy) != address
