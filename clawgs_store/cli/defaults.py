import click

from clawgs_store.cli.options import pretty_option
from clawgs_store.emit import narration, protocol, settings

EXAMPLES = """\b
Examples:
  clawgs defaults --pretty
"""


@click.command("defaults", epilog=EXAMPLES)
@pretty_option
def command(pretty: bool) -> None:
    """Print the default back end, model and prompts of emit."""
    backend = settings.named_backend() or settings.backend_for("")
    defaults = {
        "model": settings.default_models(backend)[0],
        "backend": backend,
        "agent_prompt": narration.AGENT_PROMPT,
        "terminal_prompt": narration.TERMINAL_PROMPT,
    }
    click.echo(protocol.encode(defaults, pretty))
