"""`clawgs merge`."""

import os

import click

from clawgs_store.cli.options import db_option


@click.command(
    epilog="""\b
Examples:
  clawgs merge laptop.db
  clawgs merge --db team.db /mnt/shared/build-server.db
"""
)
@click.argument("other_path", metavar="DB", type=click.Path())
@db_option
def command(other_path: str, db_path: str | None) -> None:
    """Add the history in another machine's store.

    DB is only read. Each session keeps its host, and nothing is counted twice, however often you merge.
    """
    from clawgs_store.cli.output import note, warn
    from clawgs_store.cli.store import show_progress, store_to_change
    from clawgs_store.db.location import store_path
    from clawgs_store.ingest.summary import totals
    from clawgs_store.maintenance.merge import merge
    from clawgs_store.maintenance.other_store import other_store
    from clawgs_store.utils.text import counted, megabytes

    with other_store(os.path.abspath(other_path), store_path(db_path), show_progress, warn) as other:
        db = store_to_change(db_path)
        before = totals(db)
        merged = merge(db, other, show_progress)
    after = totals(db)
    for problem in merged.problems:
        warn(f"{problem.path}: {problem.reason}")
    for session_id in merged.forgotten_there:
        note(f"{session_id} was forgotten in the other store and is kept here. `clawgs forget` removes it.")
    new_sessions = counted(after.sessions - before.sessions, "new session")
    work = f"Merged {megabytes(after.bytes - before.bytes)}, with {new_sessions}."
    print(f"{'Nothing new.' if after == before else work} {db.path} holds {counted(after.sessions, 'session')}.")
    db.close()
