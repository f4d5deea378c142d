"""Cutting a chat into records: a header, and for each turn its prompt, its texts and calls, and its end.

A call is in the document twice. Its part says where it came in the turn and how it ended, and its round, which is
written when the turn ends, has its arguments and what the model was told.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from clawgs_store.agents.editors import path_of
from clawgs_store.agents.edits import patched_paths
from clawgs_store.agents.sqlite import unknown_schema
from clawgs_store.utils.jsonl import embedded, member, objects

Json = dict[str, Any]

LATEST_VERSION = 3
CALL, EDITS = "toolInvocationSerialized", ("textEditGroup", "notebookEditGroup")
TEXTS = (None, "markdownContent", "markdownVuln", "inlineReference")
DISPLAY_ONLY = (
    "codeblockUri",
    "command",
    "confirmation",
    "elicitation",
    "elicitationSerialized",
    "mcpServersStarting",
    "prepareToolInvocation",
    "progressMessage",
    "progressTask",
    "progressTaskSerialized",
    "undoStop",
    "warning",
)
COMPLETE, CANCELLED, FAILED = 1, 2, 3
_FENCE = re.compile(r"\n`{3,}\n")


def records(chat: Json) -> Iterator[tuple[str, Json]]:
    version = chat.get("version")
    if isinstance(version, int) and version > LATEST_VERSION:
        raise unknown_schema(f"version {version}")
    header = {"id": chat.get("sessionId"), "time": chat.get("creationDate"), "text": chat.get("customTitle")}
    yield "", {"type": "chat", **header}
    for number, request in enumerate(objects(chat["requests"])):
        turn = request.get("requestId") or f"{chat.get('sessionId')}/{number}"
        kind = "button" if request.get("confirmation") else "prompt"
        prompt = {"type": kind, "time": request.get("timestamp"), "text": member(request, "message", "text")}
        for place, record in enumerate([prompt, *_response(request)]):
            yield f"{turn}/{place}", record | {"id": f"{turn}/{place}"}
        if ending := _ending(request):
            yield f"{turn}/end", ending | {"id": f"{turn}/end"}


def _response(request: Json) -> Iterator[Json]:
    # A tool whose name ends so does the work of the call before it.
    parts = [
        part
        for part in objects(request.get("response"))
        if part.get("kind") not in DISPLAY_ONLY and not str(part.get("toolId")).endswith("_internal")
    ]
    calls = _calls([part for part in parts if part.get("kind") == CALL], member(request, "result", "metadata"))
    changed = {_comparable(path_of(part.get("uri"))) for part in parts if part.get("kind") in EDITS}
    named: set[str] = set()
    for is_text, run in groupby(parts, lambda part: part.get("kind") in TEXTS):
        if is_text:
            # The editor draws each edit inside a code fence.
            text = "".join(piece for piece in map(_text, run) if not (changed and _FENCE.fullmatch(piece)))
            yield from [{"type": "text", "text": text}] if text.strip() else []
            continue
        for part in run:
            if part["kind"] == CALL:
                call = next(calls)
                files = _files(call["arguments"])
                named |= files
                yield call | {"changed": not files.isdisjoint(changed)}
            elif part["kind"] == "thinking":
                yield {"type": "thinking", "text": _all_text(part.get("value"))}
            elif part["kind"] not in EDITS:
                yield {"type": f"part {part['kind']}"}
            elif _comparable(path_of(part.get("uri"))) not in named:  # No call accounts for it.
                arguments = {"filePath": path_of(part.get("uri")), "newString": _all_text(part.get("edits"), "\n")}
                yield {"type": "call", "name": part["kind"], "arguments": arguments, "text": "", "changed": True}


def _calls(parts: list[Json], metadata: Any) -> Iterator[Json]:
    """Join each call's part with its round: by id, or in releases where the two have different ids, by order."""
    rounds = [call for item in objects(member(metadata, "toolCallRounds")) for call in objects(item.get("toolCalls"))]
    by_id = {str(call.get("id")).partition("__vscode-")[0]: call for call in rounds}
    own = [str(part.get("toolCallId")) for part in parts if not part.get("subAgentInvocationId")]
    if len(own) == len(rounds) and by_id.keys().isdisjoint(own):
        by_id = dict(zip(own, rounds, strict=True))
    for part in parts:
        call, terminal = by_id.get(str(part.get("toolCallId")), {}), part.get("toolSpecificData")
        command = member(terminal, "commandLine", "original") or member(terminal, "command")
        output = (
            member(terminal, "terminalCommandOutput", "text")
            or _all_text(member(metadata, "toolCallResults", str(call.get("id"))))
            or _all_text(member(part, "resultDetails", "output"))
        )
        shown = member(part, "invocationMessage", "value") or part.get("invocationMessage")
        yield {
            "type": "call",
            "name": part.get("toolId"),
            "arguments": embedded(call.get("arguments") or member(part, "resultDetails", "input"))
            or ({"command": command} if command else {"description": shown}),
            "text": output if part.get("isComplete") else None,
            "exit_code": member(terminal, "terminalCommandState", "exitCode"),
            "is_error": member(part, "resultDetails", "isError"),
            # False, or the type 0 for denied and 5 for skipped.
            "is_denied": part.get("isConfirmed") is False or member(part, "isConfirmed", "type") in (0, 5),
        }


def _ending(request: Json) -> Json | None:
    state, result = member(request, "modelState", "value"), request.get("result")
    is_cancelled = bool(state == CANCELLED or request.get("isCanceled"))
    if not is_cancelled and state not in (COMPLETE, FAILED) and not isinstance(result, dict):
        return None
    metadata = member(result, "metadata")
    only_total = {
        "model": member(metadata, "resolvedModel") or str(request.get("modelId") or "").removeprefix("copilot/"),
        "inputTokens": request.get("promptTokens") or member(metadata, "promptTokens"),
        "outputTokens": request.get("completionTokens") or member(metadata, "outputTokens"),
    }
    has_failed = state == FAILED or member(result, "errorDetails")
    return {
        "type": "cancelled" if is_cancelled else "failed" if has_failed else "end",
        "time": member(request, "modelState", "completedAt"),
        "text": member(result, "errorDetails", "message"),
        "totals": request.get("modelTotals") or [only_total],
    }


def _text(part: Json) -> str:
    if part.get("kind") == "inlineReference":
        target = part.get("inlineReference")
        path = path_of(member(target, "uri") or target) or ""
        return f"`{part.get('name') or member(target, 'name') or posixpath.basename(path)}`"
    return _all_text(part.get("content") or part.get("value"))


def _all_text(value: Any, separator: str = "") -> str:
    """Join the text that is spread over a tree of nodes."""
    if isinstance(value, dict) and value.get("isText") is not False:
        value = [value.get(key) for key in ("text", "value", "content", "node", "children")]
    if isinstance(value, list):
        return separator.join(filter(None, (_all_text(item, separator) for item in value)))
    return value if isinstance(value, str) else ""


def _files(arguments: Any) -> set[str]:
    paths = [member(arguments, "filePath"), *patched_paths(str(member(arguments, "input")))]
    return {_comparable(path) for path in paths if isinstance(path, str)}


def _comparable(path: str | None) -> str:
    return (path or "").replace("\\", "/").lower()
