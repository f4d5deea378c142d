"""What readers state and the store takes.

A `number` is a place in a file, counted by its reader. The store adds the transcript's id to make a row's id.
A `position` orders the records of a file. In a file of lines it is the byte offset.
"""

from typing import Literal

from msgspec import Struct

EventType = Literal["user_message", "assistant_message", "thinking", "tool_use", "tool_result", "command", "system"]
# An 'answer' or a 'rejection' is a tool result that the person typed. A 'brief' is a subagent's task.
# 'mail' came from outside the session's terminal, and a 'handoff' went from it to a crew's main session.
Subtype = Literal["answer", "rejection", "brief", "compaction", "error", "interruption", "mail", "handoff"]
CallKind = Literal["shell", "edit", "read", "question", "subagent", "other"]
Outcome = Literal["ok", "failed", "rejected", "interrupted", "unknown"]
CheckKind = Literal["edit", "validation", "dirty_check", "commit"]
# Where the turn stands: the model is at work, a call has no result yet, a question is open, or the turn is over.
Phase = Literal["working", "tool", "question", "done"]

# The store keeps at least this many of a transcript's last actions. A snapshot with more is read from the file.
ACTIONS_KEPT = 20

# The lowest rank wins. An aside, or a prompt that says nothing such as `1`, ranks as a command.
GIVEN_TITLE, GENERATED_TITLE, PROMPT_TITLE, COMMAND_TITLE = range(4)

# The `service` of a response that stands for many, of one whose input includes its cache writes, and of one whose
# counts are known to be too low. Each has a price only where that makes no difference, or if a person asks for one.
RUNNING_TOTAL, WRITES_AS_INPUT, INCOMPLETE = "running total", "cache writes as input", "incomplete"
# That of a commit which a script made. Like any that starts with `$`, it is not resolved.
UNKNOWN_DIRECTORY = "$?"


class About(Struct, omit_defaults=True):
    """What a file says of a session as a whole. None leaves the stored value alone."""

    session_id: str
    kind: Literal["main", "subagent", "review"] | None = None
    parent_session_id: str | None = None
    parent_call_id: str | None = None  # The call that started a subagent, which may be another subagent's.
    forked_from: str | None = None
    continued_from: str | None = None  # The session whose plan or work it carries on, with no copied history.
    cwd: str | None = None
    git_branch: str | None = None
    remote: str | None = None  # The URL of the repository, in any of git's spellings.
    title: str | None = None
    title_rank: int | None = None
    last_activity_at: str | None = None
    copied_until: int = 0
    # The records before this came from another agent's session. They count only if the store lacks the original.
    imported_until: int = 0
    continues_at: int | None = None
    # For a transcript that names no cwd: its folder in the root, for which a side file may name one.
    folder: str | None = None
    # A second record, which gives way to the session's own transcript. With 'prompts', the session id is made up, and
    # each prompt gives way to the same one in any transcript.
    fallback: Literal["session", "prompts"] | None = None


class Event(Struct, gc=False):
    number: int
    position: int
    type: EventType
    subtype: Subtype | None
    timestamp: str | None
    call: int | None
    uid: str
    names_other: bool
    text: str


class Call(Struct, omit_defaults=True):
    """A tool call. It is stated again when its outcome is known."""

    number: int
    position: int
    timestamp: str | None
    call_id: str | None
    tool_name: str
    kind: CallKind
    command: str | None = None
    paths: list[str] = []
    parent_call_id: str | None = None
    result: int | None = None
    outcome: Outcome = "unknown"
    is_error: bool = False
    duration_ms: int | None = None
    has_commits: bool = False  # An earlier part of its output named one.
    directory: str | None = None  # Where a command starts, if not in the session's own directory.


class Tokens(Struct, gc=False):
    input: int = 0  # not cached
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # a part of cache_write
    output: int = 0  # reasoning included
    web_searches: int = 0  # those that the model's maker charges for


class Response(Struct, gc=False):
    """Usage of one model response. Statements with one key are one response, with each count at its largest."""

    number: int
    event: int | None
    key: str
    position: int
    names_other: bool
    timestamp: str | None
    model: str | None
    git_branch: str | None
    tokens: Tokens
    # What changes its price: 'fast', 'priority', 'flex' or 'batch', then 'us'. Or 'total only', which has none.
    service: str = ""


class Limit(Struct, gc=False):
    """How much of a subscription's limit is used. At 100 it was hit."""

    position: int
    event: int | None
    timestamp: str | None
    name: str | None  # None for the agent's main limit.
    window_minutes: int | None
    used_percent: float
    resets_at: str | None
    plan: str | None


class Commit(Struct):
    call: int
    sha: str
    subject: str
    directory: str | None = None  # Where it was made, if not in the session's own directory.


class PullRequest(Struct):
    url: str
    position: int
    timestamp: str | None
    event: int | None


class ExternalOutput(Struct):
    """The whole text of an event is in this side file."""

    event: int
    file_name: str


class Rewind(Struct):
    """The records from `target` up to `position` were withdrawn."""

    position: int
    target: int


class Action(Struct, gc=False):
    number: int
    tool: str
    kind: str
    ts: str | None
    is_file_name: int
    detail: str | None


class Signal(Struct, gc=False):
    number: int | None = None
    timestamp: str | None = None
    text: str | None = None


class Check(Struct, gc=False):
    kind: CheckKind
    position: int
    started: int
    passed: int


class Facts(Struct):
    """What a stretch of one file says about one session."""

    about: About
    events: list[Event] = []
    revised: dict[int, str] = {}  # New texts for earlier events, by number.
    calls: dict[int, Call] = {}
    responses: list[Response] = []
    limits: list[Limit] = []
    commits: list[Commit] = []
    pull_requests: list[PullRequest] = []
    external_outputs: list[ExternalOutput] = []
    rewinds: list[Rewind] = []
    actions: list[Action] = []
    revised_actions: dict[int, str] = {}  # New details, by number.
    checks: list[Check] = []
    # 'commit' only has to be there: it gives the snapshot a commit signal before the first edit.
    signals: dict[Literal["task", "context", "waiting", "phase", "commit"], Signal] = {}
