"""`clawgs import`."""

import os
import time

import click

from clawgs_store.cli.options import db_option
from clawgs_store.utils.times import parse_when


@click.command(
    epilog="""\b
Examples:
  clawgs import
  clawgs import --since 7d
  clawgs import --home /mnt/old-laptop/home/me
  clawgs import --db team.db shared/transcripts/
"""
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@click.option(
    "--since", type=parse_when, metavar="WHEN", help="Only sessions active since a date or within a span, such as 7d."
)
@click.option(
    "--home",
    "homes",
    type=click.Path(readable=False),
    metavar="DIR",
    multiple=True,
    help="Read the agents' folders in this home folder.",
)
@db_option
def command(paths: tuple[str, ...], since: str | None, homes: tuple[str, ...], db_path: str | None) -> None:
    """Take in transcripts: your agents' own, or those at each PATH.

    The store goes on following what it is given. Running this again is harmless, and continues where it stopped.
    """
    from clawgs_store.cli.output import warn
    from clawgs_store.cli.store import note_left_out_history, note_where_we_looked, show_progress
    from clawgs_store.db.connection import open_store
    from clawgs_store.db.filesystem import choose_journal
    from clawgs_store.db.location import store_path
    from clawgs_store.ingest.catch_up import catch_up
    from clawgs_store.ingest.summary import damage_in, totals
    from clawgs_store.sources import roots
    from clawgs_store.sources.locations import sources_to_import
    from clawgs_store.utils.text import counted, megabytes

    started = time.monotonic()
    db = open_store(store_path(db_path))
    if db.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
        choose_journal(db, warn)
    wanted = sources_to_import(paths, homes, roots.sources(db), os.environ, is_own_store=db_path is None)
    before = totals(db)
    report = catch_up(db, roots.follow(db, [follow._replace(since=since or "") for follow in wanted]), show_progress)
    after = totals(db) if report.jobs else before
    for path, reason in [*report.problems, *damage_in(db, report.jobs)]:
        warn(f"{path}: {reason}")
    if not after.bytes and not roots.left_out_before(db):
        note_where_we_looked(db)
    note_left_out_history(db)
    work = f"Read {megabytes(after.bytes - before.bytes)} from {counted(len(report.jobs), 'file')}"
    opening = f"{work} in {time.monotonic() - started:.1f} s." if report.jobs else "Nothing new."
    print(f"{opening} {db.path} holds {counted(after.sessions, 'session')}.")
    db.close()
