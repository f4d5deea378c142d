"""`clawgs forget`."""

import shlex

import click

from clawgs_store.cli.options import complete_session, db_option
from clawgs_store.cli.output import note
from clawgs_store.cli.store import store_to_change
from clawgs_store.db.connection import Store
from clawgs_store.db.location import require_if_named
from clawgs_store.errors import ClawgsError
from clawgs_store.maintenance import forget
from clawgs_store.maintenance.forget import Copies, Subject, projects_inside
from clawgs_store.reports.listing import sessions_by_id
from clawgs_store.reports.session_ids import LAST
from clawgs_store.utils.text import counted, printable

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
@click.option("--forks", "with_forks", is_flag=True, help="Also forget the forks that hold a copy of its text.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@db_option
def command(session: str | None, project: str | None, with_forks: bool, yes: bool, db_path: str | None) -> None:
    """Erase a session or a project from the store, for good.

    Its subagents go too, and it is never imported or merged again. The agent's own files are listed, and left
    alone. If forks hold a copy of its text, it offers to forget those too.
    """
    if (session is None) == (project is None):
        raise click.UsageError("give either a session's ID or --project")
    require_if_named(db_path)
    db = store_to_change(db_path)
    if session == LAST and forget.wipe(db):  # The interrupted run may have meant another session by it.
        raise ClawgsError("only finished an earlier `forget` that was interrupted. `last` may now be another session.")
    try:
        subject = forget.project_named(db, project or "") if session is None else forget.session_named(db, session)
    except ClawgsError as error:
        if not forget.wipe(db):
            raise
        note(f"Finished an earlier `forget` that was interrupted. Nothing more was forgotten: {error}")
        return
    forks = forget.forks_of(db, subject)
    if not yes:
        _ask(db, forget.with_sessions(db, subject, forks) if with_forks else subject)
    if forks and not with_forks and not yes:
        note(f"A copy of its text is also in {counted(len(forks), 'fork')}:")
        _list_sessions(db, forks)
        with_forks = _is_agreed("Forget the forks too?")
    if with_forks:
        subject, forks = forget.with_sessions(db, subject, forks), []
    copies = forget.erase(db, subject)
    _list_copies(db, subject, copies, forks, db_path)
    forget.wipe(db)
    print(f"Forgot {counted(len(subject.session_ids), 'session')}.")
    db.close()


def _ask(db: Store, subject: Subject) -> None:
    where = f" of the project {subject.folders[0]}" if subject.folders else ""
    note(f"This erases {counted(len(subject.session_ids), 'session')}{where}. The store may hold the only copy.")
    _list_sessions(db, subject.session_ids)
    if not _is_agreed("Forget for good?"):
        raise ClawgsError("nothing was forgotten. Answer y, or give --yes.")


def _list_sessions(db: Store, session_ids: list[str]) -> None:
    sessions = sessions_by_id(db, session_ids[:SHOWN_SESSIONS])
    for session_id in session_ids[:SHOWN_SESSIONS]:
        note(f"  {session_id}  {sessions.get(session_id, {}).get('title') or ''}")
    if len(session_ids) > SHOWN_SESSIONS:
        note(f"  and {len(session_ids) - SHOWN_SESSIONS:,} more")


def _is_agreed(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        note("")
        return False


def _list_copies(db: Store, subject: Subject, copies: Copies, forks: list[str], db_path: str | None) -> None:
    commands = [shlex.join(["clawgs", "forget", fork, *(["--db", db_path] if db_path else [])]) for fork in forks]
    inside = projects_inside(db, subject.folders[0]) if subject.folders else []
    for heading, names in {
        "These forks may hold a copy of the conversation, and are kept. To forget them:": commands,
        "These folders inside it are projects of their own, and are kept:": inside,
        "The agent's own files are still on disk:": copies.files,
        "These files of the agent's have lines from it among other sessions':": copies.shared_files,
        "A rescue kept these, which may hold it, and sessions that the rescue could not save:": copies.damaged_stores,
    }.items():
        if names:
            print(heading, *(f"  {printable(name)}" for name in names), sep="\n")
