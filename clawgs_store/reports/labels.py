"""What an event is and who it is from, in the words that the terminal, the pages and exports share."""

from collections.abc import Mapping
from typing import Any

from clawgs_store.utils.text import single_line

Event = Mapping[str, Any]

MARKS = {"abandoned": "withdrawn", "removed": "removed"}
_KINDS = {"assistant_message": "reply", "tool_use": "call", "tool_result": "output", "system": "injected"}
_SYSTEM_KINDS = ("brief", "compaction", "error", "interruption", "mail", "handoff")


def kind_of(event: Event) -> str:
    """Tell 'prompt', 'reply', 'call', 'output', 'thinking', 'injected' or one of `_SYSTEM_KINDS`.

    What a person typed to answer or reject a call is a prompt, though agents record it as the call's result.
    """
    if event["speaker"] == "person":
        return "prompt"
    if event["event_type"] == "system" and event["subtype"] in _SYSTEM_KINDS:
        return str(event["subtype"])
    return _KINDS.get(event["event_type"], str(event["event_type"]))


def speaker_label(event: Event) -> str:
    """Name who or what an event is from, such as `you`, `agent`, `Bash` or `Bash output`."""
    tool = _tool_label(event)
    labels = {"prompt": "you", "reply": "agent", "call": tool, "output": f"{tool} output"}
    return labels.get(kind_of(event)) or event["subtype"] or str(event["event_type"])


def _tool_label(event: Event) -> str:
    """Name an event's tool, without the MCP server that it belongs to."""
    return single_line(event["tool_name"]).rpartition("__")[2] or "tool"


def response_label(event: Event) -> str | None:
    """Say what a person did to a call, such as `Rejected Bash`, if the event is their response to one."""
    verb = {"rejection": "Rejected", "answer": "Answered"}.get(event["subtype"])
    return verb and f"{verb} {_tool_label(event)}"


def marks(event: Event) -> list[str]:
    """List the words for an event that is no longer a part of its conversation."""
    return [word for column, word in MARKS.items() if event.get(column)]
