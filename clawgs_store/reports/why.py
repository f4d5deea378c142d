"""The sessions behind a commit or a pull request."""

import os
import re
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clawgs_store.errors import ClawgsError
from clawgs_store.reports.authorship import story
from clawgs_store.reports.authorship.attribution import Attribution, Claim
from clawgs_store.reports.authorship.context import Context, calls_that_made, commits_with_hash
from clawgs_store.reports.authorship.edits import Checkout
from clawgs_store.reports.authorship.story import Call
from clawgs_store.system.git import Commit, FileDiff, GitError, Repository

_PULL_REQUEST = re.compile(r"#?(\d{1,6})|(?:https?://)?(\S+\.\S+/(?:pull|pulls|pull-requests|merge_requests)/(\d+))\S*")
_HASH = re.compile(r"[0-9a-f]{4,64}")
# Making the commit counts as much as this share of its lines, since a session may commit what another wrote.
COMMITTER_SHARE = 0.25
# Text that was moved here is looked for in this many files of a commit, the most changed first.
MOST_FILES_TRACED = 20


class Why(NamedTuple):
    subject: str  # What was asked about, in words.
    lines: int  # Added and removed, but for blank ones.
    sessions: list[dict[str, Any]]
    notes: list[str]


@dataclass
class _Part:
    """What one session, with its subagents, did toward the change."""

    lines: Counter[Call] = field(default_factory=Counter)
    calls: list[Call] = field(default_factory=list)  # Those that made the commit or named the pull request.
    evidence: list[str] = field(default_factory=list)


def why(db: sqlite3.Connection, target: str, folder: str) -> Why:
    """List the sessions behind a revision, a range, a hash that is gone, or a pull request, the likeliest first."""
    inquiry = _Inquiry(db, os.path.abspath(folder))
    pull_request = _PULL_REQUEST.fullmatch(target)
    subject = inquiry.pull_request(pull_request) if pull_request else inquiry.revision(target)
    return Why(subject, inquiry.lines, inquiry.rows(), [])


class _Inquiry:
    def __init__(self, db: sqlite3.Connection, folder: str) -> None:
        self.db, self.folder, self.context = db, folder, Context(db)
        self.parts: dict[str, _Part] = {}
        self.lines = 0

    def revision(self, target: str) -> str:
        stored = commits_with_hash(self.db, target.lower()) if _HASH.fullmatch(target.lower()) else []
        try:
            repository = Repository(self.folder)
        except GitError:
            if not stored:
                raise
            return self._lost_commit(stored)
        if commit := repository.commit(target):
            self._add_commit(repository, commit)
            return f"{commit.sha[:8]} {commit.subject}"
        if stored:
            return self._lost_commit(stored)
        ends = [repository.commit(end or "HEAD") for end in re.split(r"\.{2,3}", target, maxsplit=1)]
        if len(ends) == 2 and ends[0] and ends[1]:
            self._add_commit(repository, ends[1], ends[0].sha)
            return target
        if _HASH.fullmatch(target.lower()) and len(target) >= 7:
            return target
        raise ClawgsError(f"{target!r} is not a revision of this repository, a commit's hash or a pull request.")

    def pull_request(self, typed: re.Match[str]) -> str:
        return typed[0]

    def _lost_commit(self, stored: list[sqlite3.Row]) -> str:
        for row in stored:
            self._add_call(row, "commit hash")
        return f"{stored[0]['sha'][:8]} {stored[0]['subject']}"

    def _add_commit(self, repository: Repository, tip: Commit, base: str | None = None) -> None:
        """Count the lines of a commit, or of all since `base`. A merge stands for the commits that it brought in."""
        base = base or (tip.parents[0] if len(tip.parents) > 1 else None)
        for commit in repository.between(base, tip.sha) if base else [tip]:
            for row, evidence in calls_that_made(self.db, commit):
                self._add_call(row, evidence)
        checkout, diffs = Checkout(repository), repository.diff(tip.sha, base)
        removed = {line[1:].strip() for diff in diffs for line in diff.lines if line[0] == "-"}
        for place, diff in enumerate(sorted(diffs, key=lambda diff: -sum(line[0] == "+" for line in diff.lines))):
            for sign in "+-":
                self._add_lines(checkout, tip, diff, sign, removed, sign == "+" and place < MOST_FILES_TRACED)

    def _add_lines(
        self, checkout: Checkout, commit: Commit, diff: FileDiff, sign: str, removed: set[str], elsewhere: bool
    ) -> None:
        side = [line for line in diff.lines if line[0] in (sign, " ")]
        changed = {index: commit for index, line in enumerate(side) if line[0] == sign and line[1:].strip()}
        if not changed:
            return
        self.lines += len(changed)
        attribution = Attribution(checkout, {diff.path, diff.old_path}, [line[1:] for line in side], changed, sign)
        for index, claim in attribution.search(self.db, elsewhere).items():
            # Whoever once wrote a line had no part in moving it.
            if claim.evidence != "moved" or side[index][1:].strip() not in removed:
                self._add_claim(claim)

    def _add_claim(self, claim: Claim) -> None:
        part = self._part(claim.session_id, "lines")
        part.lines[Call(claim.timestamp, claim.event_id, claim.session_id)] += 1

    def _add_call(self, row: sqlite3.Row, evidence: str) -> None:
        call = Call(row["timestamp"] or "", row["event_id"], row["session_id"])
        if not any(call in part.calls for part in self.parts.values()):
            self._part(call.session_id, evidence).calls.append(call)

    def _part(self, session_id: str, evidence: str) -> _Part:
        part = self.parts.setdefault(self.context.head(session_id)["session_id"], _Part())
        if evidence not in part.evidence:
            part.evidence.append(evidence)
        return part

    def rows(self) -> list[dict[str, Any]]:
        def likelihood(part: _Part) -> float:
            return part.lines.total() / max(self.lines, 1) + COMMITTER_SHARE * bool(part.calls)

        return [self._row(part) for part in sorted(self.parts.values(), key=likelihood, reverse=True)]

    def _row(self, part: _Part) -> dict[str, Any]:
        main = part.lines.most_common(1)[0][0] if part.lines else part.calls[0]
        return {
            **self.context.describe(main.session_id, main.event_id, main.timestamp),
            "lines": part.lines.total(),
            "share": round(part.lines.total() / max(self.lines, 1), 3),
            "evidence": ", ".join(part.evidence),
            **story.tell(self.context, sorted({*part.lines, *part.calls})),
        }
