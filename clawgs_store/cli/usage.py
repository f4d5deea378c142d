"""`clawgs usage`."""

import sys
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from clawgs_store import reports
from clawgs_store.cli.filters import checked_by, filter_options
from clawgs_store.cli.options import complete_session, db_option, json_option, mask_option
from clawgs_store.cli.output import note, print_json, print_table, styled, table_lines, terminal_width, width_of
from clawgs_store.cli.reading import open_history
from clawgs_store.history import History
from clawgs_store.reports.limits import label
from clawgs_store.reports.usage import GROUPINGS, KINDS, PERIODS, SHORT_PERIODS, Row, Usage, pace_in_words
from clawgs_store.utils.text import compact, cost, counted, money, one_line, project_names
from clawgs_store.utils.times import local_time, zone_named

if TYPE_CHECKING:
    from clawgs_store.reports.waste import Waste

# The most expensive come first, and more than this would scroll them out of reach.
ROWS_ON_A_TERMINAL = 100
# A longer title would push the figures out of their columns.
TITLE_WIDTH = 60
FINDINGS_SHOWN = 5
HEADINGS = {"git_branch": "branch", "session_id": "session"}


@click.command(
    epilog="""\b
Examples:
  clawgs usage
  clawgs usage --by model --since 30d
  clawgs usage --by branch --project .
  clawgs usage --by project --since 2026-03 --until 2026-03
  clawgs usage --by session --since yesterday --until yesterday --dollars
  clawgs usage --by block --since today
  clawgs usage --limits
  clawgs usage --waste --since 30d
"""
)
@click.option(
    "--by",
    type=click.Choice(list(GROUPINGS)),
    default="day",
    show_default=True,
    metavar="GROUPING",
    help=f"What a row is: {', '.join(GROUPINGS)}.",
)
@click.option("--limits", is_flag=True, help="Show the limits that agents recorded, and when each was hit.")
@click.option("--waste", is_flag=True, help="Show what lost caches, huge outputs and repeated failures cost.")
@filter_options
@click.option("--session", metavar="ID", shell_complete=complete_session, help="One session with its subagents.")
@click.option("--host", metavar="NAME", help="Only sessions from this machine.")
@click.option(
    "--timezone",
    type=checked_by(zone_named),
    metavar="ZONE",
    help="Where days begin, such as Asia/Kolkata. Default: local time.",
)
@click.option("--dollars", is_flag=True, help="Show what each kind of token cost, in place of its count.")
@mask_option
@json_option
@db_option
def command(
    by: str,
    limits: bool,
    waste: bool,
    timezone: str | None,
    dollars: bool,
    mask: bool,
    as_json: bool,
    db_path: str | None,
    **narrowing: Any,
) -> None:
    """Tokens used, and what they would cost at list prices.

    Subagents count toward the session that started them. Costs leave out any model with no known price.
    """
    is_grouped = click.get_current_context().get_parameter_source("by") != ParameterSource.DEFAULT
    if limits + waste + (is_grouped or dollars) > 1:
        raise click.UsageError("--limits and --waste each go alone, without --by or --dollars.")
    history, zone = open_history(db_path, mask), zone_named(timezone)
    zone_note = f"Days and times are in {timezone or 'local time'}."
    if limits:
        periods, notes = history.limits(timezone=timezone, **narrowing)
        if as_json:
            print_json(periods)
        elif periods:
            _print_limits(periods, zone)
            note(zone_note)
        note(*notes)
    elif waste:
        found = history.waste(timezone=timezone, limit=None if as_json else FINDINGS_SHOWN, **narrowing)
        if as_json:
            print_json(found.findings())
        elif found.spent["responses"]:
            _print_waste(found, zone)
            note(f"Costs are estimates at list prices. `clawgs show EVENT` opens a turn. {zone_note}")
        note(*([] if found.spent["responses"] else ["No usage found."]), *found.notes)
    else:
        usage = history.usage(timezone=timezone, by_day=by in PERIODS, by_hour=by in SHORT_PERIODS, **narrowing)
        if as_json:
            print_json(usage.by(by))
        elif usage.parts:
            _print_report(history, usage, by, dollars, zone)
            note(f"Costs are estimates at list prices. {zone_note}")
        note(*([] if usage.parts else ["No usage found."]), *usage.notes)


def _print_report(history: History, usage: Usage, by: str, dollars: bool, zone: tzinfo | None) -> None:
    """Print the table. A narrow terminal gets rounded counts, and a narrower one only the cost, so no line wraps."""
    most = ROWS_ON_A_TERMINAL if sys.stdout.isatty() and by not in PERIODS + SHORT_PERIODS else None
    names, rows = GROUPINGS[by], usage.by(by, shown=slice(most))
    left_out = usage.count(by) - len(rows)
    projects = project_names([*{row[name] for row in rows for name in ("project", "repository") if row.get(name)}])
    blanks = [""] * (len(names) - 1)
    labels = [*(_labels(history, row, names, projects, zone) for row in rows), ["total", *blanks]]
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
    if rows[-1]["web_searches"]:
        note(f"The cost includes {money(rows[-1]['web_search_usd'])} for web searches ({rows[-1]['web_searches']:,}).")
    for row in rows:
        if row.get("is_active"):
            ends = _time(row["ends_at"], zone)[-len("09:30") :]
            print(f"The current block of {row['agent']} ends at {ends}. Its pace is {pace_in_words(row)}.")
    if left_out:
        note(f"The total includes {counted(left_out, 'cheaper row')}. A pipe or --json gets them all.")


def _labels(
    history: History, row: Row, names: tuple[str, ...], projects: dict[str, str], zone: tzinfo | None
) -> list[str]:
    shown = {name: row[name] for name in names}
    shown |= {name: projects.get(row[name]) for name in names if name in ("project", "repository")}
    shown |= {name: _time(row[name], zone) for name in names if name in SHORT_PERIODS}
    if "session_id" in row:
        shown["session_id"] = history.short_id(row["session_id"])
        shown["title"] = one_line(row["title"] or "", TITLE_WIDTH)
    return [shown[name] or "-" for name in names]


def _print_limits(periods: list[Row], zone: tzinfo | None) -> None:
    cells = [
        [
            row["agent"],
            label(row),
            f"{row['used_percent']:.0f}%",
            _time(row["resets_at"], zone) + (" (current)" if row["is_current"] else ""),
            _time(row["hit_at"], zone),
            row["event_id"],
        ]
        for row in periods
    ]
    print_table(["agent", "limit", "used", "resets", "hit", "event"], cells, ["used"], ["resets", "hit"])
    hits = [row["hit_at"] for row in periods if row["hit_at"]]
    last = f", last at {_time(max(hits), zone)}" if hits else ""
    note(f"{counted(len(hits), 'hit')} in {counted(len(periods), 'period')}{last}.")


def _print_waste(waste: "Waste", zone: tzinfo | None) -> None:
    print(f"Of {cost(waste.spent)} in all:")
    for total in waste.totals():
        heading = f"{total['title']}: {cost(total)}, {counted(total['count'], 'time')}"
        print("", styled(". ".join(filter(None, [heading, reports.waste.share_in_words(total)])), bold=True), sep="\n")
        words = f"{total['rule']} {total['advice'] if total['count'] else ''}".strip()
        print(click.wrap_text(words, max(min(terminal_width() or 100, 100), 20)))
        cells = [
            [
                money(row["cost_usd"]),
                compact(row["tokens"]),
                _time(row["timestamp"], zone),
                row["event_id"],
                row["detail"],
            ]
            for row in waste.findings(total["kind"])
        ]
        if cells:
            print_table(["cost", "tokens", "time", "event", "what"], cells, ["cost", "tokens"], ["time"])
    if any(total["count"] > FINDINGS_SHOWN for total in waste.totals()):
        note(f"These are the {FINDINGS_SHOWN} most expensive of each kind. --json lists them all.")


def _time(timestamp: str | None, zone: tzinfo | None) -> str:
    return local_time(timestamp, zone) or "-"
