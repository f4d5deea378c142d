"""Scoring turns and sessions for a query's keywords, by BM25. No text is read."""

import json
import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import accumulate, compress, pairwise
from operator import itemgetter
from typing import NamedTuple

from clawgs_store.search.lookup import Ids, Index, any_of, merged
from clawgs_store.search.words import Query, Term
from clawgs_store.utils.event_ids import ID_BITS, INJECTED, SAID, WEIGHT_MASK

# What a word counts for in what was said, in thinking and tool input, in tool output, and in injected text.
WORTH = (1.0, 0.2, 0.05, 0.0)
# What is left of the score of an event with all the words, if it is injected text.
INJECTED_FACTOR = 0.3
# A word in more events than this is looked for only in what was said. Files and logs have every common word.
MOST_EVENTS = 1000
# A word in more messages than this, and than this share of the turns, counts once in each. That is quicker.
MOST_MESSAGES, COMMON_SHARE = 1500, 0.25
# The rarest words are scored, until they are in this many messages, or for a question one for each turn of the store.
# The others tell little, and count only beside their neighbours.
MESSAGES_SCORED = 8000
# How many events with all the words are scored by their own length.
WHOLE_MATCHES_SCORED = 300
# Unless some turn has this share of the keywords, weighed by rarity, the query is about nothing in the store.
LEAST_SHARE = 0.36
# Any other turn needs two keywords, and this share of what the best one has.
SHARE_OF_BEST = 0.35
# Characters said. With this many, a store has nearly every word that its owner uses.
LARGE_STORE = 2_000_000
# BM25's k1 for turns and for sessions, its b, and the usual lengths in characters. The lengths are fixed, and not
# averages, so that a score does not change as the store grows.
TURN_SATURATION, SESSION_SATURATION, LENGTH_EFFECT = 1.2, 2.0, 0.75
USUAL_TURN, USUAL_SESSION, USUAL_EVENT = 1500, 3000, 400
# What two neighbouring keywords add by being side by side, and again by being within a few words.
PAIR_WORTH, NEAR_WORDS = 0.2, 4
# What a cosine of 1 adds to a turn, where having each keyword once gives about 1.
MEANING_WORTH, UNRELATED_COSINE = 4.0, 0.3


class Keyword(NamedTuple):
    """Where a keyword is, in any of its spellings."""

    rarity: float  # BM25's inverse document frequency, over the turns in which it was said.
    turns: dict[int, float]  # How often each turn has it, by `WORTH`.
    events: dict[int, int]  # The turn of each event that has it.
    is_common: bool  # If so, not all of its events are listed.


class Scores:
    """How well each turn answers a query. A turn is known by its number, which is its place in `starts`."""

    def __init__(self, index: Index, query: Query) -> None:
        self.index, self.query = index, query
        [(starts, lengths)] = index.db.execute("SELECT json_group_array(id), json_group_array(length) FROM turns")
        # Numbers start at 1, since that is what `bisect_right` gives.
        self.starts: list[int] = json.loads(starts)
        self.lengths: list[int] = [0, *json.loads(lengths)]
        self._before = list(accumulate(self.lengths))
        self.turn_count = len(self.lengths) - self.lengths.count(0)
        self.turn_of = partial(bisect_right, self.starts)

        self.of_turn: dict[int, float] = defaultdict(float)
        self._features: list[tuple[float, Mapping[int, float]]] = []
        self.keywords = dict.fromkeys(query.keywords, Keyword(0, {}, {}, is_common=True))
        counts = {term: index.message_count(any_of([term, *query.unlike(term)])) for term in query.keywords}
        left = MESSAGES_SCORED if query.is_few else max(MESSAGES_SCORED, self.turn_count)
        for term, count in sorted(counts.items(), key=itemgetter(1)):
            left -= count
            if left >= 0 or term.is_fixed or term.literal:
                self.keywords[term] = keyword = self._keyword(term, count)
                self._add(keyword.rarity, keyword.turns)
            else:
                self.keywords[term] = Keyword(self._rarity(min(count, self.turn_count) // 2), {}, {}, is_common=True)
        self.whole = sum(keyword.rarity for keyword in self.keywords.values())
        for first, second in pairwise(term.expression for term in query.keywords):
            for expression in (f"NEAR({first} {second}, {NEAR_WORDS})", f"{first} + {second}"):
                turns = Counter(map(self.turn_of, index.messages(expression)))
                if not turns:
                    break
                self._add(PAIR_WORTH * self._rarity(len(turns)), turns)

    def _keyword(self, term: Term, message_count: int) -> Keyword:
        query, others = self.query, self.query.keywords[term]
        if query.mode == "exact" or term.is_fixed or term.literal:
            events = self.index.keyword(term, others)
            said = [id for id in events if id & WEIGHT_MASK == SAID]
            # A turn must have a quoted term, wherever that is.
            is_needed = term.is_fixed and query.mode == "words" and len(query.keywords) > 1
            is_common = len(events) > MOST_EVENTS and not is_needed
        else:
            said = self._said(term, message_count)
            is_common = len(said) >= MOST_EVENTS
            events = merged([]) if is_common else self.index.events(any_of([term, *others]), limit=MOST_EVENTS + 1)
            is_common |= len(events) > MOST_EVENTS
        said_in = list(map(self.turn_of, said))
        turns: dict[int, float] = dict(Counter(said_in))
        keyword = Keyword(self._rarity(len(turns)), turns, dict(zip(said, said_in, strict=True)), is_common)
        for id in () if is_common else events:
            if id not in keyword.events:
                turn = keyword.events[id] = self.turn_of(id)
                if worth := WORTH[id & WEIGHT_MASK]:
                    turns[turn] = turns.get(turn, 0) + worth
        # A word of the title counts as one of the first prompt, unless that turn has it, as it does if the title is it.
        for transcript_id in () if query.is_few or query.mode == "exact" else self.index.titled(term):
            for turn in self.turns_of(transcript_id)[1:2]:
                if turns.get(turn, 0) < 1:
                    turns[turn], keyword.events[self.starts[turn - 1]] = 1, turn
        return keyword

    def _said(self, term: Term, message_count: int) -> list[int]:
        """List the messages that have a keyword. Unless there are many, each comes as often as it has the word."""
        stem, others = self.query.stems.get(term.text), self.query.unlike(term)
        if not stem or message_count > max(MOST_MESSAGES, COMMON_SHARE * self.turn_count):
            return self.index.messages(any_of([term, *others])).tolist()
        said = self.index.mentions(stem).tolist()
        return [*said, *set(self.index.messages(any_of(others))).difference(said)] if others else said

    def _rarity(self, turn_count: int) -> float:
        return math.log(1 + (max(self.turn_count - turn_count, 0) + 0.5) / (turn_count + 0.5))

    def _add(self, rarity: float, turns: Mapping[int, float]) -> None:
        self._features.append((rarity, turns))
        # `_bm25`, unrolled: this loop is most of a search in a large store.
        most, lengths, scores = rarity * (TURN_SATURATION + 1), self.lengths, self.of_turn
        base, slope = TURN_SATURATION * (1 - LENGTH_EFFECT), TURN_SATURATION * LENGTH_EFFECT / USUAL_TURN
        for turn, count in turns.items():
            scores[turn] += most * count / (count + base + slope * lengths[turn])

    def with_some(self) -> "Ids[int]":
        """Find the events of the turns that have enough of the keywords, and all that were quoted."""
        keywords, absent = self.keywords, self.query.absent
        # With half of its words unknown, the query is about something else, and the rest would match by chance.
        if len(absent) * 2 >= len(keywords):
            return merged([])
        shares: dict[int, float] = defaultdict(float)
        twice: set[int] = set()
        for term, keyword in keywords.items():
            twice.update(filter(shares.__contains__, keyword.turns))
            rarity = keyword.rarity / (2 if term in self.query.corrected else 1)
            for turn, count in keyword.turns.items():
                shares[turn] += rarity if count >= 1 else rarity / 2
        if any(keyword.is_common and not keyword.turns for keyword in keywords.values()):
            twice = set(shares)  # One keyword is everywhere.
        best = max(map(shares.__getitem__, twice), default=0)
        # An unknown word counts twice against the query. A small store lacks most words, so less is asked of it.
        wanted = self.whole + sum(keywords[term].rarity for term in absent)
        if best < wanted * LEAST_SHARE * min(1, 0.4 + self._before[-1] / LARGE_STORE):
            return merged([])
        enough = {turn for turn in twice if shares[turn] >= best * SHARE_OF_BEST}
        enough = enough.intersection(*(each.turns for term, each in keywords.items() if term.is_fixed))
        return merged(
            list(compress(each.events, map(enough.__contains__, each.events.values()))) for each in keywords.values()
        )

    def add_whole(self, ids: "Ids[int]") -> None:
        """Score events that have every keyword as turns of their own, so that a short error can beat a long talk."""
        sql = "SELECT e.id, e.text_length FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value"
        for id, length in self.index.db.execute(sql, (json.dumps(ids[-WHOLE_MATCHES_SCORED:].tolist()),)):
            score = self.of_event(id, is_whole=True) * _bm25(1, TURN_SATURATION, length / USUAL_EVENT)
            score *= INJECTED_FACTOR if id & WEIGHT_MASK == INJECTED else 1
            self.of_turn[self.turn_of(id)] = max(self.of_turn[self.turn_of(id)], score)

    def of_event(self, id: int, *, is_whole: bool) -> float:
        """Add up the rarities of an event's keywords. One that `is_whole` is taken to have the common ones."""
        keywords = self.keywords.values()
        return sum(each.rarity for each in keywords if id in each.events or (is_whole and each.is_common))

    def of_turn_with(self, id: int) -> float:
        return self.of_turn.get(bisect_right(self.starts, id), 0)

    def add_meaning(self, cosines: Mapping[int, float]) -> None:
        """Lift the turns with these ids, by how much nearer each is to the query than an unrelated turn."""
        unrelated = min(*cosines.values(), UNRELATED_COSINE)
        for id, cosine in cosines.items():
            self.of_turn[self.turn_of(id)] += MEANING_WORTH * self.whole * (cosine - unrelated)

    def turns_of(self, transcript_id: int) -> range:
        first = bisect_left(self.starts, transcript_id << ID_BITS)
        return range(first + 1, bisect_left(self.starts, transcript_id + 1 << ID_BITS, first) + 1)

    def of_session(self, transcript_ids: Iterable[int]) -> float:
        """Score a session's transcripts as one text."""
        ranges = list(map(self.turns_of, transcript_ids))
        length = sum(self._before[turns.stop - 1] - self._before[turns.start - 1] for turns in ranges)
        matched = [turn for turns in ranges for turn in turns if turn in self.of_turn]
        counts = ((rarity, sum(filter(None, map(turns.get, matched)))) for rarity, turns in self._features)
        return sum(
            rarity * _bm25(count, SESSION_SATURATION, length / USUAL_SESSION) for rarity, count in counts if count
        )


def _bm25(count: float, saturation: float, relative_length: float) -> float:
    return count * (saturation + 1) / (count + saturation * (1 - LENGTH_EFFECT + LENGTH_EFFECT * relative_length))
