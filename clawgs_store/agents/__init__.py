"""The agents that we read. Each has a light description, loaded by every command, and a reader, loaded on need."""

from collections.abc import Iterable
from typing import Any

from clawgs_store.agents.base import Agent
from clawgs_store.agents.claude import Claude
from clawgs_store.agents.claude_desktop import ClaudeDesktop
from clawgs_store.agents.cline import Cline, Roo
from clawgs_store.agents.codex import Codex
from clawgs_store.agents.copilot import Copilot
from clawgs_store.agents.cursor import Cursor
from clawgs_store.agents.droid import Droid
from clawgs_store.agents.gemini import Gemini
from clawgs_store.agents.goose import Goose
from clawgs_store.agents.kilo import Kilo
from clawgs_store.agents.kimi import Kimi
from clawgs_store.agents.omp import OhMyPi
from clawgs_store.agents.openclaw import OpenClaw
from clawgs_store.agents.opencode import OpenCode
from clawgs_store.agents.pi import Pi
from clawgs_store.agents.qwen import Qwen
from clawgs_store.agents.vscode import VsCode

# To add an agent, add it here. Of two that recognize one record, the earlier wins.
AGENTS: dict[str, Agent] = {
    agent.name: agent
    for agent in [
        Claude(),
        Codex(),
        Pi(),
        Gemini(),
        OpenCode(),
        Copilot(),
        Cursor(),
        VsCode(),
        Cline(),
        Roo(),
        Kilo(),
        Qwen(),
        Goose(),
        Droid(),
        Kimi(),
        OhMyPi(),
        OpenClaw(),
        ClaudeDesktop(),
    ]
}


def agent_of(records: Iterable[dict[str, Any]]) -> Agent | None:
    """Return the writer of the first record that any agent recognizes."""
    return next((agent for record in records for agent in AGENTS.values() if agent.recognizes(record)), None)
