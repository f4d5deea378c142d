"""The reader that a new agent builds on. It is told what happened, and derives the `clawgs.v2` snapshot from that."""

from typing import Any, ClassVar, TypeVar

from msgspec.structs import astuple

from clawgs_store.agents.reader import Reader, RecordT, State, remember
from clawgs_store.agents.tools import Tools, first_question
from clawgs_store.agents.wording import PICTURE, SHORTEST_SAID, is_context, split_context, trim
from clawgs_store.facts import Call, Outcome, Signal, Subtype, Tokens

# An undo brings an earlier prompt back as the task, if it is one of the last few.
REMEMBERED_TASKS, LONGEST_REMEMBERED_TASK = 16, 2000


class ConversationState(State, omit_defaults=True):
    tasks: dict[int, str] = {}  # By position.
    turn_start: int = 0  # The number of the last event before this turn's work.
    last_reply: str = ""  # What the model has said since the last prompt or result.
    unbilled_event: int | None = None  # The last thing that the model produced, until `usage` puts tokens on it.


StateT = TypeVar("StateT", bound=ConversationState)


class ConversationReader(Reader[RecordT, StateT]):
    """Takes prompts, replies, calls, results and usage. Blank text is skipped, so a subclass need not check for it."""

    tools: ClassVar[Tools]

    def prompt(self, text: str, subtype: Subtype | None = None, *, has_image: bool = False) -> None:
        """State what the person typed, apart from wrappers around it. In a subagent's session, that is its brief."""
        if len(pieces := split_context(text)) > 1:
            text = "\n".join(piece for piece in pieces if not is_context(piece))
            self.injected("\n".join(filter(is_context, pieces)))
        if self.about.kind == "subagent":
            self.brief(text)
            return
        if trim(text):
            self.prompt_event(text, subtype)
        elif has_image:
            self.prompt_event(PICTURE, subtype)
        self._start_turn(text)

    def brief(self, text: str) -> None:
        """State a task that another agent gave this one."""
        if trim(text):
            self.brief_event(text)
        self._start_turn(text)

    def _start_turn(self, task: str) -> None:
        state = self.state
        state.turn_start, state.last_reply, state.unbilled_event = state.last_event or 0, "", None
        if trim(task):
            self.remember_task(self.position, trim(task))
        self.clear_waiting()

    def remember_task(self, position: int, task: str) -> None:
        """Make the prompt at this position the snapshot's task."""
        remember(self.state.tasks, position, task[:LONGEST_REMEMBERED_TASK], REMEMBERED_TASKS)
        self.set_task(task)

    def injected(self, text: str | None, subtype: Subtype | None = None) -> None:
        """State text that the program gave the model, and nobody typed."""
        if text and trim(text):
            self.event("system", text, subtype)

    def summary(self, text: str | None, subtype: Subtype | None = "compaction") -> None:
        """State a summary that the model wrote to replace earlier history."""
        self.state.unbilled_event = self.event("system", text or "Conversation compacted", subtype)

    def thinking(self, text: str | None) -> None:
        """State the model's reasoning."""
        if text and trim(text):
            self.state.unbilled_event = self.event("thinking", text)

    def reply(self, text: str | None) -> None:
        """State what the model said to the person."""
        if not text or not (said := trim(text)):
            return
        state = self.state
        state.unbilled_event = self.event("assistant_message", text)
        state.last_reply = f"{state.last_reply}\n{said}" if state.last_reply else said
        if len(said) >= SHORTEST_SAID:
            self.action("said", "text", said)
        self._continue_turn()

    def call(self, call_id: str | None, name: str | None, arguments: Any) -> Call:
        """State a tool call, which the table of tools explains."""
        name = name or "unknown"
        use = self.tools.use(name, arguments)
        self.action(name, "tool_use", use.detail, is_file_name=bool(use.paths))
        call = self.use_event(call_id, name, use)
        self.state.unbilled_event = call.number
        if use.kind == "question":
            self.set_waiting(first_question(arguments) or self.state.last_reply, "question")
        elif self.state.phase != "question":
            self.clear_waiting("tool")
        return call

    def result(
        self,
        call_id: str | None,
        output: str,
        outcome: Outcome = "ok",
        *,
        is_error: bool = False,
        reason: str = "",
        diff: str = "",
    ) -> None:
        """State a call's output and how it ended.

        `is_error` is the agent's own mark, which 'failed' implies. `reason` is what the person typed to reject it.
        `diff` is the unified diff that the agent recorded of an edit.
        """
        pending = self.state.open_calls.get(call_id or "")
        is_answer = pending is not None and pending.tool_name in self.tools.answered and outcome == "ok"
        call = self.result_event(call_id, reason or output, "rejection" if reason else "answer" if is_answer else None)
        if call:
            call.is_error = is_error
            self.end_call(call, outcome, output, diff=diff)
        self.state.last_reply = ""
        self._continue_turn()

    def _continue_turn(self) -> None:
        """Set the phase by the calls of this turn that still have no result."""
        state = self.state
        running = {call.kind for call in state.open_calls.values() if call.number > state.turn_start}
        if "question" not in running:
            self.clear_waiting("tool" if running else "working")

    def usage(
        self,
        key: str,
        model: str | None,
        tokens: Tokens,
        *,
        fills_context: bool = True,
        total: int | None = None,
        service: str = "",
    ) -> None:
        """State a response's tokens, after its text and calls. All zeros mean a request that never completed.

        `key` is the same for copies of the response, and differs from all others in any session. `fills_context` is
        false for a request beside the conversation, such as one for a summary.
        """
        event, self.state.unbilled_event = self.state.unbilled_event, None
        is_split = any(astuple(tokens))
        if is_split or total:
            self.response(key, model, tokens, event, service, total)
        if is_split and fills_context:
            self.set_context(tokens.input + tokens.cache_read + tokens.cache_write)

    def end_turn(self) -> None:
        """State that the agent now waits for the person."""
        state = self.state
        # Some agents mark one ending twice.
        if state.last_reply or state.phase != "done":
            self.set_waiting(state.last_reply)
        state.turn_start, state.last_reply = state.last_event or 0, ""

    def interruption(self, text: str | None = None) -> None:
        """State that the person stopped the turn."""
        self.event("system", text or "Interrupted", "interruption")
        self.end_turn()

    def error(self, text: str | None = None) -> None:
        """State that a request failed. The turn is over, but nothing was asked of the person."""
        self.state.turn_start = self.event("system", text or "The request failed", "error")
        self.state.last_reply = ""
        self.clear_waiting("done")

    def undo(self, target: int) -> None:
        """State that the person withdrew the records from the position `target` on."""
        state = self.state
        self.rewind(target)
        kept = {position: task for position, task in state.tasks.items() if position < target}
        if kept != state.tasks:
            state.tasks = kept
            self.facts.signals["task"] = Signal(text=kept[max(kept)] if kept else None)
        state.turn_start, state.last_reply = state.last_event or 0, ""
        self.set_waiting(None)
