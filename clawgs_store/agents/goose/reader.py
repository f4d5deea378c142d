"""A Goose session's header, messages and rows of usage, as facts."""

import re
from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.reader import Count, Timed
from clawgs_store.agents.tools import Tools, input_text
from clawgs_store.facts import Outcome, Tokens

COMMANDS = ("/compact", "/summarize", "/clear", "/prompts", "/prompt", "/doctor", "/skills", "/status")
PLACEHOLDER_TITLES = ("CLI Session", "New Chat", "New session", "Delegated task")
BOOKKEEPING = ("image", "redactedThinking", "toolConfirmationRequest", "actionRequired", "systemNotification")
# Older releases had one tool for files, whose `command` says what it does.
EDITOR_COMMANDS = {"view": "read", "write": "write", "str_replace": "edit", "insert": "edit"}

_BRIEF_HEADING = re.compile(r"\ASubagent ID: \S+\s+")


class Wrapped(Struct, gc=False):
    """A call or a result, or the error that stands in for it."""

    value: Any = None
    error: Any = None


class Part(Struct, rename="camel", gc=False):
    type: str | None = None
    id: str | None = None
    text: str | None = None
    thinking: str | None = None
    tool_call: Wrapped = field(default_factory=Wrapped)
    tool_result: Wrapped = field(default_factory=Wrapped)


class Metadata(Struct, rename="camel", gc=False):
    user_visible: bool = True
    agent_visible: bool = True


class Record(Timed):
    type: str | None = None
    id: str | None = None
    # The header.
    cwd: str | None = None
    name: str | None = None
    is_named: bool = False
    is_subagent: bool = False
    parent: str | None = None
    forked_from: str | None = None
    last_copied: str | None = None
    # A message.
    role: str | None = None
    content: list[Part] | None = None
    metadata: Metadata | None = None
    # Usage.
    model: str | None = None
    is_compaction: int | None = None
    input_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    output_tokens: Count | None = None


class GooseState(ConversationState, omit_defaults=True):
    last_copied: str | None = None  # Set while a fork's copied messages are being read.
    follows_command: bool = False


class GooseReader(ConversationReader[Record, GooseState]):
    record_type = Record
    state_type = GooseState
    tools = Tools(
        kinds={"shell": "shell", "edit": "edit", "write": "edit", "read": "read", "delegate": "subagent"},
        main=("command", "path", "instructions", "query", "url"),
        old_text=("before", "old_str"),
        new_text=("after", "new_str", "content", "file_text"),
    )

    def read(self, record: Record) -> None:
        self.at(record)
        match record.type:
            case "session":
                self._header(record)
                self._usage(record)
            case "usage":
                self._usage(record)
            case "message" if record.content is not None:
                self._message(record, record.content, record.metadata or Metadata())
            case other:
                self.count_unknown(other)

    def _header(self, record: Record) -> None:
        about = self.about
        about.cwd = self.state.cwd = record.cwd
        about.forked_from, self.state.last_copied = record.forked_from, record.last_copied
        if record.is_subagent:
            about.kind, about.parent_session_id = "subagent", record.parent
        if record.is_named or record.name not in PLACEHOLDER_TITLES:
            self.set_title(record.name, facts.GIVEN_TITLE if record.is_named else facts.GENERATED_TITLE)

    def _usage(self, record: Record) -> None:
        read, written = record.cache_read_tokens or 0, record.cache_write_tokens or 0
        uncached = max(0, (record.input_tokens or 0) - read - written)
        tokens, is_total = Tokens(uncached, read, written, 0, record.output_tokens or 0), record.type == "session"
        if tokens == Tokens():
            return
        # A row of the ledger names no message, and may be written before or after its own, so it is put on no event.
        key = f"{self.about.session_id}/{record.id}"
        self.response(key, record.model, tokens, None, facts.RUNNING_TOTAL if is_total else "")
        if not is_total and not record.is_compaction:
            self.set_context(uncached + read + written)

    def _message(self, record: Record, parts: list[Part], metadata: Metadata) -> None:
        state = self.state
        self.record_id = record.id and f"{record.id}@{state.timestamp}"
        if state.last_copied:
            self.about.copied_until = self.position + 1
            state.last_copied = None if record.id == state.last_copied else state.last_copied
        text = "\n".join(part.text for part in parts if part.type == "text" and part.text)
        is_answer_to_command = state.follows_command and record.role != "user" and not metadata.agent_visible
        state.follows_command = record.role == "user" and text.partition(" ")[0] in COMMANDS
        is_reply = record.role == "assistant" and metadata.user_visible and not is_answer_to_command
        for part in parts:
            self._part(part, is_reply)
        if is_reply:
            if text and all(part.type != "toolRequest" for part in parts):
                self.end_turn()
        elif state.follows_command:
            self.command(text)
        elif record.role != "user" or not metadata.user_visible:
            self.injected(text, "compaction" if text.startswith("Your context was compacted") else None)
        elif text:
            self.prompt(_BRIEF_HEADING.sub("", text))

    def _part(self, part: Part, is_reply: bool) -> None:
        match part.type:
            case "text":
                self.reply(part.text if is_reply else None)
            case "thinking" | "reasoning":
                self.thinking(part.thinking or part.text)
            case "toolRequest":
                self._call(part.id, part.tool_call.value)
            case "toolResponse":
                self._result(part.id, part.tool_result)
            case other if other not in BOOKKEEPING:
                self.count_unknown(f"part/{other}")

    def _call(self, call_id: str | None, call: Any) -> None:
        match call:
            case {"name": "developer__text_editor", "arguments": {"command": str(command), **arguments}}:
                self.call(call_id, EDITOR_COMMANDS.get(command, command), arguments)
            case {"name": str(name)}:
                self.call(call_id, name.removeprefix("developer__"), call.get("arguments"))
            case _:
                self.call(call_id, None, None)

    def _result(self, call_id: str | None, result: Wrapped) -> None:
        value = result.value if isinstance(result.value, dict) else {"content": result.value}
        content = value.get("content") if isinstance(value.get("content"), list) else None
        # Older releases give one text twice, for the model and for the person.
        texts = dict.fromkeys(input_text(item.get("text")) for item in content or () if isinstance(item, dict))
        output = input_text(result.error) or "\n".join(filter(None, texts))
        is_error = bool(result.error or value.get("isError"))
        outcome: Outcome = "failed" if is_error else "ok"
        if output.startswith("The user has declined to run this tool"):
            outcome = "rejected"
        self.result(call_id, output, outcome, is_error=is_error)
