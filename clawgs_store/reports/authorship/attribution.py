"""Deciding which edit wrote each line of a file."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from clawgs_store.reports.authorship import edits
from clawgs_store.reports.authorship.changes import Change
from clawgs_store.reports.authorship.edits import Checkout, Edit
from clawgs_store.reports.authorship.matching import Run, Text, bare
from clawgs_store.system.git import Commit
from clawgs_store.utils.times import shifted

# The weight of a run that is no accident: about one line in the file itself, and about three anywhere else.
ENOUGH_HERE, ENOUGH_ELSEWHERE = 20, 80
# That of a hunk that is found whole, context and all, such as `retries = 3`.
ENOUGH_IF_WHOLE = 4
# That of a piece of a line, as `sed` or a small replacement writes.
ENOUGH_FOR_A_PART = 12
# Two machines' clocks may differ by this much.
CLOCK_SKEW = timedelta(minutes=2)
# Lines that the file's own edits do not explain are looked up by their words: one of every few, up to a limit.
LINES_PER_LOOKUP, MOST_LOOKUPS = 8, 24


class Strength(IntEnum):
    """How well an edit's text matches a line and its neighbours."""

    PART_OF_LINE = 0
    IN_OTHER_FILE = 1
    SHORT = 2
    LONG_OR_WHOLE = 3


class Claim(NamedTuple):
    """An edit that wrote a line. Of two claims to a line, the greater holds."""

    strength: Strength
    is_before_authoring: bool
    timestamp: str
    event_id: int
    session_id: str
    evidence: str
    path: str


class Attribution:
    """The claims to some lines of one file.

    `paths` are the names that the file has had in the repository. `commits` has the index of each line that is asked
    about, with the commit that holds it, if any: an edit that came after that commit did not write the line.
    """

    def __init__(
        self,
        checkout: Checkout | None,
        paths: Iterable[str],
        lines: list[str],
        commits: Mapping[int, Commit | None],
        sign: str = "+",
    ) -> None:
        self.checkout, self.paths, self.commits, self.sign = checkout, set(paths), commits, sign
        self.text = Text(lines)
        self.claims: dict[int, Claim] = {}
        self._endings = tuple(f"/{path}" for path in self.paths)
        self._folders = tuple(f"{folder}/" for folder in checkout.folders) if checkout else ()
        self._latest = max(map(_deadline, set(commits.values())), default="")
        self._seen: set[int] = set()
        self._clones: set[str | None] = set()

    def search(self, db: sqlite3.Connection, elsewhere: bool = True) -> dict[int, Claim]:
        """Weigh the file's own edits, and then, for what is left, edits to other files."""
        self._weigh(edits.naming(db, self.paths, self._latest))
        if elsewhere and self.checkout and (phrases := self._phrases()):
            self._weigh(edits.quoting(db, self.checkout, phrases, self._latest))
        return self.claims

    def _weigh(self, found: list[Edit]) -> None:
        placed: list[tuple[Edit, Change, list[Run]]] = []
        for edit in found:
            if edit.event_id in self._seen:
                continue
            self._seen.add(edit.event_id)
            is_foreign = self.checkout and self.checkout.excludes(edit.project, edit.repository)
            for change in edit.changes():
                # A session of another repository may still have reached into this one.
                if is_foreign and not change.path.startswith(self._folders):
                    continue
                if self._has_path(change) or (self.checkout and self._is_ours(edit, change)):
                    runs = list(self.text.runs(change, self.sign))
                    placed.append((edit, change, runs))
                    # A clone may have any name, but a long run at the same path gives it away.
                    if self._has_path(change) and any(run.weight >= ENOUGH_ELSEWHERE for run in runs):
                        self._clones.add(edit.project)
        for edit, change, runs in placed:
            has_path = self._has_path(change)
            is_here = has_path and self._is_ours(edit, change)
            for run in runs:
                self._weigh_run(edit, change, run, is_here, has_path)
            for part in _parts(change, self.sign) if is_here else ():
                indexes = [index for index in self.text.holding(part) if self.text.keys[index] != part]
                self._claim(indexes, edit, change, Strength.PART_OF_LINE, "part of the line")

    def _has_path(self, change: Change) -> bool:
        return f"/{change.path}".endswith(self._endings)

    def _is_ours(self, edit: Edit, change: Change) -> bool:
        if not self.checkout or edit.project in self._clones or change.path.startswith(self._folders):
            return True
        return self.checkout.holds(edit.project, edit.repository)

    def _weigh_run(self, edit: Edit, change: Change, run: Run, is_here: bool, has_path: bool) -> None:
        evidence = "shell command" if edit.kind == "shell" else "edit"
        if run.weight >= ENOUGH_ELSEWHERE and has_path:
            self._claim(run.added, edit, change, Strength.LONG_OR_WHOLE, evidence)
        elif run.weight >= ENOUGH_ELSEWHERE:
            self._claim(run.added, edit, change, Strength.IN_OTHER_FILE, "moved")
        elif is_here and run.weight >= (ENOUGH_IF_WHOLE if run.is_whole else ENOUGH_HERE):
            self._claim(run.added, edit, change, Strength.LONG_OR_WHOLE if run.is_whole else Strength.SHORT, evidence)

    def _claim(self, indexes: list[int], edit: Edit, change: Change, strength: Strength, evidence: str) -> None:
        for index in indexes:
            if index in self.commits and edit.timestamp <= _deadline(commit := self.commits[index]):
                is_before = commit is None or edit.timestamp[:19] <= commit.authored_at[:19]
                claim = Claim(
                    strength, is_before, edit.timestamp, edit.event_id, edit.session_id, evidence, change.path
                )
                self.claims[index] = max(claim, self.claims.get(index, claim))

    def _phrases(self) -> list[str]:
        """Choose the most telling of the lines that have no claim, and take some words of each."""
        best: dict[int, int] = {}
        weights = self.text.weights
        for index in self.commits.keys() - self.claims.keys():
            if weights[index] >= max(ENOUGH_HERE, weights[best.get(index // LINES_PER_LOOKUP, index)]):
                best[index // LINES_PER_LOOKUP] = index
        chosen = sorted(best.values())
        spread = chosen[:: len(chosen) // MOST_LOOKUPS + 1]
        return [edits.phrase_of(self.text.lines[index]) for index in spread]


def _parts(change: Change, sign: str) -> Iterator[bytes]:
    """Yield the texts that a change may have put inside lines: those at the ends of a hunk with no line numbers."""
    for hunk in change.hunks:
        if change.is_whole_file or hunk.start(sign) is not None:
            continue
        new = hunk.side(sign)
        ends = (new[:1] if hunk.lines[0][0] != " " else []) + (new[-1:] if hunk.lines[-1][0] != " " else [])
        old = b"".join(bare(hunk.side("-" if sign == "+" else "+")))
        yield from {part for part in bare(ends) if len(part) >= ENOUGH_FOR_A_PART and part not in old}


@lru_cache(maxsize=1024)
def _deadline(commit: Commit | None) -> str:
    """Get the latest time at which a commit's lines can have been written. A rebase or a squash moves it on."""
    if commit is None:
        return "9999"
    return shifted(max(commit.authored_at, commit.committed_at), CLOCK_SKEW)
