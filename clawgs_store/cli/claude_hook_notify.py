"""`clawgs claude-hook-notify`, for its help. A real hook skips click."""

import click

from clawgs_store.cli import hook
from clawgs_store.cli.options import db_option

EXAMPLES = """\b
Examples:
  clawgs hooks install
  echo '{"hook_event_name": "Stop", "session_id": "abc"}' | clawgs claude-hook-notify
"""


@click.command("claude-hook-notify", epilog=EXAMPLES)
@click.option(
    "--socket",
    metavar="PATH",
    help="The socket of tmux-emit. Default: $CLAWGS_TMUX_SOCKET, else ~/.tmux/clawgs-tmux.sock.",
)
@click.option("--pid", metavar="PID", help="The agent's process. Default: the nearest ancestor that is not a shell.")
@db_option
def command(socket: str | None, pid: str | None, db_path: str | None) -> None:
    """Take one of an agent's hook events from stdin.

    It notes the session's state, wakes tmux-emit, and stores a session that has ended. It prints nothing and exits 0.
    """
    hook.run(socket, db_path, pid)
