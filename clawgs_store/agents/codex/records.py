"""The fields of Codex's records that we read."""

from typing import Any

from msgspec import Raw, Struct

from clawgs_store.agents.reader import Count, Timed

# Records that repeat another, or say nothing of the conversation.
BOOKKEEPING = frozenset(
    {
        "additional_tools",
        "agent_reasoning_raw_content",
        "context_compacted",
        "dynamic_tool_call_request",
        "dynamic_tool_call_response",
        "entered_review_mode",
        "exited_review_mode",
        "ghost_snapshot",
        "inter_agent_communication_metadata",
        "retained_context",
        "sub_agent_activity",
        "web_search_end",
        "world_state",
    }
)
BOOKKEEPING_PREFIXES = ("collab_",)


class Part(Struct, gc=False):
    type: str | None = None
    text: str | None = None


class Usage(Struct, gc=False):
    input_tokens: Count | None = None
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count | None = None
    total_tokens: Count | None = None


class TokenInfo(Struct, gc=False):
    last_token_usage: Usage | None = None
    total_token_usage: Usage | None = None


class Window(Struct, gc=False):
    used_percent: float | None = None
    window_minutes: Count | None = None
    resets_at: str | float | None = None
    resets_in_seconds: float | None = None


class RateLimits(Struct, gc=False):
    limit_id: str | None = None
    limit_name: str | None = None
    plan_type: str | None = None
    primary: Window | None = None
    secondary: Window | None = None


class Git(Struct, gc=False):
    branch: str | None = None
    repository_url: str | None = None


class ThreadSettings(Struct, gc=False):
    model: str | None = None
    service_tier: str | None = None


class HistoryBase(Struct, gc=False):
    thread_id: str | None = None
    end_byte_offset: Count | None = None


class Passthrough(Struct, gc=False):
    content_item_kinds: list[str] | None = None


class Payload(Timed, gc=False):
    """Any payload, or the item inside an `item_completed` event. Each type uses a few of the fields."""

    type: str | None = None
    id: str | None = None
    # session_meta and turn_context
    cwd: str | None = None
    git: Git | None = None
    source: Any = None
    thread_source: str | None = None
    model: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: Count | None = None
    # Messages
    role: str | None = None
    phase: str | None = None
    message: str | None = None
    text: str | None = None
    content: list[Part] | None = None
    summary: list[Part] | str | None = None
    images: list[Raw] | None = None
    local_images: list[Raw] | None = None
    summary_text: list[str] | None = None
    internal_chat_message_metadata_passthrough: Passthrough | None = None
    # Calls
    call_id: str | None = None
    name: str | None = None
    status: str | None = None
    arguments: Any = None
    input: str | None = None
    action: Any = None
    output: str | list[Part] | None = None
    command: Any = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: dict[str, Any] | None = None
    stdout: str | None = None
    stderr: str | None = None
    success: bool | None = None
    invocation: Any = None
    result: Any = None
    item: "Payload | None" = None
    # Turns and usage
    turn_id: str | None = None
    last_agent_message: str | None = None
    error: Any = None
    num_turns: Count | None = None
    thread_name: str | None = None
    info: TokenInfo | None = None
    rate_limits: RateLimits | None = None
    usage: Usage | None = None
    response_id: str | None = None
    thread_settings: ThreadSettings | None = None


class Record(Payload, gc=False):
    """A line. The earliest releases wrote bare payloads, with no envelope."""

    payload: Payload | None = None
    ordinal: Count | None = None
    record_type: str | None = None


def texts_of(parts: list[Part] | str | None, *types: str) -> list[str]:
    if not isinstance(parts, list):
        return []
    return [part.text for part in parts if part.text is not None and (not types or part.type in types)]
