"""Weighing what a registry, hooks, a transcript and a terminal's title each say of a running agent's state."""

import os
from contextlib import suppress

from msgspec.structs import replace

from clawgs_store.agents import AGENTS
from clawgs_store.agents.live import Request, Running, State
from clawgs_store.live.scanner import has_command_since
from clawgs_store.system import processes

# A call without a result may be running or awaiting approval, and the file is the same either way.
PHASE_STATES: dict[str, State] = {"working": "busy", "tool": "unknown", "question": "needs_input", "done": "idle"}
# A hook, a registry and a transcript tell of one event within this time of each other.
SAME_MOMENT_SECONDS = 0.25


def combined(registered: Running, hooked: Running | None) -> Running:
    """Return what a registry and hooks say of one process. Where the registry gives a state, it is believed."""
    if not hooked or hooked.session_id != registered.session_id:
        return registered
    if registered.source != "registry":
        return hooked
    return replace(registered, transcript_path=hooked.transcript_path, requests=hooked.requests)


def settle(one: Running, phase: str | None, since: float | None) -> None:
    """Correct an agent's state by the phase that its stored transcript has been in `since`, and then by its title."""
    if one.source != "registry":
        _apply_phase(one, phase or "done", since)
    _apply_title(one, "answer" if phase == "question" else "permission")


def settle_without_store(one: Running) -> None:
    """Do as `settle` does, knowing only when the transcript was written. What it would decide stays unknown."""
    with suppress(OSError):
        if one.heard_at and os.path.getmtime(one.transcript_path or "") > one.heard_at + SAME_MOMENT_SECONDS:
            one.state, one.source = "unknown", "transcript"
    _apply_title(one, "permission")


def open_requests(one: Running) -> list[Request]:
    """Return the calls that hooks say it is asking about. Earlier ones were refused, or are running."""
    began = (one.since or 0) - SAME_MOMENT_SECONDS
    return [request for request in one.requests if one.state == "needs_input" and request.asked_at >= began]


def _apply_phase(one: Running, phase: str, since: float | None) -> None:
    state = PHASE_STATES[phase]
    if one.source == "hooks" and one.state != "unknown":
        # Hooks are believed until the transcript says something later, since an interrupt may fire none.
        is_later = since is not None and one.heard_at is not None and since > one.heard_at
        if phase == "tool":  # Hooks would have told of a request for approval.
            state = "busy" if one.state == "idle" else one.state
        if not is_later or state == one.state:
            return
    elif one.pid and not (since and processes.was_running_at(one.pid, since)):
        # A new or resumed session waits for a prompt, however its last run stopped.
        state, since = "idle", processes.started_at(one.pid)
    elif phase == "tool" and _is_running_a_call(one, since or 0):
        state = "busy"
    one.state, one.since, one.source = state, since, "transcript"
    one.waiting_for = "answer" if state == "needs_input" else None


def _is_running_a_call(one: Running, since: float) -> bool:
    return not AGENTS[one.agent].asks_approval or (one.pid is not None and has_command_since(one.pid, since))


def _apply_title(one: Running, waiting_for: str) -> None:
    """Let the title say whether the agent is asking, which no hook tells the end of. In all else it may lag."""
    shown = one.state_in_title
    if shown and shown != one.state and (shown == "needs_input" or one.state in ("unknown", "needs_input")):
        one.state, one.source = shown, "title"
        one.waiting_for = waiting_for if shown == "needs_input" else None
