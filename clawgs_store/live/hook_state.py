"""The latest hook events of each session, one small file each. Hooks load this, so it imports nothing slow.

A hook only keeps its event. What events mean differs by agent, and is worked out when they are read, in `hooked`.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
from contextlib import suppress

from clawgs_store.system.folders import state_folder
from clawgs_store.system.processes import pid_namespace

TYPE_CHECKING = False  # importing `typing` for it would slow every hook
if TYPE_CHECKING:
    from typing import Any

    Fields = dict[str, Any]

# Ids, paths and codes. Never add a field that holds what someone wrote.
SESSION_FIELDS = ("session_id", "transcript_path", "cwd")
EVENT_FIELDS = ("hook_event_name", "agent_id", "tool_name", "notification_type", "source")
MAX_FIELD_LENGTH = 4096
# Of a call that waits for the person, the first of these is kept until the call has run. An agent may write the call
# nowhere else until then.
REQUEST_EVENTS = ("PermissionRequest", "Notification")
DETAIL_FIELDS = ("command", "file_path", "filePath", "notebook_path", "url", "pattern", "query", "question")
MAX_DETAIL_LENGTH = 300
MAX_EVENTS = 64
SAVED_FIELDS = {*SESSION_FIELDS, "pid", "pid_namespace", "pane", "heard_at"}


def folder() -> str:
    return os.path.join(state_folder(), "hooks")


def record(payload: Fields, pid: int, pane: str | None, now: float) -> None:
    """Add the allowed fields of a hook's payload to its session's file. A payload that names no session is dropped."""
    about, event = _texts(payload, SESSION_FIELDS), _texts(payload, EVENT_FIELDS)
    # The id becomes a file name.
    if "hook_event_name" not in event or not re.fullmatch(r"[\w-]{1,128}", about.get("session_id", ""), re.ASCII):
        return
    if isinstance(tasks := payload.get("background_tasks"), list):
        event["background_tasks"] = sorted({_texts(task, ["type"]).get("type", "") for task in tasks})
    if event["hook_event_name"] == "Notification":
        event["tool_name"] = _texts(payload.get("details"), ["type"]).get("type")
    detail = _detail(payload.get("tool_input") or payload.get("details"))
    is_request = event["hook_event_name"] in REQUEST_EVENTS
    event |= {"at": now, "has_detail": bool(detail), "detail": detail if is_request else None}

    os.makedirs(folder(), mode=0o700, exist_ok=True)
    path, lock = _path(about["session_id"]), os.open(folder(), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)  # hooks run side by side
        session = _load(path)
        if not session or session["pid"] != pid:
            session = dict.fromkeys(SESSION_FIELDS) | about | {"pid": pid, "pid_namespace": pid_namespace()}
        if "agent_id" not in event:
            session["transcript_path"] = about.get("transcript_path")
        kept = [old for old in session.get("events", []) if not _is_outdated(old, event, detail)]
        session |= {"events": [*kept, event][-MAX_EVENTS:], "pane": pane, "heard_at": now}
        with open(os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write(json.dumps(session))
        os.replace(f"{path}.new", path)
    finally:
        os.close(lock)


def sessions() -> list[Fields]:
    """Return every session that hooks have told of and that has not been cleared away."""
    try:
        names = os.listdir(folder())
    except OSError:
        return []
    return [session for name in names if name.endswith(".json") and (session := _load(os.path.join(folder(), name)))]


def remove(session: Fields) -> None:
    """Clear a session away, unless a hook has told of it since, as when it is resumed."""
    path = _path(session["session_id"])
    with suppress(FileNotFoundError):
        if _load(path) == session:
            os.unlink(path)


def _texts(fields: object, names: Any) -> Fields:
    """Return those of the named fields that are text, in a form that SQLite can hold."""
    found = {name: fields.get(name) for name in names} if isinstance(fields, dict) else {}
    texts = {name: value[:MAX_FIELD_LENGTH] for name, value in found.items() if isinstance(value, str)}
    return {name: text.encode(errors="replace").decode() for name, text in texts.items()}


def _detail(call: object) -> str | None:
    match call:
        case {"questions": [first, *_]}:
            call = first
    return next((text[:MAX_DETAIL_LENGTH] for text in _texts(call, DETAIL_FIELDS).values()), None)


def _is_outdated(old: Fields, new: Fields, detail: str | None) -> bool:
    """Return whether a new event replaces an old one: a request gives way to its result, any other to its like."""
    same_in = ("agent_id",) if old["detail"] else EVENT_FIELDS
    return old["detail"] in (None, detail) and all(old.get(name) == new.get(name) for name in same_in)


def _path(session_id: str) -> str:
    return os.path.join(folder(), f"{session_id}.json")


def _load(path: str) -> Fields | None:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        session = json.load(file)
        if isinstance(session, dict) and session.keys() >= SAVED_FIELDS:
            return session
    return None
