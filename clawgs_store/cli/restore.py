"""`clawgs restore`."""

import os

import click

from clawgs_store.cli.options import complete_session, db_option
from clawgs_store.cli.output import note
from clawgs_store.cli.store import current_store
from clawgs_store.maintenance import restore, resume
from clawgs_store.reports.session_ids import UnknownSession, resolve_archived, short_id
from clawgs_store.utils.text import counted, printable


@click.command(
    epilog="""\b
Examples:
  clawgs restore 3f2a
  clawgs restore 3f2a --to ~/rescued
"""
)
@click.argument("session", metavar="ID", shell_complete=complete_session)
@click.option(
    "--to",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Write into this folder, not the agent's. Earlier versions of the files come too.",
)
@db_option
def command(session: str, folder: str | None, db_path: str | None) -> None:
    """Write a session's files back, byte for byte, where its agent expects them.

    Subagents and side files are included. Nothing in an existing file is lost. The paths
    written are printed.
    """
    # Catching up first would make a changed file the store's latest version, and so hide that it differs.
    db = current_store(db_path, sources=[] if folder is None else None)
    try:
        session_id = resolve_archived(db, session)
    except UnknownSession:
        db = current_store(db_path)
        session_id = resolve_archived(db, session)
    with db.reading():
        if folder is None:
            items, earlier = restore.plan_for_agent(db, session_id, os.environ)
        else:
            items, earlier = restore.plan_for_folder(db, session_id, folder)
        restore.refuse_differences(items)
        written = restore.write_absent(db, items)
    for path in written:
        print(printable(path))
    if folder is None:
        note(*resume.renew_restored(items))
    if not written:
        note(f"Nothing to write: {counted(len(items), 'file')} already there.")
    if earlier and folder is None:
        how = f"clawgs restore {short_id(db, session_id)} --to DIR"
        note(f"The store also has {counted(earlier, 'earlier version')}. `{how}` writes all versions.")
