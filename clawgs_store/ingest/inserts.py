"""The statements that put a transcript's rows in their tables."""

import sqlite3
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

from clawgs_store.utils.event_ids import ID_BITS

# One statement for this many rows takes a third less time than one for each.
GROUP = 48

# `?1` is the transcript's first id, and a row's values follow it. `OR FAIL` spares SQLite a journal for each statement.
STATEMENTS = {
    "entries": """INSERT OR FAIL INTO entries
        (id, transcript_id, position, event_type, subtype, timestamp, call, text_hash, text_length, uid, names_other)
        VALUES (?1 + ?, ?1 >> 28, ?, ?, nullif(?, ''), ?, ?1 + nullif(?, 0), ?, ?, ?, ?)""",
    "texts": "INSERT OR FAIL INTO texts VALUES (?1 + ?, nullif(?, ''), ?)",
    "revised_entries": "UPDATE entries SET text_hash = ?3, text_length = ?4 WHERE id = ?1 + ?2",
    "revised_texts": "UPDATE texts SET spaced = ?3, text = ?4 WHERE id = ?1 + ?2",
    "relative_paths": "INSERT OR IGNORE INTO relative_paths VALUES (?1 + ?, ?)",
    "calls": "INSERT OR REPLACE INTO calls VALUES (?1 + ?, ?, ?, ?, ?, ?, ?1 + ?, ?, ?, ?, ?)",
    "undone_edits": "DELETE FROM call_edits WHERE call = ?1 + ?",
    "call_edits": "INSERT OR IGNORE INTO call_edits VALUES (?1 + ?, ?)",
    "call_commits": "INSERT OR IGNORE INTO call_commits VALUES (?1 + ?, ?, ?)",
    "pull_request_links": "INSERT OR IGNORE INTO pull_request_links VALUES (?1 >> 28, ?, ?, ?, ?1 + ?)",
    "external_outputs": "INSERT INTO external_outputs VALUES (?1 + ?, ?)",
    "rewinds": "INSERT OR REPLACE INTO rewinds (transcript_id, position, target) VALUES (?1 >> 28, ?, ?)",
    # These three are apart because a statement that may fire a trigger is several times slower.
    "responses": """INSERT OR IGNORE INTO responses
        VALUES (?1 + ?, ?1 >> 28, ?1 + ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)""",
    "restated_responses": """UPDATE responses SET
            entry_id = coalesce(entry_id, ?1 + ?3),
            input_tokens = max(input_tokens, ?10),
            cache_read_tokens = max(cache_read_tokens, ?11),
            cache_write_tokens = max(cache_write_tokens, ?12),
            cache_write_1h_tokens = max(cache_write_1h_tokens, ?13),
            output_tokens = max(output_tokens, ?14)
        WHERE key = ?4 AND transcript_id = ?1 >> 28 AND id < ?1 + ?2""",
    "usage_quarters": """INSERT INTO usage_quarters
        SELECT transcript_id, quarter, coalesce(model, ''), coalesce(git_branch, ''), min(id), max(id), min(context),
            max(context), count(*), sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens),
            sum(min(cache_write_1h_tokens, cache_write_tokens)), sum(output_tokens)
        FROM responses WHERE id BETWEEN ?1 + ? AND ?1 + ? GROUP BY 2, 3, 4
        ON CONFLICT DO UPDATE SET
            last_id = excluded.last_id,
            min_context = min(min_context, excluded.min_context),
            max_context = max(max_context, excluded.max_context),
            responses = responses + excluded.responses,
            input_tokens = input_tokens + excluded.input_tokens,
            cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
            cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
            cache_write_1h_tokens = cache_write_1h_tokens + excluded.cache_write_1h_tokens,
            output_tokens = output_tokens + excluded.output_tokens""",
    "actions": "INSERT OR FAIL INTO actions VALUES (?1 + ?, ?, ?, ?, ?, ?)",
    "revised_actions": "UPDATE actions SET detail = ?3 WHERE id = ?1 + ?2",
    "checks": "INSERT OR REPLACE INTO checks VALUES (?1 >> 28, ?, ?, ?, ?)",
    "signals": "INSERT OR REPLACE INTO signals VALUES (?1 >> 28, ?, ?, ?, ?)",
}


def insert(db: sqlite3.Connection, name: str, transcript_id: int, rows: Sequence[tuple[Any, ...]]) -> None:
    base, grouped = transcript_id << ID_BITS, 0
    if len(rows) >= GROUP and (statement := _for_a_group(name)):
        grouped = len(rows) - len(rows) % GROUP
        groups = ((base, *chain.from_iterable(rows[start : start + GROUP])) for start in range(0, grouped, GROUP))
        db.executemany(statement, groups)
    db.executemany(STATEMENTS[name], ((base, *row) for row in rows[grouped:]))


@cache
def _for_a_group(name: str) -> str | None:
    head, keyword, row = STATEMENTS[name].partition("VALUES ")
    return head + keyword + ", ".join([row] * GROUP) if keyword else None
