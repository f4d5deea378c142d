"""A conversation, its map, and one event by itself.

The page holds a window of the conversation. All that grows with the session's length is in the map, which loads after.
"""

import json
import shlex
from contextlib import suppress
from typing import Any, NamedTuple, get_args
from urllib.parse import unquote

from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import Store
from clawgs_store.maintenance.resume import Resumption
from clawgs_store.reports import conversation, listing
from clawgs_store.reports.conversation import Page, UnknownEvent, View
from clawgs_store.reports.functions import source_record
from clawgs_store.reports.listing import Filters, Session
from clawgs_store.reports.session_ids import resolve
from clawgs_store.reports.usage import read_usage
from clawgs_store.search import engine, hits
from clawgs_store.search.words import Mode, Query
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
    db, about = visit.db, _session(visit.db, prefix)
    view: View = visit.choice("view", get_args(View), "all")
    session_id, asked = about["session_id"], visit.number("at")
    at = _own_event(visit, session_id, asked)
    finding = _find(visit, session_id, at)
    if finding and finding.place >= 0:
        at = finding.ids[finding.place]
    target = at and step_id(db, at)
    window = _window(visit, session_id, view, target)
    return render(
        "session.html",
        visit,
        session=about,
        origins=listing.sessions_by_id(db, filter(None, (about["parent_session_id"], about["forked_from"]))),
        resume=_resume_command(db, about),
        steps=steps_of(db, about, window.events, whole=target),
        window=window,
        view=view,
        target=target,
        is_lost=asked and not at,
        finding=finding,
        stamp=conversation.event_count(db, session_id),
    )


def session_map(visit: Visit, prefix: str) -> str:
    db, about = visit.db, _session(visit.db, prefix)
    session_id = about["session_id"]
    files = db.execute(
        """SELECT relative_path, file_path, count(*) AS edits, min(event_id) AS event_id FROM file_edits
        WHERE session_id = ? GROUP BY 1 ORDER BY 1""",
        (session_id,),
    ).fetchall()
    related = db.execute(
        """SELECT session_id, title, iif(parent_session_id = ?1, kind, 'fork') AS kind FROM sessions
        WHERE parent_session_id = ?1 OR forked_from = ?1 ORDER BY started_at""",
        (session_id,),
    ).fetchall()
    return render(
        "map.html",
        visit,
        session=about,
        outline=conversation.outline(db, session_id),
        usage=read_usage(db, Filters(session_id=session_id), by_day=False).total(),
        files=files,
        related=related,
    )


def event(visit: Visit, number: str) -> str:
    db = visit.db
    about = _session(db, conversation.session_of(db, int(number)))
    shown = step_id(db, int(number))
    (step,) = steps_of(db, about, conversation.events_by_id(db, [shown]), whole=shown)
    ids = dict.fromkeys(filter(None, (shown, step.event["result_event_id"])))
    return render("event.html", visit, session=about, step=step, sources={id: _source(db, id) for id in ids})


def _session(db: Store, prefix: str) -> Session:
    session_id = resolve(db, unquote(prefix))
    return listing.sessions_by_id(db, [session_id])[session_id]


def _own_event(visit: Visit, session_id: str, event_id: int | None) -> int | None:
    """The event, if it is still this session's. One of a subagent's is shown in the subagent."""
    with suppress(UnknownEvent):
        owner = event_id and conversation.session_of(visit.db, event_id)
        if owner == session_id:
            return event_id
        if owner and owner in listing.family(visit.db, session_id):
            raise Moved(session_url(owner, **visit.args))
    return None


def _find(visit: Visit, session_id: str, at: int | None) -> Finding | None:
    """Whole words if there are any, since the index has those, and otherwise any part of a word."""
    if not (words := visit.args.get("find")):
        return None
    mode: Mode = "substring" if visit.args.get("mode") == "substring" else "words"
    if not (ids := engine.find(visit.db, session_id, words, mode=mode)) and mode == "words":
        ids = engine.find(visit.db, session_id, words, mode=(mode := "substring"))
    place = ids.index(at) if at in ids else 0 if ids and not at else -1
    near = ids[max(0, place - HITS_SHOWN // 4) :][:HITS_SHOWN]
    return Finding(ids, place, hits.read_hits(visit.db, Query(words, mode), near, HIT_WIDTH))


def _window(visit: Visit, session_id: str, view: View, target: int | None) -> Page:
    place: dict[str, Any] = {"start": visit.number("from"), "end": visit.number("to"), "last": "last" in visit.args}
    if target:
        place = {"around": target, "before": BEFORE_TARGET if view == "all" else 1}
    page = conversation.page(visit.db, session_id, view=view, limit=WINDOW, **place)
    is_backward = bool(place.get("end") or place.get("last"))
    events, said = page.events[:: -1 if is_backward else 1], 0
    for count, each in enumerate(events):
        if said > SAID_PER_WINDOW and count > place.get("before", 0):
            if is_backward:
                return Page(page.events[-count:], each["id"], page.later)
            return Page(events[:count], page.earlier, each["id"])
        if each["event_type"] in ("user_message", "assistant_message"):
            said += min(len(each["text"]), SAID_PREVIEW)
    return page


def _resume_command(db: Store, about: Session) -> str | None:
    session_id = about["session_id"]
    if about["kind"] != "main":
        return None
    row = db.execute(
        "SELECT root, path FROM latest_transcripts WHERE session_id = ? AND store_id = (SELECT id FROM store)",
        (session_id,),
    ).fetchone()
    if about["source_missing"] or not row or session_id.startswith("-"):
        # Ours restores the file first, and refuses an id that the agent would take for an option.
        return shlex.join(["clawgs", "resume", "--", session_id])
    agent, (root, path) = AGENTS[about["agent"]], row
    commands = [*agent.commands_before_resume(session_id, path), agent.resume_command(session_id, f"{root}/{path}")]
    return Resumption(session_id, about["cwd"], commands, []).as_shell()


def _source(db: Store, event_id: int) -> str:
    record = source_record(db, event_id) or ""
    with suppress(ValueError, RecursionError):
        # JSON can spell half a surrogate pair, which UTF-8 cannot.
        record = json.dumps(json.loads(record), indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return record if len(record) <= WHOLE else record[:WHOLE] + "…"
