"""Reading a session a page at a time, across its transcripts, at a cost that does not grow with its length.

An event is a dict with the columns of `all_events`, and those of the call that it starts or answers: `call_kind`,
`command`, `outcome`, `is_error`, `duration_ms`, `parent_call_id` and `result_event_id`.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple

from clawgs_store.errors import UnknownEvent
from clawgs_store.reports.listing import Session, family, sessions_by_id
from clawgs_store.reports.subagent_calls import subagents_by_call
from clawgs_store.utils.text import project_names

Event = dict[str, Any]
# 'turns' is each prompt and the last thing that the agent said before the next.
View = Literal["all", "turns"]
# The first and last possible ids of a stretch of one transcript.
Span = tuple[int, int]

BATCH = 200

# Spelled as in the index, or SQLite would not use it.
_LANDMARKS = """entries INDEXED BY entries_landmarks
WHERE (event_type IN ('user_message', 'command') OR subtype IN ('brief', 'compaction')) AND NOT duplicate"""
_TURN_STARTS = f"SELECT id FROM {_LANDMARKS} AND subtype IS NOT 'compaction' AND id BETWEEN ? AND ?"
_OUTLINE = f"""
SELECT e.id AS event_id, coalesce(mark.kind, e.subtype, replace(e.event_type, 'user_message', 'prompt')) AS kind,
    e.timestamp, substr(coalesce(mark.text, e.text), 1, 400) AS text, e.abandoned, e.removed
FROM (
    SELECT id, NULL AS kind, NULL AS text FROM {_LANDMARKS} AND id BETWEEN ?1 AND ?2
    UNION ALL
    SELECT call, 'commit', substr(sha, 1, 8) || ' ' || subject FROM call_commits WHERE call BETWEEN ?1 AND ?2
    UNION ALL
    SELECT entry_id, 'pull_request', url FROM pull_request_links
    WHERE transcript_id = (SELECT transcript_id FROM entries WHERE id BETWEEN ?1 AND ?2)
) AS mark
CROSS JOIN all_events AS e ON e.id = mark.id
WHERE mark.kind IS NULL OR NOT e.inherited
ORDER BY e.id, mark.kind"""


class Page(NamedTuple):
    events: list[Event]
    earlier: int | None  # The event just before these, if any: pass it as `end` for the page before.
    later: int | None  # The event just after these, if any: pass it as `start` for the next page.


class Conversation:
    """The events of one session. History that it copied from another is left out, as in search, unless `copies`.

    A method that is given an event raises `UnknownEvent` if that is gone, or is another session's.
    """

    def __init__(self, db: sqlite3.Connection, session_id: str, view: View = "all", copies: bool = False) -> None:
        self.db, self.session_id, self.view, self.copies = db, session_id, view, copies
        self.session = sessions_by_id(db, [session_id])[session_id]
        self.spans = spans_of(db, session_id)

    def events(self, start: int | None = None) -> Iterator[Event]:
        """Yield each event in order, from `start` if it is given, with few in memory at once."""
        ids = self._ids(self.spans if start is None else self._split(start)[1])
        while batch := list(islice(ids, BATCH)):
            yield from self.by_id(batch)

    def page(self, start: int | None = None, limit: int = 100, before: int = 0) -> Page:
        """Read `limit` events from the first or from `start`, and up to `before` that precede them."""
        behind, ahead = ([], self.spans) if start is None else self._split(start)
        backward, forward = self._ids(behind, backward=True), self._ids(ahead)
        ids = [*reversed(list(islice(backward, before))), *islice(forward, limit)]
        return Page(self.by_id(ids), next(backward, None), next(forward, None))

    def last_page(self, end: int | None = None, limit: int = 100) -> Page:
        """Read the `limit` events that end with the last, or with `end`."""
        behind, ahead = (self.spans, []) if end is None else self._split(end, is_after=True)
        backward = self._ids(behind, backward=True)
        ids = list(islice(backward, limit))[::-1]
        return Page(self.by_id(ids), next(backward, None), next(self._ids(ahead), None))

    def near(self, event_ids: Iterable[int], context: int) -> Iterator[Event]:
        """Yield these events, given in order, and `context` on each side. One that follows a gap has `after_gap`."""
        seen: set[int] = set()
        next_id = None
        for event_id in event_ids:
            page = self.page(event_id, context + 1, before=context)
            for index, event in enumerate(event for event in page.events if event["id"] not in seen):
                yield event | {"after_gap": bool(seen) and index == 0 and event["id"] != next_id}
            seen, next_id = {event["id"] for event in page.events}, page.later

    def by_id(self, ids: Iterable[int | None]) -> list[Event]:
        """Read those of these events that exist, such as the result of a call that is beyond a page's end."""
        rows = self.db.execute(
            """SELECT e.*, c.kind AS call_kind, c.command, c.outcome, c.is_error, c.duration_ms, c.parent_call_id,
                c.result_id AS result_event_id
            FROM json_each(?) AS wanted CROSS JOIN all_events AS e ON e.id = wanted.value
            LEFT JOIN calls AS c ON c.id = e.call_event_id""",
            (json.dumps(list(ids)),),
        )
        # `dict(row)` would look up each column by its name, which takes longer than the query.
        names = [column[0] for column in rows.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def in_view(self, ids: list[int]) -> list[int]:
        """Keep those of the session's events that the view shows."""
        shown = set(self._ids(self.spans) if ids and self.view == "turns" else ids)
        return [id for id in ids if id in shown]

    def outline(self) -> list[dict[str, Any]]:
        """List each 'prompt', 'command', 'brief', 'compaction', 'commit' and 'pull_request', with its text's start."""
        rows = (row for span in self.spans for row in self.db.execute(_OUTLINE, span))
        return [dict(row, abandoned=bool(row["abandoned"]), removed=bool(row["removed"])) for row in rows]

    def files(self) -> list[dict[str, Any]]:
        """List the files that it or its subagents changed, each with a `name` of its own and its `edits` in order."""
        files: dict[str, dict[str, Any]] = {}
        for session_id in family(self.db, self.session_id):
            for edit in self.db.execute("SELECT * FROM file_edits WHERE session_id = ?", (session_id,)):
                files.setdefault(edit["file_path"], {"path": edit["file_path"], "edits": []})["edits"].append(edit)
        for path, name in project_names(list(files)).items():
            files[path]["name"] = name
            files[path]["edits"].sort(key=lambda edit: edit["timestamp"] or "")
        return [files[path] for path in sorted(files)]

    def file_count(self, call: Event) -> int:
        """Count the files that one call changed."""
        return int(self.db.execute("SELECT count(*) FROM call_edits WHERE call = ?", (call["id"],)).fetchone()[0])

    def subagents(self) -> list[Session]:
        """List its subagents at any depth as they started, and then its reviews."""
        sessions = sessions_by_id(self.db, family(self.db, self.session_id)[1:]).values()
        return sorted(sessions, key=lambda session: (session["kind"] == "review", session["started_at"]))

    def forks(self) -> list[Session]:
        query = "SELECT * FROM sessions WHERE forked_from = ?1 AND parent_session_id IS NOT ?1 ORDER BY started_at"
        return [dict(row) for row in self.db.execute(query, (self.session_id,))]

    def origins(self) -> dict[str, Session]:
        """Get the sessions that started it or that it forked from, by id, if the store has them."""
        columns = ("parent_session_id", "forked_from", "continued_from")
        return sessions_by_id(self.db, [self.session[column] for column in columns])

    @cached_property
    def subagents_by_call(self) -> dict[int, str]:
        """The id of each of its own subagents, by the event of the call that started it."""
        return subagents_by_call(self.db, self.session_id)

    def start_of(self, other: Session) -> int | None:
        """Find the event at which a subagent or a fork left it: the call, the last one copied, or the last before."""
        if calls := [call for call, id in self.subagents_by_call.items() if id == other["session_id"]]:
            return calls[0]
        row = self.db.execute(
            """WITH events_of AS NOT MATERIALIZED (
                SELECT session_id, e.id, e.uid, e.text_hash, e.timestamp, e.duplicate
                FROM transcripts AS t CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.last_id
            ) SELECT coalesce(
                (SELECT max(id) FROM events_of WHERE session_id = ?1 AND NOT duplicate AND (uid, text_hash) IN (
                    SELECT uid, text_hash FROM events_of WHERE session_id = ?2
                )),
                (SELECT max(id) FROM events_of WHERE session_id = ?1 AND NOT duplicate AND timestamp <= ?3)
            )""",
            (self.session_id, other["session_id"], other["started_at"]),
        ).fetchone()
        return row[0] and int(row[0])

    def _split(self, event_id: int, is_after: bool = False) -> tuple[list[Span], list[Span]]:
        """Divide the spans just before an event, or just after it."""
        session_of(self.db, event_id)
        at = event_id + 1 if is_after else event_id
        for index, (first, last) in enumerate(self.spans):
            if first <= event_id <= last:
                return [*self.spans[:index], (first, at - 1)], [(at, last), *self.spans[index + 1 :]]
        raise UnknownEvent(f"event {event_id} is not in this session.")

    def _ids(self, spans: list[Span], backward: bool = False) -> Iterator[int]:
        query = "SELECT id FROM entries WHERE id BETWEEN ? AND ?" + ("" if self.copies else " AND NOT duplicate")
        for span in reversed(spans) if backward else spans:
            yield from self._turn_ids(span, backward) if self.view == "turns" else self._walk(query, span, backward)

    def _walk(self, query: str, span: Span, backward: bool) -> Iterator[int]:
        """Yield ids in batches, so that no statement stays open, and holds back the log, while the caller is slow."""
        first, last = span
        ordered = f"{query} ORDER BY id {'DESC' if backward else ''} LIMIT {BATCH}"
        while ids := [row[0] for row in self.db.execute(ordered, (first, last))]:
            yield from ids
            first, last = (first, ids[-1] - 1) if backward else (ids[-1] + 1, last)

    def _turn_ids(self, span: Span, backward: bool) -> Iterator[int]:
        first, last = span
        # A span may end within a turn, whose final answer then lies beyond it.
        transcript_end = min(end for _, end in self.spans if end >= first)
        following = self.db.execute(f"{_TURN_STARTS} ORDER BY id LIMIT 1", (last + 1, transcript_end)).fetchone()
        end = following[0] if following else transcript_end
        edge, far_edge = (end, first) if backward else (first, end)
        for turn_start in self._walk(_TURN_STARTS, span, backward):
            yield from self._final_answer(edge, turn_start, last)
            yield turn_start
            edge = turn_start
        yield from self._final_answer(edge, far_edge, last)

    def _final_answer(self, edge: int, other_edge: int, at_most: int) -> list[int]:
        rows = self.db.execute(
            """SELECT id FROM entries WHERE id BETWEEN ? AND ? AND event_type = 'assistant_message' AND NOT duplicate
            ORDER BY id DESC LIMIT 1""",
            sorted((edge, other_edge)),
        )
        return [row[0] for row in rows if row[0] <= at_most]


def session_of(db: sqlite3.Connection, event_id: int) -> str:
    query = """SELECT session_id FROM transcripts JOIN sessions USING (session_id)
        WHERE transcripts.id = (SELECT transcript_id FROM entries WHERE id = ?)"""
    row = db.execute(query, (event_id,)).fetchone() if 0 <= event_id < 2**63 else None
    if not row:
        raise UnknownEvent(
            f"event {event_id} is gone, or was never in this store. "
            "An id ends when its session is forgotten or read anew, so search for the text again."
        )
    return str(row[0])


def spans_of(db: sqlite3.Connection, session_id: str) -> list[Span]:
    """List the id ranges of a session's transcripts, in the order in which they are read."""
    query = "SELECT first_id, last_id FROM transcripts WHERE session_id = ? AND kind IS NOT NULL ORDER BY file_key"
    return [(first, last) for first, last in db.execute(query, (session_id,))]


def version(db: sqlite3.Connection, session_id: str) -> str:
    """Get a text that changes whenever the session or one of its subagents gains an event, or its title changes."""
    query = """SELECT (SELECT group_concat(indexed_until) FROM transcripts WHERE session_id = ?1),
        (SELECT hex(title) FROM sessions WHERE session_id = ?1), count(*), max(last_activity_at)
        FROM sessions WHERE parent_session_id = ?1"""
    return " ".join(map(str, db.execute(query, (session_id,)).fetchone()))
