"""Telling what a person typed from what Claude Code put in their name."""

import re
from typing import Any

from clawgs_store.agents.claude.records import Record
from clawgs_store.agents.tools import input_text
from clawgs_store.agents.wording import WRAPPERS

INTERRUPTION = "[Request interrupted by user"
INJECTED = (
    *WRAPPERS,
    INTERRUPTION,
    "Caveat: The messages below",
    "<task-notification",
    "<teammate-message",
    "<ide_opened_file",
    "<ide_selection",
)
# A command that runs without the model, so the agent goes on waiting.
LOCAL_COMMANDS = ("<local-command-", "<bash-", "<command-name")
# The same lists and instructions come with every session.
CATALOGUES = frozenset(
    {
        "agent_listing_delta",
        "deferred_tools_delta",
        "mcp_instructions_delta",
        "output_style",
        "prompt_snapshot",
        "skill_listing",
        "task_reminder",
        "todo_reminder",
    }
)

_TAG = re.compile(r"<(command-name|command-args|bash-input)>(.*?)(?:</\1>|\Z)", re.DOTALL)


def typed_command(trimmed: str) -> str | None:
    """Return a slash or `!` command as it was typed."""
    if not trimmed.startswith(("<command-name>", "<command-message>", "<bash-input>")):
        return None
    tags: dict[str, str] = dict(_TAG.findall(trimmed))
    if "bash-input" in tags:
        return "!" + tags["bash-input"]
    return f"{tags['command-name']} {tags.get('command-args', '')}".strip() if "command-name" in tags else None


def attached_text(record: Record) -> str:
    """Return the context that an attachment gave the model."""
    attachment = record.attachment
    if not attachment or attachment.type in CATALOGUES:
        return ""
    if record.rendered:
        return "\n".join(block.content for block in record.rendered if isinstance(block.content, str))
    return input_text(attachment.snippet or attachment.content or attachment.files or attachment.stderr)


def error_text(error: Any) -> str:
    match error:
        case {"formatted": str(text)} | {"message": str(text)}:
            return f"API error: {text}"
    return f"API error: {input_text(error)}".removesuffix(": ")
