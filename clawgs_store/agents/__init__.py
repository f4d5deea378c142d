"""The agents that we read. Each has a light description, loaded by every command, and a reader, loaded on need."""

from collections import UserDict
from collections.abc import Iterable
from functools import cached_property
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
from clawgs_store.agents.plugins import add_plugins
from clawgs_store.agents.qwen import Qwen
from clawgs_store.agents.vscode import VsCode

# To add an agent, add it here. Of two that recognize one record, the earlier wins.
BUILT_IN: list[Agent] = [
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


class _Agents(UserDict[str, Agent]):
    """The agents by name. Those of other packages are loaded at the first use, since they import this module."""

    def __init__(self) -> None:
        pass

    @cached_property
    def data(self) -> dict[str, Agent]:  # type: ignore[override]
        agents = {agent.name: agent for agent in BUILT_IN}
        add_plugins(agents)
        return agents


AGENTS = _Agents()


def agent_of(records: Iterable[dict[str, Any]]) -> Agent | None:
    """Return the writer of the first record that any agent recognizes."""
    return next((agent for record in records for agent in AGENTS.values() if agent.recognizes(record)), None)
