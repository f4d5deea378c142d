"""`clawgs merge`."""

import os
import sys

import click

from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.store import show_progress, store_to_change
from clawgs_store.db.location import store_path
from clawgs_store.ingest.opening import open_current
from clawgs_store.ingest.summary import totals
from clawgs_store.maintenance import transfer
from clawgs_store.maintenance.merge import merge
from clawgs_store.maintenance.other_store import other_store
from clawgs_store.system.ssh import parse_address
from clawgs_store.utils.text import counted, megabytes


@click.command(
    epilog="""\b
Examples:
  clawgs merge laptop:
  clawgs merge laptop.db
  clawgs merge --db team.db /mnt/shared/build-server.db
"""
)
@click.argument("other", metavar="DB|HOST:[DB]", type=click.Path(), required=False)
@click.option("--remote-clawgs", metavar="PATH", default="clawgs", help="Where clawgs is on HOST, if it is not found.")
@click.option("--send", is_flag=True, hidden=True, help="Be the other end of `merge HOST:`.")
@db_option
def command(other: str | None, remote_clawgs: str, send: bool, db_path: str | None) -> None:
    """Add the history in another machine's store.

    DB is only read. HOST: is reached with your own ssh, and sends only what is missing here.
    Each session keeps its host, and nothing is counted twice, however often you merge.
    """
    if send:
        transfer.send(open_current(db_path, warn=warn), transfer.Pipe(sys.stdin.buffer, sys.stdout.buffer))
        return
    if other is None:
        raise click.UsageError("name a store, or a machine as HOST:. See `clawgs merge --help`.")
    if not os.path.exists(other) and (address := parse_address(other)):
        db = store_to_change(db_path)
        before = totals(db)
        merged = transfer.pull(db, address, remote_clawgs, show_progress)
    else:
        with other_store(os.path.abspath(other), store_path(db_path), show_progress, warn) as theirs:
            db = store_to_change(db_path)
            before = totals(db)
            merged = merge(db, theirs, show_progress)
    after = totals(db)
    for problem in merged.problems:
        warn(str(problem))
    for session_id in merged.forgotten_there:
        note(f"{session_id} was forgotten in the other store and is kept here. `clawgs forget` removes it.")
    new_sessions = counted(after.sessions - before.sessions, "new session")
    work = f"Merged {megabytes(after.bytes - before.bytes)}, with {new_sessions}."
    print(f"{'Nothing new.' if after == before else work} {db.path} holds {counted(after.sessions, 'session')}.")
    db.close()
