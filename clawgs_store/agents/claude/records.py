"""The fields of Claude Code's records that we read. The decoder skips the rest, which is most of the bytes."""

from typing import Any

from msgspec import Raw, Struct

from clawgs_store.agents.reader import Count, Timed

BOOKKEEPING = frozenset(
    {
        "agent-color",
        "agent-name",
        "agent-setting",
        "atis-latch",
        "bridge-session",
        "call-started",
        "cost-state",
        "last-prompt",
        "mode",
        "permission-mode",
        "summary",
        "tag",
        "tools-used",
        "worktree-state",
    }
)
BOOKKEEPING_PREFIXES = ("api-request", "file-history-")


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: "str | list[Block] | Block | None" = None
    error_code: str | None = None
    is_error: bool | None = None


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class ServerToolUse(Struct, gc=False):
    web_search_requests: Count | None = None


class Usage(Struct, gc=False):
    """A response's usage, or that of one of its `iterations`, which has a `type` and may have a `model`."""

    input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    output_tokens: Count | None = None
    total_tokens: Count | None = None
    cache_creation: CacheCreation | None = None
    server_tool_use: ServerToolUse | None = None
    speed: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    iterations: "list[Usage] | None" = None
    type: str | None = None
    model: str | None = None


class Message(Struct, gc=False):
    role: str | None = None
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


class Sender(Struct, gc=False):
    kind: str | None = None


class Attachment(Struct, gc=False, rename="camel"):
    type: str | None = None
    command_mode: str | None = None
    origin: Sender | None = None
    is_meta: bool | None = None
    prompt: str | list[Block] | None = None
    content: Any = None
    snippet: str | None = None
    files: Any = None
    stderr: str | None = None


class Origin(Struct, gc=False, rename="camel"):
    session_id: str | None = None


class Hunk(Struct, gc=False, rename="camel"):
    old_start: int = 0
    old_lines: int = 0
    new_start: int = 0
    new_lines: int = 0
    lines: list[str] = []


class ResultDetails(Struct, gc=False, rename="camel"):
    """`toolUseResult`, the rest of which is mostly a second copy of the output."""

    persisted_output_path: str | None = None
    answers: dict[str, Any] | None = None
    structured_patch: list[Hunk] | None = None
    original_file: Raw = Raw(b"null")
    search_count: Count = 1


class Progress(Struct, gc=False, rename="camel"):
    agent_id: str | None = None
    message: "Record | str | None" = None  # A subagent's own record.


class Record(Timed, gc=False, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    request_session_id: str | None = None
    forked_from: Origin | None = None
    cwd: str | None = None
    git_branch: str | None = None
    message: Message | None = None
    attachment: Attachment | None = None
    rendered: list[Block] | None = None
    content: str | list[Block] | None = None
    error: Any = None
    payload: Timed | None = None
    data: Progress | None = None
    prompt_source: str | None = None
    origin: Sender | None = None
    operation: str | None = None
    reason: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_use_result: ResultDetails | str | list[Raw] | None = None
    tool_denial_kind: str | None = None
    holds_persons_words: bool | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    pr_url: str | None = None


class SubagentMeta(Struct, rename="camel"):
    description: str | None = None
    tool_use_id: str | None = None


def texts_of(content: str | list[Block] | Block | None) -> list[str]:
    if isinstance(content, str):
        return [content]
    if isinstance(content, Block):
        return [content.text or content.error_code or ""]
    return [block.text for block in content or () if block.type == "text" and block.text]
