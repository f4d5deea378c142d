"""Stand-ins for agents: real processes with their names, registry entries and transcripts."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from clawgs_store.live import hook_state
from clawgs_store.live.board import Board, live_sessions
from clawgs_store.system import processes, tmux
from rows import open_caught_up
from sandbox import OUTER_PATH, eventually
from transcripts import write

# It holds $HOLD open, and runs each line that it is sent.
PROGRAM = '#!/bin/sh\n[ -z "$HOLD" ] || exec 3<"$HOLD"\n: >"$HOME/ready-$$"\nwhile read line; do eval "$line"; done\n'


class Agents:
    def __init__(self, box):
        self.box, self.groups = box, []
        self.folder = box.root.resolve() / "shop"
        self.folder.mkdir()
        for name in ("claude", "codex", "codex.js", "gemini.js", "pi"):
            write(box.root / "bin" / name, PROGRAM.encode()).chmod(0o755)
        (box.root / "bin/node").symlink_to("/bin/sh")

    def start(self, name, *args, hold=""):
        process = subprocess.Popen(
            [self.box.root / "bin" / name, *args],
            cwd=self.folder,
            env=self.box.env | {"HOLD": str(hold)},
            stdin=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self.groups.append(process)
        self.wait_for(process.pid)
        return process

    def start_in_pane(self, *command, args=(), hold=""):
        """The pane's id and its process's."""
        line = ("env", f"HOLD={hold}", *(str(self.box.root / "bin" / word) for word in command), *args)
        made = tmux.run("-f", "/dev/null", "new-session", "-dP", "-F", "#D #{pane_pid}", "-c", str(self.folder), *line)
        pane, pid = made.split()
        self.wait_for(int(pid))
        return pane, int(pid)

    def wait_for(self, pid):
        eventually((self.box.home / f"ready-{pid}").exists)

    def transcript(self, kind, number, ago=0, **options):
        """One that starts now, or some seconds `ago`. Each record adds a second."""
        start = datetime.now(UTC).replace(tzinfo=None) - timedelta(seconds=ago)
        return kind(number, cwd=str(self.folder), start=start.isoformat(), **options)

    def register(self, pid, session_id, status="busy", ago=0, **fields):
        now = time.time() * 1000
        entry = {"pid": pid, "sessionId": session_id, "cwd": str(self.folder), "status": status, "startedAt": now}
        entry |= {"procStart": processes.start_tick(pid), "statusUpdatedAt": now - ago * 1000}
        return write(self.box.home / f".claude/sessions/{pid}.json", json.dumps(entry | fields).encode())

    def hook(self, pid, transcript, name, at=None, **fields):
        payload = {"session_id": transcript.id, "transcript_path": str(self.box.home / transcript.path)}
        payload |= {"hook_event_name": name, "cwd": transcript.cwd}
        hook_state.record(payload | fields, pid, None, at or time.time())

    def rows(self):
        with closing(open_caught_up()) as db:
            Board(db).refresh()
            return live_sessions(db)

    def states(self):
        return [(row["state"], row["waiting_for"]) for row in self.rows()]


@pytest.fixture
def agents(box):
    agents = Agents(box)
    yield agents
    for process in agents.groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        process.wait()


@pytest.fixture
def tmux_server(box, monkeypatch):
    """Lets a test start a private tmux server, and ends it."""
    if not (binary := shutil.which("tmux", path=OUTER_PATH)):
        pytest.skip("tmux is not installed")
    box.env["CLAWGS_TMUX_BIN"] = binary
    monkeypatch.setenv("CLAWGS_TMUX_BIN", binary)
    yield
    with suppress(tmux.NoServer):
        tmux.run("kill-server")
