"""`clawgs forget`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from clawgs_store.cli.options import complete_session, db_option

if TYPE_CHECKING:
    from clawgs_store.db.connection import Store
    from clawgs_store.maintenance.forget import Copies, Subject

SHOWN_SESSIONS = 10


@click.command(
    epilog="""\b
Examples:
  clawgs forget 3f2a
  clawgs forget --project ~/src/client-work --yes
"""
)
@click.argument("session", metavar="[ID]", required=False, shell_complete=complete_session)
@click.option("--project", metavar="DIR", help="Forget every session so far of this project, worktrees included.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@db_option
def command(session: str | None, project: str | None, yes: bool, db_path: str | None) -> None:
    """Erase a session or a project from the store, for good.

    Its subagents go too, and it is never imported or merged again. The agent's own files are left alone, and are listed
    along with any forks that hold a copy. Other writers wait while the store's file is rewritten.
    """
    from clawgs_store.cli.output import note
    from clawgs_store.cli.store import store_to_change
    from clawgs_store.db.location import require_if_named
    from clawgs_store.errors import ClawgsError
    from clawgs_store.maintenance import forget
    from clawgs_store.utils.text import counted

    if (session is None) == (project is None):
        raise click.UsageError("give either a session's ID or --project")
    require_if_named(db_path)
    db = store_to_change(db_path)
    try:
        subject = forget.project_named(db, project or "") if session is None else forget.session_named(db, session)
    except ClawgsError as error:
        if not forget.wipe(db):
            raise
        note(f"Finished an earlier `forget` that was interrupted. Nothing more was forgotten: {error}")
        return
    if not yes:
        _ask(db, subject)
    copies = forget.erase(db, subject)
    _list_copies(db, subject, copies)
    forget.wipe(db)
    print(f"Forgot {counted(len(subject.session_ids), 'session')}.")
    db.close()


def _ask(db: Store, subject: Subject) -> None:
    from clawgs_store.cli.output import note
    from clawgs_store.errors import ClawgsError
    from clawgs_store.reports.listing import sessions_by_id
    from clawgs_store.utils.text import counted

    where = f" of the project {subject.folders[0]}" if subject.folders else ""
    note(f"This erases {counted(len(subject.session_ids), 'session')}{where}. The store may hold the only copy.")
    sessions = sessions_by_id(db, subject.session_ids[:SHOWN_SESSIONS])
    for session_id in subject.session_ids[:SHOWN_SESSIONS]:
        note(f"  {session_id}  {sessions.get(session_id, {}).get('title') or ''}")
    if len(subject.session_ids) > SHOWN_SESSIONS:
        note(f"  and {len(subject.session_ids) - SHOWN_SESSIONS:,} more")
    try:
        is_agreed = click.confirm("Forget for good?", err=True)
    except click.Abort:
        note("")
        is_agreed = False
    if not is_agreed:
        raise ClawgsError("nothing was forgotten. Answer y, or give --yes.")


def _list_copies(db: Store, subject: Subject, copies: Copies) -> None:
    from clawgs_store.maintenance.forget import projects_inside
    from clawgs_store.utils.text import printable

    inside = projects_inside(db, subject.folders[0]) if subject.folders else []
    for heading, names in {
        "These forks may hold a copy of the conversation, and are kept:": copies.forks,
        "These folders inside it are projects of their own, and are kept:": inside,
        "The agent's own files are still on disk:": copies.files,
        "These files of the agent's have lines from it among other sessions':": copies.shared_files,
    }.items():
        if names:
            print(heading, *(f"  {printable(name)}" for name in names), sep="\n")
