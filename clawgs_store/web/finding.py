"""Finding words in a session: which events have them, and where they are on the page."""

import html
import re
from functools import partial
from itertools import accumulate
from typing import NamedTuple, get_args

from markupsafe import Markup, escape

from clawgs_store.reports.conversation import Conversation
from clawgs_store.search import engine, hits, snippets
from clawgs_store.search.words import Mode, Query
from clawgs_store.web.visit import Visit

HITS_SHOWN, HIT_WIDTH = 20, 90
# In one event.
MOST_MARKS = 2_000
# What is tried when a mode finds nothing.
LOOSER: dict[Mode, Mode] = {"exact": "words", "words": "substring"}


class Finding(NamedTuple):
    query: Query
    ids: list[int]  # In reading order.
    id_set: frozenset[int]
    at: int | None  # The event that the page is at, which need not be a hit.
    place: int  # In `ids`: of that event, or else of the next hit.
    hits: list[hits.Hit]  # Those near it.

    @property
    def is_at_hit(self) -> bool:
        return self.at in self.id_set


def find(visit: Visit, conversation: Conversation, at: int | None) -> Finding | None:
    """Find what a search would among the events of the view. With no place asked for, go to the first."""
    history, words = visit.history, visit.args.get("find")
    if not words:
        return None
    mode: Mode = visit.choice("mode", get_args(Mode), "words")
    asked = partial(engine.find, history.db, conversation.session_id, words, apart=True)
    ids = conversation.in_view(asked(mode=mode))
    if not ids and mode in LOOSER:
        mode = LOOSER[mode]
        ids = conversation.in_view(asked(mode=mode))
    if ids and visit.args.keys().isdisjoint(("at", "from", "to", "last")):
        at = ids[0]
    place = ids.index(at) if at in ids else sum(id < (at or 0) for id in ids)
    near = ids[max(0, place - HITS_SHOWN // 4) :][:HITS_SHOWN]
    query = engine.interpret(history.db, words, mode)
    return Finding(query, ids, frozenset(ids), at, place, hits.read_hits(history.db, query, near, HIT_WIDTH))


def marked(shown: Markup, finding: Finding | None, event_id: int) -> Markup:
    """Mark the matches in the HTML of an event's text. The first `<mark>` of each names the event in `data-of`."""
    if not finding or (event_id != finding.at and event_id not in finding.id_set):
        return shown
    # Text and tags take turns. A match may run across tags, as in highlighted code.
    parts = re.split("(<[^>]*>)", shown)
    texts = [snippets.as_marked(finding.query, html.unescape(part)) for part in parts[::2]]
    pieces = snippets.marked(finding.query, "".join(texts))
    ends = accumulate(len(text) for text, _ in pieces)
    spans = [(end - len(text), end) for (text, is_match), end in zip(pieces, ends, strict=True) if is_match]
    spans, offset = spans[:MOST_MARKS][::-1], 0
    for index, text in enumerate(texts):
        parts[index * 2] = _marked_text(text, offset, spans, event_id)
        offset += len(text)
    return Markup("".join(parts))


def _marked_text(text: str, offset: int, spans: list[tuple[int, int]], event_id: int) -> str:
    """Mark the text that starts at `offset`, and drop the spans that end in it. The next span is the last."""
    written, done = [], 0
    while spans and spans[-1][0] < offset + len(text):
        start, end = (edge - offset for edge in spans[-1])
        tag = f'<mark data-of="{event_id}">' if start >= 0 else "<mark>"
        written += [escape(text[done : max(start, 0)]), tag, escape(text[max(start, 0) : end]), "</mark>"]
        done = end
        if end > len(text):
            break
        spans.pop()
    return "".join([*written, escape(text[done:])])
