"""The options that narrow what a reading command shows. Their names are those that `History` takes."""

from collections.abc import Callable
from typing import Any

import click

from clawgs_store.agents import AGENTS
from clawgs_store.cli.options import complete_project

_OPTIONS = [
    click.option(
        "--agent",
        type=click.Choice(list(AGENTS), case_sensitive=False),
        multiple=True,
        help="Only this agent. Repeat it for several.",
    ),
    click.option(
        "--project",
        metavar="NAME|PATH",
        shell_complete=complete_project,
        help="One repository with its worktrees. `.` is this one.",
    ),
    click.option("--since", metavar="WHEN", help="From a day, month or time, or a span back, such as 7d."),
    click.option("--until", metavar="WHEN", help="Up to a time, or to the end of a day or month."),
]


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
