"""The records that `tasks.py` cuts from a task of Cline, Roo Code or Kilo, as facts."""

import re
from typing import Any

from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.reader import Count, Timed
from clawgs_store.agents.tools import Tools, input_text
from clawgs_store.facts import Outcome, Tokens
from clawgs_store.utils.jsonl import embedded, member

# Kinds of entry that only draw progress, or repeat the API history.
BOOKKEEPING = (
    *("api_req_", "browser_", "checkpoint_", "command_output", "deleted_api_reqs", "diff_error", "error_retry"),
    *("codebase_search_result", "hook", "image", "info", "mcp_", "shell_integration_", "sliding_window_truncation"),
    *("subtask_result", "task_progress", "user_edit_todos", "user_feedback_diff"),
)
WAITING = ("ask completion_result", "ask resume_task", "ask resume_completed_task")
# With these providers, `tokensIn` leaves out the cache.
ANTHROPIC_STYLE = ("anthropic", "bedrock", "vertex", "claude-code")
# How the output of a call that did not succeed starts.
ENDINGS: dict[Outcome, re.Pattern[str]] = {
    "rejected": re.compile(r'The user denied this operation|\{"status":\s*"denied"'),
    "interrupted": re.compile(r"Task was interrupted|Tool was interrupted|Skipping tool|Command (?:was )?cancelled"),
    "failed": re.compile(
        r'The tool execution failed|Command failed with exit code|\{"status":\s*"error"|Unable to apply diff'
        r"|<error_details>|Command executed in terminal.*(?:Exit code: -?[1-9]|\sCommand execution was not successful)"
    ),
    "unknown": re.compile(r"Command is still running"),
}
_CHANGE = re.compile(r"^(?:-{3,}|<{3,}) SEARCH>?\r?\n", re.MULTILINE)
_OLD_AND_NEW = re.compile(
    r"(?:(?::\w+_line:.*\n)+-{3,}\r?\n)?((?s:.*?))^={3,}\r?\n((?s:.*?))(?:^[+>]{3,} REPLACE|\Z)", re.MULTILINE
)


class Call(Timed, gc=False):
    name: str | None = None
    input: Any = None
    output: str | None = None
    ended: float | None = None
    is_error: bool = False


class Record(Timed, gc=False, rename="camel"):
    type: str = ""
    said: str | None = None
    # The header
    id: str | None = None
    cwd: str | None = None
    parent: str | None = None
    # A request
    model: str | None = None
    provider: str | None = None
    reasoning: list[str] = []
    text: list[str] = []
    calls: list[Call] = []
    tokens_in: Count | None = None
    tokens_out: Count | None = None
    cache_reads: Count | None = None
    cache_writes: Count | None = None
    cancel_reason: str | None = None


class TaskReader(ConversationReader[Record, ConversationState]):
    record_type = Record
    state_type = ConversationState
    tools = Tools(
        kinds={
            "execute_command": "shell",
            "read_file": "read",
            "ask_followup_question": "question",
            "new_task": "subagent",
            **dict.fromkeys(("write_to_file", "replace_in_file", "apply_diff", "apply_patch", "delete_file"), "edit"),
            **dict.fromkeys(("edit", "edit_file", "insert_content", "search_and_replace", "search_replace"), "edit"),
        },
        main=("command", "regex", "patch", "input", "path", "absolutePath", "file_path", "target_file", "question"),
        path=("path", "absolutePath", "file_path", "target_file"),
        old_text=("search", "old_string"),
        new_text=("replace", "new_string", "code_edit", "content"),
        changes=("changes", "operations"),
        patch=("patch", "input"),
    )

    def read(self, record: Record) -> None:
        self.at(record)
        # Entries have only a time for an id, and unrelated tasks can share one.
        self.record_id = f"{self.about.session_id}/{record.ts}"
        match record.type:
            case "header":
                about = self.about
                about.session_id, about.parent_session_id = record.id or about.session_id, record.parent
                about.kind = "subagent" if record.parent else None
                about.cwd = self.state.cwd = record.cwd
            case "request":
                self._request(record)
            case "say task" | "say user_feedback":
                self.prompt(record.said or "")
            case "say completion_result" | "ask plan_mode_respond" | "ask plan_mode_response":
                self.reply(input_text(member(embedded(record.said), "response")) or record.said)
                self.end_turn()
            case "say condense_context":
                self.summary(record.said)
            case "ask api_req_failed" | "ask mistake_limit_reached":
                self.error(record.said)
            case "say error":
                self.injected(record.said, "error")
            case kind if kind in WAITING:
                self.end_turn()
            case kind if not kind.partition(" ")[2].startswith(BOOKKEEPING):
                self.count_unknown(kind)

    def _request(self, record: Record) -> None:
        self.clear_waiting()
        for text in record.reasoning:
            self.thinking(text)
        for text in record.text:
            self.reply(text)
        ids = [f"{record.ts}/{place}" for place in range(len(record.calls))]
        for call_id, call in zip(ids, record.calls, strict=True):
            self.at(call)
            self.call(call_id, call.name, _arguments(call))
        self.usage(f"task/{self.record_id}", record.model, _tokens(record))
        for call_id, call in zip(ids, record.calls, strict=True):
            if call.output is not None:
                self.at(Timed(call.ended))
                marked = (outcome for outcome, start in ENDINGS.items() if start.match(call.output))
                self.result(call_id, call.output, next(marked, "failed" if call.is_error else "ok"))
        if record.cancel_reason == "user_cancelled":
            self.interruption()


def _arguments(call: Call) -> Any:
    """Split a diff of SEARCH and REPLACE blocks into its changes. An insertion is no whole file."""
    match call.name, call.input:
        case _, {"diff": str(diff)}:
            blocks = filter(None, map(_OLD_AND_NEW.match, _CHANGE.split(diff)[1:]))
            changes = [{"search": block[1], "replace": block[2]} for block in blocks]
            return call.input | {"changes": changes or [{"replace": diff}]}
        case "insert_content", {"content": content}:
            return call.input | {"replace": content}
        case "read_file", {"files": [{"path": path}, *others]}:
            return {"path": path, "files": others}
    return call.input


def _tokens(request: Record) -> Tokens:
    given, read, written = request.tokens_in or 0, request.cache_reads or 0, request.cache_writes or 0
    has_cache = given >= read + written and request.provider not in ANTHROPIC_STYLE
    return Tokens(given - (read + written) * has_cache, read, written, 0, request.tokens_out or 0)
