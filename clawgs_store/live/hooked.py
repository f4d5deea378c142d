"""What hooks have told of each session: its state, and that it has ended and should be stored."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from clawgs_store.agents import AGENTS
from clawgs_store.agents.hooks import Hooks, Meaning
from clawgs_store.agents.live import Request, Running, State
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from clawgs_store.live import hook_state
from clawgs_store.sources.locations import agents_sources, enclosing_root
from clawgs_store.sources.roots import Source
from clawgs_store.system import processes

Fields = dict[str, Any]

TURN_STATES: dict[Meaning | None, State] = {"idle": "idle", "busy": "busy", "delegating": "busy"}
# An agent may write its last lines after the hook. After a command such as `/clear`, it does not exit at all.
EXIT_WAIT_SECONDS = 3


def running(roots: Mapping[str, Sequence[str]]) -> list[Running]:
    """Return the live sessions under some agents' roots that hooks have told of, the last to be heard of last."""
    known = [Source(agent, os.path.realpath(root)) for agent in roots for root in roots[agent]]
    found = []
    for session in sorted(hook_state.sessions(), key=lambda session: session["heard_at"]):
        source = _source(session, known)
        if source and Source(source.agent, source.root) in known and (one := _running(session, source.agent)):
            found.append(one)
    return found


def store_ended_sessions(db_path: str | None) -> None:
    """Import each session that has ended. One that was killed, which fires no hook, is stored along with the next."""
    ended: list[Fields] = []
    sources: list[Source] = []
    for session in hook_state.sessions():
        source = _source(session, agents_sources(os.environ))
        if source and not _running(session, source.agent):
            ended.append(session)
            sources += _session_files(source, session["session_id"])
        # One under a root that our environment does not name is left for the next session that ends there.
        elif not source and not os.path.exists(session["transcript_path"] or ""):
            ended.append(session)
    deadline = time.monotonic() + EXIT_WAIT_SECONDS
    if sources:
        with closing(open_followed(db_path)) as db:
            catch_up(db, sources)
            while time.monotonic() < deadline and any(map(_has_process, ended)):
                time.sleep(0.1)
            catch_up(db, sources)
            with db.writing():  # So that no process that still runs in its folder is paired with it.
                owners = [(session["session_id"], session["pid"], time.time()) for session in ended]
                db.executemany("INSERT OR REPLACE INTO session_owners VALUES (?, ?, ?)", owners)
    for session in ended:
        hook_state.remove(session)


def _source(session: Fields, known: list[Source]) -> Source | None:
    """Return the session's transcript as a source. Its path also tells whose session it is."""
    with suppress(ValueError):  # The path may hold a NUL.
        source = enclosing_root(session["transcript_path"] or "/", known)
        return source if source and source.part else None
    return None


def _session_files(transcript: Source, session_id: str) -> list[Source]:
    """Return a transcript, the folder beside it that holds its subagents, and the shared files that it needs."""
    parts = [transcript.part, os.path.join(os.path.dirname(transcript.part), session_id)]
    parts += AGENTS[transcript.agent].needed_to_resume(transcript.part)
    return [transcript._replace(part=part) for part in parts]


def _has_process(session: Fields) -> bool:
    is_here = session["pid_namespace"] == processes.pid_namespace()
    return is_here and processes.was_running_at(session["pid"], session["heard_at"])


def _running(session: Fields, agent: str) -> Running | None:
    """Return the session as its events leave it, or None if it is over."""
    hooks = AGENTS[agent].hooks()
    if not hooks or not _has_process(session):
        return None
    one = Running(agent=agent, **{name: session[name] for name in (*hook_state.SESSION_FIELDS, "pid", "pane")})
    one.source, one.heard_at = "hooks", session["heard_at"]
    return one if _replay(one, session.get("events", []), hooks) else None


def _replay(one: Running, events: list[Fields], hooks: Hooks) -> bool:
    """Give a session the state that its events lead to, and return whether it goes on."""
    waits: list[Fields] = []
    has_ended, is_delegating = False, False
    for event in events:
        meaning, is_main = hooks.meaning(event), "agent_id" not in event
        # Hooks may run in the background, so one can finish after the last.
        has_ended = meaning == "ended" or (has_ended and event["hook_event_name"] != "SessionStart")
        waits = _waits_after(waits, event, meaning)
        if is_main and meaning in TURN_STATES:
            one.state, one.since, is_delegating = TURN_STATES[meaning], event["at"], meaning == "delegating"
        elif is_main and meaning in ("result", "answered") and one.state == "unknown":
            one.state, one.since = "busy", event["at"]
    if is_delegating:
        one.heard_at = None  # The transcript shows a finished turn, and must not overrule us.
    if waits:
        one.state, one.since, one.waiting_for = "needs_input", waits[0]["at"], waits[0]["for"]
    asks = (event for event in events if event.get("tool_name") and hooks.meaning(event) in ("permission", "answer"))
    one.requests = [Request(event["tool_name"], event["detail"], event["at"]) for event in asks]
    return not has_ended


def _waits_after(waits: list[Fields], event: Fields, meaning: Meaning | None) -> list[Fields]:
    """Return what the conversation and its subagents are asking of the person after one more event."""
    asker, tool = event.get("agent_id"), event.get("tool_name")
    others = [wait for wait in waits if wait.get("agent_id") != asker]
    if meaning in ("permission", "answer"):
        # A notification that names no call only repeats a request, some seconds late.
        is_repeat = waits and "notification_type" in event and not tool
        return waits if is_repeat else [*waits, event | {"for": meaning}]
    if meaning == "result":
        # Calls run in parallel. A result with a detail has already replaced its own request, and answers no other.
        answered = (None,) if event["has_detail"] else (None, tool)
        return [wait for wait in waits if wait in others or wait.get("tool_name") not in answered]
    if meaning in ("answered", "delegating") or (asker and meaning):
        return others
    return [] if meaning else waits
