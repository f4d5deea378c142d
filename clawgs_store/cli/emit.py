import sys

import click

from clawgs_store.cli.options import db_option
from clawgs_store.emit.daemon import Daemon
from clawgs_store.emit.models import Models
from clawgs_store.errors import ClawgsError

EXAMPLES = """\b
Examples:
  clawgs emit --stdio
  clawgs demo emit | jq -c .request | clawgs emit --stdio
"""


@click.command("emit", epilog=EXAMPLES)
@click.option("--stdio", is_flag=True, help="Read requests from stdin and write replies to stdout. Required.")
@db_option
def command(stdio: bool, db_path: str | None) -> None:
    """Answer a client's clawgs.emit.v2 requests with each session's thought and state."""
    if not stdio:
        raise ClawgsError("emit requires --stdio")
    with Daemon(db_path, Models()) as daemon:
        daemon.serve(sys.stdin.buffer, sys.stdout.buffer)
