"""The home page and the list of sessions stay true, and say so when they cannot. In real Chromium."""

import os
import re
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from playwright.sync_api import expect

from clawgs_store.demo.transcripts import Claude, Codex, append
from sandbox import AS_A_USER, Sandbox
from served import Served, now


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A server that can be stopped and starved. Its one session is too old for the `--since` that it was given."""
    box = Sandbox(tmp_path_factory.mktemp("own"))
    old = Claude().user("Long ago").save(box.home)
    os.utime(old, (0, 0))
    try:
        box.start("import", "--since", "7d").wait()
        (box.home / ".claude/projects/locked").mkdir(0)
        with open(box.root / "log", "w") as log:
            yield Served(box, under=AS_A_USER, stderr=log)
    finally:
        box.stop_all()


def test_an_empty_home_says_what_is_left_out_and_offers_a_demo(page, own):
    page.goto(own.url)
    expect(page.locator("h1")).to_have_text("No sessions to show")
    expect(page.locator(".notice")).to_contain_text(["locked cannot be read", "are left out"])
    page.get_by_role("link", name="look around a demo").press("Enter")
    expect(page.locator("#importing")).to_contain_text("This is a demo")
    expect(page.locator("#live .tag")).to_have_text(["Needs you", "Idle", "Working"])
    expect(page).to_have_title("(1) Demo · clawgs")
    page.set_viewport_size({"width": 375, "height": 400})
    for key in "jjjjjjkkkk":
        page.keyboard.press(key)
    bar = page.locator("#importing").bounding_box()
    assert page.locator("a:focus").bounding_box()["y"] >= bar["y"] + bar["height"]


def test_the_list_fills_and_ages_and_keeps_what_is_typed(page, own):
    page.goto(f"{own.address}/sessions?token={own.token}")
    page.get_by_label("That changed a file").fill("half typ")
    nearly_a_minute_ago = datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=58)
    session = Claude(2, start=nearly_a_minute_ago.isoformat()).user("Fresh")
    path = session.save(own.box.home)
    expect(page.locator(".rows .number")).to_have_text("1 min ago")
    append(path, session.user("And more").records[1:])
    expect(page.locator(".rows .meta")).to_contain_text("2 prompts")
    expect(page.get_by_label("That changed a file")).to_have_value("half typ")


def test_a_click_survives_a_redraw(page, site):
    pressed = Claude(0x200, cwd="/srv/press", start=now()).user("Press me")
    path = pressed.save(site.box.home)
    page.goto("/sessions?project=/srv/press")
    page.get_by_role("link", name="Press me").hover()
    page.mouse.down()
    with page.expect_response(re.compile("/sessions")):
        append(path, pressed.user("Changed").records[1:])
    page.evaluate("fetch(location).then((again) => again.text())")  # A redraw that did not wait is over by then.
    page.mouse.up()
    expect(page).to_have_url(re.compile(pressed.id))


def test_filters_add_up_and_projects_of_one_name_differ(page, site):
    for number, maker, cwd in ((0x201, Codex, "/srv/one/twin"), (0x202, Claude, "/srv/one/twin")):
        maker(number, cwd=cwd, start="2025-01-05T09:00:00").user(f"Twin {number}").save(site.box.home)
    Codex(0x203, cwd="/srv/two/twin", start="2025-01-05T09:00:00").user("Other").save(site.box.home)
    page.goto("/sessions?until=2025-01-31")
    expect(page.locator(".rows li")).to_have_count(3)
    page.get_by_label("Agent").select_option("codex")
    page.get_by_label("Since").fill("2025-01-0x")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("is not a date")
    page.get_by_label("since").fill("2025-01-01")
    page.keyboard.press("Enter")
    expect(page.locator(".rows .meta > :first-child")).to_have_text(["one/twin", "two/twin"])
    expect(page.locator("aside .number")).to_have_text(["1", "1"])
    page.locator("aside").get_by_role("link", name="one/twin").click()
    expect(page.locator("h1")).to_have_text("one/twin")
    expect(page.locator(".rows .title")).to_have_text(["Twin 513"])


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
def test_a_store_that_cannot_be_written_is_said_until_it_can(page, own):
    page.goto(own.url)
    server = psutil.Process(own.process.pid)
    usual = server.rlimit(psutil.RLIMIT_FSIZE)
    server.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    Claude(3, start=now()).user("No room").save(own.box.home)
    expect(page.locator("#importing")).to_contain_text("Nothing new is being imported")
    expect(page).to_have_title("Not importing · clawgs")
    server.rlimit(psutil.RLIMIT_FSIZE, usual)
    expect(page.get_by_role("link", name="No room")).to_be_visible()
    expect(page).to_have_title("clawgs")


def test_a_stalled_or_restarted_server_is_said_in_view_and_in_the_title(page, own):
    page.goto(own.url)
    page.evaluate("document.body.style.height = '9000px'; scrollTo(0, 5000)")
    own.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_text("The server is not answering")).to_be_in_viewport()
        expect(page).to_have_title("Not live · clawgs")
    finally:
        own.process.send_signal(signal.SIGCONT)
    expect(page).to_have_title("clawgs")
    page.route("**/-/now*", lambda route: route.fulfill(status=401))
    expect(page.get_by_text("The server has restarted")).to_be_in_viewport()
