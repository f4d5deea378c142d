"""`clawgs resume`."""

import os

import click

from clawgs_store.agents import AGENTS
from clawgs_store.cli.options import complete_session, db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.reading import open_history
from clawgs_store.cli.store import current_store
from clawgs_store.maintenance import restore, resume
from clawgs_store.reports.session_ids import resolve_archived
from clawgs_store.utils.text import counted, printable


@click.command(
    epilog="""\b
Examples:
  clawgs resume 3f2a
  clawgs resume 3f2a --print
  clawgs resume last --with AGENT
"""
)
@click.argument("session", metavar="ID", shell_complete=complete_session)
@click.option(
    "--with",
    "agent",
    type=click.Choice([name for name, agent in AGENTS.items() if agent.started_with], case_sensitive=False),
    help="Start a new session of this agent on the session's brief, masked.",
)
@click.option("--print", "only_print", is_flag=True, help="Show the command. Nothing is restored or started.")
@db_option
def command(session: str, agent: str | None, only_print: bool, db_path: str | None) -> None:
    """Reopen a session in its agent and its folder, restoring its files if they are gone.

    With --with, another agent takes the work over in a new session.
    """
    if agent:
        _hand_over(session, agent, only_print, db_path)
    else:
        _reopen(session, only_print, db_path)


def _hand_over(session_id: str, agent: str, only_print: bool, db_path: str | None) -> None:
    with open_history(db_path) as history, history.masked() as masked:
        session = history.conversation(session_id).session
        plan = resume.hand_over(session, masked.brief(session["session_id"]).as_markdown(), agent)
    if plan.cwd != session["cwd"]:
        note(f"{session['cwd']} is not on this machine, so the agent starts in {plan.cwd or 'the current folder'}.")
    if only_print:
        print(printable(plan.as_shell()))
    else:
        resume.require_runnable(plan)
        resume.start(plan)


def _reopen(session: str, only_print: bool, db_path: str | None) -> None:
    db = current_store(db_path)
    with db.reading():
        plan = resume.plan(db, resolve_archived(db, session), os.environ)
        if only_print:
            print(printable(plan.as_shell()))
            if any(item.state == "absent" for item in plan.items):
                note(f"Its files are gone, so run `clawgs restore {session}` first.")
            return
        resume.require_runnable(plan)
        restore.refuse_differences([item for item in plan.items if not item.file["session_id"]])
        for item in plan.items:
            if item.state == "different":
                warn(f"{item.full_path} differs from the store's fullest copy, and is resumed as it is")
        if written := restore.write_absent(db, plan.items):
            note(f"Restored {counted(len(written), 'file')}.")
    note(*resume.renew_restored(plan.items))
    db.close()
    resume.start(plan)
