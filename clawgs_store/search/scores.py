"""Scoring turns and sessions for a query's keywords, by BM25. No text is read."""

import json
import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import accumulate, pairwise

from clawgs_store.search import english
from clawgs_store.search.lookup import Index, any_of
from clawgs_store.search.words import Query, Term
from clawgs_store.utils.event_ids import ID_BITS, SAID, WEIGHT_MASK

# What a word counts for in what was said, in thinking and tool input, in tool output, and in injected text.
WORTH = (1.0, 0.2, 0.05, 0.0)
# A word in more events than this is looked for only in what was said. Files and logs have every common word.
MOST_EVENTS = 1000
# BM25's k1 for turns and for sessions, its b, and the usual lengths in characters. The lengths are fixed, and not
# averages, so that a score does not change as the store grows.
TURN_SATURATION, SESSION_SATURATION, LENGTH_EFFECT = 1.2, 2.0, 0.75
USUAL_TURN, USUAL_SESSION, USUAL_EVENT = 1500, 3000, 400
# What two neighbouring keywords add by being side by side, and again by being within a few words.
PAIR_WORTH, NEAR_WORDS = 0.2, 4
# What a cosine of 1 adds to a turn, where having each keyword once gives about 1.
MEANING_WORTH, UNRELATED_COSINE = 3.0, 0.3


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
        self.of_event: dict[int, float] = defaultdict(float)  # The rarities of the keywords that it has.
        self.events: dict[Term, set[int]] = {}  # Those that are known to have each keyword.
        self.turns: dict[Term, dict[int, float]] = {}  # How often each turn has it, by `WORTH`.
        self.rarity: dict[Term, float] = {}
        self._features: list[tuple[float, Mapping[int, float]]] = []
        stems = english.stems({form.text for term, others in query.keywords.items() for form in (term, *others)})
        for term, others in query.keywords.items():
            self._add_keyword(query, term, others, stems)
        self.whole = sum(self.rarity.values())
        for pair in pairwise(query.keywords):
            for expression in (
                " + ".join(term.expression for term in pair),
                f"NEAR({pair[0].expression} {pair[1].expression}, {NEAR_WORDS})",
            ):
                turns = Counter(map(self.turn_of, index.messages(expression)))
                self._add(PAIR_WORTH * self._rarity(len(turns)), turns)

    def _add_keyword(self, query: Query, term: Term, others: list[Term], stems: dict[str, str]) -> None:
        if query.mode == "exact" or term.is_fixed or term.literal:
            literals = [term.literal] if term.literal and query.mode == "words" else []
            events = {
                *self.index.events(term.expression, literals),
                *(self.index.events(any_of(others)) if others else ()),
            }
            said = [id for id in events if id & WEIGHT_MASK == SAID]
        else:
            # `messages_fts` has a word's regular forms under its stem, and the names that hold it as their parts.
            is_word = term.text.isalpha() and term.text.islower()
            forms = [term, *(form for form in others if not (is_word and term.text in form.text))]
            words = [form for form in forms if form.text.isalnum() and not form.is_prefix] if is_word else []
            said = [id for stem in {stems.get(word.text, "") for word in words} for id in self.index.mentions(stem)]
            if rest := [form for form in forms if form not in words]:
                said += set(self.index.messages(any_of(rest))).difference(said)
            ids = self.index.events(any_of([term, *others]), limit=MOST_EVENTS + 1) if len(said) < MOST_EVENTS else ()
            events = set(ids) if len(ids) <= MOST_EVENTS else set()
        turns: dict[int, float] = dict(Counter(map(self.turn_of, said)))
        self.rarity[term] = self._rarity(len(turns))
        # A turn must have a quoted term, wherever that is.
        is_needed = term.is_fixed and query.mode == "words" and len(query.keywords) > 1
        for id in events if is_needed or len(events) <= MOST_EVENTS else ():
            if id & WEIGHT_MASK != SAID and WORTH[id & WEIGHT_MASK]:
                turn = self.turn_of(id)
                turns[turn] = turns.get(turn, 0) + WORTH[id & WEIGHT_MASK]
        self.events[term], self.turns[term] = events.union(said), turns
        self._add(self.rarity[term], turns)
        if len(query.keywords) > 1:
            rarity, of_event = self.rarity[term], self.of_event
            for id in self.events[term]:
                of_event[id] += rarity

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
            score = (
                self.whole * _bm25(1, TURN_SATURATION, length / USUAL_EVENT) * (1 if WORTH[id & WEIGHT_MASK] else 0.3)
            )
            self.of_turn[self.turn_of(id)] = max(self.of_turn[self.turn_of(id)], score)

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
