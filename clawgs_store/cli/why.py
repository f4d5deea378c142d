"""`clawgs why`."""

import click

from clawgs_store.cli import reading
from clawgs_store.cli.options import db_option, json_option
from clawgs_store.cli.output import note, print_json
from clawgs_store.utils.text import one_line, single_line


@click.command(
    epilog="""\b
Examples:
  clawgs why HEAD
  clawgs why main..HEAD
  clawgs why 128
  clawgs why https://github.com/acme/shop/pull/128 --json
"""
)
@click.argument("target", metavar="COMMIT|PR")
@json_option
@db_option
def command(target: str, as_json: bool, db_path: str | None) -> None:
    """Show the sessions behind a commit or a pull request."""
    found = reading.open_history(db_path).why(target)
    if as_json:
        print_json(found.sessions)
    else:
        for row in found.sessions:
            print(single_line(f"{row['session_id']} {row['share']:.0%} {one_line(row['prompt'] or '', 200)}"))
    note(*found.notes)
