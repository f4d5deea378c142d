"""`clawgs rebuild`."""

import time

import click

from clawgs_store.cli.options import db_option


@click.command(
    epilog="""\b
Examples:
  clawgs rebuild
"""
)
@db_option
def command(db_path: str | None) -> None:
    """Derive all rows and the search index again from the archive.

    The source files are not needed. Stopping it changes nothing. Other writers wait until it is done.
    """
    from clawgs_store.cli.store import show_progress
    from clawgs_store.db.connection import open_store
    from clawgs_store.db.location import require_if_named, store_path
    from clawgs_store.ingest.summary import totals
    from clawgs_store.maintenance.rebuild import rebuild
    from clawgs_store.utils.text import counted, megabytes

    started = time.monotonic()
    require_if_named(db_path)
    db = open_store(store_path(db_path))
    size = rebuild(db, show_progress)
    sessions = counted(totals(db).sessions, "session")
    print(f"Rebuilt {sessions} from {megabytes(size)} in {time.monotonic() - started:.1f} s.")
    db.close()
