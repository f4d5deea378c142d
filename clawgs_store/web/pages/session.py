"""A conversation, its map, and one event by itself.

The page holds a window of the conversation. All that grows with the session's length is in the map, which loads after.
"""

import json
from contextlib import suppress
from typing import get_args
from urllib.parse import unquote

from clawgs_store.errors import UnknownEvent
from clawgs_store.reports.conversation import Conversation, Event, Page, View, version
from clawgs_store.web.finding import find
from clawgs_store.web.steps import SAID_PREVIEW, WHOLE, step_id, steps_of
from clawgs_store.web.templating import render, session_url
from clawgs_store.web.visit import Moved, Visit

WINDOW, BEFORE_TARGET = 120, 10
# Characters of prompts and replies in a window. Markdown is most of a page's cost.
SAID_PER_WINDOW = 20_000


def session(visit: Visit, prefix: str) -> str:
    history = visit.history
    conversation = history.conversation(unquote(prefix), view=visit.choice("view", get_args(View), "all"))
    asked, notes = None, []
    try:
        asked = _asked_event(visit, conversation)
    except UnknownEvent as error:
        notes.append(str(error))
    finding = find(visit, conversation, asked["id"] if asked else None)
    if finding and finding.at:
        asked = history.event(finding.at)
    target = step_id(conversation, asked) if asked else None
    window = _window(visit, conversation, target)
    return render(
        "session.html",
        visit,
        session=conversation.session,
        origins=conversation.origins(),
        resume=history.resume_command(conversation.session_id),
        steps=steps_of(
            conversation, window.events, whole=target, found=finding.at if finding and finding.is_at_hit else None
        ),
        window=window,
        view=conversation.view,
        target=target,
        notes=notes,
        finding=finding,
        stamp=version(history.db, conversation.session_id),
    )


def session_map(visit: Visit, prefix: str) -> str:
    conversation = visit.history.conversation(unquote(prefix))
    children = [each for each in conversation.subagents() if each["parent_session_id"] == conversation.session_id]
    return render(
        "map.html",
        visit,
        session=conversation.session,
        outline=conversation.outline(),
        usage=visit.history.usage(session=conversation.session_id, by_day=False).total(),
        files=conversation.files(),
        related=children + [fork | {"kind": "fork"} for fork in conversation.forks()],
    )


def start_of(visit: Visit, prefix: str, other: str) -> str:
    """Lead to the place in a session where a subagent or a fork of it began."""
    conversation = visit.history.conversation(unquote(prefix))
    at = conversation.start_of(visit.history.conversation(unquote(other)).session)
    raise Moved(session_url(conversation.session_id, at=at))


def event(visit: Visit, number: str) -> str:
    asked = visit.history.event(int(number))
    conversation = visit.history.conversation(asked["session_id"])
    shown = step_id(conversation, asked)
    (step,) = steps_of(conversation, conversation.by_id([shown]), whole=shown)
    sources = {id: _indented(visit.history.source(id)) for id in (shown, step.event["result_event_id"]) if id}
    return render("event.html", visit, session=conversation.session, step=step, sources=sources)


def _asked_event(visit: Visit, conversation: Conversation) -> Event | None:
    """Get the event that the address points at. A subagent's is shown in the subagent."""
    event_id = visit.number("at")
    if not event_id:
        return None
    event = visit.history.event(event_id)
    if event["session_id"] == conversation.session_id:
        return event
    if any(event["session_id"] == each["session_id"] for each in conversation.subagents()):
        raise Moved(session_url(event["session_id"], **visit.args))
    raise UnknownEvent(f"event {event_id} is not in this session.")


def _window(visit: Visit, conversation: Conversation, target: int | None) -> Page:
    """Read the events to show. Long messages make a short window."""
    if not target and (visit.number("to") or "last" in visit.args):
        events, earlier, later = conversation.last_page(visit.number("to"), WINDOW)
        first = len(events) - _fitting(events[::-1], 0)
        return Page(events[first:], events[first - 1]["id"] if first else earlier, later)
    before = 0 if not target else BEFORE_TARGET if conversation.view == "all" else 1
    events, earlier, later = conversation.page(target or visit.number("from"), WINDOW, before)
    count = _fitting(events, before)
    return Page(events[:count], earlier, events[count]["id"] if count < len(events) else later)


def _fitting(events: list[Event], before: int) -> int:
    """Count the first events that fit a window. The one at `before` always does."""
    said = 0
    for count, event in enumerate(events):
        if said > SAID_PER_WINDOW and count > before:
            return count
        if event["event_type"] in ("user_message", "assistant_message"):
            said += min(len(event["text"]), SAID_PREVIEW)
    return len(events)


def _indented(record: str) -> str:
    with suppress(ValueError, RecursionError):
        # JSON can spell half a surrogate pair, which UTF-8 cannot.
        record = json.dumps(json.loads(record), indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return record if len(record) <= WHOLE else record[:WHOLE] + "…"
