"""The sessions behind a commit or a pull request."""

import json
import os
import re
import sqlite3
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import product
from typing import Any, NamedTuple

from clawgs_store.errors import ClawgsError
from clawgs_store.reports.authorship import commits, edits, steps, story
from clawgs_store.reports.authorship.attribution import ENOUGH_HERE, Attribution, Strength
from clawgs_store.reports.authorship.commits import SAME_COMMIT, Call
from clawgs_store.reports.authorship.context import Context
from clawgs_store.reports.authorship.edits import Checkout
from clawgs_store.reports.authorship.matching import bare
from clawgs_store.reports.listing import family
from clawgs_store.reports.session_ids import short_id
from clawgs_store.system.git import Commit, FileDiff, GitError, Repository
from clawgs_store.utils.times import local_time, shifted

# A longer number is taken for a hash.
_NUMBER = re.compile(r"(?:#|(?=\d{1,6}\Z))([1-9]\d{0,8})")
_ADDRESS = re.compile(r"(\S+\.\S+/(?:pulls?|pull-requests|merge_requests)/(\d{1,9}))(?:[/?#]\S*)?")
_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
# Making the commit counts as much as this share of its lines, since a session may commit what another wrote.
COMMITTER_SHARE = 0.25
# An edit may be left uncommitted for this long. An older one has probably gone into another commit, and been copied.
UNCOMMITTED_FOR = timedelta(hours=24)
# Older edits, later ones and those to other files count only where together they explain this share of a change.
CONVINCING_SHARE = 0.25
# Text from elsewhere is looked for in this many files of a change, the largest first, and by this many lines of each.
MOST_FILES_TRACED, LINES_TRACED = 12, 4


class Why(NamedTuple):
    subject: str  # What was asked about, in words.
    lines: int  # Added and removed, but for blank ones.
    sessions: list[dict[str, Any]]
    notes: list[str]


@dataclass
class _Part:
    """What one session, with its subagents, did toward the change."""

    lines: Counter[Call] = field(default_factory=Counter)
    calls: dict[Call, str] = field(default_factory=dict)  # Other evidence, such as the call that made the commit.
    edits: list[Call] = field(default_factory=list)  # Those that led to a commit whose lines can no longer be read.
    new_lines: int = 0  # Of `lines`, those that the change did not merely move or reformat.
    is_recent: bool = False  # One of those is a strong match with an edit from shortly before the change.


def why(db: sqlite3.Connection, target: str, folder: str) -> Why:
    """List the sessions behind a revision, a range, a hash that is gone, or a pull request, the likeliest first."""
    inquiry = _Inquiry(db, os.path.abspath(folder))
    if address := _ADDRESS.fullmatch(target):
        subject = inquiry.pull_request(int(address[2]), commits.repository_of(address[1]))
    elif number := _NUMBER.fullmatch(target):
        subject = inquiry.pull_request(int(number[1]), None)
        if not inquiry.parts and not inquiry.lines and _HASH.fullmatch(target):
            with suppress(ClawgsError):
                subject = inquiry.revision(target)
    else:
        subject = inquiry.revision(target)
    return Why(subject, inquiry.lines, inquiry.rows(), list(dict.fromkeys(inquiry.notes)))


class _Inquiry:
    """Gathers the evidence for each session."""

    def __init__(self, db: sqlite3.Connection, folder: str) -> None:
        self.db, self.context = db, Context(db)
        self.parts: dict[str, _Part] = {}
        self.lines = 0
        self.telling = self.explained = 0  # The lines that can tell who made the change, and those of them that do.
        self.notes: list[str] = []
        self.counted: set[str] = set()
        self.checkout: Checkout | None = None
        try:
            self.checkout = Checkout(Repository(folder))
        except GitError as error:
            # The store alone can answer for a hash or a pull request.
            self.no_checkout = error

    def revision(self, target: str) -> str:
        """Gather the evidence for what git calls a revision or a range, and word what it is."""
        is_hash = _HASH.fullmatch(target)
        if self.checkout and (commit := self.checkout.repository.commit(target)):
            self._add_change(self.checkout, commit, commit.parents[0] if len(commit.parents) > 1 else None)
            return f"{commit.sha[:8]} {commit.subject}"
        stored = commits.with_hash(self.db, target.lower()) if is_hash else []
        if len({row["sha"][:7] for row in stored}) > 1:
            raise ClawgsError(f"several commits start with {target}. Give more of the hash.")
        if stored:
            self._add_stored_commit(stored[0])
            return f"{stored[0]['sha'][:8]} {stored[0]['subject']}"
        if not self.checkout:
            raise self.no_checkout
        ends = [self.checkout.repository.commit(end or "HEAD") for end in re.split(r"\.{2,3}", target, maxsplit=1)]
        if len(ends) == 2 and ends[0] and ends[1]:
            self._add_change(self.checkout, ends[1], ends[0].sha)
        elif not is_hash or len(target) < 7:
            raise ClawgsError(f"{target!r} is not a revision of this repository, a commit's hash or a pull request.")
        return target

    def pull_request(self, number: int, address: str | None) -> str:
        """Gather the evidence for a pull request of the repository at `address`, or else of this one."""
        stored = commits.pull_requests(self.db, number)
        if address:
            places = [address]
            if self.checkout and not self.checkout.holds(None, address):
                self.checkout = None
        elif self.checkout:
            places = [place for place in stored if self.checkout.holds(None, place)]
            places = [place for place in places if place in self.checkout.remotes] or places
        elif not stored:
            raise self.no_checkout
        elif len(places := list(stored)) > 1:
            raise ClawgsError(f"{' and '.join(places)} each have a pull request {number}. Give its address.")
        openings = [row for place in places for row in stored.get(place, [])]
        for row in openings:
            self._add_call(Call.of(row), "pull request")
        merge = self.checkout and self.checkout.repository.merge_of(number)
        if self.checkout and merge:
            self._add_change(self.checkout, merge, merge.parents[0] if len(merge.parents) > 1 else None)
        for row in commits.of_pull_request(self.db, Call.of(openings[0])) if openings else ():
            if merge:
                self._add_call(Call.of(row), "commit on its branch")
            else:
                self._add_stored_commit(row, "commit on its branch")
        return str(openings[0]["url"]) if openings else f"Pull request {number}"

    def _add_stored_commit(self, row: sqlite3.Row, evidence: str = "commit hash") -> None:
        """Count a commit that a session made, by its own lines or those of the commit that a rebase made of it."""
        call = Call.of(row)
        self._add_call(call, evidence)
        if checkout := self.checkout:
            own = checkout.repository.commit(row["sha"])
            for commit in [own] if own else checkout.repository.mentioning(row["subject"]):
                if own or call in dict(commits.that_made(self.db, checkout, commit)):
                    self._add_change(checkout, commit, None)
                    return
        self._part(call).edits += story.edits_before(self.db, call)
        self.notes.append("The lines of a commit that is not in this repository are not counted.")

    def _add_change(self, checkout: Checkout, tip: Commit, base: str | None) -> None:
        """Count the lines of a commit, or of all that it has gained since it parted from `base`."""
        if tip.sha in self.counted:
            return
        self.counted.add(tip.sha)
        members = checkout.repository.between(base, tip.sha) if base else [tip]
        since = shifted(min(commit.authored_at for commit in (tip, *members)), -UNCOMMITTED_FOR)
        for commit in members:
            for call, evidence in commits.that_made(self.db, checkout, commit):
                self._add_call(call, evidence)
        diffs = sorted(checkout.repository.diff(tip.sha, base), key=lambda diff: -len(diff.changed("+")))
        self._add_lines(checkout, tip, diffs, since)
        if not self._listed():
            self._infer(checkout, tip, diffs[:MOST_FILES_TRACED])

    def _add_lines(self, checkout: Checkout, commit: Commit, diffs: list[FileDiff], since: str) -> None:
        added, removed = ({key for diff in diffs for key in bare(diff.changed(sign))} for sign in "+-")
        moved, until = added & removed, shifted(commit.authored_at, SAME_COMMIT)
        for (place, diff), sign in product(enumerate(diffs), "+-"):
            side = [line for line in diff.lines if line[0] in (sign, " ")]
            changed = {index: commit for index, line in enumerate(side) if line[0] == sign and line[1:].strip()}
            if not changed:
                continue
            # Two people who each rewrite a line remove the same text, so a removal tells only where nothing was added.
            is_telling = sign == "+" or not "".join(diff.changed("+")).strip()
            self.lines += len(changed)
            self.telling += len(changed) * is_telling
            attribution = Attribution(checkout, {diff.path, diff.old_path}, [line[1:] for line in side], changed, sign)
            for index, claim in attribution.search(self.db, sign == "+" and place < MOST_FILES_TRACED).items():
                call = Call(claim.timestamp, claim.event_id, claim.session_id)
                part = self._part(call)
                part.lines[call] += 1
                # Whoever wrote a line had no part in moving it, but whoever removed it had.
                if sign == "-" or attribution.text.keys[index] not in moved:
                    part.new_lines += 1
                    self.explained += is_telling
                    if is_telling and claim.strength == Strength.LONG_OR_WHOLE:
                        part.is_recent |= since <= claim.timestamp <= until

    def _infer(self, checkout: Checkout, commit: Commit, diffs: list[FileDiff]) -> None:
        """Add the sessions that held a commit's text beforehand, which is all the trace that a generator leaves."""
        said, at = ("assistant_message", "tool_use"), commit.authored_at
        is_reused = self.db.execute("SELECT 1 FROM call_commits WHERE subject = ?", (commit.subject,)).fetchone()
        subject = [commit.subject] if len(commit.subject.split()) > 3 and not is_reused else []
        for evidence, texts, types, within in (
            ("inferred: it worded the subject", [subject], said, UNCOMMITTED_FOR),
            ("inferred: it saw the lines", list(map(_telling_lines, diffs)), (*said, "tool_result"), SAME_COMMIT),
        ):
            for call in commits.that_held(self.db, checkout, texts, types, shifted(at, -within), at):
                if self._could_write(call.session_id, at):
                    self._add_call(call, evidence)
        if not self._listed():
            self._note_nearby_work(checkout, commit, [diff.path for diff in diffs])

    def _could_write(self, session_id: str, until: str) -> bool:
        """Tell whether a session had changed any file. If not, it only reviewed someone else's work."""
        rows = self.db.execute(
            """SELECT c.command FROM json_each(?) CROSS JOIN transcripts AS t ON t.session_id = value
            CROSS JOIN calls AS c ON c.id BETWEEN t.first_id AND t.last_id CROSS JOIN entries AS e ON e.id = c.id
            WHERE c.kind IN ('edit', 'shell') AND c.outcome != 'rejected' AND e.timestamp <= ?""",
            (json.dumps(family(self.db, self.context.head(session_id)["session_id"])), until),
        )
        return any(not command or steps.may_change_files(command) for (command,) in rows.fetchall())

    def _note_nearby_work(self, checkout: Checkout, commit: Commit, paths: list[str]) -> None:
        """Point to the last edit of the same files. That is a lead and no evidence, so its session gets no row."""
        since, endings = shifted(commit.authored_at, -UNCOMMITTED_FOR), tuple(f"/{path}" for path in paths)
        found = edits.naming(self.db, paths, commit.authored_at)
        for edit in sorted(found, key=lambda edit: edit.timestamp, reverse=True):
            is_near = since <= edit.timestamp and checkout.holds(edit.project, edit.repository)
            if is_near and any(change.path.endswith(endings) for change in edit.changes()):
                session = short_id(self.db, self.context.head(edit.session_id)["session_id"])
                when = f"{local_time(edit.timestamp)} [{edit.event_id}]"
                self.notes.append(f"Session {session} changed other lines of the same files at {when}.")
                return

    def _add_call(self, call: Call, evidence: str) -> None:
        self._part(call).calls.setdefault(call, evidence)

    def _part(self, call: Call) -> _Part:
        return self.parts.setdefault(self.context.head(call.session_id)["session_id"], _Part())

    def _listed(self) -> list[_Part]:
        """List the sessions whose matches are no chance."""
        is_explained = self.explained >= max(CONVINCING_SHARE * self.telling, 1)
        parts = self.parts.values()
        return [part for part in parts if part.calls or part.is_recent or (is_explained and part.new_lines)]

    def rows(self) -> list[dict[str, Any]]:
        def likelihood(part: _Part) -> float:
            return part.new_lines / max(self.lines, 1) + COMMITTER_SHARE * bool(part.calls)

        return [self._row(part) for part in sorted(self._listed(), key=likelihood, reverse=True)]

    def _row(self, part: _Part) -> dict[str, Any]:
        main = part.lines.most_common(1)[0][0] if part.lines else min(part.calls)
        # What led to a commit says more than "commit this".
        start = min(part.edits) if part.edits and not part.lines else main
        calls = sorted({*part.lines, *part.calls, *part.edits})
        return {
            **self.context.describe(start.session_id, start.event_id, start.timestamp),
            "event_id": main.event_id,
            "timestamp": main.timestamp,
            "lines": part.lines.total(),
            "share": round(part.lines.total() / self.lines, 3) if self.lines else None,
            "evidence": ", ".join(dict.fromkeys([*(["edits"] if part.lines else []), *part.calls.values()])),
            **story.tell(self.context, calls, part.calls.get(calls[-1], "").startswith("commit")),
        }


def _telling_lines(diff: FileDiff) -> list[str]:
    """Choose a few long lines that a file did not hold before, in any form."""
    old = b"\n".join(bare([line[1:] for line in diff.lines if line[0] != "+"]))
    added = sorted(set(diff.changed("+")), key=lambda line: (-len(line), line))[: LINES_TRACED * 8]
    pairs = zip(added, bare(added), strict=True)
    return [line for line, key in pairs if len(key) >= ENOUGH_HERE and key not in old][:LINES_TRACED]
