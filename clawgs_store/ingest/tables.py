"""The tables that hold a transcript's rows: adding to them and removing from them."""

import json
import sqlite3
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from clawgs_store import facts
from clawgs_store.ingest import rows as row_types
from clawgs_store.ingest.rows import Rows, text_hash
from clawgs_store.utils.event_ids import ID_BITS, id_range

# The tables that are keyed by an entry, with that column.
BY_ENTRY = {
    "calls": "id",
    "call_edits": "call",
    "call_commits": "call",
    "relative_paths": "call",
    "external_outputs": "entry_id",
}
ENTRIES = {"entries": "id", "entry_texts": "id"}
# The facts for `clawgs.v2`, and the other tables, by the column that tells their transcript.
SNAPSHOT = {"actions": "id", "signals": "transcript_id", "checks": "transcript_id"}
OTHERS = {
    "responses": "id",
    "usage_quarters": "transcript_id",
    "limit_readings": "transcript_id",
    "pull_request_links": "transcript_id",
    "rewinds": "transcript_id",
    "active_spans": "transcript_id",
}
ALL = ENTRIES | BY_ENTRY | SNAPSHOT | OTHERS
COUNTS = (
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "output_tokens",
    "web_searches",
)
# Stands for a parameter that `listed` made.
LIST = "(SELECT value FROM json_each(?))"

# Rows to a statement. One for many rows takes half the time of one for each.
GROUP_SIZES = (48, 8, 1)
# A row holds places in its transcript. `?1` is the transcript's first id, which makes them ids.
_TRANSCRIPT = f"?1 >> {ID_BITS}"
_COLUMN_NAMES = {"number": "id", "event": "entry_id"}
_VALUES = {
    "id": "?1 + ?",
    "entry_id": "?1 + ?",
    "result_id": "?1 + ?",
    "call": "?1 + nullif(?, 0)",
    "subtype": "nullif(?, '')",
    "spaced": "nullif(?, '')",
    "name_parts": "nullif(?, '')",
    "long_digest": "nullif(?, 0)",
}


class _Insert:
    """Inserts structs of one type. `own` names the columns that take the transcript's id.

    `OR FAIL` spares SQLite a journal for each statement.
    """

    def __init__(self, into: str, row_type: type[Struct], own: Sequence[str] = (), on_conflict: str = "") -> None:
        names = {} if row_type is row_types.SignalRow else _COLUMN_NAMES
        columns = [names.get(field, field) for field in row_type.__struct_fields__]
        values = f"({', '.join([_TRANSCRIPT] * len(own) + [_VALUES.get(column, '?') for column in columns])})"
        head = f"INSERT {into} ({', '.join([*own, *columns])}) VALUES"
        self.statements = {size: f"{head} {', '.join([values] * size)} {on_conflict}" for size in GROUP_SIZES}

    def __call__(self, db: sqlite3.Connection, first_id: int, rows: Sequence[Struct]) -> None:
        done = 0
        for size, statement in self.statements.items():
            while len(rows) - done >= size:
                parameters = [first_id]
                for row in rows[done : done + size]:
                    parameters += astuple(row)
                db.execute(statement, parameters)
                done += size


def _or_update(row_type: type[Struct]) -> str:
    columns = row_type.__struct_fields__[1:]
    held, new = ", ".join(columns), ", ".join(f"excluded.{column}" for column in columns)
    return f"ON CONFLICT (id) DO UPDATE SET ({held}) = ({new}) WHERE ({held}) IS NOT ({new})"


_OWN = ["transcript_id"]
# A statement that may fire a trigger is several times slower, so those that update are used only where needed.
_entries = _Insert("OR FAIL INTO entries", row_types.Entry, [*_OWN, "family"])
_entries_again = _Insert("INTO entries", row_types.Entry, [*_OWN, "family"], _or_update(row_types.Entry))
_texts = _Insert("OR FAIL INTO entry_texts", row_types.Text)
_texts_again = _Insert("INTO entry_texts", row_types.Text, on_conflict=_or_update(row_types.Text))
_responses = _Insert("OR FAIL INTO responses", row_types.ResponseRow, _OWN)
_responses_again = _Insert(
    "INTO responses",
    row_types.ResponseRow,
    _OWN,
    "ON CONFLICT (transcript_id, key) DO UPDATE SET entry_id = coalesce(entry_id, excluded.entry_id), "
    "service = iif(length(excluded.service) > length(service), excluded.service, service), "
    + ", ".join(f"{count} = max({count}, excluded.{count})" for count in COUNTS),
)
_limits = _Insert("OR FAIL INTO limit_readings", facts.Limit, _OWN)
_calls = _Insert("OR REPLACE INTO calls", row_types.CallRow)
_edits = _Insert("OR IGNORE INTO call_edits", row_types.Edit)
_relative_paths = _Insert("OR IGNORE INTO relative_paths", row_types.RelativePath)
_commits = _Insert("OR IGNORE INTO call_commits", facts.Commit)
_pull_requests = _Insert("OR IGNORE INTO pull_request_links", facts.PullRequest, _OWN)
_external_outputs = _Insert("OR REPLACE INTO external_outputs", facts.ExternalOutput)
_rewinds = _Insert("OR REPLACE INTO rewinds", facts.Rewind, _OWN)
_actions = _Insert("OR FAIL INTO actions", facts.Action)
_checks = _Insert("OR REPLACE INTO checks", facts.Check, _OWN)
_signals = _Insert("OR REPLACE INTO signals", row_types.SignalRow, _OWN)

_ADD_LONG_TEXT = "INSERT OR IGNORE INTO long_texts VALUES (?, CAST(? AS TEXT))"
_MEND_LONG_TEXT = f"{_ADD_LONG_TEXT} ON CONFLICT DO UPDATE SET text = excluded.text WHERE text != excluded.text"

_SUM_QUARTERS = """
INSERT INTO usage_quarters
SELECT transcript_id, quarter, coalesce(model, ''), coalesce(git_branch, ''), service, min(id), max(id), min(context),
    max(context), count(*), sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens),
    sum(min(cache_write_1h_tokens, cache_write_tokens)), sum(output_tokens), sum(web_searches)
FROM responses WHERE id BETWEEN ? AND ? GROUP BY 2, 3, 4, service
ON CONFLICT DO UPDATE SET
    last_id = excluded.last_id,
    min_context = min(min_context, excluded.min_context),
    max_context = max(max_context, excluded.max_context),
""" + ", ".join(f"{count} = {count} + excluded.{count}" for count in ("responses", *COUNTS))

# A rewind is on the live path if the walk back from the last one reaches it.
_WALK_REWINDS = """
WITH RECURSIVE live (position) AS (
    SELECT max(position) FROM rewinds WHERE transcript_id = :id
    UNION
    SELECT (SELECT max(position) FROM rewinds WHERE transcript_id = :id AND position < r.target)
    FROM live JOIN rewinds AS r ON r.transcript_id = :id AND r.position = live.position
)
UPDATE rewinds SET on_live_path = position IN (SELECT position FROM live WHERE position IS NOT NULL)
WHERE transcript_id = :id
"""


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def insert(db: sqlite3.Connection, transcript_id: int, rows: Rows, is_again: bool) -> None:
    """Add rows to a transcript. With `is_again` its entries may be there already, and only what differs is written."""
    first_id, last_id = id_range(transcript_id)
    (_entries_again if is_again else _entries)(db, first_id, rows.entries)
    if is_again:
        # One at a time, since writing over a row may remove the long text that a later one needs.
        for text in rows.texts:
            if text.long_digest:
                db.execute(_MEND_LONG_TEXT, (text.long_digest, rows.long_texts[text.long_digest]))
            _texts_again(db, first_id, [text])
    else:
        db.executemany(_ADD_LONG_TEXT, rows.long_texts.items())
        _texts(db, first_id, rows.texts)
    _texts_again(db, first_id, rows.revised_texts)
    for text in rows.revised_texts:
        values = text_hash(text.text), len(text.text), first_id + text.id
        db.execute("UPDATE entries SET text_hash = ?, text_length = ? WHERE id = ?", values)
    _calls(db, first_id, rows.calls)
    for number in rows.undone_edits:
        db.execute("DELETE FROM call_edits WHERE call = ?", (first_id + number,))
    _edits(db, first_id, rows.edits)
    _relative_paths(db, first_id, rows.relative_paths)
    _commits(db, first_id, rows.facts.commits)
    _pull_requests(db, first_id, rows.facts.pull_requests)
    _external_outputs(db, first_id, rows.facts.external_outputs)
    if rows.facts.rewinds:
        _rewinds(db, first_id, rows.facts.rewinds)
        db.execute(_WALK_REWINDS, {"id": transcript_id})
    if rows.responses:
        # After the file's first, an earlier batch may have begun some of these responses.
        (_responses if rows.responses[0].id == 1 else _responses_again)(db, first_id, rows.responses)
        db.execute(_SUM_QUARTERS, (first_id + rows.responses[0].id, last_id))
    _limits(db, first_id, rows.facts.limits)
    _actions(db, first_id, rows.facts.actions)
    for number, detail in rows.facts.revised_actions.items():
        db.execute("UPDATE actions SET detail = ? WHERE id = ?", (detail, first_id + number))
    _checks(db, first_id, rows.facts.checks)
    _signals(db, first_id, rows.signals)


def delete(db: sqlite3.Connection, transcript_id: int, tables: dict[str, str], start: int = 0) -> None:
    """Remove a transcript's rows from these tables, or only those whose ids are from `start` on."""
    first_id, last_id = id_range(transcript_id)
    for table, column in tables.items():
        if column != "transcript_id":
            db.execute(f"DELETE FROM {table} WHERE {column} BETWEEN ? AND ?", (start or first_id, last_id))
        elif not start:
            db.execute(f"DELETE FROM {table} WHERE transcript_id = ?", (transcript_id,))


def delete_entries(db: sqlite3.Connection, entry_ids: list[int]) -> None:
    """Remove single entries, with all that is keyed by them."""
    for table, column in (ENTRIES | BY_ENTRY | {"pull_request_links": "entry_id"}).items():
        db.execute(f"DELETE FROM {table} WHERE {column} IN {LIST}", (listed(entry_ids),))


def delete_responses(db: sqlite3.Connection, entry_ids: list[int]) -> None:
    """Remove the responses of these entries. Flagging them first takes them out of the sums."""
    db.execute(f"UPDATE responses SET duplicate = 1 WHERE entry_id IN {LIST}", (listed(entry_ids),))
    db.execute(f"DELETE FROM responses WHERE entry_id IN {LIST}", (listed(entry_ids),))


def delete_orphans(db: sqlite3.Connection) -> None:
    """Remove the rows of transcripts that do not exist. Only damage or a person's own SQL leaves any."""
    for table, column in ALL.items():
        owner = column if column == "transcript_id" else f"{column} >> {ID_BITS}"
        db.execute(f"DELETE FROM {table} WHERE {owner} NOT IN (SELECT id FROM transcripts)")
    db.execute("DELETE FROM long_texts WHERE NOT EXISTS (SELECT 1 FROM entry_texts WHERE long_digest = digest)")
