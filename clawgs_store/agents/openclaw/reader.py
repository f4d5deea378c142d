"""What OpenClaw's records have that Pi's do not."""

from typing import Any

from clawgs_store import facts
from clawgs_store.agents.pi import reader as pi
from clawgs_store.agents.tools import Tools
from clawgs_store.facts import Call


class Details(pi.ResultDetails, rename="camel", gc=False):
    exit_code: int | None = None


class Message(pi.Message, gc=False):
    details: Details | None = None


class Record(pi.Record):
    message: Message | None = None
    # The session's own row.
    parent: str | None = None
    previous: str | None = None


class OpenClawReader(pi.PiReader):
    record_type: type[pi.Record] = Record
    tools = Tools(
        kinds={
            "exec": "shell",
            "edit": "edit",
            "write": "edit",
            "apply_patch": "edit",
            "read": "read",
            "sessions_spawn": "subagent",
        },
        main=("command", "path", "file_path", "input", "pattern", "url", "query", "task", "message"),
        path=("path", "file_path"),
        old_text=("oldText", "old_string"),
        new_text=("newText", "new_string", "content"),
        patch=("input",),
    )

    def read(self, record: Any) -> None:
        if record.type != "window":
            super().read(record)
            return
        self.set_title(record.name, facts.GIVEN_TITLE)
        self.about.continued_from = record.previous
        if record.parent:
            self.about.kind, self.about.parent_session_id = "subagent", record.parent

    def call(self, call_id: str | None, name: str | None, arguments: Any) -> Call:
        match name, arguments:
            case "tool_call", {"id": str(real_name), **rest}:  # Most tools are called through this one.
                return super().call(call_id, real_name, rest.get("args", rest))
        return super().call(call_id, name, arguments)

    def _result(self, message: Any) -> None:
        # A command that exits non-zero is marked as a success.
        message.is_error = message.is_error or bool(message.details and message.details.exit_code)
        super()._result(message)
