"""A session's events as the steps that a page shows: a call with its result, an edit with its diff."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from clawgs_store.agents.edits import finished_text
from clawgs_store.reports.conversation import Conversation, Event
from clawgs_store.reports.labels import kind_of
from clawgs_store.reports.listing import Session
from clawgs_store.utils.text import printable

# Characters of a step that a page holds. The rest comes when it is asked for, up to a limit that a tab can bear.
SAID_PREVIEW, EDIT_PREVIEW, FOLDED_PREVIEW, WHOLE = 6_000, 4_000, 1_000, 2_000_000
# Diffs of up to this many lines start unfolded.
SHORT_DIFF = 16
SAID = ("prompt", "reply")
SIGNS = {"-": "removed", "+": "added", " ": "same"}
_LONG_CONTEXT = re.compile(r"((?:\n .*+){3})(?:\n .*+){4,}((?:\n .*+){3})")


class Line(NamedTuple):
    kind: str  # 'removed', 'added', 'same', or 'note' for a path or the start of a hunk
    text: str


@dataclass
class Step:
    event: Event
    kind: str  # As `kind_of` tells it.
    text: str
    output: str
    headline: str
    is_whole: bool  # It was asked for by itself, so it is unfolded and worth highlighting.
    is_cut: bool
    diff: list[Line] = field(default_factory=list)
    added: int = 0  # Lines, also where the diff is cut.
    removed: int = 0
    other_files: int = 0  # That an edit changed, beside the one in its headline.
    subagent_id: str | None = None

    @property
    def is_open(self) -> bool:
        return self.is_whole or (0 < len(self.diff) <= SHORT_DIFF and self.event["outcome"] == "ok" and not self.is_cut)


def steps_of(
    conversation: Conversation, events: list[Event], whole: int | None = None, found: int | None = None
) -> list[Step]:
    """Pair each call with its result. `whole` is the id of the one step that is not cut short.

    An edit that was `found` keeps its path and its unchanged lines, since the match may be there.
    """
    known = {event["id"]: event for event in events}
    partners = {event[name] for event in events for name in ("result_event_id", "call_event_id")} - known.keys()
    known |= {event["id"]: event for event in conversation.by_id(partners)}
    steps = []
    for event in events:
        if not _is_shown_by_call(event, known.get(event["call_event_id"])):
            result = known.get(event["result_event_id"]) if event["event_type"] == "tool_use" else None
            steps.append(_step(conversation, event, result, event["id"] == whole, event["id"] == found))
    return steps


def step_id(conversation: Conversation, event: Event) -> int:
    """Find the id of the step that shows an event."""
    calls = [call for call in conversation.by_id([event["call_event_id"]]) if _is_shown_by_call(event, call)]
    return int(calls[0]["id"] if calls else event["id"])


def _is_shown_by_call(event: Event, call: Event | None) -> bool:
    """Tell whether an event is folded into its call. A person's answer is not, nor a result from across a fork."""
    is_output = event["speaker"] == "tool" and event["id"] == event["result_event_id"]
    return is_output and call is not None and call["inherited"] == event["inherited"]


def _step(conversation: Conversation, event: Event, result: Event | None, is_whole: bool, is_found: bool) -> Step:
    kind = kind_of(event)
    is_edit = kind == "call" and event["call_kind"] == "edit"
    room = WHOLE if is_whole else SAID_PREVIEW if kind in SAID else EDIT_PREVIEW if is_edit else FOLDED_PREVIEW
    text, output = event["text"], result["text"] if result and result["speaker"] == "tool" else ""
    if is_edit:
        # A call with no result still quotes its old and new text whole.
        text = finished_text(text, "") if event["outcome"] == "unknown" else text
        text = text if is_found else _folded(text)
    added, removed = (text.count("\n+"), text.count("\n-")) if is_edit else (0, 0)
    is_cut = max(len(text), len(output)) > room
    text, output = printable(text[:room]), printable(output[:room])
    step = Step(event, kind, text, output, _headline(event, text, conversation.session), is_whole, is_cut)
    if is_edit:
        lines = diff_lines(text)
        files = conversation.file_count(event)
        # The headline names the file, but only one of several.
        is_named = lines[0].kind == "note" and len(lines) > 1 and files <= 1 and not is_found
        step.diff = lines[1:] if is_named else lines
        step.added, step.removed = added, removed
        step.other_files = max(0, files - 1)
    if kind == "call" and event["call_kind"] == "subagent":
        step.subagent_id = conversation.subagents_by_call.get(event["id"])
    return step


def _headline(event: Event, text: str, session: Session) -> str:
    if event["event_type"] != "tool_use":
        return text
    line: str = event["command"] or event["file_path"] or text.partition("\n")[0]
    for folder in filter(None, (session["worktree"], session["project"])):
        line = line.removeprefix(f"cd {folder} && ").replace(f"{folder}/", "")
    return line


def diff_lines(text: str) -> list[Line]:
    return [Line(SIGNS[line[0]], line[1:]) if line[:1] in SIGNS else Line("note", line) for line in text.split("\n")]


def _folded(edit: str) -> str:
    """Shorten the long runs of unchanged lines, of which an overwrite holds all."""
    return _LONG_CONTEXT.sub(r"\1\n@@\2", edit)
