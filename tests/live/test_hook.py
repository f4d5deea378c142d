import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from clawgs_store.emit import notify
from clawgs_store.live import hook_state
from sandbox import CLAWGS

STOP = {"hook_event_name": "Stop", "session_id": "s1", "cwd": "/src/my shop/", "transcript_path": "/t/s1.jsonl"}


@pytest.fixture
def daemon(box):
    (box.home / ".tmux").mkdir()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(notify.default_socket_path())
        listener.settimeout(20)
        yield listener


def test_a_hook_wakes_the_daemon_and_leaves_no_private_text(box, daemon):
    private = ("prompt", "message", "session_title", "last_assistant_message", "error", "a_future_field")
    payload = STOP | dict.fromkeys(private, "SECRET")
    payload |= {"tool_input": {"command": "SECRET"}, "background_tasks": [{"description": "SECRET"}]}
    done = box.run("claude-hook-notify", input=json.dumps(payload), env={"TMUX_PANE": "%7"})
    assert done.stdout + done.stderr == ""
    assert daemon.recv(999) == b"claude-code:Stop session=s1 cwd=my_shop transcript=s1.jsonl"
    (written,) = [path for path in box.root.rglob("*") if path.is_file()]
    assert "SECRET" not in written.read_text()
    assert written.stat().st_mode & 0o077 == written.parent.stat().st_mode & 0o077 == 0
    (session,) = hook_state.sessions()
    assert (session["pid"], session["pane"]) == (os.getpid(), "%7")


@pytest.mark.parametrize(
    "data",
    [b"", b"\xff{", b"[]", b"[" * 100_000, json.dumps(STOP | {"session_id": "../../escape"}).encode()],
    ids=["empty", "bytes", "list", "deep", "path"],
)
def test_bad_input_and_unknown_options_never_fail_the_agent(box, data):
    done = subprocess.run([CLAWGS, "claude-hook-notify", "--new", "--socket"], input=data, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert list(box.home.iterdir()) == []


def test_the_daemon_is_woken_even_if_the_state_cannot_be_saved(box, daemon):
    (box.home / ".local").write_text("not a folder")
    box.run("claude-hook-notify", f"--socket={daemon.getsockname()}", input=json.dumps(STOP))
    assert daemon.recv(999).startswith(b"claude-code:Stop")


def test_a_daemon_that_does_not_read_blocks_nobody(daemon):
    for number in range(2000):
        notify.send(daemon.getsockname(), str(number))
    assert daemon.recv(99) == b"0"


def test_another_users_socket_is_told_nothing(daemon, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(PermissionError):
        notify.send(daemon.getsockname(), "hello")


@pytest.mark.parametrize(
    ("payload", "tag"),
    [
        ({}, "claude-code:unknown"),
        ({"hook_event_name": " ", "session_id": " a/é "}, "claude-code:unknown session=a__"),
        ({"hook_event_name": "x" * 70, "cwd": "/", "session_id": None}, "claude-code:" + "x" * 64),
        (STOP | {"cwd": 5}, "claude-code:unknown"),
    ],
)
def test_the_tag_is_short_and_plain(payload, tag):
    assert notify.hook_tag(payload) == tag


def test_a_hook_imports_nothing_slow(box):
    script = "import sys; from clawgs_store.__main__ import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "claude-hook-notify"]
    loaded = subprocess.run(command, input=json.dumps(STOP), capture_output=True, text=True).stdout.split()
    assert "clawgs_store.cli.hook" in loaded
    assert not {"click", "sqlite3", "msgspec", "typing", "socket", "subprocess", "psutil"} & set(loaded)


def test_hooks_that_run_side_by_side_lose_nothing(box):
    hooks = [box.start("claude-hook-notify") for _ in range(6)]
    for number, process in enumerate(hooks):
        process.stdin.write(json.dumps(STOP | {"hook_event_name": "Elicitation", "agent_id": f"a{number}"}).encode())
        process.stdin.close()
    assert [process.wait() for process in hooks] == [0] * 6
    assert len(hook_state.sessions()[0]["events"]) == 6
    assert os.listdir(Path(hook_state.folder())) == ["s1.json"]


@pytest.mark.parametrize("order", ["as Claude Code writes it", "sorted", "nested first"])
def test_a_payload_of_megabytes_tells_the_same_as_a_small_one(box, order):
    payload = STOP | {"hook_event_name": "PermissionRequest", "tool_name": "Write"}
    payload |= {"tool_input": {"content": 'SECRET, "prompt": ' * 200_000}}
    if order == "nested first":
        payload = {"effort": {"level": 1, "prompt": "SECRET"}} | payload
    box.run("claude-hook-notify", input=json.dumps(payload, sort_keys=order == "sorted"))
    (session,) = hook_state.sessions()
    assert (session["transcript_path"], session["events"][0]["tool_name"]) == ("/t/s1.jsonl", "Write")
    assert "SECRET" not in str(session)


def test_the_bulk_of_a_large_payload_is_drained_and_not_parsed(box):
    process = box.start("claude-hook-notify")
    process.stdin.write(json.dumps(STOP).encode()[:-1] + b', "tool_response": ' + b"[" * 3_000_000)
    process.stdin.close()
    assert (process.wait(), [session["session_id"] for session in hook_state.sessions()]) == (0, ["s1"])


def test_a_command_is_kept_only_from_its_request_to_its_result(box):
    call = STOP | {"tool_name": "Bash", "tool_input": {"command": "make deploy", "description": "SECRET"}}
    box.run("claude-hook-notify", input=json.dumps(call | {"hook_event_name": "PermissionRequest"}))
    assert "make deploy" in str(hook_state.sessions())
    assert "SECRET" not in str(hook_state.sessions())
    box.run("claude-hook-notify", input=json.dumps(call | {"hook_event_name": "PostToolUse"}))
    assert "make deploy" not in str(hook_state.sessions())


def test_a_long_turn_does_not_push_its_start_out_of_the_file():
    hook_state.record(STOP | {"hook_event_name": "UserPromptSubmit"}, 1, None, 0)
    for step in range(200):
        result = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": f"make {step}"}}
        hook_state.record(STOP | result, 1, None, step)
    assert [event["at"] for event in hook_state.sessions()[0]["events"]] == [0, 199]
