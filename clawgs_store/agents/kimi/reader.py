"""Kimi Code's wire records as facts."""

import posixpath
from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.reader import LONGEST_REWIND, Count, Reader, State, Timed, remember
from clawgs_store.agents.tools import Tools
from clawgs_store.facts import About, Outcome, Tokens

# By what precedes the dot in a record's type.
BOOKKEEPING = frozenset(
    """agent auto_review changeNotifier compaction config cron environment file_history full_compaction goal
    interaction interruptionReminder llm mcp metadata permission plan plan_mode plugin profile prompt subagent
    swarm_mode task tool_select tools tower_mode context.undo context.clear turn.cancel""".split()  # noqa: SIM905
)


class Part(Struct, gc=False):
    text: str | None = None
    think: str | None = None


class Origin(Struct, gc=False):
    kind: str | None = None


class Message(Struct, gc=False):
    role: str | None = None
    content: str | list[Part] | None = None
    origin: Origin = field(default_factory=Origin)


class Usage(Struct, rename="camel", gc=False):
    input_other: Count = 0
    input_cache_read: Count = 0
    input_cache_creation: Count = 0
    output: Count = 0

    def tokens(self) -> Tokens:
        return Tokens(self.input_other, self.input_cache_read, self.input_cache_creation, output=self.output)


class Result(Struct, rename="camel", gc=False):
    output: str | list[Part] | None = None
    is_error: bool | None = None


class Event(Struct, rename="camel", gc=False):
    type: str | None = None
    part: Part = field(default_factory=Part)
    tool_call_id: str | None = None
    name: str | None = None
    args: Any = None
    result: Result = field(default_factory=Result)
    model: str | None = None


class Record(Timed, rename="camel", gc=False):
    type: str | None = None
    turn_id: int | None = None
    from_turn_id: int | None = None
    input: str | list[Part] | None = None
    origin: Origin = field(default_factory=Origin)
    message: Message = field(default_factory=Message)
    event: Event = field(default_factory=Event)
    model: str | None = None
    usage: Usage | None = None
    usage_scope: str | None = None
    reason: str | None = None
    summary: str | None = None


class Step(Struct):
    """A response whose usage has been written, which comes before its text and its model's name."""

    key: str
    alias: str
    tokens: Tokens


class KimiState(ConversationState, omit_defaults=True):
    turns: dict[int, int] = {}  # Positions by turn id.
    models: dict[str, str] = {}  # By the person's alias for them.
    step: Step | None = None


class KimiReader(ConversationReader[Record, KimiState]):
    record_type = Record
    state_type = KimiState
    tools = Tools(
        kinds={
            "Bash": "shell",
            "Edit": "edit",
            "Write": "edit",
            "Read": "read",
            "AskUserQuestion": "question",
            "ExitPlanMode": "question",
            "Agent": "subagent",
        },
        answered=("AskUserQuestion",),
        main=("command", "pattern", "path", "url", "query", "description"),
        old_text=("old_string",),
        new_text=("new_string", "content"),
    )

    def first_about(self) -> About:
        session_id = self.source.session_id
        folder, has_agents, rest = self.source.name.rpartition("/agents/")
        if not has_agents:
            return About(session_id)
        if (agent := rest.partition("/")[0]) == "main":
            return About(session_id, folder=folder)
        return About(f"sub-{session_id}/{agent}", "subagent", session_id, folder=folder)

    def read(self, record: Record) -> None:
        if record.type in ("turn.ended", "turn.prompt", "forked"):
            self._end_step(None)  # One that was cut short.
        self.at(record)
        match record.type or "":
            case "context.append_loop_event":
                self._event(record.event)
            case "turn.prompt" | "turn.steer":
                self._input(record)
            case "context.append_message":
                # A prompt is here a second time.
                if record.message.origin.kind in ("injection", "hook_result", "shell_command"):
                    self.injected(_text(record.message.content))
            case "usage.record" if record.usage:
                self._usage(record, record.usage.tokens())
            case "turn.ended":
                {"cancelled": self.interruption, "failed": self.error}.get(record.reason or "", self.end_turn)()
            case "context.undone":
                if record.from_turn_id is not None and record.from_turn_id in self.state.turns:
                    self.undo(self.state.turns[record.from_turn_id])
            case "context.apply_compaction":
                self.summary(record.summary)
                self.state.unbilled_event = None
            case "forked":
                self.about.copied_until = self.position + 1
            case other if other not in BOOKKEEPING and other.partition(".")[0] not in BOOKKEEPING:
                self.count_unknown(other)

    def _input(self, record: Record) -> None:
        text = _text(record.input)
        if record.type == "turn.prompt" and record.turn_id is not None:
            remember(self.state.turns, record.turn_id, self.position, LONGEST_REWIND)
        if record.origin.kind == "user" or (record.origin.kind == "system_trigger" and self.about.kind == "subagent"):
            self.prompt(text)
        else:
            self.injected(text)
            self.clear_waiting()

    def _event(self, event: Event) -> None:
        match event.type:
            case "content.part":
                self.thinking(event.part.think)
                self.reply(event.part.text)
            case "tool.call":
                self.call(event.tool_call_id, event.name, event.args)
            case "tool.result":
                output, is_error = _text(event.result.output), bool(event.result.is_error)
                self.result(event.tool_call_id, output, _failure(output) if is_error else "ok", is_error=is_error)
            case "step.end":
                self._end_step(event.model)
            case other if other != "step.begin":
                self.count_unknown(f"event/{other}")

    def _usage(self, record: Record, tokens: Tokens) -> None:
        """State usage at once if its model is known. Otherwise it waits for the end of its step, which names that."""
        self._end_step(None)
        state, alias = self.state, record.model or ""
        key, is_step = f"{state.timestamp}{tokens}", record.usage_scope != "session"
        state.step = Step(key, alias, tokens) if is_step else None
        state.unbilled_event = None
        if alias in state.models or not is_step:
            self.usage(key, state.models.get(alias, record.model), tokens, fills_context=is_step)

    def _end_step(self, model: str | None) -> None:
        state = self.state
        step, state.step = state.step, None
        if step:
            if model:
                state.models[step.alias] = model
            self.usage(step.key, state.models.get(step.alias, step.alias), step.tokens)


def _text(content: str | list[Part] | None) -> str:
    return "\n".join(part.text for part in content if part.text) if isinstance(content, list) else content or ""


def _failure(output: str) -> Outcome:
    if "was not run because the user rejected" in output[:200]:
        return "rejected"
    return "interrupted" if output.rstrip().endswith("Interrupted by user") else "failed"


class SessionState(Struct, rename="camel"):
    cwd: str | None = None
    title: str | None = None
    is_custom_title: bool | None = None


class StateReader(Reader[SessionState, State]):
    record_type = SessionState
    state_type = State

    def read(self, record: SessionState) -> None:
        if record.cwd:
            self.folders[posixpath.dirname(self.source.name)] = record.cwd
        if record.title != "New Session":
            self.set_title(record.title, facts.GIVEN_TITLE if record.is_custom_title else facts.GENERATED_TITLE)
