"""What the reading commands share: how sessions and speakers are named, and why nothing was found."""

import sqlite3
from collections.abc import Iterable

from clawgs_store.cli.output import clipped, local_time, note, single_line, styled, terminal_width
from clawgs_store.cli.store import note_where_we_looked
from clawgs_store.db.connection import Store
from clawgs_store.reports.listing import Filters, Session, project_name, projects_named
from clawgs_store.reports.session_ids import short_id


def explain_nothing(db: Store, filters: Filters, otherwise: str) -> None:
    count, first, last = db.execute("SELECT count(*), min(started_at), max(last_activity_at) FROM sessions").fetchone()
    if not count:
        note_where_we_looked(db)
    elif filters.project and not projects_named(db, filters.project):
        note(f"No project matches {filters.project!r}. The latest are: {', '.join(_latest_projects(db))}.")
    elif filters.since or filters.until:
        # This shows up dates the wrong way round, and `3m` meant as months.
        asked = f"{local_time(filters.since) or 'the start'} to {local_time(filters.until) or 'now'}"
        note(f"{otherwise}\nYou asked for {asked}. The history runs from {local_time(first)} to {local_time(last)}.")
    else:
        note(otherwise)


def _latest_projects(db: sqlite3.Connection) -> list[str]:
    rows = db.execute("SELECT project FROM sessions WHERE project > '' GROUP BY 1 ORDER BY max(last_activity_at) DESC")
    return list(dict.fromkeys(project_name(row[0]) for row in rows))[:8]


def title_of(session: Session) -> str:
    return single_line(session["title"] or session["last_prompt"]) or "(untitled)"


def heading(db: sqlite3.Connection, session: Session, *counts: str) -> list[str]:
    """A session's id and title, then when, where and by which agent."""
    name = single_line(short_id(db, session["session_id"]))
    agent = session["agent"] + ("" if session["kind"] == "main" else f" {session['kind']}")
    facts = [local_time(session["last_activity_at"]), agent, project_name(session["project"]), *counts]
    return [
        f"{styled(name, fg='yellow')}  {styled(fitted(title_of(session), len(name) + 2), bold=True)}",
        "  " + styled(fitted(single_line(" · ".join(filter(None, [*facts, session["git_branch"]]))), 2), dim=True),
    ]


def fitted(line: str, indent: int = 0) -> str:
    """Cut to what is left of the terminal's width."""
    width = terminal_width()
    return clipped(line, max(width - indent, 20)) if width else line


def speaker_label(speaker: str, event_type: str, tool_name: str | None, subtype: str | None) -> str:
    if speaker == "person":
        return "you"
    if event_type in ("tool_use", "tool_result"):
        name = single_line(tool_name).rpartition("__")[2] or "tool"
        return name if event_type == "tool_use" else f"{name} output"
    return "agent" if event_type == "assistant_message" else subtype or event_type


def coloured(label: str, speaker: str, event_type: str) -> str:
    colour = "green" if speaker == "person" else "blue" if event_type == "assistant_message" else None
    return styled(label, fg=colour, bold=True) if colour else styled(label, fg="cyan")


def highlighted(pieces: Iterable[tuple[str, bool]]) -> str:
    return "".join(styled(text, fg="red", bold=True) if is_match else text for text, is_match in pieces)
