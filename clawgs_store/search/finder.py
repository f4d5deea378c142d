"""One search from start to end: what was typed goes in, and the sessions come out in order."""

import sqlite3
from array import array
from collections.abc import Iterator
from itertools import islice

from clawgs_store.errors import ClawgsError
from clawgs_store.reports.listing import Filters
from clawgs_store.search import hits, matches, vectors
from clawgs_store.search.lookup import Ids, Index, any_of
from clawgs_store.search.loosening import Loosened, loosen
from clawgs_store.search.matches import Matches
from clawgs_store.search.ranking import MATCHES, Group, Ranker, Scope
from clawgs_store.search.scores import Scores
from clawgs_store.search.words import Mode, Query

# Beyond this many sessions with all the words together, those that have them apart are not looked for.
ENOUGH_SESSIONS = 500
# How many events with all the words are scored by their own length.
WHOLE_MATCHES_SCORED = 2000
# How many turns are hits by their meaning alone, and how near each must be.
TURNS_BY_MEANING, LEAST_COSINE = 20, 0.45


class Finder:
    """Runs a search. `groups` are the sessions that match, the best first."""

    def __init__(self, db: sqlite3.Connection, words: str, mode: Mode, filters: Filters, asking: str | None) -> None:
        self.db, self.filters = db, filters
        self.notes: list[str] = []
        self.query = query = Query(words, mode)
        self.index = Index(db, query, asking)
        self.scope = Scope(db, filters)
        self.index.titles = {
            id: each.title.lower()
            for id, each in self.scope.transcripts.items()
            if each.title and each.head not in self.index.asking
        }
        self.loosened = loosen(self.index, query) if query.mode == "words" else Loosened([], [])
        self.scores = Scores(self.index, query)
        self.ranker = Ranker(query, self.scores)
        self.groups = self._grouped(self._by_words() if query.terms else self._by_scan())
        self.ranker.sort(self.groups)

    def _by_scan(self) -> Matches:
        transcript_ids = [id for id, transcript in self.scope.transcripts.items() if transcript.passes]
        return {"phrase": matches.scanned(self.db, self.query, self.filters, transcript_ids)}

    def _by_words(self) -> Matches:
        query = self.query
        found = matches.together(self.index, query)
        if len(query.keywords) > 1:
            whole = found.get("phrase") or found.get("similar") or found.get("forms") or found["words"]
            self.scores.add_whole_matches(whole[-WHOLE_MATCHES_SCORED:])
            if query.mode == "words" and len(found["words"]) < matches.PLENTY:
                found["some"] = matches.partial(query, self.scores, self.loosened)
            if query.mode == "exact" or query.is_few or not found.get("some"):
                together = (ids for match, ids in found.items() if match != "some")
                listed = {session_id for ids in together for session_id in self.scope.by_session(ids)}
                if query.mode == "exact" or len(listed) <= ENOUGH_SESSIONS:
                    found["scattered"] = self.scope.with_each(self._events_of_each_keyword(), but=listed)
        # One word that was found leaves nothing to be understood, and quotes ask for the very words.
        is_free = query.mode == "words" and not any(term.is_fixed or term.literal for term in query.terms)
        if is_free and (len(query.keywords) > 1 or not any(found.values())):
            found["meaning"] = self._by_meaning()
        return {match: matches.passing(self.db, self.filters, ids) for match, ids in found.items()}

    def _by_meaning(self) -> "Ids[int]":
        """Blend meaning into the scores, and give the prompts and outcomes of the turns that it alone would find."""
        try:
            cosines = vectors.nearest_turns(self.db, self.query.text)
        except ClawgsError as error:
            self.notes.append(f"This went by words alone, since {error} `clawgs embed` mends that.")
            cosines = {}
        if cosines:
            self.scores.add_meaning(cosines)
        near = islice((id for id, cosine in cosines.items() if cosine >= LEAST_COSINE), TURNS_BY_MEANING)
        return array("q", sorted(id for turn in near for id in hits.turn_of(self.db, turn) if id))

    def _events_of_each_keyword(self) -> Iterator["Ids[int]"]:
        for term, keyword in sorted(self.scores.keywords.items(), key=lambda pair: -pair[1].rarity):
            is_wanted = keyword.is_common and self.query.is_few
            rest = self.index.events(any_of([term, *self.query.keywords[term]])) if is_wanted else ()
            yield array("q", sorted({*keyword.events, *rest}))

    def _grouped(self, found: Matches) -> list[Group]:
        by_match = {match: self.scope.by_session(ids, filtered=True) for match, ids in found.items()}
        titled = {
            each.head
            for each in self.scope.transcripts.values()
            if each.passes and each.title and self.query.is_in(each.title)
        }
        if matches.narrows_events(self.filters):
            # A title has no time, type or tool, so under those filters it lifts a session but finds none.
            titled &= set().union(*by_match.values())
        by_match["title"] = dict.fromkeys(titled, array("q"))
        asking = {self.scope.heads.get(session_id, session_id) for session_id in self.index.asking}
        groups: dict[str, Group] = {}
        for match in sorted(MATCHES, key=self.ranker.tiers.__getitem__):
            for session_id, ids in by_match.get(match, {}).items():
                if session_id not in groups:
                    groups[session_id] = Group(self.scope.sessions[session_id])
                    groups[session_id].is_asking = session_id in asking
                groups[session_id].matches[match] = ids
        return list(groups.values())
