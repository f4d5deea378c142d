"""Choosing a session's best matches, and cutting a snippet from each. Only this part of search reads text."""

import json
import re
import sqlite3
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from clawgs_store.search.ranking import Group
from clawgs_store.search.searchable import SEPARATOR, spaced
from clawgs_store.search.words import Query
from clawgs_store.utils.event_ids import WEIGHT_MASK, WEIGHTS
from clawgs_store.utils.text import UNPRINTABLE

# A piece of a snippet, and whether it is a match. The text is plain: escape it for wherever it goes.
Piece = tuple[str, bool]

SNIPPET_WIDTH = 200
# How many of a session's matches are weighed, and how many places of each word in one text.
CANDIDATES = 16
PLACES = 40
# A message of this many characters is half as focused as the shortest.
FOCUSED_LENGTH = 400


class Hit(NamedTuple):
    id: int
    session_id: str  # The event's own session, which may be a subagent of the one that it is listed under.
    event_type: str
    timestamp: str | None
    speaker: str  # 'person', 'agent', 'tool' or 'system'
    subtype: str | None
    tool_name: str | None
    file_path: str | None
    summary: str
    text: str
    pieces: list[Piece]

    @property
    def snippet(self) -> str:
        return "".join(text for text, _ in self.pieces)

    def as_row(self) -> dict[str, Any]:
        row = self._asdict() | {"snippet": self.snippet}
        del row["pieces"]
        return row


class Candidate(NamedTuple):
    id: int
    focus: float  # From 0 to 1: how likely the event is to be about the words.


def candidates(db: sqlite3.Connection, group: Group, wanted: int = CANDIDATES) -> list[Candidate]:
    """A few of a session's matches, the best first: by weight, then as a phrase, then short and typed by the person."""
    phrases = set(group.phrase_ids)
    ids: list[int] = []
    # Tool output has the most matches, so a weight is looked at only if those before it gave too few.
    for weight in WEIGHTS:
        if group.counts[weight] and len(ids) < wanted:
            of_weight = [id for id in group.ids if id & WEIGHT_MASK == weight]
            ids += sorted(of_weight, key=phrases.__contains__, reverse=True)[: CANDIDATES - len(ids)]
    rows = db.execute(
        """SELECT e.id, e.text_length, e.event_type = 'user_message' OR e.subtype IN ('answer', 'rejection')
        FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value""",
        (json.dumps(ids),),
    )
    found = [Candidate(id, (1 if typed else 0.6) / (1 + length / FOCUSED_LENGTH)) for id, length, typed in rows]
    return sorted(found, key=lambda each: (each.id & WEIGHT_MASK, each.id not in phrases, -each.focus))


def read_hits(db: sqlite3.Connection, query: Query, ids: list[int], width: int = SNIPPET_WIDTH) -> list[Hit]:
    rows = db.execute(
        """SELECT e.id, e.session_id, e.event_type, e.timestamp, e.speaker, e.subtype, e.tool_name, e.file_path,
            e.summary, e.text, (SELECT spaced FROM texts WHERE id = e.id)
        FROM json_each(?) AS hit CROSS JOIN all_events AS e ON e.id = hit.value""",
        (json.dumps(ids),),
    )
    return [Hit._make((*row[:-1], snippet(query, (query.terms and row[-1]) or row[-2], width))) for row in rows]


def best_hits(db: sqlite3.Connection, query: Query, group: Group, count: int | None, width: int) -> list[Hit]:
    """The best that read differently, since agents repeat themselves. Scattered words take turns, the rarest first."""
    best = [[each.id for each in candidates(db, part)] for part in group.parts or [group]]
    chosen: dict[str, Hit] = {}
    ids = chain(filter(None, chain.from_iterable(zip_longest(*best))), group.ids[: count and count * 2])
    for id in ids:
        if len(chosen) == count:
            break
        for hit in read_hits(db, query, [id], width):
            chosen.setdefault(hit.snippet, hit)
    return list(chosen.values())


def marked(query: Query, text: str) -> list[Piece]:
    """A whole text, cut at its matches."""
    text = (query.terms and spaced(text)) or text
    pieces = _pieces(text, _places(query, text, None), 0, len(text))
    return [(piece.replace(SEPARATOR, ""), is_match) for piece, is_match in pieces]


def snippet(query: Query, text: str, width: int = SNIPPET_WIDTH) -> list[Piece]:
    """One line of about `width` characters, from where the text has the most of the words closest together."""
    places = _places(query, text, PLACES)
    first, last = _densest(places, width * 2 // 3)
    start = max(0, first - max(width - (last - first), 0) // 3)
    # Start with the match's line or sentence if that is in reach, and otherwise with a whole word.
    if opening := re.match(r"(?s:.*)(?:\n|[.!?] )", text[start:first]):
        start += opening.end()
    elif start and (space := text.find(" ", start, first)) >= 0:
        start = space + 1
    # Runs of white space shrink, so take more than fits and cut afterward.
    end = start + width * 4
    line = _fitted(_pieces(text, places, start, end), width, is_cut=bool(text[end:].strip()))
    return [("…", False), *line] if text[:start].strip() else line


def _places(query: Query, text: str, most: int | None) -> list[tuple[int, int, int]]:
    """Each match's start, end and term."""
    terms = enumerate(query.places(text))
    return sorted((*match.span(), term) for term, found in terms for match in islice(found, most))


def _pieces(text: str, places: list[tuple[int, int, int]], at: int, end: int) -> list[Piece]:
    pieces = []
    for start, finish, _ in places:
        if finish > max(at, start) and start < end:
            pieces += [(text[at:start], False), (text[max(at, start) : finish], True)]
            at = finish
    return [*pieces, (text[at:end], False)]


def _densest(places: list[tuple[int, int, int]], reach: int) -> tuple[int, int]:
    best, most = (0, 0), (0, 0)
    for index, (start, end, term) in enumerate(places):
        terms = {term}
        for _, other_end, other in places[index + 1 : index + PLACES]:
            if other_end - start <= reach and other not in terms:
                terms.add(other)
                end = other_end
        if (worth := (len(terms), start - end if len(terms) > 1 else 0)) > most:
            best, most = (start, end), worth
    return best


def _fitted(pieces: list[Piece], width: int, is_cut: bool) -> list[Piece]:
    line: list[Piece] = []
    for raw, is_match in pieces:
        text = re.sub(r"\s+", " ", raw).replace(SEPARATOR, "")
        text = text if text.isprintable() else re.sub(UNPRINTABLE, "", text)
        text = text if line else text.lstrip()
        if len(text) > width:
            # A match that only just overflows is kept whole.
            text = text[: width and width + 20] if is_match else re.sub(r" \S{0,20}$", "", text[:width])
            width, is_cut = 0, True
        if text and line and line[-1][1] == is_match:
            line[-1] = (line[-1][0] + text, is_match)
        elif text:
            line.append((text, is_match))
        width = max(0, width - len(text))
    if line and not line[-1][1]:
        line[-1] = (line[-1][0].rstrip(), False)
    return [piece for piece in [*line, ("…" * is_cut, False)] if piece[0]]
