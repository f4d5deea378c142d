"""`clawgs rebuild`."""

import time
from contextlib import closing

import click

from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.store import show_progress
from clawgs_store.db.connection import open_to_inspect
from clawgs_store.db.location import require_if_named, store_path
from clawgs_store.ingest.summary import totals
from clawgs_store.maintenance.rescue import rebuild_or_rescue
from clawgs_store.utils.text import counted, megabytes


@click.command(
    epilog="""\b
Examples:
  clawgs rebuild
"""
)
@db_option
def command(db_path: str | None) -> None:
    """Derive all rows and the search index again from the archive, and rescue a damaged store.

    The source files are not needed. Stopping it changes nothing. Other writers wait until it is done.
    If the store is damaged, all that can be read goes into a new one, and the old file is kept beside it.
    """
    started = time.monotonic()
    require_if_named(db_path)
    path = store_path(db_path)
    warnings, damaged_path = rebuild_or_rescue(path, show_progress)
    for line in warnings:
        warn(line)
    if damaged_path:
        note(f"{path} was damaged. The damaged file is kept as {damaged_path}. Delete it once you miss nothing.")
    with closing(open_to_inspect(path)) as db:
        sessions, size = totals(db)
    work = f"{counted(sessions, 'session')} from {megabytes(size)} in {time.monotonic() - started:.1f} s."
    print(f"{'Rescued' if damaged_path else 'Rebuilt'} {work}")
