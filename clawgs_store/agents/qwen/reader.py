"""Qwen Code's records as facts. The envelope is like Claude Code's, and the parts inside are Gemini's."""

import posixpath
from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.reader import LONGEST_REWIND, Count, Reader, State, Timed, remember
from clawgs_store.agents.tools import Tools, input_text
from clawgs_store.facts import WRITES_AS_INPUT, About, Outcome, Tokens

CANCELLATIONS = ("[Operation Cancelled]", "Tool call cancelled", "Command was cancelled")
REJECTION = "User did not allow tool call"
# How many records before a prompt may be the target of a rewind.
REMEMBERED_RECORDS = 16


class FunctionCall(Struct, gc=False):
    id: str | None = None
    name: str | None = None
    args: Any = None
    response: dict[str, Any] = {}


class Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: bool = False
    function_call: FunctionCall | None = None
    function_response: FunctionCall | None = None


class Message(Struct, gc=False):
    parts: list[Part] = []


class Usage(Struct, rename="camel", gc=False):
    prompt_token_count: Count = 0
    cached_content_token_count: Count = 0
    candidates_token_count: Count = 0
    thoughts_token_count: Count = 0
    total_token_count: Count = 0

    def tokens(self) -> Tokens:
        """Return the counts. Only the total tells whether a provider counted thoughts as output already."""
        prompt, cached, output = self.prompt_token_count, self.cached_content_token_count, self.candidates_token_count
        thoughts = self.thoughts_token_count if self.total_token_count > prompt + output else 0
        return Tokens(max(0, prompt - cached), cached, output=output + thoughts)


class Request(Struct, gc=False):
    """An event in the log of requests."""

    name: str | None = field(default=None, name="event.name")
    model: str | None = None
    prompt_id: str = ""
    subagent_id: str | None = None
    input_token_count: Count = 0
    cached_content_token_count: Count = 0
    output_token_count: Count = 0
    thoughts_token_count: Count = 0
    total_token_count: Count = 0

    def tokens(self) -> Tokens:
        counts = self.input_token_count, self.cached_content_token_count, self.output_token_count
        return Usage(*counts, self.thoughts_token_count, self.total_token_count).tokens()


class Payload(Struct, rename="camel", gc=False):
    ui_event: Request | None = None
    custom_title: str | None = None
    title_source: str | None = None
    phase: str | None = None
    raw_command: str | None = None
    display_text: str | None = None
    compressed_history: list[Message] = []


class Origin(Struct, rename="camel", gc=False):
    session_id: str | None = None


class Record(Timed, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    provenance: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool = False
    cwd: str | None = None
    git_branch: str | None = None
    forked_from: Origin | None = None
    model: str | None = None
    message: Message = field(default_factory=Message)
    usage_metadata: Usage | None = None
    system_payload: Payload = field(default_factory=Payload)


class QwenState(ConversationState, omit_defaults=True):
    # Positions by the start of a uuid: of the last records, and of those that a prompt followed.
    recent: dict[str, int] = {}
    before_prompts: dict[str, int] = {}


def subagent_id(parent: str, agent_id: str) -> str:
    """Make a subagent's id. Its own ends with a call's id, which a local model may repeat in each session."""
    return f"sub-{parent[:8]}-agent-{agent_id}"


class SubagentMeta(Struct, rename="camel"):
    description: str | None = None
    tool_use_id: str | None = None


class SubagentMetaReader(Reader[SubagentMeta, State]):
    record_type = SubagentMeta
    state_type = State

    def first_about(self) -> About:
        agent_id = posixpath.basename(self.source.name).removeprefix("agent-").removesuffix(".meta.json")
        return About(subagent_id(self.source.session_id, agent_id))

    def read(self, record: SubagentMeta) -> None:
        self.set_title(record.description, facts.GENERATED_TITLE)
        self.about.parent_call_id = record.tool_use_id


class QwenReader(ConversationReader[Record, QwenState]):
    record_type = Record
    state_type = QwenState
    tools = Tools(
        kinds={
            "run_shell_command": "shell",
            "edit": "edit",
            "replace": "edit",
            "write_file": "edit",
            "read_file": "read",
            "ask_user_question": "question",
            "exit_plan_mode": "question",
            "agent": "subagent",
            "task": "subagent",
        },
        answered=("ask_user_question",),
        main=("file_path", "absolute_path", "command", "pattern", "url", "query", "description", "skill"),
        path=("file_path", "absolute_path"),
        old_text=("old_string",),
        new_text=("new_string", "content"),
    )

    def read(self, record: Record) -> None:
        self._locate(record)
        match record.type:
            case "user":
                self._user(record)
            case "assistant":
                self._assistant(record)
            case "tool_result":
                for part in record.message.parts:
                    if part.function_response:
                        self._result(part.function_response)
            case "system":
                self._system(record, record.system_payload)
            case other:
                self.count_unknown(other)
        if record.uuid and record.subtype != "ui_telemetry":
            remember(self.state.recent, record.uuid[:13], self.position, REMEMBERED_RECORDS)

    def _locate(self, record: Record) -> None:
        about = self.about
        self.at(record)
        self.record_id = record.uuid
        about.git_branch = record.git_branch or about.git_branch
        if self.source.role != "transcript":
            return
        self.state.cwd = record.cwd or self.state.cwd
        about.cwd = about.cwd or record.cwd
        if record.session_id and not about.kind:
            about.session_id = record.session_id
            if record.is_sidechain and record.agent_id:
                about.kind, about.parent_session_id = "subagent", record.session_id
                about.session_id = subagent_id(record.session_id, record.agent_id)
        if record.forked_from:
            about.forked_from, about.copied_until = record.forked_from.session_id, self.position + 1

    def _user(self, record: Record) -> None:
        text = "\n".join(part.text for part in record.message.parts if part.text)
        if record.subtype not in (None, "mid_turn_user_message") or record.provenance not in (None, "real_user"):
            self.injected(text)
            return
        # The message may hold what hooks and `@` files added to the words that were typed.
        typed = record.system_payload.display_text or text
        self.injected(text.replace(typed, "", 1))
        self.prompt(typed)
        parent = (record.parent_uuid or "")[:13]
        if parent in self.state.recent:
            remember(self.state.before_prompts, parent, self.state.recent[parent], LONGEST_REWIND)

    def _assistant(self, record: Record) -> None:
        parts = record.message.parts
        for part in parts:
            if part.function_call:
                self._call(part.function_call)
            elif part.thought:
                self.thinking(part.text)
            else:
                self.reply(part.text)
        if record.usage_metadata:
            tokens = record.usage_metadata.tokens()
            if self.about.kind == "subagent":
                # This names no model, so it gives way to the same response in the parent's log of requests.
                self.names_other = True
                self.usage(f"{self.about.session_id}{tokens}", record.model, tokens, service=WRITES_AS_INPUT)
                self.names_other = False
            else:
                key = record.uuid or f"{self.about.session_id}@{self.position}"
                self.usage(key, record.model, tokens, service=WRITES_AS_INPUT)
        if any(part.text and not part.thought for part in parts) and not any(part.function_call for part in parts):
            self.end_turn()

    def _call(self, call: FunctionCall) -> None:
        match call.name, call.args:
            case "tool_call", {"name": str(name), **rest}:  # A deferred tool.
                self.call(call.id, name, rest.get("arguments", rest))
            case name, arguments:
                self.call(call.id, name, arguments)

    def _result(self, result: FunctionCall) -> None:
        error = result.response.get("error")
        text = input_text(error or result.response.get("output", result.response))
        outcome: Outcome = "failed" if error else "ok"
        if text.startswith(CANCELLATIONS):
            outcome = "rejected" if REJECTION in text else "interrupted"
        # A command's first line of output follows a label.
        output = text.replace("Output (stdout and stderr combined): ", "Output: ", 1)
        self.result(result.id, output, outcome, is_error=bool(error))

    def _system(self, record: Record, payload: Payload) -> None:
        """Read the subtypes that tell of the conversation. The many others are bookkeeping."""
        match record.subtype:
            case "custom_title":
                is_generated = payload.title_source == "auto"
                self.set_title(payload.custom_title, facts.GENERATED_TITLE if is_generated else facts.GIVEN_TITLE)
            case "slash_command" if payload.phase == "invocation" and payload.raw_command:
                self.command(payload.raw_command)
            case "chat_compression":
                self.summary(next((part.text for turn in payload.compressed_history for part in turn.parts), None))
                self.state.unbilled_event = None
            case "rewind" if record.parent_uuid is None:
                self.undo(0)
            case "rewind" if record.parent_uuid:
                kept = (self.state.before_prompts | self.state.recent).get(record.parent_uuid[:13])
                if kept is not None:
                    self.undo(kept + 1)
            case "ui_telemetry" if payload.ui_event and not record.forked_from:
                self._request(payload.ui_event)

    def _request(self, request: Request) -> None:
        """Take from the log of requests what no transcript has: side requests, and the models of subagents."""
        if request.name != "qwen-code.api_response" or self.about.kind == "subagent":
            return
        tokens = request.tokens()
        if request.subagent_id and self.source.role == "side":
            subagent = subagent_id(self.about.session_id, request.subagent_id)
            self.response(f"{subagent}{tokens}", request.model, tokens, None, WRITES_AS_INPUT)
            self.facts_of(subagent).responses.append(self.facts.responses.pop())
        elif "#" not in request.prompt_id:
            key = self.record_id or f"{self.about.session_id}@{self.position}"
            self.response(key, request.model, tokens, None, WRITES_AS_INPUT)
