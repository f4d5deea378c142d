"""Grouping matches by session, and putting the sessions and their hits in order."""

import json
import math
import sqlite3
import sys
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, compress, islice
from operator import mul
from typing import NamedTuple, get_args

from clawgs_store.reports import listing
from clawgs_store.reports.listing import Filters
from clawgs_store.search.dates import date_in
from clawgs_store.search.lookup import Ids
from clawgs_store.search.matches import Match
from clawgs_store.search.scores import Scores
from clawgs_store.search.words import Query
from clawgs_store.utils.event_ids import ID_BITS, SAID, WEIGHT_MASK, WEIGHTS

MATCHES: tuple[Match, ...] = get_args(Match)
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

# This many of the best sessions are scored again, on their best hit and on the whole of their text.
SECOND_LOOK = 40
SESSION_SHARE = 0.5
# What one whole match of each weight adds to a session's evidence, in a session of `USUAL_EVENTS`.
EVIDENCE, USUAL_EVENTS = (1.0, 0.25, 0.06, 0.02), 150
# Factors on a score. That for a repeat applies once for each better session whose best hit is the same text.
TITLE_FACTOR, PHRASE_FACTOR, DATE_FACTOR, REPEAT_FACTOR, NEWEST_FACTOR = 1.5, 1.3, 1.6, 0.75, 1.05
RECENCY_DAYS = 30
# Within a turn, what a keyword counts for in an event of each weight. It picks the event that is shown.
SHOWN_WORTH = (1.0, 0.5, 0.4, 0.2)
# How many of a session's hits are put in order. The rest follow as they were written.
HITS_ORDERED = 300

_LOWEST_BYTE = 0 if sys.byteorder == "little" else 7
_WEIGHT_OF_BYTE = bytes(WEIGHTS) * 64


class Transcript(NamedTuple):
    id: int
    head: str  # The session that it is listed under.
    event_count: int
    agent: str
    project: str | None
    title: str | None
    started_at: str
    last_activity_at: str
    passes: bool  # Whether the filters let its session through.


class Group:
    """The matches of a session and its subagents."""

    def __init__(self, transcripts: list[Transcript]) -> None:
        self.transcripts = transcripts
        self.session_id = transcripts[0].head
        self.matches: dict[Match, Ids[int]] = {}  # The closest first. A title has no ids.
        self.tier, self.weight, self.score = PARTIAL, SAID, 0.0
        self.is_asking = False
        self.best_hits: list[int] | None = None

    @property
    def match(self) -> Match:
        return next(iter(self.matches))

    @property
    def ids(self) -> Sequence[int]:
        lists = [ids for ids in self.matches.values() if ids]
        return lists[0] if len(lists) == 1 else sorted(set().union(*lists))

    @property
    def last_activity_at(self) -> str:
        return max(transcript.last_activity_at for transcript in self.transcripts)

    def match_of(self, id: int) -> Match:
        return next(match for match, ids in self.matches.items() if _has(ids, id))

    def rank(self) -> tuple[bool, int, int, float, str]:
        return self.is_asking, self.tier, self.weight, -self.score, self.session_id


class Scope:
    """A store's transcripts, by the session that they are listed under."""

    def __init__(self, db: sqlite3.Connection, filters: Filters) -> None:
        where, values = listing.conditions(db, filters)
        head_of = listing.heads(db)
        rows = db.execute(
            f"""SELECT t.id, t.session_id, max(t.indexed_until - t.first_id, 0) >> 2, s.agent, s.project,
                iif(s.kind = 'main', s.title, NULL), coalesce(s.started_at, ''), s.last_activity_at, {where}
            FROM transcripts AS t JOIN sessions AS s USING (session_id) WHERE t.kind IS NOT NULL""",
            values,
        )
        self.transcripts = {id: Transcript(id, head_of.get(own, own), *rest) for id, own, *rest in rows}
        self.sessions: dict[str, list[Transcript]] = {}
        for transcript in self.transcripts.values():
            self.sessions.setdefault(transcript.head, []).append(transcript)
        self.heads = head_of

    def by_session(self, ids: "Ids[int]", *, filtered: bool = False) -> "dict[str, Ids[int]]":
        found: dict[str, Ids[int]] = {}
        start = 0
        while start < len(ids):
            transcript_id = ids[start] >> ID_BITS
            end = bisect_left(ids, transcript_id + 1 << ID_BITS, start)
            transcript = self.transcripts.get(transcript_id)
            if transcript and (transcript.passes or not filtered):
                if transcript.head in found:
                    found[transcript.head] += ids[start:end]
                else:
                    found[transcript.head] = ids[start:end]
            start = end
        return found

    def with_each(self, id_lists: Iterable["Ids[int]"], but: Iterable[str]) -> "Ids[int]":
        """Gather the ids of the sessions that have some in each list, leaving out the sessions `but`."""
        remaining, by_list = self.sessions.keys() - but, []
        for ids in id_lists:
            by_list.append(self.by_session(ids))
            remaining &= by_list[-1].keys()
            if not remaining:
                break
        return array("q", sorted({id for found in by_list for session_id in remaining for id in found[session_id]}))


class Ranker:
    """Orders the sessions of one search, and the hits of each."""

    def __init__(self, query: Query, scores: Scores) -> None:
        self.query, self.scores = query, scores
        self.date = date_in(query.text) if query.mode == "words" else None
        # Any long file has all the words of a question, so only their order makes a match of many words exact.
        is_few = query.is_few or query.mode != "words"
        self.tiers = (
            TIERS if is_few else dict.fromkeys(TIERS, PARTIAL) | {"phrase": EXACT, "title": EXACT, "similar": LOOSENED}
        )

    def sort(self, groups: list[Group]) -> None:
        best_turns: dict[int, float] = {}
        starts = self.scores.starts
        for turn, score in self.scores.of_turn.items():
            transcript_id = starts[turn - 1] >> ID_BITS
            if score > best_turns.get(transcript_id, 0):
                best_turns[transcript_id] = score
        latest = max((group.last_activity_at for group in groups), default="")
        for group in groups:
            group.tier = self.tiers[group.match]
            best_turn = max(best_turns.get(transcript.id, 0) for transcript in group.transcripts)
            group.score = (best_turn + self._weigh(group)) * self._factor(group, latest)
        groups.sort(key=Group.rank)

        leaders = groups[:SECOND_LOOK]
        for group in leaders:
            best_turn = sum(self.scores.of_turn.get(self.scores.turn_of(id), 0) for id in self.hits(group)[:1])
            whole = self.scores.of_session(transcript.id for transcript in group.transcripts)
            group.score = (best_turn + SESSION_SHARE * whole + self._weigh(group)) * self._factor(group, latest)
        leaders.sort(key=Group.rank)
        self._demote_repeats(leaders)
        groups[:SECOND_LOOK] = sorted(leaders, key=Group.rank)

    def _weigh(self, group: Group) -> float:
        """Set the weight of a session that has the whole query, and give points for how often it does."""
        if group.tier > LOOSENED:
            return 0
        ids = max((ids for match, ids in group.matches.items() if self.tiers[match] == group.tier), key=len)
        weights = ids.tobytes()[_LOWEST_BYTE :: ids.itemsize].translate(_WEIGHT_OF_BYTE)
        counts = list(map(weights.count, WEIGHTS))
        has_title = "title" in group.matches
        group.weight = SAID if has_title else min(compress(WEIGHTS, counts))
        # A long session mentions everything.
        length = sum(transcript.event_count for transcript in group.transcripts) / USUAL_EVENTS
        points = math.log1p(sum(map(mul, counts, EVIDENCE)) / (0.5 + 0.5 * length) ** 0.75)
        return points + has_title * self.scores.whole / 2

    def _factor(self, group: Group, latest: str) -> float:
        """Age is counted back from the latest match, so the order does not change as the days pass."""
        active_at = group.last_activity_at
        days = (datetime.fromisoformat(latest) - datetime.fromisoformat(active_at)).total_seconds() / 86400
        factor = 1 + (NEWEST_FACTOR - 1) / (1 + days / RECENCY_DAYS)
        if self.date and self.date.is_near(group.transcripts[0].started_at, active_at):
            factor *= DATE_FACTOR
        return factor * TITLE_FACTOR ** ("title" in group.matches) * PHRASE_FACTOR ** ("phrase" in group.matches)

    def _demote_repeats(self, groups: list[Group]) -> None:
        """Keep a pasted plan or a stock prompt from filling the page."""
        best = {id: group for group in groups for id in self.hits(group)[:1]}
        sql = "SELECT e.id, e.text_hash FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value"
        seen: Counter[int] = Counter()
        for id, text_hash in self.scores.index.db.execute(sql, (json.dumps(list(best)),)):
            best[id].score *= REPEAT_FACTOR ** seen[text_hash]
            seen[text_hash] += 1

    def hits(self, group: Group) -> list[int]:
        """List a session's best hits in order: by how they match, then by their turn, then by their own words."""
        if group.best_hits is None:
            matches: dict[int, Match] = {}
            for match, ids in group.matches.items():
                by_weight = ids if len(ids) <= HITS_ORDERED else sorted(ids, key=WEIGHT_MASK.__and__)
                for id in islice(by_weight, HITS_ORDERED):
                    matches.setdefault(id, match)
            group.best_hits = sorted(matches, key=lambda id: self._hit_rank(id, matches[id]))
        return group.best_hits

    def all_hits(self, group: Group) -> list[int]:
        return list(dict.fromkeys(chain(self.hits(group), *group.matches.values())))

    def _hit_rank(self, id: int, match: Match) -> tuple[int, int, bool, float, float, int]:
        tier, weight, scores = self.tiers[match], id & WEIGHT_MASK, self.scores
        turn_score = scores.of_turn.get(scores.turn_of(id), 0)
        if tier <= LOOSENED:
            return tier, weight, match != "phrase", -turn_score, 0, id
        own = scores.of_event(id, is_whole=TIERS[match] <= LOOSENED)
        return tier, 0, True, -turn_score, -own * SHOWN_WORTH[weight], id


def _has(ids: "Ids[int]", id: int) -> bool:
    place = bisect_left(ids, id)
    return place < len(ids) and ids[place] == id
