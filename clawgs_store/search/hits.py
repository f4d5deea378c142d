"""Reading the events that are shown. Only this part of a search by words reads text."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from clawgs_store.search.snippets import SNIPPET_WIDTH, Piece, snippet
from clawgs_store.search.words import Query
from clawgs_store.utils.event_ids import ID_BITS, SAID, WEIGHT_MASK, id_range

# What is done to a text before a snippet is cut from it.
Mask = Callable[[str], str]


class Hit(NamedTuple):
    id: int
    session_id: str  # The event's own session, which may be a subagent of the one that it is listed under.
    event_type: str
    timestamp: str | None
    speaker: str  # 'person', 'agent', 'tool' or 'system'
    subtype: str | None
    tool_name: str | None
    file_path: str | None
    summary: str
    text: str
    pieces: list[Piece]

    @property
    def snippet(self) -> str:
        return "".join(text for text, _ in self.pieces)

    def as_row(self) -> dict[str, Any]:
        row = self._asdict() | {"snippet": self.snippet}
        del row["pieces"]
        return row


class Turn(NamedTuple):
    """The ids of what a turn was asked and of the last thing that the agent said in it. Either may be missing."""

    prompt: int | None
    outcome: int | None


def read_hits(
    db: sqlite3.Connection,
    query: Query,
    ids: Iterable[int],
    width: int = SNIPPET_WIDTH,
    mask: Mask = str,
    end: int | None = None,
) -> list[Hit]:
    """Read events, each with a snippet around its matches before the character `end`, or else from its start."""
    rows = db.execute(
        """SELECT e.id, e.session_id, e.event_type, e.timestamp, e.speaker, e.subtype, e.tool_name, e.file_path,
            e.summary, e.text
        FROM json_each(?) AS hit CROSS JOIN all_events AS e ON e.id = hit.value""",
        (json.dumps(list(ids)),),
    )
    masked = ((*row[:-1], mask(row[-1])) for row in rows)
    return [Hit._make((*row, snippet(query, row[-1][:end], width))) for row in masked]


def turn_of(db: sqlite3.Connection, event_id: int) -> Turn:
    """Find the prompt and the outcome of the turn that an event is in."""
    row = db.execute(
        f"""SELECT (SELECT id FROM entries WHERE id = turn.id), (
            SELECT id FROM entries
            WHERE id > turn.id AND id < coalesce((SELECT min(id) FROM turns WHERE id > :id), :end)
                AND id & {WEIGHT_MASK} = {SAID} AND event_type = 'assistant_message'
            ORDER BY id DESC LIMIT 1
        ) FROM (SELECT max(id) AS id FROM turns WHERE id <= :id) AS turn""",
        {"id": event_id, "end": id_range(event_id >> ID_BITS)[1]},
    ).fetchone()
    return Turn(*row)


def turn_summaries(db: sqlite3.Connection, event_id: int) -> dict[str, str | None]:
    """Read the start of the `prompt` and of the `outcome` of the turn that an event is in, each on one line."""
    summaries = {}
    for name, id in turn_of(db, event_id)._asdict().items():
        row = db.execute("SELECT substr(text, 1, ?) FROM texts WHERE id = ?", (SNIPPET_WIDTH, id)).fetchone()
        summaries[name] = " ".join(row[0].split()) if row else None
    return summaries


def times_of(db: sqlite3.Connection, ids: Iterable[int]) -> list[tuple[str, int]]:
    sql = "SELECT e.timestamp, e.id FROM json_each(?) AS hit CROSS JOIN entries AS e ON e.id = hit.value"
    return [(timestamp or "", id) for timestamp, id in db.execute(sql, (json.dumps(list(ids)),))]


def kinds_of(db: sqlite3.Connection, ids: Iterable[int]) -> list[tuple[str, str | None, int]]:
    """Count the events of each type and tool. The filter on tools ignores case, so this does too."""
    return db.execute(
        """SELECT e.event_type, min(c.tool_name), count(*) FROM json_each(?) AS hit
        CROSS JOIN entries AS e ON e.id = hit.value LEFT JOIN calls AS c ON c.id = e.call
        GROUP BY 1, c.tool_name COLLATE NOCASE""",
        (json.dumps(list(ids)),),
    ).fetchall()


def first_event(db: sqlite3.Connection, session_id: str) -> int:
    """Find the id of a session's first event, or 0 if it has none."""
    row = db.execute(
        """SELECT e.id FROM transcripts AS t CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.last_id
        WHERE t.session_id = ? ORDER BY t.file_key LIMIT 1""",
        (session_id,),
    ).fetchone()
    return int(row[0]) if row else 0
