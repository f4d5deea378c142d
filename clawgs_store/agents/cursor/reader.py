"""The records of Cursor's three stores as facts. A transcript has no results, so it gives way to a database."""

import posixpath
import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.cursor import TRANSCRIPTS, slug
from clawgs_store.agents.reader import Count, Timed
from clawgs_store.agents.tools import Tools, input_text
from clawgs_store.facts import About, CallKind, Outcome, Tokens
from clawgs_store.utils.jsonl import member

UNNAMED = ("New Agent", "New Chat")
NAMES: dict[CallKind, tuple[str, ...]] = {
    "shell": ("Shell", "run_terminal_cmd", "run_terminal_command_v2"),
    "read": ("Read", "ReadFile", "read_file", "read_file_v2"),
    "edit": (
        *("Write", "StrReplace", "Delete", "ApplyPatch"),
        *("write", "search_replace", "edit_file", "edit_file_v2", "delete_file", "apply_patch", "MultiEdit"),
    ),
    "subagent": ("Task", "Subagent", "task_v2"),
}
PATHS = ("path", "file_path", "target_file", "targetFile", "relativeWorkspacePath")
_TIME = re.compile(r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d [AP]M) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)")
_WORKSPACE = re.compile(r"^Workspace Path: (.+)", re.MULTILINE)
_EXIT_CODE = re.compile(r"Exit code: (-?\d+)")


class Part(Struct, gc=False, rename="camel"):
    """A part of a message, or the call in one of the editor's bubbles."""

    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    name: str | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    input: Any = None
    args: Any = None
    result: Any = None
    is_error: bool = False
    status: str | None = None
    user_decision: str | None = None


class TokenCount(Struct, gc=False, rename="camel"):
    input_tokens: Count = 0
    output_tokens: Count = 0


class Record(Timed, gc=False, rename="camel"):
    type: str | None = None
    id: str | None = None
    # A chat
    title: str | None = None
    cwd: str | None = None
    parent: str | None = None
    model: str | None = None
    # A message, or the end of a turn
    role: str | None = None
    content: str | list[Part] | None = None
    provider_options: Any = None
    status: str | None = None
    error: Any = None
    # A bubble
    text: str | None = None
    thinking: str | None = None
    call: Part | None = None
    tokens: TokenCount | None = None


class CursorState(ConversationState, omit_defaults=True):
    model: str | None = None
    has_cwd: bool = False


class CursorReader(ConversationReader[Record, CursorState]):
    record_type = Record
    state_type = CursorState
    tools = Tools(
        kinds={name: kind for kind, names in NAMES.items() for name in names},
        main=("command", "patch", "pattern", *PATHS, "query", "search_term", "url", "description"),
        path=PATHS,
        old_text=("old_string",),
        new_text=("new_string", "contents", "code_edit", "streamingContent"),
        patch=("patch",),
        directory=("working_directory", "cwd"),
    )

    def first_about(self) -> About:
        project, _, below = self.source.name.partition(f"/{TRANSCRIPTS}/")
        about = About(self.source.session_id, folder=project if below else None)
        if "/subagents/" in below:
            about.kind, about.parent_session_id = "subagent", about.session_id
            about.session_id = posixpath.basename(below).partition(".")[0]
        return about

    def read(self, record: Record) -> None:
        self.at(record)
        self.state.model = record.model or self.state.model
        # Messages are named by their content, which unrelated chats share.
        self.record_id = f"{self.about.session_id}/{record.id}" if record.role or not record.id else record.id
        match record.role or record.type:
            case "transcript":
                self.about.fallback = "session"
            case "chat":
                self._set_cwd(record.cwd)
                self.about.parent_session_id = record.parent
                self.about.kind = "subagent" if record.parent else None
                self.set_title(None if record.title in UNNAMED else record.title, facts.GENERATED_TITLE)
            case "user" | "assistant" | "tool":
                self._message(record)
            case "turn_ended" if record.status == "error":
                self.error(input_text(record.error))
            case "turn_ended" if record.status == "aborted":
                self.interruption()
            case "turn_ended":
                self.end_turn()
            case "prompt":
                self.prompt(record.text or "")
            case "injected":
                self.injected(record.text)
            case "bubble":
                self._bubble(record)
            case other:
                self.count_unknown(other)

    def _set_cwd(self, cwd: str | None) -> None:
        """State the directory, also for the transcripts in its folder, which name none."""
        if cwd and not self.state.has_cwd:
            self.state.has_cwd = True
            self.folders[self.about.folder or f"projects/{slug(cwd)}"] = cwd
            if not self.about.folder:
                self.about.cwd = self.state.cwd = cwd

    def _message(self, record: Record) -> None:
        parts = [Part("text", record.content)] if isinstance(record.content, str) else record.content or []
        for part in parts:
            match part.type:
                case "text" if record.role == "user":
                    self._user(part.text or "")
                case "text":
                    self.reply((part.text or "").removesuffix("[REDACTED]").rstrip())
                case "reasoning" | "thinking":
                    self.thinking(part.text or part.thinking)
                case "tool_use" | "tool-call":
                    self._call(part.tool_call_id, part)
                case "tool-result":
                    details = member(record.provider_options, "cursor", "highLevelToolCallResult")
                    self.result(part.tool_call_id, input_text(part.result), self._outcome(part, details))
                case other if other not in ("redacted-reasoning", "image"):
                    self.count_unknown(f"part {other}")
        if record.role == "assistant" and not any(part.type in ("tool_use", "tool-call") for part in parts):
            self.end_turn()

    def _user(self, text: str) -> None:
        before, is_wrapped, rest = text.partition("<user_query>")
        self.at(Timed(_time_in(before)))
        if "<user_info>" in before and (workspace := _WORKSPACE.search(before)):
            self._set_cwd(workspace[1].strip())
        if is_wrapped:
            self.prompt((rest.rpartition("</user_query>")[0] or rest).strip())
        elif self.about.fallback and not text.lstrip().startswith("<"):  # Early transcripts have no wrapper.
            self.prompt(text)
        else:
            self.injected(text)

    def _call(self, call_id: str | None, part: Part) -> None:
        given = part.args or part.input
        call = self.call(call_id, part.tool_name or part.name, {"patch": given} if isinstance(given, str) else given)
        self.state.last_reply = ""  # In a transcript, no result comes to end what was said before the call.
        if self.about.folder and not self.state.has_cwd:
            # The folder's name cannot be decoded, but a path that the chat names can be compared with it.
            name = posixpath.basename(self.about.folder)
            for path in [*call.paths, str(member(given, "working_directory"))]:
                pieces = path[:1000].split("/") if path.startswith("/") else []
                above = ("/".join(pieces[:count]) for count in range(len(pieces), 1, -1))
                self._set_cwd(min((folder for folder in above if slug(folder) == name), key=len, default=None))

    def _outcome(self, result: Part, details: Any) -> Outcome:
        if member(details, "output", "rejected") is not None:
            return "rejected"
        call = self.state.open_calls.get(result.tool_call_id or "")
        code = _EXIT_CODE.match(result.result) if call and call.command and isinstance(result.result, str) else None
        return "failed" if result.is_error or member(details, "isError") or (code and int(code[1])) else "ok"

    def _bubble(self, record: Record) -> None:
        self.thinking(record.thinking)
        self.reply(record.text)
        if call := record.call:
            self._call(self.record_id, call)
            if outcome := _bubble_outcome(call):
                output = member(call.result, "output") or member(call.result, "contents") or call.result
                self.result(self.record_id, input_text(output), outcome)
        if record.tokens:
            tokens = Tokens(record.tokens.input_tokens, output=record.tokens.output_tokens)
            self.usage(f"cursor/{self.record_id}", self.state.model, tokens)
        if record.text and not call:
            self.end_turn()


def _bubble_outcome(call: Part) -> Outcome | None:
    """Say how the call in a bubble ended, or None if it has not."""
    if call.user_decision == "rejected" or member(call.result, "rejected") is True:
        return "rejected"
    if call.status == "error" or member(call.result, "exitCode"):
        return "failed"
    return "ok" if call.status == "completed" else "interrupted" if call.status == "cancelled" else None


def _time_in(text: str) -> str | None:
    """Read a prompt's time, which is written as `Tuesday, Sep 8, 2026, 4:08 PM (UTC-7)`."""
    if found := _TIME.search(text):
        month, rest, sign, hours, minutes = found.groups("0")
        with suppress(ValueError, OverflowError):
            offset = timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1)
            return (datetime.strptime(f"{month} {rest}", "%b %d, %Y, %I:%M %p") - offset).isoformat()
    return None
