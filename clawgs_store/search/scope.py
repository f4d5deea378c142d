"""The sessions that a search looks in, and the filters on their events."""

import json
import sqlite3
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from clawgs_store.reports import listing
from clawgs_store.reports.listing import Filters
from clawgs_store.search.lookup import Ids, packed
from clawgs_store.search.words import Query
from clawgs_store.utils.event_ids import ID_BITS

# How a test of an event is written, for each filter that needs one.
_EVENT_TESTS = {
    "since": "e.timestamp >= :since",
    "until": "e.timestamp < :until",
    "types": "e.event_type IN (SELECT value FROM json_each(:types))",
    "tools": """e.call > 0 AND EXISTS (
        SELECT 1 FROM calls WHERE id = e.call AND tool_name COLLATE NOCASE IN (SELECT value FROM json_each(:tools))
    )""",
}


class Transcript(NamedTuple):
    id: int
    session_id: str
    event_count: int
    agent: str
    project: str | None
    title: str | None
    started_at: str
    last_activity_at: str
    passes: bool  # Whether the filters let its session through.


class Scope:
    """A store's transcripts. A subagent's are listed under its `head`, the session that started it."""

    def __init__(self, db: sqlite3.Connection, filters: Filters) -> None:
        self.db = db
        where, values = listing.conditions(db, filters)
        rows = db.execute(
            f"""SELECT t.id, t.session_id, max(t.indexed_until - t.first_id, 0) >> 2, s.agent, s.project,
                iif(s.kind = 'main', s.title, NULL), coalesce(s.started_at, ''), s.last_activity_at, {where}
            FROM transcripts AS t JOIN sessions AS s USING (session_id)
            WHERE t.kind IS NOT NULL AND {where if filters.session_id else 1}""",
            values * (2 if filters.session_id else 1),
        )
        self.transcripts = list(map(Transcript._make, rows))
        heads = listing.heads(db)
        self.heads = {each.id: heads.get(each.session_id, each.session_id) for each in self.transcripts}
        self.passing = {each.id for each in self.transcripts if each.passes}
        self.sessions: dict[str, list[Transcript]] = {}
        for transcript in self.transcripts:
            self.sessions.setdefault(self.heads[transcript.id], []).append(transcript)
        # The first and last transcript that the indexes are asked about. Those of one session are close together.
        self.span = (min(self.passing), max(self.passing)) if filters.session_id and self.passing else None
        given = {name: value for name in _EVENT_TESTS if (value := getattr(filters, name))}
        # SQL on `entries AS e`, which is empty if no filter is on events.
        self.event_test = " AND ".join(_EVENT_TESTS[name] for name in given)
        self._values = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}

    def heads_of(self, transcript_ids: Iterable[int]) -> set[str]:
        return {self.heads[id] for id in transcript_ids if id in self.heads}

    def by_session(self, ids: "Ids[int]") -> "dict[str, Ids[int]]":
        """Sort the events that pass the filters into their sessions."""
        if self.event_test:
            ids = self._tested(ids)
        found: dict[str, Ids[int]] = {}
        for transcript_id, part in by_transcript(ids).items():
            if transcript_id in self.passing:
                head = self.heads[transcript_id]
                found[head] = found[head] + part if head in found else part
        return found

    def scan(self, query: Query) -> "Ids[int]":
        """Read the texts for a query's pattern. SQLite first discards, faster, those that lack a part of it."""
        if not query.pattern:
            return array("q")
        rare, whole = query.pattern.likes
        # Filters spare reading most texts. Without any, it is quicker to look up only the entries that may match.
        first, second = ("e", "x") if self.event_test else ("x", "e")
        tables = {"e": "entries AS e", "x": "texts AS x"}
        rows = self.db.execute(
            f"""SELECT x.id, x.text FROM json_each(:transcripts) AS t
            CROSS JOIN {tables[first]} ON {first}.id BETWEEN t.value << {ID_BITS} AND (t.value + 1 << {ID_BITS}) - 1
            CROSS JOIN {tables[second]} ON {second}.id = +{first}.id
            WHERE NOT e.duplicate AND {self.event_test or 1}
                AND x.text LIKE :rare ESCAPE '\\' AND (:whole = :rare OR x.text LIKE :whole ESCAPE '\\')""",
            self._values | {"transcripts": json.dumps(sorted(self.passing)), "rare": rare, "whole": whole},
        )
        return array("q", [id for id, text in rows if query.pattern.is_in(text)])

    def _tested(self, ids: "Ids[int]") -> "Ids[int]":
        wanted = array("q")
        for transcript_id, part in by_transcript(ids).items():
            if transcript_id in self.passing:
                wanted += part
        sql = f"""SELECT group_concat(e.id) FROM json_each(:ids) AS hit
            CROSS JOIN entries AS e ON e.id = hit.value WHERE {self.event_test}"""
        return packed(self.db.execute(sql, self._values | {"ids": json.dumps(wanted.tolist())}).fetchone()[0])


def by_transcript(ids: "Ids[int]") -> "dict[int, Ids[int]]":
    parts, start = {}, 0
    while start < len(ids):
        transcript_id = ids[start] >> ID_BITS
        end = bisect_left(ids, transcript_id + 1 << ID_BITS, start)
        parts[transcript_id], start = ids[start:end], end
    return parts
