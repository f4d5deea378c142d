"""Rendering our pages. They share `base.html` with Datasette's, but not its Jinja, whose async mode is far slower.

Times are local to the server, as the days of `usage` are.
"""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from clawgs_store.agents import AGENTS
from clawgs_store.reports.labels import marks, response_label, speaker_label
from clawgs_store.utils import times
from clawgs_store.utils.text import (
    compact,
    cost,
    counted,
    duration,
    megabytes,
    money,
    one_line,
    printable,
    project_name,
)
from clawgs_store.utils.times import local
from clawgs_store.web import assets, finding, markup
from clawgs_store.web.visit import Visit, url

TEMPLATES = Path(__file__).with_name("templates")
EVENT_TYPES = {
    "user_message": "Prompt",
    "assistant_message": "Reply",
    "thinking": "Thinking",
    "tool_use": "Tool call",
    "tool_result": "Tool output",
    "command": "Command",
    "system": "Injected",
}
# Of the store whose page is being made. A macro cannot see its page's values, and few pages need these.
_PROJECT_NAMES: ContextVar[Callable[[], dict[str, str]]] = ContextVar("project_names")


def session_url(session_id: str, **args: object) -> str:
    return url(f"/session/{quote(session_id, safe='')}", **args)


def render(template: str, visit: Visit, **values: Any) -> str:
    _PROJECT_NAMES.set(cache(lambda: {project.path: project.name for project in visit.history.projects()}))
    return JINJA.get_template(template).render(visit=visit, **values)


def project(path: str | None) -> str:
    """Name a project, with as many folders above it as tell it from the store's others."""
    return _PROJECT_NAMES.get()().get(path or "") or project_name(path) or "No project"


def clock(stamp: str | None) -> str:
    return local(stamp).time().isoformat("minutes") if stamp else ""


def day(stamp: str | None) -> str:
    if not stamp:
        return ""
    moment = local(stamp)
    return f"{moment.day} {moment:%b}" + (f" {moment.year}" if moment.year != datetime.now().year else "")


def ago(stamp: str | None) -> str:
    """Word a time as `5 min ago` within the last day, and as its date before that."""
    minutes = int((datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds() // 60) if stamp else -1
    if not 0 <= minutes < 24 * 60:
        return day(stamp)
    return f"{minutes // 60} h ago" if minutes >= 60 else f"{minutes} min ago" if minutes else "just now"


def span(milliseconds: int | None) -> str:
    minutes, seconds = divmod((milliseconds or 0) // 1000, 60)
    if minutes >= 48 * 60:
        return f"{minutes // (24 * 60)} days"
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min" if minutes else f"{seconds} s"


JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
)
JINJA.globals.update(assets=assets.ADDRESS, url=url, session_url=session_url)
JINJA.filters.update(
    {each.__name__: each for each in (clock, day, ago, span, compact, money, cost, counted, megabytes, marks)},
    duration=duration,
    until=lambda start, end: span(times.milliseconds_between(start, end)),
    project=project,
    agent=lambda name: AGENTS[name].title if name in AGENTS else name or "Unknown",
    event_type=lambda name: EVENT_TYPES.get(name, name),
    speaker=speaker_label,
    response=response_label,
    commas="{:,}".format,
    line=lambda text, width=200: printable(one_line(text or "", width)),
    markdown=markup.markdown,
    marked=finding.marked,
    typed=markup.typed,
    highlighted=markup.highlighted,
)
