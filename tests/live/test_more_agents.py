"""Agents that are seen by their process and their transcript alone."""

import shutil

from formats import cline, copilot, opencode
from transcripts import unshared


def install(box, name):
    shutil.copy(box.root / "bin/codex", box.root / "bin" / name)


def test_clines_background_hub_is_no_running_agent(agents, box):
    install(box, "cline")
    session = cline.Session(f"{cline.START}_{unshared(1)}", cwd=str(agents.folder)).user("Go").say("Gone")
    session.save(box)
    terminal = agents.start("cline", "--id", session.id)
    agents.start("cline", "--cline-hub-daemon", "--port", "1")
    assert [(row["pid"], row["session_id"]) for row in agents.rows()] == [(terminal.pid, session.id)]


def test_a_resumed_session_is_known_from_the_arguments(agents, box):
    sessions = {"copilot": copilot.Session(unshared(1)), "opencode": opencode.Session(f"ses_{unshared(1)}")}
    for name, session in sessions.items():
        install(box, name)
        session.user("Go").save(box)
    agents.start("copilot", f"--resume={sessions['copilot'].id}")
    agents.start("opencode", "-s", sessions["opencode"].id)
    assert {row["agent"]: row["session_id"] for row in agents.rows()} == {name: s.id for name, s in sessions.items()}
