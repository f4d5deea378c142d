"""`clawgs show`."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import click

from clawgs_store.cli import reading
from clawgs_store.cli.options import complete_session, db_option, json_option
from clawgs_store.cli.output import note, print_json, styled
from clawgs_store.cli.store import current_store
from clawgs_store.cli.transcript import Printer, outline_lines
from clawgs_store.db.connection import Store
from clawgs_store.history import History
from clawgs_store.reports import conversation, listing
from clawgs_store.reports.conversation import Event, View
from clawgs_store.reports.session_ids import UnknownSession, resolve, short_id
from clawgs_store.search.engine import find
from clawgs_store.search.words import Query
from clawgs_store.utils.text import counted, single_line

COUNT = click.IntRange(1, 2**31)
RELATIVES_SHOWN = 10


@click.command(
    epilog="""\b
Examples:
  clawgs show 3a782158
  clawgs show 3a782158 --outline
  clawgs show 3a782158 --find "connection refused"
  clawgs show 3a782158 --turns --last 4
  clawgs show 84557168670 --context 10
"""
)
@click.argument("id", shell_complete=complete_session)
@click.option("--outline", is_flag=True, help="One line for each prompt, compaction, commit and pull request.")
@click.option("--turns", is_flag=True, help="Only the prompts and the final answers.")
@click.option("--find", "words", metavar="WORDS", help="Only the events that match, and those around them.")
@click.option("--around", type=int, metavar="EVENT", help="Only this event and those around it.")
@click.option(
    "-C", "--context", type=click.IntRange(0, 2**31), default=3, metavar="N", help="Events on each side of a hit (3)."
)
@click.option("--from", "start", type=int, metavar="EVENT", help="Start at this event.")
@click.option("--last", type=COUNT, metavar="N", help="Only the last N events.")
@click.option("-n", "--limit", type=COUNT, metavar="N", help="At most N events.")
@click.option("--full", is_flag=True, help="Do not fold thinking, tool calls and injected text.")
@json_option
@db_option
def command(
    id: str,
    outline: bool,
    turns: bool,
    words: str | None,
    around: int | None,
    context: int,
    start: int | None,
    last: int | None,
    limit: int | None,
    full: bool,
    as_json: bool,
    db_path: str | None,
) -> None:
    """Read a session, or the part of it around an event.

    ID is the start of a session's id, or an event's number as `search` and `--outline` give it in brackets.
    """
    if sum(part is not None for part in (outline or None, words, around, start, last)) > 1:
        raise click.UsageError("give only one of --outline, --find, --around, --from and --last.")
    db = current_store(db_path)
    session_id, named_event = _identify(db, id)
    if outline:
        marks = conversation.outline(db, session_id)[:limit]
        if as_json:
            print_json(mark._asdict() for mark in marks)
        else:
            _page(chain(_header(db, session_id), outline_lines(marks)))
        return
    view: View = "turns" if turns else "all"
    if (around, words, start, last) == (None, None, None, None):
        around = named_event
    focus = find(db, session_id, words) if words is not None else [] if around is None else [around]
    if words is not None and not focus:
        note(f"No event of this session matches. `clawgs search --session {id}` covers subagents, and has --substring.")
    events: Iterable[Event]
    if words is not None or focus:
        # Or a small limit would end before the first hit.
        context = min(context, limit // 2) if limit else context
        events = conversation.near(db, session_id, focus, context, view)
    elif last:
        events = conversation.page(db, session_id, last=True, limit=last, view=view).events
    else:
        events = conversation.stream(db, session_id, start=start, view=view)
    events = islice(events, limit)
    # A wrong event fails here, before anything is printed.
    events = chain(list(islice(events, 1)), events)
    if as_json:
        print_json(events)
    else:
        printer = Printer(db, full, set(focus), Query(words) if words else None)
        _page(chain(_header(db, session_id), printer.lines(events)))


def _identify(db: Store, typed: str) -> tuple[str, int | None]:
    """The session that an id names, and the event if it names one. An event's number has nine digits or more."""
    try:
        return resolve(db, typed), None
    except UnknownSession:
        number = typed.strip("[]")
        if not number.isdecimal() or not 9 <= len(number) <= 19:
            raise
        return conversation.session_of(db, int(number)), int(number)


def _header(db: Store, session_id: str) -> Iterator[str]:
    relatives = listing.sessions_by_id(db, listing.family(db, session_id))
    session = relatives.pop(session_id)
    yield from reading.heading(History(db), session, counted(session["prompt_count"], "prompt"))
    links = [("folder", session["cwd"])]
    for relation, other in (("started by", session["parent_session_id"]), ("forked from", session["forked_from"])):
        links.append((relation, other and short_id(db, other)))
    helpers = sorted(relatives.values(), key=lambda each: (each["kind"] == "review", each["started_at"]))
    links += [(each["kind"], f"{short_id(db, each['session_id'])}  {reading.title_of(each)}") for each in helpers]
    for relation, text in links[: 3 + RELATIVES_SHOWN]:
        if text:
            yield "  " + styled(reading.fitted(single_line(f"{relation}: {text}"), 2), dim=True)
    if len(helpers) > RELATIVES_SHOWN:
        yield "  " + styled(f"… and {len(helpers) - RELATIVES_SHOWN} more", dim=True)


def _page(lines: Iterable[str]) -> None:
    text = (f"{line}\n" for line in lines)
    if sys.stdout.isatty():
        # Keep the colours, and do not page what fits the screen.
        os.environ.setdefault("LESS", "FRX")
        click.echo_via_pager(text, color=True)
    else:
        sys.stdout.writelines(text)
