"""Serving the tools over stdio."""

import sqlite3
from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from clawgs_store import __version__
from clawgs_store.errors import ClawgsError
from clawgs_store.mcp.answers import line
from clawgs_store.mcp.tools import Tools

READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def make_server(db_path: str | None, folder: str, all_projects: bool) -> MCPServer:
    where = "every project" if all_projects else "this repository"
    instructions = f"The history of all coding agents in {where}. Search it before you redo or guess at earlier work."
    server = MCPServer("clawgs", instructions=instructions, version=__version__, log_level="WARNING")
    tools = Tools(db_path, folder, all_projects)
    offered: list[Callable[..., str]] = [tools.search, tools.read, tools.sessions, tools.brief]
    offered += [tools.blame, tools.why, tools.status]
    if all_projects:
        offered.append(tools.sql)
    for tool in offered:
        description = " ".join((tool.__doc__ or "").split())
        server.add_tool(_explaining(tool), description=description, annotations=READ_ONLY, structured_output=False)
    return server


def _explaining(tool: Callable[..., str]) -> Callable[..., str]:
    """Pass the cause of an expected failure on to the model."""

    @wraps(tool)
    def explained(**arguments: Any) -> str:
        try:
            return tool(**arguments)
        except (ClawgsError, sqlite3.Error, OSError) as error:
            raise ToolError(line(str(error), 500)) from error

    return explained
