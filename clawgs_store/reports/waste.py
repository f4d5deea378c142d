"""What lost caches, huge tool outputs and repeated failures cost.

Each query starts from a partial index whose condition it repeats, so none scans every response.
"""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from clawgs_store.reports.listing import Filters
from clawgs_store.reports.usage import UNNAMED, chosen_transcripts, read_cost, unpriced_notes
from clawgs_store.utils.event_ids import ID_BITS
from clawgs_store.utils.text import money, require_among

Row = dict[str, Any]


class Kind(NamedTuple):
    title: str
    rule: str
    advice: str


KINDS = {
    "lost_cache": Kind(
        "Lost caches",
        "A response paid again for over half of the context before it, and for over 10,000 tokens. "
        "The cost is what they took beyond the rate for reading the cache.",
        "After a long pause or to change models, start a fresh session, or compact before you leave.",
    ),
    "huge_output": Kind(
        "Huge tool outputs",
        "A tool's output had 20,000 characters and added 5,000 tokens or more to the context. "
        "The cost is sending them once, and reading them with each later response until a compaction.",
        "Have such commands print less, and read large files in parts or in a subagent.",
    ),
    "repeated_failure": Kind(
        "Repeated failures",
        "A command failed again, with no edit, prompt or success of its own in between. "
        "The cost is the response that read the failure.",
        "Put the command that works in the project's instructions.",
    ),
}
AFTER_A_PAUSE = "after a pause"

# What a token of `r` cost on average if it was not read from the cache.
_UNCACHED_RATE = """((
    r.input_tokens * r.input_rate + (r.cache_write_tokens - r.long_writes) * r.cache_write_rate
    + r.long_writes * r.long_write_rate
) / max(r.input_tokens + r.cache_write_tokens, 1))"""
_TRANSCRIPT = f"(e.id >> {ID_BITS})"
_FIRST_ID, _LAST_ID = f"({_TRANSCRIPT} << {ID_BITS})", f"(e.id | {(1 << ID_BITS) - 1})"
# The response that first read the entry `e`.
_NEXT_RESPONSE = f"SELECT id FROM responses WHERE entry_id > e.id AND entry_id <= {_LAST_ID} ORDER BY entry_id LIMIT 1"
_IS_CHOSEN = "e.timestamp >= ? AND e.timestamp < ? AND NOT e.duplicate AND {chosen}"

# Each gives the columns of `found`, below.
_QUERIES = {
    # A response with no event, such as an advisor's, is no part of the conversation. A context that shrank by a tenth
    # was compacted or rewound.
    "lost_cache": f"""
SELECT e.entry_id, e.timestamp, e.model, min(e.context, last.context) - e.cache_read_tokens AS tokens,
    (min(e.context, last.context) - e.cache_read_tokens) * ({_UNCACHED_RATE} - r.cache_read_rate) / 1e6,
    CASE
        WHEN (julianday(e.timestamp) - julianday(last.timestamp)) * 1440
            > iif(e.cache_write_1h_tokens OR last.cache_write_1h_tokens, 60, 5) THEN '{AFTER_A_PAUSE}'
        WHEN e.model != last.model THEN 'after a change of model'
        ELSE 'cause unknown'
    END
FROM responses AS e
CROSS JOIN responses AS last ON last.id = (
    SELECT id FROM responses WHERE id < e.id AND id > {_FIRST_ID} AND +entry_id IS NOT NULL ORDER BY id DESC LIMIT 1
)
CROSS JOIN response_rates AS r ON r.id = e.id
WHERE e.input_tokens + e.cache_write_tokens > max(e.cache_read_tokens, 10000) AND {_IS_CHOSEN}
    AND +e.entry_id IS NOT NULL AND last.cache_read_tokens + last.cache_write_tokens > 0
    AND e.context >= 0.9 * last.context AND tokens > max(last.context / 2, 10000)""",
    # The model may have been shown less than was stored, so the growth of the context caps the estimate.
    # Each output counts responses only as far as the next one, and a window carries the rest back, or a long session
    # would take time with the square of its length.
    "huge_output": f"""
WITH outputs AS MATERIALIZED (
    SELECT e.id, e.timestamp, next.id AS response, next.entry_id AS first_read,
        min(e.text_length / 4, next.context - (
            SELECT context FROM responses WHERE entry_id < e.id AND entry_id > {_FIRST_ID}
            ORDER BY entry_id DESC LIMIT 1
        )) AS tokens,
        coalesce((
            SELECT min(id) FROM entries WHERE id > e.id AND id <= {_LAST_ID}
                AND subtype = 'compaction' AND NOT duplicate
        ), {_LAST_ID}) AS dropped
    FROM entries AS e CROSS JOIN responses AS next ON next.id = ({_NEXT_RESPONSE})
    WHERE e.text_length >= 20000 AND e.event_type = 'tool_result' AND {_IS_CHOSEN}
        AND NOT EXISTS (SELECT 1 FROM external_outputs WHERE entry_id = e.id)
), stretches AS MATERIALIZED (
    SELECT *, min(dropped, coalesce(lead(first_read) OVER (PARTITION BY dropped ORDER BY id) + 1, dropped)) AS until
    FROM outputs WHERE tokens >= 5000
), reread AS MATERIALIZED (
    SELECT *, sum((SELECT count(*) FROM responses WHERE entry_id > e.first_read AND entry_id < e.until))
        OVER (PARTITION BY dropped ORDER BY id DESC) AS later_reads
    FROM stretches AS e
)
SELECT e.id, e.timestamp, r.model, e.tokens,
    e.tokens * ({_UNCACHED_RATE} + r.cache_read_rate * e.later_reads) / 1e6, NULL
FROM reread AS e CROSS JOIN response_rates AS r ON r.id = e.response""",
    "repeated_failure": f"""
WITH failures AS MATERIALIZED (
    SELECT id, result_id, command, lag(id) OVER (PARTITION BY id >> {ID_BITS}, command ORDER BY id) AS last
    FROM calls WHERE outcome = 'failed' AND command IS NOT NULL
)
SELECT f.id, e.timestamp, r.model,
    r.input_tokens + r.cache_read_tokens + r.cache_write_tokens + r.output_tokens,
    r.input_usd + r.cache_read_usd + r.cache_write_usd + r.output_usd, NULL
FROM failures AS f
CROSS JOIN entries AS e ON e.id = f.result_id
CROSS JOIN response_costs AS r ON r.id = ({_NEXT_RESPONSE})
WHERE f.last AND {_IS_CHOSEN}
    AND NOT EXISTS (
        SELECT 1 FROM calls
        WHERE id > f.last AND id < f.id AND outcome = 'ok' AND (kind = 'edit' OR command = f.command)
    )
    AND NOT EXISTS (
        SELECT 1 FROM entries WHERE id > f.last AND id < f.id AND event_type = 'user_message' AND NOT duplicate
    )""",
}
# Each row has the sums of all that was found, and then one of the most expensive findings, if there is any.
_REPORT = f"""
WITH found (event_id, timestamp, model, tokens, cost_usd, cause) AS MATERIALIZED ({{query}})
SELECT sums.*, t.session_id, s.title, event_id, timestamp, model, tokens, cost_usd, coalesce(cause, (
    SELECT substr(coalesce(command, tool_name || coalesce(' ' || file_path, '')), 1, 200) FROM calls
    WHERE id = (SELECT coalesce(call, id) FROM entries WHERE id = event_id)
))
FROM (
    SELECT count(*), coalesce(sum(tokens), 0), iif(count(*), sum(cost_usd), 0),
        total(cost_usd) FILTER (WHERE cause = '{AFTER_A_PAUSE}'),
        json_group_array(DISTINCT coalesce(model, '{UNNAMED}')) FILTER (WHERE cost_usd IS NULL)
    FROM found
) AS sums
LEFT JOIN (SELECT * FROM found ORDER BY cost_usd DESC, event_id LIMIT ?)
LEFT JOIN transcripts AS t ON t.id = event_id >> {ID_BITS} LEFT JOIN sessions AS s USING (session_id)
ORDER BY cost_usd DESC, event_id"""
_SUMS = ("count", "tokens", "cost_usd", "after_a_pause_usd", "unpriced_models")
_FINDING = ("session_id", "title", "event_id", "timestamp", "model", "tokens", "cost_usd", "detail")


class Waste:
    """What was found of each kind. `spent` has the `cost_usd` of all the same usage."""

    def __init__(self, found: dict[str, list[sqlite3.Row]], spent: Row) -> None:
        self._found, self.spent = found, spent
        self.notes = unpriced_notes(spent["unpriced_models"])

    def findings(self, kind: str | None = None) -> list[Row]:
        """List the events of one kind, or of each kind in turn, with the most expensive first."""
        return [
            {"kind": name} | dict(zip(_FINDING, row[len(_SUMS) :], strict=True))
            for name in ([require_among("kind", kind, KINDS)] if kind else KINDS)
            for row in self._found[name]
            if row["event_id"]
        ]

    def totals(self) -> list[Row]:
        """Sum each kind. Dollars leave out the `unpriced_models`, and are None if no finding has a price."""
        return [{"kind": kind, **KINDS[kind]._asdict(), **self._summed(kind)} for kind in KINDS]

    def _summed(self, kind: str) -> Row:
        sums = dict(zip(_SUMS, self._found[kind][0], strict=False))
        usd, spent = sums["cost_usd"], self.spent["cost_usd"]
        share = usd / spent if usd is not None and spent else None
        return sums | {"share": share, "unpriced_models": sorted(json.loads(sums["unpriced_models"]))}


def read_waste(db: sqlite3.Connection, second: sqlite3.Connection, filters: Filters, limit: int | None = None) -> Waste:
    """Sum the waste that passes the filters, and keep `limit` findings of each kind. Times apply to each event.

    Lost caches take as long as all the rest, so a `second` connection finds them meanwhile.
    """
    chosen, values = chosen_transcripts(db, filters, _TRANSCRIPT)
    parameters = [filters.since or "", filters.until or "9999", *values, -1 if limit is None else limit]

    def find(db: sqlite3.Connection, kind: str) -> list[sqlite3.Row]:
        return db.execute(_REPORT.format(query=_QUERIES[kind].format(chosen=chosen)), parameters).fetchall()

    with ThreadPoolExecutor() as pool:
        lost = pool.submit(find, second, "lost_cache")
        found = {kind: find(db, kind) for kind in ("huge_output", "repeated_failure")}
        spent = read_cost(db, filters)
        return Waste(found | {"lost_cache": lost.result()}, spent)


def share_in_words(total: Row) -> str:
    """Say what part of the cost a kind of waste was."""
    if not total["share"]:
        return ""
    paused = total["after_a_pause_usd"]
    share = f"{total['share']:.1%}" if total["share"] >= 0.001 else "Under 0.1%"
    return f"{share} of the cost" + (f"; {money(paused)} of it {AFTER_A_PAUSE}" if paused else "")
