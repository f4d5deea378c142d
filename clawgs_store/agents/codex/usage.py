"""What Codex's records say of tokens, web searches and limits."""

from datetime import datetime

from msgspec.structs import astuple

from clawgs_store.agents.codex.calls import CodexState
from clawgs_store.agents.codex.records import Payload, RateLimits, Record, Usage, Window
from clawgs_store.agents.reader import LARGEST_SQL_INTEGER, Reader
from clawgs_store.facts import Tokens
from clawgs_store.utils import times

_Reader = Reader[Record, CodexState]

_SERVICES = {"priority": "priority", "fast": "priority", "flex": "flex"}
# The time of one reset wavers from one record to the next.
_SAME_RESET_MS = 120_000
_LONGEST_WINDOW_MINUTES = 10**7


def settings_applied(reader: _Reader, event: Payload) -> None:
    if settings := event.thread_settings:
        reader.state.model = reader.state.model or settings.model
        reader.state.service = _SERVICES.get(settings.service_tier or "", "")


def note_search(reader: _Reader, item: Payload) -> None:
    """Count a search toward the response that is under way. Opening a page is free."""
    match item.action:
        case {"type": "search"}:
            reader.state.searches += 1


def token_count(reader: _Reader, event: Payload) -> None:
    if event.rate_limits:
        _read_limits(reader, event.rate_limits)
    if not event.info:
        return
    state, last, total = reader.state, event.info.last_token_usage, event.info.total_token_usage
    if not _set_context(reader, last):
        _set_context(reader, total)
    # Codex repeats the event with an unchanged total. The total itself restarts, so it is never summed.
    totals = [count and min(count, LARGEST_SQL_INTEGER) for count in astuple(total)] if total else None
    before, state.total_usage = state.total_usage, totals
    if state.has_usage_records or (totals and totals == before):
        return
    if last:
        _bill(reader, None, state.model, last)
    elif totals:
        _bill(reader, None, state.model, _rise(before, totals))


def _rise(before: list[int | None] | None, after: list[int | None]) -> Usage:
    """Return how much a running total rose. One that fell has started again."""
    pairs = list(zip(before or [0] * len(after), after, strict=True))
    has_restarted = any((old or 0) > (new or 0) for old, new in pairs)
    return Usage(*(new if has_restarted or not new else new - (old or 0) for old, new in pairs))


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
    # A total beside zeros is the size of the context after a compaction, and nothing that was used.
    total = usage.total_tokens if usage.input_tokens is None and usage.output_tokens is None else None
    if not (usage.input_tokens or usage.output_tokens or total):
        return
    state = reader.state
    read, written = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
    fresh = max(0, (usage.input_tokens or 0) - read - written)
    tokens = Tokens(fresh, read, written, 0, usage.output_tokens or 0, state.searches)
    key = response_id or f"{state.responses}/{state.timestamp}/{state.total_usage}"
    reader.response(f"{reader.about.session_id}/{key}", model, tokens, state.unbilled_event, state.service, total)
    state.unbilled_event, state.searches = None, 0


def _read_limits(reader: _Reader, limits: RateLimits) -> None:
    """State each window whose use or reset has changed. Codex repeats them all with every response."""
    state, name = reader.state, limits.limit_name or limits.limit_id
    for window in (limits.primary, limits.secondary):
        if not window or window.used_percent is None or (window.window_minutes or 0) > _LONGEST_WINDOW_MINUTES:
            continue
        key, resets_at = f"{name}/{window.window_minutes}", _reset(window, state.timestamp)
        used, held_reset = state.limits.get(key, (None, None))
        moved = times.milliseconds_between(*sorted([held_reset or "", resets_at or ""])) or 0
        if used != window.used_percent or moved > _SAME_RESET_MS:
            state.limits[key] = window.used_percent, resets_at
            # Early releases round a window down by a minute.
            minutes = window.window_minutes and window.window_minutes + (window.window_minutes % 60 == 59)
            reader.limit(None if name == "codex" else name, minutes, window.used_percent, resets_at, limits.plan_type)


def _reset(window: Window, timestamp: str | None) -> str | None:
    if window.resets_in_seconds is not None and timestamp:
        return times.normalized(datetime.fromisoformat(timestamp).timestamp() + window.resets_in_seconds)
    return times.normalized(window.resets_at)
