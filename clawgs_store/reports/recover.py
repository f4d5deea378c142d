"""A file as an agent last wrote or read it, rebuilt from whole reads, writes and edits."""

import posixpath
import re
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from clawgs_store.agents.reads import Reading
from clawgs_store.errors import ClawgsError, UnknownFile
from clawgs_store.reports.authorship import steps
from clawgs_store.reports.authorship.replay import Draft
from clawgs_store.reports.authorship.steps import Step, reading_of
from clawgs_store.reports.conversation import session_of
from clawgs_store.reports.functions import source_record
from clawgs_store.utils.text import one_line
from clawgs_store.utils.times import local_time, parse_when

_COMMANDS = """
SELECT c.id, e.timestamp, c.command FROM sessions AS s CROSS JOIN transcripts AS t ON t.session_id = s.session_id
CROSS JOIN calls AS c ON c.id BETWEEN t.first_id AND t.last_id CROSS JOIN entries AS e ON e.id = c.id
WHERE s.last_activity_at >= :since AND s.started_at <= :until
    AND (s.session_id = :session OR instr(:path, s.worktree || '/') = 1)
    AND c.command IS NOT NULL AND c.outcome != 'rejected' AND e.timestamp > :since AND e.timestamp <= :until
ORDER BY e.timestamp"""


class Recovered(NamedTuple):
    path: str  # As the agent knew it.
    text: str
    session_id: str  # Those of the last step that was replayed.
    event_id: int
    timestamp: str
    doubts: list[str]  # Why the text may not be what the file held. With none, nothing on record speaks against it.
    notes: list[str]


class Version(NamedTuple):
    """A file just after a step."""

    step: Step
    lines: list[str] | None  # None until it has been seen whole.
    base: Step | None = None  # The last step that showed it whole.
    doubts: tuple[str, ...] = ()
    is_surprise: bool = False  # The step shows that something unrecorded changed the file before it.


def recover(db: sqlite3.Connection, file: str, at: str | None, copies: list[list[Step]] | None = None) -> Recovered:
    """Rebuild a file as it last was, or as it was at a time or just after an event. A caller may have its `copies`."""
    copies = copies or steps.copies(db, file)
    if not copies:
        raise UnknownFile(f"no stored session read or changed {file}.")
    limit = _limit(db, at)
    for history in copies:
        before = [step for step in history if step[:2] <= limit]
        version = last_version(db, before)
        if not version or version.lines is None:
            continue
        step = version.step
        doubts = [*version.doubts, *unseen_changes(db, version, limit[0] if at else step.timestamp)]
        following = history[len(before) :][:1]
        if following and _next(db, version, following[0], reading_of(db, following[0])).is_surprise:
            doubts.append(f"Something unrecorded changed the file between then and {_named(following[0])}.")
        notes = [f"It was deleted or moved by {_named(step)}. This is what it held."] if step.action == "delete" else []
        if others := [other[0].path for other in copies if other is not history]:
            notes.append(f"Sessions also worked on it as {', '.join(others[:3])}{' and more' * (len(others) > 3)}.")
        text = "\n".join(version.lines)
        return Recovered(step.path, text, step.session_id, step.event_id, step.timestamp, doubts, notes)
    when = f" by {local_time(limit[0])}" if at else ""
    raise ClawgsError(f"no session had read or written all of {file}{when}. `recover --list` shows what there is.")


def versions(db: sqlite3.Connection, file: str) -> list[dict[str, Any]]:
    """List each read and change of a file in order, with the number of `lines` that can be recovered after it."""
    rows = []
    for history in steps.copies(db, file):
        version = Version(history[0], None)
        for step in history:
            version = _next(db, version, step, reading_of(db, step))
            lines = version.lines
            row = {name: getattr(step, name) for name in ("timestamp", "session_id", "event_id", "action", "path")}
            rows.append(row | {"lines": None if lines is None else len(lines) - (lines[-1:] == [""])})
    return sorted(rows, key=lambda row: (row["timestamp"], row["event_id"]))


def _limit(db: sqlite3.Connection, at: str | None) -> tuple[str, float]:
    """Read `at` as the time and the id of the last step that counts. A date has fewer digits than an event's id."""
    if at and at.isdecimal() and len("YYYYMMDD") < len(at) < 20:
        session_of(db, int(at))
        return db.execute("SELECT coalesce(timestamp, '') FROM entries WHERE id = ?", (int(at),)).fetchone()[0], int(at)
    return parse_when(at, end=True) if at else "9999", float("inf")


def last_version(db: sqlite3.Connection, history: list[Step]) -> Version | None:
    """Replay only the steps from the last one that gives the whole file for certain."""
    later: list[tuple[Step, Reading | None]] = []
    for step in reversed(history):
        reading = reading_of(db, step)
        version = _next(db, Version(step, None), step, reading)
        if step is history[0] or (version.lines is not None and not version.doubts):
            for each in reversed(later):
                version = _next(db, version, *each)
            return version
        later.append((step, reading))
    return None


def _next(db: sqlite3.Connection, last: Version, step: Step, reading: Reading | None) -> Version:
    kept = last._replace(step=step, is_surprise=False)
    change = step.change
    if not change:
        return _after_read(db, kept, reading) if reading else kept
    if change.is_deleted:
        return kept
    if change.moved_from:
        source = steps.by_path(db, posixpath.basename(change.moved_from)).get(change.moved_from, [])
        moved = last_version(db, [earlier for earlier in source if earlier[:2] < step[:2]])
        kept = (moved or Version(step, None))._replace(step=step, is_surprise=False)
    if change.is_whole_file:
        lines = [line for hunk in change.hunks for line in hunk.side("+")]
        lines += [] if change.lacks_final_newline else [""]
        return Version(step, lines, step, tuple(_doubts_of_call(db, step, step.event_id)))
    if reading:
        kept = Version(step, reading.lines, step, is_surprise=kept.lines not in (None, reading.lines))
    if kept.lines is None:
        return kept
    # Looking into a call is slow, and one doubt is enough.
    doubts = list(kept.doubts or _doubts_of_call(db, step, step.event_id))
    if step.by_shell:
        return kept._replace(doubts=(*doubts, f"What {_named(step)} changed is left out."))
    draft = Draft(kept.lines)
    draft.apply(change)
    if draft.problem:
        doubts.append(f"{_sentence(step)} {draft.problem}.")
    return Version(step, draft.lines, kept.base, tuple(doubts), kept.is_surprise or bool(draft.problem))


def _after_read(db: sqlite3.Connection, kept: Version, reading: Reading) -> Version:
    step = kept.step
    if reading.is_whole:
        doubts = [] if step.by_shell else list(_doubts_of_call(db, step, None))
        if reading.may_be_cut and reading.lines == kept.lines:
            return kept._replace(base=step)
        if reading.may_be_cut:
            doubts.append(f"{_sentence(step)} printed it, and the agent may have cut or trimmed that output.")
        return Version(step, reading.lines, step, tuple(doubts), kept.lines not in (None, reading.lines))
    if kept.lines is None or kept.lines[reading.first_line - 1 :][: len(reading.lines)] == reading.lines:
        return kept
    return kept._replace(doubts=(*kept.doubts, f"{_sentence(step)} saw other lines than these."), is_surprise=True)


def _doubts_of_call(db: sqlite3.Connection, step: Step, text_id: int | None) -> Iterator[str]:
    """Say why a call's stored text, or with no `text_id` its result's, may not be what the file got."""
    call = db.execute(
        """SELECT c.outcome, e.abandoned, x.id, x.text FROM calls AS c CROSS JOIN all_events AS e ON e.id = c.id
        CROSS JOIN texts AS x ON x.id = coalesce(?, c.result_id) WHERE c.id = ?""",
        (text_id, step.event_id),
    ).fetchone()
    if call["outcome"] != "ok":
        yield f"{_sentence(step)} is not known to have succeeded."
    if call["abandoned"] and step.change:
        yield f"{_sentence(step)} was rewound, which may have undone it."
    if "[base64]" in call["text"] or re.search(r"(?<!\\)\\u00(?:1[bB]|00)", source_record(db, call["id"]) or ""):
        yield f"{_sentence(step)} held escape codes or base64, which only its source record keeps."


def unseen_changes(db: sqlite3.Connection, version: Version, until: str) -> list[str]:
    """Say what else may have changed a file, from when it was last seen whole until a time."""
    step, base = version.step, version.base or version.step
    redirected = re.compile(rf">\s*\S*{re.escape(posixpath.basename(step.path))}")
    values = {"since": base.timestamp, "until": until, "session": step.session_id, "path": step.path}
    for event_id, timestamp, command in db.execute(_COMMANDS, values):
        if event_id != step.event_id and (redirected.search(command) or steps.may_change_files(command)):
            return [f"`{one_line(command, 60)}` at {local_time(timestamp)} [{event_id}] may have changed it."]
    return []


def _named(step: Step) -> str:
    return f"the {'command' if step.by_shell else step.action} at {local_time(step.timestamp)} [{step.event_id}]"


def _sentence(step: Step) -> str:
    return "T" + _named(step)[1:]
