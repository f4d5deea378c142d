"""One session's part in one sync: which updates it gets, and whether a model is asked."""

from collections import Counter
from dataclasses import dataclass, field

from clawgs_store.emit import narration
from clawgs_store.emit.instants import MILLISECOND, Instant, elapsed_ms
from clawgs_store.emit.memory import HISTORY_LENGTH, NO_THOUGHT, Facts, Memory, Question, Thought
from clawgs_store.emit.models import Models
from clawgs_store.emit.screen import fold, novelty, tidy
from clawgs_store.emit.wire import Cadence, CadenceTier, Config, RestState, Timing, Update
from clawgs_store.extract.types import ActionCue, ActionCueKind, Snapshot

DROWSY_AFTER_MS = 10_000
ENOUGH_NEW_TEXT = 100


@dataclass
class Sync:
    """What the turns of one sync share."""

    now: Instant
    config: Config
    stream_id: str
    sequences: Counter[str]
    models: Models
    llm_calls: int = 0
    suppressed: int = 0
    errors: list[str] = field(default_factory=list)


class Turn:
    """`begin` runs for every session before `finish` runs for any, so that their model calls overlap."""

    def __init__(self, sync: Sync, memory: Memory, transcript: Snapshot | None) -> None:
        self.sync, self.memory, self.session, self.now = sync, memory, memory.session, sync.now
        self.silenced = self.session.gone or not sync.config.enabled
        self.transcript = None if self.silenced else transcript
        self.facts = self._facts()
        self.token_count = (self.transcript or self.session).token_count
        self.updates: list[Update] = []

    def begin(self) -> None:
        if self.silenced:
            self._wipe()
        elif self.facts.rest == "sleeping":
            self._sleep()
        else:
            if self.memory.thought.state == "sleeping":
                self._wake()
            self._work()

    def finish(self) -> None:
        if self.silenced or self.facts.rest == "sleeping":
            return
        failed = False
        if (question := self.memory.question) and question.call.done():
            self.memory.question = None
            if error := question.call.exception():
                failed = True
                self.sync.errors.append(str(error))
            elif self._take_answer(question, tidy(question.call.result())):
                return
        spoke = self._say_plainly(without_model=failed or not self.sync.models.may_call) or self._report_facts()
        self.sync.suppressed += failed or not spoke

    def _facts(self) -> Facts:
        if self.silenced:
            return Facts(self._rest(waiting=False), False, [])
        if transcript := self.transcript:
            self.memory.waiting_screen = self.memory.screen if transcript.awaiting_user_input else None
            candidate = bool(transcript.commit_signal and transcript.commit_signal.candidate)
            return Facts(self._rest(transcript.awaiting_user_input), candidate, transcript.action_cues)
        cues = self._inbound_cues()
        kinds = {cue.kind for cue in cues}
        candidate = self.session.commit_candidate or ActionCueKind.CommitReady in kinds
        return Facts(self._rest(ActionCueKind.AwaitingUser in kinds), candidate, cues)

    def _inbound_cues(self) -> list[ActionCue]:
        """A client echoes `awaiting_user` for as long as we send it. Only a new screen shows that the wait is over."""
        memory, cues = self.memory, self.session.action_cues
        others = [cue for cue in cues if cue.kind != ActionCueKind.AwaitingUser]
        if others == cues:
            memory.waiting_screen = None
        elif memory.waiting_screen is None:
            memory.waiting_screen = memory.screen
        elif memory.waiting_screen != memory.screen:
            if self.session.rest_state != "sleeping":  # No echo: if the cue comes again, it is the client's own.
                memory.waiting_screen = None
            return others
        return cues

    def _rest(self, waiting: bool) -> RestState:
        if self.session.gone:
            return "deep_sleep"
        if waiting:
            return "sleeping"
        idle_ms = elapsed_ms(self.session.last_activity_at, self.now)
        return "drowsy" if self.session.state in ("idle", "attention") and idle_ms >= DROWSY_AFTER_MS else "active"

    def _wipe(self) -> None:
        memory, session = self.memory, self.session
        memory.drop_question()
        memory.narrated_fingerprint = None
        if session.gone:
            memory.stop_run(self.now)
        shown = memory.thought.text is not None or memory.thought.state != "holding" or memory.facts != self.facts
        if shown or session.thought is not None or session.commit_candidate or session.action_cues:
            self._send(NO_THOUGHT)
        else:
            self.sync.suppressed += 1

    def _sleep(self) -> None:
        memory = self.memory
        memory.drop_question()
        memory.stop_run(self.now)
        memory.baseline = memory.screen
        asked = tidy(self.transcript.awaiting_user_text or "") if self.transcript else ""
        source = memory.thought.source if memory.thought.source != "static_sleeping" else "carry_forward"
        thought = Thought(asked or self._shown_text(), "sleeping", source)
        if (thought.text, thought.state) != memory.thought[:2] or self._facts_changed():
            self._send(thought)
        else:
            self.sync.suppressed += 1

    def _wake(self) -> None:
        memory = self.memory
        memory.start_run(self.now)
        memory.stable_since = self.now
        memory.last_call = memory.narrated_fingerprint = None
        self._send(NO_THOUGHT)

    def _work(self) -> None:
        memory = self.memory
        if memory.run_end is not None:
            memory.start_run(self.now)
        if self._nothing_to_say_yet():
            memory.baseline = memory.screen
            return
        self._follow_objective()
        if self.sync.models.may_call and not memory.question and self.now >= self._next_call() and self._has_news():
            memory.last_call = self.now
            memory.question = Question(self.sync.models.ask(self._prompt()), memory.fingerprint, memory.screen)

    def _nothing_to_say_yet(self) -> bool:
        if self.memory.has_spoken or self.session.thought is not None or self.facts.commit_candidate or self.facts.cues:
            return False
        transcript = self.transcript
        if transcript and (
            (transcript.user_task or "").strip() or transcript.current_tool or transcript.recent_actions
        ):
            return False
        return novelty(self.memory.screen, "") < ENOUGH_NEW_TEXT

    def _follow_objective(self) -> None:
        memory = self.memory
        fingerprint = narration.fingerprint(self.transcript, memory.screen)
        if fingerprint != memory.fingerprint:
            if memory.fingerprint is not None:
                memory.start_run(self.now)
            memory.fingerprint, memory.stable_since = fingerprint, self.now
        task = self.transcript.user_task if self.transcript else None
        if memory.task not in (None, task):
            memory.drop_question()
            memory.thought_is_outdated = True
        memory.task = task

    def _has_news(self) -> bool:
        memory = self.memory
        if self.transcript or memory.fingerprint != memory.narrated_fingerprint:
            return True
        return novelty(memory.screen, memory.baseline) >= ENOUGH_NEW_TEXT

    def _prompt(self) -> str:
        if self.transcript:
            return narration.agent_prompt(self.sync.config, self.session.state, self.transcript, self.memory.history)
        return narration.terminal_prompt(self.sync.config, self.session.state, self.memory.screen, self.memory.baseline)

    def _take_answer(self, question: Question, text: str) -> bool:
        """True if the answer was worth an update."""
        memory = self.memory
        self.sync.llm_calls += 1
        memory.narrated_fingerprint, memory.baseline = question.fingerprint, question.screen
        memory.thought_is_outdated = False
        if not text or fold(text) == fold(memory.thought.text or ""):
            return False
        memory.history = [*memory.history, text][-HISTORY_LENGTH:]
        self._send_thought(Thought(text, "active", "llm"), question.fingerprint)
        return True

    def _say_plainly(self, without_model: bool) -> bool:
        """Describe the transcript ourselves, unless a model has described this task and will do so again."""
        memory = self.memory
        outdated, memory.thought_is_outdated = memory.thought_is_outdated, False
        if memory.thought.source == "llm" and not (without_model or outdated):
            return False
        text = (self.transcript and narration.plain_thought(self.transcript)) or None
        if text == memory.thought.text or not (text or outdated):
            return False
        if text:
            self._send_thought(Thought(text, "active", "carry_forward"), memory.fingerprint)
        else:  # As after `/clear`.
            self._send(NO_THOUGHT)
        return True

    def _report_facts(self) -> bool:
        memory, facts = self.memory, self.facts
        first_news = not memory.has_spoken and memory.thought.text is None and (facts.commit_candidate or facts.cues)
        if not (first_news or self._facts_changed()):
            return False
        self._send(memory.thought._replace(text=self._shown_text()))
        return True

    def _facts_changed(self) -> bool:
        return self.facts != self.memory.facts or (
            bool(self.transcript) and self.token_count != self.memory.token_count
        )

    def _shown_text(self) -> str | None:
        return self.session.thought if self.memory.thought.text is None else self.memory.thought.text

    def _cadence(self) -> tuple[CadenceTier, int]:
        config, age = self.sync.config, elapsed_ms(self.memory.stable_since, self.now)
        multiplier = self.sync.models.cadence_multiplier if config.enabled else 1
        if age >= config.cadence_cold_ms:
            return "cold", config.cadence_cold_ms * multiplier
        if age >= config.cadence_warm_ms:
            return "warm", config.cadence_warm_ms * multiplier
        return "hot", config.cadence_hot_ms * multiplier

    def _next_call(self) -> Instant:
        last_call = self.memory.last_call
        return self.now if last_call is None else Instant(last_call + self._cadence()[1] * MILLISECOND)

    def _send_thought(self, thought: Thought, fingerprint: str | None) -> None:
        """A change of objective waits for the next thought, however long the cadence holds that back."""
        changed = fingerprint != self.memory.reported_fingerprint
        self.memory.reported_fingerprint = fingerprint
        self._send(thought if changed else thought._replace(state="holding"), objective_changed=changed)

    def _send(self, thought: Thought, objective_changed: bool = False) -> None:
        memory, session = self.memory, self.session
        memory.thought, memory.facts, memory.token_count, memory.has_spoken = (
            thought,
            self.facts,
            self.token_count,
            True,
        )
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
                objective_fingerprint=memory.fingerprint,
                rest_state=self.facts.rest,
                commit_candidate=self.facts.commit_candidate,
                action_cues=self.facts.cues,
                timing=self._timing(),
                cues=Cadence(
                    cadence_tier=tier,
                    cadence_ms=cadence_ms,
                    next_llm_eligible_at=self._next_call(),
                    context_source="transcript" if self.transcript else "terminal",
                ),
            )
        )

    def _timing(self) -> Timing:
        start, end = self.memory.run_start, self.memory.run_end
        return Timing(
            run_started_at=Instant(start),
            run_finished_at=None if end is None else Instant(end),
            run_elapsed_ms=elapsed_ms(start, self.now if end is None else end),
            idle_elapsed_ms=elapsed_ms(self.session.last_activity_at, self.now),
        )
