"""One search: what was typed goes in, and the matches come out by session."""

import sqlite3
from array import array
from itertools import islice

from clawgs_store.errors import ClawgsError
from clawgs_store.ingest import names
from clawgs_store.reports.listing import Filters
from clawgs_store.search import hits, vectors
from clawgs_store.search.lookup import Ids, Index, any_of, merged
from clawgs_store.search.loosening import longer_names, loosen
from clawgs_store.search.ranking import Group, Match, Ranker
from clawgs_store.search.scope import Scope, by_transcript
from clawgs_store.search.scores import Scores
from clawgs_store.search.words import Mode, Query, match_expression
from clawgs_store.utils.event_ids import ID_BITS

Matches = dict[Match, "Ids[int]"]

# With this many exact matches, and two for each transcript of the store, nobody reaches the loose ones.
# They are wanted after all if the filters leave only a few.
PLENTY, FEW_HITS = 2000, 200
# Beyond this many transcripts with a few words together, those that have them apart are not looked for.
ENOUGH_TRANSCRIPTS = 300
# How many turns are hits by their meaning alone, and how near each must be.
TURNS_BY_MEANING, LEAST_COSINE = 20, 0.45


class Finder:
    """Runs a search. `groups` are the sessions that match, and `ranker` puts them in order.

    If it `is_counted`, a filter that leaves anything adds no match, so that a count is what its filter then shows.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        words: str,
        mode: Mode,
        filters: Filters,
        asking: str | None,
        is_counted: bool = False,
    ) -> None:
        self.db = db
        self.notes: list[str] = []
        self.query = query = Query(words, mode)
        self.scope = scope = Scope(db, filters)
        self.index = index = Index(db, query, asking, scope.span)
        found: Matches = self._as_typed() if query.terms else {"phrase": scope.scan(query)}
        exact = max(found.values(), key=len)
        is_plenty = query.mode == "words" and len(exact) >= max(PLENTY, 2 * len(scope.transcripts))
        if is_plenty and filters != Filters():
            is_plenty = sum(map(len, scope.by_session(exact).values())) > (0 if is_counted else FEW_HITS)
        if query.mode == "words" and not is_plenty:
            index = index.everywhere()
            loosen(index, query)
        self.scores = Scores(index, query)
        self.ranker = Ranker(query, self.scores)
        if query.terms and not is_plenty:
            self._add_looser(found)
        self.groups = self._grouped(found)

    def _as_typed(self) -> Matches:
        query, index = self.query, self.index
        if len(query.typed_terms) == 1:
            return {"words": index.phrase}
        if query.is_long:
            return {"phrase": index.phrase, "forms": index.close}
        # Whether an event also has a question's `how` and `the` says nothing, and they are the slowest to look up.
        if query.mode == "words" and not query.is_few and 0 < len(query.telling) < len(query.terms):
            return {"phrase": index.phrase}
        return {"phrase": index.phrase, "words": index.events(match_expression(query.text), query.literals)}

    def _add_looser(self, found: Matches) -> None:
        """Add the events that match less closely. An event may be under several heads."""
        query = self.query
        is_loose = query.mode == "words"
        # Quotes and signs ask for the very words.
        is_free = is_loose and not any(term.is_fixed or term.literal for term in query.terms)
        if is_loose and not query.is_long:
            found["forms"] = self._in_other_forms()
        parts = names.split(query.phrase.text)
        if is_free and query.is_few and len(parts) > 1 and (longer := longer_names(self.index, parts)):
            found["name"] = self.index.events(any_of(longer))
        if query.stretches:
            found["similar"] = self.index.events(" ".join(stretch.expression for stretch in query.stretches))
        if len(query.keywords) > 1:
            together = set().union(*map(by_transcript, found.values()))
            has_room = len(together) <= ENOUGH_TRANSCRIPTS or together.isdisjoint(self.scope.passing)
            if is_loose and (has_room or not query.is_few):
                found["some"] = self.scores.with_some()
            if not is_loose or (has_room and (query.is_few or not found["some"])):
                found["scattered"] = self._scattered(self.scope.sessions.keys() - self.scope.heads_of(together))
        # One word that was found leaves nothing to be understood.
        if is_free and (len(query.keywords) > 1 or not any(found.values())):
            found["meaning"] = self._by_meaning()

    def _in_other_forms(self) -> "Ids[int]":
        index, keywords = self.index, self.query.keywords
        plain = {term: others for term, others in keywords.items() if not term.literal}
        lists = [index.keyword(term, others) for term, others in keywords.items() if term.literal]
        if plain:
            stems = " AND ".join(any_of([term, *self.query.unlike(term)]) for term in plain)
            expression = " AND ".join(any_of([term, *others]) for term, others in plain.items())
            is_as_typed = list(keywords) == self.query.terms and not any(keywords.values())
            is_in_names = self.query.is_few and not any(term.is_fixed for term in plain)
            in_names = index.messages(f"name_parts: ({stems})") if is_in_names else ()
            lists.append(merged([() if is_as_typed else index.events(expression), in_names]))
        return merged([set(lists[0]).intersection(*lists[1:])]) if lists[1:] else lists[0]

    def _scattered(self, sessions: set[str]) -> "Ids[int]":
        """Find the events with any keyword, in those of the sessions that have every one."""
        lists = []
        for term, keyword in sorted(self.scores.keywords.items(), key=lambda pair: -pair[1].rarity):
            among = [transcript.id for head in sessions for transcript in self.scope.sessions[head]]
            is_wanted = among and keyword.is_common and (self.query.is_few or self.query.mode == "exact")
            rest = self.index.keyword(term, self.query.keywords[term], among) if is_wanted else ()
            lists.append(merged([keyword.events, rest]))
            sessions = sessions & self.scope.heads_of(by_transcript(lists[-1]))
            if not sessions:
                return array("q")
        kept = {transcript.id for head in sessions for transcript in self.scope.sessions[head]}
        return merged([id for id in ids if id >> ID_BITS in kept] for ids in lists)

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
        return merged([[id for turn in near for id in hits.turn_of(self.db, turn) if id]])

    def _grouped(self, found: Matches) -> list[Group]:
        scope = self.scope
        if len(self.query.keywords) > 1:
            whole = (found.get("phrase"), found.get("similar"), found.get("forms"), found.get("words"))
            self.scores.add_whole(next(filter(None, whole), array("q")))
        by_match = {match: scope.by_session(ids) for match, ids in found.items()}
        titled = {
            scope.heads[each.id]
            for each in scope.transcripts
            if each.passes and each.title and self.query.is_in(each.title)
        }
        if scope.event_test:
            # A title has no time, type or tool, so under those filters it lifts a session but finds none.
            titled &= set().union(*by_match.values())
        by_match["title"] = dict.fromkeys(titled, array("q"))
        groups: dict[str, Group] = {}
        asking = scope.heads_of(self.index.asking)
        for match in sorted(self.ranker.tiers, key=self.ranker.tiers.__getitem__):
            for head, ids in by_match.get(match, {}).items():
                if head not in groups:
                    groups[head] = Group(head, scope.sessions[head], match, head in asking)
                groups[head].matches[match] = ids
        return list(groups.values())
