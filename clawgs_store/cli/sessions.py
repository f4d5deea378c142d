"""`clawgs sessions`."""

from typing import Any

import click

from clawgs_store.cli import reading
from clawgs_store.cli.filters import filter_options
from clawgs_store.cli.options import db_option, json_option
from clawgs_store.cli.output import print_json, single_line, styled, terminal_width
from clawgs_store.cli.store import current_store, note_left_out_history
from clawgs_store.db.connection import Store
from clawgs_store.reports.listing import Filters, Session, list_sessions
from clawgs_store.utils.text import counted, path_end

SHOWN = 15


@click.command(
    epilog="""\b
Examples:
  clawgs sessions
  clawgs sessions --project . --since 7d
  clawgs sessions --file src/cart.py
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
@click.option("--all", "unfolded", is_flag=True, help="Give subagents and reviews rows of their own.")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(0, 2**31),
    metavar="N",
    help=f"How many: {SHOWN}, or all with --json. 0 is all.",
)
@json_option
@db_option
def command(
    file: str | None, unfolded: bool, limit: int | None, as_json: bool, db_path: str | None, **narrowing: Any
) -> None:
    """List sessions, the latest first."""
    filters = Filters(**narrowing)
    limit = SHOWN if limit is None and not as_json else limit or None
    db = current_store(db_path)
    with db.reading():
        sessions, total = list_sessions(db, filters, file=file, fold=not unfolded, limit=limit)
        if as_json:
            print_json(sessions)
        else:
            for session in sessions:
                print(*_lines(db, session), "", sep="\n")
            if len(sessions) < total:
                print(styled(f"{len(sessions)} of {counted(total, 'session')} (--limit for more).", dim=True))
        if not sessions:
            unchanged = f"No session changed {file} with an editing tool. For shell commands, try `clawgs search`."
            reading.explain_nothing(db, filters, unchanged if file else "No session matches.")
        note_left_out_history(db)


def _lines(db: Store, session: Session) -> list[str]:
    counts = [
        counted(session[key], noun) for noun in ("prompt", "subagent", "review") if session[key := f"{noun}_count"]
    ]
    lines = reading.heading(db, session, *counts, "file deleted" * session["source_missing"])
    if "edit_count" in session:
        edits = f"{counted(session['edit_count'], 'edit')} [{session['last_edit_event_id']}]"
        room = max(columns - len(edits) - 3, 12) if (columns := terminal_width()) else None
        paths = [path_end(path, room) if room else path for path in map(single_line, session["edited_paths"])]
        lines.append("  " + reading.fitted(f"{edits} {', '.join(paths)}", 2))
    if session["prompt_count"] > 1:
        label = reading.coloured("last:", "person", "user_message")
        lines.append(f"  {label} {reading.fitted(single_line(session['last_prompt']), 8)}")
    return lines
