"""Asking the indexes for words and ids. Ids come in rising order."""

import json
import re
import sqlite3
from array import array
from collections.abc import Collection, Iterable
from copy import copy
from functools import cached_property
from itertools import chain

from clawgs_store.search.words import Query, Term
from clawgs_store.utils.event_ids import ID_BITS, WEIGHT_MASK, WORKED, id_range

Ids = array  # of 'q'. A common word has a million matches in a large store, so they stay packed.
# Of the events with the phrase, this many of the latest are checked for being calls of this search.
CALLS_CHECKED = 1000
# How many more words than a long query has may stand among its own.
SLACK = 30


class Index:
    """The indexes of a store, as one search sees them.

    An agent's call of this search holds the query, typos and all, and so does the prompt that led to it. So such
    calls and their results are `echoes` that match nothing, and the sessions that are `asking` prove no word to exist.
    """

    def __init__(
        self, db: sqlite3.Connection, query: Query, asking: str | None = None, span: tuple[int, int] | None = None
    ) -> None:
        self.db, self._is_loose = db, query.mode == "words"
        self._no_echo = "1"
        self._in_span = [f"hit.rowid BETWEEN {id_range(span[0])[0]} AND {id_range(span[1])[1]}"] if span else []
        self.close = self.phrase = array("q")
        if query.is_long:
            # The events that have its telling words close together. It is slow to seek a phrase's `the` and `of`.
            near = f"NEAR({' '.join(term.expression for term in query.telling)}, {len(query.phrase.tokens) + SLACK})"
            self.close = self.events(near, query.literals)
        if query.terms and (self.close or not query.is_long):
            # The events that have the very phrase. A call of this search is among them.
            self.phrase = self.events(query.phrase.expression, query.literals)
        calls = self._own_calls() if self._is_loose and "clawgs" not in query.text.lower() else []
        if echoes := {id for call_id, result_id, _ in calls for id in (call_id, result_id) if id}:
            self._no_echo = f"+hit.rowid NOT IN ({','.join(map(str, echoes))})"
            self.close, self.phrase = (merged([set(ids) - echoes]) for ids in (self.close, self.phrase))
        sessions = [asking, *(session_id for _, result_id, session_id in calls if not result_id)]
        sql = "SELECT id FROM transcripts WHERE session_id IN (SELECT value FROM json_each(?))"
        self.asking = {row[0] for row in db.execute(sql, (json.dumps(sessions),))}  # Their transcripts.
        self._elsewhere = f"{self._no_echo} AND hit.rowid >> {ID_BITS} NOT IN ({','.join(map(str, self.asking))})"

    def everywhere(self) -> "Index":
        """Give the indexes of the whole store. Words are weighed and corrected by those, whatever is searched."""
        whole = copy(self)
        whole._in_span = []
        return whole

    def _own_calls(self) -> list[tuple[int, int | None, str]]:
        return self.db.execute(
            f"""SELECT c.id, c.result_id, t.session_id FROM json_each(?) AS hit
            CROSS JOIN calls AS c ON c.id = hit.value CROSS JOIN transcripts AS t ON t.id = c.id >> {ID_BITS}
            WHERE c.tool_name LIKE '%clawgs%search%' OR c.command LIKE '%clawgs search %'""",
            (json.dumps([id for id in self.phrase[-CALLS_CHECKED:] if id & WEIGHT_MASK == WORKED]),),
        ).fetchall()

    def events(
        self, expression: str, literals: Iterable[str] = (), limit: int = -1, among: Iterable[int] = ()
    ) -> "Ids[int]":
        """Find the events that match an FTS5 query, and whose text has each of the lower-case `literals`.

        `among` may name the only transcripts that are wanted.
        """
        tests = [f"(SELECT instr(lower(text), '{literal}') FROM texts WHERE id = hit.rowid)" for literal in literals]
        tests += [f"hit.rowid >> {ID_BITS} IN ({','.join(map(str, among))})"] if among else []
        where = " AND ".join([self._no_echo, *self._in_span, *tests])
        return self._ids(f"SELECT hit.rowid AS id FROM events_fts(?) AS hit WHERE {where}", expression, limit)

    def keyword(self, term: Term, others: list[Term], among: Iterable[int] = ()) -> "Ids[int]":
        """Find the events that have a term, with its sign if it has one, or any of its other spellings."""
        if not (term.literal and self._is_loose):
            return self.events(any_of([term, *others]), among=among)
        own = self.events(term.expression, [term.literal], among=among)
        return merged([own, self.events(any_of(others), among=among) if others else ()])

    def messages(self, expression: str) -> "Ids[int]":
        """Find what was said that matches an FTS5 query, in any form of its words."""
        return self._ids("SELECT rowid AS id FROM messages_fts(?)", expression)

    def message_count(self, expression: str) -> int:
        return int(self.db.execute("SELECT count(*) FROM messages_fts(?)", (expression,)).fetchone()[0])

    def mentions(self, stem: str) -> "Ids[int]":
        """Find what was said that has a stem. An id comes once for each time that it does."""
        return self._ids("SELECT doc AS id FROM messages_fts_terms WHERE term = ?", stem)

    def present(self, terms: Collection[Term]) -> set[Term]:
        """Pick the terms that some event has."""
        listed = list(terms)
        rows = self.db.execute(
            f"""SELECT key FROM json_each(?)
            WHERE EXISTS (SELECT 1 FROM events_fts(value) AS hit WHERE {self._elsewhere})""",
            (json.dumps([term.expression for term in listed]),),
        )
        return {listed[row[0]] for row in rows}

    def titled(self, term: Term) -> list[int]:
        """Find the transcripts whose title has a term as whole words."""
        text = term.text.lower()
        return [id for id, title in self._titles if text in title and re.search(rf"\b{re.escape(text)}\b", title)]

    @cached_property
    def _titles(self) -> list[tuple[int, str]]:
        rows = self.db.execute(
            """SELECT t.id, s.title FROM transcripts AS t JOIN sessions AS s USING (session_id)
            WHERE t.kind = 'main' AND s.title IS NOT NULL"""
        )
        return [(id, title.lower()) for id, title in rows if id not in self.asking]

    def word_after(self, text: str) -> str:
        """Find the first indexed word that sorts at or after a text, or '' if there is none."""
        row = self.db.execute("SELECT term FROM events_fts_terms WHERE term >= ? LIMIT 1", (text,)).fetchone()
        return row[0] if row else ""

    def names_with(self, letters: str, limit: int) -> list[str]:
        """Find camelCase names that hold a run of three or more ASCII letters and digits, in any case."""
        rows = self.db.execute("SELECT name FROM names_fts WHERE name LIKE ? LIMIT ?", (f"%{letters}%", limit))
        return [row[0] for row in rows]

    def _ids(self, rows: str, value: str, limit: int = -1) -> "Ids[int]":
        rows += f" LIMIT {limit}" if limit > 0 else ""
        [(numbers,)] = self.db.execute(f"SELECT group_concat(id) FROM ({rows})", (value,))
        return packed(numbers)


def any_of(terms: Iterable[Term]) -> str:
    return f"({' OR '.join(term.expression for term in terms)})"


def merged(lists: Iterable[Collection[int]]) -> "Ids[int]":
    """Put ids in order, each once."""
    filled = [ids for ids in lists if ids]
    if len(filled) == 1 and isinstance(filled[0], array):
        return filled[0]
    # Sorting runs that are in order already is several times quicker than sorting a set.
    return array("q", dict.fromkeys(sorted(chain(*filled))))


def packed(numbers: str | None) -> "Ids[int]":
    """Read what `group_concat` gave, which is many times quicker than a row for each id."""
    return array("q", json.loads(f"[{numbers or ''}]"))
