"""The activity page, in real Chromium."""

import pytest
from playwright.sync_api import expect

from served import HOSTILE
from transcripts import session_id

MONDAY = "/activity?day=2026-03-02"


def press(page, key, heading):
    page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(heading)
    page.wait_for_load_state()


def test_days_and_sessions_open_by_keys_alone(page, site):
    page.goto(MONDAY)
    press(page, "n", "Tuesday 3 March 2026")
    press(page, "n", "Wednesday 4 March 2026")
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(".calendar a:focus").count():
            break
    press(page, "Enter", "Monday 2 March 2026")
    press(page, "n", "Tuesday 3 March 2026")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.address}/session/{session_id(4)}")


def test_a_day_has_its_report_and_a_commit_opens_its_place(page):
    page.goto(MONDAY)
    expect(page.locator(".calendar [aria-current]")).to_have_text("2")
    expect(page.locator(".lanes")).not_to_contain_text("pelican")
    page.get_by_role("link", name="1a2b3c4 Round once").click()
    expect(page.locator(".target")).to_contain_text("git commit")


def test_a_span_is_drawn_at_its_time(page, site):
    page.goto("/activity?day=2026-03-04")
    [seconds] = site.box.column("SELECT active_seconds FROM sessions WHERE session_id = ?", session_id(2))
    expect(page.locator(".hours span")).to_have_text(["09:00"])
    track, bar = (page.locator(selector).bounding_box() for selector in (".track", ".track i"))
    assert bar["x"] == pytest.approx(track["x"], abs=2)
    assert bar["width"] == pytest.approx(track["width"] * seconds / 3600, abs=1)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1280])
def test_it_fits_and_hostile_text_stays_text(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(MONDAY)
    expect(page.locator(".work h3", has_text=HOSTILE[:40])).to_be_visible()
    assert page.evaluate("[window.hacked, document.querySelector('#leak')]") == [None, None]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_an_empty_day_and_a_bad_one(site):
    empty = site.get("/activity?day=2026-02-01").text
    assert "No session was active" in empty
    assert 'href="/activity?day=2026-03-02" data-key="n"' in empty
    assert [site.get(f"/activity?day={day}").status_code for day in ("<b>", "9999-12-31", "")] == [400, 400, 200]
