import click

from clawgs_store.emit import notify
from clawgs_store.errors import ClawgsError

EXAMPLES = """\b
Examples:
  clawgs tmux-notify --event session-created
"""


@click.command("tmux-notify", epilog=EXAMPLES)
@click.option("--event", default="tmux-event", show_default=True, help="What happened.")
@click.option("--socket", metavar="PATH", help="The socket that tmux-emit listens at.")
def command(event: str, socket: str | None) -> None:
    """Ask a running tmux-emit to scan now."""
    path = notify.socket_path(socket)
    try:
        notify.send(path, event)
    except OSError as error:
        raise ClawgsError(f"cannot reach tmux-emit at {path}: {error.strerror or error}") from error
