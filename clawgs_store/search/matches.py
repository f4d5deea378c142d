"""The ids of the events that match, in rising order. No text is read, except by a scan."""

import json
import re
import sqlite3
from array import array
from collections.abc import Collection, Iterable, Sequence

from clawgs_store.reports.listing import Filters
from clawgs_store.search.words import Query, required_text
from clawgs_store.utils.event_ids import ID_BITS

PIECE = 64 << 10
# How a test of an event is written, for each filter that needs one.
_EVENT_TESTS = {
    "since": "e.timestamp >= :since",
    "until": "e.timestamp < :until",
    "types": "e.event_type IN (SELECT value FROM json_each(:types))",
    "tools": """e.call > 0 AND EXISTS (
        SELECT 1 FROM calls WHERE id = e.call AND tool_name COLLATE NOCASE IN (SELECT value FROM json_each(:tools))
    )""",
}
_ANY_OUTSIDE = "SELECT 1 FROM transcripts WHERE (id < ? OR id > ?) AND indexed_until"


class Matcher:
    """Finds events that pass the filters on time, type and tool, within the transcripts that each call names.

    A common word has a million matches in a large store, so ids cross into Python as one value and stay packed.
    """

    def __init__(self, db: sqlite3.Connection, filters: Filters) -> None:
        self.db = db
        given = {name: value for name in _EVENT_TESTS if (value := getattr(filters, name))}
        self.tests = [_EVENT_TESTS[name] for name in given]
        self.values = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}

    def matching(self, query: Query, transcript_ids: Collection[int]) -> "array[int]":
        """The events that hold the whole query."""
        if not query.patterns:
            return array("q")
        if query.mode == "words":
            return self.indexed(" ".join(term.expression for term in query.terms), transcript_ids)
        return self._scanned(query, transcript_ids)

    def indexed(self, expression: str, transcript_ids: Collection[int]) -> "array[int]":
        if not transcript_ids:
            return array("q")
        first, last = min(transcript_ids), max(transcript_ids)
        tests = ["events_fts MATCH :expression"]
        if self.db.execute(_ANY_OUTSIDE, (first, last)).fetchone():
            tests.append(f"hit.rowid BETWEEN {first << ID_BITS} AND {(last + 1 << ID_BITS) - 1}")
        # With few gaps, it is cheaper to let the caller pass over the other transcripts.
        if self.tests or len(transcript_ids) < (last - first) // 2:
            tests.append(f"+hit.rowid >> {ID_BITS} IN (SELECT value FROM json_each(:transcripts))")
        join = "CROSS JOIN entries AS e ON e.id = hit.rowid" if self.tests else ""
        sql = f"SELECT group_concat(hit.rowid) FROM events_fts AS hit {join}"
        [(ids,)] = self._select(sql, tests, transcript_ids, expression=expression)
        return _packed(ids or "")

    def _scanned(self, query: Query, transcript_ids: Collection[int]) -> "array[int]":
        """SQLite discards the texts that lack a part of the query several times faster than Python could."""
        part = required_text(query.text, query.mode).replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")
        sql = f"""SELECT x.id, x.text FROM json_each(:transcripts) AS t
        CROSS JOIN entries AS e ON e.id BETWEEN t.value << {ID_BITS} AND (t.value + 1 << {ID_BITS}) - 1
        CROSS JOIN texts AS x ON x.id = +e.id"""
        tests = ["NOT e.duplicate", r"x.text LIKE :part ESCAPE '\'"]
        search = query.patterns[0].search
        return array(
            "q", [id for id, text in self._select(sql, tests, transcript_ids, part=f"%{part}%") if search(text)]
        )

    def _select(self, sql: str, tests: list[str], transcript_ids: Iterable[int], **values: str) -> sqlite3.Cursor:
        values |= self.values | {"transcripts": json.dumps(sorted(transcript_ids))}
        return self.db.execute(f"{sql} WHERE {' AND '.join(tests + self.tests)}", values)


def _packed(numbers: str) -> "array[int]":
    """A piece at a time, so that a million of them are never all objects at once."""
    ids = array("q")
    for piece in re.finditer(rf"\d.{{0,{PIECE}}}\d*", numbers):
        ids.fromlist(json.loads(f"[{piece[0].rstrip(',')}]"))
    return ids


def kinds_of(db: sqlite3.Connection, ids: list[int]) -> list[tuple[str, str | None, int]]:
    """How many of the events have each type and tool."""
    return db.execute(
        """SELECT e.event_type, c.tool_name, count(*) FROM json_each(?) AS hit
        CROSS JOIN entries AS e ON e.id = hit.value LEFT JOIN calls AS c ON c.id = e.call GROUP BY 1, 2""",
        (json.dumps(ids),),
    ).fetchall()


def times_of(db: sqlite3.Connection, ids: Sequence[int]) -> list[tuple[str, int]]:
    sql = "SELECT e.timestamp, e.id FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value"
    return [(timestamp or "", id) for timestamp, id in db.execute(sql, (json.dumps(list(ids)),))]
