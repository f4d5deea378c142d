"""What Claude Code's records say of tokens and web searches."""

import posixpath
from typing import Any

from msgspec import Struct

from clawgs_store.agents.claude.records import Record, ResultDetails, Usage
from clawgs_store.agents.reader import Reader
from clawgs_store.facts import Tokens


class UsageState(Struct, omit_defaults=True):
    """The latest response, to which the searches of its calls are added."""

    key: str | None = None
    model: str | None = None
    service: str = ""
    searches: int = 0


def read_response(
    reader: Reader[Any, Any], state: UsageState, record: Record, event: int | None, in_snapshot: bool
) -> None:
    """State the usage of an assistant's record."""
    message = record.message
    if not message or not message.usage:
        return
    usage = message.usage
    key = message.id or record.uuid or str(reader.state.responses)
    if not (message.id and record.request_id):
        # A gateway's ids, which come with no request id, repeat across sessions.
        key = f"{posixpath.basename(reader.source.name)}/{reader.source.session_id}/{key}"
    if key != state.key:
        state.key, state.model, state.searches = key, message.model, 0
    state.service = _service(usage)
    own, others = _iterations(usage, message.model) if usage.iterations else ([usage], [])
    reader.response(key, message.model, _tokens(own[0], usage), event, state.service, usage.total_tokens)
    for number, step in enumerate(own[1:] + others):
        service = state.service if step.model in (None, message.model) else _service(step)
        reader.response(f"{key}/{number}", step.model or message.model, _tokens(step, step), None, service)
    last = own[-1]
    context = (last.input_tokens or 0) + (last.cache_read_input_tokens or 0) + (last.cache_creation_input_tokens or 0)
    if in_snapshot and (context or last.input_tokens is not None):
        reader.set_context(context)


def _iterations(usage: Usage, model: str | None) -> tuple[list[Usage], list[Usage]]:
    """Return the requests that a response's figures sum, and those that are billed on top, such as an advisor's.

    Each is priced by itself, since the size of its own context decides its rates.
    """
    own, others = [], []
    for step in usage.iterations or ():
        is_attempt = step.type in ("message", "fallback_message", None)
        if is_attempt and step.model in (None, model):
            own.append(step)
        elif step.output_tokens or not is_attempt:  # A model that declined before any output is not paid for.
            others.append(step)
    is_split = len(own) > 1 and sum(step.output_tokens or 0 for step in own) == usage.output_tokens
    return own if is_split else [usage], others


def read_search(reader: Reader[Any, Any], state: UsageState, record: Record) -> None:
    """Add the searches of a `WebSearch` that succeeded to the response that asked for it."""
    if state.key:
        details = record.tool_use_result
        state.searches += details.search_count if isinstance(details, ResultDetails) else 1
        reader.response(state.key, state.model, Tokens(web_searches=state.searches), None, state.service)


def _tokens(usage: Usage, whole: Usage) -> Tokens:
    """Take the tokens of one iteration, and the searches of the `whole` response."""
    return Tokens(
        usage.input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or 0,
        usage.output_tokens or 0,
        (whole.server_tool_use and whole.server_tool_use.web_search_requests) or 0,
    )


def _service(usage: Usage) -> str:
    """Name what changes the price. Anthropic's priority tier is capacity bought ahead, and has no rate of its own."""
    speed = "fast" if usage.speed == "fast" else "batch" if usage.service_tier == "batch" else ""
    return f"{speed} us".strip() if usage.inference_geo == "us" else speed
