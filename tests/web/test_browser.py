"""The pages in real Chromium."""

import json
import re
import subprocess
import time

import pytest
from playwright.sync_api import expect

from clawgs_store.demo.transcripts import Claude, append, session_id, write
from clawgs_store.system import processes
from served import HOSTILE, LONG_TURNS, now

CART, LONG, TRAPPED = (f"/session/{session_id(number)}" for number in (1, 2, 3))


def test_logging_in_leaves_no_token_in_the_address_or_within_reach_of_scripts(page, site):
    page.goto(site.url)
    assert page.url == f"{site.address}/"
    assert site.token not in page.evaluate("document.cookie")
    expect(page.get_by_role("link", name="Fix the cart total").first).to_be_visible()


def test_a_search_and_its_hit_open_from_the_keyboard(page):
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type("AssertionError pelican\n")
    expect(page.locator(".hit mark")).to_have_text(["AssertionError: pelican"])
    page.wait_for_load_state()
    for key in ("j", "j", "Enter"):  # The first line is the turn's prompt.
        page.keyboard.press(key)
    expect(page.locator(".target summary")).to_contain_text("pytest tests/cart")
    expect(page.locator(".target .tag")).to_have_text("failed")
    # The match is 400 lines down a box that scrolls.
    expect(page.locator(".target .output mark")).to_have_text("AssertionError: pelican")
    expect(page.locator("mark.current")).to_be_in_viewport(ratio=1)


def test_a_filter_narrows_a_search(page):
    page.goto("/search?q=pelican")
    expect(page.locator(".found")).to_have_count(2)
    page.get_by_role("link", name="Filters").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("aside a").first).to_be_focused()
    page.locator("aside").get_by_role("link", name="Codex 1").click()
    expect(page.locator(".found h3 a")).to_have_text(["Why is the pelican slow?"])


def test_a_session_shows_its_parts(page):
    page.goto(CART)
    expect(page.locator(".reply strong")).to_have_text("fixed")
    expect(page.locator(".reply pre .k")).to_have_text("return")
    expect(page.locator(".thinking .body")).to_be_hidden()
    expect(page.locator(".diff span")).to_have_class(["same", "removed", "added"])
    expect(page.locator("#outline span")).to_have_text(["Fix the cart total", "Commit 1a2b3c4 Round once"])
    expect(page.locator("#files")).to_contain_text("cart.py")
    expect(page.locator("#forks a")).to_have_attribute("href", f"/session/{session_id(5)}")
    expect(page.locator(".spent b")).to_contain_text("$")

    page.keyboard.press("c")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == f"cd /srv/shop && claude --resume {session_id(1)}"

    for key in ("j", "j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("[data-outcome=failed] .output")).to_contain_text("AssertionError: pelican")

    page.get_by_role("link", name="Open the subagent").click()
    expect(page.locator(".reply")).to_contain_text("An ibex.")


def test_scrolling_reads_a_long_session_once_and_in_order(page):
    page.goto(f"{LONG}?last=1")
    expect(page.get_by_text(f"Answer {LONG_TURNS - 1}.")).to_be_in_viewport()
    assert page.locator(".step.prompt").count() < LONG_TURNS
    page.wait_for_function("() => (scrollTo(0, 0), !document.querySelector('#earlier'))")
    expect(page.locator(".step.prompt .prose")).to_have_text([f"Prompt {turn}." for turn in range(LONG_TURNS)])
    expect(page.locator(".step.call")).to_have_count(LONG_TURNS)


def test_back_returns_to_a_place_that_was_reached_by_scrolling(page, site):
    page.goto(LONG)
    page.wait_for_function("() => (scrollTo(0, 1e6), !document.querySelector('#later'))")
    page.locator(f"#e{site.event('Prompt 80.')}").evaluate("(step) => step.scrollIntoView()")
    page.wait_for_function("(id) => history.state?.id == id", arg=site.event("Prompt 80."))
    page.goto("/usage")
    page.go_back()
    expect(page.locator("#steps").get_by_text("Prompt 80.")).to_be_in_viewport()
    page.keyboard.press("g")
    expect(page.locator("#steps").get_by_text("Prompt 0.")).to_be_in_viewport()


def test_the_outline_the_find_and_the_short_view_reach_the_whole_session(page):
    page.goto(LONG)
    page.locator("#outline").get_by_text("Prompt 70.").click()
    expect(page.locator(".target")).to_contain_text("Prompt 70.")
    expect(page.locator(".target .prose")).to_be_focused()
    page.keyboard.press("]")
    expect(page.locator(".prompt .prose:focus")).to_have_text("Prompt 71.")

    page.keyboard.press("f")
    page.keyboard.type("rus_tu\n")
    expect(page.locator(".target summary:focus")).to_contain_text("make step3")
    page.keyboard.press("n")
    expect(page.locator(".target summary:focus")).to_contain_text("make step90")
    expect(page.locator(".matches")).to_contain_text("2 of 2")

    page.keyboard.press("v")
    expect(page.locator(".step.call")).to_have_count(0)
    expect(page.get_by_text("Answer 90.")).to_be_in_viewport()
    expect(page.get_by_text("Working on")).to_have_count(0)


def test_a_live_session_grows_and_a_call_gets_its_result(page, site):
    page.goto("/")
    live = Claude(20, start=now()).user("Start the migration").call("Bash", {"command": "make migrate"})
    path = live.save(site.box.home)
    page.get_by_role("link", name="Start the migration").click()
    expect(page.locator(".call .tag")).to_have_text("no result")
    written = len(live.records)
    append(
        path, live.result("Exit code 2\nlocked", error=True).say("The table is locked.").user("Retry").records[written:]
    )
    expect(page.locator("#steps .step")).to_have_text(
        [re.compile(text, re.DOTALL) for text in ("Start the", "make migrate.*failed", "is locked", "Retry")]
    )
    expect(page.locator("#outline span")).to_have_text(["Start the migration", "Retry"])


def test_an_agent_that_needs_input_comes_first_and_counts_in_the_title(page, site):
    page.goto("/")
    program = write(site.box.root / "bin/claude", b"#!/bin/sh\nread line\n")
    program.chmod(0o755)
    agents = []
    for number, status in ((21, "busy"), (22, "waiting")):
        Claude(number, start=now()).user(f"Task {number}").save(site.box.home)
        agents.append(agent := subprocess.Popen([program], stdin=subprocess.PIPE, env=site.box.env))
        site.box.processes.append(agent)
        entry = {"pid": agent.pid, "sessionId": session_id(number), "cwd": "/srv/shop", "status": status}
        entry |= {"procStart": processes.start_tick(agent.pid), "startedAt": time.time() * 1000}
        write(site.box.home / f".claude/sessions/{agent.pid}.json", json.dumps(entry).encode())
    expect(page.locator("#live .title")).to_have_text(["Needs you Task 22", "Working Task 21"])
    expect(page).to_have_title("(1) clawgs")
    agents[1].communicate(b"\n")
    expect(page).to_have_title("clawgs")
    expect(page.locator("#live .title")).to_have_text(["Working Task 21"])


def test_a_days_bar_opens_its_sessions(page):
    page.goto("/usage?until=2026-03-31")
    page.get_by_role("link", name=re.compile(r"^4 Mar 2026: \$")).press("Enter")
    expect(page.locator(".spending tbody a")).to_have_text(["Prompt 0."])


def test_a_canned_query_and_the_sql_editor_lead_to_the_conversation(page):
    page.goto("/clawgs")
    page.locator("a[href='/clawgs/file_sessions']").click()
    page.get_by_label("path").fill("bird.py")
    page.keyboard.press("Enter")
    expect(page.locator("td.col-event_id a")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".target summary")).to_contain_text("bird.py")

    page.goto("/clawgs")
    page.locator(".CodeMirror").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text("select id, summary from events where text = 'Fish.'")
    page.keyboard.press("Shift+Enter")
    page.locator("td.col-id a").click()
    expect(page.locator(".step.reply")).to_contain_text("Fish.")


def test_a_column_s_menu_works_from_the_keyboard(page):
    page.goto("/clawgs/sessions")
    opener = page.get_by_role("button", name="Options for title")
    opener.press("Enter")
    expect(page.get_by_role("link", name="Sort ascending")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".dropdown-menu")).to_be_hidden()
    expect(opener).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("_sort=title"))


def test_a_wide_answer_keeps_its_links_in_view(page):
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto("/clawgs/failing_commands")
    expect(page.locator("td.col-event_id a").first).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(
    "path",
    [
        "/sessions",
        "/search?q=booby",
        f"/search?q={HOSTILE}&mode=substring",
        f"{TRAPPED}?find=booby",
        "/usage?all=1&by=branch&stack=model",
        "/clawgs/events?_search=booby",
        "/clawgs/sessions",
        "/clawgs/tool_calls?outcome=failed",
    ],
)
def test_markup_in_a_transcript_stays_text(page, site, path):
    page.goto(path, wait_until="load")
    if "/session/" in path:
        expect(page.locator("#files")).to_be_attached()
    assert "<b id=leak>" in page.locator("main").text_content()
    assert page.locator("#leak, main :is(script, img, style), a[href^='javascript']").count() == 0
    assert page.evaluate("window.hacked") is None


def test_the_security_policy_stops_markup_that_did_get_through(browser, site):
    page = browser.new_page()
    page.goto(site.url)
    refused = page.evaluate(
        """() => new Promise((resolve) => {
            const refused = new Set();
            addEventListener("securitypolicyviolation", (event) => {
                if (refused.add(event.effectiveDirective).size === 2) resolve([...refused].sort());
            });
            document.body.innerHTML += "<img src='http://127.0.0.1:1/x.png' onerror='window.hacked = 1'>";
        })"""
    )
    assert refused == ["img-src", "script-src-attr"]
    assert page.evaluate("window.hacked") is None
    page.close()


def test_styles_and_scripts_are_fetched_once_and_pages_every_time(page):
    for path in ("/sessions", "/usage", "/sessions"):
        page.goto(path)
    sizes = page.evaluate("performance.getEntries().map((entry) => [entry.name, entry.transferSize])")
    assert {size for name, size in sizes if name.endswith((".css", ".js"))} == {0}
    assert dict(sizes)[page.url] > 0
