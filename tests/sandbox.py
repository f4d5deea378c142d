"""Runs the real `clawgs` command in a scratch home."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from forks import Fork

# Root reads and writes anything, unless it gives these up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
CLAWGS = str(Path(sys.executable).with_name("clawgs"))
HOOK = "claude-hook-notify"
# Read before any test clears the environment, so that tests can still find tmux, Chromium and Pi.
OUTER_PATH = os.environ.get("PATH", os.defpath)


class Sandbox:
    def __init__(self, root):
        self.root, self.home, self.db = root, root / "home", root / "clawgs.db"
        self.home.mkdir()
        self.processes = []
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(root),
            "TMUX_TMPDIR": str(root),
            "PATH": "/usr/bin:/bin",
            "SHELL": "/bin/sh",  # Or tmux would use the account's own, which may be nologin.
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "OPENBLAS_NUM_THREADS": "1",  # Or importing numpy starts threads that spin.
            "CLAWGS_DB": str(self.db),
            "CLAWGS_GROK_BIN": str(root / "no-grok"),
        }

    def run(self, *args, status=0, env=None, input="", cwd=None):
        """Run a command to its end and check its exit status."""
        process = self.start(*args, env=env, cwd=cwd, text=True)
        outputs = process.communicate(input, timeout=120)
        done = subprocess.CompletedProcess(process.args, process.returncode, *outputs)
        assert done.returncode == status, done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, **options).stdout)

    def start(self, *args, env=None, cwd=None, under=(), may_fork=True, **options):
        """Start a command that the end of the test stops, `under` another such as `setpriv`."""
        command, env, cwd = [*under, CLAWGS, *map(str, args)], self.env | (env or {}), cwd or self.home
        if may_fork and not under and _can_fork(command, env, options):
            process = Fork(command, env=env, cwd=cwd, **options)
        else:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            encoding = "utf-8" if options.get("text") else None
            process = subprocess.Popen(command, env=env, cwd=cwd, encoding=encoding, **(pipes | options))
        self.processes.append(process)
        return process

    def stop_all(self):
        for process in self.processes:
            with suppress(BrokenPipeError), process:
                process.kill()

    def sql(self, query, *params):
        """Rows as plain SQLite gives them, with none of our code involved."""
        with closing(sqlite3.connect(f"file:{self.db}?mode=ro", uri=True)) as db:
            return db.execute(query, params).fetchall()

    def column(self, query, *params):
        return [row[0] for row in self.sql(query, *params)]


def _can_fork(command, env, options):
    # Python reads these variables only as it starts, and the hook looks at its parent process.
    changes_python = env["LANG"] != "C.UTF-8" or any(name.startswith(("PYTHON", "LC_")) for name in env)
    return not changes_python and HOOK not in command and options.keys() <= {"text", "bufsize"}


def eventually(condition, seconds=20):
    """The first true value of `condition()`. The limit only ends a hung test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value
