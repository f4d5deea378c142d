"""The search that the command, the pages and notebooks share.

Each function takes any connection whose rows are `sqlite3.Row`, and needs none of our SQL functions.
A search is many statements, so call it within one read transaction.
An invalid regular expression or an overlong query raises `BadQuery`; nothing else that is typed is an error.
"""

import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, Literal, NamedTuple

from clawgs_store import reports
from clawgs_store.reports import listing
from clawgs_store.reports.listing import Filters, Session
from clawgs_store.search import hits
from clawgs_store.search.finder import Finder
from clawgs_store.search.hits import Hit, Mask
from clawgs_store.search.lookup import Index
from clawgs_store.search.loosening import loosen
from clawgs_store.search.ranking import EXACT, LOOSENED, TIERS, Group, Match
from clawgs_store.search.snippets import SNIPPET_WIDTH
from clawgs_store.search.words import Mode, Query, Term
from clawgs_store.utils.event_ids import ID_BITS

Order = Literal["rank", "date"]

ROWS_AT_ONCE = 200
SPELLINGS_NAMED = 6
LEADING_SESSIONS = 20
# The prompt and the outcome beside a hit are shown from within this many characters of their start.
OPENING = 1000
# What is said above the sessions of each tier.
HEADINGS = (
    None,
    "As a part of a longer name",
    "With the words in other forms",
    "With all the words, but in different events",
    "Closest matches",
)


class Found(NamedTuple):
    session: Session  # Its row of `sessions`. Matches in its subagents and reviews count as its own.
    hit_count: int  # 0 if only its title matches.
    hits: list[Hit]  # The best few, the best first.
    match: Match  # Its closest.
    heading: str | None  # What sets it apart from closer matches. Sessions with one heading are listed together.
    prompt: Hit | None  # Of the best hit's turn.
    outcome: Hit | None  # The last thing that the agent said in that turn.

    @property
    def lines(self) -> list[Hit]:
        """The best hit between its turn's prompt and outcome, then the other hits."""
        turn = {hit.id: hit for hit in (self.prompt, *self.hits[:1], self.outcome) if hit}
        return [*turn.values(), *(hit for hit in self.hits if hit.id not in turn)]


class Results(NamedTuple):
    sessions: list[Found]  # The page that was asked for.
    session_count: int
    hit_count: int
    # With `counts`: (value, number), largest first, under 'agent' and 'project' (of sessions) and 'type' and 'tool'
    # (of hits; both are empty if there are more hits than `most_counted`).
    counts: dict[str, list[tuple[str, int]]]
    notes: Sequence[str] = ()  # What was loosened.


class Rows(NamedTuple):
    rows: Iterator[dict[str, Any]]
    notes: list[str]


def search(
    db: sqlite3.Connection,
    words: str,
    filters: Filters | None = None,
    *,
    mode: Mode = "words",
    order: Order = "rank",
    limit: int | None = 10,
    offset: int = 0,
    snippets: int | None = 2,
    width: int = SNIPPET_WIDTH,
    counts: bool = False,
    most_counted: int | None = None,
    asking: str | None = None,
    mask: Mask = str,
) -> Results:
    """Find a page of the sessions that match, each with its best `snippets` hits of about `width` characters.

    The session that is `asking` comes last. `counts` reads a row for each hit, unless they pass `most_counted`.
    """
    finder = Finder(db, words, mode, filters or Filters(), asking, is_counted=counts)
    groups = _in_order(finder, order)
    shown = groups[offset:][:limit]
    sessions = listing.sessions_by_id(db, (group.session_id for group in shown))
    read = partial(hits.read_hits, db, finder.query, width=width, mask=mask)
    found = [_found(finder, group, sessions[group.session_id], snippets, read) for group in shown]
    notes = _notes(finder, [hit for each in found for hit in each.hits])
    hit_count = sum(len(group.ids) for group in groups)
    of_hits = most_counted is None or hit_count <= most_counted
    return Results(found, len(groups), hit_count, _counts(finder, of_hits) if counts else {}, notes)


def search_hits(
    db: sqlite3.Connection,
    words: str,
    filters: Filters | None = None,
    *,
    mode: Mode = "words",
    order: Order = "rank",
    limit: int | None = 100,
    asking: str | None = None,
) -> Rows:
    """Find one row for each matching event, and one for each session that its title found.

    The sessions take turns, in the order that `search` gives them.
    """
    finder = Finder(db, words, mode, filters or Filters(), asking)
    places = islice(_places(finder, order), limit)
    batches = (_read(finder, batch) for batch in iter(lambda: list(islice(places, ROWS_AT_ONCE)), []))
    first = next(batches, [])
    rows = (row for _, row in chain(first, chain.from_iterable(batches)))
    return Rows(rows, _notes(finder, [hit for hit, _ in first]))


def hit_ids(db: sqlite3.Connection, words: str) -> list[int]:
    """List the best hit of each leading session in order, then every other event that has all the words.

    This is for a table, which cannot rank: there, every event with some of the words would bury the good ones.
    """
    finder = Finder(db, words, "words", Filters(), None)
    best = [id for group in _in_order(finder, "rank")[:LEADING_SESSIONS] for id in islice(finder.ranker.hits(group), 1)]
    whole = (ids for group in finder.groups for match, ids in group.matches.items() if TIERS[match] <= LOOSENED)
    return list(dict.fromkeys(chain(best, *whole)))


def find(
    db: sqlite3.Connection, session_id: str, words: str, *, mode: Mode = "words", apart: bool = False
) -> list[int]:
    """List the ids of one session's hits, without its subagents', in reading order.

    Words that no event of it has together are found apart in the mode 'words', or if `apart` asks for that.
    `hits.read_hits(db, interpret(db, words, mode), ids)` gives the snippets of those that are shown.
    """
    spans = reports.conversation.spans_of(db, session_id)
    # A subagent may have only some of the words, and the session that started it the others.
    for within in dict.fromkeys([session_id, listing.heads(db).get(session_id, session_id)]):
        matches = (group.matches for group in Finder(db, words, mode, Filters(session_id=within), None).groups)
        lists = (each[match] for each in matches for match in each if apart or mode == "words" or match != "scattered")
        ids = sorted(set().union(*lists))
        if own := [id for first, last in spans for id in ids if first <= id <= last]:
            return own
    return []


def interpret(db: sqlite3.Connection, words: str, mode: Mode = "words") -> Query:
    """Read typed words as a search does, so that `snippets.marked` marks just what the search matched."""
    query = Query(words, mode)
    if query.mode == "words":
        loosen(Index(db, query), query)
    return query


def _in_order(finder: Finder, order: Order) -> list[Group]:
    if order == "rank":
        finder.ranker.sort(finder.groups)
        return finder.groups
    # The latest of the weak matches would bury the good ones, so the tiers hold, for any number of words.
    for group in finder.groups:
        group.tier = TIERS[group.match]
    latest_first = sorted(finder.groups, key=lambda group: (group.last_activity_at, group.session_id), reverse=True)
    return sorted(latest_first, key=lambda group: (group.is_asking, group.tier))


def _found(
    finder: Finder, group: Group, session: Session, snippets: int | None, read: Callable[..., list[Hit]]
) -> Found:
    distinct: dict[str, Hit] = {}  # Agents repeat themselves.
    for id in islice(finder.ranker.hits(group), snippets and snippets * 4):
        for hit in read([id]):
            distinct.setdefault(hit.snippet, hit)
        if len(distinct) == snippets:
            break
    best = list(distinct.values())
    turn = hits.turn_of(finder.db, best[0].id) if best else hits.Turn(None, None)
    by_id = {hit.id: hit for hit in best}
    by_id |= {hit.id: hit for hit in read([id for id in turn if id and id not in by_id], end=OPENING)}
    heading = "With other numbers or paths" if group.match == "similar" else HEADINGS[group.tier]
    heading = "The session that is asking" if group.is_asking else heading
    return Found(session, len(group.ids), best, group.match, heading, *(by_id.get(id or 0) for id in turn))


# A hit, or with no id the title of its session.
_Place = tuple[Group, int | None]


def _places(finder: Finder, order: Order) -> Iterator[_Place]:
    for _, section in groupby(_in_order(finder, order), lambda group: (group.is_asking, group.tier == EXACT)):
        groups = list(section)
        yield from _by_rank(finder, groups) if order == "rank" else _by_date(finder.db, groups)


def _by_rank(finder: Finder, groups: list[Group]) -> Iterator[_Place]:
    def places(group: Group, is_exact: bool) -> Iterator[_Place]:
        if is_exact and group.match == "title":
            yield group, None
        for id in finder.ranker.hits(group):
            if (finder.ranker.tiers[group.match_of(id)] == EXACT) == is_exact:
                yield group, id

    for is_exact in (True, False) if groups[0].tier == EXACT else (False,):
        waiting = deque(places(group, is_exact) for group in groups)
        while waiting:
            if place := next(waiting[0], None):
                yield place
                waiting.rotate(-1)
            else:
                waiting.popleft()


def _by_date(db: sqlite3.Connection, groups: list[Group]) -> Iterator[_Place]:
    """The groups come latest first, so a hit can go out once it is later than the next group's last activity."""
    for _, tier in groupby(groups, lambda group: group.tier):
        waiting: list[tuple[str, int, Group]] = []
        for group in tier:
            while waiting and waiting[-1][0] > group.last_activity_at:
                _, id, owner = waiting.pop()
                yield owner, id or None
            times = hits.times_of(db, group.ids) or [(group.last_activity_at, 0)]
            waiting = sorted(waiting + [(*time, group) for time in times], key=lambda each: each[:2])
        yield from ((owner, id or None) for _, id, owner in reversed(waiting))


def _read(finder: Finder, places: list[_Place]) -> list[tuple[Hit, dict[str, Any]]]:
    """Read the rows of some places. That of a title is its session's first event, with the title as its snippet."""
    db, query = finder.db, finder.query
    ids = [id or hits.first_event(db, group.session_id) for group, id in places]
    read = {hit.id: hit for hit in hits.read_hits(db, query, ids)}
    sessions = listing.sessions_by_id(db, {hit.session_id for hit in read.values()})
    rows = []
    for (group, own_id), id in zip(places, ids, strict=True):
        if hit := read.get(id):
            match = group.match_of(id) if own_id else "title"
            row = hit.as_row() | {name: sessions[hit.session_id][name] for name in ("agent", "project", "title")}
            row |= hits.turn_summaries(db, id) | {"match": match, "all_words": TIERS[match] <= LOOSENED}
            rows.append((hit, row if own_id else row | {"snippet": row["title"]}))
    return rows


def _notes(finder: Finder, shown: Iterable[Hit]) -> list[str]:
    """Say what was loosened. Only spellings that are on the page are named, so no filter is seen past."""
    query, notes = finder.query, list(finder.notes)
    if query.mode != "words":
        return []
    marks = {text.lower(): text for hit in shown for text, is_match in hit.pieces if is_match}
    typed = set(query.phrase.tokens) if query.terms else set()
    others = {mark: text for mark, text in marks.items() if not typed.issuperset(Term(mark).tokens)}
    for term in query.corrected:
        if meant := [others.pop(each.text) for each in query.keywords[term] if each.text in others]:
            notes.append(f"Nothing has {term.text!r}, so this looked for {' and '.join(map(repr, meant))}.")
    if query.absent and len(query.terms) > 1:
        notes.append(f"Nothing has {' or '.join(repr(term.text) for term in query.absent[:SPELLINGS_NAMED])}.")
    if others:
        notes.append(f"Also matched: {', '.join(islice(others.values(), SPELLINGS_NAMED))}.")
    return notes


def _counts(finder: Finder, of_hits: bool) -> dict[str, list[tuple[str, int]]]:
    counts: dict[str, Counter[Any]] = {name: Counter() for name in ("agent", "project", "type", "tool")}
    for group in finder.groups:
        places = {(each.agent, each.project) for each in group.transcripts}
        if len(places) > 1:
            # A subagent may have worked in another project, and the filter goes by its own.
            with_hits, has_title = {id >> ID_BITS for id in group.ids}, "title" in group.matches
            matched = [each for each in group.transcripts if each.id in with_hits or (each.title and has_title)]
            places = {(each.agent, each.project) for each in matched}
        for name, values in zip(("agent", "project"), zip(*places, strict=True), strict=True):
            for value in set(values):
                counts[name][value] += 1
    if of_hits:
        for event_type, tool, number in hits.kinds_of(finder.db, chain(*(group.ids for group in finder.groups))):
            counts["type"][event_type] += number
            counts["tool"][tool] += number
    return {name: [pair for pair in counter.most_common() if pair[0]] for name, counter in counts.items()}
