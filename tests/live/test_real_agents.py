"""The real agents, in their interactive screens: what `status`, `watch`, `tmux-emit` and `resume` make of them."""

import json
import re
import sqlite3
import subprocess
import time
from contextlib import suppress

import pytest

from real_agents import READY, SECONDS
from sandbox import eventually
from scripted_model import Call

DANGER = "rm -rf build && git push --force"
QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "multiSelect": False,
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}],
}


def bash(command, **options):
    return Call("Bash", {"command": command} | options)


def escalated(command):
    return Call("exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?"})


def until(look, wanted):
    """Wait for a value, and show the last one if it never comes."""
    deadline = time.monotonic() + SECONDS
    while (found := look()) != wanted and time.monotonic() < deadline:
        time.sleep(0.2)
    assert found == wanted


def status(box, *columns):
    return sorted(
        (tuple(row[name] for name in columns) for row in box.json("status", "--json")), key=lambda row: str(row)
    )


def doing(box):
    return status(box, "state", "waiting_for", "current_tool_detail")


def emitted(real, terminal):
    """The rest state and the thought that a new `tmux-emit` gives a pane."""
    lines = real.box.run("tmux-emit", "--once").stdout.splitlines()
    updates = [update for line in lines for update in json.loads(line).get("updates", [])]
    return next(
        ((one["rest_state"], one.get("thought")) for one in updates if one["session_id"].endswith(terminal.pane)), None
    )


def start(real, name, has_hooks, *args):
    real.configure(name)
    if has_hooks:
        real.box.run("hooks", "install", "--agent", name)
    terminal = real.terminal(name, *args)
    if has_hooks and name == "codex":
        terminal.wait_for("Trust all and continue")
        terminal.press("Down", "Enter")
    terminal.wait_for(READY[name])
    return terminal


def converse(real, terminal, prompt, reply):
    real.model.script(prompt, reply)
    terminal.enter(prompt)
    terminal.wait_for(reply)


@pytest.mark.parametrize("has_hooks", [True, False], ids=["hooks", "plain"])
def test_claude_is_shown_with_what_it_asks_or_with_nothing(real, box, has_hooks):
    def asks(command, waiting_for="permission"):
        terminal.wait_for(command)
        until(lambda: status(box, "state", "waiting_for"), [("needs_input", waiting_for)])
        if has_hooks:
            until(lambda: doing(box), [("needs_input", waiting_for, command)])
        assert doing(box)[0][2] in (command, None)
        rest, thought = emitted(real, terminal)
        assert rest == "sleeping"
        assert thought.endswith(command if has_hooks else "?")

    terminal = start(real, "claude", has_hooks)
    real.model.script("Tidy up", bash("echo harmless"), bash(DANGER))
    terminal.enter("Tidy up")
    asks(DANGER)
    assert "harmless" not in box.run("status").stdout
    terminal.press("Escape")
    until(lambda: doing(box), [("idle", None, None)])
    assert emitted(real, terminal) == ("sleeping", "Waiting for a prompt")

    real.model.script("Make two", [bash("touch one"), bash("touch two")], "Made both.")
    terminal.enter("Make two")
    for command in ("touch one", "touch two"):
        asks(command)
        terminal.press("Enter")
    terminal.wait_for("Made both.")

    real.model.script("Ask me", Call("AskUserQuestion", {"questions": [QUESTION]}), "Red it is.")
    terminal.enter("Ask me")
    asks("Which colour?", "answer")
    terminal.press("Enter")
    terminal.wait_for("Red it is.")

    task = {"description": "Look about", "prompt": "Mark the folder", "subagent_type": "general-purpose"}
    real.model.script("Delegate", Call("Agent", task), "Delegated.")
    real.model.script("Mark the folder", bash("touch mark"), "Marked.")
    terminal.enter("Delegate")
    asks("touch mark")


@pytest.mark.parametrize("has_hooks", [True, False], ids=["hooks", "plain"])
def test_claude_fires_each_alert_once_and_a_menu_fires_none(real, box, has_hooks):
    def settles_at(*lines):
        until(lambda: log.read_text().split(), list(lines))
        time.sleep(2)  # An alert too many would come within a watcher's next looks.
        assert log.read_text().split() == list(lines)

    def slowly(step):
        return lambda _: time.sleep(1.5) or step

    terminal, log = start(real, "claude", has_hooks), box.home / "log"
    log.touch()
    box.start("watch", "--on-wait", "echo wait >>log", "--on-finish", "echo finish >>log")
    eventually(lambda: box.db.exists() and box.run("status", "--line").stdout == "1 idle\n")
    real.model.script("Serve it", slowly(bash("sleep 600", run_in_background=True)), "Serving.")
    terminal.enter("Serve it")
    terminal.wait_for("Serving.")
    settles_at("finish")
    assert doing(box) == [("idle", None, None)]

    def opens_a_menu():
        terminal.enter("/model")
        terminal.wait_for("Select model")
        time.sleep(2)
        assert doing(box) == [("idle", None, None)]
        terminal.press("Escape")

    opens_a_menu()
    settles_at("finish")
    real.model.script("TEXT ONLY", slowly("<summary>A server runs.</summary>"))
    terminal.enter("/compact")
    terminal.wait_for("Compacted")
    settles_at("finish", "finish")
    opens_a_menu()
    real.model.script("Tidy up", bash(DANGER))
    terminal.enter("Tidy up")
    settles_at("finish", "finish", "wait")


@pytest.mark.parametrize(
    ("has_hooks", "args"), [(True, ()), (False, ()), (True, ("--no-daemon",))], ids=["hooks", "plain", "no-daemon"]
)
def test_two_codexes_in_one_folder_keep_their_panes_through_a_new_session(real, box, has_hooks, args):
    def listed():
        return status(box, "title", "state", "pane", "current_tool_detail", "is_inferred")

    first, second = start(real, "codex", has_hooks, *args), real.start("codex", *args)
    assert not has_hooks or box.json("hooks", "status", "--agent", "codex", "--json")["problem"] is None
    converse(real, second, "Left behind", "Hello from the second.")
    converse(real, first, "Stays open", "Hello from the first.")
    second.enter("/new")
    eventually(lambda: "Hello from the second." not in second.screen() and READY["codex"] in second.screen())
    real.model.script("Tidy up", escalated("touch asked; sleep 600"))
    second.enter("Tidy up")
    second.wait_for("Would you like to run")
    stays = ("Stays open", "idle", first.pane, None, False)
    until(listed, [stays, ("Tidy up", "needs_input", second.pane, "touch asked; sleep 600", False)])
    assert emitted(real, first) == ("sleeping", "Hello from the first.")
    assert emitted(real, second)[0] == "sleeping"

    second.press("Enter")
    until(lambda: status(box, "title", "state"), [("Stays open", "idle"), ("Tidy up", "busy")])
    if has_hooks and not args:
        real.tmux("kill-pane", "-t", second.pane)
        until(lambda: status(box, "title", "pane"), [("Stays open", first.pane), ("Tidy up", None)])


@pytest.mark.parametrize("has_hooks", [True, False], ids=["hooks", "plain"])
def test_gemini_is_idle_when_fresh_and_is_followed_through_its_approvals(real, box, has_hooks):
    terminal = start(real, "gemini", has_hooks)
    until(lambda: doing(box), [("idle", None, None)])
    commands = ["touch one; sleep 5", "touch two"]
    real.model.script("Tidy up", *(Call("run_shell_command", {"command": command}) for command in commands))
    terminal.enter("Tidy up")
    until(lambda: doing(box), [("needs_input", "permission", commands[0])])
    assert emitted(real, terminal)[0] == "sleeping"
    terminal.press("Enter")
    until(lambda: status(box, "state"), [("busy",)])
    until(lambda: doing(box), [("needs_input", "permission", commands[1])])
    terminal.press("Escape")
    until(lambda: doing(box), [("idle", None, None)])
    assert emitted(real, terminal)[0] == "sleeping"


def test_a_resumed_pi_is_listed_with_the_session_on_its_screen_and_a_fresh_one_is_not(real, box):
    for prompt in ("The older session", "The newer session"):
        terminal = real.start("pi")
        converse(real, terminal, prompt, f"That was {prompt.lower()}.")
        until(lambda prompt=prompt: status(box, "title", "state"), [(prompt, "idle")])
        real.tmux("kill-pane", "-t", terminal.pane)
        until(lambda: doing(box), [])
    real.start("pi")
    terminal = real.start("pi", "--session", str(min(box.home.glob(".pi/agent/sessions/*/*.jsonl"))))
    wanted = [("The older session", "idle", terminal.pane, True)]
    until(lambda: status(box, "title", "state", "pane", "is_inferred"), wanted)


def end_and_delete(real, terminal, pattern, change=lambda text: text):
    """Store the one session, delete its transcript, and return its id."""
    until(lambda: status(real.box, "state"), [("idle",)])
    ((session_id,),) = status(real.box, "session_id")
    real.tmux("kill-pane", "-t", terminal.pane)
    until(lambda: doing(real.box), [])
    (path,) = real.box.home.glob(pattern)
    path.write_text(change(path.read_text()))
    real.box.run("import")
    path.unlink()
    return session_id


def assert_resumes(real, name, session_id):
    terminal = real.terminal("clawgs", "resume", session_id, cwd=real.box.home)
    terminal.wait_for("The word is kept.")
    terminal.wait_for(READY[name])
    converse(real, terminal, "Recall the word", "I looked it up.")
    assert "Remember marzipan" in json.dumps(real.model.heard("Recall the word"))
    until(lambda: status(real.box, "session_id", "pane"), [(session_id, terminal.pane)])


@pytest.mark.parametrize(
    ("name", "args", "pattern"),
    [("claude", (), ".claude/projects/*/*.jsonl"), ("codex", ("--no-daemon",), ".codex/sessions/*/*/*/*.jsonl")],
    ids=["claude", "codex"],
)
def test_a_deleted_session_is_resumed_with_its_history(real, name, args, pattern):
    terminal = real.start(name, *args)
    converse(real, terminal, "Remember marzipan", "The word is kept.")
    assert_resumes(real, name, end_and_delete(real, terminal, pattern))


@pytest.mark.parametrize("place", [".claude/worktrees/task", "../task"])
def test_claude_resumes_in_the_repository_when_its_worktree_is_gone(real, box, place):
    def git(*args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], cwd=real.folder, check=True, capture_output=True)

    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    git("worktree", "add", place)
    terminal = real.start("claude", cwd=real.folder / place)
    converse(real, terminal, "Remember marzipan", "The word is kept.")
    session_id = end_and_delete(real, terminal, ".claude/projects/*/*.jsonl")
    git("worktree", "remove", "--force", place)
    assert_resumes(real, "claude", session_id)


def test_a_restored_gemini_session_outlives_geminis_next_start(real, box):
    terminal = real.start("gemini")
    converse(real, terminal, "Remember marzipan", "The word is kept.")
    chats = ".gemini/tmp/*/chats/*.jsonl"
    session_id = end_and_delete(real, terminal, chats, lambda text: re.sub(r'"20\d\d(-\d\d-\d\dT)', r'"2020\1', text))
    box.run("restore", session_id)
    (restored,) = box.home.glob(chats)
    # Once this copy, as old as the session was, has gone, Gemini has cleaned up.
    expired = restored.with_name("session-2020-01-01T00-00-00000000.jsonl")
    old_lines = [line for line in restored.read_text().splitlines(keepends=True) if '"2020-' in line]
    expired.write_text("".join(old_lines).replace(session_id[:8], "00000000"))
    terminal = real.start("gemini")
    eventually(lambda: not expired.exists(), SECONDS)
    assert restored.exists()
    real.tmux("kill-pane", "-t", terminal.pane)
    assert_resumes(real, "gemini", session_id)


@pytest.mark.parametrize(
    ("name", "args"), [("claude", ()), ("codex", ()), ("codex", ("--no-daemon",)), ("gemini", ())], ids=str
)
def test_with_hooks_a_session_that_ends_is_stored_though_no_command_runs(real, box, name, args):
    def stored():
        with suppress(sqlite3.Error):
            return box.sql("SELECT title, cwd FROM sessions") == [("Remember marzipan", str(real.folder))]

    terminal = start(real, name, True, *args)
    converse(real, terminal, "Remember marzipan", "The word is kept.")
    terminal.enter("/quit")
    eventually(stored, 3 * SECONDS)  # Codex's daemon keeps a session open for a while.


@pytest.mark.parametrize("has_hooks", [True, False], ids=["hooks", "plain"])
@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_an_approved_call_fires_one_wait_and_one_finish(real, box, name, has_hooks):
    terminal, log = start(real, name, has_hooks), box.home / "log"
    converse(real, terminal, "Say hello", "Hello from the script.")
    until(lambda: status(box, "state"), [("idle",)])
    log.touch()
    box.start("watch", "--on-wait", "echo wait >>log", "--on-finish", "echo finish >>log")
    command = "touch one; sleep 2"
    call = escalated(command) if name == "codex" else Call("run_shell_command", {"command": command})
    real.model.script("Tidy up", call, "All tidy.")
    terminal.enter("Tidy up")
    until(log.read_text, "wait\n")
    time.sleep(2)
    terminal.press("Enter")
    terminal.wait_for("All tidy.")
    until(log.read_text, "wait\nfinish\n")
    time.sleep(2)  # An alert too many would come within a watcher's next looks.
    assert log.read_text() == "wait\nfinish\n"
