"""OpenCode's records, as `records.py` cuts them from any of its stores, as facts."""

import re
from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.opencode import TREE
from clawgs_store.agents.reader import Count, Timed
from clawgs_store.agents.tools import Tools, input_text
from clawgs_store.facts import About, Outcome, Tokens
from clawgs_store.utils.diffs import EVERYWHERE
from clawgs_store.utils.jsonl import member

BOOKKEEPING = ("agent-switched", "model-switched", "patch", "retry", "snapshot")
REJECTIONS = ("The user rejected permission", "The user dismissed", "The user has specified a rule")
_NO_TITLE = re.compile(r"(?:New|Child) session - \d{4}-\d\d-\d\dT[\d:.]+Z(?: \(fork #\d+\))?")


class Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class Usage(Struct, gc=False):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    total: Count | None = None
    cache: Cache = field(default_factory=Cache)


class Part(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    synthetic: bool | None = None
    mime: str | None = None
    command: str | None = None


class Data(Struct, gc=False, rename={"model_id": "modelID"}):
    """OpenCode's own JSON. Each type of record uses a few of the fields."""

    id: str | None = None
    # A session
    parent_id: str | None = None
    fork_session_id: str | None = None
    directory: str | None = None
    title: str | None = None
    revert: str | None = None
    time_created: float | None = None
    # Messages
    text: str | None = None
    parts: list[Part] = []
    summary: str | bool | None = None
    command: str | None = None
    model: Any = None
    model_id: str | None = None
    tokens: Usage | None = None
    finish: str | None = None
    error: Any = None
    # Calls and results
    name: str | None = None
    input: Any = None
    status: str | None = None
    output: Any = None
    content: list[Part] = []
    metadata: Any = None


class Message(Struct, gc=False):
    id: str | None = None
    created: float | None = None
    summary: bool = False  # Its text is a compaction's summary.
    typed: bool = False  # Its call is a `!` command.


class Record(Timed, gc=False):
    type: str | None = None
    message: Message = field(default_factory=Message)
    data: Data = field(default_factory=Data)


class OpenCodeState(ConversationState, omit_defaults=True):
    created: float = 0
    has_own_work: bool = False
    undone_message: str | None = None  # Where an undo starts, while OpenCode has not yet deleted its messages.
    undone_position: int | None = None


class OpenCodeReader(ConversationReader[Record, OpenCodeState]):
    record_type = Record
    state_type = OpenCodeState
    tools = Tools(
        kinds={
            "bash": "shell",
            "shell": "shell",
            "edit": "edit",
            "multiedit": "edit",
            "write": "edit",
            "patch": "edit",
            "apply_patch": "edit",
            "read": "read",
            "question": "question",
            "task": "subagent",
            "subagent": "subagent",
        },
        answered=("question",),
        main=("command", "pattern", "filePath", "path", "patchText", "url", "query", "description"),
        path=("filePath", "path"),
        old_text=("oldString",),
        new_text=("newString", "content"),
        patch=("patchText",),
    )

    def first_about(self) -> About:
        # The move to SQLite leaves the tree behind.
        is_tree = self.source.name.removesuffix(f"/{self.source.session_id}").endswith(TREE)
        return About(self.source.session_id, fallback="session" if is_tree else None)

    def read(self, record: Record) -> None:
        state, message = self.state, record.message
        if message.created and message.created < state.created:
            # A fork's copies keep their times. The mark covers all before it, so it cannot follow the fork's own work.
            if state.has_own_work:
                return
            self.about.copied_until = self.position + 1
        elif message.id:
            state.has_own_work = True
        self.at(record)
        # Not the message's id, which is new in a copy.
        self.record_id = f"{message.created}/{record.type}/{record.data.id}/{record.time}"
        self._state_facts(record.type, message, record.data)
        if state.undone_position is None and message.id and message.id == state.undone_message:
            state.undone_position = self.position
        if state.undone_position is not None:
            # Any record may be the last, so each withdraws itself and all since the undo's start.
            self.position += 1
            self.undo(state.undone_position)

    def _state_facts(self, kind: str | None, message: Message, data: Data) -> None:
        match kind:
            case "user":
                self._user(data)
            case "text" if message.summary:
                self.summary(data.text)
            case "text":
                self.reply(data.text)
            case "reasoning":
                self.thinking(data.text)
            case "call" if message.typed:
                self.command(f"!{member(data.input, 'command') or ''}")
            case "call":
                self.call(data.id, data.name, data.input)
            case "result" if message.typed:
                self.injected(_output(data))
            case "result":
                output, outcome = _output(data), _outcome(data)
                reason = output.partition(" with the following feedback: ")[2] if outcome == "rejected" else ""
                is_error = data.status == "error"
                self.result(data.id, output, outcome, is_error=is_error, reason=reason, diff=self._diff(data))
            case "response":
                self._response(message, data)
            case "compaction":
                self.summary(data.summary if isinstance(data.summary, str) else None)
                self._usage(message, data, fills_context=False)
            case "shell":
                self.command(f"!{data.command or ''}")
                self.injected(input_text(member(data.output, "output")))
            case "system" | "synthetic":
                self.injected(data.text)
            case "idle":
                self.end_turn()
            case "session":
                self._session(data)
            case _ if kind not in BOOKKEEPING:
                self.count_unknown(kind)

    def _diff(self, result: Data) -> str:
        """Return the patch of a replacement in many places. OpenCode strips its indentation, so no other is used."""
        call = self.state.open_calls.get(result.id or "")
        quoted = self.state.open_edits.get(call.number, "") if call else ""
        match result.metadata:
            case {"diff": str(diff)} | {"files": [{"patch": str(diff)}]} if f"\n{EVERYWHERE}\n" in quoted:
                return diff
        return ""

    def _session(self, data: Data) -> None:
        about, state = self.about, self.state
        about.cwd = state.cwd = data.directory
        about.parent_session_id, about.forked_from = data.parent_id, data.fork_session_id
        about.kind = "subagent" if data.parent_id else None
        state.created, state.undone_message = data.time_created or 0, data.revert
        if not _NO_TITLE.fullmatch(data.title or ""):
            self.set_title(data.title, facts.GENERATED_TITLE)  # One that the person gave looks the same.

    def _user(self, data: Data) -> None:
        parts = [Part("text", data.text)] if data.text is not None else data.parts
        typed = [part.text or "" for part in parts if part.type == "text" and not part.synthetic]
        # 1.1 puts a newline before or after what `run` was given.
        has_image = any((part.mime or "").startswith("image/") for part in parts)
        self.prompt("\n".join(typed).strip("\n"), has_image=has_image)
        for part in parts:
            if part.synthetic:
                self.injected(part.text)
            elif part.type == "subtask" and part.command:
                self.command(f"/{part.command}")

    def _response(self, message: Message, data: Data) -> None:
        self._usage(message, data, fills_context=not message.summary)
        text = input_text(member(data.error, "data", "message") or member(data.error, "message") or data.error)
        if "abort" in str(member(data.error, "name") or member(data.error, "type")).lower():
            self.interruption(text)
        elif data.error:
            self.error(text)
        elif data.finish not in ("tool-calls", "unknown", None):
            self.end_turn()

    def _usage(self, message: Message, data: Data, fills_context: bool) -> None:
        usage = data.tokens or Usage()
        cache, model = usage.cache, data.model_id or member(data.model, "id")
        # `output` includes reasoning in 1.1, and not later. Only the total tells.
        has_reasoning = usage.total == usage.input + usage.output + cache.read + cache.write
        tokens = Tokens(
            usage.input, cache.read, cache.write, 0, usage.output + (0 if has_reasoning else usage.reasoning)
        )
        key = f"opencode/{message.created or message.id}/{model}/{usage.input}/{usage.output}/{cache.read}"
        self.usage(
            key, model if isinstance(model, str) else None, tokens, fills_context=fills_context, total=usage.total
        )


def _output(result: Data) -> str:
    if result.error:
        return input_text(member(result.error, "message") or result.error)
    return input_text(result.output) or "\n".join(part.text for part in result.content if part.text)


def _outcome(result: Data) -> Outcome:
    """Say how a call ended. A command that fails is still `completed`, so its exit code decides."""
    if result.status == "error":
        text = _output(result).removeprefix("Error: ")
        if text.startswith("Tool execution aborted") or member(result.metadata, "interrupted"):
            return "interrupted"
        return "rejected" if text.startswith(REJECTIONS) else "failed"
    match result.metadata:
        case {"exit": int(code)}:
            return "failed" if code else "ok"
        case {"exit": None} | {"status": "running"}:  # It was killed, or it runs on in the background.
            return "unknown"
    return "ok"
