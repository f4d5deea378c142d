"""`clawgs extract`, flag for flag as in clawgs 0.3."""

import os
from collections.abc import Callable
from typing import Any

import click

from clawgs_store.agents import AGENTS
from clawgs_store.cli.options import db_option
from clawgs_store.errors import ClawgsError
from clawgs_store.extract.discovery import AUTO_TOOLS, os_error
from clawgs_store.extract.library import extract
from clawgs_store.extract.types import ExtractOptions

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def once(name: str, default: object = None, **settings: Any) -> Decorator:
    """Make an option that may be given only once. click would silently take the last."""

    def only(ctx: click.Context, param: click.Parameter, values: tuple[object, ...]) -> object:
        if len(values) > 1:
            raise click.UsageError(f"the argument '{name}' cannot be used multiple times")
        return values[0] if values else default

    if default:
        settings["help"] += f"  [default: {default}]"
    return click.option(name, multiple=True, callback=only, **settings)


class ToolChoice(click.Choice[str]):
    """A choice whose error is worded as in clawgs 0.3."""

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value not in self.choices:
            known = ", ".join(name for name in self.choices if name in ("auto", *AUTO_TOOLS))
            raise click.UsageError(
                f"invalid value '{value}' for '--tool <TOOL>'\n  [possible values: {known}]\n\n"
                "For more information, and any other agents, try '--help'."
            )
        return value


def output_options(command: Callable[..., Any]) -> Callable[..., Any]:
    count: dict[str, Any] = {"type": click.IntRange(0, 2**64 - 1), "metavar": "N"}
    for option in [
        once("--include-raw", False, is_flag=True, help="Add the last 20 records as raw_events."),
        once("--max-detail-chars", 100, help="Longest detail of an action.", **count),
        once("--max-task-chars", 300, help="Longest task and question.", **count),
        once("--max-actions", 10, help="Most recent actions to list.", **count),
        once("--pretty", False, is_flag=True, help="Indent the output."),
    ]:
        command = option(command)
    return command


def checked_options(include_raw: bool, **limits: int) -> ExtractOptions:
    for name in ("max_actions", "max_task_chars", "max_detail_chars"):
        if not limits[name]:
            raise ClawgsError(f"--{name.replace('_', '-')} must be greater than 0")
    return ExtractOptions(include_raw=include_raw, **limits)


@click.command(
    epilog="""\b
Examples:
  clawgs extract --pretty
  clawgs extract --tool codex --cwd ~/src/shop
  clawgs extract --input session.jsonl --max-actions 3
"""
)
@once("--tool", "auto", type=ToolChoice(["auto", *AGENTS]), help="Whose transcript it is.")
@once("--cwd", metavar="PATH", help="Find the newest transcript of this directory, not of the current one.")
@once("--input", metavar="PATH", help="Read this file.")
@output_options
@db_option
def command(tool: str, cwd: str | None, input: str | None, pretty: bool, db_path: str | None, **limits: Any) -> None:
    """Print a clawgs.v2 snapshot of a session: its task, actions and cues."""
    options = checked_options(**limits)
    try:
        cwd = os.getcwd() if cwd is None else cwd
    except OSError as error:
        raise ClawgsError(f"failed to resolve current directory: {os_error(error)}") from error
    # As bytes, so that it is UTF-8 whatever the locale.
    click.echo(extract(tool, input, cwd, options=options, db=db_path).to_json(pretty).encode())
