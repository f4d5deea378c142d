"""Decides which updates a session gets in a sync, and whether a model is asked about it."""

from collections import Counter
from dataclasses import dataclass, field

from clawgs_store.emit import narration, protocol
from clawgs_store.emit.models import Models
from clawgs_store.emit.narration import as_thought, new_characters, normalized
from clawgs_store.emit.protocol import MILLISECOND, Config, Instant, Update, elapsed_ms
from clawgs_store.emit.tracking import HISTORY_LENGTH, NO_THOUGHT, PendingCall, Signals, Thought, TrackedSession
from clawgs_store.extract.types import ActionCue, Snapshot

DROWSY_AFTER_MS = 10_000
ENOUGH_NEW_TEXT = 100


@dataclass
class Sync:
    """What the sessions of one sync share."""

    now: Instant
    config: Config
    stream_id: str
    sequences: Counter[str]
    models: Models
    llm_calls: int = 0
    suppressed: int = 0
    errors: list[str] = field(default_factory=list)


class Updater:
    """Updates one session in one sync. Every `begin` runs before any `finish`, so that the model calls overlap."""

    def __init__(self, sync: Sync, tracked: TrackedSession, transcript: Snapshot | None) -> None:
        self.sync, self.tracked, self.session, self.now = sync, tracked, tracked.session, sync.now
        self.silenced = self.session.gone or not sync.config.enabled
        self.transcript = None if self.silenced else transcript
        self.signals = self._signals()
        self.token_count = (self.transcript or self.session).token_count
        self.updates: list[Update] = []

    def begin(self) -> None:
        if self.silenced:
            self._clear()
        elif self.signals.rest == "sleeping":
            self._sleep()
        else:
            if self.tracked.thought.state == "sleeping":
                self._wake()
            self._work()

    def finish(self) -> None:
        if self.silenced or self.signals.rest == "sleeping":
            return
        failed, call = False, self.tracked.call
        if call and call.future.done():
            self.tracked.call = None
            if error := call.future.exception():
                failed = True
                self.sync.errors.append(str(error))
            elif self._take_answer(call, as_thought(call.future.result())):
                return
        without_model = failed or not self.sync.models.may_call
        spoke = self._describe_transcript(without_model) or self._report_signals()
        if failed or not spoke:
            self.sync.suppressed += 1

    def _signals(self) -> Signals:
        if self.silenced:
            return Signals(self._rest(waiting=False), False, [])
        if transcript := self.transcript:
            self.tracked.waiting_screen = self.tracked.screen if transcript.awaiting_user_input else None
            candidate = bool(transcript.commit_signal and transcript.commit_signal.candidate)
            return Signals(self._rest(transcript.awaiting_user_input), candidate, transcript.action_cues)
        cues = self._inbound_cues()
        kinds = {cue.kind for cue in cues}
        candidate = self.session.commit_candidate or "commit_ready" in kinds
        return Signals(self._rest("awaiting_user" in kinds), candidate, cues)

    def _inbound_cues(self) -> list[ActionCue]:
        """Return the client's cues, less an `awaiting_user` that it only echoes after the screen has changed."""
        tracked, cues = self.tracked, self.session.action_cues
        others = [cue for cue in cues if cue.kind != "awaiting_user"]
        if others == cues:
            tracked.waiting_screen = None
        elif tracked.waiting_screen is None:
            tracked.waiting_screen = tracked.screen
        elif tracked.waiting_screen != tracked.screen:
            if self.session.rest_state != "sleeping":  # No echo: if the cue comes again, it is the client's own.
                tracked.waiting_screen = None
            return others
        return cues

    def _rest(self, waiting: bool) -> protocol.RestState:
        if self.session.gone:
            return "deep_sleep"
        if waiting:
            return "sleeping"
        idle_ms = elapsed_ms(self.session.last_activity_at, self.now)
        return "drowsy" if self.session.state in ("idle", "attention") and idle_ms >= DROWSY_AFTER_MS else "active"

    def _clear(self) -> None:
        tracked, session = self.tracked, self.session
        tracked.cancel_call()
        tracked.narrated_fingerprint = None
        if session.gone:
            tracked.stop_run(self.now)
        thought = tracked.thought
        shown = thought.text is not None or thought.state != "holding" or tracked.signals != self.signals
        if shown or session.thought is not None or session.commit_candidate or session.action_cues:
            self._send(NO_THOUGHT)
        else:
            self.sync.suppressed += 1

    def _sleep(self) -> None:
        tracked = self.tracked
        tracked.cancel_call()
        tracked.stop_run(self.now)
        tracked.baseline = tracked.screen
        asked = as_thought(self.transcript.awaiting_user_text or "") if self.transcript else ""
        source = tracked.thought.source if tracked.thought.source != "static_sleeping" else "carry_forward"
        thought = Thought(asked or self._shown_text(), "sleeping", source)
        if (thought.text, thought.state) != tracked.thought[:2] or self._signals_changed():
            self._send(thought)
        else:
            self.sync.suppressed += 1

    def _wake(self) -> None:
        tracked = self.tracked
        tracked.start_run(self.now)
        tracked.stable_since = self.now
        tracked.last_call = tracked.narrated_fingerprint = None
        self._send(NO_THOUGHT)

    def _work(self) -> None:
        tracked = self.tracked
        if tracked.run_end is not None:
            tracked.start_run(self.now)
        if self._nothing_to_say_yet():
            tracked.baseline = tracked.screen
            return
        self._follow_objective()
        if self.sync.models.may_call and not tracked.call and self.now >= self._next_call() and self._has_news():
            tracked.last_call = self.now
            tracked.call = PendingCall(self.sync.models.ask(self._prompt()), tracked.fingerprint, tracked.screen)

    def _nothing_to_say_yet(self) -> bool:
        if self.tracked.has_spoken or self.session.thought is not None or self.signals.call_for_action:
            return False
        snapshot = self.transcript
        if snapshot and ((snapshot.user_task or "").strip() or snapshot.current_tool or snapshot.recent_actions):
            return False
        return new_characters(self.tracked.screen, "") < ENOUGH_NEW_TEXT

    def _follow_objective(self) -> None:
        tracked = self.tracked
        fingerprint = narration.fingerprint(self.transcript, tracked.screen)
        if fingerprint != tracked.fingerprint:
            if tracked.fingerprint is not None:
                tracked.start_run(self.now)
            tracked.fingerprint, tracked.stable_since = fingerprint, self.now
        task = self.transcript.user_task if self.transcript else None
        if tracked.task not in (None, task):
            tracked.cancel_call()
            tracked.thought_is_outdated = True
        tracked.task = task

    def _has_news(self) -> bool:
        tracked = self.tracked
        if self.transcript or tracked.fingerprint != tracked.narrated_fingerprint:
            return True
        return new_characters(tracked.screen, tracked.baseline) >= ENOUGH_NEW_TEXT

    def _prompt(self) -> str:
        config, state, tracked = self.sync.config, self.session.state, self.tracked
        if self.transcript:
            return narration.agent_prompt(config, state, self.transcript, tracked.history)
        return narration.terminal_prompt(config, state, tracked.screen, tracked.baseline)

    def _take_answer(self, call: PendingCall, text: str) -> bool:
        """Record a model's answer, and say whether it was worth an update."""
        tracked = self.tracked
        self.sync.llm_calls += 1
        tracked.narrated_fingerprint, tracked.baseline = call.fingerprint, call.screen
        tracked.thought_is_outdated = False
        if not text or normalized(text) == normalized(tracked.thought.text or ""):
            return False
        tracked.history = [*tracked.history, text][-HISTORY_LENGTH:]
        self._send_thought(Thought(text, "active", "llm"), call.fingerprint)
        return True

    def _describe_transcript(self, without_model: bool) -> bool:
        """Describe the transcript ourselves, unless a model has described this task and will do so again."""
        tracked = self.tracked
        outdated, tracked.thought_is_outdated = tracked.thought_is_outdated, False
        if tracked.thought.source == "llm" and not (without_model or outdated):
            return False
        text = narration.plain_thought(self.transcript) if self.transcript else None
        if text == tracked.thought.text or not (text or outdated):
            return False
        if text:
            self._send_thought(Thought(text, "active", "carry_forward"), tracked.fingerprint)
        else:  # As after `/clear`.
            self._send(NO_THOUGHT)
        return True

    def _report_signals(self) -> bool:
        tracked = self.tracked
        first_news = not tracked.has_spoken and tracked.thought.text is None and self.signals.call_for_action
        if not (first_news or self._signals_changed()):
            return False
        self._send(tracked.thought._replace(text=self._shown_text()))
        return True

    def _signals_changed(self) -> bool:
        tokens_changed = self.transcript is not None and self.token_count != self.tracked.token_count
        return tokens_changed or self.signals != self.tracked.signals

    def _shown_text(self) -> str | None:
        return self.session.thought if self.tracked.thought.text is None else self.tracked.thought.text

    def _cadence(self) -> tuple[protocol.CadenceTier, int]:
        config, age = self.sync.config, elapsed_ms(self.tracked.stable_since, self.now)
        multiplier = self.sync.models.cadence_multiplier if config.enabled else 1
        if age >= config.cadence_cold_ms:
            return "cold", config.cadence_cold_ms * multiplier
        if age >= config.cadence_warm_ms:
            return "warm", config.cadence_warm_ms * multiplier
        return "hot", config.cadence_hot_ms * multiplier

    def _next_call(self) -> Instant:
        last_call = self.tracked.last_call
        return self.now if last_call is None else Instant(last_call + self._cadence()[1] * MILLISECOND)

    def _send_thought(self, thought: Thought, fingerprint: str | None) -> None:
        """Send a thought, with any change of objective since the last one, however long the cadence held it back."""
        changed = fingerprint != self.tracked.reported_fingerprint
        self.tracked.reported_fingerprint = fingerprint
        self._send(thought if changed else thought._replace(state="holding"), objective_changed=changed)

    def _send(self, thought: Thought, objective_changed: bool = False) -> None:
        tracked, session = self.tracked, self.session
        tracked.thought, tracked.signals, tracked.token_count = thought, self.signals, self.token_count
        tracked.has_spoken = True
        self.sync.sequences[session.session_id] += 1
        tier, cadence_ms = self._cadence()
        self.updates.append(
            Update(
                session_id=session.session_id,
                stream_instance_id=self.sync.stream_id,
                emission_seq=self.sync.sequences[session.session_id],
                thought=thought.text,
                token_count=self.token_count,
                context_limit=session.context_limit,
                thought_state=thought.state,
                thought_source=thought.source,
                objective_changed=objective_changed,
                bubble_precedence="thought_first",
                at=self.now,
                objective_fingerprint=tracked.fingerprint,
                rest_state=self.signals.rest,
                commit_candidate=self.signals.commit_candidate,
                action_cues=self.signals.cues,
                timing=self._timing(),
                cues=protocol.Cadence(
                    cadence_tier=tier,
                    cadence_ms=cadence_ms,
                    next_llm_eligible_at=self._next_call(),
                    context_source="transcript" if self.transcript else "terminal",
                ),
            )
        )

    def _timing(self) -> protocol.Timing:
        start, end = self.tracked.run_start, self.tracked.run_end
        return protocol.Timing(
            run_started_at=Instant(start),
            run_finished_at=None if end is None else Instant(end),
            run_elapsed_ms=elapsed_ms(start, self.now if end is None else end),
            idle_elapsed_ms=elapsed_ms(self.session.last_activity_at, self.now),
        )
