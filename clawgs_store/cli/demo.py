"""`clawgs demo`: the two wire formats, from built-in samples."""

from typing import Any

import click

from clawgs_store.cli.extract import ToolChoice, checked_options, once, output_options
from clawgs_store.cli.options import pretty_option
from clawgs_store.emit.demo import exchange
from clawgs_store.emit.protocol import encode
from clawgs_store.extract.demo import DEFAULT_SAMPLE, SAMPLES, example


@click.group(
    epilog="""\b
Examples:
  clawgs demo extract --tool claude --pretty
  clawgs demo emit --pretty
"""
)
def command() -> None:
    """Show the extract and emit formats, with no agent or transcript needed."""


@command.command("extract", epilog="\b\nExamples:\n  clawgs demo extract --tool claude --pretty")
@once("--tool", DEFAULT_SAMPLE, type=ToolChoice(list(SAMPLES)), help="Whose sample to read.")
@output_options
def demo_extract(tool: str, pretty: bool, **limits: Any) -> None:
    """Print a sample transcript and its snapshot."""
    click.echo(encode(example(tool, checked_options(**limits)), pretty))


@command.command("emit", epilog="\b\nExamples:\n  clawgs demo emit --pretty")
@pretty_option
def demo_emit(pretty: bool) -> None:
    """Print one clawgs.emit.v2 exchange. It needs no agent, model or tmux."""
    click.echo(encode(exchange(), pretty))
