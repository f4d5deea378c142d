"""Facts as rows. This is most of the work of a write, and it is done before the lock is taken."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any
from zlib import crc32

from msgspec import Struct
from msgspec.structs import astuple

from clawgs_store.facts import About, Call, Facts, Response, Tokens
from clawgs_store.search.searchable import cleaned, spaced

# A count beyond any real response, and low enough that no sum overflows.
MAX_TOKENS = 2**36


class Rows(Struct):
    about: About
    tables: dict[str, list[tuple[Any, ...]]]  # Keyed as `inserts.STATEMENTS` is.


def rows_of(facts: Facts, snapshot_only: bool = False) -> Rows:
    tables: dict[str, list[tuple[Any, ...]]] = {} if snapshot_only else _history(facts)
    tables["actions"] = list(map(astuple, facts.actions))
    tables["revised_actions"] = list(facts.revised_actions.items())
    tables["checks"] = list(map(astuple, facts.checks))
    tables["signals"] = [(kind, *astuple(signal)) for kind, signal in facts.signals.items()]
    return Rows(facts.about, {name: rows for name, rows in tables.items() if rows})


def _history(facts: Facts) -> dict[str, list[tuple[Any, ...]]]:
    entries, texts = [], []
    for e in facts.events:
        text = cleaned(e.text)
        # The sqlite3 module binds None and bool several times slower than text and integers.
        entries.append(
            (
                e.number,
                e.position,
                e.type,
                e.subtype or "",
                e.timestamp,
                e.call or 0,
                _text_hash(text),
                len(text),
                _hash(e.uid),
                +e.names_other,
            )
        )
        texts.append((e.number, spaced(text) or "", text))
    revised = [(number, cleaned(text)) for number, text in facts.revised.items()]
    calls = facts.calls.values()
    edits = [call for call in calls if call.kind == "edit"]
    return {
        "entries": entries,
        "texts": texts,
        "revised_entries": [(number, _text_hash(text), len(text)) for number, text in revised],
        "revised_texts": [(number, spaced(text), text) for number, text in revised],
        "relative_paths": _relative_paths(calls) if facts.about.folder else [],
        "calls": [
            (
                c.number,
                c.call_id,
                c.tool_name,
                c.kind,
                c.paths[0] if c.paths else None,
                c.parent_call_id,
                c.result,
                c.outcome,
                +c.is_error,
                c.duration_ms,
                c.command,
            )
            for c in calls
        ],
        "undone_edits": [(call.number,) for call in edits if call.outcome not in ("ok", "unknown")],
        "call_edits": [(call.number, path) for call in edits if call.outcome == "ok" for path in call.paths],
        "call_commits": list(map(astuple, facts.commits)),
        "pull_request_links": list(map(astuple, facts.pull_requests)),
        "external_outputs": list(map(astuple, facts.external_outputs)),
        "rewinds": list(map(astuple, facts.rewinds)),
        **_responses(facts.responses),
    }


def _relative_paths(calls: Iterable[Call]) -> list[tuple[Any, ...]]:
    return [(call.number, call.paths[0]) for call in calls if call.paths and not call.paths[0].startswith("/")]


def _text_hash(text: str) -> int:
    return crc32(text[:500].encode(), len(text))


def _responses(statements: list[Response]) -> dict[str, list[tuple[Any, ...]]]:
    """One row for each response. Unless these are the file's first, an earlier batch may have begun some of them."""
    merged: dict[str, Response] = {}
    for new in statements:
        if (first := merged.setdefault(new.key, new)) is not new:
            first.event = first.event or new.event
            if first.tokens != new.tokens:
                first.tokens = Tokens(*map(max, astuple(first.tokens), astuple(new.tokens)))
    if not (rows := list(map(_response, merged.values()))):
        return {}
    lowest, highest = rows[0][0], rows[-1][0]
    return {"responses": rows, "restated_responses": rows if lowest > 1 else [], "usage_quarters": [(lowest, highest)]}


def _response(r: Response) -> tuple[Any, ...]:
    counts = astuple(r.tokens)
    if max(counts) > MAX_TOKENS:
        counts = tuple(min(count, MAX_TOKENS) for count in counts)
    return (r.number, r.event, _hash(r.key), r.position, +r.names_other, r.timestamp, r.model, r.git_branch, *counts)


def _hash(key: str) -> int:
    return int.from_bytes(blake2b(key.encode(), digest_size=8).digest()) >> 1
