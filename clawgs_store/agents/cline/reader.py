"""The sessions of Cline 3: a document of messages, and a manifest that names the directory and the title."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from clawgs_store import facts
from clawgs_store.agents.cline.task_reader import ANTHROPIC_STYLE
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.reader import Count, Reader, State, Timed
from clawgs_store.agents.sqlite import unknown_schema
from clawgs_store.agents.tools import Tools, input_text
from clawgs_store.facts import About, Tokens
from clawgs_store.utils.jsonl import embedded, member, objects

LATEST_VERSION = 1
# A run that is given its prompt on the command line answers by calling this.
SUBMIT = "submit_and_exit"
_TYPED = re.compile(r"<(user_input|user_command)\b[^>]*>(.*)</\1>", re.DOTALL)


def records(document: Any) -> Iterator[tuple[str, Any]]:
    """Cut either document, without the fields that change at each step."""
    version, metadata = member(document, "version"), member(document, "metadata")
    if isinstance(version, int) and version > LATEST_VERSION:
        raise unknown_schema(f"version {version}")
    header = {
        "role": "session",
        "id": member(document, "sessionId"),
        "parent": member(document, "origin", "parentThreadId"),
        "cwd": member(document, "cwd"),
        "title": member(metadata, "title"),
        "branch": member(metadata, "git", "branch"),
        "forked_from": member(metadata, "fork", "forkedFromSessionId"),
    }
    yield "", {name: value for name, value in header.items() if value}
    for place, message in enumerate(objects(member(document, "messages"))):
        yield str(message.get("id") or place), message


class Manifest(Struct):
    cwd: str | None = None
    title: str | None = None
    branch: str | None = None
    forked_from: str | None = None


class ManifestReader(Reader[Manifest, State]):
    record_type = Manifest
    state_type = State

    def read(self, record: Manifest) -> None:
        self.about.git_branch, self.about.forked_from = record.branch, record.forked_from
        self.set_title(record.title, facts.GENERATED_TITLE)  # One that the person gave looks the same.
        if record.cwd:
            self.folders[posixpath.dirname(self.source.name)] = record.cwd


class Part(Struct, gc=False):
    type: str | None = None
    text: str = ""
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool = False


class Metrics(Struct, gc=False, rename="camel"):
    input_tokens: Count = 0  # With both kinds of cached tokens.
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0


class Record(Timed, gc=False, rename="camel"):
    role: str | None = None
    id: str | None = None
    parent: str | None = None
    content: str | list[Part] = []
    model_info: Any = None
    metadata: Any = None
    metrics: Metrics = field(default_factory=Metrics)


class ClineReader(ConversationReader[Record, ConversationState]):
    record_type = Record
    state_type = ConversationState
    tools = Tools(
        kinds={
            "run_commands": "shell",
            "editor": "edit",
            "apply_patch": "edit",
            "read_files": "read",
            "ask_question": "question",
            "spawn_agent": "subagent",
        },
        answered=("ask_question",),
        main=("command", "path", "input", "question", "task"),
        old_text=("old_text",),
        new_text=("new_text", "content"),
        patch=("input",),
    )

    def first_about(self) -> About:
        return About(self.source.session_id, folder=posixpath.dirname(self.source.name) or None)

    def read(self, record: Record) -> None:
        self.at(record)
        self.record_id = record.id and f"{record.id}/{record.ts}"  # A fork's copies keep both.
        parts = [Part("text", record.content)] if isinstance(record.content, str) else record.content
        if record.role == "session":
            self.about.session_id, self.about.parent_session_id = record.id or self.about.session_id, record.parent
            self.about.kind = "subagent" if record.parent else None
        elif member(record.metadata, "kind") == "compaction_summary":
            self.summary("\n".join(part.text for part in parts))
        elif record.role in ("user", "assistant"):
            for part in parts:
                self._part(record.role, part)
            if record.role == "assistant":
                self._end_response(record, parts)
        else:
            self.count_unknown(record.role)

    def _part(self, role: str, part: Part) -> None:
        match part.type:
            case "text" if role == "assistant":
                self.reply(part.text)
            case "text" if typed := _TYPED.match(part.text.lstrip()):
                self.prompt(typed[2])
            case "text" if not self.state.events:  # A brief, or a prompt through the SDK.
                self.prompt(part.text)
            case "text":
                self.injected(part.text)
            case "thinking":
                self.thinking(part.thinking)
            case "tool_use" if part.name == SUBMIT:
                self.reply(input_text(member(part.input, "summary")))
            case "tool_use":
                self.call(part.id, part.name, _arguments(part.name, part.input))
            case "tool_result" if part.name != SUBMIT:
                self._result(part)
            case other if other not in ("tool_result", "image", "file", "redacted_thinking"):
                self.count_unknown(f"part {other}")

    def _result(self, part: Part) -> None:
        """State a result. A failure is marked only inside it, on each command or file that the call had."""
        content = embedded(part.content)
        items = objects(content if isinstance(content, list) else [content])
        texts = [input_text(item.get("result") or item.get("error") or item.get("text")) for item in items]
        output = "\n".join(texts) if any(texts) or any("success" in item for item in items) else input_text(content)
        has_failed = part.is_error or any(item.get("success") is False for item in items)
        self.result(part.tool_use_id, output, "failed" if has_failed else "ok")

    def _end_response(self, record: Record, parts: list[Part]) -> None:
        counts, model = record.metrics, member(record.model_info, "id")
        read, written = counts.cache_read_tokens, counts.cache_write_tokens
        tokens = Tokens(max(0, counts.input_tokens - read - written), read, written, 0, counts.output_tokens)
        key = self.record_id or f"{self.about.session_id}/{self.position}"
        # With an OpenAI-style provider, reasoning is not counted. Only Claude's always shows as a part.
        may_have_reasoned = "claude" not in str(model) or any(part.type == "thinking" for part in parts)
        is_short = may_have_reasoned and member(record.model_info, "provider") not in ANTHROPIC_STYLE
        service = facts.INCOMPLETE if is_short else ""
        self.usage(f"cline/{key}", model if isinstance(model, str) else None, tokens, service=service)
        if all(part.type != "tool_use" or part.name == SUBMIT for part in parts):
            self.end_turn()


def _arguments(name: str | None, given: Any) -> Any:
    """Put a call's list of commands or files, and a new file's text, in the shape that other agents' tools have."""
    match name, given:
        case "run_commands", {"commands": commands} | {"command": commands} | (str() | list() as commands):
            listed = commands if isinstance(commands, list) else [commands]
            return {"command": "\n".join(map(_command_line, listed))}
        case "read_files", {"files": [{"path": path, **details}, *others]}:
            return {"path": path, **details, "files": others}
        case "editor", {"path": path, "new_text": text} if (
            not given.get("old_text") and given.get("insert_line") is None
        ):
            return {"path": path, "content": text}
        case "apply_patch", str():
            return {"input": given}
    return given


def _command_line(command: Any) -> str:
    match command:
        case {"command": str(program), "args": list(arguments)}:
            return " ".join([program, *(shlex.quote(str(word)) for word in arguments)])
    return input_text(member(command, "command") or command)
