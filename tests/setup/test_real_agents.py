"""After `setup`, each real agent is told of the skill, calls our search, and gets an old session's answer."""

import json
import re

import pytest

from real_agents import READY
from scripted_model import Call
from transcripts import Claude

ANSWER = "The ledger lock is held for nine seconds"
# How each agent spells one of our tools, and the namespace that it puts it in.
TOOLS = {"claude": ("mcp__clawgs__{}", ""), "codex": ("{}", "mcp__clawgs"), "gemini": ("mcp_clawgs_{}", "")}
TOOLS["pi"] = TOOLS["claude"]
# What those that ask before a call show.
ASKING = {"claude": "Do you want to proceed?", "gemini": "Allow execution of MCP tool"}


def call(real, terminal, name, prompt, tool, **arguments):
    """Have the model call a tool, and return the request in which it was given the result."""
    spelling, namespace = TOOLS[name]
    results = []
    done = f"Done with {tool}."

    def finish(request):
        results.append(request)
        return done

    # A result may quote the session's title, and the model follows the last trigger that it reads.
    for title in ("Look it up", "Get ready 0"):
        real.model.script(title, finish)
    real.model.script(prompt, Call(spelling.format(tool), arguments, namespace), finish)
    terminal.enter(prompt)
    if name in ASKING:
        terminal.wait_for(ASKING[name])
        terminal.press("Enter")
    terminal.wait_for(done)
    return json.dumps(results[0])


def wait_until_offered(real, terminal):
    """Take turns until the model is offered our tools, since Codex starts one without waiting for its servers."""
    for number in range(30):
        real.model.script(f"Get ready {number}", f"Turn {number} is over.")
        terminal.enter(f"Get ready {number}")
        terminal.wait_for(f"Turn {number} is over.")
        if any("mcp__clawgs" in json.dumps(request.get("tools")) for request in real.model.requests):
            return
    pytest.fail("the tools were never offered")


@pytest.mark.parametrize("name", TOOLS)
def test_an_agent_finds_an_old_sessions_answer_and_its_own_session(box, real, name):
    Claude(cwd=str(real.folder)).user("Why is the webhook slow?").say(ANSWER).save(box.home)
    Claude(2, cwd="/elsewhere").user("Why is the webhook of the diary slow?").save(box.home)
    real.configure(name)
    box.run("setup", "--yes")
    terminal = real.terminal(name)
    if name == "codex":
        terminal.wait_for("Trust all and continue")
        terminal.press("Down", "Enter")
    terminal.wait_for(READY[name])
    if name == "codex":
        wait_until_offered(real, terminal)
    request = call(real, terminal, name, "Look it up", "search", query="webhook")
    assert ANSWER in request and "diary" not in request
    assert "clawgs/SKILL.md" in request or "clawgs: Search and query the history" in request
    assert "person: Look it up" in call(real, terminal, name, "Recall this session", "read", id="current")
    running = call(real, terminal, name, "Name the agents at work", "status")
    you = "(you, )?" if name == "codex" else "you, "  # Codex's daemon starts the server.
    assert re.search(rf"session [\w-]+ \({you}{name}, \w+ since", running)
