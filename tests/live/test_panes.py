import os
import subprocess

import pytest

from clawgs_store.live.finder import PaneAgents
from clawgs_store.live.panes import Panes
from clawgs_store.system import tmux
from sandbox import CLAWGS, eventually
from transcripts import Claude, Codex, Gemini, as_bytes, unshared, write

pytestmark = pytest.mark.usefixtures("tmux_server")


def ties(finder=None):
    found = (finder or PaneAgents()).find(Panes())
    return {pane: (one.agent, one.transcript_path) for pane, one in found.items()}


@pytest.fixture
def attach(box):
    """Attaches a terminal to the private server."""
    main, terminal = os.openpty()

    def attach():
        command = [box.env["CLAWGS_TMUX_BIN"], "attach"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        box.processes.append(subprocess.Popen(command, env=box.env | {"TERM": "xterm"}, **streams))
        eventually(tmux.shown_pane)

    yield attach
    os.close(main)
    os.close(terminal)


def test_panes_are_listed_with_no_server_and_in_the_c_locale(agents, monkeypatch):
    monkeypatch.setenv("LANG", "C")
    assert tmux.list_panes() == []
    agents.folder /= "café\n店"
    agents.folder.mkdir()
    pane, pid = agents.start_in_pane("claude")
    assert [(one.id, one.pid, one.path) for one in tmux.list_panes()] == [(pane, pid, str(agents.folder))]


def test_two_agents_in_one_folder_keep_their_own_sessions_through_a_clear(agents, box):
    (first, first_pid), (second, second_pid) = agents.start_in_pane("claude"), agents.start_in_pane("claude")
    one, two, cleared = (agents.transcript(Claude, number).user("Hello") for number in (1, 2, 3))
    paths = [str(transcript.save(box.home)) for transcript in (one, two)]
    agents.register(first_pid, one.id, tmux=f"0:@0.{second}")  # the process tree knows better
    agents.hook(second_pid, two, "Stop")
    assert ties() == {first: ("claude", paths[0]), second: ("claude", paths[1])}
    agents.register(first_pid, cleared.id)
    assert ties()[first] == ("claude", None)
    path = str(cleared.save(box.home))
    agents.hook(second_pid, two, "SessionEnd")
    assert ties() == {first: ("claude", path), second: ("claude", None)}


def test_an_agent_shown_as_node_is_found_with_the_file_that_it_holds(agents, box):
    paths = [agents.transcript(Codex, number).user("Hello").save(box.home.resolve()) for number in (1, 2)]
    panes = [agents.start_in_pane("node", "codex.js", hold=path)[0] for path in paths]
    assert ties() == {pane: ("codex", str(path)) for pane, path in zip(panes, paths, strict=True)}


def test_a_pane_is_its_own_agents_and_not_one_that_that_agent_runs(agents, box):
    pane, pid = agents.start_in_pane("claude")
    agents.register(pid, "outer")
    tmux.run("send-keys", "-t", pane, f"{box.root}/bin/codex", "Enter")
    eventually(lambda: len(list(box.home.glob("ready-*"))) == 2)
    assert ties() == {pane: ("claude", None)}


def test_the_panes_title_tells_approval_from_a_running_call(agents, box):
    pane, _ = agents.start_in_pane("codex")
    agents.transcript(Codex, 1).user("Tidy").call("exec_command", {"cmd": "rm -r build"}).save(box.home)
    tmux.run("select-pane", "-t", pane, "-T", "[ ! ] Action Required | shop")
    assert [(row["pane"], row["state"]) for row in agents.rows()] == [(pane, "needs_input")]


def test_jump_goes_to_a_session_and_next_visits_the_waiting_in_turn(agents, box, attach):
    panes = {}
    for name, status, ago in [("asks", "waiting", 60), ("finished", "idle", 600), ("works", "busy", 6000)]:
        panes[name], pid = agents.start_in_pane("claude")
        agents.register(pid, name, status, ago)
    assert f"tmux attach -t {panes['works']}" in box.run("jump", "w").stderr
    attach()
    inside = {"TMUX": tmux.run("display", "-p", "#{socket_path},#{pid},0").strip()}
    for args, name in [("a", "asks"), ("w", "works"), ("--next", "finished"), ("--next", "asks")]:
        assert box.run("jump", args, env=inside).stdout == ""
        assert tmux.shown_pane() == panes[name]


def test_jump_says_why_it_cannot(agents, box):
    over = Claude(1).user("Hello")
    over.save(box.home)
    assert "no agent is waiting" in box.run("jump", "--next", status=1).stderr
    assert "is not running" in box.run("jump", over.id[:8], status=1).stderr
    agents.register(agents.start("claude").pid, "outside")
    assert "not in a pane" in box.run("jump", "out", status=1).stderr


def test_status_watch_redraws_a_terminal_in_place(agents, box):
    pid = agents.start("claude").pid
    agents.register(pid, "s1", "busy")
    screen = tmux.run("-f", "/dev/null", "new-session", "-dP", "-F", "#D", CLAWGS, "status", "--watch").strip()
    eventually(lambda: "busy" in tmux.run("capture-pane", "-pt", screen))
    agents.register(pid, "s1", "waiting")
    eventually(lambda: "needs_input" in tmux.run("capture-pane", "-pt", screen))
    _, line = tmux.run("capture-pane", "-pt", screen).strip().splitlines()
    assert line.split()[:2] == ["s1", "needs_input"]


def test_a_half_written_registry_entry_costs_no_pane_its_session(agents, box):
    (pane, pid), finder = agents.start_in_pane("claude"), PaneAgents()
    own, newer = (agents.transcript(Claude, number).user("Hello") for number in (1, 2))
    path, entry = str(own.save(box.home)), agents.register(pid, own.id)
    newer.save(box.home)
    assert ties(finder) == {pane: ("claude", path)}
    entry.write_text('{"pid": ')
    assert ties(finder) == {pane: ("claude", path)}


def test_two_geminis_in_one_folder_get_the_sessions_that_they_resume(agents, box):
    expected, transcripts = {}, [Gemini(unshared(number)) for number in (1, 2)]
    for transcript in transcripts:
        write(box.home / transcript.folder / ".project_root", str(agents.folder).encode())
        path = transcript.user("Hello").save(box.home.resolve())
        pane, _ = agents.start_in_pane("node", "gemini.js", args=["--resume", transcript.id])
        expected[pane] = "gemini", str(path)
    assert ties() == expected
    assert {row["pane"]: row["session_id"] for row in agents.rows()} == dict(
        zip(expected, (transcript.id for transcript in transcripts), strict=True)
    )


def test_tmux_is_found_where_homebrew_puts_it_when_the_path_lacks_it(agents, box, monkeypatch):
    pane, pid = agents.start_in_pane("claude")
    agents.register(pid, "s1")
    monkeypatch.setattr(tmux, "PACKAGE_FOLDERS", f"/nowhere:{os.path.dirname(box.env['CLAWGS_TMUX_BIN'])}")
    with monkeypatch.context() as launchd:
        launchd.delenv("CLAWGS_TMUX_BIN")
        launchd.setenv("PATH", str(box.home))
        assert [row["pane"] for row in agents.rows()] == [pane]


def test_the_panes_title_names_the_session_that_a_terminal_has_moved_to(agents, box):
    panes = [agents.start_in_pane("codex")[0] for _ in range(2)]
    names = ["Left behind", "Stays open", "A name so long | that the title cuts it"]
    sessions = [agents.transcript(Codex, number).user("Hello") for number in (1, 2, 3)]
    paths = [str(session.save(box.home.resolve())) for session in sessions]
    index = [{"id": session.id, "thread_name": name} for session, name in zip(sessions, names, strict=True)]
    write(box.home / ".codex/session_index.jsonl", as_bytes(index))
    for pane, title in zip(panes, ["⠴ A name so long | that the... | shop", "Stays open | shop"], strict=True):
        tmux.run("select-pane", "-t", pane, "-T", title)
    assert ties() == {panes[0]: ("codex", paths[2]), panes[1]: ("codex", paths[1])}
    assert {row["session_id"]: row["pane"] for row in agents.rows()} == {
        sessions[2].id: panes[0],
        sessions[1].id: panes[1],
    }
