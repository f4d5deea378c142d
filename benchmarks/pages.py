"""Times the browser's pages over HTTP, during a first import and after it. Run: python benchmarks/pages.py HOME

HOME holds agents' folders, such as one from generate.py. It exits 1 if a page's median is over its budget.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import httpx
import yaml

from clawgs_store.db.connection import open_store
from clawgs_store.demo.transcripts import Claude, as_bytes, write
from clawgs_store.reports.usage import GROUPINGS
from clawgs_store.sources import roots
from clawgs_store.sources.locations import home_sources
from clawgs_store.system.shipped import shipped_path
from clawgs_store.web.visit import url
from harness import Ours

DATASETTE_BUDGET_MS = 500
ROUNDS = 7
SHORT_TURNS, LONG_TURNS = 40, 12_500  # A turn is four events.
PARAMETERS = {"words": "error", "path": "README.md", "commit": "fix", "text": "test"}


def add_session(home, number, turns):
    session, lines = Claude(number), []
    for turn in range(turns):
        part = Claude(number, start=session.clock.isoformat())
        part.path += f"/{turn}"  # Record ids come from the path.
        part.user(f"Step {turn}: run the tests").run("pytest -q", "12 passed").say(f"Step **{turn}** passes.")
        lines.append(as_bytes(part.records))
        session.clock = part.clock
    write(home / session.path, b"".join(lines))
    return f"/session/{session.id}"


def our_pages(ours, short, long):
    pages = {
        "home": "/",
        "sessions": "/sessions",
        "live state": "/-/now",
        "search, common word": "/search?q=error",
        "search, two words": "/search?q=test+failed",
        "activity": "/activity",
        "usage": "/usage",
        **{f"usage, all by {by}": f"/usage?all=1&by={by}" for by in GROUPINGS},
        "usage, all limits": "/usage?all=1&view=limits",
        "usage, waste": "/usage?view=waste",
        "usage, all waste": "/usage?all=1&view=waste",
        "session, 160 events": short,
        "session, 50,000 events": long,
        "  its end": f"{long}?last=1",
        "  its prompts and answers": f"{long}?view=turns",
    }
    query = """SELECT session_id FROM transcripts WHERE kind = 'main' AND session_id NOT IN (?, ?)
        ORDER BY indexed_until - first_id DESC LIMIT 1"""
    for (largest,) in ours.sql(query, Path(short).name, Path(long).name):
        pages |= {
            "the history's longest session": f"/session/{largest}",
            "  its map": f"/session/{largest}/map",
            "  a find in it": f"/session/{largest}?find=test",
            "  a find by a pattern": f"/session/{largest}?find=err.r&mode=regex",
        }
    for (file,) in ours.sql("SELECT file_path FROM call_edits GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"):
        pages["the most edited file"] = url("/file", path=file)
        pages["  its sessions"] = url("/sessions", file=file)
    return pages


def datasette_pages():
    described = yaml.safe_load(Path(shipped_path("metadata.yml")).read_text())["databases"]["clawgs"]
    tables = {
        f"table {name}": f"/clawgs/{name}" for name, table in described["tables"].items() if not table.get("hidden")
    }
    queries = {f"query {name}": f"/clawgs/{name}?{httpx.QueryParams(PARAMETERS)}" for name in described["queries"]}
    return {"SQL": "/clawgs", "table events, searched": "/clawgs/events?_search=error", **tables, **queries}


def milliseconds(client, path):
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


def measure(ours, history):
    short, long = add_session(ours.home, 1, SHORT_TURNS), add_session(ours.home, 2, LONG_TURNS)
    during, after = defaultdict(list), defaultdict(list)
    # An import may be over before every page has had its turn, so it is done again until they all have.
    while not after:
        for file in ours.store.glob("*"):
            file.unlink()
        with closing(open_store(ours.db)) as db:
            roots.follow(db, home_sources(str(ours.home)) + home_sources(str(history)))
        started = time.perf_counter()
        server = ours.start("serve", "--no-open", "--port", 0, stdout=subprocess.PIPE, text=True)
        try:
            address, _, token = server.stdout.readline().strip().partition("/?token=")
            headers = {"authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as client:
                while 'class="found"' not in client.get("/search?q=test").text:
                    time.sleep(0.05)
                print(f"The first search hit came {time.perf_counter() - started:.2f} s after the start.")
                while client.get(long).is_error or client.get(short).is_error:
                    time.sleep(0.05)
                pages, turns = our_pages(ours, short, long) | datasette_pages(), 0
                while client.get("/-/now").json()["pieces"]["importing"]:
                    name = min(pages, key=lambda name: len(during[name]))
                    during[name].append(milliseconds(client, pages[name]))
                    turns += 1
                if turns and min(len(during[name]) for name in pages) < 3:
                    continue
                pages |= our_pages(ours, short, long)
                for name, path in [*pages.items()] * ROUNDS:
                    after[name].append(milliseconds(client, path))
        finally:
            server.terminate()
            server.wait()
    return pages, during, after


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--budget", type=int, default=100, help="milliseconds for each of our own pages")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pages, during, after = measure(Ours(Path(scratch, "home"), history=Path(scratch, "none")), args.home)
    print(f"{'milliseconds':34}{'importing':>10}{'worst':>7}{'after':>10}{'worst':>7}{'budget':>8}")
    is_over = False
    for name, path in pages.items():
        budget = DATASETTE_BUDGET_MS if path.startswith("/clawgs") else args.budget
        runs = [during[name], after[name]]
        cells = "".join(
            f"{statistics.median(run):10.0f}{max(run):7.0f}" if run else f"{'-':>10}{'-':>7}" for run in runs
        )
        missed = any(run and statistics.median(run) > budget for run in runs)
        print(f"{name:34}{cells}{budget:8}{'  OVER' * missed}")
        is_over |= missed
    return is_over


if __name__ == "__main__":
    sys.exit(main())
