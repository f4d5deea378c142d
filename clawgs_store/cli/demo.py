"""`clawgs demo`: the two wire formats, from built-in samples."""

from typing import Any

import click

from clawgs_store.cli.extract import ToolChoice, checked_options, once, output_options, print_document
from clawgs_store.cli.options import pretty_option
from clawgs_store.emit.demo import exchange
from clawgs_store.emit.protocol import encode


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
@once("--tool", "codex", type=ToolChoice(["claude", "codex"]), help="Whose sample to read.")
@output_options
def demo_extract(tool: str, pretty: bool, **limits: Any) -> None:
    """Print a sample transcript and its snapshot."""
    from clawgs_store.extract.library import extract_jsonl_str
    from clawgs_store.extract.samples import SAMPLES
    from clawgs_store.extract.types import to_json

    path = f"embedded:examples/demo/{tool}-sample.jsonl"
    output = extract_jsonl_str(tool, path, SAMPLES[tool], f"/demo/{tool}-project", options=checked_options(**limits))
    document = {"demo": "extract", "tool": tool, "input_path": path, "input_jsonl": SAMPLES[tool], "output": output}
    print_document(to_json(document, pretty))


@command.command("emit", epilog="\b\nExamples:\n  clawgs demo emit --pretty")
@pretty_option
def demo_emit(pretty: bool) -> None:
    """Print one clawgs.emit.v2 exchange. It needs no agent, model or tmux."""
    click.echo(encode(exchange(), pretty))
