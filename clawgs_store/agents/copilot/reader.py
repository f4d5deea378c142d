"""Copilot CLI's events as facts. A subagent has no session of its own: its events are in its parent's file."""

import re
from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.reader import LARGEST_SQL_INTEGER, MAX_OPEN_CALLS, Count, Timed, remember
from clawgs_store.agents.tools import Tools
from clawgs_store.facts import Outcome, Tokens
from clawgs_store.utils import times

# The starts of the types that hold settings, or repeat what another event says.
BOOKKEEPING = (
    "assistant.turn_",
    "hook.",
    "model.",
    "permission.",
    "session.compaction_start",
    "session.info",
    "session.mode",
    "session.permission",
    "session.plan_changed",
    "session.truncation",
    "session.usage_checkpoint",
    "session.warning",
    "session.workspace_file_changed",
    "subagent.",
    "system.message",
    "tool.execution_start",
)
_EXIT_CODE = re.compile(r"<[^<>\n]*with exit code (-?\d+)>\s*\Z")
_STILL_RUNNING = re.compile(r"<[^<>\n]*(?:still running|started in)[^<>\n]*>\s*\Z")
_SESSION_ID = re.compile(r"\(([0-9a-f-]{36})\)")


class Usage(Struct, gc=False, rename="camel"):
    model: str | None = None
    api_call_id: str | None = None
    input_tokens: Count = 0  # With both kinds of cached tokens.
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0

    def __post_init__(self) -> None:
        for name in ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"):
            setattr(self, name, min(getattr(self, name), LARGEST_SQL_INTEGER))  # Or the state could not be saved.

    def tokens(self) -> Tokens:
        read, written = self.cache_read_tokens, self.cache_write_tokens
        return Tokens(max(0, self.input_tokens - read - written), read, written, 0, self.output_tokens)


class Metrics(Struct, gc=False):
    usage: Usage = field(default_factory=Usage)


class Request(Struct, gc=False, rename="camel"):
    tool_call_id: str | None = None
    name: str | None = None
    arguments: Any = None


class Detail(Struct, gc=False, rename="camel"):
    """Any of an event's small objects: a context, a result, an error, or how a command ended."""

    cwd: str | None = None
    branch: str | None = None
    content: str = ""
    kind: str = ""
    feedback: str = ""
    message: str = ""
    code: str | None = None
    exit_code: int | None = None


class Data(Detail, gc=False, rename="camel"):
    session_id: str | None = None
    start_time: str | None = None
    context: Detail = field(default_factory=Detail)
    info_type: str | None = None
    title: str | None = None
    summary: str | None = None
    # Messages
    source: str | None = None
    is_autopilot_continuation: bool = False
    reasoning_text: str | None = None
    tool_requests: list[Request] = []
    model: str | None = None
    new_model: str | None = None
    selected_model: str | None = None
    api_call_id: str | None = None
    output_tokens: Count = 0
    # Calls and results
    tool_call_id: str | None = None
    arguments: Any = None
    is_user_requested: bool = False
    success: bool = True
    result: Detail = field(default_factory=Detail)
    error: Detail | str | None = None
    shell_execution: Detail = field(default_factory=Detail)
    # Usage
    usage: Usage | None = None
    summary_content: str | None = None
    compaction_tokens_used: Usage | None = None
    model_metrics: dict[str, Metrics] = {}


class Record(Timed, gc=False, rename={"agent_id": "agentId"}):
    type: str = ""
    id: str | None = None
    agent_id: str | None = None
    data: Data = field(default_factory=Data)


class CopilotState(ConversationState, omit_defaults=True):
    started: str = ""  # While a fork's copies may still come.
    model: str | None = None
    last_usage: Usage | None = None  # None in a release that records no usage for each response.
    totals: dict[str, Tokens] = {}  # By model, as of the last shutdown.
    output_since: dict[str, int] = {}  # By model, what responses have stated since then.
    denials: dict[str, str] = {}  # What the person typed to deny each call.


class CopilotReader(ConversationReader[Record, CopilotState]):
    record_type = Record
    state_type = CopilotState
    tools = Tools(
        kinds={
            "bash": "shell",
            "powershell": "shell",
            "edit": "edit",
            "create": "edit",
            "apply_patch": "edit",
            "view": "read",
            "ask_user": "question",
            "task": "subagent",
        },
        answered=("ask_user",),
        main=("command", "pattern", "path", "input", "patch", "url", "query", "question", "description"),
        old_text=("old_str",),
        new_text=("new_str", "file_text"),
        patch=("input", "patch"),
    )

    def read(self, record: Record) -> None:
        state, data = self.state, record.data
        self.at(record)
        self.record_id = record.id
        if state.started and (state.timestamp or "") < state.started:
            self.about.copied_until = self.position + 1
        elif record.type == "user.message":
            state.started = ""
        if not record.agent_id:
            state.model = data.model or data.new_model or data.selected_model or state.model
        match record.type:
            case "session.start":
                self.about.session_id = data.session_id or self.about.session_id
                state.started = times.normalized(data.start_time) or ""
                self._move_to(data.context)
            case "session.resume":
                self._move_to(data.context)
            case "session.context_changed":
                self._move_to(data)
            case "session.info" if data.info_type == "fork" and data.message.startswith("Forked from"):
                others = [found for found in _SESSION_ID.findall(data.message) if found != self.about.session_id]
                self.about.forked_from = others[-1] if others else None
            case "session.title_changed":
                self.set_title(data.title, facts.GENERATED_TITLE)
            case "user.message" if record.agent_id:
                self.injected(data.content, "brief")
            case "user.message" if not data.source and not data.is_autopilot_continuation:
                self.prompt(data.content)
            case "user.message" | "system.notification" | "skill.invoked":
                self.injected(data.content)
            case "assistant.reasoning":
                self.thinking(data.content)
            case "assistant.message":
                self._response(record, data)
            case "session.usage_record" if data.usage:
                state.last_usage, state.unbilled_event = data.usage, None
                self._usage(record, data.usage)
            case "tool.user_requested":
                self.command(f"!{self.tools.use('bash', data.arguments).detail or ''}")
            case "permission.completed" if data.result.kind == "denied-interactively-by-user":
                remember(state.denials, data.tool_call_id or "", data.result.feedback, MAX_OPEN_CALLS)
            case "tool.execution_complete":
                self._result(data)
            case "session.compaction_complete":
                self._compaction(record, data)
            case "session.task_complete":
                self.reply(data.summary)
                self.end_turn()
            case "session.shutdown":
                self._shutdown(record, data)
            case "abort":
                self.interruption()
            case "session.error":
                self.error(data.message)
            case other if not other.startswith(BOOKKEEPING):
                self.count_unknown(other)

    def _move_to(self, context: Detail) -> None:
        self.state.cwd = context.cwd or self.state.cwd
        self.about.cwd = self.about.cwd or context.cwd
        self.about.git_branch = context.branch or self.about.git_branch

    def _response(self, record: Record, data: Data) -> None:
        state = self.state
        self.thinking(data.reasoning_text)
        self.reply(data.content)
        for request in data.tool_requests:
            given = request.arguments
            self.call(request.tool_call_id, request.name, {"input": given} if isinstance(given, str) else given)
        if not state.last_usage:
            model = data.model or state.model
            so_far = state.output_since.get(model or "", 0) + data.output_tokens
            state.output_since[model or ""] = min(so_far, LARGEST_SQL_INTEGER)
            self.usage(self._key(record), model, Tokens(output=data.output_tokens), fills_context=False)
        elif data.api_call_id and data.api_call_id == state.last_usage.api_call_id:
            self._usage(record, state.last_usage)  # Again, now that there is an event to put it on.
        if not data.tool_requests and not record.agent_id:
            self.end_turn()

    def _usage(self, record: Record, usage: Usage) -> None:
        # Some local servers give many responses one id.
        key = f"copilot/{usage.api_call_id}/{usage.input_tokens}" if usage.api_call_id else self._key(record)
        self.usage(key, usage.model, usage.tokens(), fills_context=not record.agent_id)

    def _key(self, record: Record) -> str:
        return f"copilot/{record.id or f'{self.about.session_id}/{self.position}'}"

    def _result(self, data: Data) -> None:
        output = (data.error.message if isinstance(data.error, Detail) else data.error) or data.result.content
        reason = self.state.denials.pop(data.tool_call_id or "", None)
        if data.is_user_requested:
            self.injected(output)
        else:
            outcome = "rejected" if reason is not None else self._outcome(data, output)
            self.result(data.tool_call_id, output, outcome, is_error=not data.success, reason=reason or "")

    def _outcome(self, data: Data, output: str) -> Outcome:
        """Say how a call ended. A command that fails is still a success, so its exit code decides."""
        if not data.success:
            is_denied = isinstance(data.error, Detail) and data.error.code in ("rejected", "denied")
            return "rejected" if is_denied else "failed"
        call = self.state.open_calls.get(data.tool_call_id or "")
        if not call or call.kind != "shell":
            return "ok"
        code, ending = data.shell_execution.exit_code, output[-300:]
        if code is None and (printed := _EXIT_CODE.search(ending)):
            code = int(printed[1])
        return "failed" if code else "unknown" if code is None and _STILL_RUNNING.search(ending) else "ok"

    def _compaction(self, record: Record, data: Data) -> None:
        if data.success:
            self.summary(data.summary_content)
        if usage := data.compaction_tokens_used:
            self.usage(self._key(record), usage.model or self.state.model, usage.tokens(), fills_context=False)

    def _shutdown(self, record: Record, data: Data) -> None:
        """In a release with no usage for each response, state what the running totals have gained."""
        state = self.state
        for model, metrics in data.model_metrics.items() if not state.last_usage else ():
            now, before = metrics.usage.tokens(), state.totals.get(model, Tokens())
            if now.input < before.input or now.cache_read < before.cache_read or now.output < before.output:
                before = Tokens()  # Some releases start again at a resume.
            gained = Tokens(
                now.input - before.input,
                now.cache_read - before.cache_read,
                max(0, now.cache_write - before.cache_write),
                output=max(0, now.output - before.output - state.output_since.pop(model, 0)),
            )
            state.totals[model], state.unbilled_event = now, None
            self.usage(f"{self._key(record)}/{model}", model, gained, fills_context=False, service=facts.RUNNING_TOTAL)
