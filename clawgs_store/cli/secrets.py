"""`clawgs secrets`."""

from typing import Any

import click

from clawgs_store.cli import reading
from clawgs_store.cli.filters import filter_options
from clawgs_store.cli.options import complete_session, db_option, json_option
from clawgs_store.cli.output import note, print_json, print_table
from clawgs_store.utils.text import counted
from clawgs_store.utils.times import local_time


@click.command(
    epilog="""\b
Examples:
  clawgs secrets
  clawgs secrets --project . --since 30d
  clawgs secrets --json
"""
)
@filter_options
@click.option("--session", metavar="ID", shell_complete=complete_session, help="One session with its subagents.")
@json_option
@db_option
def command(as_json: bool, db_path: str | None, **narrowing: Any) -> None:
    """List the credentials in your history, so that you can replace them.

    Each is listed once, masked, with where it first appeared. `clawgs show EVENT` shows it whole.
    """
    rows, notes = reading.open_history(db_path).secrets(**narrowing)
    secrets = list(rows)
    if as_json:
        print_json(secrets)
    elif secrets:
        headers = ["kind", "value", "name", "times", "first seen", "event", "where"]
        print_table(headers, map(_cells, secrets), keep=["value", "first seen"])
        note(f"Found {counted(len(secrets), 'credential')}. Replace those that are real: a model has seen them.")
    else:
        note("No credentials were found.")
    note(*notes)


def _cells(secret: dict[str, Any]) -> list[object]:
    where = secret["file_path"] or secret["tool_name"] or secret["event_type"]
    first_seen = local_time(secret["first_at"])
    return [secret["kind"], secret["preview"], secret["name"], secret["count"], first_seen, secret["event_id"], where]
