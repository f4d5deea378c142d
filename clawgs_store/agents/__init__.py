"""The agents that we read. Each has a light description and a reader, and both are loaded only on need."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from clawgs_store.agents.base import Agent, load_class
from clawgs_store.agents.plugins import load_plugins

_EDITORS = "code vscode vscodium cursor windsurf"
# To add an agent, add it here, with its class and the first word of each of its folders' and variables' names.
# Of two that recognize one record, the earlier wins.
BUILT_IN = {
    "claude": ("claude:Claude", "claude"),
    "codex": ("codex:Codex", "codex"),
    "pi": ("pi:Pi", "pi"),
    "gemini": ("gemini:Gemini", "gemini"),
    "opencode": ("opencode:OpenCode", "opencode"),
    "copilot": ("copilot:Copilot", "copilot"),
    "cursor": ("cursor:Cursor", "cursor"),
    "vscode-copilot": ("vscode:VsCode", _EDITORS),
    "cline": ("cline:Cline", f"cline {_EDITORS}"),
    "roo": ("cline:Roo", _EDITORS),
    "kilo": ("kilo:Kilo", f"kilo {_EDITORS}"),
    "qwen": ("qwen:Qwen", "qwen"),
    "goose": ("goose:Goose", "goose"),
    "droid": ("droid:Droid", "factory"),
    "kimi": ("kimi:Kimi", "kimi"),
    "omp": ("omp:OhMyPi", "omp pi"),
    "openclaw": ("openclaw:OpenClaw", "openclaw"),
    "claude-desktop": ("claude_desktop:ClaudeDesktop", "claude"),
}
_FOLDERS_IN_HOME = ("", ".cache", ".config", ".local/share", "Library/Application Support", "AppData/Roaming")
_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "APPDATA")


class _Agents(MutableMapping[str, Agent]):
    """The agents by name."""

    @cached_property
    def _agents(self) -> dict[str, Agent | None]:
        # Not before the first use, since another package's agent imports this module.
        return dict.fromkeys(BUILT_IN) | load_plugins(taken=BUILT_IN)

    def __getitem__(self, name: str) -> Agent:
        agent = self._agents[name] or load_class(f"{__name__}.{BUILT_IN[name][0]}")()
        self._agents[name] = agent
        return agent

    def __setitem__(self, name: str, agent: Agent) -> None:
        self._agents[name] = agent

    def __delitem__(self, name: str) -> None:
        del self._agents[name]

    def __contains__(self, name: object) -> bool:
        return name in self._agents

    def __iter__(self) -> Iterator[str]:
        return iter(self._agents)

    def __len__(self) -> int:
        return len(self._agents)


AGENTS = _Agents()


def likely_agents(env: Mapping[str, str]) -> list[Agent]:
    """Return the agents for which a folder or a variable is named. No other has files, so none is loaded."""
    names = list(env)
    folders = [os.path.join(env["HOME"], folder) for folder in _FOLDERS_IN_HOME] if env.get("HOME") else []
    for folder in {*folders, *filter(None, map(env.get, _FOLDER_VARIABLES))}:
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                names += os.listdir(folder)
        except OSError:  # What cannot be listed may still be entered.
            return list(AGENTS.values())
    words = set(re.findall(r"/\.?([a-z]+)", "/".join(["", *names]).lower()))
    return [AGENTS[name] for name in AGENTS if name not in BUILT_IN or words & set(BUILT_IN[name][1].split())]


def agent_of(records: Iterable[dict[str, Any]]) -> Agent | None:
    """Return the writer of the first record that any agent recognizes."""
    return next((agent for record in records for agent in AGENTS.values() if agent.recognizes(record)), None)
