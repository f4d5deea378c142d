"""`clawgs sessions`."""

from typing import Any

import click

from clawgs_store.cli import reading
from clawgs_store.cli.filters import filter_options
from clawgs_store.cli.options import db_option, json_option, limit_option, mask_option
from clawgs_store.cli.output import note, print_json, styled, terminal_width
from clawgs_store.history import History
from clawgs_store.reports.listing import Session
from clawgs_store.utils.text import counted, path_end, single_line

SHOWN = 15


@click.command(
    epilog="""\b
Examples:
  clawgs sessions
  clawgs sessions --project . --since 7d
  clawgs sessions --file src/cart.py
  clawgs sessions --pr 128
  clawgs sessions --all --json
"""
)
@filter_options
@click.option(
    "--file",
    type=click.Path(readable=False),
    metavar="PATH",
    help="Only sessions that changed this file, in any worktree.",
)
@click.option("--commit", metavar="HASH", help="Only sessions that made this commit.")
@click.option("--pr", metavar="NUMBER|URL", help="Only sessions that opened or worked on this pull request.")
@click.option("--branch", metavar="NAME", help="Only sessions that were on this branch at any time.")
@click.option("--host", metavar="NAME", help="Only sessions from this machine.")
@click.option("--all", "unfolded", is_flag=True, help="Give subagents and reviews rows of their own.")
@limit_option(f"How many: {SHOWN}, or all with --json.")
@mask_option
@json_option
@db_option
def command(
    file: str | None,
    unfolded: bool,
    limit: int | None,
    mask: bool,
    as_json: bool,
    db_path: str | None,
    **narrowing: Any,
) -> None:
    """List sessions, the latest first."""
    if limit is None and not as_json:
        limit = SHOWN
    history = reading.open_history(db_path, mask)
    sessions, total, notes = history.sessions(file=file, fold=not unfolded, limit=limit, **narrowing)
    if as_json:
        print_json(sessions)
    else:
        for session in sessions:
            print(*_lines(history, session), "", sep="\n")
        if len(sessions) < total:
            print(styled(f"{len(sessions)} of {counted(total, 'session')} (--limit for more).", dim=True))
    if not sessions:
        unchanged = f"No session changed {file} with an editing tool. For shell commands, try `clawgs search`."
        note(unchanged if file else "No session matches.")
    note(*notes)


def _lines(history: History, session: Session) -> list[str]:
    counts = {noun: session[f"{noun}_count"] for noun in ("prompt", "subagent", "review")}
    lines = reading.heading(history, session, *(counted(count, noun) for noun, count in counts.items() if count))
    if "edit_count" in session:
        edits = f"{counted(session['edit_count'], 'edit')} [{session['last_edit_event_id']}]"
        paths = [single_line(path) for path in session["edited_paths"]]
        if columns := terminal_width():
            paths = [path_end(path, max(columns - len(edits) - 3, 12)) for path in paths]
        lines.append("  " + reading.fitted(f"{edits} {', '.join(paths)}", 2))
    if session["prompt_count"] > 1:
        label = styled("last:", fg="green", bold=True)
        lines.append(f"  {label} {reading.fitted(single_line(session['last_prompt']), 8)}")
    return lines
