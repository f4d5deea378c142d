"""Grouping matches by session and ordering the sessions, from ids alone: an id holds its transcript and its weight."""

import math
import sqlite3
import sys
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from itertools import compress
from operator import attrgetter, mul
from typing import NamedTuple

from clawgs_store.reports import listing
from clawgs_store.reports.listing import Filters
from clawgs_store.search.matches import Matcher
from clawgs_store.search.words import Query
from clawgs_store.utils.event_ids import ID_BITS, SAID, WEIGHT_MASK, WEIGHTS

# What one match of each weight adds to a session's evidence.
EVIDENCE = (1.0, 0.25, 0.06, 0.02)
# A long session mentions everything. One of this many events counts its evidence at face value.
USUAL_LENGTH = 150
TITLE_POINTS = 2.0
PHRASE_POINTS = 1.5
RECENCY_POINTS = 1.0
RECENCY_DAYS = 30
# With more matches than this the words are so common that their order says little, and costs much to check.
MOST_FOR_PHRASES = 50_000

_LOWEST_BYTE = 0 if sys.byteorder == "little" else 7
_WEIGHT_OF_BYTE = bytes(WEIGHTS) * 64
# A common word is in ten thousand sessions, and `map` over this is twice as fast as a generator.
_LENGTH = attrgetter("length")


class Transcript(NamedTuple):
    id: int
    head: str  # The session that it is listed under.
    length: int
    agent: str
    project: str | None
    title: str | None
    last_activity_at: str


class Group:
    """The matches of a session and its subagents."""

    __slots__ = ("counts", "ids", "in_title", "parts", "phrase_ids", "score", "transcripts", "weight")

    def __init__(self, transcripts: list[Transcript], ids: "array[int]") -> None:
        self.transcripts, self.ids = transcripts, ids
        weights = ids.tobytes()[_LOWEST_BYTE :: ids.itemsize].translate(_WEIGHT_OF_BYTE)
        self.counts = list(map(weights.count, WEIGHTS))
        self.weight = min(compress(WEIGHTS, self.counts), default=SAID)
        self.phrase_ids: Sequence[int] = ()
        self.parts: list[Group] = []  # If no event has all the words: the matches of each, the weakest first.
        self.in_title = False
        self.score = 0.0

    @property
    def session_id(self) -> str:
        return self.transcripts[0].head

    @property
    def is_scattered(self) -> bool:
        return bool(self.parts)

    @property
    def last_activity_at(self) -> str:
        return max(transcript.last_activity_at for transcript in self.transcripts)

    def rank(self) -> tuple[bool, int, float, str]:
        return self.is_scattered, self.weight, -self.score, self.session_id


class Scope:
    """The transcripts that the filters let through."""

    def __init__(self, db: sqlite3.Connection, filters: Filters) -> None:
        self.matcher = Matcher(db, filters)
        where, values = listing.conditions(db, filters)
        head_of = listing.heads(db)
        rows = db.execute(
            f"""SELECT t.id, t.session_id, max(t.indexed_until - t.first_id, 0) >> 2, s.agent, s.project,
                iif(s.kind = 'main', s.title, NULL), s.last_activity_at
            FROM transcripts AS t JOIN sessions AS s USING (session_id) WHERE t.kind IS NOT NULL AND {where}""",
            values,
        )
        self.transcripts = {
            id: Transcript(id, head_of.get(session_id, session_id), length, agent, project, title, active_at)
            for id, session_id, length, agent, project, title, active_at in rows
        }
        self.sessions: dict[str, list[Transcript]] = {}
        for transcript in self.transcripts.values():
            self.sessions.setdefault(transcript.head, []).append(transcript)

    def by_session(self, ids: "array[int]") -> "dict[str, array[int]]":
        found: dict[str, array[int]] = {}
        start = 0
        while start < len(ids):
            transcript_id = ids[start] >> ID_BITS
            end = bisect_left(ids, transcript_id + 1 << ID_BITS, start)
            if transcript := self.transcripts.get(transcript_id):
                if transcript.head in found:
                    found[transcript.head] += ids[start:end]
                else:
                    found[transcript.head] = ids[start:end]
            start = end
        return found


def together(scope: Scope, query: Query) -> list[Group]:
    """The sessions with the whole query in one event, or in their title."""
    found = scope.by_session(scope.matcher.matching(query, scope.transcripts))
    phrases = {}
    if len(query.terms) > 1 and 0 < sum(map(len, found.values())) <= MOST_FOR_PHRASES:
        phrases = scope.by_session(scope.matcher.indexed(query.as_phrase.expression, scope.transcripts))
    # A title has no time, type or tool, so under those filters it lifts a session but finds none.
    title_is_enough = not scope.matcher.tests
    titled = {each.head for each in scope.transcripts.values() if each.title and query.is_in(each.title)}
    groups = []
    for session_id, transcripts in scope.sessions.items():
        in_title = session_id in titled
        if session_id in found or (in_title and title_is_enough):
            group = Group(transcripts, found.get(session_id) or array("q"))
            group.in_title, group.phrase_ids = in_title, phrases.get(session_id, ())
            group.weight = SAID if in_title else group.weight
            group.score = _evidence(group) + TITLE_POINTS * in_title + _phrase_points(group)
            groups.append(group)
    return _with_recency(groups)


def scattered(scope: Scope, query: Query, listed: list[Group]) -> list[Group]:
    """The other sessions that have all the words, in different events. The weakest word sets a session's rank."""
    if len(query.terms) < 2:
        return []
    remaining = scope.sessions.keys() - {group.session_id for group in listed}
    by_term = []
    # Long words tend to be rare, and each word is sought only where those before it were found.
    for term in sorted(query.terms, key=lambda term: -len(term.text)):
        transcript_ids = [each.id for session_id in remaining for each in scope.sessions[session_id]]
        by_term.append(scope.by_session(scope.matcher.indexed(term.expression, transcript_ids)))
        remaining &= by_term[-1].keys()
    groups = []
    for session_id in remaining:
        parts = sorted((Group(scope.sessions[session_id], found[session_id]) for found in by_term), key=_evidence)
        group = Group(scope.sessions[session_id], array("q", sorted(set().union(*(part.ids for part in parts)))))
        group.parts, group.weight = parts, max(part.weight for part in parts)
        group.score = _evidence(parts[0])
        groups.append(group)
    return _with_recency(groups)


def _evidence(group: Group) -> float:
    length, evidence = sum(map(_LENGTH, group.transcripts)), sum(map(mul, group.counts, EVIDENCE))
    return math.log1p(evidence / (0.5 + 0.5 * length / USUAL_LENGTH) ** 0.75)


def _phrase_points(group: Group) -> float:
    if not group.phrase_ids:
        return 0
    return PHRASE_POINTS * math.sqrt(EVIDENCE[min(id & WEIGHT_MASK for id in group.phrase_ids)])


def _with_recency(groups: list[Group]) -> list[Group]:
    """Age is counted back from the latest match, so the order does not change as the days pass."""
    moments = [datetime.fromisoformat(group.last_activity_at) for group in groups]
    latest = max(moments, default=datetime.min)
    for group, moment in zip(groups, moments, strict=True):
        group.score += RECENCY_POINTS / (1 + (latest - moment).total_seconds() / 86400 / RECENCY_DAYS)
    return groups
