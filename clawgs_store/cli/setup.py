"""`clawgs setup`."""

import sys
from collections.abc import Iterable

import click

from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.store import show_progress
from clawgs_store.errors import ClawgsError
from clawgs_store.ingest.opening import open_to_watch
from clawgs_store.maintenance import extensions
from clawgs_store.service import setup
from clawgs_store.service.setup import Step
from clawgs_store.system.generated_files import NotOurs
from clawgs_store.utils.text import printable


@click.command(
    epilog="""\b
Examples:
  clawgs setup
  clawgs setup --yes --notify
  clawgs setup --skip mcp --skip skill
  clawgs setup --undo
"""
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--undo", is_flag=True, help="Remove what setup added. The store stays.")
@click.option("--notify/--no-notify", default=None, help="Have the service tell you when an agent waits or finishes.")
@click.option(
    "--skip", multiple=True, type=click.Choice(["service", "hooks", "mcp", "skill"]), help="Leave a piece as it is."
)
@db_option
def command(
    yes: bool, dry_run: bool, undo: bool, notify: bool | None, skip: tuple[str, ...], db_path: str | None
) -> int:
    """Keep the store current from login on, and let your agents use it.

    It installs the watcher as a user service, and gives each agent that it finds hooks, the MCP server and the skill.
    It shows what it will change, and asks once.
    """
    steps = [
        s for s in (setup.steps_to_undo() if undo else setup.steps_to_install(db_path, notify)) if s.piece not in skip
    ]
    if not undo and "service" not in {*skip, *(step.piece for step in steps)}:
        note("There is no service manager here (systemd --user or launchd), so keep `clawgs watch` running yourself.")
    if not undo and not extensions.present_agents():
        note("No coding agent was found here. Run this again once you have installed one.")
    planned, has_failed = _run(steps, "Will remove" if undo else "Will set up", dry_run=True)
    if not planned:
        print("Nothing to change.")
    if not undo and notify is None and any(step.piece == "service" for step in planned):
        note("With --notify, the service also shows a desktop notification when an agent waits or finishes.")
    if dry_run or not planned:
        return int(has_failed)
    if not yes and not sys.stdin.isatty():
        raise ClawgsError("there is no terminal to ask in. Pass --yes to go ahead.")
    if not yes and not click.confirm("Go ahead?", err=True):
        return 1
    if not undo:
        # The store must exist, and follow the folders that this shell's variables give.
        open_to_watch(db_path, show_progress, warn).close()
    has_failed |= _run(planned, "Removed" if undo else "Set up", dry_run=False)[1]
    note(*setup.hook_problems(), "Agents that are running see this at their next start.")
    return int(has_failed)


def _run(steps: Iterable[Step], verb: str, dry_run: bool) -> tuple[list[Step], bool]:
    """Run and print each step. Return those that change something, and whether any failed, which stops no other."""
    changing, has_failed = [], False
    for step in steps:
        try:
            change = step.run(dry_run)
        except NotOurs as error:
            note(str(error))
        except (ClawgsError, OSError) as error:
            has_failed = True
            note(f"error: {step.title}: {error}")
        else:
            if change.changed:
                changing.append(step)
                backup = f" (backup: {change.backup.name})" if change.backup else ""
                print(printable(f"{verb} {step.title}: {change.path}{backup}"))
    return changing, has_failed
