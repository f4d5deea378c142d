"""`clawgs report`."""

from collections.abc import Iterator
from typing import Any

import click

from clawgs_store.cli.filters import filter_options
from clawgs_store.cli.options import db_option, json_option, limit_option, mask_option
from clawgs_store.cli.output import note, print_json, styled
from clawgs_store.cli.reading import fitted, open_history
from clawgs_store.export.report import as_markdown, details, figures, period, the_rest
from clawgs_store.history import History
from clawgs_store.reports.standup import Report
from clawgs_store.utils.text import single_line

SHOWN = 10
COLOURS = {"asked": "green", "open": "red"}


@click.command(
    epilog="""\b
Examples:
  clawgs report
  clawgs report --since monday --project .
  clawgs report --since "last week" --until "last week" --markdown --mask
"""
)
@filter_options
@limit_option(f"How many items of work in full, the longest first: {SHOWN}, or all with --json.")
@click.option("--markdown", "is_markdown", is_flag=True, help="Print Markdown.")
@mask_option
@json_option
@db_option
def command(
    limit: int | None, is_markdown: bool, mask: bool, as_json: bool, db_path: str | None, **narrowing: Any
) -> None:
    """Say what was asked and what came of it, by repository.

    Without --since, it starts at the last day before today on which there was work.
    """
    if is_markdown and as_json:
        raise click.UsageError("give --markdown or --json, not both.")
    history = open_history(db_path, mask)
    report = history.report(limit=SHOWN if limit is None and not as_json else limit, **narrowing)
    if as_json:
        print_json(report.repositories)
    elif report.repositories:
        print(*(as_markdown(report) if is_markdown else _lines(history, report)), sep="\n")
    if not report.repositories:
        note("No session was active then.")
    elif any(repository["more"] for repository in report.repositories):
        note("Shorter items are summed up. `--limit 0` shows them all.")
    note(*report.notes)


def _lines(history: History, report: Report) -> Iterator[str]:
    yield " · ".join([styled(period(report), bold=True), *figures(report.totals)])
    follows_work = True
    for repository in report.repositories:
        if follows_work or repository["work"]:
            yield ""
        follows_work = bool(repository["work"])
        yield " · ".join([styled(repository["name"], fg="cyan", bold=True), *figures(repository)])
        for item in repository["work"]:
            name = single_line(history.short_id(item["session_id"]))
            facts = " · ".join(filter(None, [single_line(item["branch"]), *item["agents"], *figures(item)]))
            yield f"  {styled(name, fg='yellow')}  {styled(fitted(item['asked'][0]['text'], len(name) + 4), bold=True)}"
            yield "    " + styled(fitted(facts, 4), dim=True)
            for label, text, _ in details(item):
                yield f"    {styled(f'{label:7}', fg=COLOURS.get(label, 'blue'))} {fitted(text, 12)}"
        if repository["more"]:
            yield "  " + styled(fitted(the_rest(repository), 2), dim=True)
