"""What the engine keeps about a session from one sync to the next."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from clawgs_store.emit.narration import without_controls
from clawgs_store.emit.protocol import RestState, Session, ThoughtSource, ThoughtState
from clawgs_store.extract.types import ActionCue

HISTORY_LENGTH = 3


class PendingCall(NamedTuple):
    """A model call under way, and what it was asked about."""

    future: Future[str]
    fingerprint: str | None
    screen: str


class Thought(NamedTuple):
    text: str | None
    state: ThoughtState
    source: ThoughtSource


NO_THOUGHT = Thought(None, "holding", "carry_forward")


class Signals(NamedTuple):
    """What a client shows of a session beside its thought."""

    rest: RestState
    commit_candidate: bool
    cues: list[ActionCue]

    @property
    def call_for_action(self) -> bool:
        return self.commit_candidate or bool(self.cues)


@dataclass(slots=True)
class TrackedSession:
    session: Session  # as last sent
    screen: str  # its text, cleaned

    # What the client shows.
    thought: Thought
    signals: Signals
    token_count: int
    has_spoken: bool = False

    # The objective: as it is, as the client was last told, and as a model last described it.
    fingerprint: str | None = None
    reported_fingerprint: str | None = None
    narrated_fingerprint: str | None = None
    task: str | None = None
    thought_is_outdated: bool = False

    stable_since: int = 0
    run_start: int = 0
    run_end: int | None = None

    last_call: int | None = None
    call: PendingCall | None = None
    baseline: str = ""  # the screen that the last thought was about
    history: list[str] = field(default_factory=list)

    waiting_screen: str | None = None  # the screen when the wait for the user began

    @classmethod
    def from_client(cls, session: Session, now: int) -> Self:
        """Start from what the client shows. It echoes our updates, so a new process carries on from the last one."""
        screen, thought_at = without_controls(session.replay_text), session.thought_updated_at
        stable_since = now if thought_at is None else thought_at
        stopped = session.exited or session.rest_state in ("sleeping", "deep_sleep")
        return cls(
            session=session,
            screen=screen,
            thought=Thought(session.thought, session.thought_state, session.thought_source),
            signals=Signals(session.rest_state, session.commit_candidate, session.action_cues),
            token_count=session.token_count,
            fingerprint=session.objective_fingerprint,
            reported_fingerprint=session.objective_fingerprint,
            narrated_fingerprint=session.objective_fingerprint if session.thought_source == "llm" else None,
            stable_since=stable_since,
            run_start=min(now, session.last_activity_at if thought_at is None else thought_at),
            run_end=min(now, stable_since) if stopped else None,
            last_call=thought_at,
            baseline=screen,
            history=[session.thought] if session.thought else [],
        )

    def observe(self, session: Session) -> list[str]:
        """Record the session as it is now, and name the fields that changed."""
        old = self.session
        screen = self.screen if session.replay_text == old.replay_text else without_controls(session.replay_text)
        changes = {
            "state": session.state != old.state,
            "exited": session.exited != old.exited,
            "tool": session.tool != old.tool,
            "cwd": session.cwd != old.cwd,
            "replay_text": screen != self.screen,
            "activity": session.last_activity_at != old.last_activity_at,
        }
        self.session, self.screen = session, screen
        return [name for name, changed in changes.items() if changed]

    def start_run(self, now: int) -> None:
        self.run_start, self.run_end = now, None

    def stop_run(self, now: int) -> None:
        if self.run_end is None:
            self.run_end = now

    def cancel_call(self) -> None:
        """Cancel the model call, whose answer would describe work that is over."""
        if self.call:
            self.call.future.cancel()
        self.call = None
