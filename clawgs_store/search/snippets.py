"""Marking the matches in a text, and cutting a snippet from it."""

import re
from itertools import islice

from clawgs_store.ingest.searchable import SEPARATOR
from clawgs_store.search.words import Query, prepared
from clawgs_store.utils.text import UNPRINTABLE

# A piece of a snippet, and whether it is a match. The text is plain: escape it for wherever it goes.
Piece = tuple[str, bool]

SNIPPET_WIDTH = 200
# How many places of each word in one text are weighed.
PLACES = 25


def marked(query: Query, text: str) -> list[Piece]:
    """Cut a whole text at its matches."""
    text = prepared(text) if query.terms else text
    pieces = _pieces(text, _places(query, text, None), 0, len(text))
    return [(piece.replace(SEPARATOR, ""), is_match) for piece, is_match in pieces]


def as_marked(query: Query, text: str) -> str:
    """Return the text that the pieces of `marked` add up to."""
    return (prepared(text) if query.terms else text).replace(SEPARATOR, "")


def snippet(query: Query, text: str, width: int = SNIPPET_WIDTH) -> list[Piece]:
    """Cut one line of about `width` characters, from where the text has the most of the words closest together."""
    text = prepared(text) if query.terms else text
    places = _places(query, text, PLACES)
    first, last = _densest(places, width * 2 // 3)
    start = max(0, first - max(width - (last - first), 0) // 3)
    # Start with the match's line or sentence if that is in reach, and otherwise with a whole word.
    if opening := max(text.rfind(stop, start, first) + 1 for stop in ("\n", ". ", "! ", "? ")):
        start = opening
    elif start and (space := text.find(" ", start, first)) >= 0:
        start = space + 1
    # Runs of white space shrink, so take more than fits and cut afterward.
    end = start + width * 4
    line = _fitted(_pieces(text, places, start, end), width, is_cut=bool(text[end:].strip()))
    return [("…", False), *line] if text[:start].strip() else line


def _places(query: Query, text: str, most: int | None) -> list[tuple[int, int, int]]:
    """List each match's start, end and term."""
    terms = enumerate(query.places(text))
    return sorted((*span, term) for term, found in terms for span in islice(found, most))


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
        for other_start, other_end, other in islice(places, index + 1, None):
            if other_start - start > reach:
                break
            if other_end - start <= reach and other not in terms:
                terms.add(other)
                end = other_end
        if (worth := (len(terms), start - end if len(terms) > 1 else 0)) > most:
            best, most = (start, end), worth
    return best


def _without_last_word(text: str) -> str:
    rest, space, word = text.rpartition(" ")
    return rest if space and len(word) <= 20 else text


def _fitted(pieces: list[Piece], width: int, is_cut: bool) -> list[Piece]:
    line: list[Piece] = []
    for raw, is_match in pieces:
        text = " ".join(f"[{raw}]".split())[1:-1].replace(SEPARATOR, "")  # The brackets keep a space at each end.
        text = text if text.isprintable() else re.sub(UNPRINTABLE, "", text)
        text = text if line else text.lstrip()
        if len(text) > width:
            # A match that only just overflows is kept whole.
            text = text[: width and width + 20] if is_match else _without_last_word(text[:width])
            width, is_cut = 0, True
        if text and line and line[-1][1] == is_match:
            line[-1] = (line[-1][0] + text, is_match)
        elif text:
            line.append((text, is_match))
        width = max(0, width - len(text))
        if is_cut and not width:
            break
    if line and not line[-1][1]:
        line[-1] = (line[-1][0].rstrip(), False)
    return [piece for piece in [*line, ("…" * is_cut, False)] if piece[0]]
