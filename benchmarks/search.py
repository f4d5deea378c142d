"""Times searches in a running server: the page over HTTP, and the MCP tool with and without a watcher.

  python benchmarks/search.py HOME [--store STORE] [--questions FILE.tsv] [--model NAME]

HOME holds a history, and is only read. STORE keeps its import for the next run. Each query's time is the median of its
rounds, and each row gives the median and the slowest of its queries.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import combinations
from pathlib import Path

import httpx

from clawgs_store.db.connection import open_store
from clawgs_store.ingest.index import merge_some
from clawgs_store.search import model
from harness import CLAWGS, Tool
from recall import questions_in
from service import Server

COMMON = ["error", "test", "failed", "session", "commit", "go", "file"]
QUERIES = {
    "common words": ["the", *COMMON],
    "pairs of them": [" ".join(pair) for pair in combinations(COMMON, 2)],
    "questions of common words": [
        "how did we fix the test that failed when the config file was missing?",
        "why does the session test fail after the commit hook runs",
        "what did we decide about the branch and the metadata of a session when the user commits",
    ],
}


def report(label, search, queries, rounds):
    for kind, each in queries.items():
        times = {query: [] for query in each}
        for query in each * (rounds + 1):
            started = time.perf_counter()
            search(query)
            times[query].append((time.perf_counter() - started) * 1000)
        typical = {query: statistics.median(taken[1:]) for query, taken in times.items()}
        slowest = max(typical, key=typical.get)
        figures = f"median {statistics.median(typical.values()):5.1f} ms   slowest {typical[slowest]:5.1f} ms"
        print(f"{label:16} {kind:26} {figures}   {slowest[:40]}", flush=True)


def page(client, query, **more):
    client.get("/search", params={"q": query, **more}).raise_for_status()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--store")
    parser.add_argument("--questions", type=Path, action="append", default=[])
    parser.add_argument("--model", help="an embedding model's name or folder")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    queries = QUERIES | {path.name: [query for query, _ in questions_in(path)] for path in options.questions}
    timed = partial(report, queries=queries, rounds=options.rounds)
    with tempfile.TemporaryDirectory() as folder:
        store = options.store or f"{folder}/clawgs.db"
        tool = Tool(CLAWGS, Path(folder, "home"), Path(folder, "nothing"), CLAWGS_DB=store)
        tool.seconds("import", "--home", options.home.absolute())
        if options.model:
            tool.seconds("embed", "--model", model.folder_of(options.model))
        mcp = Server(tool, tool.home, "--all-projects")
        with mcp.process:
            timed("MCP, no watcher", lambda query: mcp.seconds("search", query=query))
            # A watcher does this within its first idle minutes.
            with closing(open_store(store)) as db, db.writing():
                while merge_some(db):
                    pass
            with tool.start("serve", "--no-open", "--port", 0, stdout=subprocess.PIPE, text=True) as server:
                try:
                    address, _, token = server.stdout.readline().strip().partition("/?token=")
                    headers = {"authorization": f"Bearer {token}"}
                    with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as client:
                        timed("Page", partial(page, client))
                        # A page with many hits asks for these once it is shown.
                        timed("Its counts", partial(page, client, count=1), queries=QUERIES)
                    timed("MCP, watcher", lambda query: mcp.seconds("search", query=query))
                finally:
                    server.terminate()


if __name__ == "__main__":
    main()
