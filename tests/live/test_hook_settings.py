import json
import os
import subprocess

import pytest

from clawgs_store.errors import ClawgsError
from clawgs_store.live import hook_settings, hook_state
from clawgs_store.system.shipped import shipped_path
from clawgs_store.utils import jsonc
from transcripts import write

THEIRS = {"type": "command", "command": "say done"}
SETTINGS = {"model": "opus", "hooks": {"Stop": [{"hooks": [THEIRS]}], "Setup": []}, "env": {"NAME": "Zoë"}}


@pytest.fixture
def path(box):
    (box.home / ".claude").mkdir()
    return box.home / ".claude/settings.json"


def commands(path, event):
    return [hook["command"] for group in json.loads(path.read_bytes())["hooks"][event] for hook in group["hooks"]]


def backups(path):
    return sorted(path.parent.glob("*.bak"))


def test_the_installed_command_works_with_no_clawgs_on_the_path(box):
    assert box.run("hooks", "status").stdout.startswith("not installed")
    box.run("hooks", "install")
    assert box.json("hooks", "status", "--json")["state"] == "installed"
    path = box.home / ".claude/settings.json"
    assert path.stat().st_mode & 0o777 == 0o600
    (command,) = commands(path, "Stop")
    payload = json.dumps({"hook_event_name": "Stop", "session_id": "s1"})
    subprocess.run(command, shell=True, input=payload, text=True, check=True)
    assert [(session["session_id"], session["pid"]) for session in hook_state.sessions()] == [("s1", os.getpid())]
    box.run("hooks", "uninstall")
    assert json.loads(path.read_text()) == {}


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n",
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False),
        "\ufeff" + json.dumps(SETTINGS, indent=4, ensure_ascii=False).replace("\n", "\r\n") + "\r\n",
        json.dumps(SETTINGS),
    ],
    ids=["plain", "tabs", "bom-crlf", "one-line"],
)
def test_install_then_uninstall_gives_back_the_same_bytes_and_mode(path, saved):
    path.write_bytes(saved.encode())
    path.chmod(0o640)
    assert hook_settings.install("claude").backup.read_bytes() == saved.encode()
    assert list(json.loads(path.read_bytes())) == list(SETTINGS)
    assert commands(path, "Stop")[0] == "say done"
    hook_settings.uninstall("claude")
    assert path.read_bytes() == saved.encode()
    assert path.stat().st_mode & 0o777 == 0o640


def test_nothing_is_written_when_nothing_changes(path):
    assert not hook_settings.uninstall("claude").changed
    assert not path.exists()
    hook_settings.install("claude")
    before = path.stat().st_ino
    assert not hook_settings.install("claude").changed
    assert (path.stat().st_ino, backups(path)) == (before, [])


def test_an_older_hook_is_replaced_in_place_and_keeps_its_socket(path):
    old = {"type": "command", "command": 'clawgs claude-hook-notify --socket "$HOME/my own.sock"'}
    path.write_text(json.dumps({"hooks": {"Stop": [{"matcher": "*", "hooks": [old, THEIRS]}, {"hooks": [old]}]}}))
    assert hook_settings.hooks_state("claude").state == "partial"
    hook_settings.install("claude", "/data/it's here.db")
    ours, theirs = commands(path, "Stop")
    assert '--socket "$HOME/my own.sock"' in ours
    assert theirs == "say done"
    assert not hook_settings.install("claude", "/data/it's here.db").changed


def test_a_users_script_that_calls_us_is_not_ours(path):
    script = {"type": "command", "command": "clawgs claude-hook-notify; say done"}
    path.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [script]}]}}))
    hook_settings.install("claude")
    hook_settings.uninstall("claude")
    assert commands(path, "Stop") == [script["command"]]


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1,}',
        "// note\n{}",
        "[]",
        '{"hooks": []}',
        '{"hooks": null}',
        '{"hooks": {"Stop": {}}}',
        '{"hooks": {"Stop": [{"hooks": ["x"]}]}}',
        '{"a": 1, "a": 2}',
    ],
)
def test_odd_settings_are_refused_and_left_alone(path, text):
    path.write_text(text)
    with pytest.raises(ClawgsError, match="left alone"):
        hook_settings.install("claude")
    assert (path.read_text(), backups(path)) == (text, [])


def test_a_linked_file_stays_a_link(box, path):
    target = box.home / "dotfiles.json"
    target.write_text("{}")
    path.symlink_to(target)
    hook_settings.install("claude")
    assert path.is_symlink()
    assert len(commands(target, "SessionEnd")) == 1


def test_status_says_why_installed_hooks_would_not_run(box, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.root))
    monkeypatch.setattr("sys.argv", [str(box.root / "removed venv/clawgs")])
    hook_settings.install("claude")
    assert "removed venv/clawgs is gone" in hook_settings.hooks_state("claude").problem
    path = box.root / "settings.json"
    assert subprocess.run(commands(path, "Stop")[0], shell=True, capture_output=True, check=True).stderr == b""
    path.write_text(json.dumps(json.loads(path.read_text()) | {"disableAllHooks": True}))
    assert "disableAllHooks" in hook_settings.hooks_state("claude").problem


def test_only_the_last_hook_is_waited_for_since_a_headless_agent_kills_the_others_as_it_exits(box):
    box.run("hooks", "install")
    hooks = json.loads((box.home / ".claude/settings.json").read_text())["hooks"]
    assert [event for event, (group,) in hooks.items() if not group["hooks"][0].get("async")] == ["SessionEnd"]


ODD_VALUES = r"""{
    "big": 1e999, "long": 12345678901234567890.10, "zero": -0.0, "whole": 1.0, "exponent": 1E3,
    "escapes": "\u00e9 \/ \ud83d \u2028",
    "inline": [1,2 , 3], "empty": { }
}"""


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_no_value_that_is_not_ours_is_respelled(agent):
    path = write(hook_settings.uninstall(agent).path, ODD_VALUES.encode())
    hook_settings.install(agent)
    assert path.read_text().startswith(ODD_VALUES.removesuffix("\n}"))
    assert hook_settings.hooks_state(agent).state == "installed"
    hook_settings.uninstall(agent)
    assert path.read_text() == ODD_VALUES


def test_comments_stay_where_the_agent_allows_them(box):
    text = """// mine
{
  "hooks": {
    "disabled": ["other"],
    "AfterTool": [ // nothing yet
    ]
  }, /* why */
  "theme": "dark" // the last
}
"""
    path = write(box.home / ".gemini/settings.json", text.encode())
    box.run("hooks", "install", "--agent", "gemini")
    assert "claude-hook-notify" in jsonc.loads(path.read_text())["hooks"]["AfterTool"][0]["hooks"][0]["command"]
    box.run("hooks", "uninstall", "--agent", "gemini")
    assert path.read_text() == text


def test_a_dry_run_says_what_would_change_and_writes_nothing(box):
    assert hook_settings.install("codex", dry_run=True).changed
    assert list(box.home.iterdir()) == []
    hook_settings.install("codex")
    assert hook_settings.uninstall("codex", dry_run=True).changed
    assert "trust" in hook_settings.hooks_state("codex").problem


@pytest.mark.parametrize("kind", ["link loop", "looped folder", "pipe", "folder"])
@pytest.mark.parametrize("action", ["install", "uninstall", "status"])
def test_settings_that_are_no_file_are_refused_in_one_line(box, path, kind, action):
    if kind == "looped folder":
        path.parent.rmdir()
        path.parent.symlink_to(path.parent)
    else:
        {"link loop": lambda path: path.symlink_to(path), "pipe": os.mkfifo, "folder": os.mkdir}[kind](path)
    before = list(box.home.rglob("*"))
    (line,) = box.run("hooks", action, status=1).stderr.splitlines()
    assert line.startswith(f"error: {path} was left alone")
    assert list(box.home.rglob("*")) == before


def test_the_shipped_snippet_has_the_hooks_that_install_adds(path):
    hook_settings.install("claude")
    (command,) = commands(path, "Stop")
    installed = path.read_text().replace(json.dumps(command), '"clawgs claude-hook-notify"')
    with open(shipped_path("references/claude-code-hooks.json")) as snippet:
        assert json.loads(installed) == json.load(snippet)
