"""`clawgs jump`."""

import click

from clawgs_store.cli.options import complete_session, db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.store import current_store
from clawgs_store.live import jump
from clawgs_store.live.board import refresh_or_warn
from clawgs_store.system import tmux


@click.command(
    epilog="""\b
Examples:
  clawgs jump 3f2a
  clawgs jump --next
"""
)
@click.argument("session", metavar="[ID]", required=False, shell_complete=complete_session)
@click.option("--next", "to_next", is_flag=True, help="The one that has waited longest, finished turns included.")
@db_option
def command(session: str | None, to_next: bool, db_path: str | None) -> None:
    """Go to the tmux pane of a running session."""
    if (session is not None) == to_next:
        raise click.UsageError("give either a session's ID or --next")
    db = current_store(db_path)
    refresh_or_warn(db, warn)
    row, pane = jump.longest_waiting(db) if session is None else jump.pane_of(db, session)
    # Nothing is printed on success: from a key binding, tmux would cover the pane with it.
    if not tmux.focus(pane.id):
        note(f"No terminal is attached. `tmux attach -t {pane.id}` shows {row['session_id']}.")
