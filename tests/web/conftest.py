import shutil
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from sandbox import OUTER_PATH, Sandbox, eventually
from served import Served, history

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Fewer processes, so fewer messages between them.
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
    # The address bar's menus are pages, which each window loads for a third of the browser's time. This list replaces
    # Playwright's own, so it repeats those that would drop a key or call a host.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PaintHolding,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,"
    "SpareRendererForSitePerProcess",
]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One server for the tests that only read, or that add sessions of their own."""
    box = Sandbox(tmp_path_factory.mktemp("site"))
    transcripts = history()
    for transcript in transcripts:
        transcript.save(box.home)
    try:
        served = Served(box)
        eventually(lambda: len(box.sql("SELECT 1 FROM sessions")) == len(transcripts))
        yield served
    finally:
        box.stop_all()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """Playwright keeps an event loop running on this thread, so later tests must run theirs on another."""
    # The shell is the same engine without the windows, which take a quarter of the time.
    chromium = shutil.which("chromium-headless-shell", path=OUTER_PATH) or shutil.which("chromium", path=OUTER_PATH)
    if not chromium:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": OUTER_PATH}
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS, env=env)


@pytest.fixture(scope="module")
def logged_in(browser, site):
    """One tab for a module, since a new one costs more than most tests. It lists script errors and what was refused."""
    with browser.new_context(base_url=site.address, permissions=["clipboard-read", "clipboard-write"]) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: "Failed to fetch" in error.message or problems.append(error.message))
        page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
        page.goto(site.url)
        yield page, problems
        # Chromium may never answer a close that comes in the middle of a navigation.
        with suppress(Error):
            page.goto("about:blank")


@pytest.fixture
def page(logged_in):
    """The tab, wherever the last test left it. A script error, or anything that the policy refused, fails the test."""
    page, problems = logged_in
    problems.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    yield page
    page.wait_for_load_state()
    page.unroute_all()
    assert problems == []
