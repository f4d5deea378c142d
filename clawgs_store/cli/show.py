"""`clawgs show`."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import click

from clawgs_store.cli import reading
from clawgs_store.cli.options import complete_session, db_option, json_option, mask_option
from clawgs_store.cli.output import note, print_json, styled
from clawgs_store.cli.transcript import Printer, outline_lines
from clawgs_store.history import History
from clawgs_store.reports.conversation import Conversation, Event
from clawgs_store.reports.session_ids import UnknownSession
from clawgs_store.search.words import Query
from clawgs_store.utils.text import counted, single_line

COUNT = click.IntRange(0, 2**31)
SUBAGENTS_SHOWN = 10


@click.command(
    epilog="""\b
Examples:
  clawgs show 3a782158
  clawgs show 3a782158 --outline
  clawgs show last --brief
  clawgs show 3a782158 --find "connection refused"
  clawgs show 3a782158 --turns --last 4
  clawgs show 84557168670 --context 10
"""
)
@click.argument("id", shell_complete=complete_session)
@click.option("--brief", is_flag=True, help="A hand-over in under 2,000 tokens, as Markdown.")
@click.option("--outline", is_flag=True, help="One line for each prompt, compaction, commit and pull request.")
@click.option("--turns", is_flag=True, help="Only the prompts and the final answers.")
@click.option("--find", "words", metavar="WORDS", help="Only the events that match, and those around them.")
@click.option("--around", type=int, metavar="EVENT", help="Only this event and those around it.")
@click.option("-C", "--context", type=COUNT, default=3, metavar="N", help="Events on each side of a hit (3).")
@click.option("--from", "start", type=int, metavar="EVENT", help="Start at this event.")
@click.option("--last", type=click.IntRange(1, 2**31), metavar="N", help="Only the last N events.")
@click.option("-n", "--limit", type=COUNT, metavar="N", help="At most N events. 0 is all.")
@click.option("--full", is_flag=True, help="Do not fold thinking, tool calls and injected text.")
@mask_option
@json_option
@db_option
def command(
    id: str,
    brief: bool,
    outline: bool,
    turns: bool,
    words: str | None,
    around: int | None,
    context: int,
    start: int | None,
    last: int | None,
    limit: int | None,
    full: bool,
    mask: bool,
    as_json: bool,
    db_path: str | None,
) -> None:
    """Read a session, or the part of it around an event.

    ID is the start of a session's id, `last` for the latest session, or an event's number as `search` and
    `--outline` give it in brackets.
    """
    parts = [part for part in (brief or None, outline or None, words, around, start, last) if part is not None]
    if len(parts) > 1:
        raise click.UsageError("give only one of --brief, --outline, --find, --around, --from and --last.")
    history = reading.open_history(db_path, mask)
    session_id, named_event = _identify(history, id)
    if brief:
        _print_brief(history, session_id, as_json)
        return
    conversation = history.conversation(session_id, view="turns" if turns else "all")
    around, limit = around if parts else named_event, limit or None
    focus: list[int] = []
    events: Iterable[Event]
    if outline:
        events = conversation.outline()
    elif last:
        events = conversation.last_page(limit=last).events
    elif words is None and around is None:
        events = conversation.events(start)
    else:
        focus = [around] if around is not None else history.find(session_id, words or "", mode="exact")
        # Or a small limit would end before the first hit.
        events = conversation.near(focus, min(context, limit // 2) if limit else context)
    if words is not None and not focus:
        note(f"No event of this session matches. `clawgs search --session {id}` covers subagents, and has --substring.")
    events = islice(events, limit)
    # A wrong event fails here, before anything is printed.
    events = chain(list(islice(events, 1)), events)
    if as_json:
        print_json(events)
    else:
        printer = Printer(conversation, full, set(focus), Query(words, "exact") if words else None)
        _page(chain(_header(history, conversation), outline_lines(events) if outline else printer.lines(events)))


def _print_brief(history: History, session_id: str, as_json: bool) -> None:
    brief = history.brief(session_id)
    if as_json:
        print_json([brief._asdict()])
    else:
        print(brief.as_markdown(), end="")


def _identify(history: History, typed: str) -> tuple[str, int | None]:
    """Find the session that an id names, and the event if it names one. An event's number has nine digits or more."""
    try:
        return history.conversation(typed).session_id, None
    except UnknownSession:
        if not re.fullmatch("[0-9]{9,19}", typed.strip("[]")):
            raise
        event = history.event(int(typed.strip("[]")))
        return event["session_id"], event["id"]


def _header(history: History, conversation: Conversation) -> Iterator[str]:
    session, subagents = conversation.session, conversation.subagents()
    yield from reading.heading(history, session, counted(session["prompt_count"], "prompt"))
    lines = [f"folder: {session['cwd']}"] if session["cwd"] else []
    for relation, other in (
        ("started by", session["parent_session_id"]),
        ("forked from", session["forked_from"]),
        ("continues", session["continued_from"]),
    ):
        if other:
            lines.append(f"{relation}: {history.short_id(other)}")
    for each in subagents[:SUBAGENTS_SHOWN]:
        lines.append(f"{each['kind']}: {history.short_id(each['session_id'])} {reading.title_of(each)}")
    if len(subagents) > SUBAGENTS_SHOWN:
        lines.append(f"… and {len(subagents) - SUBAGENTS_SHOWN} more")
    yield from ("  " + styled(reading.fitted(single_line(line), 2), dim=True) for line in lines)


def _page(lines: Iterable[str]) -> None:
    text = (f"{line}\n" for line in lines)
    if sys.stdout.isatty():
        # Keep the colours, and do not page what fits the screen.
        os.environ.setdefault("LESS", "FRX")
        click.echo_via_pager(text, color=True)
    else:
        sys.stdout.writelines(text)
