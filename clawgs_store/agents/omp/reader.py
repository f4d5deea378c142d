"""What oh-my-pi's records have that Pi's do not."""

from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.omp import id_in_path
from clawgs_store.agents.pi import reader as pi
from clawgs_store.agents.tools import Tools

# The first line repeats the last `title_change`.
BOOKKEEPING = ("title", "session_init", "mode_change", "service_tier_change", "ttsr_injection")


class EditedFile(Struct, gc=False):
    path: str | None = None


class Details(pi.ResultDetails, rename="camel", gc=False):
    path: str | None = None
    per_file_results: list[EditedFile] = []


class Message(pi.Message, gc=False):
    attribution: str | None = None
    details: Details | None = None


class Record(pi.Record):
    message: Message | None = None
    title: str | None = None
    source: str | None = None
    fork_trigger: str | None = field(default=None, name="forkTrigger")


class OmpReader(pi.PiReader):
    record_type: type[pi.Record] = Record
    tools = Tools(
        kinds={"bash": "shell", "edit": "edit", "write": "edit", "read": "read", "task": "subagent", "ask": "question"},
        answered=("ask",),
        main=("command", "pattern", "path", "input", "url", "query"),
        old_text=("old_string", "old_text", "oldText"),
        new_text=("new_string", "new_text", "newText", "content"),
        patch=("input",),
    )

    def read(self, record: Any) -> None:
        if record.type == "title_change":
            self._pass(record)
            self.set_title(record.title, facts.GIVEN_TITLE if record.source == "user" else facts.GENERATED_TITLE)
        elif record.type == "model_usage":
            self._pass(record)
            self._usage(record.usage, record.model)
        elif record.type in BOOKKEEPING:
            self._pass(record)
        else:
            super().read(record)

    def _pass(self, record: Record) -> None:
        """Put an entry that is no message in the tree, so that the next one is not taken for a branch."""
        if record.id:
            self.at(record)
            self._place(record)

    def _header(self, record: Any) -> None:
        parent, about = record.parent_session, self.about
        is_first = not self.state.has_header
        super()._header(record)
        if parent and is_first:
            about.forked_from = id_in_path(parent) or parent
            if record.fork_trigger == "task":
                about.kind, about.parent_session_id = "subagent", about.forked_from
                about.forked_from = self.state.forked_at = None

    def _message(self, message: Any) -> None:
        if message.role == "user" and message.attribution == "agent":
            self.brief(pi.text_of(message.content))
        elif message.role == "developer":
            self.injected(pi.text_of(message.content))
        else:
            super()._message(message)

    def _result(self, message: Any) -> None:
        call = self.state.open_calls.get(message.tool_call_id or "")
        if call and call.kind == "edit" and not call.paths and message.details:
            # The usual edit names its files only inside a patch of its own format.
            files = [message.details, *message.details.per_file_results]
            call.paths = list(dict.fromkeys(self.absolute(file.path) for file in files if file.path))
        super()._result(message)
