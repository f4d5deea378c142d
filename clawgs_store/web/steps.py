"""A session's events as the steps that a page shows: a call with its result, an edit with its diff."""

import sqlite3
from dataclasses import dataclass, field
from itertools import chain

from clawgs_store.reports import conversation
from clawgs_store.reports.conversation import Event
from clawgs_store.reports.listing import Session
from clawgs_store.utils.text import printable
from clawgs_store.utils.times import milliseconds_between
from clawgs_store.web.diffs import Line, diff_lines

# Characters of a step that a page holds. The rest comes when it is asked for, up to a limit that a tab can bear.
SAID_PREVIEW, EDIT_PREVIEW, FOLDED_PREVIEW, WHOLE = 6_000, 4_000, 1_000, 2_000_000
# Diffs of up to this many lines start unfolded.
SHORT_DIFF = 16
# A subagent writes its first record within this long of its call.
START_MS = 3_000
SAID = ("prompt", "reply")
_KINDS = {"assistant_message": "reply", "tool_use": "call", "tool_result": "output", "system": "injected"}
_SUBTYPES = ("brief", "compaction", "error", "interruption", "mail", "handoff")


@dataclass
class Step:
    event: Event
    kind: str  # 'prompt', 'reply', 'call', 'output', 'thinking', 'injected', or one of `_SUBTYPES`
    text: str
    output: str
    headline: str
    is_whole: bool  # It was asked for by itself, so it is unfolded and worth highlighting.
    is_cut: bool
    diff: list[Line] = field(default_factory=list)
    other_files: int = 0  # That an edit changed, beside the one in its headline.
    subagent_id: str | None = None

    @property
    def is_open(self) -> bool:
        return self.is_whole or (0 < len(self.diff) <= SHORT_DIFF and self.event["outcome"] == "ok" and not self.is_cut)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.diff)


def steps_of(db: sqlite3.Connection, session: Session, events: list[Event], whole: int | None = None) -> list[Step]:
    """`whole` is the id of the one step that is not cut short."""
    known = {event["id"]: event for event in events}
    partners = {event[name] for event in events for name in ("result_event_id", "call_event_id")} - known.keys()
    known |= {event["id"]: event for event in conversation.events_by_id(db, partners - {None})}
    steps = []
    for event in events:
        if not _is_shown_by_call(event, known.get(event["call_event_id"])):
            result = known.get(event["result_event_id"]) if event["event_type"] == "tool_use" else None
            step = _step(db, event, result, session, event["id"] == whole)
            if step.kind == "call" and event["call_kind"] == "subagent":
                step.subagent_id = _started_by(db, event, result)
            steps.append(step)
    return steps


def step_id(db: sqlite3.Connection, event_id: int) -> int:
    """The step that shows an event."""
    for event in conversation.events_by_id(db, [event_id]):
        for call in conversation.events_by_id(db, filter(None, [event["call_event_id"]])):
            if _is_shown_by_call(event, call):
                return int(call["id"])
    return event_id


def _is_shown_by_call(event: Event, call: Event | None) -> bool:
    """What a person typed in answer to a call stands by itself, as does the result of a call made before a fork."""
    is_output = event["speaker"] == "tool" and event["id"] == event["result_event_id"]
    return is_output and call is not None and call["inherited"] == event["inherited"]


def _step(db: sqlite3.Connection, event: Event, result: Event | None, session: Session, is_whole: bool) -> Step:
    kind = _kind(event)
    is_edit = kind == "call" and event["call_kind"] == "edit"
    room = WHOLE if is_whole else SAID_PREVIEW if kind in SAID else EDIT_PREVIEW if is_edit else FOLDED_PREVIEW
    text, output = event["text"], result["text"] if result and result["speaker"] == "tool" else ""
    is_cut = max(len(text), len(output)) > room
    text, output = printable(text[:room]), printable(output[:room])
    step = Step(event, kind, text, output, _headline(event, text, session), is_whole, is_cut)
    if is_edit:
        lines = diff_lines(text)
        files = db.execute("SELECT count(*) FROM call_edits WHERE call = ?", (event["id"],)).fetchone()[0]
        # The headline names the file, but only one of several.
        is_named = lines[0].kind == "note" and len(lines) > 1 and files <= 1
        step.diff = lines[1:] if is_named else lines
        step.other_files = max(0, files - 1)
    return step


def _kind(event: Event) -> str:
    if event["speaker"] == "person":
        return "prompt"
    if event["event_type"] == "system" and event["subtype"] in _SUBTYPES:
        return str(event["subtype"])
    return _KINDS.get(event["event_type"], str(event["event_type"]))


def _headline(event: Event, text: str, session: Session) -> str:
    if event["event_type"] != "tool_use":
        return text
    line: str = event["command"] or event["file_path"] or text.partition("\n")[0]
    for folder in filter(None, (session["worktree"], session["project"])):
        line = line.removeprefix(f"cd {folder} && ").replace(f"{folder}/", "")
    return line


def _started_by(db: sqlite3.Connection, call: Event, result: Event | None) -> str | None:
    """No record ties a subagent to its call for every agent.

    But the result names it, or the call holds its brief, or it is the only one that started just then.
    """
    children = db.execute(
        """SELECT session_id, started_at FROM sessions
        WHERE parent_session_id = ? AND kind = 'subagent' AND started_at >= ? ORDER BY started_at LIMIT 12""",
        (call["session_id"], call["timestamp"]),
    ).fetchall()
    named = (child for child in children if result and child[0].removeprefix("agent-") in result["text"])
    briefed = (child for child in children if (brief := _brief_of(db, child[0])) and brief in call["text"])
    sudden = [child for child in children if (milliseconds_between(call["timestamp"], child[1]) or 0) < START_MS]
    # A call that failed is often made again with the same brief.
    likely = () if call["is_error"] else chain(briefed, sudden if len(sudden) == 1 else ())
    child = next(chain(named, likely), None)
    return child and child[0]


def _brief_of(db: sqlite3.Connection, session_id: str) -> str:
    opening = conversation.page(db, session_id, view="turns", limit=2).events
    return next((event["text"].strip() for event in opening if event["subtype"] == "brief"), "")
