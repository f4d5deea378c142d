"""The messages of `clawgs.emit.v2`. Fields are in output order, and a reply leaves out one that holds its default."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Annotated, Any, Literal

import msgspec

from clawgs_store import __version__
from clawgs_store.agents import AGENTS
from clawgs_store.extract.types import ActionCue, Document, to_json
from clawgs_store.system.shipped import shipped_path

HELLO = {"type": "hello", "protocol": "clawgs.emit.v2", "engine_version": __version__}
LARGEST_COUNT = 2**64 - 1
BACKEND_NAMES = {"openrouter": "openrouter"} | {
    name + suffix: "grok" for name in ("grok", "claude", "codex") for suffix in ("", "_cli", "-cli")
}

MILLISECOND = 1_000_000
SECOND = 1000 * MILLISECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = -62_135_596_800 * SECOND, 253_402_300_800 * SECOND - 1  # The years 1 and 9999.
_RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d):([0-5]\d|60)(?:\.(\d+))?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)

Count = Annotated[int, msgspec.Meta(ge=0)]
SessionState = Literal["idle", "busy", "error", "attention", "exited"]
ThoughtState = Literal["active", "holding", "sleeping"]
ThoughtSource = Literal["carry_forward", "llm", "static_sleeping"]
RestState = Literal["active", "drowsy", "sleeping", "deep_sleep"]
CadenceTier = Literal["hot", "warm", "cold"]
ErrorCode = Literal["invalid_json", "unknown_message_type", "invalid_request", "invalid_config", "internal_error"]


class Instant(int):
    """A time in nanoseconds since 1970. Clients send nanoseconds and get them back, which `datetime` cannot hold."""


@lru_cache(maxsize=1024)
def parse_instant(text: str) -> Instant:
    match = _RFC_3339.fullmatch(text.upper())
    if not match:
        raise ValueError("Expected an RFC 3339 time with an offset")
    minute, second, fraction, offset = match.groups("")
    seconds = (datetime.fromisoformat(minute + offset) - _EPOCH) // timedelta(seconds=1) + int(second)
    return Instant(seconds * SECOND + int(fraction[:9].ljust(9, "0")))


def format_instant(instant: int) -> str:
    """Write a time in UTC, with the fewest of 0, 3, 6 or 9 fraction digits that lose nothing."""
    seconds, nanoseconds = divmod(min(max(instant, _EARLIEST), _LATEST), SECOND)
    fraction = f".{nanoseconds:09}".removesuffix("000").removesuffix("000").removesuffix(".000")
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", f"{fraction}Z")


def elapsed_ms(start: int, end: int) -> int:
    return max(0, end - start) // MILLISECOND


def _check_counts(*counts: int) -> None:
    # msgspec cannot state a bound above 2**63.
    if max(counts) > LARGEST_COUNT:
        raise ValueError(f"Expected `int` <= {LARGEST_COUNT}")


class Config(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    enabled: bool
    model: str
    backend: str = ""
    cadence_hot_ms: Count
    cadence_warm_ms: Count
    cadence_cold_ms: Count
    agent_prompt: str | None = None
    terminal_prompt: str | None = None

    def __post_init__(self) -> None:
        _check_counts(self.cadence_hot_ms, self.cadence_warm_ms, self.cadence_cold_ms)
        self.model, self.backend = self.model.strip(), self.backend.strip().lower()
        self.agent_prompt = self.agent_prompt and self.agent_prompt.strip()
        self.terminal_prompt = self.terminal_prompt and self.terminal_prompt.strip()

    def broken_rule(self) -> str | None:
        """Describe the first limit that the config breaks, in words that start with the key's name."""
        if len(self.model) > 200:
            return "model must be at most 200 characters"
        if self.backend and self.backend not in BACKEND_NAMES:
            return "backend must be openrouter, grok or empty"
        lowest = 5000
        for key, highest in (("cadence_hot_ms", 300_000), ("cadence_warm_ms", 600_000), ("cadence_cold_ms", 1_800_000)):
            if not lowest <= getattr(self, key) <= highest:
                return f"{key} must be from {lowest} to {highest}"
            lowest = getattr(self, key)
        for key in ("agent_prompt", "terminal_prompt"):
            if len(getattr(self, key) or "") > 4000:
                return f"{key} must be at most 4000 characters"
        return None


def default_config() -> Config:
    return Config(enabled=True, model="", cadence_hot_ms=15_000, cadence_warm_ms=45_000, cadence_cold_ms=120_000)


class Session(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    session_id: str
    state: SessionState
    exited: bool
    tool: str | None = None
    cwd: str
    replay_text: str
    thought: str | None = None
    thought_state: ThoughtState = "holding"
    thought_source: ThoughtSource = "carry_forward"
    objective_fingerprint: str | None = None
    thought_updated_at: Instant | None = None
    token_count: Count
    context_limit: Count
    last_activity_at: Instant
    rest_state: RestState = "active"
    commit_candidate: bool = False
    action_cues: list[ActionCue] = []

    def __post_init__(self) -> None:
        _check_counts(self.token_count, self.context_limit)

    @property
    def gone(self) -> bool:
        return self.exited or self.state == "exited"

    @property
    def agent(self) -> str | None:
        return agent_named(self.tool or "")


def agent_named(tool: str) -> str | None:
    """Return the agent that a command or a display name such as `Claude Code` stands for."""
    name = tool.lower()
    # A name as short as `pi` is part of too many others.
    return next((agent for agent in AGENTS if agent == name or (len(agent) > 2 and agent in name)), None)


class Request(msgspec.Struct, forbid_unknown_fields=True):
    type: Literal["sync"]
    id: str
    now: Instant
    config: Config
    sessions: list[Session]


class Error(Document, kw_only=True, tag="error"):
    id: str | None = None
    code: ErrorCode
    message: str


class Delta(Document, kw_only=True):
    session_id: str
    kind: Literal["started", "changed", "unchanged", "exited", "removed"]
    state: SessionState | None = None
    tool: str | None = None
    cwd: str | None = None
    changed_fields: list[str] = []
    transcript_ambiguous: bool = False


class Timing(Document, kw_only=True):
    run_started_at: Instant
    run_finished_at: Instant | None = None
    run_elapsed_ms: int
    idle_elapsed_ms: int


class Cadence(Document, kw_only=True):
    cadence_tier: CadenceTier
    cadence_ms: int
    next_llm_eligible_at: Instant
    context_source: Literal["transcript", "terminal"]


class Update(Document, kw_only=True):
    session_id: str
    stream_instance_id: str
    emission_seq: int
    thought: str | None = None
    token_count: int
    context_limit: int
    thought_state: ThoughtState
    thought_source: ThoughtSource
    objective_changed: bool
    bubble_precedence: Literal["thought_first"]
    at: Instant
    objective_fingerprint: str | None = None
    rest_state: RestState
    commit_candidate: bool
    action_cues: list[ActionCue] = []
    timing: Timing
    cues: Cadence


class Metrics(Document, kw_only=True):
    sessions_seen: int
    llm_calls: int
    suppressed: int
    last_backend_error: str | None = None


class Result(Document, kw_only=True, tag="sync_result"):
    id: str
    stream_instance_id: str
    session_deltas: list[Delta] = []
    updates: list[Update]
    metrics: Metrics


class _Envelope(msgspec.Struct):
    type: str
    id: str | None = None


def _decode_instant(_type: type, value: Any) -> Instant:
    if not isinstance(value, str):
        raise TypeError("Expected a time as a string")
    return parse_instant(value)


_REQUEST = msgspec.json.Decoder(Request, dec_hook=_decode_instant)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def encode(message: object, pretty: bool = False) -> bytes:
    return to_json(message, pretty, format_instant).encode()


class Rejected(Exception):
    """A request cannot be answered. `reply` tells the client why."""

    def __init__(self, code: ErrorCode, message: str, id: str | None = None) -> None:
        self.reply = Error(id=id, code=code, message=message)


def decode_request(line: bytes) -> Request:
    """Parse and check a request, or raise `Rejected`."""
    try:
        request = _REQUEST.decode(line)
    except _UNREADABLE as error:
        raise _rejection(line, str(error)) from error
    if rule := request.config.broken_rule():
        raise Rejected("invalid_config", rule, request.id)
    for session in request.sessions:
        for index, cue in enumerate(session.action_cues):
            if cue.evidence != cue_evidence()[cue.kind]:
                message = f"session {session.session_id}: action_cues[{index}] has wrong evidence for {cue.kind}"
                raise Rejected("invalid_request", message, request.id)
    return request


def _rejection(line: bytes, fault: str) -> Rejected:
    try:
        envelope = msgspec.json.decode(line.decode(), type=_Envelope)
    except _UNREADABLE as error:
        return Rejected("invalid_json", str(error))
    if envelope.type != "sync":
        return Rejected("unknown_message_type", "The only type of request is sync", envelope.id)
    return Rejected("invalid_request", fault[:500], envelope.id)


@cache
def cue_evidence() -> dict[str, list[str]]:
    """Return the evidence that each kind of cue must carry, as the protocol's schema gives it."""
    with open(shipped_path("references/clawgs.emit.v2.schema.json"), "rb") as file:
        cues = [cue["properties"] for cue in msgspec.json.decode(file.read())["$defs"]["cue"]["oneOf"]]
    return {cue["kind"]["const"]: cue["evidence"]["const"] for cue in cues}
