"""The base of every reader: it numbers facts, pairs calls with results, and keeps the state to go on later.

Claude Code and Codex use it directly, since their snapshots must match upstream's. Others use `ConversationReader`.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from clawgs_store import facts
from clawgs_store.agents import commits, edits, limits, shell
from clawgs_store.agents.base import SourceFile
from clawgs_store.agents.tools import Use
from clawgs_store.agents.wording import is_rfc3339, is_wrapper, says_nothing, title_from_prompt
from clawgs_store.facts import About, Call, CallKind, Check, EventType, Facts, Outcome, Phase, Signal, Subtype, Tokens
from clawgs_store.utils import times
from clawgs_store.utils.event_ids import INJECTED, OUTPUT, SAID, WEIGHT_BITS, WORKED
from clawgs_store.utils.paths import absolute, with_home
from clawgs_store.utils.text import as_title

Count = Annotated[int, Meta(ge=0)]

# Calls that never get a result are forgotten, oldest first, beyond this many.
MAX_OPEN_CALLS = 512
MAX_OPEN_EDITS = 32
MAX_UNNAMED_COMMITS = 16
# How many prompts back a rewind is recognized. Long sessions have a few hundred.
LONGEST_REWIND = 10_000
LARGEST_SQL_INTEGER = 2**63 - 1

_WEIGHTS: dict[EventType | Subtype | None, int] = {
    "user_message": SAID,
    "assistant_message": SAID,
    "command": SAID,
    "answer": SAID,
    "rejection": SAID,
    "thinking": WORKED,
    "tool_use": WORKED,
    "brief": WORKED,
    "tool_result": OUTPUT,
    "error": OUTPUT,
    "system": INJECTED,
}


class Timed(Struct, gc=False):
    """The fields in which a record may give its time."""

    timestamp: str | float | None = None
    created_at: str | float | None = None
    time: str | float | None = None
    ts: str | float | None = None


class State(Struct, omit_defaults=True):
    """What a reader carries from one read of a file to the next. Keep it small: it is saved with every append."""

    about: About
    events: int = 0
    responses: int = 0
    actions: int = 0
    last_event: int | None = None
    timestamp: str | None = None
    # The latest time of an event that has no id, and how many such events there have been since.
    anonymous_time: str = ""
    anonymous_events: int = 0
    cwd: str | None = None
    waiting: bool = False
    phase: Phase | None = None
    open_calls: dict[str, Call] = {}
    open_edits: dict[int, str] = {}  # The texts of edits that are only quoted so far, by number.
    unnamed_commits: dict[str, facts.Commit] = {}  # Quiet commits by their subjects, until a log gives their hashes.


RecordT = TypeVar("RecordT")
StateT = TypeVar("StateT", bound=State)


class Reader(Generic[RecordT, StateT]):
    """Turns one file's records into facts. The facts must not depend on where the reads were cut."""

    record_type: type[RecordT]
    state_type: type[StateT]

    def __init__(self, source: SourceFile, saved: bytes | None) -> None:
        self.source = source
        self.state = (
            msgspec.msgpack.decode(saved, type=self.state_type) if saved else self.state_type(self.first_about())
        )
        self.about = self.state.about
        self.facts = Facts(self.about)
        self.others: dict[str, Facts] = {}
        self.unknown: Counter[str] = Counter()
        self.folders: dict[str, str] = {}  # From a side file: the cwd of the transcripts in each `About.folder`.
        # These describe the record being read. `read` may set the last three.
        self.position = self.part = 0
        self.record_id: str | None = None
        self.names_other = False
        self.clocks: Sequence[Timed] = ()

    def first_about(self) -> About:
        """Return what the path alone says of the session."""
        return About(self.source.session_id)

    def read(self, record: RecordT) -> None:
        """State the facts of one record."""
        raise NotImplementedError

    def feed(self, record: RecordT, position: int) -> None:
        """Read the next record. Positions rise from one record to the next."""
        self.position, self.part = position, 0
        self.read(record)

    def take(self) -> tuple[dict[str, Facts], Counter[str], bytes]:
        """Hand over the new facts by session ('' is the file's own), the unknown record types, and the state."""
        sessions, unknown = self.others, self.unknown
        if self.source.session_id:
            sessions[""] = msgspec.structs.replace(self.facts, about=msgspec.structs.replace(self.about))
        self.facts, self.others, self.unknown = Facts(self.about), {}, Counter()
        return sessions, unknown, msgspec.msgpack.encode(self.state)

    def facts_of(self, session_id: str) -> Facts:
        """Return the facts of one session in a file that many share."""
        return self.others.get(session_id) or self.others.setdefault(session_id, Facts(About(session_id)))

    def count_unknown(self, record_type: str | None) -> None:
        self.unknown[(record_type or "(no type)")[:80]] += 1

    def at(self, *clocks: Timed) -> None:
        """Take the record's time from the first of these that has one. With none, the last time stands."""
        self.clocks = clocks
        for clock in clocks:
            if moment := times.normalized(clock.timestamp or clock.created_at or clock.time or clock.ts):
                self.state.timestamp = moment
                return

    def set_title(self, title: str | None, rank: int, about: About | None = None) -> None:
        """Offer a title. The last given or generated one wins, and failing those the first made from a prompt."""
        about = about or self.about
        held = about.title_rank
        if title and (held is None or rank < held or rank == held < facts.PROMPT_TITLE):
            about.title, about.title_rank = as_title(title), rank

    # Events

    def event(self, type: EventType, text: str, subtype: Subtype | None = None, call: int | None = None) -> int:
        """State an event of the current record, and return its number."""
        state, about = self.state, self.about
        weight = INJECTED if about.kind == "review" else _WEIGHTS.get(subtype, _WEIGHTS[type])
        state.events += 1
        number = state.last_event = state.events << WEIGHT_BITS | weight
        moment = state.timestamp
        self.part += 1
        uid = f"{self.record_id}/{self.part}" if self.record_id else self.anonymous_uid()
        call = number if type == "tool_use" else call
        self.facts.events.append(
            facts.Event(number, self.position, type, subtype, moment, call, uid, self.names_other, text)
        )
        about.kind = about.kind or "main"
        if moment and moment > (about.last_activity_at or ""):
            about.last_activity_at = moment
        if subtype == "error" and limits.is_hit(text):
            self.limit(None, limits.window_of(text), 100, limits.reset_of(text, moment))
        return number

    def anonymous_uid(self) -> str:
        """Name an event whose record has no id by its time, which an edit of an earlier line does not change."""
        state = self.state
        # Only a later time restarts the count, so a clock that steps back cannot repeat a name.
        if state.timestamp and state.timestamp > state.anonymous_time:
            state.anonymous_time, state.anonymous_events = state.timestamp, 0
        state.anonymous_events += 1
        return f"{state.anonymous_time}/{state.anonymous_events}"

    def revise(self, event: int, text: str) -> None:
        """Replace the text of an earlier event."""
        events = self.facts.events
        # One that has not been handed over yet is then stored only once.
        index = (event >> WEIGHT_BITS) - (events[0].number >> WEIGHT_BITS) if events else -1
        if 0 <= index < len(events) and events[index].number == event:
            events[index].text = text
        else:
            self.facts.revised[event] = text

    def prompt_event(self, text: str, subtype: Subtype | None = None, *, is_aside: bool = False) -> None:
        """State something that a person typed as a prompt. An aside came in the middle of a turn."""
        self.event("user_message", text, subtype)
        is_weak = is_aside or says_nothing(text)
        self.set_title(title_from_prompt(text), facts.COMMAND_TITLE if is_weak else facts.PROMPT_TITLE)

    def brief_event(self, text: str) -> None:
        """State the task that another agent gave this one."""
        self.event("system", text, "brief")
        self.set_title(title_from_prompt(text), facts.PROMPT_TITLE)

    def command(self, text: str) -> None:
        """State a slash or shell command that a person typed."""
        self.event("command", text)
        self.set_title(text, facts.COMMAND_TITLE)

    def response(
        self,
        key: str,
        model: str | None,
        tokens: Tokens,
        event: int | None,
        service: str = "",
        total: int | None = None,
    ) -> None:
        """State the usage of a response. Statements with one key are one response.

        A `total` counts only where the tokens are not told apart. It is then taken as input, and has no price.
        """
        if total and not (tokens.input or tokens.cache_read or tokens.cache_write or tokens.output):
            tokens, service = Tokens(total), "total only"
        state = self.state
        state.responses += 1
        self.facts.responses.append(
            facts.Response(
                state.responses,
                event,
                key,
                self.position,
                self.names_other,
                state.timestamp,
                model,
                self.about.git_branch,
                tokens,
                service,
            )
        )

    def limit(
        self, name: str | None, minutes: int | None, used_percent: float, resets_at: str | None, plan: str | None = None
    ) -> None:
        """State a change in the use of a subscription's limit."""
        when = self.position, self.state.last_event, self.state.timestamp
        self.facts.limits.append(facts.Limit(*when, name, minutes, used_percent, resets_at, plan))

    def rewind(self, target: int) -> None:
        """State that the records from the position `target` up to this one were withdrawn."""
        self.facts.rewinds.append(facts.Rewind(self.position, target))

    def pull_request(self, url: str) -> None:
        state = self.state
        self.facts.pull_requests.append(facts.PullRequest(url, self.position, state.timestamp, state.last_event))

    # Calls

    def call_event(
        self,
        call_id: str | None,
        tool_name: str,
        kind: CallKind,
        text: str,
        command: str | None = None,
        paths: Sequence[str] = (),
        parent_call_id: str | None = None,
        directory: str | None = None,
    ) -> Call:
        """Start a call. `agents/edits.py` writes the text of an edit."""
        state = self.state
        number = self.event("tool_use", text)
        resolved = list(map(self.absolute, paths))
        call = Call(number, self.position, state.timestamp, call_id, tool_name, kind, command, resolved, parent_call_id)
        if kind == "shell" and (directory or state.cwd != self.about.cwd):
            call.directory = self._directory(directory or state.cwd, state.cwd)
        self.facts.calls[number] = call
        if call_id:
            remember(state.open_calls, call_id, call, MAX_OPEN_CALLS)
        return call

    def use_event(self, call_id: str | None, tool_name: str, use: Use) -> Call:
        """Start a call that a table of tools has explained."""
        call = self.call_event(call_id, tool_name, use.kind, use.text, use.command, use.paths, None, use.directory)
        if use.is_quoted:
            remember(self.state.open_edits, call.number, use.text, MAX_OPEN_EDITS)
        return call

    def result_event(self, call_id: str | None, text: str, subtype: Subtype | None = None) -> Call | None:
        """State a result, and return the call that it answers. `end_call` says how the call ended."""
        call = self.state.open_calls.pop(call_id or "", None)
        number = self.event("tool_result", text, subtype, call.number if call else None)
        if call:
            call.result = number
            self.facts.calls[call.number] = call
        return call

    def end_call(self, call: Call, outcome: Outcome, output: str, *, is_evidence: bool = True, diff: str = "") -> None:
        """State how a call ended.

        `is_evidence` is false if that says nothing about the snapshot's commit signal. `diff` is the unified diff that
        the agent recorded of an edit.
        """
        call.outcome = outcome
        call.duration_ms = times.milliseconds_between(call.timestamp, self.state.timestamp)
        self.facts.calls[call.number] = call
        if call.kind == "edit":
            quoted = self.state.open_edits.pop(call.number, None)
            if quoted and (text := edits.finished_text(quoted, diff)) != quoted:
                self.revise(call.number, text)
            if is_evidence:
                self.edit_check(call, outcome == "ok")
        elif call.command:
            self._end_command(call, call.command, output, is_evidence)
        elif outcome == "ok" and call.tool_name.endswith("create_pull_request"):
            self._find_pull_requests(output)
        call.is_error |= call.outcome == "failed"

    def edit_check(self, call: Call, passed: bool) -> None:
        self.facts.checks.append(Check("edit", call.position, call.position, int(passed)))

    def _end_command(self, call: Call, command: str, output: str, is_evidence: bool) -> None:
        if call.outcome == "failed" and shell.found_nothing(command, output):
            call.outcome = "ok"
        if is_evidence and call.outcome in ("ok", "failed"):
            for kind in shell.meaning(command).checks:
                self.facts.checks.append(Check(kind, self.position, call.position, int(call.outcome == "ok")))
        if call.outcome != "rejected":
            self.read_output(call, output, is_evidence)

    def read_output(self, call: Call, output: str, is_evidence: bool = True) -> None:
        """State the commits, the branch and the pull requests in a command's output, which may be only a part."""
        command, unnamed = call.command or "", self.state.unnamed_commits
        meaning = shell.meaning(command)
        made = commits.printed(command, output)
        if not (made or unnamed or meaning.git or meaning.opens_pull_request):
            return
        if meaning.git and not made and not call.has_commits and call.outcome in ("ok", "unknown"):
            made = commits.quiet(meaning.git, command, output)
        for sha, subject, written_directory, branch in made:
            commit = facts.Commit(call.number, sha, subject, self._directory(written_directory, call.directory))
            unnamed.pop(subject, None)
            if sha:
                self.facts.commits.append(commit)
                self._set_branch(branch, commit.directory)
            else:
                remember(unnamed, subject, commit, MAX_UNNAMED_COMMITS)
        call.has_commits |= any(commit.sha for commit in made)
        if unnamed and commits.shows_log(command):
            for subject, sha in commits.logged(output).items():
                if named := unnamed.pop(subject, None):
                    self.facts.commits.append(msgspec.structs.replace(named, sha=sha))
                    call.has_commits |= named.call == call.number
        if call.has_commits and is_evidence and any(git.verb == "commit" for git in meaning.git):
            # Git's word stands, whatever became of the rest of the command.
            self.facts.checks.append(Check("commit", self.position, call.position, 1))
        if meaning.git and (switched := commits.switched_branch(meaning.git, output, call.outcome == "ok")):
            self._set_branch(switched[0], self._directory(switched[1], call.directory))
        if meaning.opens_pull_request:
            self._find_pull_requests(output)

    def _find_pull_requests(self, output: str) -> None:
        for url in commits.pull_requests(output):
            self.pull_request(url)

    def _set_branch(self, branch: str | None, directory: str | None) -> None:
        if branch and not directory:
            self.about.git_branch = branch

    def _directory(self, written: str | None, start: str | None) -> str | None:
        """Resolve a directory that a command named. Return None for the session's own."""
        own = self.about.cwd
        directory = with_home(written, own) if written else start
        if directory and written and not directory.startswith(("$", "~")):
            directory = absolute(directory, start or own).rstrip("/") or "/"
        return None if directory in (own, ".") else directory

    def absolute(self, path: str) -> str:
        return absolute(path, self.state.cwd)

    # The snapshot

    def action(self, tool: str, kind: str, detail: str | None, *, is_file_name: bool = False) -> None:
        """Add to the snapshot's recent actions."""
        self.state.actions += 1
        if is_file_name and detail:
            detail = detail.rpartition("/")[2]
        action = facts.Action(self.state.actions, tool, kind, self._written_time(), int(is_file_name), detail)
        self.facts.actions.append(action)

    def revise_action(self, number: int, detail: str) -> None:
        self.facts.revised_actions[number] = detail

    def _written_time(self) -> str | None:
        """Return the record's time as it was written, if that is RFC 3339."""
        for clock in self.clocks:
            for value in (clock.timestamp, clock.created_at, clock.time, clock.ts):
                if isinstance(value, str) and (value == self.state.timestamp or is_rfc3339(value)):
                    return value
        return None

    def set_task(self, text: str) -> None:
        self.facts.signals["task"] = Signal(text=text)

    def set_context(self, tokens: int) -> None:
        self.facts.signals["context"] = Signal(min(tokens, LARGEST_SQL_INTEGER))

    def set_waiting(self, text: str | None, phase: Phase = "done") -> None:
        """Show the agent as waiting for the person, after saying this."""
        self.state.waiting = True
        self.facts.signals["waiting"] = Signal(1, text=text if text and not is_wrapper(text) else None)
        self.set_phase(phase)

    def clear_waiting(self, phase: Phase | None = "working") -> None:
        """Show the agent as no longer waiting. With None, the phase stays."""
        if self.state.waiting:
            self.state.waiting = False
            self.facts.signals["waiting"] = Signal(0)
        if phase:
            self.set_phase(phase)

    def set_phase(self, phase: Phase) -> None:
        if phase != self.state.phase:
            self.state.phase = phase
            self.facts.signals["phase"] = Signal(timestamp=self.state.timestamp, text=phase)


def remember(recent: dict[Any, Any], key: Any, value: Any, limit: int) -> None:
    """Add to a dictionary that keeps only its newest `limit` keys."""
    recent[key] = value
    if len(recent) > limit:
        del recent[next(iter(recent))]
