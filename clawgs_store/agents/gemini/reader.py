"""Gemini CLI's records as facts.

A log states a message again each time that it changes. Each piece of a message is one event, and its last text wins.
"""

from collections.abc import Callable
from hashlib import blake2b
from zlib import crc32

from msgspec import Struct

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.gemini import OUTPUTS, project_folder, tools
from clawgs_store.agents.gemini.records import Display, Header, Message, Record, ToolCall, Usage, parts_of, texts_of
from clawgs_store.agents.reader import remember
from clawgs_store.agents.wording import SHORTEST_SAID, WRAPPERS, title_from_prompt, trim
from clawgs_store.facts import About, Subtype, Tokens

SUMMARY = "<state_snapshot>"
INJECTED = (*WRAPPERS, "<session_context>", "<hook_context>", "System: Please continue", SUMMARY)
# What follows this part is the content of the files that the prompt names with `@`.
REFERENCED_FILES = "--- Content from referenced files ---"
SHELL_MODE = "I ran the following shell command:\n```sh\n"
CANCELLED = "Request cancelled."
# A resume can restate every message, so all are remembered, at about 20 bytes each. This is far above real sessions.
MAX_PIECES = 200_000


class Seen(Struct, array_like=True, gc=False):
    position: int  # of the message's first copy
    is_reply: bool


class Piece(Struct, array_like=True, gc=False):
    event: int
    checksum: int
    action: int = 0


class GeminiState(ConversationState, omit_defaults=True):
    is_named: bool = False
    # Both by `_key`.
    messages: dict[int, Seen] = {}
    pieces: dict[int, Piece] = {}
    latest: int | None = None  # The last prompt or response. A change to an earlier one leaves the turn as it is.
    after_summary: int | None = None  # How many messages there were when `/compress` wrote its summary.
    first_prompt: int | None = None


class GeminiReader(ConversationReader[Record, GeminiState]):
    record_type = Record
    state_type = GeminiState
    tools = tools.TOOLS

    def first_about(self) -> About:
        name = self.source.name
        about = About(self.source.session_id, folder=project_folder(name) or ".")
        # Resuming a `.json` session copies it into a `.jsonl` file.
        about.fallback = "session" if self.source.format == "document" else None
        *_, above, folder, file_name = f"//{name}".split("/")
        if above == "chats":
            about.session_id, about.kind, about.parent_session_id = file_name.rpartition(".")[0], "subagent", folder
        return about

    def read(self, record: Record) -> None:
        if record.rewind_to is not None:
            self.undo(self._position_of(record.rewind_to))
            self.state.latest = None
        elif record.patch:
            for update in record.patch.updates or ():
                self._update(update)
        elif record.changes:
            self._header(record.changes)
        elif not record.type and (record.session_id or record.messages):
            self._header(record)
        else:
            self._message(record)

    def _header(self, header: Header) -> None:
        about, state = self.about, self.state
        if header.session_id and not state.is_named:
            about.session_id, state.is_named = header.session_id, True
        if header.kind == "subagent":
            about.kind = "subagent"
        if about.kind != "subagent":  # A subagent's summary is its result.
            self.set_title(header.summary, facts.GENERATED_TITLE)
        for message in header.messages or ():
            self._message(message)

    def _message(self, message: Message) -> None:
        if message.type not in ("user", "gemini", "info", "warning", "error"):
            self.count_unknown(message.type)
            return
        self.at(message)
        name = message.id or self.anonymous_uid()
        is_first_copy = _key(name) not in self.state.messages
        if is_first_copy:
            remember(self.state.messages, _key(name), Seen(self.position, message.type == "gemini"), MAX_PIECES)
        if message.type == "user":
            self._user(name, message)
        elif message.type == "gemini":
            self._model(name, message, is_first_copy)
        else:
            text = "".join(texts_of(message.content))
            ending: Subtype | None = "error" if message.type == "error" else None
            ending = "interruption" if text == CANCELLED else ending
            if self._note(f"{name}/note", text, ending) and ending:
                self.state.last_reply = ""
                self.end_turn()

    def _update(self, update: Message) -> None:
        name, texts = update.id or "", texts_of(update.content)
        seen = self.state.messages.get(_key(name))
        if self._piece(f"{name}/prompt"):
            self._prompt(name, "prompt", _split(texts)[0])
        elif seen and seen.is_reply and not self._piece(f"{name}/fixed"):
            was_done = self.state.phase == "done"
            self._reply(name, "".join(texts))
            if was_done and self.state.latest == _key(name):
                self.end_turn()
        for call in update.tool_calls or ():
            if call.result and self._piece(f"{name}/{call.id}"):
                self._result(f"{name}/{call.id}", call.id, call)

    # Pieces

    def _once(self, name: str, text: str, state_it: Callable[[str], object]) -> bool:
        """State a new piece as one event, and return True. A piece that was stated before only gets its new text."""
        checksum = crc32(trim(text).encode())
        if piece := self._piece(name):
            if trim(text) and piece.checksum != checksum:
                piece.checksum = checksum
                self.revise(piece.event, text)
            return False
        # Message ids repeat across sessions, but one session's files agree on them.
        self.record_id, self.part = f"{self.about.session_id}/{name}", 0
        state_it(text)
        if self.part:
            remember(self.state.pieces, _key(name), Piece(self.state.last_event or 0, checksum), MAX_PIECES)
        return self.part > 0

    def _piece(self, name: str) -> Piece | None:
        return self.state.pieces.get(_key(name))

    def _position_of(self, message: str) -> int:
        """Return where a message first came, or the start of the file if it never did."""
        seen = self.state.messages.get(_key(message))
        return seen.position if seen else 0

    def _note(self, name: str, text: str, subtype: Subtype | None = None) -> bool:
        return self._once(name, text, lambda text: self.injected(text, subtype))

    # What the person, or the program in their name, wrote

    def _user(self, name: str, message: Message) -> None:
        """State a user message's text. Its `functionResponse` parts only repeat the results of the calls."""
        typed, injected = _split(texts_of(message.content))
        if typed.startswith(SHELL_MODE):
            command, _, injected = typed.removeprefix(SHELL_MODE).partition("\n```\n")
            self._once(f"{name}/command", f"!{command}", lambda text: self.event("command", text))
        elif shown := "\n".join(texts_of(message.display_content)):
            self._prompt(name, "shown", shown)
            injected = injected if trim(typed) == trim(shown) else f"{typed}\n{injected}"
        elif not trim(typed) and (parts := parts_of(message.content)) and all(part.inline_data for part in parts):
            self._once(f"{name}/prompt", "", lambda text: self.prompt(text, has_image=True))
        else:
            self._prompt(name, "prompt", typed)
        is_summary = trim(injected).startswith(SUMMARY)
        if self._note(f"{name}/context", injected, "compaction" if is_summary else None) and is_summary:
            self.state.after_summary = len(self.state.messages)

    def _prompt(self, name: str, piece: str, text: str) -> None:
        state = self.state
        if not trim(text):
            return
        if self._once(f"{name}/{piece}", text, self.prompt):
            state.first_prompt, state.latest = state.first_prompt or _key(name), _key(name)
            return
        if state.first_prompt == _key(name) and self.about.title_rank == facts.PROMPT_TITLE:
            self.about.title_rank = None
            self.set_title(title_from_prompt(text), facts.PROMPT_TITLE)
        if self._position_of(name) == max(state.tasks, default=None):
            self.remember_task(self._position_of(name), trim(text))

    # What the model wrote

    def _model(self, name: str, message: Message, is_first_copy: bool) -> None:
        state, text, calls = self.state, "".join(texts_of(message.content)), message.tool_calls or []
        follows_summary = is_first_copy and state.after_summary == len(state.messages) - 1
        if (follows_summary and not message.tokens and not message.model) or self._piece(f"{name}/fixed"):
            self._note(f"{name}/fixed", text)  # The CLI's own answer to a summary.
            return
        if is_first_copy:
            state.latest, state.last_reply = _key(name), ""
            self.clear_waiting()
        events, first_event, moment = self.facts.events, len(self.facts.events), state.timestamp
        for index, thought in enumerate(message.thoughts or ()):
            thinking = "\n".join(filter(None, [thought.subject, thought.description]))
            self._once(f"{name}/{index}", thinking, self.thinking)
        self._reply(name, text)
        for index, call in enumerate(calls):
            self._call(name, call.id or f"{name}.{index}", call, message)
        last_moment, state.timestamp = state.timestamp, moment
        if message.tokens:
            self._usage(name, message, message.tokens, events[first_event].number if events[first_event:] else None)
        state.timestamp = last_moment
        if state.latest == _key(name) and _ends_turn(text, calls):
            self.end_turn()

    def _reply(self, name: str, text: str) -> None:
        """State a reply, or its new text. This is not `reply`, which would reopen the turn for an old message."""
        if not (said := trim(text)):
            return
        self._once(f"{name}/reply", text, lambda text: self.event("assistant_message", text))
        if self.state.latest == _key(name):
            self.state.last_reply = said
        if (piece := self._piece(f"{name}/reply")) and len(said) >= SHORTEST_SAID:
            if piece.action:
                self.revise_action(piece.action, said)
            else:
                self.action("said", "text", said)
                piece.action = self.state.actions

    def _usage(self, name: str, message: Message, usage: Usage, event: int | None) -> None:
        context, cached = usage.input or 0, usage.cached or 0
        fresh, output = max(0, context - cached) + (usage.tool or 0), (usage.output or 0) + (usage.thoughts or 0)
        tokens = Tokens(fresh, cached, output=output)
        self.response(f"{self.about.session_id}/{name}", message.model, tokens, event, total=usage.total)
        if self.state.latest == _key(name):
            self.set_context(context)

    def _call(self, message_name: str, call_id: str, call: ToolCall, message: Message) -> None:
        name, text = f"{message_name}/{call_id}", self.tools.use(call.name or "", call.args).text
        has_ended = call.status in tools.ENDINGS or bool(call.result)
        # A call's own time is that of its last change.
        self.at(message if has_ended else call, message)
        self._once(name, text, lambda _: self.call(call_id, call.name, call.args))
        if has_ended:
            self.at(call, message)
            self._result(name, call_id, call)

    def _result(self, call_name: str, call_id: str | None, call: ToolCall) -> None:
        name = f"{call_name}/result"
        output, is_error = tools.output_of(call)
        if self._piece(name) and tools.SHORTENED.search(output):
            return
        outcome = tools.outcome_of(call, output, is_error)
        diff = (isinstance(call.result_display, Display) and call.result_display.file_diff) or ""
        is_new = self._once(name, output, lambda text: self.result(call_id, text, outcome, diff=diff))
        if is_new and (saved := tools.SAVED_OUTPUT.match(output)):
            path = f"{project_folder(self.source.name)}/{OUTPUTS}/{saved[1]}/{saved[2]}".removeprefix("/")
            self.facts.external_outputs.append(facts.ExternalOutput(self.facts.events[-1].number, path))


def _key(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest())


def _ends_turn(text: str, calls: list[ToolCall]) -> bool:
    if not calls:
        return bool(trim(text))
    is_complete = any(call.name == "complete_task" and call.status == "success" for call in calls)
    return is_complete or all(call.status == "cancelled" for call in calls)


def _split(texts: list[str]) -> tuple[str, str]:
    """Split a user message's text into what was typed and what was added."""
    end = next((index for index, text in enumerate(texts) if trim(text).startswith(REFERENCED_FILES)), len(texts))
    added = [text for text in texts[:end] if trim(text).startswith(INJECTED)]
    return "\n".join(text for text in texts[:end] if text not in added), "\n".join(added + texts[end:])
