"""Times, sizes and names as the pages word them. Times are local to the server, as the days of `usage` are."""

from collections.abc import Callable
from datetime import UTC, datetime

from clawgs_store.agents import AGENTS
from clawgs_store.reports.labels import marks, response_label, speaker_label
from clawgs_store.reports.listing import project_name
from clawgs_store.utils import times
from clawgs_store.utils.text import compact, cost, counted, megabytes, money
from clawgs_store.utils.times import local

EVENT_TYPES = {
    "user_message": "Prompt",
    "assistant_message": "Reply",
    "thinking": "Thinking",
    "tool_use": "Tool call",
    "tool_result": "Tool output",
    "command": "Command",
    "system": "Injected",
}


def clock(stamp: str | None) -> str:
    return f"{local(stamp):%H:%M}" if stamp else ""


def day(stamp: str | None) -> str:
    if not stamp:
        return ""
    moment = local(stamp)
    return f"{moment.day} {moment:%b}" + (f" {moment.year}" if moment.year != datetime.now().year else "")


def ago(stamp: str | None) -> str:
    """Such as `5 min ago` for the last day, and the date before that."""
    minutes = int((datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds() // 60) if stamp else -1
    if not 0 <= minutes < 24 * 60:
        return day(stamp)
    return f"{minutes // 60} h ago" if minutes >= 60 else f"{minutes} min ago" if minutes else "just now"


def span(milliseconds: int | None) -> str:
    minutes, seconds = divmod((milliseconds or 0) // 1000, 60)
    if minutes >= 48 * 60:
        return f"{minutes // (24 * 60)} days"
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min" if minutes else f"{seconds} s"


FILTERS: dict[str, Callable[..., object]] = {
    **{each.__name__: each for each in (clock, day, ago, span, compact, money, cost, counted, megabytes)},
    "until": lambda start, end: span(times.milliseconds_between(start, end)),
    "project": lambda project: project_name(project) or "No project",
    "agent": lambda name: AGENTS[name].title if name in AGENTS else name or "Unknown",
    "event_type": lambda name: EVENT_TYPES.get(name, name),
    "speaker": speaker_label,
    "response": response_label,
    "marks": marks,
    "commas": "{:,}".format,
}
