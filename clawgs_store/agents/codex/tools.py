"""What Codex's tool inputs and outputs mean. An output has no error flag, so its text is all there is."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from clawgs_store.agents.codex.records import Part, texts_of
from clawgs_store.agents.edits import deleted_text, diff_text, edit_text, written_text
from clawgs_store.agents.tools import input_text
from clawgs_store.facts import CallKind, Outcome
from clawgs_store.utils import jsonl

KINDS: dict[str, CallKind] = {
    "exec_command": "shell",
    "shell": "shell",
    "shell_command": "shell",
    "local_shell": "shell",
    "container.exec": "shell",
    "apply_patch": "edit",
    "view_image": "read",
    "request_user_input": "question",
    "spawn_agent": "subagent",
}
# These answer in JSON or not at all, unless they refuse.
AGENT_TOOLS = (
    "spawn_agent",
    "resume_agent",
    "wait_agent",
    "close_agent",
    "send_input",
    "send_message",
    "followup_task",
)
# What a forked subagent finds in place of the result that its parent got.
_FORK_NOTICE = "You are the newly spawned agent"

_STATUS = re.compile(
    r"^[ \t]*(?:(?:Process exited with code|Exit code:) (-?\d{1,10})|Process running with session ID (\S+))\s*$",
    re.MULTILINE,
)
_HEADER_OPENINGS = ("Chunk ID", "Command: ", "Wall time", "Exit code", "Process ", "Script ")
_FAILURE = re.compile(r"(?:[\w/]+ ){0,3}failed\b|unsupported call|error: |execution error|invalid patch", re.IGNORECASE)
_REJECTION = re.compile(r"[^\n]{0,300}(?:rejected by user|[Rr]ejected\(|patch rejected)")
_INTERRUPTION = re.compile(r"(?:Wall time[^\n]*\n)?aborted(?: by user|$)")


class Output(NamedTuple):
    text: str
    outcome: Outcome | None  # None if the output does not say.
    has_status: bool = False
    running_session: str | None = None


def arguments_of(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        try:
            value = msgspec.json.decode(value)
        except (ValueError, RecursionError):
            with suppress(jsonl.Malformed):
                value = jsonl.load(value.encode())
    return value if isinstance(value, dict) else {}


def command_of(value: Any) -> str | None:
    """Return a command that was given as text, as a shell with its script, or as a list of words."""
    match value:
        case str():
            return value
        case [str(), "-c" | "-lc", str(script), *_]:
            return script
        case list() if value and all(isinstance(word, str) for word in value):
            return " ".join(value)
    return None


def changed_paths(changes: dict[str, Any]) -> list[str]:
    moves = [change.get("move_path") for change in changes.values() if isinstance(change, dict)]
    return [*changes, *(path for path in moves if isinstance(path, str))]


def changes_text(changes: dict[str, Any]) -> str:
    return "\n".join(_change_text(path, change) for path, change in changes.items())


def _change_text(path: str, change: Any) -> str:
    match change:
        case {"unified_diff": str(diff)}:
            moved_to = change.get("move_path")
            return diff_text(path, diff, moved_to if isinstance(moved_to, str) else None)
        case {"type": "delete"}:
            return deleted_text(path, change.get("content"))
        case {"content": str(content)}:
            return written_text(path, content)
    return edit_text(path, [])


def exited(text: str, code: int | None) -> Output:
    if code is None:
        return Output(text, None)
    return Output(f"Exit code {code}\n{text}", "failed", True) if code else Output(text, "ok", True)


def output_of(value: str | list[Part] | None) -> Output:
    text = value if isinstance(value, str) else "\n".join(map(_unwrapped, texts_of(value)))
    if text.startswith("{"):
        match arguments_of(text):
            case {"metadata": {"exit_code": int(code)}} as result:
                return exited(input_text(result.get("output")), code)
            case dict(result) if result:
                return Output(input_text(result), None)
    header, separator, body = text.partition("\nOutput:\n")
    if separator and (statuses := _STATUS.findall(header)):
        code, session = statuses[-1]
        return Output(body, "unknown", True, session) if session else exited(body, int(code))
    if separator and header.startswith(_HEADER_OPENINGS):
        return Output(body.lstrip("\n"), "failed" if header.startswith("Script failed") else None)
    if _INTERRUPTION.match(text):
        return Output(text, "interrupted")
    if _REJECTION.match(text):
        return Output(text, "rejected")
    return Output(text, "failed" if _FAILURE.match(text) else None)


def is_refusal(tool_name: str, value: str | list[Part] | None) -> bool:
    return tool_name in AGENT_TOOLS and isinstance(value, str) and value[:1] not in "{" and _FORK_NOTICE not in value


def printed_results(value: str | list[Part] | None) -> list[Output]:
    """Return the whole results of commands that a script printed, which alone tell how those ended."""
    results = []
    for part in texts_of(value):
        if part.startswith("{"):
            match arguments_of(part):
                case {"output": str(text), "exit_code": int(code)}:
                    results.append(exited(text, code))
                case {"output": str(text), "session_id": int(session)}:
                    results.append(Output(text, "unknown", True, str(session)))
    return results


def _unwrapped(part: str) -> str:
    """Take the output from a command's whole result object, which a script often prints."""
    if part.startswith('{"chunk_id"') and isinstance(output := arguments_of(part).get("output"), str):
        return output
    return part
