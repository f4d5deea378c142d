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
]


@pytest.fixture(scope="package")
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


@pytest.fixture(scope="module")
def browser(site):
    """For one module only, since Playwright keeps an event loop running on this thread."""
    if not (chromium := shutil.which("chromium", path=OUTER_PATH)):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        env = {"HOME": str(site.box.home), "PATH": OUTER_PATH}
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS, env=env)


@pytest.fixture(scope="module")
def context(browser, site):
    return browser.new_context(base_url=site.address, permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(context, site):
    """A tab that has logged in. A script error, or anything that the security policy had to refuse, fails the test."""
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: "Failed to fetch" in error.message or problems.append(error.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    page.goto(site.url)
    yield page
    # Chromium may never answer a close that comes in the middle of a navigation.
    with suppress(Error):
        page.goto("about:blank")
    page.close()
    assert problems == []
