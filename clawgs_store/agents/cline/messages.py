"""The calls and results in a task's API history. A call is a `tool_use` part, or XML in the reply's text."""

import re
from typing import Any

from clawgs_store.utils.jsonl import embedded, member, objects

Json = dict[str, Any]

# These are replies, and the list of what was shown has them.
REPLIES = ("attempt_completion", "plan_mode_respond", "plan_mode_response")
XML_TOOLS = (
    *REPLIES,
    *("read_file", "list_files", "search_files", "codebase_search", "list_code_definition_names"),
    *("write_to_file", "replace_in_file", "apply_diff", "apply_patch", "edit_file", "delete_file"),
    *("insert_content", "search_and_replace", "execute_command", "browser_action", "web_fetch", "web_search"),
    *("use_mcp_tool", "access_mcp_resource", "load_mcp_documentation", "fetch_instructions", "use_skill"),
    *("ask_followup_question", "new_task", "switch_mode", "update_todo_list", "run_slash_command"),
    *("summarize_task", "condense", "new_rule", "report_bug"),
)
SHOWN_NAMES = {
    "readFile": "read_file",
    "editedExistingFile": "replace_in_file",
    "newFileCreated": "write_to_file",
    "appliedDiff": "apply_diff",
    "searchFiles": "search_files",
    "listFilesTopLevel": "list_files",
    "listFilesRecursive": "list_files",
    "followup": "ask_followup_question",
    "use_mcp_server": "use_mcp_tool",
}
NOTHING = "(tool did not return anything)"
_ELEMENT = re.compile(rf"<({'|'.join(XML_TOOLS)}|thinking)>(.*?)(?:</\1>|\Z)", re.DOTALL)
# A file's text may hold its own closing tag, so the last one ends it.
_ARGUMENT = re.compile(r"<(content|diff)>\n?(.*)</\1>|<(?!args>|file>)(\w+)>(.*?)(?:</\3>|\Z)", re.DOTALL)
_RESULT = re.compile(r"\[(\w+)(?: .*?)?\] Result:\s*", re.DOTALL)


def response(message: Json) -> tuple[list[str], list[str], list[Json]]:
    """Return the texts, the thoughts and the calls of an assistant's message."""
    parts = _parts(message.get("content"))
    thoughts = [
        str(part.get("thinking") or part.get("text") or "") for part in parts if _is(part, "thinking", "reasoning")
    ]
    texts = [str(part.get("text") or "").strip() for part in parts if _is(part, "text")]
    calls = [{name: part.get(name) for name in ("id", "name", "input")} for part in parts if _is(part, "tool_use")]
    if not calls:
        for name, body in (element for text in texts for element in _ELEMENT.findall(text)):
            if name == "thinking":
                thoughts.append(body.strip())
            else:
                calls.append({"name": name, "input": _arguments(body)})
        texts = [_ELEMENT.sub("", text).strip() for text in texts]
    return texts, thoughts, [call | {"ts": message.get("ts")} for call in calls if call["name"] not in REPLIES]


def _arguments(body: str) -> Json:
    arguments: Json = {}
    for text_name, text, name, value in _ARGUMENT.findall(body):
        arguments.setdefault(text_name or name, text or value.strip())
    return arguments


def add_results(calls: list[Json], message: Json) -> None:
    """Give calls their `output`, from the message that follows them."""
    awaits_text: Json | None = None  # Older releases put a result's heading in a part of its own.
    for part in _parts(message.get("content")):
        is_native = _is(part, "tool_result")
        text = "\n".join(str(item.get("text") or "") for item in (_parts(part.get("content")) if is_native else [part]))
        heading = _RESULT.match(text)
        output = text[heading.end() :] if heading else text
        waiting = [call for call in calls if "output" not in call]
        if is_native:
            call = next((call for call in waiting if call.get("id") == part.get("tool_use_id")), None)
        elif heading:
            # A failed edit gets a second, empty result.
            is_repeat = output == NOTHING and any(done["name"] == heading[1] and "output" in done for done in calls)
            call = next((call for call in waiting if call["name"] == heading[1] and not is_repeat), None)
        else:
            call = awaits_text
        if call:
            call |= {"output": output, "ended": message.get("ts"), "is_error": part.get("is_error") is True}
        awaits_text = call if heading and not output else None


def shown_call(kind: str, text: Any, time: int) -> list[Json]:
    """Return the call that an entry shows, if it shows one. How it ended is not known."""
    if kind == "command":
        return [{"name": "execute_command", "input": {"command": str(text).removesuffix("REQ_APP")}, "ts": time}]
    shown = embedded(text)
    name = str(member(shown, "tool") or kind)
    given = dict(shown) if isinstance(shown, dict) else {"question": text}
    content = given.pop("content", None)
    if name in ("editedExistingFile", "newFileCreated"):
        given["content" if name == "newFileCreated" else "diff"] = content
    given = {key: value for key, value in given.items() if key not in ("tool", "operationIsLocatedInWorkspace")}
    return [{"name": SHOWN_NAMES.get(name, name), "input": given, "ts": time}] if text else []


def _parts(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)


def _is(part: Json, *types: str) -> bool:
    return part.get("type") in types
