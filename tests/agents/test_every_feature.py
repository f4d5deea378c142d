"""An agent with a reader gets every feature. The same small session goes through them all, in each one's format."""

import json
import shlex

import pytest

from sandbox import eventually
from served import Served
from transcripts import Claude, Codex, Gemini, Pi, append, unshared, write

# The agents with a file for each session. test_opencode.py does the same for a database.
BUILDERS = {"claude": Claude, "codex": Codex, "pi": Pi, "gemini": Gemini}
RESUMED_WITH = {"claude": "--resume {id}", "codex": "resume {id}", "pi": "--session {path}", "gemini": "--resume {id}"}


def saved(box, agent, number=1):
    """A session that edits, tests and looks at the tree, in a folder that exists. Gives it and its file."""
    (cwd := box.root.resolve() / "shop").mkdir(exist_ok=True)
    session = BUILDERS[agent](number, cwd=str(cwd)).user(f"Round the {agent} total").edit(f"{cwd}/cart.py")
    session.run("pytest", "1 passed by a pelican").run("git status", "modified: cart.py").say("Rounded once.")
    if agent == "gemini":
        write(box.home / session.folder / ".project_root", bytes(cwd))
    return session, session.save(box.home)


@pytest.mark.parametrize("agent", BUILDERS)
def test_a_session_is_found_read_priced_and_exported(box, agent):
    session, _ = saved(box, agent)
    [hit] = box.json("search", "pelican", "--agent", agent, "--project", session.cwd, "--json")
    assert hit["session_id"] == session.id
    assert [row["session_id"] for row in box.json("sessions", "--file", f"{session.cwd}/cart.py", "--json")] == [
        session.id
    ]
    for command in ("show", "export"):
        text = box.run(command, session.id).stdout
        assert text.index(f"Round the {agent} total") < text.index("pytest") < text.index("Rounded once.")

    [usage] = box.json("usage", "--by", "agent", "--json")
    assert usage["agent"] == agent
    assert usage["cost_usd"] > 0

    extracted = box.json("extract", "--tool", agent, "--cwd", session.cwd)
    assert (extracted["source"]["tool"], extracted["snapshot"]["user_task"]) == (agent, f"Round the {agent} total")
    assert "commit_ready" in [cue["kind"] for cue in extracted["snapshot"]["action_cues"]]


@pytest.mark.parametrize("agent", BUILDERS)
def test_a_deleted_session_is_resumed_and_a_forgotten_one_stays_away(box, agent):
    session, path = saved(box, agent, unshared(1))
    box.run("import")
    data = path.read_bytes()
    path.unlink()
    write(box.root / "bin" / agent, b'#!/bin/sh\necho "$PWD" "$@"\n').chmod(0o755)

    ran = box.run("resume", session.id, env={"PATH": str(box.root / "bin")}).stdout
    assert ran.split() == [session.cwd, *shlex.split(RESUMED_WITH[agent].format(id=session.id, path=path.resolve()))]
    assert path.read_bytes() == data

    box.run("forget", session.id, "--yes")
    box.run("import")
    assert box.sql("SELECT * FROM sessions") == box.sql("SELECT * FROM events") == []


def test_all_agents_and_a_worker_are_followed_live_shown_at_home_and_found_sound(box):
    sessions = [saved(box, agent, number) for number, agent in enumerate(BUILDERS, 1)]
    write(box.home / ".pi/claw.jsonc", json.dumps({"clawas": {"workers": []}}).encode())
    box.run("crew", "list")
    served = Served(box)
    Pi(9, "clawas/docs/.pi/sessions").mail("A worker writes the guide").say("Written").save(box.home)
    for session, path in sessions:
        held = len(session.records)
        append(path, session.user("One more thing").records[held:])

    prompts = "SELECT prompt_count FROM sessions ORDER BY 1"
    eventually(lambda: box.column(prompts) == [1] + [2] * len(BUILDERS))
    home = served.get("/").text
    titles = ["A worker writes the guide", *(f"Round the {agent} total" for agent in BUILDERS)]
    assert [title for title in titles if title not in home] == []
    checks = {check["check"]: check["status"] for check in box.json("doctor", "--json")}
    assert {checks[name] for name in ("damage", "unknown", "empty", "index", "archive")} == {"ok"}


def test_extract_finds_a_workers_session_in_its_home(box):
    home = box.home.resolve() / "clawas/docs"
    Pi(1, ".pi/sessions", cwd=str(home)).mail("Write the guide").save(home)
    assert box.json("extract", "--tool", "pi", cwd=home)["snapshot"]["user_task"] == "Write the guide"
