"""`clawgs hooks`."""

import json
import os

import click

from clawgs_store.cli.options import db_option
from clawgs_store.live import hook_settings

EXAMPLES = """\b
Examples:
  clawgs hooks install
  clawgs hooks status
  clawgs hooks uninstall
"""
CHOICES = hook_settings.agents_with_hooks()
agent_option = click.option(
    "--agent", type=click.Choice(CHOICES), default=CHOICES[0], show_default=True, help="Whose hooks."
)


@click.group("hooks", epilog=EXAMPLES)
def command() -> None:
    """Let an agent tell clawgs when a session waits or ends.

    With the hooks, a session that ends is stored even if no watcher runs.
    """


@command.command(epilog=EXAMPLES)
@agent_option
@db_option
def install(agent: str, db_path: str | None) -> None:
    """Add the hooks to the agent's settings, after a backup."""
    change = hook_settings.install(agent, db_path or os.environ.get("CLAWGS_DB"))
    click.echo(f"{'Installed' if change.changed else 'Already installed'} in {change.path}")
    _mention("backup", change.backup)
    _mention("warning", hook_settings.hooks_state(agent).problem)


@command.command(epilog=EXAMPLES)
@agent_option
def uninstall(agent: str) -> None:
    """Take the hooks out again, and nothing else."""
    change = hook_settings.uninstall(agent)
    click.echo(f"{'Removed from' if change.changed else 'Not installed in'} {change.path}")
    _mention("backup", change.backup)


@command.command(epilog=EXAMPLES)
@agent_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(agent: str, as_json: bool) -> None:
    """Say whether the hooks are installed, partial or not installed."""
    hooks = hook_settings.hooks_state(agent)
    if as_json:
        click.echo(json.dumps(hooks._asdict()))
        return
    click.echo(f"{hooks.state}: {hooks.settings}")
    if hooks.state == "partial":
        click.echo(f"missing: {', '.join(hooks.missing_events)}. Run `clawgs hooks install --agent {agent}`.")
    _mention("warning", hooks.problem)


def _mention(label: str, detail: object) -> None:
    if detail:
        click.echo(f"{label}: {detail}", err=True)
