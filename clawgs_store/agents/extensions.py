"""The ability to be extended: where `clawgs setup` puts an agent's MCP entry and its skill.

A place is given as paths with variables, such as `("$TOOL_HOME/mcp.json", "$HOME/.tool/mcp.json")`. The first one
whose variables are all set is used.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

SHARED_SKILLS = ("$HOME/.agents/skills",)


class McpSettings(NamedTuple):
    paths: tuple[str, ...]  # Of a file of TOML if its name ends so, or else of JSON.
    keys: tuple[str, ...] = ("mcpServers",)  # They lead to the object that holds the servers by name.
    options: Mapping[str, Any] = {}  # What an entry needs besides its command.
    has_args: bool = True  # If not, `command` is a list that includes the arguments.
    allows_comments: bool = False

    def entry(self, command: Sequence[str]) -> dict[str, Any]:
        """Return the settings of a server that this command starts."""
        words = {"command": command[0], "args": list(command[1:])} if self.has_args else {"command": list(command)}
        return {**self.options, **words}


def first_path(paths: Sequence[str], env: Mapping[str, str]) -> str | None:
    """Return the first path whose variables are all set, with their values filled in."""
    for path in paths:
        if all(env.get(name) for name in re.findall(r"\$(\w+)", path)):
            return re.sub(r"\$(\w+)", lambda match: env[match[1]], path)
    return None
