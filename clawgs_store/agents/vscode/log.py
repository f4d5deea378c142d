"""Replaying VS Code's log of changes into the document that it describes."""

from contextlib import suppress
from typing import Any

from clawgs_store.agents.sqlite import unknown_schema
from clawgs_store.utils import jsonl

WHOLE, SET, PUSH, DELETE = range(4)


def load(data: bytes) -> Any:
    """Return the document that a log or a plain JSON file holds."""
    try:
        first = jsonl.load(data.partition(b"\n")[0])
    except jsonl.Malformed:
        return jsonl.load(data)
    if not isinstance(first, dict) or "kind" not in first:
        return jsonl.load(data)
    holder: dict[str, Any] = {"document": {}}
    for change in jsonl.load_lines(data):
        if change == jsonl.UNREADABLE:
            continue
        if change.get("kind") not in (WHOLE, SET, PUSH, DELETE):
            raise unknown_schema(f"a change of the kind {change.get('kind')!r}")
        # After a damaged line, a change can name a place that is not there.
        with suppress(LookupError, TypeError, AttributeError):
            _apply(holder, change)
    return holder.get("document")


def _apply(parent: Any, change: dict[str, Any]) -> None:
    path: list[Any] = ["document", *change.get("k", ())]
    key = path.pop()
    for step in path:
        parent = parent[step]
    if change["kind"] == PUSH:
        items = (parent.get(key) if isinstance(parent, dict) else parent[key]) or []
        del items[change.get("i", len(items)) :]
        items.extend(change.get("v") or ())
        parent[key] = items
    elif change["kind"] == DELETE and isinstance(parent, dict):
        del parent[key]
    else:
        parent[key] = change.get("v")
