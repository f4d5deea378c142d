"""Scoring turns and sessions for a query's keywords, by BM25. No text is read."""

import json
import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from clawgs_store.search import english
from clawgs_store.search.lookup import Index, any_of
from clawgs_store.search.words import Query, Term
from clawgs_store.utils.event_ids import ID_BITS, INJECTED, SAID, WEIGHT_MASK

# What a word counts for in what was said, in thinking and tool input, in tool output, and in injected text.
WORTH = (1.0, 0.2, 0.05, 0.0)
# What is left of the score of an event with all the words, if it is injected text.
INJECTED_FACTOR = 0.3
# A word in more events than this is looked for only in what was said. Files and logs have every common word.
MOST_EVENTS = 1000
# One that was said more often than this, and over twice a turn, tells no turn from another.
MOST_MENTIONS = 20_000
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
    events: dict[int, int]  # The turn of each event that has it, or 0 if that was not worked out.
    is_common: bool  # If so, not all of its events are listed.


class Scores:
    """How well each turn answers a query. A turn is known by its number, which is its place in `starts`."""

    def __init__(self, index: Index, query: Query) -> None:
        self.index = index
        [(starts, lengths)] = index.db.execute("SELECT json_group_array(id), json_group_array(length) FROM turns")
        # Numbers start at 1, since that is what `bisect_right` gives.
        self.starts: list[int] = json.loads(starts)
        self.lengths: list[int] = [0, *json.loads(lengths)]
        self._before = list(accumulate(self.lengths))
        self.said_length = self._before[-1]
        self._turn_count = len(self.lengths) - self.lengths.count(0)
        self.turn_of = partial(bisect_right, self.starts)

        self.of_turn: dict[int, float] = defaultdict(float)
        self._features: list[tuple[float, Mapping[int, float]]] = []
        stems = english.stems({form.text for term, others in query.keywords.items() for form in (term, *others)})
        self.keywords = {term: self._keyword(query, term, stems) for term in query.keywords}
        self.whole = sum(keyword.rarity for keyword in self.keywords.values())
        for keyword in self.keywords.values():
            self._add(keyword.rarity, keyword.turns)
        for first, second in pairwise(term.expression for term in query.keywords):
            for expression in (f"{first} + {second}", f"NEAR({first} {second}, {NEAR_WORDS})"):
                turns = Counter(map(self.turn_of, index.messages(expression)))
                self._add(PAIR_WORTH * self._rarity(len(turns)), turns)

    def _keyword(self, query: Query, term: Term, stems: dict[str, str]) -> Keyword:
        spellings = [term, *query.keywords[term]]
        if query.mode == "exact" or term.is_fixed or term.literal:
            found = self.index.events(term.expression, [term.literal] if term.literal and query.mode == "words" else [])
            events = {*found, *(self.index.events(any_of(spellings[1:])) if spellings[1:] else ())}
            said = [id for id in events if id & WEIGHT_MASK == SAID]
            # A turn must have a quoted term, wherever that is.
            is_needed = term.is_fixed and query.mode == "words" and len(query.keywords) > 1
            return self._counted(said, events, counts_all=is_needed or len(events) <= MOST_EVENTS, is_common=False)
        most = max(MOST_MENTIONS, 2 * self._turn_count)
        said = self._mentions(spellings, stems, most + 1)
        if len(said) > most:
            return Keyword(self._rarity(self._turn_count // 2), {}, {}, is_common=True)
        rest = self.index.events(any_of(spellings), limit=MOST_EVENTS + 1) if len(said) < MOST_EVENTS else ()
        is_common = max(len(said), len(rest) - 1) >= MOST_EVENTS
        keyword = self._counted(said, () if is_common else rest, counts_all=True, is_common=is_common)
        # A word of the title counts as one of the first prompt, unless that turn has it, as it does if the title is it.
        for transcript_id in self.index.titled(term):
            for turn in self.turns_of(transcript_id)[1:2]:
                if keyword.turns.get(turn, 0) < 1 and not query.is_few:
                    keyword.turns[turn], keyword.events[self.starts[turn - 1]] = 1, turn
        return keyword

    def _mentions(self, spellings: list[Term], stems: dict[str, str], limit: int) -> list[int]:
        """List what was said that has a keyword, once for each time that it does."""
        typed = spellings[0].text
        words = []
        if typed.isalpha() and typed.islower():
            # `messages_fts` has a word's regular forms under its stem, and the names that hold it as their parts.
            spellings = [each for each in spellings if each.text == typed or typed not in each.text]
            words = [each for each in spellings if each.text.isalnum() and not each.is_prefix]
        said = [id for stem in {stems.get(word.text, "") for word in words} for id in self.index.mentions(stem, limit)]
        if rest := [each for each in spellings if each not in words]:
            said += set(self.index.messages(any_of(rest))).difference(said)
        return said

    def _counted(self, said: list[int], others: Iterable[int], *, counts_all: bool, is_common: bool) -> Keyword:
        said_in = list(map(self.turn_of, said))
        turns: dict[int, float] = dict(Counter(said_in))
        rarity, events = self._rarity(len(turns)), dict(zip(said, said_in, strict=True))
        if not counts_all:
            return Keyword(rarity, turns, dict.fromkeys(others, 0) | events, is_common)
        for id in others:
            turn = events[id] = self.turn_of(id)
            if id & WEIGHT_MASK != SAID and WORTH[id & WEIGHT_MASK]:
                turns[turn] = turns.get(turn, 0) + WORTH[id & WEIGHT_MASK]
        return Keyword(rarity, turns, events, is_common)

    def _rarity(self, turn_count: int) -> float:
        return math.log(1 + (max(self._turn_count - turn_count, 0) + 0.5) / (turn_count + 0.5))

    def _add(self, rarity: float, turns: Mapping[int, float]) -> None:
        self._features.append((rarity, turns))
        # `_bm25`, unrolled: this loop is most of a search in a large store.
        most, lengths, scores = rarity * (TURN_SATURATION + 1), self.lengths, self.of_turn
        base, slope = TURN_SATURATION * (1 - LENGTH_EFFECT), TURN_SATURATION * LENGTH_EFFECT / USUAL_TURN
        for turn, count in turns.items():
            scores[turn] += most * count / (count + base + slope * lengths[turn])

    def add_whole_matches(self, ids: Iterable[int]) -> None:
        """Score events that have every keyword as turns of their own, so that a short error can beat a long talk."""
        sql = "SELECT e.id, e.text_length FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value"
        for id, length in self.index.db.execute(sql, (json.dumps(list(ids)),)):
            score = self.of_event(id, is_whole=True) * _bm25(1, TURN_SATURATION, length / USUAL_EVENT)
            score *= INJECTED_FACTOR if id & WEIGHT_MASK == INJECTED else 1
            self.of_turn[self.turn_of(id)] = max(self.of_turn[self.turn_of(id)], score)

    def of_event(self, id: int, *, is_whole: bool) -> float:
        """Add up the rarities of an event's keywords. One that `is_whole` is taken to have the common ones."""
        keywords = self.keywords.values()
        return sum(each.rarity for each in keywords if id in each.events or (is_whole and each.is_common))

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
