"""`clawgs why`."""

from collections.abc import Iterator
from typing import Any

import click

from clawgs_store.cli import reading
from clawgs_store.cli.options import db_option, json_option, mask_option
from clawgs_store.cli.output import note, print_json, styled
from clawgs_store.history import History
from clawgs_store.utils.text import counted, one_line, single_line
from clawgs_store.utils.times import local_time

QUOTED, MOST_ITEMS, LABEL = 300, 6, 13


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
@mask_option
@json_option
@db_option
def command(target: str, mask: bool, as_json: bool, db_path: str | None) -> None:
    """Show the sessions behind a commit or a pull request.

    It takes any revision or range, a hash that a rebase has left behind, or a pull request's number or address.
    """
    history = reading.open_history(db_path, mask)
    found = history.why(target)
    if as_json:
        print_json(found.sessions)
    elif found.sessions:
        size = f" · {counted(found.lines, 'line')} changed" if found.lines else ""
        print(styled(single_line(found.subject), bold=True) + size)
        for row in found.sessions:
            print("", *_lines(history, row), sep="\n")
    if not found.sessions:
        note(f"No stored session is known to be behind this: {single_line(found.subject)}")
    note(*found.notes)


def _lines(history: History, row: dict[str, Any]) -> Iterator[str]:
    name = single_line(history.short_id(row["session_id"]))
    share = f"{counted(row['lines'], 'line')} ({row['share']:.0%})" if row["lines"] else ""
    facts = [local_time(row["timestamp"]), row["agent"], share, f"{row['evidence']} [{row['event_id']}]"]
    yield f"{styled(name, fg='yellow')}  {styled(reading.fitted(single_line(row['title']), len(name) + 2), bold=True)}"
    yield "  " + styled(single_line(" · ".join(filter(None, facts))), dim=True)
    for plan in row["plans"]:
        yield from _items("planned in", [f"{history.short_id(plan['session_id'])} {plan['title'] or ''}"])
        yield from _items("", [said["text"] for said in plan["requests"]])
    yield from _items("asked", [said["text"] for said in row["requests"]])
    yield from _items("reason", [row["reason"]] if row["reason"] else [])
    delegated = [f"{history.short_id(each['session_id'])} {each['task'] or ''}" for each in row["subagents"]]
    yield from _items("delegated", delegated)
    yield from _items("turned down", [_turned_down(each) for each in row["turned_down"]])
    yield from _items("checks", [_check(each) for each in row["checks"]])


def _items(label: str, texts: list[str]) -> Iterator[str]:
    """Put texts beside a label. Of too many, the first and the last few are shown."""
    if len(texts) > MOST_ITEMS:
        texts = [texts[0], f"… {len(texts) - MOST_ITEMS + 1} more (--json has all)", *texts[2 - MOST_ITEMS :]]
    for index, text in enumerate(texts):
        heading = styled(f"{'' if index else label:<{LABEL}}", fg="green")
        yield f"  {heading}{reading.fitted(single_line(one_line(text, QUOTED)), LABEL + 2)}"


def _turned_down(call: dict[str, Any]) -> str:
    words = f": {call['words']}" if call["words"] else ""
    return f"{call['tool_name']} {one_line(call['detail'] or '', 80)} ({call['how']}){words}"


def _check(check: dict[str, Any]) -> str:
    result = "result unknown" if check["result"] == "unknown" else check["result"]
    runs = f"; {check['failures']} of {check['runs']} runs failed" if check["failures"] and check["runs"] > 1 else ""
    return f"{one_line(check['command'], 120)} ({result}{runs})"
