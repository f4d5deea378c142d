"""`clawgs usage`."""

import sqlite3
import sys

import click

from clawgs_store.cli.filters import agent_option
from clawgs_store.cli.options import db_option, json_option, project_option
from clawgs_store.cli.output import note, print_json, styled, table_lines, terminal_width, width_of
from clawgs_store.cli.reading import explain_nothing
from clawgs_store.cli.store import current_store, note_left_out_history
from clawgs_store.errors import ClawgsError
from clawgs_store.reports.listing import Filters
from clawgs_store.reports.session_ids import short_id
from clawgs_store.reports.usage import GROUPINGS, KINDS, PERIODS, Row, Usage, read_usage, zone_named
from clawgs_store.utils.text import compact, cost, counted, money, one_line, project_names
from clawgs_store.utils.times import parse_when

# The dearest come first, and more than this would scroll them out of reach.
ROWS_ON_A_TERMINAL = 100
# A longer title would push the figures out of their columns.
TITLE_WIDTH = 60
HEADINGS = {"git_branch": "branch", "session_id": "session"}


@click.command(
    epilog="""\b
Examples:
  clawgs usage
  clawgs usage --by model --since 30d
  clawgs usage --by branch --project .
  clawgs usage --by project --since 2026-03 --until 2026-03
  clawgs usage --by session --since yesterday --until yesterday --dollars
"""
)
@click.option("--by", type=click.Choice(list(GROUPINGS)), default="day", show_default=True, help="What a row is.")
@agent_option
@project_option
@click.option("--since", metavar="WHEN", help="From a day, month or time, or a span back, such as 7d.")
@click.option("--until", metavar="WHEN", help="Up to a time, or to the end of a day or month.")
@click.option("--timezone", metavar="ZONE", help="Where days begin, such as Asia/Kolkata. Default: local time.")
@click.option("--dollars", is_flag=True, help="Show what each kind of token cost, in place of its count.")
@json_option
@db_option
def command(
    by: str,
    agents: tuple[str, ...],
    project: str | None,
    since: str | None,
    until: str | None,
    timezone: str | None,
    dollars: bool,
    as_json: bool,
    db_path: str | None,
) -> None:
    """Tokens used, and what they would cost at list prices.

    Subagents count toward the session that started them. A model with no known price is named and adds no cost.
    """
    try:
        zone = zone_named(timezone)
        period = since and parse_when(since, zone=zone), until and parse_when(until, end=True, zone=zone)
    except ClawgsError as error:
        raise click.UsageError(str(error)) from error
    filters = Filters(agents, project, *period)
    db = current_store(db_path)
    usage = read_usage(db, filters, zone, by_day=by in PERIODS)
    if as_json:
        print_json(usage.by(by))
    elif usage.parts:
        _print_report(db, usage, by, dollars)
        note(f"Costs are estimates at list prices. Days are in {timezone or 'local time'}.")
    if unpriced := usage.unpriced():
        note(f"No price is known for {', '.join(unpriced)}. Those tokens are counted, and add no cost.")
    if not usage.parts:
        explain_nothing(db, filters, "No usage found.")
    note_left_out_history(db)


def _print_report(db: sqlite3.Connection, usage: Usage, by: str, dollars: bool) -> None:
    """A narrow terminal gets rounded counts, and a narrower one only the cost, so that no line wraps."""
    most = ROWS_ON_A_TERMINAL if sys.stdout.isatty() and by not in PERIODS else None
    names, rows = GROUPINGS[by], usage.by(by, shown=slice(most))
    left_out = usage.count(by) - len(rows)
    projects = project_names([*{row["project"] for row in rows if row.get("project")}])
    blanks = [""] * (len(names) - 1)
    labels = [*(_labels(db, row, names, projects) for row in rows), ["total", *blanks]]
    rows.append(usage.total())
    width = terminal_width()
    for kinds, count in ((KINDS, "{:,}".format), (KINDS, compact), ((), compact)):
        figures = [*(kind.replace("_", " ") for kind in kinds), "cost"]
        cells = [
            [*label, *(money(row[f"{k}_usd"]) if dollars else count(row[f"{k}_tokens"]) for k in kinds), cost(row)]
            for label, row in zip(labels, rows, strict=True)
        ]
        if kinds and not dollars:
            cells.append(["dollars", *blanks, *(money(rows[-1][f"{kind}_usd"]) for kind in kinds), ""])
        headers = [*(HEADINGS.get(name, name) for name in names), *figures]
        header, *lines = table_lines(headers, cells, figures, ["session", by])
        if not width or width_of(header) <= width:
            break
    print(styled(header, bold=True), *lines, sep="\n")
    if left_out:
        note(f"The total includes {counted(left_out, 'cheaper row')}. A pipe or --json gets them all.")


def _labels(db: sqlite3.Connection, row: Row, names: tuple[str, ...], projects: dict[str, str]) -> list[str]:
    shown = {name: row[name] for name in names} | {"project": projects.get(row.get("project", ""))}
    if "session_id" in row:
        shown["session_id"] = short_id(db, row["session_id"])
        shown["title"] = one_line(row["title"] or "", TITLE_WIDTH)
    return [shown[name] or "-" for name in names]
