"""A conversation, its map, and one event by itself.

The page holds a window of the conversation. All that grows with the session's length is in the map, which loads after.
"""

import json
from contextlib import suppress
from typing import NamedTuple, get_args
from urllib.parse import unquote

from clawgs_store.errors import UnknownEvent
from clawgs_store.reports.conversation import Conversation, Event, Page, View, version
from clawgs_store.search import engine, hits
from clawgs_store.search.words import Mode
from clawgs_store.web.steps import SAID_PREVIEW, WHOLE, step_id, steps_of
from clawgs_store.web.templating import render, session_url
from clawgs_store.web.visit import Moved, Visit

WINDOW, BEFORE_TARGET = 120, 10
# Characters of prompts and replies in a window. Markdown is most of a page's cost.
SAID_PER_WINDOW = 20_000
HITS_SHOWN, HIT_WIDTH = 20, 90


class Finding(NamedTuple):
    ids: list[int]
    place: int  # Of the current match in `ids`; -1 if the page is at none.
    hits: list[hits.Hit]  # Those near it.

    @property
    def words(self) -> list[str]:
        return sorted({text.lower() for hit in self.hits for text, is_match in hit.pieces if is_match})


def session(visit: Visit, prefix: str) -> str:
    history = visit.history
    conversation = history.conversation(unquote(prefix), view=visit.choice("view", get_args(View), "all"))
    asked, notes = None, []
    try:
        asked = _asked_event(visit, conversation)
    except UnknownEvent as error:
        notes.append(str(error))
    finding = _find(visit, conversation.session_id, asked["id"] if asked else None)
    if finding and finding.place >= 0:
        asked = history.event(finding.ids[finding.place])
    target = step_id(conversation, asked) if asked else None
    window = _window(visit, conversation, target)
    return render(
        "session.html",
        visit,
        session=conversation.session,
        origins=conversation.origins(),
        resume=history.resume_command(conversation.session_id),
        steps=steps_of(conversation, window.events, whole=target),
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


def _find(visit: Visit, session_id: str, at: int | None) -> Finding | None:
    """Find what a search would, and if that is nothing, any part of a word."""
    words = visit.args.get("find")
    if not words:
        return None
    mode: Mode = visit.choice("mode", ("words", "exact", "substring"), "words")
    ids = visit.history.find(session_id, words, mode=mode)
    if not ids and mode != "substring":
        mode = "substring"
        ids = visit.history.find(session_id, words, mode=mode)
    place = ids.index(at) if at in ids else 0 if ids and not at else -1
    near = ids[max(0, place - HITS_SHOWN // 4) :][:HITS_SHOWN]
    return Finding(
        ids, place, hits.read_hits(visit.history.db, engine.interpret(visit.history.db, words, mode), near, HIT_WIDTH)
    )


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
