"""The records that `records.py` cuts from a chat, as facts."""

import posixpath
from typing import Any

from msgspec import Struct

from clawgs_store import facts
from clawgs_store.agents.conversation import ConversationReader, ConversationState
from clawgs_store.agents.editors import workspace_folder
from clawgs_store.agents.reader import Count, Reader, State, Timed
from clawgs_store.agents.tools import Tools
from clawgs_store.agents.vscode import CHATS
from clawgs_store.facts import About, CallKind, Outcome, Tokens

EDITING_TOOLS = (
    "copilot_applyPatch",
    "copilot_createFile",
    "copilot_editNotebook",
    "copilot_insertEdit",
    "copilot_multiReplaceString",
    "copilot_replaceString",
    "notebookEditGroup",
    "textEditGroup",
)
OTHER_TOOLS: dict[str, CallKind] = {
    "run_in_terminal": "shell",
    "copilot_runInTerminal": "shell",
    "copilot_readFile": "read",
    "runSubagent": "subagent",
}


class Total(Struct, gc=False, rename="camel"):
    model: str | None = None
    input_tokens: Count | None = None  # With the cached ones.
    cached_tokens: Count | None = None
    output_tokens: Count | None = None


class Record(Timed, gc=False):
    type: str | None = None
    id: str | None = None
    text: str | None = None  # For a call, its output, or None while it runs.
    name: str | None = None
    arguments: Any = None
    exit_code: int | None = None
    is_error: bool | None = None
    is_denied: bool = False
    changed: bool = False  # The turn shows an edit of the call's file.
    totals: list[Total] = []


class ChatReader(ConversationReader[Record, ConversationState]):
    record_type = Record
    state_type = ConversationState
    tools = Tools(
        kinds=OTHER_TOOLS | dict.fromkeys(EDITING_TOOLS, "edit"),
        main=("command", "filePath", "input", "query", "path", "description"),
        path=("filePath", "path"),
        old_text=("oldString",),
        new_text=("newString", "content", "code", "newCode"),
        patch=("input",),
    )

    def first_about(self) -> About:
        storage, is_in_workspace, _ = self.source.name.rpartition(f"/{CHATS}/")
        # The move to the log leaves the `.json` behind.
        is_older = self.source.name.endswith(".json")
        return About(
            self.source.session_id,
            folder=storage if is_in_workspace else None,
            fallback="session" if is_older else None,
        )

    def read(self, record: Record) -> None:
        self.at(record)
        self.record_id = record.id
        match record.type:
            case "chat":
                self.about.session_id = record.id or self.about.session_id
                self.set_title(record.text, facts.GENERATED_TITLE)  # One that the person gave looks the same.
            case "prompt":
                self.prompt(record.text or "")
            case "button":
                self.injected(record.text)
            case "text":
                self.reply(record.text)
            case "thinking":
                self.thinking(record.text)
            case "call":
                call = self.call(record.id, record.name, record.arguments)
                if record.text is not None or record.is_denied:
                    self.result(record.id, record.text or "", _outcome(record, call.kind))
            case "end" | "cancelled" | "failed":
                self._end(record)
            case other:
                self.count_unknown(other)

    def _end(self, record: Record) -> None:
        for total in record.totals:
            cached = total.cached_tokens or 0
            tokens = Tokens(max(0, (total.input_tokens or 0) - cached), cached, output=total.output_tokens or 0)
            # Only a figure with no split is that of one request.
            is_one_request = total.cached_tokens is None
            key = f"vscode/{record.id}/{total.model}"
            self.usage(key, total.model or None, tokens, fills_context=is_one_request, service=facts.INCOMPLETE)
        if record.type == "cancelled":
            self.interruption()
        elif record.type == "failed":
            self.error(record.text)
        else:
            self.end_turn()


def _outcome(call: Record, kind: CallKind) -> Outcome:
    """Say how a call ended. Only an exit code vouches for a command, and only a change to its file for an edit."""
    if call.is_denied:
        return "rejected"
    if call.is_error or call.exit_code:
        return "failed"
    is_in_doubt = (kind == "shell" and call.exit_code is None) or (kind == "edit" and not call.changed)
    return "unknown" if is_in_doubt else "ok"


class Workspace(Struct):
    folder: str | None = None
    workspace: str | None = None


class WorkspaceReader(Reader[Workspace, State]):
    record_type = Workspace
    state_type = State

    def read(self, record: Workspace) -> None:
        if cwd := workspace_folder({"folder": record.folder} if record.folder else {"workspace": record.workspace}):
            self.folders[posixpath.dirname(self.source.name)] = cwd
