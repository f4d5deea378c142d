"""`clawgs usage`."""

import sys
from typing import Any

import click

from clawgs_store.cli.filters import checked_by, filter_options
from clawgs_store.cli.options import db_option, json_option
from clawgs_store.cli.output import note, print_json, styled, table_lines, terminal_width, width_of
from clawgs_store.cli.reading import open_history
from clawgs_store.history import History
from clawgs_store.reports.usage import GROUPINGS, KINDS, PERIODS, Row, Usage
from clawgs_store.utils.text import compact, cost, counted, money, one_line, project_names
from clawgs_store.utils.times import zone_named

# The most expensive come first, and more than this would scroll them out of reach.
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
@filter_options
@click.option(
    "--timezone",
    type=checked_by(zone_named),
    metavar="ZONE",
    help="Where days begin, such as Asia/Kolkata. Default: local time.",
)
@click.option("--dollars", is_flag=True, help="Show what each kind of token cost, in place of its count.")
@json_option
@db_option
def command(by: str, timezone: str | None, dollars: bool, as_json: bool, db_path: str | None, **narrowing: Any) -> None:
    """Tokens used, and what they would cost at list prices.

    Subagents count toward the session that started them. A model with no known price is named and adds no cost.
    """
    history = open_history(db_path)
    usage = history.usage(timezone=timezone, by_day=by in PERIODS, **narrowing)
    if as_json:
        print_json(usage.by(by))
    elif usage.parts:
        _print_report(history, usage, by, dollars)
        note(f"Costs are estimates at list prices. Days are in {timezone or 'local time'}.")
    if not usage.parts:
        note("No usage found.")
    note(*usage.notes)


def _print_report(history: History, usage: Usage, by: str, dollars: bool) -> None:
    """Print the table. A narrow terminal gets rounded counts, and a narrower one only the cost, so no line wraps."""
    most = ROWS_ON_A_TERMINAL if sys.stdout.isatty() and by not in PERIODS else None
    names, rows = GROUPINGS[by], usage.by(by, shown=slice(most))
    left_out = usage.count(by) - len(rows)
    projects = project_names([*{row["project"] for row in rows if row.get("project")}])
    blanks = [""] * (len(names) - 1)
    labels = [*(_labels(history, row, names, projects) for row in rows), ["total", *blanks]]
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


def _labels(history: History, row: Row, names: tuple[str, ...], projects: dict[str, str]) -> list[str]:
    shown = {name: row[name] for name in names} | {"project": projects.get(row.get("project", ""))}
    if "session_id" in row:
        shown["session_id"] = history.short_id(row["session_id"])
        shown["title"] = one_line(row["title"] or "", TITLE_WIDTH)
    return [shown[name] or "-" for name in names]
