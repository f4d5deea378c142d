"""The stored reads and changes of one file, in order."""

import os
import posixpath
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.reads import Reading
from clawgs_store.agents.shell_syntax import runs
from clawgs_store.errors import ClawgsError
from clawgs_store.reports.authorship import edits
from clawgs_store.reports.authorship.changes import Change
from clawgs_store.reports.authorship.edits import Checkout, absolute
from clawgs_store.reports.functions import source_record
from clawgs_store.system.git import GitError, Repository
from clawgs_store.utils import jsonl

# A command that prints one file, or its first lines, and nothing else.
_PRINTS_FILE = re.compile(r"""(?:cat|sed -n ['"]?1,(\d{1,9})p['"]?) (['"]?)([^\s;&|<>$*'"]+)\2""")
# Any other program may change any file, as formatters, generators and `git checkout` do.
_CHANGES_NO_FILE = re.compile(
    r"""(?:
        cat|cd|chmod|cut|date|diff|du|echo|file|grep|head|jq|ls|mkdir|nl|printf|pwd|rg|sleep|sort|stat|tail|tr|tree|true
        | uniq | wc | which | sed\ -n | find(?!.*\ -(?:delete|exec)) | gh(?!\ pr\ (?:checkout|merge)|\ repo)
        | git(?:\ -C\ \S+|\ --no-pager)*
            \ (?:add|blame|branch|commit|diff|fetch|grep|log|ls-\w+|merge-base|push|remote|rev-\w+|show|status|tag)
        | (?:go|cargo|npm|pnpm|yarn|make|just|mise)(?:\ run)?\ (?:test|vet|build)\S* | pytest | unittest | mypy
    )(?:\ |$)""",
    re.VERBOSE,
)
_READS = f"""
SELECT c.id, s.session_id, coalesce(e.timestamp, s.started_at, '') AS timestamp, c.file_path, c.command,
    s.cwd, s.project, s.repository
FROM calls AS c CROSS JOIN counted_entries AS e ON e.id = c.id CROSS JOIN sessions AS s ON s.session_id = e.session_id
WHERE c.outcome = 'ok' AND c.result_id IS NOT NULL AND c.id IN ({edits.NAMED} UNION ALL {edits.MATCHING})
    AND (c.kind = 'read' OR c.command GLOB 'cat *' OR c.command GLOB 'sed -n *')"""


class Step(NamedTuple):
    """A call that read or changed a file."""

    timestamp: str
    event_id: int
    session_id: str
    path: str
    project: str | None
    repository: str | None
    by_shell: bool
    change: Change | None = None  # None for a read.

    @property
    def action(self) -> str:
        """Tell 'read', 'write', 'edit', 'move' or 'delete'."""
        if not self.change:
            return "read"
        if self.change.is_deleted:
            return "delete"
        return "move" if self.change.moved_from else "write" if self.change.is_whole_file else "edit"


def may_change_files(command: str) -> bool:
    return not all(_CHANGES_NO_FILE.match(run.line) for run in runs(command))


def by_path(db: sqlite3.Connection, name: str) -> dict[str, list[Step]]:
    """Get the steps of each file with this name, in any folder."""
    found: dict[str, list[Step]] = {}
    for step in sorted([*_reads(db, name), *_changes(db, name)], key=lambda step: step[:2]):
        if posixpath.basename(step.path) == name:
            found.setdefault(step.path, []).append(step)
    return found


def copies(db: sqlite3.Connection, typed: str, named: dict[str, list[Step]] | None = None) -> list[list[Step]]:
    """List the steps of the file that a person means, and then of its copies in other clones and worktrees.

    The file and its folder may be gone. Outside a repository, a relative path may be the end of a stored one.
    `named` is the result of `by_path`, if the caller has it.
    """
    typed = typed.encode(errors="replace").decode()
    if "\0" in typed:
        return []
    given = os.path.abspath(os.path.expanduser(typed))
    found = dict(named or by_path(db, posixpath.basename(absolute(typed, None))))
    spellings = dict.fromkeys((absolute(typed, None), given, os.path.realpath(given)))
    own = [found.pop(path) for path in spellings if path in found]
    others = sorted(found.values(), key=lambda steps: steps[-1][:2], reverse=True)
    with suppress(GitError):
        checkout = Checkout(Repository(os.path.dirname(os.path.realpath(given))))
        relative = checkout.repository.relative(given)
        return own + [steps for steps in others if any(_is_copy(db, checkout, relative, step) for step in steps[-3:])]
    if own or os.path.isabs(typed):
        return own
    others = [steps for steps in others if steps[0].path.endswith("/" + absolute(typed, None))]
    if len({steps[-1].repository or steps[-1].project for steps in others}) > 1:
        paths = ", ".join(steps[0].path for steps in others[:3])
        raise ClawgsError(f"{typed} is in several projects. Give its whole path, such as {paths}.")
    return others


def _is_copy(db: sqlite3.Connection, checkout: Checkout, relative: str, step: Step) -> bool:
    if not step.path.endswith(f"/{relative}") or not checkout.holds(step.project, step.repository):
        return False
    # `docs/README.md` also ends in `README.md`, so what is left must be the top of a checkout.
    query = "SELECT 1 FROM sessions WHERE session_id = ? AND ? IN (worktree, project)"
    return bool(db.execute(query, (step.session_id, step.path.removesuffix(f"/{relative}"))).fetchone())


def _changes(db: sqlite3.Connection, name: str) -> Iterator[Step]:
    for edit in edits.naming(db, [name]):
        call = edit.timestamp, edit.event_id, edit.session_id
        place = edit.project, edit.repository, edit.kind == "shell"
        changes = list(edit.changes())
        if not any((path or "").endswith(name) for change in changes for path in (change.path, change.moved_from)):
            # An edit in a format that we cannot read is left out, as what a command wrote is.
            for (path,) in db.execute("SELECT file_path FROM call_edits WHERE call = ?", (edit.event_id,)).fetchall():
                yield Step(*call, path, edit.project, edit.repository, True, Change(path, []))
        for change in changes:
            yield Step(*call, change.path, *place, change)
            if change.moved_from:
                yield Step(*call, change.moved_from, *place, Change(change.moved_from, [], is_deleted=True))


def _reads(db: sqlite3.Connection, name: str) -> Iterator[Step]:
    for row in db.execute(_READS, edits.by_path([name])).fetchall():
        printed = _PRINTS_FILE.fullmatch(row["command"] or "")
        if path := printed[3] if printed else row["file_path"]:
            place = absolute(path, row["cwd"]), row["project"], row["repository"]
            yield Step(row["timestamp"], row["id"], row["session_id"], *place, by_shell=bool(printed))


def reading_of(db: sqlite3.Connection, step: Step) -> Reading | None:
    """Get the lines that a read showed, or that an edit found, if their place in the file is known."""
    if step.change and (step.change.is_whole_file or step.change.is_deleted):
        return None
    call = db.execute(
        """SELECT (SELECT agent FROM sessions WHERE session_id = ?) AS agent, command, result_id, texts.text,
            (SELECT text FROM texts WHERE id = result_id) AS output
        FROM calls JOIN texts USING (id) WHERE id = ?""",
        (step.session_id, step.event_id),
    ).fetchone()
    if printed := _PRINTS_FILE.fullmatch(call["command"] or ""):
        lines = call["output"].removesuffix("\n").split("\n")
        return None if printed[1] and len(lines) >= int(printed[1]) else Reading(1, [*lines, ""], True, True)
    tool = AGENTS[call["agent"]].read_tool if call["agent"] in AGENTS else None
    if tool and not step.change:
        return tool.reading(call["text"], call["output"])
    if tool and tool.before_edit:
        text = jsonl.member(jsonl.embedded(source_record(db, call["result_id"])), *tool.before_edit)
        # An empty text may stand for one that was left out.
        return Reading(1, text.split("\n"), True) if text and isinstance(text, str) else None
    return None
