"""Asking the indexes for words and ids. Ids come in rising order."""

import json
import re
import sqlite3
from array import array
from collections.abc import Collection, Iterable

from clawgs_store.search.english import STOP_WORDS
from clawgs_store.search.words import Query, Term
from clawgs_store.utils.event_ids import ID_BITS, WEIGHT_MASK, WORKED

Ids = array  # of 'q'. A common word has a million matches in a large store, so they stay packed.
PIECE = 64 << 10
# Of the events with all the words, this many of the latest are checked for being calls of this search.
CALLS_CHECKED = 1000


class Index:
    """The indexes of a store, as one search sees them.

    An agent's call of this search holds the query, typos and all, and so does the prompt that led to it. So such
    calls and their results are `echoes` that match nothing, and the sessions that are `asking` prove no word to exist.
    """

    def __init__(self, db: sqlite3.Connection, query: Query, asking: str | None = None) -> None:
        self.db = db
        self.titles: dict[int, str] = {}  # By transcript, in lower case. They are in no index, so a caller adds them.
        calls = self._own_calls(query)
        self.echoes = {id for call_id, result_id, _ in calls for id in (call_id, result_id) if id}
        self.asking = {session_id for _, result_id, session_id in calls if not result_id}
        self.asking.update([asking] if asking else [])
        sql = "SELECT id FROM transcripts WHERE session_id IN (SELECT value FROM json_each(?))"
        transcript_ids = [str(row[0]) for row in db.execute(sql, (json.dumps(list(self.asking)),))]
        self._no_echo = f"+hit.rowid NOT IN ({','.join(map(str, self.echoes))})" if self.echoes else "1"
        self._elsewhere = f"{self._no_echo} AND hit.rowid >> {ID_BITS} NOT IN ({','.join(transcript_ids)})"

    def _own_calls(self, query: Query) -> list[tuple[int, int | None, str]]:
        if query.mode != "words" or not query.terms or "clawgs" in query.text.lower():
            return []
        telling = [term for term in query.terms if not STOP_WORDS.issuperset(term.tokens)] or query.terms
        return self.db.execute(
            f"""SELECT c.id, c.result_id, t.session_id
            FROM (SELECT rowid AS id FROM events_fts(?) ORDER BY rowid DESC LIMIT {CALLS_CHECKED}) AS hit
            CROSS JOIN calls AS c ON hit.id & {WEIGHT_MASK} = {WORKED} AND c.id = hit.id
            CROSS JOIN transcripts AS t ON t.id = c.id >> {ID_BITS}
            WHERE c.tool_name LIKE '%clawgs%search%' OR c.command LIKE '%clawgs search %'""",
            (" ".join(term.expression for term in telling),),
        ).fetchall()

    def events(self, expression: str, literals: Iterable[str] = (), limit: int | None = None) -> "Ids[int]":
        """Find the events that match an FTS5 query, and whose text has each of the lower-case `literals`."""
        tests = [f"(SELECT instr(lower(text), '{literal}') FROM texts WHERE id = hit.rowid)" for literal in literals]
        where = " AND ".join([self._no_echo, *tests])
        rows = f"SELECT hit.rowid AS id FROM events_fts(?) AS hit WHERE {where}" + (f" LIMIT {limit}" if limit else "")
        return self._ids(f"SELECT group_concat(id) FROM ({rows})", expression)

    def messages(self, expression: str) -> "Ids[int]":
        """Find what was said that matches an FTS5 query, in any form of its words."""
        return self._ids("SELECT group_concat(rowid) FROM messages_fts(?)", expression)

    def mentions(self, stem: str, limit: int) -> "Ids[int]":
        """Find what was said that has a stem. An id comes once for each time that it does."""
        rows = f"SELECT doc FROM messages_fts_terms WHERE term = ? LIMIT {limit}"
        return self._ids(f"SELECT group_concat(doc) FROM ({rows})", stem)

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
        return [
            id for id, title in self.titles.items() if text in title and re.search(rf"\b{re.escape(text)}\b", title)
        ]

    def word_after(self, text: str) -> str:
        """Find the first indexed word that sorts at or after a text, or '' if there is none."""
        row = self.db.execute("SELECT term FROM events_fts_terms WHERE term >= ? LIMIT 1", (text,)).fetchone()
        return row[0] if row else ""

    def names_with(self, letters: str, limit: int) -> list[str]:
        """Find camelCase names that hold a run of three or more ASCII letters and digits, in any case."""
        rows = self.db.execute("SELECT name FROM names_fts WHERE name LIKE ? LIMIT ?", (f"%{letters}%", limit))
        return [row[0] for row in rows]

    def _ids(self, sql: str, value: str) -> "Ids[int]":
        [(numbers,)] = self.db.execute(sql, (value,))
        return packed(numbers or "")


def any_of(terms: Iterable[Term]) -> str:
    return f"({' OR '.join(term.expression for term in terms)})"


def packed(numbers: str) -> "Ids[int]":
    """Read numbers with commas between them, a piece at a time, so that a million are never all objects at once."""
    ids = array("q")
    for piece in re.finditer(rf"\d.{{0,{PIECE}}}\d*", numbers):
        ids.fromlist(json.loads(f"[{piece[0].rstrip(',')}]"))
    return ids
