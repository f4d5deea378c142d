"""`clawgs recover`."""

import sys
from pathlib import Path

import click

from clawgs_store.cli import reading
from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import note, print_json, print_table, warn
from clawgs_store.export.destination import write_file
from clawgs_store.history import History
from clawgs_store.utils.text import printable, single_line
from clawgs_store.utils.times import local_time


@click.command(
    epilog="""\b
Examples:
  clawgs recover src/cart.py
  clawgs recover src/cart.py --list
  clawgs recover src/cart.py --at yesterday -o cart.old.py
"""
)
@click.argument("file", type=click.Path(readable=False))
@click.option("--at", metavar="WHEN", help="As it was then: a time, a span such as 2h, or an event from --list.")
@click.option("--list", "listing", is_flag=True, help="List its reads and changes instead.")
@click.option("-o", "--output", type=click.Path(path_type=Path, readable=False), help="Write it to this new file.")
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON array: the list, or the text with its doubts.")
@db_option
def command(
    file: str, at: str | None, listing: bool, output: Path | None, force: bool, as_json: bool, db_path: str | None
) -> None:
    """Print a file as an agent last wrote or read it.

    A warning says when the text may not be what the file held.
    """
    if listing and (at or output):
        raise click.UsageError("--list shows every version, so it takes no --at or --output.")
    history = reading.open_history(db_path)
    if listing:
        _list(history, file, as_json)
        return
    found = history.recover(file, at)
    if output:
        write_file(output, [found.text], force)
    if as_json:
        print_json([found._asdict()])
    elif not output:
        # A pipe gets the exact bytes. A terminal would obey some of them.
        sys.stdout.buffer.write((printable(found.text) if sys.stdout.isatty() else found.text).encode())
    session = history.short_id(found.session_id)
    note(single_line(f"{found.path} as of {local_time(found.timestamp)}, in {session} [{found.event_id}]."))
    note(*map(single_line, found.notes))
    for doubt in found.doubts:
        warn(single_line(f"unsure of this text. {doubt}"))


def _list(history: History, file: str, as_json: bool) -> None:
    rows = history.versions(file)
    if as_json:
        print_json(rows)
    elif rows:
        shown = [
            row | {"time": local_time(row["timestamp"]), "session": history.short_id(row["session_id"])} for row in rows
        ]
        columns = ["time", "session", "event_id", "action", "lines", "path"]
        print_table(columns, ([row[name] for name in columns] for row in shown), keep=columns[:-1])
    if not rows:
        note(f"No stored session read or changed {single_line(file)}.")
