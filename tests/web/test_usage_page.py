"""The usage page in Chromium, by keys alone, on a desktop in light and a phone in dark, and the other way round."""

import re
import time

import pytest
from playwright.sync_api import expect

from clawgs_store.reports.usage import GROUPINGS
from sandbox import Sandbox, eventually
from served import Served, now
from transcripts import Claude, Codex

DOLLAR = {"input_tokens": 1_000_000, "output_tokens": 0}
WINTER = "/usage?since=2025-12-20&until=2026-01-10"


def history():
    long = Claude(1, model="claude-haiku-4-5", start="2025-12-29T09:00:00").user("Plan the orchard")
    for turn in range(60):
        long.user(f"December {turn}").say("Noted", usage={"cache_read_input_tokens": 100_000})
    long.wait(5 * 86400).user("January at last").say("Cold again", usage=DOLLAR)
    unpriced = Claude(2, model="homemade", cwd="/srv/blog", branch="", start="2026-01-01T09:00:00")
    codex = Codex(3, start="2026-01-03T12:00:00").user("Run out").say("Nearly")
    window = {"used_percent": 100, "window_minutes": 300, "resets_at": 1767456000}
    weekly = {"used_percent": 41, "window_minutes": 10080, "resets_at": time.time() + 86400}
    codex.event("token_count", rate_limits={"primary": window, "secondary": weekly})
    current = Claude(4, model="claude-haiku-4-5", start=now()).wait(-5).user("Today").say("Yes", usage=DOLLAR)
    return [long, unpriced.user("Write a post").say("Done"), codex, current]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("usage"))
    for transcript in history():
        transcript.save(box.home)
    try:
        served = Served(box)
        eventually(lambda: box.column("SELECT count(price_list) FROM models") == [3])
        yield served
    finally:
        box.stop_all()


@pytest.fixture(params=[(1280, "light"), (375, "dark"), (1280, "dark"), (375, "light")], ids=str)
def page(request, page):
    width, scheme = request.param
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    return page


def follow(page, link):
    """Reach a link with Tab and open it with Enter. The page that it is on must fit the window."""
    expect(link).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    element = link.element_handle()
    for _ in range(80):
        if element.evaluate("(link) => link == document.activeElement"):
            with page.expect_navigation():
                return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail("Tab never reaches the link")


def test_the_chart_shows_unpriced_usage_years_and_the_zone_and_a_day_opens_its_part_of_a_session(page):
    page.goto(f"{WINTER}&stack=model")
    expect(page.get_by_role("heading", name="Cost by day UTC")).to_be_visible()
    expect(page.locator(".tick")).to_have_text(["30 Dec 2025", "1 Jan 2026", "3 Jan"])
    expect(page.get_by_role("link", name="1 Jan 2026: no known price").locator(".unpriced")).to_be_visible()
    expect(page.locator("figcaption")).to_contain_text("homemade no known price, 115 tokens")
    follow(page, page.get_by_role("link", name=re.compile(r"^3 Jan 2026: \$1\.00")))
    follow(page, page.get_by_role("link", name="Plan the orchard"))
    expect(page.locator(".target")).to_contain_text("January at last")
    expect(page.locator(".target")).to_be_in_viewport()


def test_limits_show_the_current_block_and_lead_to_the_turn_that_hit_one(page):
    page.goto("/usage?all=1")
    follow(page, page.get_by_role("link", name="Limits"))
    expect(page.locator("#now")).to_contain_text(
        re.compile(r"block ends at \d\d:00.*\$1\.00.*an hour.*weekly\s+41%", re.S)
    )
    expect(page.locator("#hits")).to_contain_text("2026-01-03 12:00")
    follow(page, page.locator("#hits").get_by_role("link", name="Codex, 5-hour"))
    expect(page.locator(".target")).to_contain_text("Nearly")


def test_waste_states_its_rule_and_leads_to_the_turn(page):
    page.goto(WINTER)
    follow(page, page.get_by_role("link", name="Waste"))
    expect(page.locator("#lost_cache")).to_contain_text(
        re.compile(r"over half of the context.*after a pause.*\$0\.09", re.S)
    )
    follow(page, page.locator("#lost_cache tbody a"))
    expect(page.locator(".target")).to_contain_text("Cold again")


@pytest.mark.parametrize("by", [by for by in GROUPINGS if by != "session"])
def test_every_row_leads_to_the_sessions_that_make_its_cost(site, by):
    table = site.get(f"/usage?all=1&by={by}").text.partition("<tbody>")[2]
    rows = re.findall(r'<a href="([^"]*)" data-stop>.*?<b>(.*?)</b>', table, re.S)
    assert len(rows) == table.count("<tr>") > 0
    for link, cost in rows:
        opened = site.get(link.replace("&amp;", "&")).text
        assert "By session" in opened and f"<dt>Estimated cost</dt><dd><b>{cost}</b>" in opened
