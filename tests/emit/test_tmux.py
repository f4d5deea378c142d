"""`tmux-emit` on a real tmux server of the test's own."""

import json
import os
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from clawgs_store.emit import notify, tmux_loop, wakeups
from clawgs_store.emit import panes as pane_scan
from clawgs_store.emit.protocol import Instant
from clawgs_store.errors import ClawgsError
from clawgs_store.system.shipped import shipped_path
from emit.agents import register
from emit.protocol import BUSY_SCREEN, checked, read_message, thoughts
from sandbox import CLAWGS, OUTER_PATH, eventually
from transcripts import Claude, Codex

TMUX = shutil.which("tmux", path=OUTER_PATH)


@pytest.fixture
def short_folder():
    """A socket's path may have about a hundred characters, which pytest's folders can exceed."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def tmux(box, setenv, short_folder):
    """Runs a tmux command in the C locale. No server is running until one needs it."""
    if not TMUX:
        pytest.skip("needs tmux")
    box.home = short_folder
    path = os.pathsep.join([os.path.dirname(CLAWGS), os.path.dirname(TMUX), box.env["PATH"]])
    setenv(HOME=short_folder, TMUX_TMPDIR=short_folder, PATH=path, LANG="C", LC_ALL="C", SHELL="/bin/sh")

    def run(*args, check=True):
        command = [TMUX, "-f", os.devnull, *map(str, args)]
        return subprocess.run(command, env=box.env, cwd=box.home, capture_output=True, text=True, check=check).stdout

    yield run
    run("kill-server", check=False)


def open_pane(tmux, command="exec sleep 600"):
    """In a session of its own. Gives the pane's id and its process."""
    pane, pid = tmux("new-session", "-d", "-P", "-F", "#{pane_id} #{pane_pid}", command).split()
    return pane, int(pid)


def by_pane(result):
    return {id.rpartition(":")[2]: thought for id, thought in thoughts(result).items()}


def scan_once(box, *args, **options):
    hello, result = map(checked, box.run("tmux-emit", "--once", *args, **options).stdout.splitlines())
    assert (hello["type"], result["id"]) == ("hello", "tmux-1")
    return result


def test_no_server_means_no_panes(box, tmux):
    assert scan_once(box)["metrics"]["sessions_seen"] == 0


def test_every_pane_is_captured_in_the_c_locale(tmux, monkeypatch):
    monkeypatch.setattr(pane_scan, "PANES_PER_CALL", 9)
    screens = [f"écran {number} " + "wraps " * 20 + "end" for number in range(16)]
    for screen in screens:
        open_pane(tmux, f"echo {screen}; exec sleep 600")
    scanner = pane_scan.Scanner(200)
    eventually(lambda: {one.replay_text for one in scanner.scan(Instant(0))[0]} == set(screens))
    assert list(pane_scan.capture(["%3", "%99", "%12"], 200)) == [screens[3], "", screens[12]]


def test_a_pane_keeps_its_id_when_moved_and_exits_once(box, tmux):
    open_pane(tmux)
    pane, _ = open_pane(tmux)
    daemon = box.start("tmux-emit", "--interval-ms", 3_600_000, bufsize=0)
    read_message(daemon)

    def kind_in_next_scan():
        deltas = read_message(daemon)["session_deltas"]
        [kind] = [delta["kind"] for delta in deltas if delta["session_id"] == f"tmux:1:0.0:{pane}"]
        return kind.removeprefix("un")

    kinds = [kind_in_next_scan()]
    for step in (
        ["rename-session", "-t", pane, "new"],
        ["join-pane", "-s", pane, "-t", "%0"],
        ["kill-pane", "-t", pane],
        ["ls"],
    ):
        tmux(*step)
        box.run("tmux-notify")
        kinds.append(kind_in_next_scan())
    assert kinds == ["started", "changed", "changed", "exited", "removed"]
    daemon.terminate()
    assert (daemon.wait(30), os.path.exists(notify.default_socket_path())) == (0, False)


def test_an_agent_that_tmux_shows_as_node_is_found(box, tmux):
    (box.home / "node").symlink_to(os.path.realpath(sys.executable))
    (box.home / "codex.js").write_text("import time; print('ready'); time.sleep(600)")
    pane, _ = open_pane(tmux, "exec ./node codex.js")
    eventually(lambda: "ready" in tmux("capture-pane", "-p", "-t", pane))
    Codex(cwd=str(box.home)).user("tidy the cart").save(box.home)
    result = scan_once(box)
    assert (result["session_deltas"][0]["tool"], by_pane(result)) == ("codex", {pane: "Working on: tidy the cart"})


def test_a_key_in_the_environment_is_not_consent(box, tmux, model, grok):
    grok(f"touch {box.root}/ran")
    pane, _ = open_pane(tmux, f"echo {shlex.quote(BUSY_SCREEN)}; exec sleep 600")
    eventually(lambda: tmux("capture-pane", "-p", "-t", pane).count("discount") == 4)
    assert scan_once(box, env={"OPENROUTER_API_KEY": "key"})["updates"] == model.calls == []
    assert scan_once(box, env={"CLAWGS_MODEL_BASE_URL": ""})["updates"] == []
    assert not (box.root / "ran").exists()
    assert by_pane(scan_once(box, "--model", "small")) == {pane: "Thought 1"}
    assert by_pane(scan_once(box, "--config-json", '{"backend": "openrouter", "other": 1}')) == {pane: "Thought 2"}


def programs_of(server, name):
    found = []
    for child in psutil.Process(server).children(recursive=True):
        try:
            found += [child] * (child.cmdline()[1:3] == [CLAWGS, name])
        except psutil.Error:
            continue
    return found


def test_the_shipped_snippet_follows_two_agents_in_one_folder_among_many_panes(box, tmux):
    panes = [open_pane(tmux) for _ in range(15)]
    agents = {panes[4]: Claude(1, cwd=str(box.home)), panes[14]: Claude(2, cwd=str(box.home))}
    for (pane, pid), transcript in agents.items():
        transcript.user(f"task of {pane}").save(box.home)
        register(box, pid, transcript)
    for _ in range(2):
        tmux("source-file", shipped_path("references/tmux-clawgs.conf"))
    log, server = box.home / ".tmux/clawgs-tmux.ndjson", int(tmux("display-message", "-p", "#{pid}"))

    def results():
        return list(map(json.loads, log.read_bytes().split(b"\n")[1:-1])) if log.exists() else []

    def shown():
        return {pane: thought for result in results() for pane, thought in by_pane(result).items()}

    eventually(lambda: shown() == {"%4": "Working on: task of %4", "%14": "Working on: task of %14"})
    assert results()[0]["metrics"]["sessions_seen"] == 15

    cleared = Claude(3, cwd=str(box.home)).user("after clear")
    cleared.save(box.home)
    register(box, panes[4][1], cleared)
    tmux("new-window", "-d", "exec sleep 600")  # The scans are a minute apart, so only the hook can start this one.
    eventually(lambda: shown() == {"%4": "Working on: after clear", "%14": "Working on: task of %14"})

    Claude(4).user("only the watcher sees this").save(box.home)
    eventually(lambda: "only the watcher sees this" in box.column("SELECT title FROM sessions"))
    programs = programs_of(server, "tmux-emit") + programs_of(server, "watch")
    assert len(programs) == 2
    tmux("kill-server")
    eventually(lambda: not any(map(is_alive, programs)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_snippets_suggestions_load(box, tmux):
    lines = Path(shipped_path("references/tmux-clawgs.conf")).read_text().splitlines()
    suggested = [line[2:] for line in lines if line.startswith(("# set-option", "# bind-key"))]
    (box.home / "suggested.conf").write_text("\n".join(suggested) + "\n")
    open_pane(tmux)
    tmux("source-file", "suggested.conf")
    loaded = tmux("list-keys") + tmux("show-options", "-g")
    assert all(f"clawgs {command}" in loaded for command in ("status --line", "status --watch", "jump --next"))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--interval-ms", "0"], "--interval-ms must be from 1 to 86400000"),
        (["--config-json", "[]"], "--config-json: Expected `object`, got `array`"),
        (["--config-json", '{"cadence_hot_ms": 1}'], "cadence_hot_ms must be from 5000 to 300000"),
    ],
)
def test_bad_options_fail_before_hello(box, args, message):
    done = box.run("tmux-emit", "--once", *args, status=1)
    assert (done.stdout, done.stderr) == ("", f"error: {message}\n")


def test_a_missing_tmux_or_daemon_is_a_one_line_error(box):
    assert "cannot run no-tmux" in box.run("tmux-emit", "--once", status=1, env={"CLAWGS_TMUX_BIN": "no-tmux"}).stderr
    assert box.run("tmux-notify", status=1).stderr.startswith("error: cannot reach tmux-emit")


def test_the_socket_is_private_and_has_one_daemon(short_folder, setenv):
    setenv(HOME=short_folder)
    path = notify.default_socket_path()
    with wakeups.listening(path):
        assert [stat.S_IMODE(os.stat(one).st_mode) for one in (path, os.path.dirname(path))] == [0o600, 0o700]
        with pytest.raises(ClawgsError, match="another tmux-emit"), wakeups.listening(path):
            pass
        assert os.path.exists(path)


def test_only_our_own_stale_socket_is_replaced(short_folder, monkeypatch):
    path = short_folder / "socket"
    path.write_text("notes")
    with pytest.raises(ClawgsError, match="not a socket"), wakeups.listening(str(path)):
        pass
    path.unlink()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as stale:
        stale.bind(str(path))
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        with pytest.raises(ClawgsError, match="another user"), wakeups.listening(str(path)):
            pass
    with wakeups.listening(str(path)):
        notify.send(str(path), "hello")


def test_a_burst_of_hooks_blocks_no_sender_and_starts_one_scan(short_folder):
    path = str(short_folder / "socket")
    with wakeups.listening(path) as listener:
        for _ in range(1000):
            notify.send(path, "claude-code:PostToolUse")
        wakeups.wait(listener, 3600)
        with pytest.raises(BlockingIOError):
            listener.recv(1)


def test_the_log_is_private_and_bounded(box, monkeypatch):
    monkeypatch.setattr(tmux_loop, "MAX_LOG_BYTES", 30)
    for number in range(10, 95):
        tmux_loop.append_to_log(str(box.home / "log"), number)
    logs = {file.name: file.read_text().split()[0] for file in box.home.iterdir()}
    assert (logs, stat.S_IMODE((box.home / "log").stat().st_mode)) == ({"log.1": "80", "log": "90"}, 0o600)


def test_a_tmux_that_fails_after_the_first_scan_is_one_warning(box):
    calls, tmux = box.root / "calls", box.root / "tmux-stand-in"
    tmux.write_text(f"#!/bin/sh\necho >> {calls}\n[ $(wc -l < {calls}) = 1 ] || {{ echo broken >&2; exit 1; }}\n")
    tmux.chmod(0o755)
    daemon = box.start("tmux-emit", "--interval-ms", 1, "--socket", "s", env={"CLAWGS_TMUX_BIN": str(tmux)})
    eventually(lambda: calls.exists() and calls.stat().st_size > 3)
    daemon.terminate()
    assert daemon.communicate(timeout=30)[1] == b"warning: tmux: broken\n"
