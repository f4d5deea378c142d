"""What `clawgs search` prints."""

import re

from clawgs_store.cli import reading
from clawgs_store.cli.output import print_json, styled, terminal_width, width_of
from clawgs_store.cli.store import current_store, note_left_out_history
from clawgs_store.db.connection import Store
from clawgs_store.reports.listing import Filters
from clawgs_store.reports.session_ids import resolve
from clawgs_store.search import engine
from clawgs_store.search.hits import SNIPPET_WIDTH, Hit, Piece
from clawgs_store.search.words import Mode
from clawgs_store.utils.text import counted

SESSIONS, JSON_HITS = 10, 100
INDENT = "    "
EVERYTHING = Filters()


def print_search(
    typed: str,
    filters: Filters = EVERYTHING,
    *,
    mode: Mode = "words",
    order: engine.Order = "rank",
    limit: int | None = None,
    as_json: bool = False,
    full: bool = False,
    db_path: str | None = None,
) -> None:
    """The session in `filters` may be a prefix, and a `limit` of 0 is all."""
    limit = (JSON_HITS if as_json else SESSIONS) if limit is None else limit or None
    db = current_store(db_path)
    with db.reading():
        if filters.session_id is not None:
            filters = filters._replace(session_id=resolve(db, filters.session_id))
        if as_json:
            is_found = _print_rows(db, typed, filters, mode, order, limit, full)
        else:
            is_found = _print_sessions(db, typed, filters, mode, order, limit)
        if not is_found:
            advice = " Whole words were sought: for a part of one, or for punctuation, try --substring or --regex."
            narrowed = " within these filters" * any(filters)
            reading.explain_nothing(db, filters, f"Nothing matches{narrowed}." + advice * (mode == "words"))
        note_left_out_history(db)


def _print_rows(
    db: Store, typed: str, filters: Filters, mode: Mode, order: engine.Order, limit: int | None, full: bool
) -> bool:
    rows = engine.search_hits(db, typed, filters, mode=mode, order=order, limit=limit)
    return bool(print_json({key: value for key, value in row.items() if full or key != "text"} for row in rows))


def _print_sessions(
    db: Store, typed: str, filters: Filters, mode: Mode, order: engine.Order, limit: int | None
) -> bool:
    columns = terminal_width()
    # Two lines, less the label, the event's id and what wrapping wastes.
    width = min(SNIPPET_WIDTH, max(60, 2 * columns - 56)) if columns else SNIPPET_WIDTH
    snippets = limit if filters.session_id else 2
    results = engine.search(db, typed, filters, mode=mode, order=order, limit=limit, snippets=snippets, width=width)
    was_scattered = False
    for found in results.sessions:
        if found.is_scattered and not was_scattered:
            print(styled("With all the words, but in different events:", bold=True, underline=True), end="\n\n")
        was_scattered = found.is_scattered
        print(*_session_lines(db, found, columns), "", sep="\n")
    if results.sessions:
        shown, total = len(results.sessions), counted(results.session_count, "session")
        more = f"{shown} of {total} (--limit for more)" if shown < results.session_count else total
        print(styled(f"{more}. `clawgs show ID` opens one, or an [event].", dim=True))
    return bool(results.sessions)


def _session_lines(db: Store, found: engine.Found, columns: int | None) -> list[str]:
    session = found.session
    lines = reading.heading(db, session, counted(found.hit_count, "hit") if found.hit_count else "in the title")
    return lines + [_hit_lines(hit, hit.session_id != session["session_id"], columns) for hit in found.hits]


def _hit_lines(hit: Hit, is_subagent: bool, columns: int | None) -> str:
    label = reading.speaker_label(hit.speaker, hit.event_type, hit.tool_name, hit.subtype)
    label = ("subagent" if label == "agent" else f"subagent {label}") if is_subagent else label
    reference = f"[{hit.id}]"
    pieces = _wrapped([*hit.pieces, (" ", False), (reference, False)], len(label) + 4, columns)
    text = reading.highlighted(pieces).removesuffix(reference) + styled(reference, dim=True)
    return f"  {reading.coloured(label + ':', hit.speaker, hit.event_type)} {text}"


def _wrapped(pieces: list[Piece], column: int, columns: int | None) -> list[Piece]:
    if not columns:
        return pieces
    # Break at spaces only, since a match may be a part of a word.
    plain, breaks = "".join(text for text, _ in pieces), set()
    for word in re.finditer(r" ?[^ ]+", plain):
        column += width_of(word[0])
        if column > columns and word.start():
            breaks.add(word.start())
            column = (len(INDENT) + width_of(word[0]) - 2) % columns + 1
    chars = iter(f"\n{INDENT}" if index in breaks else char for index, char in enumerate(plain))
    return [("".join(next(chars) for _ in text), is_match) for text, is_match in pieces]
