"""Times `sessions` and the MCP tools, with and without a watcher. Run: python benchmarks/service.py HOME [STORE]

HOME holds a history, such as one from generate.py, and is only read. STORE keeps its import for the next run.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness import CLAWGS, Tool, medians

ROUNDS = 15
QUERIES = ["connection refused", "session commit", "how did we fix the failing test", "nil", "migration"]


class Server:
    def __init__(self, tool, folder, *options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([CLAWGS, "mcp", *options], env=tool.env, cwd=folder, **pipes)
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "a", "version": "1"})
        self.send("notifications/initialized")

    def send(self, method, **fields):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.send(method, id=1, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def seconds(self, name, **arguments):
        started = time.perf_counter()
        result = self.ask("tools/call", name=name, arguments=arguments)
        assert not result.get("isError"), result
        return time.perf_counter() - started


def measure(tool, server, session):
    searches = {query: lambda query=query: server.seconds("search", query=query) for query in QUERIES}
    times = medians(ROUNDS, **searches)
    others = medians(
        ROUNDS,
        read=lambda: server.seconds("read", id=session),
        sessions=lambda: server.seconds("sessions"),
        command=lambda: tool.seconds("sessions"),
    )
    return {
        "clawgs sessions": others["command"],
        "MCP search, median query": statistics.median(times.values()),
        "MCP search, slowest query": max(times.values()),
        "MCP read": others["read"],
        "MCP sessions": others["sessions"],
    }


def main(history, store=None):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        store = store or f"{folder}/clawgs.db"
        tool = Tool(CLAWGS, Path(folder, "home"), Path(folder, "nothing"), CLAWGS_DB=store)
        tool.seconds("import", "--home", Path(history).absolute())
        [latest] = json.loads(tool.start("sessions", "-n", 1, "--json", stdout=subprocess.PIPE).communicate()[0])
        server = Server(tool, tool.home, "--all-projects")
        stack.enter_context(server.process)
        alone = measure(tool, server, latest["session_id"])
        stack.enter_context(tool.running("watch"))
        # A watcher is ready once it has scanned, and vouches only on Linux.
        while sys.platform == "linux" and b"skip their scan" not in doctor(tool):
            time.sleep(1)
        watched = measure(tool, server, latest["session_id"])
    print(f"{'':28}{'no watcher':>12}{'watcher':>12}")
    for name in alone:
        print(f"{name:28}{alone[name] * 1000:9.1f} ms{watched[name] * 1000:9.1f} ms")


def doctor(tool):
    return tool.start("doctor", "--quick", stdout=subprocess.PIPE).communicate()[0]


if __name__ == "__main__":
    main(*sys.argv[1:])
