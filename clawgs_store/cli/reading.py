"""What the reading commands share: opening the history, and how sessions, speakers and matches look."""

from collections.abc import Iterable

from clawgs_store.cli.output import clipped, styled, terminal_width, warn
from clawgs_store.cli.store import current_store
from clawgs_store.history import History
from clawgs_store.reports.labels import Event, kind_of
from clawgs_store.reports.listing import Session
from clawgs_store.utils.text import cost, duration, project_name, single_line
from clawgs_store.utils.times import local_time

COLOURS = {"prompt": "green", "reply": "blue"}


def open_history(db_path: str | None, mask: bool = False) -> History:
    history = History(current_store(db_path), warn=warn)
    if not mask:
        return history
    with history:
        return history.masked()


def title_of(session: Session) -> str:
    return single_line(session["title"] or session["last_prompt"]) or "(untitled)"


def heading(history: History, session: Session, *counts: str) -> list[str]:
    """Word a session's id and title, then when, where and by which agent."""
    name = single_line(history.short_id(session["session_id"]))
    agent = session["agent"] + ("" if session["kind"] == "main" else f" {session['kind']}")
    facts = [local_time(session["last_activity_at"]), agent, project_name(session["project"]), *counts]
    if session["active_seconds"]:
        facts.append(duration(session["active_seconds"]))
    if session.get("cost_usd") is not None:
        facts.append(cost(session))
    if history.has_several_hosts():
        facts.append(f"on {session['host']}")
    if session["source_missing"]:
        facts.append("file deleted")
    return [
        f"{styled(name, fg='yellow')}  {styled(fitted(title_of(session), len(name) + 2), bold=True)}",
        "  " + styled(fitted(single_line(" · ".join(filter(None, [*facts, session["git_branch"]]))), 2), dim=True),
    ]


def fitted(line: str, indent: int = 0) -> str:
    """Cut a line to what is left of the terminal's width."""
    width = terminal_width()
    return clipped(line, max(width - indent, 20)) if width else line


def coloured(label: str, event: Event) -> str:
    colour = COLOURS.get(kind_of(event))
    return styled(label, fg=colour, bold=True) if colour else styled(label, fg="cyan")


def highlighted(pieces: Iterable[tuple[str, bool]]) -> str:
    return "".join(styled(text, fg="red", bold=True) if is_match else text for text, is_match in pieces)
