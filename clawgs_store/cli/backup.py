"""`clawgs backup`."""

import os

import click

from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import warn
from clawgs_store.cli.store import current_store, show_progress
from clawgs_store.ingest.summary import totals
from clawgs_store.maintenance.backup import back_up
from clawgs_store.utils.text import counted, megabytes


@click.command(
    epilog="""\b
Examples:
  clawgs backup /mnt/backups/clawgs.db
"""
)
@click.argument("target", metavar="PATH", type=click.Path(dir_okay=False, readable=False))
@db_option
def command(target: str, db_path: str | None) -> None:
    """Copy the store to one file, and verify the copy.

    It is safe while other commands write. An earlier backup of the same store is replaced; any other file is not.
    """
    db = current_store(db_path)
    for fault in back_up(db.path, os.path.abspath(target), show_progress):
        warn(f"the archive of {fault.path} is damaged from byte {fault.offset:,}, in the store and so in the backup")
    sessions = counted(totals(db).sessions, "session")
    print(f"Backed up {sessions} to {target} ({megabytes(os.path.getsize(target))}).")
