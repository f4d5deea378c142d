"""The `clawgs.v2` document. Fields are in output order, and one that holds its default is left out."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, Self

import msgspec

from clawgs_store.agents import AGENTS
from clawgs_store.utils.text import printable_json

# `clawgs.v2` began with two tools. Every other agent is a member too, such as `AgentTool.Pi`.
_LATER_TOOLS = {name.title(): name for name in AGENTS if name not in ("claude", "codex")}


class _Name(StrEnum):
    def as_str(self) -> str:
        return self.value


class AgentTool(_Name):
    Claude = "claude"
    Codex = "codex"
    vars().update(_LATER_TOOLS)


class ToolSelection(_Name):
    Auto = "auto"
    Claude = "claude"
    Codex = "codex"
    vars().update(_LATER_TOOLS)


class ActionCueKind(_Name):
    AwaitingUser = "awaiting_user"
    CommitReady = "commit_ready"
    ValidationMissingAfterEdit = "validation_missing_after_edit"
    DirtyCheckMissing = "dirty_check_missing"


class ActionCueStatus(_Name):
    Active = "active"


class ActionCueSource(_Name):
    Transcript = "transcript"


class ActionCueConfidence(_Name):
    Deterministic = "deterministic"


_EVIDENCE = {
    ActionCueKind.AwaitingUser: ["awaiting_user_input"],
    ActionCueKind.CommitReady: [
        "edit_seen",
        "validation_succeeded",
        "dirty_tree_checked_after_latest_edit",
        "commit_not_seen_after_latest_edit",
    ],
    ActionCueKind.ValidationMissingAfterEdit: [
        "edit_seen",
        "fresh_validation_not_seen",
        "commit_not_seen_after_latest_edit",
    ],
    ActionCueKind.DirtyCheckMissing: [
        "edit_seen",
        "validation_succeeded",
        "dirty_tree_check_not_seen_after_latest_edit",
        "commit_not_seen_after_latest_edit",
    ],
}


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
    kind: ActionCueKind
    status: ActionCueStatus
    source: ActionCueSource
    confidence: ActionCueConfidence
    evidence: list[str]

    @staticmethod
    def expected_evidence(kind: ActionCueKind) -> list[str]:
        return list(_EVIDENCE[kind])

    def has_expected_evidence(self) -> bool:
        return self.evidence == _EVIDENCE[self.kind]

    def is_valid(self) -> bool:
        return self.has_expected_evidence()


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

    def finalize(self) -> None:
        self.candidate = self.edited and self.validated and self.dirty_checked and not self.commit_seen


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
    tool: AgentTool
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
    tool: AgentTool
    path: str
    discovered: bool
