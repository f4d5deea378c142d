"""The options that narrow what a reading command shows. Their names are those that `History` takes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from clawgs_store.agents import AGENTS
from clawgs_store.cli.options import complete_project
from clawgs_store.utils.times import parse_when


def checked_by(parse: Callable[[str], object]) -> Callable[[str], str]:
    """Make a click type that leaves the text for `History`, but refuses a bad one before a long first import."""

    def checked(typed: str) -> str:
        parse(typed)
        return typed

    return checked


_when = partial(click.option, type=checked_by(parse_when), metavar="WHEN")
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
    _when("--since", help="From a day, month or time, or such as 7d, monday or 'last week'."),
    _when("--until", help="Up to a time, or to the end of a day or month."),
]


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
