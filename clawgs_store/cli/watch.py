"""`clawgs watch`."""

import os
import sys

import click

from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.running import until_stopped
from clawgs_store.cli.store import show_progress
from clawgs_store.ingest.opening import open_to_watch
from clawgs_store.service.alerts import Alerts
from clawgs_store.service.watch import Watcher
from clawgs_store.system import desktop
from clawgs_store.system.program import upgrade_check


@click.command(
    epilog="""\b
Examples:
  clawgs watch
  clawgs watch --notify
  clawgs watch --on-wait 'notify-send -- "$CLAWGS_PROJECT" "$CLAWGS_TITLE"'
"""
)
@click.option("--notify", is_flag=True, help="Show a desktop notification when an agent needs you or has finished.")
@click.option(
    "--on-wait",
    metavar="COMMAND",
    help="A shell command to run once each time an agent asks for permission or an answer. "
    "The facts are in its environment, as CLAWGS_SESSION_ID, CLAWGS_PROJECT, CLAWGS_TITLE and so on.",
)
@click.option("--on-finish", metavar="COMMAND", help="The same, each time an agent finishes its turn.")
@click.option(
    "--until-upgrade", is_flag=True, help="Exit with 75 once clawgs is upgraded, so that a service starts the new code."
)
@db_option
def command(notify: bool, on_wait: str | None, on_finish: str | None, until_upgrade: bool, db_path: str | None) -> None:
    """Import, then keep the store current until stopped."""
    db = open_to_watch(db_path, show_progress, warn)
    alerts, is_upgraded = Alerts(db, on_wait, on_finish, warn, notify), upgrade_check()

    def tick() -> None:
        alerts.tick()
        if until_upgrade and is_upgraded():
            note("clawgs was upgraded or removed, so this watcher stops.")
            sys.exit(os.EX_TEMPFAIL)

    with until_stopped():
        note(f"Keeping {db.path} current. Press Ctrl-C to stop.")
        if notify and (program := desktop.missing_notifier()):
            warn(f"notifications need {program}, which is not installed")
        Watcher(db, warn, show_progress, tick).run()
