"""Logging in, in real Chromium: it lasts for our port, and no other port learns anything from it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from served import Served

TITLE = "Fix the cart total"


@pytest.fixture
def tab(browser):
    """A tab of a browser profile that has never logged in."""
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def neighbour(site):
    """A server on another port, which asks for our password at `/login` and keeps every request."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, dict(self.headers)))
            self.send_response(401 if self.path == "/login" else 200)
            self.send_header("WWW-Authenticate", 'Basic realm="clawgs"')
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f"<a href='{site.address}/sessions'>back</a>".encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_what_another_port_receives_opens_nothing(tab, site, neighbour):
    address, requests = neighbour
    tab.goto(site.url)
    tab.evaluate("(address) => { location = address }", address)
    tab.wait_for_url(f"{address}/")
    tab.evaluate("void fetch('/login')")
    while "/login" not in dict(requests):
        tab.wait_for_timeout(10)

    assert tab.context.cookies() == []
    assert site.token not in str(requests)
    as_our_page = {"host": urlsplit(site.address).netloc, "origin": site.address, "referer": f"{site.address}/"}
    for _, headers in requests:
        received = {name.lower(): value for name, value in headers.items()}
        assert not received.keys() & {"authorization", "cookie"}
        replayed = received | as_our_page | {"sec-fetch-site": "same-origin"}
        assert site.ask("/clawgs/events.json", **replayed).status_code == 401


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_login_lasts_through_reloads_new_tabs_and_downloads(tab, site, host):
    address = site.address.replace("127.0.0.1", host)
    assert tab.goto(f"{address}/sessions").status == 401
    tab.goto(f"{address}/clawgs/sessions?agent=claude&token={site.token}&_sort=title#main")
    assert tab.evaluate("document.URL") == f"{address}/clawgs/sessions?agent=claude&_sort=title#main"
    assert tab.reload().status == 200
    with tab.expect_navigation() as hard_reload:
        tab.context.new_cdp_session(tab).send("Page.reload", {"ignoreCache": True})
    assert hard_reload.value.status == 200

    with tab.expect_download() as download:
        tab.get_by_role("link", name="CSV").click()
    assert TITLE in download.value.path().read_text()

    other_tab = tab.context.new_page()
    other_tab.goto(f"{address}/search?q=cart")
    with tab.context.expect_page() as opened:
        other_tab.get_by_role("link", name=TITLE).first.click(modifiers=["ControlOrMeta"])
    expect(opened.value.locator("#files")).to_contain_text("cart.py")  # A script fetches this part.


def test_a_link_from_another_site_opens_the_page(tab, site, neighbour):
    tab.goto(site.url)
    tab.goto(neighbour[0].replace("127.0.0.1", "localhost"))
    tab.get_by_role("link").click()
    expect(tab.get_by_role("link", name=TITLE).first).to_be_visible()


def test_a_new_run_on_the_same_port_wants_its_own_token(tab, box):
    first = Served(box)
    tab.goto(first.url)
    first.process.terminate()
    first.process.wait()
    second = Served(box, "--no-open", "--port", urlsplit(first.address).port)
    assert tab.reload().status == 401
    assert tab.goto(second.url).status == 200
    assert tab.goto(f"{second.address}/usage").status == 200
