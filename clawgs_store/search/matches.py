"""Deciding which events match a query, and how. Filters come afterward, so a count is what its filter then shows."""

import json
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import Literal

from clawgs_store.ingest import names
from clawgs_store.reports.listing import Filters
from clawgs_store.search.lookup import Ids, Index, any_of, packed
from clawgs_store.search.loosening import Loosened, longer_names
from clawgs_store.search.scores import Scores
from clawgs_store.search.words import Query, required_text
from clawgs_store.utils.event_ids import ID_BITS

# How an event matches, the closest first. `docs/reference.md` says what each means.
Match = Literal["phrase", "words", "title", "name", "similar", "forms", "scattered", "some", "meaning"]
Matches = dict[Match, "Ids[int]"]

# With this many exact matches nobody reaches the loose ones, and the order of such common words says little.
PLENTY = 20_000
# Unless some turn has this share of the keywords, weighed by rarity, the query is about nothing in the store.
LEAST_SHARE = 0.36
# Any other turn needs two keywords, and this share of what the best one has.
SHARE_OF_BEST = 0.35
# Characters said. With this many, a store has nearly every word that its owner uses.
LARGE_STORE = 2_000_000
# How a test of an event is written, for each filter that needs one.
_EVENT_TESTS = {
    "since": "e.timestamp >= :since",
    "until": "e.timestamp < :until",
    "types": "e.event_type IN (SELECT value FROM json_each(:types))",
    "tools": """e.call > 0 AND EXISTS (
        SELECT 1 FROM calls WHERE id = e.call AND tool_name COLLATE NOCASE IN (SELECT value FROM json_each(:tools))
    )""",
}


def together(index: Index, query: Query) -> Matches:
    """Find the events that have the whole query, as typed or nearly so. An event may be under several heads."""
    is_loose = query.mode == "words"
    literals = [term.literal for term in query.terms if term.literal and is_loose]
    found: Matches = {"words": index.events(" ".join(term.expression for term in query.terms), literals)}
    if len(query.typed_terms) > 1 and found["words"]:
        found["phrase"] = index.events(query.phrase.expression, literals)
    if is_loose and len(found["words"]) < PLENTY:
        found["forms"] = _in_other_forms(index, query)
        parts = names.split(query.phrase.text)
        if query.is_few and len(parts) > 1 and not any(term.is_fixed or term.literal for term in query.terms):
            longer = longer_names(index, parts)
            found["name"] = index.events(any_of(longer)) if longer else array("q")
        if query.stretches:
            found["similar"] = index.events(" ".join(stretch.expression for stretch in query.stretches), limit=PLENTY)
    return found


def _in_other_forms(index: Index, query: Query) -> "Ids[int]":
    plain = {term: others for term, others in query.keywords.items() if not term.literal}
    found: set[int] | None = None
    if plain:
        expression = " AND ".join(any_of([term, *others]) for term, others in plain.items())
        is_as_typed = [term.tokens for term in plain] == [term.tokens for term in query.terms] and not any(
            plain.values()
        )
        found = set() if is_as_typed else set(index.events(expression))
        if not any(term.is_fixed for term in plain):
            found.update(index.messages(f"name_parts: ({expression})"))
    for term in query.keywords.keys() - plain.keys():
        ids = set(index.events(term.expression, [term.literal or ""]))
        ids.update(index.events(any_of(query.keywords[term])) if query.keywords[term] else ())
        found = ids if found is None else found & ids
    return array("q", sorted(found or ()))


def partial(query: Query, scores: Scores, loosened: Loosened) -> "Ids[int]":
    """Find the events of the turns that have enough of the keywords, and all that were quoted."""
    # With half of its words unknown, the query is about something else, and the rest would match by chance.
    if len(loosened.absent) * 2 >= len(query.keywords) or len(query.keywords) < 2:
        return array("q")
    shares: dict[int, float] = defaultdict(float)
    seen: set[int] = set()
    twice: set[int] = set()
    for term, keyword in scores.keywords.items():
        rarity = keyword.rarity / (2 if term in loosened.corrected else 1)
        for turn, count in keyword.turns.items():
            shares[turn] += rarity if count >= 1 else rarity / 2
        twice |= seen.intersection(keyword.turns)
        seen.update(keyword.turns)
    if any(keyword.is_common and not keyword.turns for keyword in scores.keywords.values()):
        twice = seen  # One keyword is everywhere.
    best = max(map(shares.__getitem__, twice), default=0)
    # An unknown word counts twice against the query. A small store lacks most words, so less is asked of it.
    wanted = scores.whole + sum(scores.keywords[term].rarity for term in loosened.absent)
    if best < wanted * LEAST_SHARE * min(1, 0.4 + scores.said_length / LARGE_STORE):
        return array("q")
    enough = {turn for turn in twice if shares[turn] >= best * SHARE_OF_BEST}
    enough = enough.intersection(*(each.turns for term, each in scores.keywords.items() if term.is_fixed))
    lists = (compress(each.events, map(enough.__contains__, each.events.values())) for each in scores.keywords.values())
    return array("q", sorted(set().union(*lists)))


def scanned(db: sqlite3.Connection, query: Query, filters: Filters, transcript_ids: Collection[int]) -> "Ids[int]":
    """Read the texts for a substring or a pattern. SQLite first discards, faster, those that lack a part of it."""
    if not query.pattern:
        return array("q")
    tests, values = _event_tests(filters)
    part = required_text(query.text, query.mode).replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")
    rows = db.execute(
        f"""SELECT x.id, x.text FROM json_each(:transcripts) AS t
        CROSS JOIN entries AS e ON e.id BETWEEN t.value << {ID_BITS} AND (t.value + 1 << {ID_BITS}) - 1
        CROSS JOIN texts AS x ON x.id = +e.id
        WHERE NOT e.duplicate AND {tests or 1} AND x.text LIKE :part ESCAPE '\\'""",
        values | {"transcripts": json.dumps(sorted(transcript_ids)), "part": f"%{part}%"},
    )
    return array("q", [id for id, text in rows if query.pattern.search(text)])


def narrows_events(filters: Filters) -> bool:
    return any(getattr(filters, name) for name in _EVENT_TESTS)


def passing(db: sqlite3.Connection, filters: Filters, ids: "Ids[int]") -> "Ids[int]":
    """Keep the events that pass the filters on time, type and tool."""
    tests, values = _event_tests(filters)
    if not tests:
        return ids
    sql = f"""SELECT group_concat(e.id) FROM json_each(:ids) AS hit
        CROSS JOIN entries AS e ON e.id = hit.value WHERE {tests}"""
    return packed(db.execute(sql, values | {"ids": json.dumps(ids.tolist())}).fetchone()[0] or "")


def _event_tests(filters: Filters) -> tuple[str, dict[str, str]]:
    given = {name: value for name in _EVENT_TESTS if (value := getattr(filters, name))}
    values = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
    return " AND ".join(_EVENT_TESTS[name] for name in given), values


def kinds_of(db: sqlite3.Connection, ids: Iterable[int]) -> list[tuple[str, str | None, int]]:
    """Count the events of each type and tool. The filter on tools ignores case, so this does too."""
    return db.execute(
        """SELECT e.event_type, min(c.tool_name), count(*) FROM json_each(?) AS hit
        CROSS JOIN entries AS e ON e.id = hit.value LEFT JOIN calls AS c ON c.id = e.call
        GROUP BY 1, lower(c.tool_name)""",
        (json.dumps(list(ids)),),
    ).fetchall()


def times_of(db: sqlite3.Connection, ids: Sequence[int]) -> list[tuple[str, int]]:
    sql = "SELECT e.timestamp, e.id FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value"
    return [(timestamp or "", id) for timestamp, id in db.execute(sql, (json.dumps(list(ids)),))]
