"""Telling what a person typed from what Claude Code put in their name."""

import re
from typing import Any

from clawgs_store.agents.claude.records import Block, Record, Sender, texts_of
from clawgs_store.agents.tools import input_text
from clawgs_store.agents.wording import WRAPPERS, split_context, trim

INTERRUPTION = "[Request interrupted by user"
PLAN_OPENING = "Implement the following plan:"
INJECTED = (
    *WRAPPERS,
    INTERRUPTION,
    "Caveat: The messages below",
    "<task-notification",
    "<teammate-message",
    "<agent-notification",
    "<bash-notification",
    "<agent-message ",
    "<cross-session-message",
    "Another Claude session sent a message",
    "<ide_",
    "Operation stopped by hook: ",
    "Stop hook feedback:",
    "SubagentStop hook feedback:",
    "This session is being continued from a previous conversation",
)
# What Claude Code writes beside a tool's result. Any other text there is what the person typed to allow the call.
NOTES = ("Tool loaded.",)
# The kinds of `origin` that are known to be no person.
PROGRAMS = ("task-notification", "peer", "coordinator", "auto-continuation", "hook", "teammate")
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
_PLAN_SOURCE = re.compile(r"read the full transcript at: [^\n]*[/\\]([0-9a-f-]{36})\.jsonl")
_SLASH_COMMAND = re.compile(r"/[\w:.-]+(?:\s|$)")


def pieces_of(content: str | list[Block] | None) -> list[str]:
    """Return a message's texts, with each wrapper as a text of its own."""
    return [piece for text in texts_of(content) if trim(text) for piece in split_context(text)]


def typed(pieces: list[str], origin: Sender | None, is_beside_result: bool = False) -> list[str]:
    """Return those of a message's texts that a person typed."""
    if origin and origin.kind in PROGRAMS:
        return []
    return [text for text in pieces if not trim(text).startswith(INJECTED) and not (is_beside_result and text in NOTES)]


def is_slash_command(text: str) -> bool:
    return bool(_SLASH_COMMAND.match(text))


def planning_session(plan: str) -> str | None:
    """Return the id of the session that a prompt says its plan was made in."""
    return next(reversed(_PLAN_SOURCE.findall(plan)), None)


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
