import sys
from contextlib import nullcontext
from functools import partial

import click

from clawgs_store.cli.options import db_option
from clawgs_store.emit import tmux_loop, wakeups
from clawgs_store.emit.daemon import Daemon, write
from clawgs_store.emit.models import Models
from clawgs_store.emit.notify import socket_path
from clawgs_store.emit.panes import Scanner
from clawgs_store.errors import ClawgsError

LONGEST_INTERVAL_MS = 86_400_000

EXAMPLES = """\b
Examples:
  clawgs tmux-emit --once
  clawgs tmux-emit --interval-ms 60000 --log ~/.tmux/clawgs-tmux.ndjson
  clawgs tmux-emit --model openrouter/free
"""


@click.command("tmux-emit", epilog=EXAMPLES)
@click.option("--interval-ms", type=click.IntRange(0), default=15_000, show_default=True, help="Wait between scans.")
@click.option(
    "--max-capture-lines", type=click.IntRange(0), default=200, show_default=True, help="History to read per pane."
)
@click.option("--once", is_flag=True, help="Scan once and exit.")
@click.option("--config-json", metavar="JSON", help="A request's config object. Every key is optional.")
@click.option("--model", default="", help="Send masked pane text to this model. Default: none is called.")
@click.option("--socket", metavar="PATH", help="Default: $CLAWGS_TMUX_SOCKET, else ~/.tmux/clawgs-tmux.sock.")
@click.option("--log", metavar="PATH", help="Write to this file and not to stdout. At 8 MiB it moves to PATH.1.")
@db_option
def command(
    interval_ms: int,
    max_capture_lines: int,
    once: bool,
    config_json: str | None,
    model: str,
    socket: str | None,
    log: str | None,
    db_path: str | None,
) -> None:
    """Report on every tmux pane, as a stream of clawgs.emit.v2 results."""
    if not 1 <= interval_ms <= LONGEST_INTERVAL_MS:
        raise ClawgsError(f"--interval-ms must be from 1 to {LONGEST_INTERVAL_MS}")
    config = tmux_loop.config_from(config_json, model)
    output = partial(tmux_loop.append_to_log, log) if log else partial(write, sys.stdout.buffer)
    with (
        Daemon(db_path, Models(url_is_enough=False)) as daemon,
        nullcontext() if once else wakeups.listening(socket_path(socket)) as listener,
    ):
        tmux_loop.serve(daemon, Scanner(max_capture_lines), config, output, listener, interval_ms / 1000)
