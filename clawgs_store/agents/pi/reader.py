"""Pi's records, in all three versions of its format, as facts."""

import re
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.structs import astuple

from clawgs_store import facts
from clawgs_store.agents.base import made_up_session_id
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.pi import id_in_name
from clawgs_store.agents.pi.mail import MAX_UNREAD, Details, Mail, take_mail
from clawgs_store.agents.reader import LONGEST_REWIND, Count, Timed, remember
from clawgs_store.agents.tools import Tools
from clawgs_store.agents.wording import trim
from clawgs_store.facts import About, Outcome, Tokens
from clawgs_store.utils import jsonl
from clawgs_store.utils.paths import with_home

BOOKKEEPING = ("model_change", "thinking_level_change", "label")
INTERRUPTIONS = ("Command aborted", "Operation aborted", "Skipped due to queued user message.")
# A branch is recognized if it starts from one of the last entries, or in place of one of the last prompts.

_SKILL = re.compile(r'(<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>)(?:\n\n(.*))?', re.DOTALL)


class Part(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None


class Usage(Struct, rename="camel", gc=False):
    """The counts, in the order of `Tokens`, and then their sum."""

    input: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    cache_write_1h: Count | None = field(default=None, name="cacheWrite1h")
    output: Count | None = None
    total_tokens: Count | None = None


class Sections(Struct, gc=False):
    """The system prompt, of which only the project's instructions are not Pi's own text."""

    project_context: str | None = None


class ResultDetails(Struct, gc=False):
    patch: str | None = None


class Message(Struct, rename="camel", gc=False):
    role: str | None = None
    content: str | list[Part] | None = None
    sections: Sections | None = None
    model: str | None = None
    response_model: str | None = None  # The one that a router chose.
    response_id: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None
    command: str | None = None
    output: str | None = None
    details: ResultDetails | None = None


class Record(Timed, rename={"parent_id": "parentId", "parent_session": "parentSession", "custom_type": "customType"}):
    type: str | None = None
    id: str | None = None
    parent_id: str | None = ""  # Null at a root of the tree. Absent in version 1, which has no tree.
    message: Message | None = None
    cwd: str | None = None
    parent_session: str | None = None
    name: str | None = None
    summary: str | None = None
    model: str | None = None
    usage: Usage | None = None
    # What an extension wrote.
    custom_type: str | None = None
    content: str | list[Part] | None = None
    data: Raw = Raw(b"null")
    details: Raw = Raw(b"null")


class PiState(ConversationState, omit_defaults=True):
    has_header: bool = False
    forked_at: str | None = None  # Set while a fork's copied entries are being read.
    model: str | None = None
    # Positions by entry id.
    recent: dict[str, int] = {}
    before_prompts: dict[str, int] = {}
    unread: list[Mail] = []
    unnamed: About = field(default_factory=lambda: About(""))  # Holds the title to go back to if the name is cleared.


class PiReader(ConversationReader[Record, PiState]):
    record_type = Record
    state_type = PiState
    tools = Tools(
        kinds={"bash": "shell", "powershell": "shell", "edit": "edit", "write": "edit", "read": "read"},
        main=("command", "pattern", "path", "message", "url", "query"),
        old_text=("oldText",),
        new_text=("newText", "content"),
    )

    def read(self, record: Record) -> None:
        self.at(record)
        if record.type == "session":
            self._header(record)
            return
        self._place(record)
        match record.type:
            case "message" if record.message:
                self._message(record.message)
            case "session_info":
                self._name(trim(record.name or ""))
            case "compaction" | "branch_summary":
                self.summary(record.summary, "compaction" if record.type == "compaction" else None)
                self._usage(record.usage, self.state.model)
            case "usage":
                self._usage(record.usage, record.model)
            case "custom":
                if record.custom_type == "clawas-mail" and (mail := jsonl.typed(record.data, Mail)):
                    self.state.unread = [*self.state.unread, mail][-MAX_UNREAD:]
            case "custom_message":
                self._custom_message(record)
            case "context_edit":
                if self.state.phase == "done" and not self.state.waiting:
                    self.set_phase("working")  # A failed request is being tried again.
            case other if other not in BOOKKEEPING:
                self.count_unknown(other)

    def _message(self, message: Message) -> None:
        match message.role:
            case "assistant":
                self._assistant(message)
            case "toolResult":
                self._result(message)
            case "user":
                parts = message.content if isinstance(message.content, list) else []
                self._user(text_of(message.content), any(part.type == "image" for part in parts))
            case "bashExecution":
                self.command(f"!{message.command or ''}")
                self.injected(message.output)
            case "system" | "custom" | "hookMessage":
                self.injected(message.sections.project_context if message.sections else None)
                self.injected(text_of(message.content))
            case other:
                self.count_unknown(f"message/{other}")

    def _user(self, text: str, has_image: bool) -> None:
        mails, text = take_mail(self.state.unread, text)
        for mail in mails:
            self._mail(mail.raw_content or mail.user_message_content, mail.details)
        if skill := _SKILL.fullmatch(text):
            self.command(f"/skill:{skill[2]}")
            self.injected(skill[1])
            text = skill[3] or ""
        self.prompt(text, has_image=has_image)

    def _assistant(self, message: Message) -> None:
        parts = message.content if isinstance(message.content, list) else [Part("text", message.content)]
        for part in parts:
            if part.type == "thinking":
                self.thinking(part.thinking)
            elif part.type == "toolCall":
                self.call(part.id, part.name, part.arguments)
            elif part.type == "text":
                self.reply(part.text)
        self.state.model = message.model or self.state.model
        self._usage(message.usage, message.model, message)
        if message.stop_reason == "error":
            self.error(message.error_message)
        elif message.stop_reason == "aborted":
            self.interruption(message.error_message)
        elif all(part.type != "toolCall" for part in parts):
            self.end_turn()

    def _result(self, message: Message) -> None:
        output = text_of(message.content)
        failure: Outcome = "interrupted" if output.endswith(INTERRUPTIONS) else "failed"
        is_error = bool(message.is_error)
        diff = (message.details and message.details.patch) or ""
        self.result(message.tool_call_id, output, failure if is_error else "ok", is_error=is_error, diff=diff)
        if message.usage:  # The tool asked a model itself.
            self.state.unbilled_event = self.state.last_event
            self._usage(message.usage, None)

    def _usage(self, usage: Usage | None, model: str | None, reply: Message | None = None) -> None:
        *counts, total = astuple(usage or Usage())
        # Old files have no ids, and local servers repeat theirs.
        key = f"{(reply and reply.response_id) or self.record_id}@{self.state.timestamp}{tuple(counts)}"
        tokens, model = Tokens(*(count or 0 for count in counts)), (reply and reply.response_model) or model
        self.usage(key, model, tokens, fills_context=reply is not None, total=total)

    def absolute(self, path: str) -> str:
        """Resolve a path as Pi does, dropping a leading `@` and expanding `~`."""
        path = with_home(path.removeprefix("@"), self.state.cwd)
        return path if path.startswith("~/") else super().absolute(path)

    # The session's tree and its name

    def _header(self, record: Record) -> None:
        about, state = self.about, self.state
        if state.has_header:
            return
        state.has_header = True
        about.session_id = record.id or about.session_id
        about.cwd = state.cwd = record.cwd
        if parent := record.parent_session:
            about.forked_from, state.forked_at = id_in_name(parent) or made_up_session_id(parent), state.timestamp

    def _place(self, record: Record) -> None:
        """Put the entry in the tree, and mark it if a fork copied it. Copies keep their times."""
        state = self.state
        if state.forked_at and (state.timestamp or "") < state.forked_at:
            self.about.copied_until = self.position + 1
        else:
            state.forked_at = None
        # An id is too short to be unique across files.
        self.record_id = record.id and f"{record.id}@{state.timestamp}"
        if not record.id:
            return
        parent = state.recent.get(record.parent_id or "", state.before_prompts.get(record.parent_id or ""))
        if state.recent and record.parent_id is None:
            self.rewind(0)
        elif record.parent_id and parent is not None:
            if record.parent_id != next(reversed(state.recent)):
                self.rewind(parent + 1)
            if record.message and record.message.role == "user":
                remember(state.before_prompts, record.parent_id, parent, LONGEST_REWIND)
        remember(state.recent, record.id, self.position, LONGEST_REWIND)

    def set_title(self, title: str | None, rank: int, about: About | None = None) -> None:
        super().set_title(title, rank, about)
        if rank != facts.GIVEN_TITLE:
            super().set_title(title, rank, self.state.unnamed)

    def _name(self, name: str) -> None:
        if name:
            self.set_title(name, facts.GIVEN_TITLE)
        else:
            self.about.title, self.about.title_rank = self.state.unnamed.title or "", self.state.unnamed.title_rank

    # Mail between the sessions of a crew

    def _mail(self, text: str, details: Details) -> None:
        if details.intent == "for_context":
            self.injected(text, "mail")
        elif details.kind == "instruction":  # A person's `/steer`. Other mail is an agent's.
            self.prompt(text, "mail")
        else:
            self.brief(text)

    def _custom_message(self, record: Record) -> None:
        text = text_of(record.content)
        details = jsonl.typed(record.details, Details) or Details()
        if record.custom_type == "clawas-session":
            self._mail(details.raw_content or text, details)
        else:
            is_handoff = record.custom_type == "clawas-delivery" and details.route == "main-claw"
            self.injected(text, "handoff" if is_handoff else None)


def text_of(content: str | list[Part] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.text for part in content if part.type == "text" and part.text)
    return content or ""
