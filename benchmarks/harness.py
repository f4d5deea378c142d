"""Running and timing whole processes, each with a scratch home and an empty environment."""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from clawgs_store.demo.transcripts import Claude, append

CLAWGS = Path(sys.executable).with_name("clawgs")
TRANSCRIPT_FOLDERS = (".claude/projects", ".codex/sessions")
PEER_PORT = 18765
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Tool:
    """A program with a scratch home, which holds hard links to a history's files."""

    def __init__(self, program, home, history, **variables):
        self.program, self.home = program, home
        self.env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC", **variables}
        home.mkdir()
        for file in (file for folder in TRANSCRIPT_FOLDERS for file in (history / folder).rglob("*") if file.is_file()):
            (link := home / file.relative_to(history)).parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(file)

    def start(self, *args, **options):
        return subprocess.Popen([self.program, *map(str, args)], env=self.env, cwd=self.home, **(QUIET | options))

    def seconds(self, *args):
        started = time.perf_counter()
        if self.start(*args).wait():
            sys.exit(f"failed: {self.program} {args}")
        return time.perf_counter() - started

    def seconds_and_peak(self, *args):
        """Peak is the resident memory of all its processes together, sampled every 50 ms."""
        started, peak, process = time.perf_counter(), 0, self.start(*args)
        parent = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)]))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
        if process.returncode:
            sys.exit(f"failed: {self.program} {args}")
        return time.perf_counter() - started, peak

    @contextmanager
    def running(self, *args):
        process = self.start(*args)
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()
            process.wait()

    def store_size(self):
        return sum(file.stat().st_size for file in self.store.rglob("*") if file.is_file())

    def append_delays(self, count, new_folders):
        """Seconds from writing a line to finding its word, with a pause of uneven length before each."""
        delays, tag = [], os.urandom(4).hex()
        for number in range(count + 1):
            if new_folders or not number:
                transcript = Claude(int(tag, 16) + number, cwd=f"/srv/{tag}/{number}")
                (self.home / transcript.path).parent.mkdir()
            started, word = time.perf_counter(), f"needle{tag}x{number}"
            append(self.home / transcript.path, transcript.user(word).records[-1:])
            while not self.finds(word):
                if time.perf_counter() - started > 120:
                    sys.exit(f"{self.program} never found an appended line")
                time.sleep(0.002)
            delays.append(time.perf_counter() - started)
            time.sleep(number * 0.037 % 0.25)
        return delays[1:]


class Ours(Tool):
    import_args, usage_args = ["import"], ["usage", "--json"]

    def __init__(self, home, history, program=CLAWGS):
        super().__init__(program, home, history, XDG_DATA_HOME=str(home))
        self.store = home / "clawgs"
        self.db = str(self.store / "clawgs.db")

    def sql(self, query, *values):
        with closing(sqlite3.connect(f"file:{self.db}?mode=ro", uri=True)) as db:
            return db.execute(query, values).fetchall()

    def finds(self, word):
        return self.sql("SELECT rowid FROM events_fts(?)", word)


class Agentsview(Tool):
    import_args, usage_args = ["sync"], ["usage", "daily", "--all", "--offline", "--no-sync", "--json"]
    search_args = [
        "session",
        "search",
        "--json",
        "--limit",
        20,
        "--include-one-shot",
        "--include-automated",
        "--include-children",
    ]
    serve_args = ["serve", "--no-browser", "--port", PEER_PORT]

    def __init__(self, program, home, history):
        self.store = home / ".agentsview"
        switches = {"NO_DAEMON": "1", "TELEMETRY_ENABLED": "0", "DISABLE_UPDATE_CHECK": "1"}
        super().__init__(program, home, history, **{f"AGENTSVIEW_{name}": value for name, value in switches.items()})

    def keep_all_tool_output(self):
        self.store.mkdir(mode=0o700)
        (self.store / "config.toml").write_text("result_content_blocked_categories = []\n")

    def finds(self, word):
        output = self.start(*self.search_args, "--fts", "--", word, stdout=subprocess.PIPE).communicate()[0]
        return output and json.loads(output).get("matches")


class DejaVu(Tool):
    import_args = ["index"]

    def __init__(self, program, home, history):
        self.store = home / ".cache"
        super().__init__(program, home, history)


def medians(rounds, **timers):
    """The median of each timer. They run in turn, so that a change in load falls on all alike."""
    samples = [[timer() for timer in timers.values()] for _ in range(rounds + 1)][1:]
    return dict(zip(timers, map(statistics.median, zip(*samples, strict=True)), strict=True))
