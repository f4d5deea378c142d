"""Corrects a snapshot by what a running agent says of itself, so that `tmux-emit` agrees with `status`."""

from msgspec.structs import replace

from clawgs_store.agents.live import Request, Running
from clawgs_store.export.masking import mask
from clawgs_store.extract.types import ActionCue, Snapshot
from clawgs_store.live import display, state

AWAITING_USER = ActionCue("awaiting_user", "active", "transcript", "deterministic", ["awaiting_user_input"])


def with_live_state(snapshot: Snapshot, agent: Running) -> Snapshot:
    """Return the snapshot, waiting exactly if the agent is. A transcript shows no permission prompt."""
    if agent.state == "unknown":
        return snapshot
    cues = [cue for cue in snapshot.action_cues if cue.kind != AWAITING_USER.kind]
    if agent.state == "busy":
        return replace(snapshot, awaiting_user_input=False, awaiting_user_text=None, action_cues=cues)
    words = snapshot.awaiting_user_text
    if agent.state == "needs_input":
        requests = state.open_requests(agent)
        tool, detail, _ = requests[0] if len(requests) == 1 else Request()
        words = display.action(agent.waiting_for or "answer", tool, detail and mask(detail), None if tool else words)
    words = words or "Waiting for a prompt"
    return replace(snapshot, awaiting_user_input=True, awaiting_user_text=words, action_cues=[AWAITING_USER, *cues])
