"""`clawgs mcp`."""

import os

import click

from clawgs_store.cli.options import db_option


@click.command(
    epilog="""\b
Examples:
  clawgs mcp
  clawgs mcp --all-projects
"""
)
@click.option("--all-projects", is_flag=True, help="Show every project's history, and offer SQL.")
@db_option
def command(all_projects: bool, db_path: str | None) -> None:
    """Let an agent search and read the history, as an MCP server over stdio.

    It only reads, masks credentials, and sees the repository that it was started in. `clawgs setup` adds it to your
    agents.
    """
    from clawgs_store.mcp.server import make_server

    make_server(db_path, os.getcwd(), all_projects).run()
