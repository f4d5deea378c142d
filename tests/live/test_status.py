import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

import clawgs_store
from clawgs_store.live import on_demand
from clawgs_store.system import desktop, watchers
from sandbox import eventually
from transcripts import Claude, Codex, Pi, write


def three_agents(agents, box):
    for number, status, ago in [(1, "busy", 9000), (2, "waiting", 250), (3, "idle", 30)]:
        transcript = agents.transcript(Claude, number).user(f"Task \x1b[2J{number}").edit("/srv/cart.py")
        (transcript.say("Done. Commit?") if status == "idle" else transcript.call("Bash", {"command": "make"})).save(
            box.home
        )
        agents.register(agents.start("claude").pid, transcript.id, status, ago, waitingFor="permission prompt")


def test_status_puts_the_one_that_needs_you_first(agents, box):
    three_agents(agents, box)
    _, first, second, third = [" ".join(line.split()) for line in box.run("status").stdout.splitlines()]
    assert first == "00000002 needs_input 4m claude shop Task 2 allow? Bash: make 110 untested"
    assert "idle" in second
    assert "Done. Commit?" in second
    assert third.startswith("00000001 busy 2h")
    assert box.run("status", "--line").stdout == "! shop 4m | 1 idle | 1 busy\n"
    rows = box.json("status", "--json")
    assert rows[0]["cues"] == ["validation_missing_after_edit"]
    columns = ("session_id", "agent", "state", "since", "pid", "pane", "cwd", "checked_at")
    assert box.sql(f"SELECT {', '.join(columns)} FROM live_sessions") == [tuple(map(row.get, columns)) for row in rows]


def test_with_nothing_running_each_form_says_so(box):
    assert box.json("status", "--json", env={"CLAWGS_TMUX_BIN": "/no/tmux"}) == []
    assert box.run("status", "--line").stdout == "\n"
    assert box.run("status").stdout == "No agent is running.\n"


def test_a_folders_name_is_no_format_in_the_status_bar(agents, box):
    agents.register(agents.start("claude").pid, "s1", "waiting", 70, cwd="/src/#(id)#[blink]\n")
    assert box.run("status", "--line", env={"CLAWGS_TMUX_BIN": "/no/tmux"}).stdout == "! _(id)_[blink] 1m\n"


def test_a_form_that_awaits_an_answer_is_not_shown_as_a_running_call(agents, box):
    transcript = agents.transcript(Claude, 1).user("Close it").call("mcp__tickets__close", {})
    transcript.save(box.home)
    agents.register(agents.start("claude").pid, transcript.id, "waiting", waitingFor="input needed")
    assert "answer? mcp__tickets__close" in box.run("status").stdout


def test_the_line_comes_from_a_watchers_rows_with_no_slow_module_while_they_are_fresh(agents, box):
    pid = agents.start("claude").pid
    agents.register(pid, "s1", "busy")
    agents.rows()
    agents.register(pid, "s1", "idle")
    with watchers.announced(str(box.db)):
        command = [sys.executable, "-X", "importtime", "-m", "clawgs_store", "status", "--line"]
        done = subprocess.run(command, env=box.env, capture_output=True, text=True)
        assert done.stdout == "1 busy\n"
        assert not {"msgspec", "psutil", "subprocess", "clawgs_store.ingest"} & set(done.stderr.split())
        with closing(sqlite3.connect(box.db)) as db, db:
            db.execute("UPDATE running_agents SET checked_at = '2001-01-01T00:00:00.000Z'")
        assert box.run("status", "--line").stdout == "1 idle\n"
    agents.register(pid, "s1", "busy")
    assert box.run("status", "--line").stdout == "1 busy\n"


def test_status_watch_prints_each_change_to_a_pipe(agents, box):
    pid = agents.start("claude").pid
    agents.register(pid, "s1", "busy")
    watching = box.start("status", "--watch", "--json")
    assert json.loads(watching.stdout.readline())[0]["state"] == "busy"
    agents.register(pid, "s1", "idle")
    assert json.loads(watching.stdout.readline())[0]["state"] == "idle"


def test_watch_runs_the_command_once_per_wait_with_the_facts_as_data(agents, box):
    transcript = agents.transcript(Claude, 1).user("$(touch oops) 'x'")
    transcript.save(box.home)
    pid, log = agents.start("claude").pid, box.home / "log"
    log.touch()
    agents.register(agents.start("claude").pid, "idle-from-the-start", "idle")
    agents.register(pid, transcript.id, "waiting", waitingFor="input needed")
    note = 'echo "$CLAWGS_STATE/$CLAWGS_WAITING_FOR/$CLAWGS_TITLE" >>log'
    box.start("watch", "--on-wait", note, "--on-finish", note)
    eventually(log.read_text)
    transcript.call("Bash", {"command": "make"}).save(box.home)
    agents.register(agents.start("claude").pid, "another", "busy")
    eventually(lambda: len(box.sql("SELECT * FROM live_sessions")) == 3)
    agents.register(pid, transcript.id, "idle")
    eventually(lambda: "idle" in log.read_text())
    assert log.read_text() == "needs_input/answer/$(touch oops) 'x'\nidle//$(touch oops) 'x'\n"
    assert not (box.home / "oops").exists()


def test_sql_that_reads_live_sessions_gets_current_rows_and_other_sql_looks_at_nothing(agents, box):
    process = agents.start("claude")
    agents.register(process.pid, "s1", "waiting")
    box.run("query", "SELECT 'live_sessions' FROM sessions")
    db = clawgs_store.connect()
    assert db["sessions"].count == 0
    assert box.sql("SELECT * FROM live_sessions") == []
    assert db.conn.execute("SELECT state FROM live_sessions").fetchall() == [("needs_input",)]
    db.close()
    process.kill()
    process.wait()
    assert box.json("query", "--json", "SELECT count(*) AS running FROM LIVE_SESSIONS") == [{"running": 0}]


def test_a_locked_store_gives_the_last_rows_with_a_warning(agents, box, monkeypatch):
    monkeypatch.setattr(on_demand, "LOCK_WAIT_SECONDS", 0)
    agents.register(agents.start("claude").pid, "s1")
    agents.rows()
    with closing(clawgs_store.connect()) as db, closing(sqlite3.connect(box.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.warns(UserWarning, match="as old as its checked_at"):
            assert db["live_sessions"].count == 1


def asked(agents):
    return [(row["current_tool"], row["current_tool_detail"]) for row in agents.rows()]


def test_a_prompt_is_shown_with_its_own_call_and_never_with_an_earlier_one(agents, box):
    pid, transcript = agents.start("claude").pid, agents.transcript(Claude, 1)
    transcript.user("Tidy up").run("echo harmless", "harmless").save(box.home)
    refused = {"tool_name": "Bash", "tool_input": {"command": "make refused"}}
    agents.hook(pid, transcript, "PermissionRequest", at=time.time() - 0.9, **refused)
    agents.register(pid, transcript.id, "waiting", waitingFor="permission prompt")
    assert asked(agents) == [(None, None)]
    agents.hook(pid, transcript, "PermissionRequest", tool_name="Bash", tool_input={"command": "rm -rf build"})
    # Hooks run in the background, so those of the call before can come last.
    agents.hook(pid, transcript, "PostToolUse", tool_name="Bash", tool_input={"command": "echo harmless"})
    agents.hook(pid, transcript, "PostToolBatch")
    assert "allow? Bash: rm -rf build" in box.run("status").stdout
    agents.hook(pid, transcript, "PermissionRequest", agent_id="a1", tool_name="Bash", tool_input={"command": "ls"})
    assert asked(agents) == [(None, None)]


def test_without_hooks_a_call_is_named_only_if_no_other_can_be_meant(agents, box):
    pid, transcript = agents.start("claude").pid, agents.transcript(Claude, 1)
    transcript.user("Earlier").call("Bash", {"command": "never answered"})
    transcript.user("Build").call("Bash", {"command": "make"}).save(box.home)
    agents.register(pid, transcript.id, "waiting", waitingFor="permission prompt")
    assert asked(agents) == [("Bash", "make")]
    subagent = agents.transcript(Claude, 1, subagent="a1").user("Look about")
    subagent.save(box.home)
    assert asked(agents) == [(None, None)]
    subagent.say("Nothing here.").save(box.home)
    assert asked(agents) == [("Bash", "make")]
    transcript.call("Bash", {"command": "make install"}).save(box.home)
    assert asked(agents) == [(None, None)]


def test_a_session_that_is_only_inferred_is_marked(agents, box):
    Pi(1, cwd=str(agents.folder)).user("Hello").say("Hi").save(box.home)
    os.utime(box.home / Pi(1, cwd=str(agents.folder)).path, (0, 0))
    agents.start("pi")
    agents.start("codex", hold=Codex(2).user("Hello").save(box.home))
    assert {row["agent"]: row["is_inferred"] for row in agents.rows()} == {"pi": True, "codex": False}
    assert [line.split()[3] for line in box.run("status").stdout.splitlines() if "session inferred" in line] == ["pi"]


def test_notifications_say_who_and_where_and_nothing_that_was_typed(agents, box):
    log = write(box.home / "log", b"")
    for program in ("notify-send", "osascript"):
        write(box.root / "bin" / program, b'#!/bin/sh\nfor word; do :; done; echo "$word" >>log\n').chmod(0o755)
    pid, transcript = agents.start("claude").pid, agents.transcript(Claude, 1)
    transcript.user("SECRET").call("Bash", {"command": "SECRET"}).save(box.home)
    agents.register(pid, transcript.id, "waiting", waitingFor="permission prompt")
    box.start("watch", "--notify", env={"PATH": f"{box.root}/bin"})
    eventually(log.read_text)
    agents.register(pid, transcript.id, "idle")
    eventually(lambda: "finished" in log.read_text())
    assert log.read_text() == "Claude Code needs your permission in shop\nClaude Code has finished in shop\n"


def test_on_macos_a_notifications_text_is_an_argument_and_no_part_of_the_script(monkeypatch):
    monkeypatch.setattr(desktop, "sys", SimpleNamespace(platform="darwin"))
    text = 'Pi has finished in " & (do shell script "id") & "'
    assert desktop.notification_command(text) == ["osascript", "-e", desktop.APPLESCRIPT, text]


def test_a_turn_between_two_looks_is_a_finish_and_a_menu_is_none(agents, box):
    pid, transcript, log = agents.start("claude").pid, agents.transcript(Claude, 1), write(box.home / "log", b"")
    transcript.user("First").say("Done").save(box.home)
    agents.register(pid, transcript.id, "idle")
    note = 'echo "$CLAWGS_STATE" >>log'
    box.start("watch", "--on-wait", note, "--on-finish", note)
    for status, waiting_for, source in [("waiting", "dialog open", "transcript"), ("idle", None, "registry")] * 2:
        agents.register(pid, transcript.id, status, waitingFor=waiting_for)
        eventually(lambda source=source: is_watched_from(box, source))
    agents.register(pid, transcript.id, "idle", ago=-1)
    transcript.user("Second").say("Done again").save(box.home)
    assert eventually(log.read_text) == "idle\n"


def is_watched_from(box, source):
    with suppress(sqlite3.Error):
        return box.column("SELECT source FROM live_sessions") == [source]
    return False


def test_behind_another_writer_status_gives_the_last_rows_with_a_warning(agents, box):
    agents.register(agents.start("claude").pid, "s1")
    agents.rows()
    with closing(sqlite3.connect(box.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        done = box.run("status", "--line")
    assert done.stdout == "1 busy\n"
    assert "as old as its checked_at" in done.stderr
