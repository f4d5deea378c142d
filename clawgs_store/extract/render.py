"""A `clawgs.v2` document from the views. They draw every conclusion; this only applies the caller's limits."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec

from clawgs_store.db.connection import Store
from clawgs_store.extract.types import (
    Action,
    ActionCue,
    CommitSignal,
    ExtractOptions,
    ExtractOutput,
    Snapshot,
    Source,
    Stats,
)

RAW_EVENTS = 20
_FLAGS = CommitSignal.__struct_fields__


def render(db: Store, transcript_id: int, source: Source, options: ExtractOptions) -> ExtractOutput:
    """Call this inside `db.reading()`."""

    def select(view: str, rest: str = "", *values: object) -> sqlite3.Cursor:
        return db.execute(f"SELECT * FROM {view} WHERE transcript_id = ? {rest}", (transcript_id, *values))

    row = select("uncut_snapshots").fetchone()
    recent = select("uncut_actions", "ORDER BY action_id DESC LIMIT ?", min(options.max_actions, 2**62))
    current = db.execute("SELECT * FROM actions WHERE id = ?", (row["current_action_id"],)).fetchone()
    signal = select("commit_signals").fetchone()
    snapshot = Snapshot(
        user_task=_cut(row["user_task"], options.max_task_chars),
        current_tool=current and _action(current, options),
        token_count=row["token_count"],
        awaiting_user_input=bool(row["awaiting_user_input"]),
        awaiting_user_text=_cut(row["awaiting_user_text"], options.max_task_chars),
        recent_actions=[_action(action, options) for action in recent][::-1],
        commit_signal=signal and CommitSignal(**{flag: bool(signal[flag]) for flag in _FLAGS}),
        action_cues=[_cue(cue) for cue in select("action_cues", "ORDER BY ordinal")],
    )
    return ExtractOutput(
        schema_version="clawgs.v2",
        source=source,
        snapshot=snapshot,
        stats=Stats(**{name: row[name] for name in Stats.__struct_fields__}),
        generated_at=datetime.now(UTC).isoformat(),
        raw_events=list(islice(_last_records(db, row), RAW_EVENTS))[::-1] if options.include_raw else None,
    )


def _cut(text: str | None, length: int) -> str | None:
    return text and text[:length]


def _action(row: sqlite3.Row, options: ExtractOptions) -> Action:
    detail = row["detail"] if row["is_file_name"] else _cut(row["detail"], options.max_detail_chars)
    return Action(tool=row["tool"], detail=detail, kind=row["kind"], ts=row["ts"])


def _cue(row: sqlite3.Row) -> ActionCue:
    return msgspec.convert({**row, "evidence": json.loads(row["evidence"])}, ActionCue)


def _last_records(db: Store, row: sqlite3.Row) -> Iterator[dict[str, Any]]:
    """The transcript's objects, the last first, with their keys sorted."""
    from clawgs_store.agents import AGENTS
    from clawgs_store.archive import chunks as archive
    from clawgs_store.utils import jsonl

    for index, line in enumerate(archive.lines_backwards(db, row["file_id"], row["bytes_read"])):
        try:
            values = [jsonl.load(line)]
        except jsonl.Malformed:
            values = []
            for _, record in jsonl.salvage(line, AGENTS[row["tool"]].recognizes if index else None):
                with suppress(jsonl.Malformed):
                    values.append(jsonl.load(record))
        for value in reversed(values):
            if isinstance(value, dict):
                with suppress(RecursionError):
                    yield msgspec.to_builtins(value, order="sorted")
