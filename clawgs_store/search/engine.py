"""The search that the command, the pages and notebooks share.

Each function takes any connection whose rows are `sqlite3.Row`, and needs none of our SQL functions.
An invalid regular expression or an overlong query raises `BadQuery`; nothing else that is typed is an error.
"""

import sqlite3
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from clawgs_store.reports import conversation, listing
from clawgs_store.reports.listing import Filters, Session
from clawgs_store.search import hits, matches, ranking
from clawgs_store.search.hits import SNIPPET_WIDTH, Hit
from clawgs_store.search.ranking import Group
from clawgs_store.search.words import Mode, Query
from clawgs_store.utils.event_ids import ID_BITS, WEIGHT_MASK, WEIGHTS

Order = Literal["rank", "date"]

# This many of the best sessions are ranked again, on the length and the author of their best match.
SECOND_LOOK = 30
FOCUS_POINTS = 1.5
# Beyond this many sessions with all the words together, the others are sought only when a page reaches them.
ENOUGH_SESSIONS = 500
# Counting by type and tool reads a row for each match.
MOST_FOR_EVENT_COUNTS = 60_000


class Found(NamedTuple):
    session: Session  # Its row of `sessions`. Matches in its subagents and reviews count as its own.
    hit_count: int  # 0 if only its title matches.
    hits: list[Hit]  # The best few.
    is_scattered: bool  # It has all the words, but in different events.


class Results(NamedTuple):
    sessions: list[Found]  # The page that was asked for.
    session_count: int
    hit_count: int
    # With `counts`: (value, number), largest first, under 'agent' and 'project' (of sessions) and 'type' and 'tool'
    # (of hits; both are empty beyond MOST_FOR_EVENT_COUNTS).
    counts: dict[str, list[tuple[str, int]]]
    notes: Sequence[str] = ()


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
) -> Results:
    """A page of the sessions that match, each with its best `snippets` hits of about `width` characters."""
    query = Query(words, mode)
    groups = _ranked(db, query, filters, order, None if limit is None else offset + limit)
    shown = groups[offset:][:limit]
    sessions = listing.sessions_by_id(db, (group.session_id for group in shown))
    found = []
    for group in shown:
        best = hits.best_hits(db, query, group, snippets, width)
        found.append(Found(sessions[group.session_id], len(group.ids), best, group.is_scattered))
    return Results(found, len(groups), sum(len(group.ids) for group in groups), _counts(db, groups) if counts else {})


def search_hits(
    db: sqlite3.Connection,
    words: str,
    filters: Filters | None = None,
    *,
    mode: Mode = "words",
    order: Order = "rank",
    limit: int | None = 100,
) -> Iterator[dict[str, Any]]:
    """One row for each matching event, with its session's `agent`, `project` and `title`.

    By rank, what was said comes before tool input and so on, and within each of those the sessions take turns.
    """
    query = Query(words, mode)
    groups = _ranked(db, query, filters, order, limit)
    for is_scattered in (False, True):
        part = [group for group in groups if group.is_scattered == is_scattered]
        ids = islice(_by_rank(db, part) if order == "rank" else _by_date(db, part), limit)
        while batch := hits.read_hits(db, query, list(islice(ids, conversation.BATCH))):
            sessions = listing.sessions_by_id(db, {hit.session_id for hit in batch})
            limit = limit and limit - len(batch)
            for hit in batch:
                about = {name: sessions[hit.session_id][name] for name in ("agent", "project", "title")}
                yield hit.as_row() | about | {"all_words": not is_scattered}


def find(db: sqlite3.Connection, session_id: str, words: str, *, mode: Mode = "words") -> list[int]:
    """The ids of the matching events of one session, without its subagents, in reading order.

    `hits.read_hits(db, Query(words, mode), ids)` gives the snippets of those that are shown.
    """
    query, matcher = Query(words, mode), matches.Matcher(db, Filters())
    spans = conversation.spans_of(db, session_id)
    return [id for first, _ in spans for id in matcher.matching(query, [first >> ID_BITS])]


def _ranked(
    db: sqlite3.Connection, query: Query, filters: Filters | None, order: Order, wanted: int | None
) -> list[Group]:
    scope = ranking.Scope(db, filters or Filters())
    groups = ranking.together(scope, query)
    if wanted is None or len(groups) <= max(wanted, ENOUGH_SESSIONS):
        groups += ranking.scattered(scope, query, groups)
    groups.sort(key=Group.rank)
    if order == "date":
        return sorted(groups, key=lambda group: (not group.is_scattered, group.last_activity_at), reverse=True)
    for group in groups[:SECOND_LOOK]:
        group.score += FOCUS_POINTS * sum(best.focus for best in hits.candidates(db, group, 1)[:1])
    groups[:SECOND_LOOK] = sorted(groups[:SECOND_LOOK], key=Group.rank)
    return groups


def _by_rank(db: sqlite3.Connection, groups: list[Group]) -> Iterator[int]:
    def best_first(group: Group, weight: int) -> Iterator[int]:
        best = [each.id for each in hits.candidates(db, group)]
        yield from (id for id in dict.fromkeys([*best, *group.ids]) if id & WEIGHT_MASK == weight)

    for weight in WEIGHTS:
        turns = deque(best_first(group, weight) for group in groups if group.counts[weight])
        while turns:
            if id := next(session := turns.popleft(), None):
                yield id
                turns.append(session)


def _by_date(db: sqlite3.Connection, groups: list[Group]) -> Iterator[int]:
    """The groups come latest first, so a hit can go out once it is later than the next group's last activity."""
    waiting: list[tuple[str, int]] = []
    for group in groups:
        while waiting and waiting[-1][0] > group.last_activity_at:
            yield waiting.pop()[1]
        waiting = sorted(waiting + matches.times_of(db, group.ids))
    yield from (id for _, id in reversed(waiting))


def _counts(db: sqlite3.Connection, groups: list[Group]) -> dict[str, list[tuple[str, int]]]:
    counts: dict[str, Counter[Any]] = {
        "agent": Counter(group.transcripts[0].agent for group in groups),
        "project": Counter(group.transcripts[0].project for group in groups),
        "type": Counter(),
        "tool": Counter(),
    }
    if sum(len(group.ids) for group in groups) <= MOST_FOR_EVENT_COUNTS:
        for event_type, tool, number in matches.kinds_of(db, [id for group in groups for id in group.ids]):
            counts["type"][event_type] += number
            counts["tool"][tool] += number
    return {name: [pair for pair in counter.most_common() if pair[0]] for name, counter in counts.items()}
