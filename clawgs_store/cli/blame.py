"""`clawgs blame`."""

import re
from typing import Any

import click

from clawgs_store.cli import reading
from clawgs_store.cli.options import db_option, json_option, mask_option
from clawgs_store.cli.output import print_json, styled
from clawgs_store.history import History
from clawgs_store.utils.text import one_line, printable, single_line
from clawgs_store.utils.times import local_time

QUOTED = 300
QUOTES = (("you:", "green", "earlier_prompt"), ("you:", "green", "prompt"), ("agent:", "blue", "reason"))


def _line_range(ctx: click.Context, param: click.Parameter, typed: str | None) -> tuple[int | None, int | None]:
    if typed is None:
        return None, None
    parts = re.fullmatch(r"(\d{1,9})(?:(,)(?:(\+?)(\d{1,9}))?)?", typed)
    if not parts:
        raise click.BadParameter(f"{typed!r} is not a range of lines. Try 40,60 or 40,+5 or 40.")
    start = int(parts[1])
    if not parts[4]:
        return start, None if parts[2] else start
    return start, start + int(parts[4]) - 1 if parts[3] else int(parts[4])


@click.command(
    epilog="""\b
Examples:
  clawgs blame src/cart.py
  clawgs blame src/cart.py -L 40,60
  clawgs blame src/cart.py -L 42 --json
"""
)
@click.argument("file", type=click.Path(readable=False))
@click.option("-L", "span", metavar="START,END", callback=_line_range, help="Only these lines: 40,60 or 40,+5 or 40.")
@mask_option
@json_option
@db_option
def command(file: str, span: tuple[int | None, int | None], mask: bool, as_json: bool, db_path: str | None) -> None:
    """Show the conversation behind each line of a file."""
    history = reading.open_history(db_path, mask)
    found = history.blame(file, *span)
    if as_json:
        print_json(found.runs)
    else:
        told: set[object] = set()
        width = len(str(len(found.lines)))
        for run in found.runs:
            print(*_heading(history, run, told), sep="\n")
            for number, line in enumerate(found.lines[run["start_line"] - 1 : run["end_line"]], run["start_line"]):
                print(styled(f"  {number:>{width}} │", dim=True), printable(line))


def _heading(history: History, run: dict[str, Any], told: set[object]) -> list[str]:
    """Word where a run comes from. `told` has the prompts and reasons that were already printed."""
    commit = run["commit"][:8] if run["commit"] else "not committed"
    if not run["session_id"]:
        maker = run["commit_session_id"] and f", committed in {history.short_id(run['commit_session_id'])}"
        return [styled(single_line(f"unknown · {commit}{maker or ''}"), dim=True)]
    evidence = f"moved from {run['edited_path']}" if run["evidence"] == "moved" else run["evidence"]
    name = single_line(history.short_id(run["subagent_id"] or run["session_id"]))
    agent = run["agent"] + (" subagent" if run["subagent_id"] else "")
    facts = single_line(f"{local_time(run['timestamp'])} · {agent} · {evidence} [{run['event_id']}] · {commit}")
    lines = [f"{styled(name, fg='yellow')}  {styled(facts, dim=True)}"]
    for label, colour, key in QUOTES:
        if text := run[key]:
            width = 60 if text in told else QUOTED
            told.add(text)
            quote = reading.fitted(single_line(one_line(text, width)), len(label) + 3)
            lines.append(f"  {styled(label, fg=colour, bold=True)} {quote}")
    return lines
