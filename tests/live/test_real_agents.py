"""The real agents, in their interactive screens."""

import pytest

from sandbox import eventually


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "pi"])
def test_an_agent_that_has_answered_is_idle_in_its_pane(real, box, name):
    real.model.script("Say hello", "Hello from the script.")
    terminal = real.start(name)
    terminal.enter("Say hello")
    terminal.wait_for("Hello from the script.")
    wanted = [(name, "idle", terminal.pane)]
    eventually(lambda: [(row["agent"], row["state"], row["pane"]) for row in box.json("status", "--json")] == wanted)
