"""Gemini CLI's records as facts."""

from clawgs_store import facts
from clawgs_store.agents.gemini import OUTPUTS, project_folder, tools
from clawgs_store.agents.gemini.pieces import MAX_PIECES, PieceReader, Seen, key_of
from clawgs_store.agents.gemini.records import Header, Message, Record, ToolCall, Usage, texts_of
from clawgs_store.agents.reader import remember
from clawgs_store.agents.wording import SHORTEST_SAID, WRAPPERS, first_question, title_from_prompt, trim
from clawgs_store.facts import About, EventType, Subtype, Tokens

SUMMARY = "<state_snapshot>"
INJECTED = (*WRAPPERS, "<session_context>", "<hook_context>", "System: Please continue", SUMMARY)
# What follows this part is the content of the files that the prompt names with `@`.
REFERENCED_FILES = "--- Content from referenced files ---"
SHELL_MODE = "I ran the following shell command:\n```sh\n"
CANCELLED = "Request cancelled."
REMEMBERED_TASKS, LONGEST_REMEMBERED_TASK = 16, 2000


class GeminiReader(PieceReader):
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
            self._rewind(record.rewind_to)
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
        about, memory = self.about, self.memory
        if header.session_id and not memory.is_named:
            about.session_id, memory.is_named = header.session_id, True
        if header.kind == "subagent":
            about.kind = "subagent"
        if about.kind != "subagent":  # A subagent's summary is its result.
            self.set_title(header.summary, facts.GENERATED_TITLE)
        for message in header.messages or ():
            self._step()
            self._message(message)

    def _step(self) -> None:
        """A `.json` file is one record, so its messages and calls are numbered to keep their order."""
        self.position += self.source.format == "document"

    def _message(self, message: Message) -> None:
        if message.type not in ("user", "gemini", "info", "warning", "error"):
            self.count_unknown(message.type)
            return
        memory = self.memory
        self.at(message)
        name = message.id or self.anonymous_uid()
        is_first_copy = key_of(name) not in memory.messages
        if is_first_copy:
            remember(memory.messages, key_of(name), Seen(self.position, message.type == "gemini"), MAX_PIECES)
        if message.type == "user":
            self._user(name, message)
        elif message.type == "gemini":
            self._model(name, message, is_first_copy)
        else:
            text = "".join(texts_of(message.content))
            ending: Subtype | None = "error" if message.type == "error" else None
            ending = "interruption" if text == CANCELLED else ending
            if self._say(f"{name}/note", "system", text, ending) and ending:
                self.set_waiting(None)

    def _say(self, name: str, type: EventType, text: str, subtype: Subtype | None = None) -> bool:
        if is_new := bool(trim(text)) and self.is_new(name, text):
            self.event(type, text, subtype)
            self.stated(name, text)
        return is_new

    def _update(self, update: Message) -> None:
        name, memory = update.id or "", self.memory
        seen, text = memory.messages.get(key_of(name)), "".join(texts_of(update.content))
        if self.piece(f"{name}/prompt"):
            self._prompt(f"{name}/prompt", _split(texts_of(update.content))[0])
        elif seen and seen.is_reply and trim(text) and not self.piece(f"{name}/fixed"):
            self._reply(name, text)
            if memory.last_turn == key_of(name) and memory.phase == "done":
                self.set_waiting(trim(text))
        for call in update.tool_calls or ():
            if call.result and self.piece(f"{name}/{call.id}"):
                self._result(f"{name}/{call.id}", call.id, call)

    def _rewind(self, message_id: str) -> None:
        memory = self.memory
        target = self.position_of(message_id)
        self.rewind(target)
        kept = {position: task for position, task in memory.tasks.items() if position < target}
        if kept != memory.tasks:
            memory.tasks = kept
            self.facts.signals["task"] = facts.Signal(text=kept[max(kept)] if kept else None)
        memory.last_turn = None
        self.set_waiting(None)

    # What the person, or the program in their name, wrote

    def _user(self, name: str, message: Message) -> None:
        """Its `functionResponse` parts only repeat the results of the calls."""
        typed, injected = _split(texts_of(message.content))
        if typed.startswith(SHELL_MODE):
            command, _, output = typed.removeprefix(SHELL_MODE).partition("\n```\n")
            self._say(f"{name}/command", "command", f"!{command}")
            injected = output
        elif shown := "\n".join(texts_of(message.display_content)):
            self._prompt(f"{name}/shown", shown)
            injected = injected if trim(typed) == trim(shown) else f"{typed}\n{injected}"
        else:
            self._prompt(f"{name}/prompt", typed)
        is_summary = trim(injected).startswith(SUMMARY)
        if self._say(f"{name}/context", "system", injected, "compaction" if is_summary else None) and is_summary:
            self.memory.after_summary = len(self.memory.messages)

    def _prompt(self, name: str, text: str) -> None:
        memory, about = self.memory, self.about
        if not trim(text):
            return
        if self.is_new(name, text):
            self.brief(text) if about.kind == "subagent" else self.prompt(text)
            self.stated(name, text)
            memory.first_prompt, memory.last_turn = memory.first_prompt or key_of(name), key_of(name)
            self.clear_waiting()
        elif memory.first_prompt == key_of(name) and about.title_rank == facts.PROMPT_TITLE:
            about.title_rank = None
            self.set_title(title_from_prompt(text), facts.PROMPT_TITLE)
        position = self.position_of(name.rpartition("/")[0])
        if memory.last_turn == key_of(name) or position == max(memory.tasks, default=None):
            remember(memory.tasks, position, trim(text)[:LONGEST_REMEMBERED_TASK], REMEMBERED_TASKS)
            self.set_task(trim(text))

    # What the model wrote

    def _model(self, name: str, message: Message, is_first_copy: bool) -> None:
        memory, text = self.memory, "".join(texts_of(message.content))
        follows_summary = is_first_copy and memory.after_summary == len(memory.messages) - 1
        if (follows_summary and not message.tokens and not message.model) or self.piece(f"{name}/fixed"):
            self._say(f"{name}/fixed", "system", text)
            return
        events, first_event, moment = self.facts.events, len(self.facts.events), memory.timestamp
        if is_first_copy:
            memory.last_turn = key_of(name)
        for index, thought in enumerate(message.thoughts or ()):
            self._say(f"{name}/{index}", "thinking", "\n".join(filter(None, [thought.subject, thought.description])))
        self._reply(name, text)
        for index, call in enumerate(message.tool_calls or ()):
            self._step()
            self._call(name, call.id or f"{name}.{index}", call, message)
        latest, memory.timestamp = memory.timestamp, moment
        if message.tokens:
            self._usage(name, message, message.tokens, events[first_event].number if events[first_event:] else None)
        memory.timestamp = latest
        if memory.last_turn == key_of(name):
            self._turn(message, trim(text))

    def _reply(self, name: str, text: str) -> None:
        self._say(f"{name}/reply", "assistant_message", text)
        if (piece := self.piece(f"{name}/reply")) and len(trim(text)) >= SHORTEST_SAID:
            if piece.action:
                self.revise_action(piece.action, trim(text))
            else:
                self.action("said", "text", trim(text))
                piece.action = self.memory.actions

    def _usage(self, name: str, message: Message, usage: Usage, event: int | None) -> None:
        context, cached = usage.input or 0, usage.cached or 0
        fresh, output = max(0, context - cached) + (usage.tool or 0), (usage.output or 0) + (usage.thoughts or 0)
        self.response(f"{self.about.session_id}/{name}", message.model, Tokens(fresh, cached, output=output), event)
        if self.memory.last_turn == key_of(name):
            self.set_context(context)

    def _turn(self, message: Message, text: str) -> None:
        calls = message.tool_calls or []
        unanswered = [call for call in calls if call.status not in tools.ENDINGS and not call.result]
        if question := next((call for call in unanswered if tools.KINDS.get(call.name or "") == "question"), None):
            self.set_waiting(first_question(question.args) or text, "question")
        elif unanswered:
            self.clear_waiting("tool")
        elif (text and not calls) or any(call.name == "complete_task" and call.status == "success" for call in calls):
            self.set_waiting(text)
        elif calls and all(call.status == "cancelled" for call in calls):
            self.set_waiting(None)
        else:
            self.clear_waiting()

    def _call(self, message_name: str, call_id: str, call: ToolCall, message: Message) -> None:
        name, tool_name = f"{message_name}/{call_id}", call.name or "unknown"
        use = tools.use_of(tool_name, call.args)
        has_ended = call.status in tools.ENDINGS or bool(call.result)
        if self.is_new(name, use.text):
            # A call's own time is that of its last change.
            self.at(message) if has_ended else self.at(call, message)
            self.action(tool_name, "tool_use", use.detail, is_file_name=bool(use.paths))
            self.call(call_id, tool_name, use.kind, use.text, use.command, use.paths)
            self.stated(name, use.text)
        if has_ended:
            self.at(call, message)
            self._result(name, call_id, call)

    def _result(self, call_name: str, call_id: str | None, call: ToolCall) -> None:
        name = f"{call_name}/result"
        output, is_error = tools.output_of(call)
        if (self.piece(name) and tools.SHORTENED.search(output)) or not self.is_new(name, output):
            return
        is_answer = call.name == "ask_user" and call.status == "success"
        answered = self.result(call_id, output, "answer" if is_answer else None)
        piece = self.stated(name, output)
        if saved := tools.SAVED_OUTPUT.match(output):
            path = f"{project_folder(self.source.name)}/{OUTPUTS}/{saved[1]}/{saved[2]}"
            self.facts.external_outputs.append(facts.ExternalOutput(piece.event, path.removeprefix("/")))
        if answered:
            outcome = tools.outcome_of(call, answered.kind, output, is_error)
            self.settle(answered, outcome, output.replace("Output: ", "\n", 1))


def _split(texts: list[str]) -> tuple[str, str]:
    """A user message's text as what was typed and what was added."""
    end = next((index for index, text in enumerate(texts) if trim(text).startswith(REFERENCED_FILES)), len(texts))
    added = [text for text in texts[:end] if trim(text).startswith(INJECTED)]
    return "\n".join(text for text in texts[:end] if text not in added), "\n".join(added + texts[end:])
