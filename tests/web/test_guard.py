"""Who is answered, and what can be done."""

import base64
import csv
import io
from urllib.parse import quote

import httpx
import pytest

from clawgs_store.demo.transcripts import session_id
from clawgs_store.web import assets

PATHS = [
    "/",
    "/.json",
    "/search?q=cart",
    f"/session/{session_id(1)}",
    f"/session/{session_id(1)}/map",
    "/usage",
    "/-/now",
    "/-/metadata.json",
    f"{assets.ADDRESS}/base.css",
    "/-/static/table.js",
    "/clawgs",
    "/clawgs/events.json",
    "/clawgs/events.csv",
    "/clawgs.json?sql=select+1",
]


@pytest.mark.parametrize("path", PATHS)
def test_every_path_wants_the_token_and_a_loopback_host(site, path):
    answer = site.get(path)
    assert answer.status_code == 200
    assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert site.ask(path).status_code == 401
    assert site.get(path, host="localhost.rebound.example").status_code == 403


def basic(password):
    return "Basic " + base64.b64encode(f"clawgs:{password}".encode()).decode()


def test_a_wrong_token_is_refused_however_it_comes(site):
    for wrong in ("", "x", site.token[:-1], "%C3%A9%FF"):
        for header in (f"Bearer {wrong}".strip(), basic(wrong), f"Basic {wrong}".strip()):
            assert site.ask(f"/?token={wrong}", authorization=header).status_code == 401
    assert site.ask("/", authorization=basic(site.token)).status_code == 200


def test_only_the_login_asks_for_a_password_and_it_gives_nothing_away(site):
    assert site.ask("/", authorization=basic("stale")).headers["www-authenticate"] == "Bearer"
    answer = site.ask("/login?/", sec_fetch_mode="navigate")
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, 'Basic realm="clawgs"')
    assert site.token not in f"{answer.headers.raw} {answer.text}"


def test_a_token_in_the_address_is_no_column_filter(site):
    answer = site.ask(f"/clawgs/sessions.json?token={site.token}&agent=codex&title__contains=pelican&_shape=array")
    assert [row["session_id"] for row in answer.json()] == [session_id(4)]


@pytest.mark.parametrize("path", ["//elsewhere.example/", "/@elsewhere.example/", "/%5Celsewhere.example/"])
def test_logging_in_never_leads_to_another_host(site, path):
    login = httpx.URL(site.ask(f"{path}?a=1&token={site.token}", sec_fetch_mode="navigate").headers["location"])
    assert str(login.copy_with(userinfo=b"")).startswith(f"{site.address}/login?")
    back = site.ask(login.raw_path.decode(), authorization=basic(login.password)).headers["location"]
    assert back == f"{site.address}/{path.lstrip('/')}?a=1"


@pytest.mark.parametrize(("mode", "destination"), [("no-cors", "script"), ("cors", "empty"), ("navigate", "iframe")])
def test_a_page_on_another_local_port_cannot_use_the_login(site, mode, destination):
    answer = site.get("/usage", sec_fetch_site="same-site", sec_fetch_mode=mode, sec_fetch_dest=destination)
    assert answer.status_code == 403


def test_nothing_can_be_written(site):
    assert site.ask("/clawgs", "POST", authorization=f"Bearer {site.token}").status_code == 405
    answer = site.get("/clawgs.json?sql=" + quote("with doomed as (select 1) delete from sessions"))
    assert answer.status_code == 400
    assert site.box.column("SELECT count(*) FROM sessions")[0] > 0


def test_csv_holds_no_formula(site):
    sql = "select text, -5, 'a,\"b\"' || char(10) || '=c', hex(zeroblob(70000)) from events where text = '=1+2'"
    answer = site.get(f"/clawgs.csv?_header=off&sql={quote(sql)}")
    *cells, long = answer.text.rstrip().rsplit(",", 1)
    assert list(csv.reader(io.StringIO(cells[0]))) == [["'=1+2", "-5", 'a,"b"\n=c']]
    assert long == "0" * 140_000


def test_braces_in_a_regexp_ask_for_no_fuzzy_match(site):
    sql = quote("select column1 from (values ('/day/{d}'), ('/day')) where column1 regexp '/day/{d}'")
    assert site.get(f"/clawgs.json?_shape=arrayfirst&sql={sql}").json() == ["/day/{d}"]


def test_a_runaway_regexp_is_stopped_with_a_reason(site):
    def matches(text):
        return site.get("/clawgs.json?_shape=arrayfirst&sql=" + quote(f"select '{text}' regexp '^(a|aa)+$'"))

    assert matches("aaa").json() == [1]
    assert "too slow" in matches("a" * 80 + "b").json()["error"]
