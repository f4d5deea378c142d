"""What Codex's records say of tokens."""

from msgspec.structs import astuple

from clawgs_store.agents.codex.calls import CodexState
from clawgs_store.agents.codex.records import Payload, Record, Usage
from clawgs_store.agents.reader import LARGEST_SQL_INTEGER, Reader
from clawgs_store.facts import Tokens

_Reader = Reader[Record, CodexState]


def settings_applied(reader: _Reader, event: Payload) -> None:
    if event.thread_settings:
        reader.state.model = reader.state.model or event.thread_settings.model


def token_count(reader: _Reader, event: Payload) -> None:
    if not event.info:
        return
    state, last, total = reader.state, event.info.last_token_usage, event.info.total_token_usage
    if not _set_context(reader, last):
        _set_context(reader, total)
    # Codex repeats the event with an unchanged total. The total itself restarts, so it is never summed.
    totals = [count and min(count, LARGEST_SQL_INTEGER) for count in astuple(total)] if total else None
    is_repeat, state.total_usage = totals is not None and totals == state.total_usage, totals
    if last and not is_repeat and not state.has_usage_records:
        _bill(reader, None, state.model, last)


def usage_record(reader: _Reader, record: Payload) -> None:
    reader.state.has_usage_records = True
    if record.usage:
        _bill(reader, record.response_id, record.model or reader.state.model, record.usage)


def response(reader: _Reader, record: Payload) -> None:
    _set_context(reader, record.usage)


def _set_context(reader: _Reader, usage: Usage | None) -> bool:
    if usage is None or usage.input_tokens is None:
        return False
    reader.set_context(usage.input_tokens)
    return True


def _bill(reader: _Reader, response_id: str | None, model: str | None, usage: Usage) -> None:
    if not (usage.input_tokens or usage.output_tokens):
        return
    state = reader.state
    read, written = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
    tokens = Tokens(max(0, (usage.input_tokens or 0) - read - written), read, written, 0, usage.output_tokens or 0)
    key = response_id or f"{state.responses}/{state.timestamp}/{state.total_usage}"
    reader.response(f"{reader.about.session_id}/{key}", model, tokens, state.unbilled_event)
    state.unbilled_event = None
