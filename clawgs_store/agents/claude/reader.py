"""Claude Code's records as facts."""

import posixpath

from msgspec import field

from clawgs_store import facts
from clawgs_store.agents.base import is_uuid
from clawgs_store.agents.claude import prompts, session_folder, tools, usage
from clawgs_store.agents.claude.queue import Queue
from clawgs_store.agents.claude.records import (
    BOOKKEEPING,
    BOOKKEEPING_PREFIXES,
    Block,
    Message,
    Record,
    ResultDetails,
    SubagentMeta,
    texts_of,
)
from clawgs_store.agents.claude.usage import UsageState
from clawgs_store.agents.reader import LONGEST_REWIND, Reader, State, remember
from clawgs_store.agents.tools import first_question
from clawgs_store.agents.wording import PICTURE, SHORTEST_SAID, trim
from clawgs_store.facts import About, Call, Outcome, Subtype

TURN_ENDINGS = ("stop_sequence", "max_tokens", "refusal")


class ClaudeState(State, omit_defaults=True):
    is_named: bool = False
    has_main_chain: bool = False
    last_reply: str | None = None
    last_command: str | None = None  # A slash command that neither a prompt nor a reply has followed yet.
    reply_is_open: bool = False
    # The position of each prompt, by the start of its parent's uuid. A second child of one parent is a rewind.
    prompts: dict[str, tuple[int, str]] = {}
    # A script's calls may have no ids. Results without one answer the latest record's, in order.
    unnamed_calls: list[Call] = []
    queue: Queue = field(default_factory=Queue)
    # The last plan, if it was rejected without a word. That is also how one is approved for a fresh context.
    rejected_plan: Call | None = None
    usage: UsageState = field(default_factory=UsageState)
    subagents: "ClaudeState | None" = None  # One state for all whose records are nested in this file.


def subagent_id(file_name: str, parent: str) -> str:
    """Make a subagent's id. Claude Code's own can be as short as seven digits, so the parent's is mixed in."""
    return f"{posixpath.basename(file_name).partition('.')[0]}-{parent[:8]}"


class SubagentMetaReader(Reader[SubagentMeta, State]):
    record_type = SubagentMeta
    state_type = State

    def first_about(self) -> About:
        return About(subagent_id(self.source.name, self.source.session_id))

    def read(self, record: SubagentMeta) -> None:
        self.set_title(record.description, facts.GENERATED_TITLE)
        self.about.parent_call_id = record.tool_use_id


class ClaudeReader(Reader[Record, ClaudeState]):
    record_type = Record
    state_type = ClaudeState
    # False for a record that must not move the snapshot: a subagent's inside its parent's file, or one with no role.
    in_snapshot = True

    def first_about(self) -> About:
        name, owner = self.source.name, self.source.session_id
        if session_folder(name):
            return About(subagent_id(name, owner), "subagent", parent_session_id=owner)
        return About(owner)

    def read(self, record: Record) -> None:
        kind = record.type or ""
        if kind in BOOKKEEPING:
            return
        if kind == "progress":
            self._progress(record)
            return
        if kind == "queue-operation":
            self._queue_row(record)
            return
        self._locate(record)
        if kind == "assistant" or kind == "user":
            self.state.has_main_chain |= not record.is_sidechain
            self.in_snapshot = not (record.is_sidechain and self.state.has_main_chain)
            if kind == "user":
                self._user(record)
            elif record.message and record.message.role in ("assistant", None):
                self.in_snapshot &= record.message.role is not None
                self._assistant(record, record.message)
        elif kind == "attachment":
            self._attachment(record)
        elif kind == "system":
            self._system(record)
        elif kind == "custom-title":
            self.set_title(record.custom_title, facts.GIVEN_TITLE)
        elif kind == "ai-title":
            self.set_title(record.ai_title, facts.GENERATED_TITLE)
        elif kind == "pr-link" and record.pr_url:
            self.pull_request(record.pr_url)
        elif not kind.startswith(BOOKKEEPING_PREFIXES):
            self.count_unknown(kind)

    def _progress(self, record: Record) -> None:
        """Read a subagent's record that is nested in its parent's file. It counts if the subagent's own is gone."""
        data, own = record.data, (self.state, self.about, self.facts)
        if not (data and data.agent_id and isinstance(data.message, Record)) or self.about.parent_session_id:
            return
        nested, parent = data.message, self.about.session_id
        nested.is_sidechain, nested.cwd, nested.git_branch = True, record.cwd, record.git_branch
        nested.timestamp = nested.timestamp or record.timestamp
        state = self.state.subagents = self.state.subagents or ClaudeState(
            About(""), is_named=True, has_main_chain=True
        )
        self.state, self.facts = state, self.facts_of(subagent_id(f"agent-{data.agent_id}", parent))
        about = self.about = self.facts.about
        about.kind, about.parent_session_id, about.fallback = "subagent", parent, "session"
        try:
            if nested.type in ("user", "assistant"):
                self.read(nested)
        finally:
            # Its title is left to the store, since `about` lasts for only one read.
            about.title = about.title_rank = None
            self.state, self.about, self.facts = own

    def _locate(self, record: Record) -> None:
        """Read the envelope: when, where, and whose record this is."""
        about, state = self.about, self.state
        self.at(record, record.payload) if record.payload else self.at(record)
        if record.cwd:
            state.cwd = record.cwd
            about.cwd = about.cwd or record.cwd
        about.git_branch = record.git_branch or about.git_branch
        if record.session_id and not state.is_named:
            self._name(record.session_id, bool(record.is_sidechain))
        own_id = about.parent_session_id or about.session_id
        self.record_id = record.uuid
        self.names_other = bool(record.session_id) and record.session_id != own_id
        origin = record.request_session_id or (record.forked_from and record.forked_from.session_id)
        if origin and origin != own_id and not about.parent_session_id:
            about.forked_from, about.copied_until = origin, self.position + 1

    def anonymous_uid(self) -> str:
        """Add the session's id, since two runs of a script that open with the same words are no copies."""
        return f"{self.about.session_id}@{super().anonymous_uid()}"

    def _name(self, named: str, is_sidechain: bool) -> None:
        """Take the first id in the file, unless the file is named for its session."""
        self.state.is_named = True
        name, about = self.source.name, self.about
        if about.parent_session_id or is_uuid(about.session_id):
            return
        if is_sidechain and posixpath.basename(name).startswith("agent-"):
            about.session_id, about.kind, about.parent_session_id = subagent_id(name, named), "subagent", named
        else:
            about.session_id = named

    # What the person, or the program in their name, wrote

    def _user(self, record: Record) -> None:
        message = record.message or Message()
        blocks = message.content if isinstance(message.content, list) else []
        results, has_image = 0, False
        for block in blocks:
            if block.type == "tool_result":
                results += 1
                self._result(record, block)
            has_image |= block.type == "image"
        has_result = results > 0
        texts = [] if has_result and results == len(blocks) else prompts.pieces_of(message.content)
        is_harness = bool(record.is_meta or record.is_compact_summary)
        typed = []
        if (texts or has_image) and not is_harness and message.role in ("user", None):
            pictures = [PICTURE] if has_image and not has_result else []
            typed = prompts.typed(texts, record.origin, has_result) or prompts.typed(pictures, record.origin)
        for text in texts:
            if text not in typed:
                self._injected(record, text)
        if typed:
            if not has_result:
                self.state.queue.start_turn()
            self._prompt(record, typed, is_aside=has_result)
        opening = trim(texts[0]) if texts else ""
        if self.in_snapshot and not is_harness and (typed or not opening.startswith(prompts.LOCAL_COMMANDS)):
            self.state.reply_is_open = False
            self.clear_waiting("done" if opening.startswith(prompts.INTERRUPTION) else "working")

    def _prompt(self, record: Record, typed: list[str], is_aside: bool) -> None:
        text, self.state.last_command = "\n".join(typed), None
        if record.is_sidechain or self.about.parent_session_id:
            self.brief_event(text)
        elif record.prompt_source == "system":
            self.event("system", text)
            return
        else:
            self._note_branch(record)
            self._note_plan(text)
            self.prompt_event(text, is_aside=is_aside)
        if self.in_snapshot and (record.type != "user" or (record.message and record.message.role)):
            self.state.last_reply = None
            if text != PICTURE:
                self.set_task(trim(typed[0]))

    def _note_plan(self, prompt: str) -> None:
        """Follow a plan that was approved for a fresh context, which is a new session or the rest of this file."""
        plan, self.state.rejected_plan = self.state.rejected_plan, None
        if not prompt.startswith(prompts.PLAN_OPENING):
            return
        if plan:
            plan.outcome, plan.is_error = "ok", False
            self.facts.calls[plan.number] = plan
        elif (origin := prompts.planning_session(prompt)) != self.about.session_id:
            self.about.continued_from = self.about.continued_from or origin

    def _note_branch(self, record: Record) -> None:
        if record.parent_uuid and record.uuid and record.type == "user":
            parent, own = record.parent_uuid[:13], record.uuid[:8]
            position, sibling = self.state.prompts.get(parent, (0, own))
            if sibling != own:
                self.rewind(position)
            else:
                remember(self.state.prompts, parent, (position or self.position, own), LONGEST_REWIND)

    def _injected(self, record: Record, text: str) -> None:
        trimmed = trim(text)
        if command := not record.is_meta and prompts.typed_command(trimmed):
            self.command(command)
            self.state.last_command = command if command.startswith("/") else None
        else:
            self.event("system", text, "interruption" if trimmed.startswith(prompts.INTERRUPTION) else None)

    def _queue_row(self, record: Record) -> None:
        text = self.state.queue.apply(record)
        # A command is run by Claude Code, and never reaches the model from here.
        if not prompts.is_slash_command(text) and (typed := prompts.typed(prompts.pieces_of(text), record.origin)):
            self._locate(record)
            self._queued_prompt(record, typed)

    def _queued_prompt(self, record: Record, typed: list[str]) -> None:
        self.in_snapshot = not (record.is_sidechain and self.state.has_main_chain)
        self.record_id = self.state.queue.record_id("\n".join(typed))
        self._prompt(record, typed, is_aside=True)

    def _attachment(self, record: Record) -> None:
        attachment = record.attachment
        if attachment and attachment.type == "queued_command":
            texts = prompts.pieces_of(attachment.prompt)
            is_prompt = attachment.command_mode in ("prompt", None) and not (record.is_meta or attachment.is_meta)
            if is_prompt and (typed := prompts.typed(texts, attachment.origin)):
                if not self.state.queue.was_stated("\n".join(texts_of(attachment.prompt))):
                    self._queued_prompt(record, typed)
            elif texts:
                self._injected(record, "\n".join(texts))
        elif text := prompts.attached_text(record):
            self.event("system", text)

    def _system(self, record: Record) -> None:
        text = "\n".join(texts_of(record.content))
        if record.subtype == "turn_duration":
            if self.state.reply_is_open and not (record.is_sidechain and self.state.has_main_chain):
                self.set_waiting(self.state.last_reply)
        elif record.subtype == "api_error":
            self.event("system", prompts.error_text(record.error), "error")
        elif record.subtype == "compact_boundary":
            self.event("system", text or "Conversation compacted", "compaction")
        elif text:
            self._injected(record, text)

    # What the model wrote

    def _assistant(self, record: Record, message: Message) -> None:
        blocks = message.content if isinstance(message.content, list) else []
        is_synthetic = message.model == "<synthetic>"
        if self.state.last_command and not is_synthetic:
            self._title_from_command(self.state.last_command)
        events_before = len(self.facts.events)
        if isinstance(message.content, str) and trim(message.content):
            self.event("assistant_message", message.content)
        texts, calls = [], []
        for block in blocks:
            if block.type == "tool_use":
                calls.append(block)
            if block.type == "tool_use" or block.type == "server_tool_use":
                self._call(block)
            elif block.tool_use_id:  # The result of a tool that the API runs, such as the advisor.
                block.is_error = isinstance(block.content, Block) and bool(block.content.error_code)
                self._result(record, block)
            elif block.type == "thinking" and block.thinking:
                self.event("thinking", block.thinking)
            elif block.type == "text" and block.text and (said := trim(block.text)):
                texts.append(said)
                if is_synthetic:
                    self.event("system", block.text, "error" if record.is_api_error_message else None)
                else:
                    self.event("assistant_message", block.text)
                if self.in_snapshot and len(said) >= SHORTEST_SAID:
                    self.action("said", "text", said)
        if message.usage and not is_synthetic:
            events = self.facts.events
            event = events[-1].number if len(events) > events_before else None
            usage.read_response(self, self.state.usage, record, event, self.in_snapshot)
        if self.in_snapshot:
            self._turn(message, " ".join(texts), calls)

    def _title_from_command(self, command: str) -> None:
        """Offer a command that set the model to work. With arguments it is the session's task, as a prompt would be."""
        self.state.last_command = None
        if " " in command:
            self.set_title(command, facts.PROMPT_TITLE)

    def _turn(self, message: Message, text: str, calls: list[Block]) -> None:
        state = self.state
        state.last_reply = text or state.last_reply
        if calls or text:
            state.reply_is_open = not calls and message.stop_reason is None
        for call in calls:
            if tools.TOOLS.kinds.get(call.name or "") == "question":
                self.set_waiting(first_question(call.input) or state.last_reply, "question")
                return
        if calls:
            self.clear_waiting("tool")
        elif message.stop_reason in TURN_ENDINGS or (text and message.stop_reason == "end_turn"):
            self.set_waiting(state.last_reply)
        elif text:
            self.clear_waiting()

    def _call(self, block: Block) -> None:
        name = "unknown" if block.name is None else block.name
        use = tools.TOOLS.use(name, block.input)
        if self.in_snapshot and block.type == "tool_use":
            self.action(name, "tool_use", use.detail, is_file_name=bool(use.paths))
        is_repeat = (block.id or "").startswith("toolu_") and block.id in self.state.open_calls
        if not is_repeat:
            call = self.use_event(block.id, name, use)
            if not block.id:
                unnamed = self.state.unnamed_calls
                if unnamed and unnamed[0].position != self.position:
                    unnamed.clear()
                unnamed.append(call)

    def _result(self, record: Record, block: Block) -> None:
        output = text = "\n".join(texts_of(block.content))
        outcome: Outcome = tools.failure_outcome(record, output) if block.is_error else "ok"
        subtype: Subtype | None = None
        if not block.tool_use_id and self.state.unnamed_calls:
            self.state.open_calls[""] = self.state.unnamed_calls.pop(0)
        pending = self.state.open_calls.get(block.tool_use_id or "")
        if outcome == "rejected" and (words := tools.persons_words(record, output)):
            text, subtype = words, "rejection"
        elif outcome == "ok" and pending and pending.tool_name == "AskUserQuestion":
            answers = _details(record).answers or {}
            text, subtype = "\n".join(f"{asked} → {answer}" for asked, answer in answers.items()) or text, "answer"
        call = self.result_event(block.tool_use_id, text, subtype)
        if output.startswith("<persisted-output>"):
            self._external_output(record, output)
        if call:
            call.is_error = bool(block.is_error)
            if call.tool_name == "WebSearch" and outcome == "ok":
                usage.read_search(self, self.state.usage, record)
            if call.tool_name == "ExitPlanMode":
                self.state.rejected_plan = call if outcome == "rejected" and not subtype else None
            has_exit_status = not output.startswith(("<tool_use_error>", "Command running in background"))
            quoted = self.state.open_edits.get(call.number)
            diff = tools.recorded_diff(_details(record), quoted) if quoted else ""
            self.end_call(call, outcome, output, is_evidence=self.in_snapshot and has_exit_status, diff=diff)

    def _external_output(self, record: Record, preview: str) -> None:
        path = _details(record).persisted_output_path or preview.partition("saved to: ")[2].partition("\n")[0]
        folder = session_folder(self.source.name) or self.source.name.removesuffix(".jsonl")
        # Only the base name is trusted, so a transcript cannot pull in a file from elsewhere.
        name = path.replace("\\", "/").rpartition("/")[2]
        output = facts.ExternalOutput(self.facts.events[-1].number, f"{folder}/tool-results/{name}")
        self.facts.external_outputs.append(output)


def _details(record: Record) -> ResultDetails:
    return record.tool_use_result if isinstance(record.tool_use_result, ResultDetails) else ResultDetails()
