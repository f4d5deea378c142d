import json
import os
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from clawgs_store.agents.claude.live import ClaudeLive
from clawgs_store.live import hook_state, hooked
from clawgs_store.system import processes
from clawgs_store.utils import times
from sandbox import eventually
from transcripts import Claude, Codex, Gemini, unshared, write

BUSY, IDLE, UNKNOWN = ("busy", None), ("idle", None), ("unknown", None)
PERMISSION, ANSWER = ("needs_input", "permission"), ("needs_input", "answer")


@pytest.mark.parametrize(
    ("entry", "state"),
    [
        ({"status": "busy"}, BUSY),
        ({"status": "idle"}, IDLE),
        ({"status": "waiting", "waitingFor": "permission prompt"}, PERMISSION),
        ({"status": "needs_input", "waitingFor": "input needed"}, ANSWER),
        ({"status": "shell"}, IDLE),
        ({"status": "waiting", "waitingFor": "dialog open"}, IDLE),
        ({"status": "dreaming"}, UNKNOWN),
        ({"status": "idle", "procStart": None}, IDLE),
    ],
)
def test_the_registry_gives_the_state_even_before_a_first_prompt(agents, entry, state):
    agents.register(agents.start("claude").pid, "s1", **entry)
    assert agents.states() == [state]


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param({"procStart": "1"}, marks=pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")),
        {"procStart": None, "startedAt": 1_600_000_000_000},
        {"pidDomain": "linux:0:pid:[1]"},
    ],
    ids=["reused-pid", "reused-pid-without-a-tick", "container"],
)
def test_an_entry_for_another_process_with_that_pid_is_left_out(agents, entry):
    agents.register(agents.start("claude").pid, "s1", **entry)
    assert agents.rows() == []


def test_a_killed_agent_is_gone_whatever_it_left_behind(agents):
    process, transcript = agents.start("claude"), agents.transcript(Claude, 1)
    agents.register(process.pid, transcript.id)
    agents.hook(process.pid, transcript, "UserPromptSubmit")
    assert agents.states() == [BUSY]
    process.kill()  # and not waited for, so a zombie keeps the pid
    eventually(lambda: agents.rows() == [])


def test_only_plain_entries_are_opened_and_a_half_written_one_keeps_its_last_state(agents, box):
    pid = agents.start("claude").pid
    entry = agents.register(pid, "s1")
    key = entry.with_suffix(".key")
    key.write_text(entry.read_text().replace('"s1"', '"from-the-key"'))
    os.mkfifo(entry.with_name("1.json"))
    entry.with_name("99999999.json").symlink_to(key)
    entry.with_name("3.json").write_text('{"pid": 1e99, "sessionId": []}')
    sessions = ClaudeLive()
    for _ in range(2):
        assert [one.session_id for one in sessions.registered([str(box.home / ".claude")])] == ["s1"]
        assert list(sessions.entries) == [str(entry)]
        entry.write_text('{"pid": ')


ASK_BASH = ("PermissionRequest", {"tool_name": "Bash"})


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ([], BUSY),
        ([("Stop", {})], IDLE),
        ([("StopFailure", {})], IDLE),
        ([("Stop", {"background_tasks": [{}]})], BUSY),
        ([("Stop", {"background_tasks": [{"type": "shell"}]})], IDLE),
        ([("SessionStart", {"source": "compact"})], BUSY),
        ([("Stop", {}), ("SubagentStop", {"agent_id": "a"})], IDLE),
        ([("Stop", {}), ("Notification", {"notification_type": "idle_prompt"})], IDLE),
        ([("Notification", {"notification_type": "permission_prompt"})], PERMISSION),
        ([("PermissionRequest", {"tool_name": "AskUserQuestion"})], ANSWER),
        ([("Elicitation", {})], ANSWER),
        ([("Elicitation", {}), ("ElicitationResult", {})], BUSY),
        ([ASK_BASH, ("PostToolUse", {"tool_name": "Bash"})], BUSY),
        ([ASK_BASH, ("PostToolBatch", {})], BUSY),
        ([ASK_BASH, ("PostToolUse", {"tool_name": "Read"})], PERMISSION),
        ([ASK_BASH, ("PreToolUse", {"tool_name": "Bash"})], PERMISSION),
        ([ASK_BASH, ("PostToolBatch", {"agent_id": "a"})], PERMISSION),
        ([("PermissionRequest", {"agent_id": "a"}), ("Stop", {"background_tasks": [{}]})], PERMISSION),
        ([("SessionEnd", {}), ("Stop", {})], None),
    ],
)
def test_hooks_give_the_state_without_a_registry(agents, box, events, state):
    transcript = agents.transcript(Claude, 1)
    for name, fields in [("SessionStart", {}), ("UserPromptSubmit", {}), *events]:
        agents.hook(os.getpid(), transcript, name, **fields)
    running = hooked.running({"claude": [str(box.home / ".claude")]})
    assert [(one.state, one.waiting_for) for one in running] == ([state] if state else [])


def test_half_a_character_in_a_payload_breaks_nothing(agents):
    agents.hook(agents.start("claude").pid, agents.transcript(Claude, 1), "Stop", cwd="/src/\ud83d")
    assert [row["cwd"] for row in agents.rows()] == ["/src/?"]


def test_the_late_notification_of_a_request_is_the_same_wait(agents):
    pid, transcript, now = agents.start("claude").pid, agents.transcript(Claude, 1), time.time()
    agents.hook(pid, transcript, "PermissionRequest", at=now)
    (before,) = agents.rows()
    agents.hook(pid, transcript, "Notification", at=now + 6, notification_type="permission_prompt")
    assert agents.rows()[0]["since"] == before["since"]


def test_the_registry_wins_over_hooks_and_hooks_over_an_earlier_transcript(agents, box):
    pid, transcript = agents.start("claude").pid, agents.transcript(Claude, 1)
    transcript.user("Tidy up").call("Bash", {"command": "rm -r build"}).save(box.home)
    assert agents.states() == [UNKNOWN]
    agents.hook(pid, transcript, "PermissionRequest", tool_name="Bash")
    assert agents.states() == [PERMISSION]
    agents.register(pid, transcript.id, "busy")
    assert agents.states() == [BUSY]


def test_the_transcript_tells_of_an_interrupt_which_fires_no_hook(agents, box):
    pid, transcript = agents.start("claude").pid, agents.transcript(Claude, 1)
    agents.hook(pid, transcript, "UserPromptSubmit")
    transcript.user("Run it").call("Bash", {"command": "sleep 99"}).save(box.home)
    assert agents.states() == [BUSY]
    transcript.result("Interrupted", error=True).user("[Request interrupted by user for tool use]").save(box.home)
    assert agents.states() == [IDLE]


def test_sessions_under_a_root_that_is_not_followed_are_left_out(agents, box):
    elsewhere = agents.transcript(Codex, 1).user("Hello").save(box.root / "other-home")
    agents.start("codex", hold=elsewhere)
    path = str(box.root / "other-home/.claude/projects/x/s1.jsonl")
    agents.hook(agents.start("claude").pid, agents.transcript(Claude, 2), "Stop", transcript_path=path)
    assert len(hook_state.sessions()) == 1
    assert agents.rows() == []


def test_codex_gets_its_state_from_its_process_and_transcript(agents, box):
    process, transcript = agents.start("codex"), agents.transcript(Codex, 1)
    assert agents.rows() == []
    transcript.user("Fix the cart").save(box.home)
    assert [(row["session_id"], row["pid"], row["state"]) for row in agents.rows()] == [
        (transcript.id, process.pid, "busy")
    ]
    transcript.call("request_user_input", {"questions": [{"question": "Which?"}]}).save(box.home)
    assert agents.states() == [ANSWER]
    transcript.result("That").call("exec_command", {"cmd": "make"}).save(box.home)
    assert agents.states() == [UNKNOWN]
    transcript.result("Done").say("Fixed.").save(box.home)
    assert agents.states() == [IDLE]
    process.kill()
    process.wait()
    assert agents.rows() == []


def test_an_open_call_is_busy_once_its_command_is_seen_to_run(agents, box):
    process, transcript = agents.start("codex"), agents.transcript(Codex, 1, ago=5)
    transcript.user("Build").call("exec_command", {"cmd": "make"}).save(box.home)
    assert agents.states() != [BUSY]
    process.stdin.write(b"while :; do sleep 0.2; done\n")
    eventually(lambda: agents.states() == [BUSY])


def test_a_resumed_session_is_idle_however_its_last_run_stopped(agents, box):
    transcript = Codex(unshared(1)).user("Fix the cart")
    transcript.save(box.home)
    agents.start("codex", "resume", transcript.id)
    assert agents.states() == [IDLE]


def test_a_shared_server_that_holds_the_file_is_no_running_agent(agents, box):
    path = Codex(1).user("Fix the cart").say("Fixed.").save(box.home)
    agents.start("codex", "app-server", hold=path)
    assert agents.rows() == []
    pid = agents.start("codex", hold=path).pid
    assert [row["pid"] for row in agents.rows()] == [pid]


def test_the_session_of_an_agent_that_quit_does_not_pass_to_its_neighbour(agents, box):
    earlier, later = (Codex(unshared(number), cwd=str(agents.folder)).user("Hello") for number in (1, 2))
    neighbour = agents.start("codex", "resume", earlier.id)
    earlier.save(box.home)
    quitting = agents.start("codex", "resume", later.id)
    later.records = [record | {"timestamp": times.now()} for record in later.records]
    later.save(box.home)
    assert len(agents.rows()) == 2
    quitting.kill()
    quitting.wait()
    assert [(row["session_id"], row["pid"]) for row in agents.rows()] == [(earlier.id, neighbour.pid)]


def test_a_launcher_and_the_agent_that_it_starts_are_one(agents, box):
    launcher = agents.start("node", box.root / "bin/codex.js")
    launcher.stdin.write(f"{box.root}/bin/codex\n".encode())
    eventually(lambda: len(list(box.home.glob("ready-*"))) == 2)
    agents.transcript(Codex, 1).user("Hello").save(box.home)
    (row,) = agents.rows()
    assert row["pid"] not in (None, launcher.pid)


def test_a_session_that_ends_is_stored_with_its_subagents_and_those_killed_before(agents, box):
    killed = agents.start("claude")
    earlier, ending, still_running = (agents.transcript(Claude, number).user("Hello") for number in (1, 2, 3))
    for transcript in (earlier, ending, still_running, agents.transcript(Claude, 2, subagent="a1").user("Look")):
        transcript.save(box.home)
    agents.hook(killed.pid, earlier, "UserPromptSubmit")
    agents.hook(os.getpid(), still_running, "UserPromptSubmit")
    killed.kill()
    killed.wait()
    process = agents.start("claude")
    payload = {"hook_event_name": "SessionEnd", "session_id": ending.id, "transcript_path": str(box.home / ending.path)}
    box.run("claude-hook-notify", "--pid", process.pid, input=json.dumps(payload))
    ending.say("Last words").save(box.home)
    process.kill()
    eventually(lambda: [session["session_id"] for session in hook_state.sessions()] == [still_running.id])
    assert box.column("SELECT session_id FROM sessions WHERE kind = 'main' ORDER BY 1") == [earlier.id, ending.id]
    assert box.column("SELECT parent_session_id FROM sessions WHERE kind = 'subagent'") == [ending.id]
    assert "Last words" in box.column("SELECT text FROM events")


def test_gemini_run_by_node_gets_its_state_and_cues(agents, box):
    process = agents.start("node", box.root / "bin/gemini.js")
    transcript = agents.transcript(Gemini, 1).user("Fix the cart")
    write(box.home / transcript.folder / ".project_root", str(agents.folder).encode())
    transcript.save(box.home)
    assert [(row["session_id"], row["pid"], row["state"]) for row in agents.rows()] == [
        (transcript.id, process.pid, "busy")
    ]
    transcript.edit("cart.py").call("run_shell_command", {"command": "make"}).save(box.home)
    assert [(row["state"], row["current_tool_detail"]) for row in agents.rows()] == [("unknown", "make")]
    transcript.result("Output: built").say("Fixed.").save(box.home)
    (row,) = agents.rows()
    assert (row["state"], row["awaiting_user_text"]) == ("idle", "Fixed.")
    assert "validation_missing_after_edit" in row["cues"]


def test_no_process_is_looked_at_while_no_root_holds_a_session(agents, monkeypatch):
    agents.start("codex")
    monkeypatch.delattr(psutil, "pids")
    monkeypatch.delattr(psutil, "Process")
    assert agents.rows() == []


def test_an_agent_with_no_session_under_our_roots_has_neither_its_folder_nor_its_files_read(agents, box, monkeypatch):
    pids, looked_into = {name: agents.start(name).pid for name in ("codex", "pi")}, set()
    agents.transcript(Codex, 1).user("Hello").save(box.home)
    monkeypatch.setattr(psutil, "pids", pids.values)
    monkeypatch.setattr(psutil.Process, "cwd", lambda process: looked_into.add(process.pid) or str(agents.folder))
    monkeypatch.setattr(psutil.Process, "open_files", lambda process: looked_into.add(process.pid) or [])
    monkeypatch.delattr(psutil.Process, "environ")
    assert [row["pid"] for row in agents.rows()] == list(looked_into) == [pids["codex"]]


@pytest.mark.parametrize("error", [SystemError("returned a result with an exception set"), OSError(22, "Invalid")])
@pytest.mark.parametrize("method", ["cmdline", "cwd", "open_files", "children", "name", "create_time"])
def test_a_process_that_macos_will_not_describe_hides_no_other(agents, box, monkeypatch, method, error):
    odd, real = agents.start("codex", "--cd", "/").pid, getattr(psutil.Process, method)
    pid = agents.start("codex").pid
    agents.transcript(Codex, 1).user("Build").call("exec_command", {"cmd": "make"}).save(box.home)

    def fail(process, *args, **options):
        if process.pid == odd or method in ("open_files", "children"):
            raise error
        return real(process, *args, **options)

    monkeypatch.setattr(psutil.Process, method, fail)
    assert [row["pid"] for row in agents.rows()] == [pid]


def test_an_agent_outlives_a_move_of_the_boot_time_on_macos(agents, monkeypatch):
    pid = agents.start("claude").pid
    agents.register(pid, "s1", procStart=None)
    agents.hook(agents.start("claude").pid, agents.transcript(Claude, 1), "Stop")
    started, backend = time.time(), type(psutil.Process(pid)._proc)
    monkeypatch.setattr(backend, "create_time", lambda _, monotonic=False: started + (0 if monotonic else 40))
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="darwin"))
    assert psutil.Process(pid).create_time() == started + 40
    assert agents.states() == [IDLE, BUSY]


def test_a_session_that_a_daemon_runs_takes_neither_its_pid_nor_its_pane_and_outlives_its_terminal(agents, box):
    daemon, terminal, transcript = (
        agents.start("codex", "app-server"),
        agents.start("codex"),
        agents.transcript(Codex, 1),
    )
    transcript.user("Tidy").call("exec_command", {"cmd": "make"}).save(box.home)
    agents.hook(daemon.pid, transcript, "PermissionRequest", tool_name="Bash", tool_input={"command": "make"})
    assert [(row["pid"], row["state"]) for row in agents.rows()] == [(terminal.pid, "needs_input")]
    terminal.kill()
    terminal.wait()
    assert [(row["pid"], row["state"]) for row in agents.rows()] == [(None, "needs_input")]
    agents.hook(daemon.pid, transcript, "Stop")
    assert agents.rows() == []


def test_what_a_daemon_runs_does_not_make_the_terminal_that_started_it_busy(agents, box):
    terminal, transcript = agents.start("codex"), agents.transcript(Codex, 1)
    transcript.user("Tidy").call("exec_command", {"cmd": "make"})
    transcript.records = [record | {"timestamp": times.now()} for record in transcript.records]
    transcript.save(box.home)
    terminal.stdin.write(f"{box.root}/bin/codex app-server\n".encode())
    eventually(lambda: len(list(box.home.glob("ready-*"))) == 2)
    terminal.stdin.write(b"sleep 60\n")
    eventually(lambda: len(psutil.Process(terminal.pid).children(recursive=True)) == 2)
    assert agents.states() == [UNKNOWN]
