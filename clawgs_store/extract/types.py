"""The `clawgs.v2` document. Fields are in output order, and one that holds its default is left out."""

from collections.abc import Callable
from typing import Any, Literal, Self

import msgspec

from clawgs_store.utils.text import printable_json


def to_json(value: object, pretty: bool = False, enc_hook: Callable[[Any], object] | None = None) -> str:
    """Encode a value as clawgs 0.3 does, but safe to show in a terminal."""
    compact = msgspec.json.encode(value, enc_hook=enc_hook).decode()
    return printable_json(msgspec.json.format(compact, indent=2) if pretty else compact)


class Document(msgspec.Struct, omit_defaults=True, kw_only=True):
    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return msgspec.json.decode(text, type=cls)

    def to_json(self, pretty: bool = False) -> str:
        return to_json(self, pretty)


class ActionCue(Document):
    kind: Literal["awaiting_user", "commit_ready", "validation_missing_after_edit", "dirty_check_missing"]
    status: Literal["active"]
    source: Literal["transcript"]
    confidence: Literal["deterministic"]
    evidence: list[str]


class Action(Document, kw_only=True):
    tool: str
    detail: str | None = None
    kind: str
    ts: str | None = None


class CommitSignal(Document):
    candidate: bool
    edited: bool
    validated: bool
    dirty_checked: bool
    commit_seen: bool


class Snapshot(Document, kw_only=True):
    user_task: str | None = None
    current_tool: Action | None = None
    token_count: int
    awaiting_user_input: bool = False
    awaiting_user_text: str | None = None
    # A lambda hides the default from `omit_defaults`: this list may be missing on load, but is always written.
    recent_actions: list[Action] = msgspec.field(default_factory=lambda: [])
    commit_signal: CommitSignal | None = None
    action_cues: list[ActionCue] = []


class Source(Document):
    tool: str
    path: str
    discovered: bool
    cwd: str


class Stats(Document):
    events_seen: int
    malformed_lines_skipped: int
    bytes_read: int


class ExtractOutput(Document):
    schema_version: str
    source: Source
    snapshot: Snapshot
    stats: Stats
    generated_at: str
    raw_events: list[dict[str, Any]] | None = None


class ExtractOptions(msgspec.Struct, frozen=True):
    max_actions: int = 10
    max_task_chars: int = 300
    max_detail_chars: int = 100
    include_raw: bool = False


class ResolvedInput(msgspec.Struct, frozen=True):
    tool: str
    path: str
    discovered: bool
