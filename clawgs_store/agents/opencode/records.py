"""Cutting OpenCode's rows, which change in place as a reply streams, into records that seldom change.

A record has a `type`, a `time`, the `message` that it belongs to, and OpenCode's own JSON as `data`. A text, a call, a
result and a response's usage are separate records, each given once it is complete, so a turn only appends. Their keys
are the same in 1.x and 2.x, so a session that 2.x takes over is not read twice.
"""

from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from clawgs_store.utils.jsonl import member

Json = dict[str, Any]
Keyed = tuple[str, Json]

HEADER_FIELDS = ("id", "parent_id", "fork_session_id", "directory", "title", "version", "time_created")
# 1.x writes a `!` command as a user message with this text, and a response that calls the shell.
TYPED_COMMAND = "The following tool was executed by the user"


def header(session: Json) -> Keyed:
    """Make a session's first record. Its totals and its share link are left out."""
    data = {name: session.get(name) for name in HEADER_FIELDS} | {"revert": member(session, "revert", "messageID")}
    return "session", {"type": "session", "time": session.get("time_created"), "data": data}


def whole(key: str, kind: Any, data: Json) -> Keyed:
    """Make one record of a whole message."""
    created = member(data, "time", "created")
    return key, {"type": kind, "time": created, "message": {"id": key, "created": created}, "data": data}


def records_v1(messages: list[tuple[str, Json, list[Json]]]) -> Iterator[Keyed]:
    """Cut the messages of 1.x, each given as its id, its data and its parts."""
    commands = {
        key for key, _, parts in messages for p in parts if p.get("synthetic") and p.get("text") == TYPED_COMMAND
    }
    for key, data, parts in messages:
        if data.get("role") == "assistant":
            marks = {"summary": data.get("summary") is True, "typed": str(data.get("parentID")) in commands}
            yield from _response(key, data, parts, marks, is_last=key == messages[-1][0])
        elif parts and key not in commands:
            # Its `summary` is the turn's diff, which is rewritten after each step.
            yield whole(key, data.get("role") or data.get("type"), _without(data, "summary") | {"parts": parts})


def records_v2(messages: list[tuple[str, str, Json]]) -> Iterator[Keyed]:
    """Cut the messages of 2.x, each given as its id, its type and its data."""
    for key, kind, data in messages:
        is_last = key == messages[-1][0]
        if data.get("type") == "unreadable":
            yield whole(f"{key}/unreadable", "unreadable", data)
        elif kind == "assistant":
            parts = [part for part in data.get("content") or () if isinstance(part, dict)]
            yield from _response(key, _without(data, "content"), parts, {}, is_last)
        elif not (is_last and data.get("status") == "running"):
            yield whole(key, kind, data)


def _response(key: str, data: Json, parts: list[Json], marks: Json, is_last: bool) -> Iterator[Keyed]:
    """Cut one response. Its pieces are in order of time, which is the order in which a live import meets them."""
    created, completed = member(data, "time", "created"), member(data, "time", "completed")
    message = {"id": key, "created": created} | {name: True for name, is_set in marks.items() if is_set}
    is_streaming = is_last and not completed
    pieces: list[tuple[int, str, Any, Json]] = []  # Each one's time, name, type and data.
    seen: Counter[str] = Counter()
    time = _first_time(created) or 0
    for part in parts:
        kind, state = part.get("type"), part.get("state")
        label = str(part.get("callID") or part.get("id") or kind)
        seen[label] += 1
        name, start, end = f"{label}/{seen[label]}", *_span(part)
        time = max(time, start or 0)
        if kind == "tool" and isinstance(state, dict):
            if is_streaming and state.get("status") in ("pending", "streaming"):
                continue
            call = {"id": label, "name": part.get("tool") or part.get("name")}
            pieces.append((time, name, "call", call | {"input": state.get("input")}))
            if state.get("status") in ("completed", "error"):
                pieces.append(
                    (max(time, end or 0), f"{name}/result", "result", call | _without(state, "input", "time"))
                )
        elif kind in ("text", "reasoning"):
            if not is_streaming or end or part is not parts[-1]:
                pieces.append((time, name, kind, part))
        elif kind not in ("step-start", "step-finish"):  # These repeat the message.
            # Such a part has no time, and is written once the calls before it have ended.
            pieces.append((max([time, *map(itemgetter(0), pieces)]), name, kind, part))
    for time, name, kind, piece in sorted(pieces, key=itemgetter(0)):
        yield f"{key}/{name}", {"type": kind, "time": time, "message": message, "data": piece}
    if not is_streaming:
        yield key, {"type": "response", "time": completed, "message": message, "data": data}


def _span(part: Json) -> tuple[int | None, int | None]:
    """Return when a part started and ended, by the names of either generation."""
    times = member(part, "state", "time") or part.get("time")
    start, ran, created, end, completed = (
        member(times, name) for name in ("start", "ran", "created", "end", "completed")
    )
    return _first_time(start, ran, created), _first_time(end, completed)


def _first_time(*values: Any) -> int | None:
    return next((value for value in values if isinstance(value, int)), None)


def _without(data: Json, *keys: str) -> Json:
    return {key: value for key, value in data.items() if key not in keys}
