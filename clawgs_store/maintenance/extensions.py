"""Giving agents our MCP server and our skill, and taking them away again."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import Agent
from clawgs_store.agents.extensions import McpSettings, first_path
from clawgs_store.system import generated_files
from clawgs_store.system.program import own_command
from clawgs_store.system.settings_file import Change, SettingsFile
from clawgs_store.system.shipped import shipped_path
from clawgs_store.system.toml_settings import TomlSettings

NAME = "clawgs"
ALL_PROJECTS = "--all-projects"


def environment() -> dict[str, str]:
    return {"HOME": str(Path.home()), **os.environ}


def present_agents(among: Iterable[Agent] = AGENTS.values()) -> list[Agent]:
    """Return the agents that have been used here, or are installed."""
    env = environment()
    return [
        agent
        for agent in among
        if any(map(os.path.exists, agent.roots(env)))
        or (agent.mcp and os.path.exists(first_path(agent.mcp.paths, env) or ""))
        or any(map(shutil.which, agent.process_names[:1]))
    ]


class McpEntry:
    """Our entry among an agent's MCP servers. Whatever else the person has put in it is kept."""

    def __init__(self, settings: McpSettings) -> None:
        path = Path(first_path(settings.paths, environment()) or "")
        self._settings, self._keys = settings, (*settings.keys, NAME)
        self._file = (TomlSettings if path.suffix == ".toml" else SettingsFile)(path, settings.allows_comments)
        self.path, self._entry = path, self._find()

    @property
    def command(self) -> list[str]:
        """The words that the entry runs, or none if there is no entry."""
        parts = (self._entry.get(key, []) for key in ("command", "args"))
        return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]

    def install(self, store: str | None, dry_run: bool = False) -> Change:
        """Add it, or bring it up to date. The store is named in it, since agents may drop the environment."""
        self._require_ours()
        scope = [ALL_PROJECTS] if ALL_PROJECTS in self.command else []
        wanted = self._settings.entry([*own_command(), "mcp", *(["--db", store] if store else []), *scope])
        if not self._entry:
            self._file.put(self._keys, wanted)
        for key in ("command", "args"):
            if self._entry and key in wanted and self._entry.get(key) != wanted[key]:
                self._file.put((*self._keys, key), wanted[key])
        return self._file.save(dry_run)

    def uninstall(self, dry_run: bool = False) -> Change:
        self._require_ours()
        if self._entry:
            self._file.remove(self._keys)
        return self._file.save(dry_run)

    def _find(self) -> dict[str, Any]:
        found = self._file.values
        for key in self._keys:
            found = found.get(key, {})
            if not isinstance(found, dict):
                raise self._file.refusal(f"`{key}` is not an object")
        return dict(found)

    def _require_ours(self) -> None:
        words = self.command
        is_ours = "mcp" in words and (os.path.basename(words[0]) == NAME or words[1:4] == ["-P", "-m", "clawgs_store"])
        if self._entry and not is_ours:
            raise generated_files.NotOurs(f"{self.path} was left alone, because its server `{NAME}` is your own.")


def skill_paths(agents: Iterable[Agent]) -> list[Path]:
    """Return where these agents would look for our skill. Several share a place."""
    folders = dict.fromkeys(first_path(agent.skills, environment()) for agent in agents)
    return [Path(folder, NAME, "SKILL.md") for folder in folders if folder]


def install_skill(path: Path, dry_run: bool = False) -> Change:
    return generated_files.write(path, Path(shipped_path("references/SKILL.md")).read_text(encoding="utf-8"), dry_run)


def uninstall_skill(path: Path, dry_run: bool = False) -> Change:
    change = generated_files.remove(path, dry_run)
    if change.changed and not dry_run:
        with suppress(OSError):  # The person keeps something else there.
            path.parent.rmdir()
    return change
