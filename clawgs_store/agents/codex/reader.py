"""Codex's records as facts: the file's identity, turns and usage."""

from collections.abc import Callable
from typing import Any

from clawgs_store import facts
from clawgs_store.agents.base import SourceFile
from clawgs_store.agents.codex import usage
from clawgs_store.agents.codex.calls import CodexState
from clawgs_store.agents.codex.messages import MessageReader
from clawgs_store.agents.codex.records import BOOKKEEPING, BOOKKEEPING_PREFIXES, Payload, Record
from clawgs_store.agents.reader import LARGEST_SQL_INTEGER, Reader, State
from clawgs_store.agents.tools import input_text
from clawgs_store.agents.wording import trim

_Handlers = dict[str, Callable[[Any, Payload], None]]


class TitleReader(Reader[Payload, State]):
    record_type = Payload
    state_type = State

    def read(self, record: Payload) -> None:
        if record.id and record.thread_name:
            self.set_title(record.thread_name, facts.GIVEN_TITLE, self.facts_of(record.id).about)


class CodexReader(MessageReader):
    record_type = Record
    state_type = CodexState

    def __init__(self, source: SourceFile, saved: bytes | None) -> None:
        super().__init__(source, saved)
        if not saved:
            self.facts.signals["commit"] = facts.Signal()  # `clawgs.v2` gives Codex one from the start.

    def read(self, record: Record) -> None:
        state, kind, payload = self.state, record.type, record.payload
        state.is_bare = payload is None
        if payload is None:
            self.at(record)
            if kind is None and record.id and not state.has_meta:
                self._session_meta(record)
            elif not record.record_type:
                self._dispatch(_ITEMS, kind, record)
            return
        self.at(record, payload)
        if state.is_copying:
            self._mark_copy(record, payload)
        if kind == "response_item":
            self._dispatch(_ITEMS, "message" if payload.role == "user" else payload.type, payload)
        elif kind == "event_msg":
            # An import's tokens are an estimate of what another agent has already been paid for.
            if not (state.is_importing and payload.type == "token_count"):
                self._dispatch(_EVENTS, payload.type, payload)
        else:
            self._dispatch(_RECORDS, kind, payload)
        if state.is_importing:
            self.about.imported_until = self.position + 1

    def _dispatch(self, handlers: _Handlers, kind: str | None, payload: Payload) -> None:
        if handler := handlers.get(kind or ""):
            handler(self, payload)
        elif kind not in BOOKKEEPING and not (kind or "").startswith(BOOKKEEPING_PREFIXES):
            self.count_unknown(kind)

    # Whose file this is

    def _session_meta(self, meta: Payload) -> None:
        about, state = self.about, self.state
        if state.has_meta:
            if meta.id and meta.id != about.session_id and (state.is_copying or not state.events):
                about.forked_from = about.forked_from or meta.id
                about.copied_until, state.is_copying = self.position + 1, True
            return
        state.has_meta = True
        about.session_id = meta.id or about.session_id
        about.cwd = state.cwd = meta.cwd
        about.git_branch = meta.git.branch if meta.git else None
        about.remote = meta.git.repository_url if meta.git else None
        about.forked_from = meta.forked_from_id
        about.last_activity_at = state.timestamp
        state.own_ordinal = meta.subagent_history_start_ordinal
        state.is_copying = bool(state.own_ordinal)
        if (base := meta.history_base) and base.thread_id == about.session_id and base.end_byte_offset is not None:
            about.continues_at = min(base.end_byte_offset, LARGEST_SQL_INTEGER)
        match meta.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                about.kind, about.parent_session_id = "subagent", parent
            case {"subagent": purpose}:
                about.kind, about.parent_session_id = "review", meta.parent_thread_id
                self.set_title(f"Automatic review ({input_text(purpose, 'other')})", facts.GENERATED_TITLE)
            case _ if meta.thread_source == "subagent" and meta.parent_thread_id:
                about.kind, about.parent_session_id = "subagent", meta.parent_thread_id
            case _:
                about.kind = "main"

    def _mark_copy(self, record: Record, payload: Payload) -> None:
        """Mark a fork's copies. They end at the ordinal that it names, or at the first turn younger than the file."""
        state = self.state
        if state.own_ordinal is not None and record.ordinal is not None:
            is_own = record.ordinal >= state.own_ordinal
        else:
            is_own = payload.type == "task_started" and _is_younger(payload.turn_id or "", self.about.session_id)
        if is_own:
            state.is_copying, state.unbilled_event = False, None
            state.messages.clear()
        else:
            self.about.copied_until = self.position + 1

    def _turn_context(self, context: Payload) -> None:
        self.state.model = context.model or self.state.model
        self.state.cwd = context.cwd or self.state.cwd

    def _thread_named(self, event: Payload) -> None:
        self.set_title(event.thread_name, facts.GENERATED_TITLE)

    def _web_search(self, item: Payload) -> None:
        self.hosted_call(item)
        usage.note_search(self, item)

    # Turns

    def _task_started(self, event: Payload) -> None:
        self.state.messages.clear()
        self.state.turn_start = self.position
        self.state.is_importing = (event.turn_id or "").startswith("external-import-turn")
        self.clear_waiting()

    def _task_complete(self, event: Payload) -> None:
        if event.error:
            self._error(event)
        if (text := trim(event.last_agent_message or "")) or not self.state.waiting:
            self.set_waiting(text)
        self.set_phase("done")

    def _turn_aborted(self, event: Payload) -> None:
        self.event("system", "Turn interrupted", "interruption")
        self.clear_waiting("done")

    def _error(self, event: Payload) -> None:
        self.event("system", event.message or input_text(event.error, "message"), "error")

    def _rolled_back(self, event: Payload) -> None:
        positions = self.state.prompt_positions
        if event.num_turns and (withdrawn := positions[-event.num_turns :]):
            self.rewind(withdrawn[0])
            del positions[-event.num_turns :]

    def _compacted(self, record: Payload) -> None:
        self.state.unbilled_event = self.event("system", record.message or "Conversation compacted", "compaction")


def _is_younger(turn_id: str, session_id: str) -> bool:
    """Compare two time-ordered UUIDs. A review's turn can have a random one, which says nothing."""
    return turn_id > session_id and not (turn_id[14:15] == "4" and session_id[14:15] == "7")


_RECORDS: _Handlers = {
    "session_meta": CodexReader._session_meta,
    "turn_context": CodexReader._turn_context,
    "token_usage_record": usage.usage_record,
    "response": usage.response,
    "compacted": CodexReader._compacted,
}
_ITEMS: _Handlers = {
    "message": CodexReader.message,
    "agent_message": CodexReader.agent_mail,
    "reasoning": CodexReader.reasoning,
    "function_call": CodexReader.function_call,
    "custom_tool_call": CodexReader.custom_tool_call,
    "local_shell_call": CodexReader.local_shell_call,
    "web_search_call": CodexReader._web_search,
    "tool_search_call": CodexReader.hosted_call,
    "image_generation_call": CodexReader.hosted_call,
    "function_call_output": CodexReader.call_output,
    "custom_tool_call_output": CodexReader.call_output,
    "local_shell_call_output": CodexReader.call_output,
    "tool_search_output": CodexReader.call_output,
}
_EVENTS: _Handlers = {
    "user_message": CodexReader.user_event,
    "agent_message": CodexReader.reply_event,
    "agent_reasoning": CodexReader.reasoning_event,
    "item_completed": CodexReader.item_completed,
    "exec_command_end": CodexReader.command_ended,
    "patch_apply_end": CodexReader.patch_ended,
    "mcp_tool_call_end": CodexReader.mcp_call_ended,
    "token_count": usage.token_count,
    "thread_settings_applied": usage.settings_applied,
    "task_started": CodexReader._task_started,
    "task_complete": CodexReader._task_complete,
    "turn_aborted": CodexReader._turn_aborted,
    "thread_rolled_back": CodexReader._rolled_back,
    "thread_name_updated": CodexReader._thread_named,
    "error": CodexReader._error,
}
