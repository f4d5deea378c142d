"""`clawgs import`."""

import time

import click

from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.store import note_once_if_unwatched, show_progress
from clawgs_store.ingest.catch_up import catch_up, outdated_files
from clawgs_store.ingest.opening import open_to_import
from clawgs_store.ingest.summary import damage_in, totals
from clawgs_store.reports import notes
from clawgs_store.sources import roots
from clawgs_store.utils.text import counted, megabytes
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
    """Import transcripts: your agents' own, or those at each PATH.

    The store goes on following what it is given. Running this again is harmless, and continues where it stopped.
    It exits 1 if a file could not be read.
    """
    started = time.monotonic()
    db, wanted = open_to_import(db_path, paths, homes, show_progress, warn)
    if not db.has_wal():
        db.choose_journal(warn)
    before, outdated = totals(db), outdated_files(db)
    report = catch_up(db, roots.follow(db, [source._replace(since=since or "") for source in wanted]), show_progress)
    after = totals(db)
    for problem in [*report.problems, *damage_in(db, report.jobs)]:
        warn(str(problem))
    if not after.bytes and not roots.left_out_before(db):
        note(notes.where_we_looked(db))
    note(*notes.left_out(db))
    if outdated:
        note(f"Read {counted(len(outdated), 'archived file')} again, as this release understands them.")
    work = f"Read {megabytes(after.bytes - before.bytes)} from {counted(len(report.jobs), 'file')}"
    opening = f"{work} in {time.monotonic() - started:.1f} s." if report.jobs else "Nothing new."
    print(f"{opening} {db.path} holds {counted(after.sessions, 'session')}.")
    note_once_if_unwatched(db)
    db.close()
    if any(problem.is_failure for problem in report.problems):
        click.get_current_context().exit(1)
