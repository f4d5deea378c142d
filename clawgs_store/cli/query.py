"""`clawgs query`."""

import csv
import math
import signal
import sys
from collections.abc import Iterable, Sequence
from itertools import islice

import click

from clawgs_store.cli import output
from clawgs_store.cli.options import db_option, json_option, mask_option
from clawgs_store.cli.reading import open_history
from clawgs_store.history import History
from clawgs_store.utils.text import printable, spreadsheet_text

ROWS_ON_A_TERMINAL = 1000
# A table is of no use once its columns are cut narrower than this.
USEFUL_COLUMN = 20


@click.command(
    epilog="""\b
Examples:
  clawgs query "SELECT tool_name, count(*) FROM tool_calls GROUP BY 1 ORDER BY 2 DESC"
  clawgs query "SELECT * FROM sessions WHERE git_branch = :branch" -p branch main --json
  clawgs query file_sessions -p path src/cart.py
  clawgs query --list
  clawgs query --csv - < report.sql > report.csv
"""
)
@click.argument("sql", metavar="SQL|NAME", default="")
@click.option("--list", "lists_names", is_flag=True, help="List the canned queries.")
@click.option("-p", "--param", "params", nargs=2, multiple=True, metavar="NAME VALUE", help="The text of :NAME.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with text that looks like a formula made inert.")
@mask_option
@json_option
@db_option
def command(
    sql: str,
    lists_names: bool,
    params: tuple[tuple[str, str], ...],
    as_csv: bool,
    mask: bool,
    as_json: bool,
    db_path: str | None,
) -> None:
    """Run one read-only SQL statement, or a canned query by its name. With `-`, read the SQL from stdin."""
    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both.")
    if lists_names:
        _list_canned(as_json)
        return
    sql = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if sql == "-" else sql
    if not sql.strip():
        raise click.UsageError("the SQL is empty.")
    history = open_history(db_path, mask)
    # Python would not see Ctrl-C until SQLite had finished, and there is nothing to clean up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    headers, rows = history.query(sql, {name.removeprefix(":"): value for name, value in params})
    if as_json:
        keys = _distinct(headers)
        output.print_json(dict(zip(keys, map(_finite, row), strict=True)) for row in rows)
    elif as_csv:
        _print_csv(headers, rows)
    elif headers:
        _print_readably(headers, rows)


def _list_canned(as_json: bool) -> None:
    queries = History.canned_queries()
    if as_json:
        output.print_json(query._asdict() for query in queries)
    else:
        rows = [(query.name, " ".join(query.parameters), query.title) for query in queries]
        output.print_table(["name", "parameters", "answers"], rows, keep=["name", "parameters"])


def _print_csv(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        return spreadsheet_text(output.as_text(value)) if isinstance(value, str | bytes) else value

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(cell, headers))
    writer.writerows(map(cell, row) for row in rows)


def _distinct(names: list[str]) -> list[str]:
    """Make the names differ. A join can give two columns one name, and a JSON object would lose the first."""
    keys: list[str] = []
    for name in names:
        while name in keys:
            name += "_"
        keys.append(name)
    return keys


def _finite(value: object) -> object:
    return None if isinstance(value, float) and math.isinf(value) else value


def _print_readably(headers: list[str], cursor: Iterable[Sequence[object]]) -> None:
    rows = list(islice(cursor, ROWS_ON_A_TERMINAL if sys.stdout.isatty() else None))
    width = output.terminal_width()
    if len(rows) == len(headers) == 1 and isinstance(rows[0][0], str):
        print(printable(rows[0][0]))
    elif width and rows and _useful_width(headers, rows) > width:
        for row in rows:
            pairs = zip(headers, map(_plain, row), strict=True)
            print(*output.table_lines(["name", "value"], list(pairs), keep=["name"])[1:], "", sep="\n")
    else:
        output.print_table(headers, rows)
    if next(iter(cursor), None):
        output.note(f"These are the first {len(rows):,} rows. A pipe, --csv or --json gets them all.")


def _plain(value: object) -> object:
    return str(value) if isinstance(value, int | float) else value


def _useful_width(headers: list[str], rows: list[Sequence[object]]) -> int:
    columns = zip(headers, *rows, strict=True)
    return sum(min(USEFUL_COLUMN, max(len(str(cell or "")) for cell in cells)) + len(output.GAP) for cells in columns)
