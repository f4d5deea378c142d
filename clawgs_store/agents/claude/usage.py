"""What Claude Code's records say of tokens."""

import posixpath
from typing import Any

from msgspec import Struct

from clawgs_store.agents.claude.records import Record
from clawgs_store.agents.reader import Reader
from clawgs_store.facts import Tokens


class UsageState(Struct, omit_defaults=True):
    key: str | None = None  # Of the latest response.


def read_response(
    reader: Reader[Any, Any], state: UsageState, record: Record, event: int | None, in_snapshot: bool
) -> None:
    """State the usage of an assistant's record."""
    message = record.message
    if not message or not message.usage:
        return
    usage = message.usage
    tokens = Tokens(
        usage.input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or 0,
        usage.output_tokens or 0,
    )
    state.key = message.id or record.uuid or str(reader.state.responses)
    if not (message.id and record.request_id):
        # A gateway's ids, which come with no request id, repeat across sessions.
        state.key = f"{posixpath.basename(reader.source.name)}/{reader.source.session_id}/{state.key}"
    reader.response(state.key, message.model, tokens, event)
    context = tokens.input + tokens.cache_read + tokens.cache_write
    if in_snapshot and (context or usage.input_tokens is not None):
        reader.set_context(context)
