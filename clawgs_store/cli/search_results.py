"""What `clawgs search` prints."""

import re
from collections.abc import Sequence
from typing import Any

from clawgs_store.cli import reading
from clawgs_store.cli.output import note, print_json, styled, terminal_width, width_of
from clawgs_store.history import History
from clawgs_store.reports.labels import speaker_label
from clawgs_store.search import engine
from clawgs_store.search.hits import Hit
from clawgs_store.search.snippets import SNIPPET_WIDTH, Piece
from clawgs_store.search.words import Mode
from clawgs_store.utils.text import counted

SESSIONS, JSON_HITS = 10, 100
INDENT = "    "


def print_search(
    typed: str,
    *,
    mode: Mode = "words",
    order: engine.Order = "rank",
    limit: int | None = None,
    mask: bool = False,
    as_json: bool = False,
    full: bool = False,
    db_path: str | None = None,
    **narrowing: Any,
) -> None:
    if limit is None:
        limit = JSON_HITS if as_json else SESSIONS
    question = {"mode": mode, "order": order, "limit": limit, **narrowing}
    history = reading.open_history(db_path, mask)
    notes: Sequence[str]
    with history.db.reading():
        if as_json:
            rows, notes = history.hits(typed, **question)
            count = print_json({key: value for key, value in row.items() if full or key != "text"} for row in rows)
        else:
            columns = terminal_width()
            # Two lines, less the label, the event's id and what wrapping wastes.
            width = min(SNIPPET_WIDTH, max(60, 2 * columns - 56)) if columns else SNIPPET_WIDTH
            results = history.search(typed, snippets=limit if narrowing.get("session") else 2, width=width, **question)
            _print_sessions(history, results, columns)
            count, notes = results.session_count, results.notes
    if not count:
        advice = " To look inside words, try --substring or --regex."
        narrowed = " within these filters" if any(narrowing.values()) else ""
        note(f"Nothing matches{narrowed}.{advice if mode in ('words', 'exact') else ''}")
    note(*notes)


def _print_sessions(history: History, results: engine.Results, columns: int | None) -> None:
    heading = None
    for found in results.sessions:
        if found.heading != heading:
            heading = found.heading
            print(styled(f"{heading}:", bold=True, underline=True), end="\n\n")
        print(*_session_lines(history, found, columns), "", sep="\n")
    if results.sessions:
        shown, total = len(results.sessions), counted(results.session_count, "session")
        more = f"{shown} of {total} (--limit for more)" if shown < results.session_count else total
        print(styled(f"{more}. `clawgs show ID` opens one, or an [event].", dim=True))


def _session_lines(history: History, found: engine.Found, columns: int | None) -> list[str]:
    session = found.session
    lines = reading.heading(history, session, counted(found.hit_count, "hit") if found.hit_count else "in the title")
    return lines + [_hit_lines(hit, hit.session_id != session["session_id"], columns) for hit in found.lines]


def _hit_lines(hit: Hit, is_subagent: bool, columns: int | None) -> str:
    label = speaker_label(hit._asdict())
    label = ("subagent" if label == "agent" else f"subagent {label}") if is_subagent else label
    reference = f"[{hit.id}]"
    pieces = _wrapped([*hit.pieces, (" ", False), (reference, False)], len(label) + 4, columns)
    text = reading.highlighted(pieces).removesuffix(reference) + styled(reference, dim=True)
    return f"  {reading.coloured(label + ':', hit._asdict())} {text}"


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
