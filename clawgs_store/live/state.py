"""What a transcript adds to the state of a running agent."""

from collections.abc import Callable

from clawgs_store.agents import AGENTS
from clawgs_store.live import processes
from clawgs_store.live.running import Running, State, epoch
from clawgs_store.utils import times

# A call without a result may be running or awaiting approval, and the file is the same either way.
PHASE_STATES: dict[str, State] = {"working": "busy", "tool": "unknown", "question": "needs_input", "done": "idle"}
# Codex and Gemini put this in the terminal's title while they ask for approval.
ASKING_TITLE = "Action Required"


def apply_phase(one: Running, phase: str | None, since: str | None, pane_title: Callable[[], str]) -> None:
    """The registry is believed. Hooks are, until the transcript says something later: an interrupt fires none."""
    if not phase or one.source == "registry":
        return
    state = PHASE_STATES[phase]
    if one.source == "hooks" and one.state != "unknown":
        is_later = since is not None and one.heard_at is not None and since > one.heard_at
        if phase == "tool":  # hooks would have told of a request for approval
            state = "busy" if one.state == "idle" else one.state
        if not is_later or state == one.state:
            return
    elif since and one.pid and not processes.was_running_at(one.pid, epoch(since)):
        # A resumed session waits for a prompt, however its last run stopped.
        state, since = "idle", times.normalized(processes.started_at(one.pid))
    elif phase == "tool":
        state = _state_in_a_tool(one, since, pane_title)
    one.state, one.since, one.source = state, since, "transcript"
    one.waiting_for = None if state != "needs_input" else "answer" if phase == "question" else "permission"


def _state_in_a_tool(one: Running, since: str | None, pane_title: Callable[[], str]) -> State:
    if ASKING_TITLE in pane_title():
        return "needs_input"
    if not AGENTS[one.agent].asks_approval or (since and one.pid and processes.has_child_since(one.pid, epoch(since))):
        return "busy"
    return "unknown"
