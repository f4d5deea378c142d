"""Datasette's tables, queries and downloads."""

import csv
import html
import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from clawgs_store.demo.transcripts import Codex
from sandbox import eventually

READERS = {
    "CSV": lambda text: list(csv.DictReader(text.splitlines(keepends=True))),
    "JSON": json.loads,
    "JSON lines": lambda text: [json.loads(line) for line in text.splitlines()],
}
NUMBERS = "with recursive n (id) as (select 1 union all select id + 1 from n limit 1668) select id from n"


def rows(site, path):
    return site.get(f"{path}&_shape=array&_size=max").json()


@pytest.mark.parametrize("name", READERS)
def test_every_download_link_gives_every_row(page, site, name):
    def downloaded():
        with page.expect_download() as download:
            page.get_by_role("link", name=name, exact=True).press("Enter")
        return [int(row["id"]) for row in READERS[name](download.value.path().read_text())]

    page.goto("/clawgs/events?summary__startswith=Answer&tokens_in__gt=0.5&_sort_desc=id&_next=50")
    assert page.locator("a[href*='.json'], a[href*='.csv'], #export").count() == 0
    assert downloaded() == site.box.column("SELECT id FROM events WHERE summary LIKE 'Answer%' ORDER BY id DESC")
    page.goto(f"/clawgs?sql={quote(NUMBERS)}")
    assert downloaded() == list(range(1, 1669))


def test_a_download_holds_no_formula(site):
    sql = quote("select '=1+2' as a, -5 as b")
    assert site.get(f"/clawgs.download?_as=csv&sql={sql}").text == "a,b\r\n'=1+2,-5\r\n"


@pytest.mark.parametrize(
    ("table", "query", "where"),
    [
        ("usage", "cost_usd__gt=0.0001", "cost_usd > 0.0001"),
        ("usage", "cost_usd__lt=5e-1", "cost_usd < 0.5"),
        ("events", "tokens_in=110", "tokens_in = 110"),
        ("events", "tokens_in__not=110", "tokens_in != 110"),
        ("events", "tokens_in__in=100,7", "tokens_in = 100"),
        ("events", "abandoned=0&summary=Fish.", "summary = 'Fish.'"),
    ],
)
def test_a_computed_column_is_filtered_as_a_number(site, table, query, where):
    # No other test adds to these days.
    days, query = "timestamp BETWEEN '2026-03-03' AND '2026-03-05'", f"{query}&timestamp__gt=2026-03-03"
    (count,) = site.box.column(f"SELECT count(*) FROM {table} WHERE {where} AND {days}")
    assert len(rows(site, f"/clawgs/{table}.json?{query}&timestamp__lt=2026-03-05")) == count > 0


@pytest.mark.parametrize("sort", ["_sort=agent", "_sort_desc=agent", "_sort=kind", "_sort_desc=host"])
def test_paging_a_sorted_table_reaches_each_row_once(site, sort):
    seen, address = [], f"/clawgs/sessions.json?{sort}&_size=2&_shape=objects"
    while address:
        answer = site.get(address.removeprefix(site.address)).json()
        seen += [row["session_id"] for row in answer["rows"]]
        address = answer["next_url"]
    assert sorted(seen) == site.box.column("SELECT session_id FROM sessions ORDER BY 1")


def test_a_key_turns_a_table_s_page(page, site):
    page.goto("/clawgs/events?_size=1&_sort=id")
    page.keyboard.press("n")
    expect(page.locator("td.col-id")).to_have_text(str(site.box.column("SELECT id FROM events ORDER BY id")[1]))


def test_a_slip_keeps_the_text(page):
    page.goto("/clawgs?sql=selct+41+%2B+1+as+answer")
    expect(page.get_by_label("sql")).to_have_value("selct 41 + 1 as answer")
    page.get_by_label("sql").fill("select 41 + 1 as answer")
    page.get_by_role("button", name="Try again").press("Enter")
    expect(page.locator("td.col-answer")).to_have_text("42")


def test_a_session_id_opens_the_conversation_and_an_absent_one_is_no_link(page, site):
    orphan = Codex(0x300, meta={"forked_from_id": "elsewhere"}).user("鹈鹕飞走了")
    orphan.save(site.box.home)
    eventually(lambda: rows(site, "/clawgs/events.json?_search=鹈鹕"))
    page.goto(f"/clawgs/sessions?session_id={orphan.id}")
    expect(page.locator("td.col-forked_from")).to_have_text("elsewhere")
    expect(page.locator("td.col-forked_from a")).to_have_count(0)
    page.locator("td.col-session_id a").click()
    expect(page).to_have_url(re.compile(f"/session/{orphan.id}"))


def test_every_listed_table_opens(site):
    links = re.findall(r'href="(/clawgs/\w+)"', site.get("/clawgs").text)
    assert "/clawgs/entries" in links
    assert [link for link in links if site.get(f"{link}?_size=2").status_code != 200] == []


@pytest.mark.parametrize(
    ("address", "wanted"),
    [
        ("file_sessions?path=./bird.py", "/srv/shop/bird.py"),
        ("file_sessions?path=+bird.py+", "/srv/shop/bird.py"),
        ("commit_session?commit=+1a2b3c4", "Round once"),
        ("prompts_on_day?day=+2026-03-03", "pelican slow"),
        ("prompts_on_day?day=soon", "'soon' is not a date"),
    ],
)
def test_a_canned_query_reads_a_value_as_it_was_meant(site, address, wanted):
    assert wanted in html.unescape(site.get(f"/clawgs/{address}").text)


def test_a_canned_query_knows_yesterday(site):
    yesterday = datetime.now(UTC).replace(tzinfo=None) - timedelta(days=1)
    Codex(0x301, cwd="/srv/past", start=yesterday.isoformat()).user("A day old").save(site.box.home)
    eventually(lambda: "A day old" in site.get("/clawgs/prompts_on_day?day=yesterday").text)


def test_an_endless_download_stops_when_it_is_abandoned(site):
    server = psutil.Process(site.process.pid)

    def is_resting():
        return server.cpu_percent(0.3) < 3

    address = f"{site.address}/clawgs.download?_as=csv&sql={quote(NUMBERS.replace(' limit 1668', ''))}"
    with httpx.stream("GET", f"{address}&token={site.token}", trust_env=False, verify=False, timeout=60) as answer:
        assert "2000" in answer.iter_lines()
    eventually(is_resting)
