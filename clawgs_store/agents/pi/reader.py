"""Pi's records as facts."""

import re

from msgspec import field

from clawgs_store import facts
from clawgs_store.agents.base import made_up_session_id
from clawgs_store.agents.pi import id_in_name, tools
from clawgs_store.agents.pi.mail import MAX_UNREAD, Details, Mail, take_mail
from clawgs_store.agents.pi.records import BOOKKEEPING, Message, Part, Record, Usage, text_of
from clawgs_store.agents.reader import Memory, Reader, remember
from clawgs_store.agents.wording import SHORTEST_SAID, trim
from clawgs_store.facts import About, Tokens
from clawgs_store.utils import jsonl

# A branch is recognized if it starts from one of the last entries, or in place of one of the last prompts.
REMEMBERED_ENTRIES = 100
REMEMBERED_PROMPTS = 400

_SKILL = re.compile(r'(<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>)(?:\n\n(.*))?', re.DOTALL)
_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)")


class PiMemory(Memory, omit_defaults=True):
    has_header: bool = False
    forked_at: str | None = None  # Set while a fork's copied entries are being read.
    model: str | None = None
    # Positions by entry id.
    recent: dict[str, int] = {}
    before_prompts: dict[str, int] = {}
    unread: list[Mail] = []
    unnamed: About = field(default_factory=lambda: About(""))  # Holds the title to go back to if the name is cleared.


class PiReader(Reader[Record, PiMemory]):
    record_type = Record
    memory_type = PiMemory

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
                event = self.event(
                    "system", record.summary or "", "compaction" if record.type == "compaction" else None
                )
                self._usage(record.usage, self.memory.model, event)
            case "usage":
                self._usage(record.usage, record.model, None)
            case "custom":
                self._custom(record)
            case "custom_message":
                self._custom_message(record)
            case "context_edit":
                if self.memory.phase == "done" and not self.memory.waiting:
                    self.set_phase("working")  # A failed request is being tried again.
            case other if other not in BOOKKEEPING:
                self.count_unknown(other)

    def _header(self, record: Record) -> None:
        about, memory = self.about, self.memory
        if memory.has_header:
            return
        memory.has_header = True
        about.session_id = record.id or about.session_id
        about.cwd = memory.cwd = record.cwd
        if parent := record.parent_session:
            about.forked_from, memory.forked_at = id_in_name(parent) or made_up_session_id(parent), memory.timestamp

    def _place(self, record: Record) -> None:
        """Put the entry in the tree, and mark it if a fork copied it. Copies keep their times."""
        memory = self.memory
        if memory.forked_at and (memory.timestamp or "") < memory.forked_at:
            self.about.copied_until = self.position + 1
        else:
            memory.forked_at = None
        # An id is too short to be unique across files.
        self.record_id = record.id and f"{record.id}@{memory.timestamp}"
        if not record.id:
            return
        if memory.recent and record.parent_id != next(reversed(memory.recent)):
            parent = -1 if record.parent_id is None else self._position_of(record.parent_id)
            if parent is not None:
                self.rewind(parent + 1)
        if record.parent_id and record.message and record.message.role == "user":
            self._note_branch_point(record.parent_id)
        remember(memory.recent, record.id, self.position, REMEMBERED_ENTRIES)

    def _position_of(self, entry_id: str) -> int | None:
        return self.memory.recent.get(entry_id, self.memory.before_prompts.get(entry_id))

    def _note_branch_point(self, entry_id: str) -> None:
        if (position := self._position_of(entry_id)) is not None:
            remember(self.memory.before_prompts, entry_id, position, REMEMBERED_PROMPTS)

    def set_title(self, title: str | None, rank: int, about: About | None = None) -> None:
        super().set_title(title, rank, about)
        if rank != facts.GIVEN_TITLE:
            super().set_title(title, rank, self.memory.unnamed)

    def _name(self, name: str) -> None:
        if name:
            self.set_title(name, facts.GIVEN_TITLE)
        else:
            self.about.title, self.about.title_rank = self.memory.unnamed.title or "", self.memory.unnamed.title_rank

    def absolute(self, path: str) -> str:
        """Pi drops a leading `@` and expands `~`. Only the cwd says where the home was."""
        path = path.removeprefix("@")
        if path.startswith("~/"):
            home = _HOME.match(self.memory.cwd or "")
            return super().absolute(home[0] + path[1:]) if home else path
        return super().absolute(path)

    def _message(self, message: Message) -> None:
        match message.role:
            case "assistant":
                self._assistant(message)
            case "toolResult":
                self._result(message)
            case "user":
                self._user(text_of(message.content))
            case "bashExecution":
                self.command(f"!{message.command or ''}")
                self._injected(message.output)
            case "system":
                self._injected(message.sections.project_context if message.sections else None)
                self._injected(text_of(message.content))
            case "custom" | "hookMessage":
                self._injected(text_of(message.content))
            case other:
                self.count_unknown(f"message/{other}")

    def _injected(self, text: str | None) -> None:
        if text and trim(text):
            self.event("system", text)

    # What people and other sessions wrote

    def _user(self, text: str) -> None:
        mails, text = take_mail(self.memory.unread, text)
        for mail in mails:
            self._mail(mail.raw_content or mail.user_message_content, mail.details)
        if skill := _SKILL.fullmatch(text):
            self.command(f"/skill:{skill[2]}")
            self._injected(skill[1])
            text = skill[3] or ""
        if trim(text):
            self.prompt(text)
            self.set_task(trim(text))
        self.clear_waiting()

    def _mail(self, text: str, details: Details) -> None:
        if details.intent == "for_context":
            self.event("system", text, "mail")
            return
        # An instruction is a person's `/steer`. Other mail is an agent's.
        if details.kind == "instruction":
            self.prompt(text, "mail")
        else:
            self.brief(text)
        self.set_task(trim(text))
        self.clear_waiting()

    def _custom(self, record: Record) -> None:
        if record.custom_type == "clawas-mail" and (mail := jsonl.typed(record.data, Mail)):
            self.memory.unread = [*self.memory.unread, mail][-MAX_UNREAD:]

    def _custom_message(self, record: Record) -> None:
        text = text_of(record.content)
        details = jsonl.typed(record.details, Details) or Details()
        if record.custom_type == "clawas-session":
            self._mail(details.raw_content or text, details)
        elif record.custom_type == "clawas-delivery" and details.route == "main-claw":
            self.event("system", text, "handoff")
        else:
            self._injected(text)

    # What the model wrote

    def _assistant(self, message: Message) -> None:
        parts = message.content if isinstance(message.content, list) else [Part("text", message.content)]
        text, before = text_of(parts), self.memory.last_event
        for part in parts:
            if part.type == "thinking" and part.thinking:
                self.event("thinking", part.thinking)
            elif part.type == "toolCall":
                self._call(part)
            elif part.type == "text" and part.text and (said := trim(part.text)):
                self.event("assistant_message", part.text)
                if len(said) >= SHORTEST_SAID:
                    self.action("said", "text", said)
        self.memory.model = message.model or self.memory.model
        event = self.memory.last_event if self.memory.last_event != before else None
        if tokens := self._usage(message.usage, message.model, event, message.response_id):
            self.set_context(tokens.input + tokens.cache_read + tokens.cache_write)
        self._end_of_response(message, trim(text), any(part.type == "toolCall" for part in parts))

    def _end_of_response(self, message: Message, text: str, has_calls: bool) -> None:
        if message.stop_reason == "error":
            self.event("system", message.error_message or "The request failed", "error")
            self.clear_waiting("done")
        elif message.stop_reason == "aborted":
            self.event("system", message.error_message or "Interrupted", "interruption")
            self.set_waiting(text)
        elif has_calls:
            self.clear_waiting("tool")
        else:
            self.set_waiting(text)

    def _usage(
        self, usage: Usage | None, model: str | None, event: int | None, response_id: str | None = None
    ) -> Tokens | None:
        """A request that never completed leaves all zeros, and is no response."""
        counts = usage and (usage.input, usage.cache_read, usage.cache_write, usage.cache_write_1h, usage.output)
        if not counts or not any(counts):
            return None
        tokens = Tokens(*(count or 0 for count in counts))
        # Old files have no ids, and local servers repeat theirs.
        self.response(f"{response_id or self.record_id}@{self.memory.timestamp}{counts}", model, tokens, event)
        return tokens

    def _call(self, part: Part) -> None:
        name = part.name or "unknown"
        kind = tools.KINDS.get(name, "other")
        arguments = part.arguments if isinstance(part.arguments, dict) else {"arguments": part.arguments}
        key = tools.main_key(arguments)
        detail = arguments[key] if key else None
        self.action(name, "tool_use", detail, is_file_name=key == "path")
        command = detail if kind == "shell" and key == "command" else None
        paths = [detail] if detail and key == "path" else []
        self.call(part.id, name, kind, tools.call_text(kind, arguments, key), command, paths)

    def _result(self, message: Message) -> None:
        output = text_of(message.content)
        if call := self.result(message.tool_call_id, output):
            call.is_error = bool(message.is_error)
            self.settle(call, tools.outcome_of(call.is_error, output), output)
        self._usage(message.usage, None, self.memory.last_event)
        self.clear_waiting()
