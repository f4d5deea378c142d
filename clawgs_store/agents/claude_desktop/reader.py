"""What the files of a Claude Desktop task have that Claude Code's do not."""

import re
from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.claude import records
from clawgs_store.agents.claude.reader import ClaudeReader
from clawgs_store.agents.claude_desktop import task_of
from clawgs_store.agents.reader import Reader, State
from clawgs_store.facts import About

# What only the audit log has. Its totals repeat the usage of the messages.
BOOKKEEPING = ("result", "rate_limit_event", "tool_use_summary", "tool_progress", "stream_event")

_UPLOADS = re.compile(r"(<uploaded_files>.*?</uploaded_files>)\s*(.+)", re.DOTALL)


class Record(records.Record):
    audit_timestamp: str | None = field(default=None, name="_audit_timestamp")
    parent_tool_use_id: str | None = field(default=None, name="parent_tool_use_id")
    is_replay: bool | None = field(default=None, name="isReplay")
    is_synthetic: bool | None = field(default=None, name="isSynthetic")


class TaskReader(ClaudeReader):
    """Reads all the transcripts of a task as one session, and its audit log as a second record of that."""

    record_type: type[records.Record] = Record

    def first_about(self) -> About:
        about = super().first_about()
        if task := task_of(self.source.name):
            about.folder = task[0]
        return about

    def read(self, record: Any) -> None:
        if record.type in BOOKKEEPING or record.is_replay:
            return
        if record.audit_timestamp:
            self.about.fallback, record.timestamp = "session", record.audit_timestamp
            record.is_sidechain, record.is_meta = bool(record.parent_tool_use_id), record.is_synthetic
        # With this, a response is known by its message's id alone, which is the same in both records.
        record.request_id = record.request_id or "none"
        # These name Claude Code's session and a virtual machine's folder, and not the task's.
        record.session_id = record.request_session_id = record.forked_from = record.cwd = record.git_branch = None
        super().read(record)

    def prompt_event(self, text: str, *args: Any, **options: Any) -> None:
        if uploads := _UPLOADS.fullmatch(text):
            self.event("system", uploads[1])
        super().prompt_event(uploads[2] if uploads else text, *args, **options)

    def _call(self, block: records.Block) -> None:
        if block.name == "mcp__workspace__bash":
            block.name = "Bash"
        super()._call(block)


class Details(Struct, rename="camel"):
    title: str | None = None
    cwd: str | None = None
    user_selected_folders: list[str] | None = None


class DetailsReader(Reader[Details, State]):
    record_type = Details
    state_type = State

    def read(self, record: Details) -> None:
        self.set_title(record.title, facts.GIVEN_TITLE)
        if cwd := next(iter(record.user_selected_folders or ()), record.cwd):
            self.folders[self.source.name.removesuffix(".json")] = cwd
