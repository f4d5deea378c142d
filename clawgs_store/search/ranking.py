"""Putting sessions and their hits in order."""

import json
import math
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import compress, groupby, islice
from operator import attrgetter, mul
from typing import Literal

from clawgs_store.search.dates import date_in
from clawgs_store.search.lookup import Ids, merged
from clawgs_store.search.scope import Transcript
from clawgs_store.search.scores import Scores
from clawgs_store.search.words import Query
from clawgs_store.utils.event_ids import ID_BITS, SAID, WEIGHT_MASK, WEIGHTS

# How an event matches, the closest first. `docs/reference.md` says what each means.
Match = Literal["phrase", "words", "title", "name", "similar", "forms", "scattered", "some", "meaning"]
# No score lifts a session above one of an earlier tier.
EXACT, IN_NAME, LOOSENED, SCATTERED, PARTIAL = range(5)
TIERS: dict[Match, int] = {
    "phrase": EXACT,
    "words": EXACT,
    "title": EXACT,
    "name": IN_NAME,
    "similar": LOOSENED,
    "forms": LOOSENED,
    "scattered": SCATTERED,
    "some": PARTIAL,
    "meaning": PARTIAL,
}
# Any long file has all the words of a question, so only their order makes a match of many words exact.
QUESTION_TIERS: dict[Match, int] = {
    match: tier if match in ("phrase", "title", "similar") else PARTIAL for match, tier in TIERS.items()
}

# This many of the best sessions are scored again, on their best hit and on the whole of their text.
SECOND_LOOK = 30
SESSION_SHARE = 0.5
# What one whole match of each weight adds to a session's evidence, in a session of `USUAL_EVENTS`.
EVIDENCE, USUAL_EVENTS = (1.0, 0.25, 0.06, 0.02), 150
# Factors on a score. That for a repeat applies once for each better session whose best hit is the same text.
TITLE_FACTOR, PHRASE_FACTOR, DATE_FACTOR, REPEAT_FACTOR, NEWEST_FACTOR = 1.5, 1.3, 1.6, 0.75, 1.05
RECENCY_DAYS = 30
# Within a turn, what a keyword counts for in an event of each weight. It picks the event that is shown.
SHOWN_WORTH = (1.0, 0.5, 0.4, 0.2)
# How many of a session's whole matches are put in order at a time.
HITS_ORDERED = 300

_LOWEST_BYTE = 0 if sys.byteorder == "little" else 7
_WEIGHT_OF_BYTE = bytes(WEIGHTS) * 64
_LAST_ACTIVITY, _EVENT_COUNT = attrgetter("last_activity_at"), attrgetter("event_count")


class Group:
    """The matches of a session and its subagents."""

    def __init__(self, session_id: str, transcripts: list[Transcript], match: Match, is_asking: bool) -> None:
        self.session_id, self.transcripts, self.is_asking = session_id, transcripts, is_asking
        self.match = match  # Its closest.
        self.matches: dict[Match, Ids[int]] = {}  # The closest first. A title has no ids.
        self.last_activity_at = max(map(_LAST_ACTIVITY, transcripts))
        self.tier, self.weight = PARTIAL, SAID
        self.score, self.points, self.factor = 0.0, 0.0, 1.0

    @property
    def ids(self) -> Collection[int]:
        lists = [ids for match, ids in self.matches.items() if match != "phrase" or "words" not in self.matches]
        return lists[0] if len(lists) == 1 else set().union(*lists)

    def match_of(self, id: int) -> Match:
        return next(match for match, ids in self.matches.items() if _has(ids, id))

    def rank(self) -> tuple[bool, int, int, float, str]:
        return self.is_asking, self.tier, self.weight, -self.score, self.session_id


class Ranker:
    """Orders the sessions of one search, and the hits of each."""

    def __init__(self, query: Query, scores: Scores) -> None:
        self.query, self.scores = query, scores
        self.date = date_in(query.text) if query.mode == "words" else None
        is_few = query.is_few or query.mode != "words"
        self.tiers = TIERS if is_few else QUESTION_TIERS

    def sort(self, groups: list[Group]) -> None:
        scores = self.scores
        best_turns: dict[int, float] = {}
        for turn, score in scores.of_turn.items():
            transcript_id = scores.starts[turn - 1] >> ID_BITS
            if score > best_turns.get(transcript_id, 0):
                best_turns[transcript_id] = score
        latest = datetime.fromisoformat(max(map(_LAST_ACTIVITY, groups), default="2000-01-01"))
        for group in groups:
            group.tier, group.factor = self.tiers[group.match], self._factor(group, latest)
            if group.tier <= LOOSENED:
                self._weigh(group)
            best_turn = max([best_turns.get(transcript.id, 0) for transcript in group.transcripts])
            group.score = (best_turn + group.points) * group.factor
        groups.sort(key=Group.rank)

        best_hits = {group: next(self.hits(group), 0) for group in groups[:SECOND_LOOK]}
        for group, id in best_hits.items():
            whole = scores.of_session(transcript.id for transcript in group.transcripts)
            group.score = (scores.of_turn_with(id) + SESSION_SHARE * whole + group.points) * group.factor
        self._demote_repeats({best_hits[group]: group for group in sorted(best_hits, key=Group.rank)})
        groups[:SECOND_LOOK] = sorted(best_hits, key=Group.rank)

    def _weigh(self, group: Group) -> None:
        """Set the weight of a session that has the whole query, and give it points for how often it does."""
        ids = max([ids for match, ids in group.matches.items() if self.tiers[match] == group.tier], key=len)
        counts = list(map(_weights(ids).count, WEIGHTS))
        has_title = "title" in group.matches
        group.weight = SAID if has_title else next(compress(WEIGHTS, counts))
        # A long session mentions everything.
        length = sum(map(_EVENT_COUNT, group.transcripts)) / USUAL_EVENTS
        evidence = sum(map(mul, counts, EVIDENCE)) / (0.5 + 0.5 * length) ** 0.75
        group.points = math.log1p(evidence) + has_title * self.scores.whole / 2

    def _factor(self, group: Group, latest: datetime) -> float:
        """Age is counted back from the latest match, so the order does not change as the days pass."""
        days = (latest - datetime.fromisoformat(group.last_activity_at)).total_seconds() / 86400
        factor = 1 + (NEWEST_FACTOR - 1) / (1 + days / RECENCY_DAYS)
        if self.date and self.date.is_near(group.transcripts[0].started_at, group.last_activity_at):
            factor *= DATE_FACTOR
        return factor * TITLE_FACTOR ** ("title" in group.matches) * PHRASE_FACTOR ** ("phrase" in group.matches)

    def _demote_repeats(self, by_best_hit: dict[int, Group]) -> None:
        """Keep a pasted plan or a stock prompt from filling the page."""
        sql = "SELECT e.id, e.text_hash FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value"
        seen: Counter[int] = Counter()
        for id, text_hash in self.scores.index.db.execute(sql, (json.dumps(list(by_best_hit)),)):
            by_best_hit[id].score *= REPEAT_FACTOR ** seen[text_hash]
            seen[text_hash] += 1

    def hits(self, group: Group) -> Iterator[int]:
        """Give a session's hits, the best first. Most callers take a few, so the rest are not put in order."""
        seen: set[int] = set()
        for tier, matches in groupby(group.matches, self.tiers.__getitem__):
            lists = [group.matches[match] for match in matches]
            for id in self._by_weight(lists) if tier <= LOOSENED else self._by_turn(group, merged(lists)):
                if id not in seen:
                    seen.add(id)
                    yield id

    def _by_weight(self, lists: list["Ids[int]"]) -> Iterator[int]:
        for weight in WEIGHTS:
            for ids in lists:
                rest = compress(ids, map(weight.__eq__, _weights(ids)))
                while some := list(islice(rest, HITS_ORDERED)):
                    yield from sorted(some, key=self.scores.of_turn_with, reverse=True)

    def _by_turn(self, group: Group, ids: "Ids[int]") -> Iterator[int]:
        def own_score(id: int) -> float:
            is_whole = TIERS[group.match_of(id)] <= LOOSENED
            return self.scores.of_event(id, is_whole=is_whole) * SHOWN_WORTH[id & WEIGHT_MASK]

        turn_score = self.scores.of_turn_with
        for _, alike in groupby(sorted(ids, key=turn_score, reverse=True), turn_score):
            yield from sorted(alike, key=own_score, reverse=True)


def _weights(ids: "Ids[int]") -> bytes:
    return ids.tobytes()[_LOWEST_BYTE :: ids.itemsize].translate(_WEIGHT_OF_BYTE)


def _has(ids: "Ids[int]", id: int) -> bool:
    place = bisect_left(ids, id)
    return place < len(ids) and ids[place] == id
