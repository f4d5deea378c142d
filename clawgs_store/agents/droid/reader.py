"""Droid's records as facts. Its messages have the shape of Anthropic's API."""

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.claude.records import Block, texts_of
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.reader import Count, Reader, State, Timed
from clawgs_store.agents.tools import Tools
from clawgs_store.facts import Outcome, Tokens

INJECTED = ("<system-reminder>", "<system-notification>")


class Message(Struct, gc=False):
    role: str | None = None
    content: str | list[Block] | None = None
    visibility: str | None = None
    model: str | None = field(default=None, name="modelId")


class Record(Timed, rename="camel"):
    type: str | None = None
    id: str | None = None
    message: Message | None = None
    summary_text: str | None = None
    # The header.
    cwd: str | None = None
    title: str | None = None
    session_title: str | None = None
    is_session_title_manually_set: bool = False
    parent: str | None = None
    forked_at_message_id: str | None = None
    calling_session_id: str | None = None
    calling_tool_use_id: str | None = None


class DroidState(ConversationState, omit_defaults=True):
    last_copied: str | None = None  # Set while a fork's copied messages are being read.
    model: str | None = None


class DroidReader(ConversationReader[Record, DroidState]):
    record_type = Record
    state_type = DroidState
    tools = Tools(
        kinds={
            "Execute": "shell",
            "Edit": "edit",
            "MultiEdit": "edit",
            "Create": "edit",
            "ApplyPatch": "edit",
            "Read": "read",
            "AskUser": "question",
            "Task": "subagent",
        },
        answered=("AskUser",),
        main=("file_path", "command", "patch", "input", "pattern", "url", "query", "description"),
        path=("file_path",),
        old_text=("old_str",),
        new_text=("new_str", "content"),
        changes=("changes", "edits"),
        patch=("patch", "input"),
    )

    def read(self, record: Record) -> None:
        state = self.state
        self.at(record)
        self.record_id = record.id
        if record.message and record.message.model and not state.last_copied:
            if state.model not in (None, record.message.model):
                # The total cannot be split. This has its key, so it takes over its counts, with no model to price.
                self.response(f"{self.about.session_id}/total", None, Tokens(), None, facts.RUNNING_TOTAL)
            state.model = record.message.model
        if state.last_copied:
            self.about.copied_until = self.position + 1
            state.last_copied = None if record.id == state.last_copied else state.last_copied
        match record.type:
            case "session_start":
                self._header(record)
            case "message" if record.message and record.message.role == "assistant":
                self._assistant(record.message)
            case "message" if record.message:
                self._user(record.message, (record.id or "").startswith("context-"))
            case "agent_turn_outcome":
                self.end_turn()
            case "compaction_state":
                self.summary(record.summary_text)
            case other if other not in ("todo_state", "session_end"):
                self.count_unknown(other)

    def _header(self, record: Record) -> None:
        about = self.about
        about.session_id = record.id or about.session_id
        about.cwd = self.state.cwd = record.cwd
        if record.calling_session_id:
            about.kind, about.parent_session_id = "subagent", record.calling_session_id
            about.parent_call_id = record.calling_tool_use_id
        elif record.forked_at_message_id:
            about.forked_from, self.state.last_copied = record.parent, record.forked_at_message_id
        else:
            about.continued_from = record.parent
        rank = facts.GIVEN_TITLE if record.is_session_title_manually_set else facts.GENERATED_TITLE
        for title in (record.title, record.session_title):
            self.set_title(title if title != "New Session" else None, rank)

    def _user(self, message: Message, is_context: bool) -> None:
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_result":
                output = "\n".join(texts_of(block.content))
                failure: Outcome = "interrupted" if "cancelled by user" in output[:80] else "failed"
                self.result(
                    block.tool_use_id, output, failure if block.is_error else "ok", is_error=bool(block.is_error)
                )
        is_hidden, typed = is_context or message.visibility in ("llm_only", "user_only"), []
        for text in texts_of(message.content):
            if is_hidden or text.lstrip().startswith(INJECTED):
                self.injected(text)
            else:
                typed.append(text)
        if typed:
            self.prompt("\n".join(typed))

    def _assistant(self, message: Message) -> None:
        blocks = message.content if isinstance(message.content, list) else [Block("text", message.content)]
        for block in blocks:
            if block.type == "tool_use":
                self.call(block.id, block.name, block.input)
            elif block.type == "thinking":
                self.thinking(block.thinking)
            elif block.type == "text":
                self.reply(block.text)
        if all(block.type != "tool_use" for block in blocks):
            self.end_turn()


class Totals(Struct, rename="camel"):
    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_creation_tokens: Count = 0
    output_tokens: Count = 0


class Settings(Struct, rename="camel"):
    model: str | None = None
    provider_lock_timestamp: str | None = None  # When the first request was made.
    token_usage: Totals = field(default_factory=Totals)


class TotalsReader(Reader[Settings, State]):
    """States a session's running total as one response, since Droid keeps no count for each."""

    record_type = Settings
    state_type = State

    def read(self, record: Settings) -> None:
        self.at(Timed(record.provider_lock_timestamp))
        used = record.token_usage
        tokens = Tokens(used.input_tokens, used.cache_read_tokens, used.cache_creation_tokens, 0, used.output_tokens)
        if tokens != Tokens():
            self.response(f"{self.about.session_id}/total", record.model, tokens, None, facts.RUNNING_TOTAL)
