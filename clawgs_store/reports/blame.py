"""The conversation behind each line of a file."""

import os
import sqlite3
from itertools import groupby
from typing import Any, NamedTuple

from clawgs_store.errors import BadValue, ClawgsError
from clawgs_store.reports.authorship.attribution import Attribution
from clawgs_store.reports.authorship.commits import that_made
from clawgs_store.reports.authorship.context import Context
from clawgs_store.reports.authorship.edits import Checkout
from clawgs_store.system.git import Repository
from clawgs_store.utils.text import counted

LARGEST_FILE = 10_000_000
_UNKNOWN = dict.fromkeys(
    ("session_id", "subagent_id", "agent", "title", "event_id", "timestamp"),
) | dict.fromkeys(("prompt", "prompt_event_id", "earlier_prompt", "reason"))


class Blame(NamedTuple):
    path: str  # From the top of the repository.
    lines: list[str]  # All of the file's.
    runs: list[dict[str, Any]]


def blame(db: sqlite3.Connection, file: str, start: int | None = None, end: int | None = None) -> Blame:
    """Divide a file's lines, or those from `start` to `end`, into runs that one edit wrote."""
    lines = read_lines(file)
    repository = Repository(os.path.dirname(os.path.realpath(file)))
    path = repository.relative(file)
    first, last = 1 if start is None else start, len(lines) if end is None else min(end, len(lines))
    if (start, end) != (None, None) and not 1 <= first <= last:
        raise BadValue(
            f"{file} has {counted(len(lines), 'line')}, so there are none from {first} to {end or 'its end'}."
        )
    if not lines:
        return Blame(path, lines, [])
    origins = repository.origins(path, first, last)
    commits = {index: origins[index + 1].commit if index + 1 in origins else None for index in range(first - 1, last)}
    paths = {path, *(origin.path for origin in origins.values())}
    return Blame(path, lines, _runs(db, Attribution(Checkout(repository), paths, lines, commits)))


def blame_text(db: sqlite3.Connection, path: str, text: str) -> Blame:
    """Divide a text into runs by the edits to one stored path, with no repository to ask."""
    lines = _lines_of(text)
    attribution = Attribution(None, [path.lstrip("/")], lines, dict.fromkeys(range(len(lines))))
    return Blame(path, lines, _runs(db, attribution))


def read_lines(file: str) -> list[str]:
    """Read a text file's lines as git counts them."""
    if not os.path.isfile(file):
        raise ClawgsError(f"{file} is not a file." if os.path.exists(file) else f"{file} does not exist.")
    with open(file, "rb") as stream:
        data = stream.read(LARGEST_FILE + 1)
    if b"\0" in data:
        raise ClawgsError(f"{file} is a binary file, so it has no lines.")
    if len(data) > LARGEST_FILE:
        raise ClawgsError(f"{file} is over {LARGEST_FILE // 10**6} MB, which is the most that can be blamed.")
    return _lines_of(data.decode("utf-8-sig", errors="replace"))


def _lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _runs(db: sqlite3.Connection, attribution: Attribution) -> list[dict[str, Any]]:
    context, checkout, commits = Context(db), attribution.checkout, attribution.commits
    claims = attribution.search(db)
    made = {each: next(that_made(db, checkout, each), None) for each in set(commits.values()) if each and checkout}

    def source(index: int) -> tuple[object, ...]:
        claim = claims.get(index)
        return (claim and claim.event_id, claim and claim.evidence, commits[index])

    described: dict[int, dict[str, Any]] = {}
    runs = []
    for _, group in groupby(commits, source):
        indexes = list(group)
        claim, commit = claims.get(indexes[0]), commits[indexes[0]]
        if claim and claim.event_id not in described:
            described[claim.event_id] = context.describe(claim.session_id, claim.event_id, claim.timestamp)
        making = made[commit] if commit else None
        runs.append(
            {
                "start_line": indexes[0] + 1,
                "end_line": indexes[-1] + 1,
                **(described[claim.event_id] if claim else _UNKNOWN),
                "evidence": claim.evidence if claim else "unknown",
                "edited_path": claim.path if claim else None,
                "commit": commit.sha if commit else None,
                "commit_session_id": making[0].session_id if making else None,
                "commit_event_id": making[0].event_id if making else None,
            }
        )
    return runs
