"""Lists of sessions, and what a person means by a project or a file."""

import json
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from clawgs_store.errors import BadValue
from clawgs_store.utils.text import project_names

if TYPE_CHECKING:
    from clawgs_store.ingest.projects import Place

Session = dict[str, Any]
# Those of `facts.EventType`, whose module is too slow for a search to load.
EVENT_TYPES = ("user_message", "assistant_message", "thinking", "tool_use", "tool_result", "command", "system")

# Each takes one parameter. Git prints a short hash, and the typed one may be longer or shorter.
_MADE_COMMIT = """s.session_id IN (
    SELECT session_id FROM (SELECT ? AS typed), commits WHERE instr(typed, sha) = 1 OR instr(sha, typed) = 1
)"""
_HAS_PULL_REQUEST = """s.session_id IN (
    SELECT session_id FROM (SELECT ? AS ending), pull_requests
    WHERE substr(url, -length(ending)) = ending COLLATE NOCASE
)"""
_WAS_ON_BRANCH = """s.session_id IN (
    SELECT session_id FROM (SELECT ? AS typed), transcripts AS t WHERE t.git_branch = typed
        OR EXISTS (SELECT 1 FROM usage_quarters WHERE transcript_id = t.id AND git_branch = typed AND responses)
)"""
COSTS_AT_ONCE = 500


class Narrowing(TypedDict, total=False):
    """The filters as a person types them. They mean what the commands' options of the same names do."""

    agent: str | Iterable[str]
    project: str | os.PathLike[str] | None
    since: str | date | None
    until: str | date | None
    session: str | None
    type: str | Iterable[str]
    tool: str | Iterable[str]
    commit: str | None
    pr: str | int | None
    branch: str | None
    host: str | None


class Filters(NamedTuple):
    """What narrows a list or a search. An empty field narrows nothing, and a field's values are alternatives."""

    agents: tuple[str, ...] = ()
    project: str | None = None  # As typed: see `projects_named`.
    since: str | None = None  # Stored timestamps, as `times.parse_when` gives them. `until` is exclusive.
    until: str | None = None
    session_id: str | None = None  # A whole id. Its subagents are included.
    types: tuple[str, ...] = ()  # Event types and tool names narrow a search only.
    tools: tuple[str, ...] = ()
    commit: str | None = None  # These choose whole sessions. A hash is whole or short.
    pr: str | None = None  # A number or an address.
    branch: str | None = None
    host: str | None = None


class Project(NamedTuple):
    path: str
    name: str  # With as many folders above it as tell it from the others.
    session_count: int


class Extent(NamedTuple):
    session_count: int
    first: str | None
    last: str | None


def extent(db: sqlite3.Connection) -> Extent:
    return Extent(*db.execute("SELECT count(*), min(started_at), max(last_activity_at) FROM sessions").fetchone())


def version(db: sqlite3.Connection) -> str:
    """Get a text that changes whenever a list of sessions would."""
    query = """SELECT count(*), total(julianday(last_activity_at) - 2460000), total(prompt_count), total(length(title))
        FROM sessions"""
    return " ".join(map(str, db.execute(query).fetchone()))


def agents(db: sqlite3.Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT DISTINCT agent FROM sessions")]


def has_several_hosts(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT (SELECT min(host) FROM sessions) != (SELECT max(host) FROM sessions)").fetchone()[0])


def projects(db: sqlite3.Connection) -> list[Project]:
    """List the projects, the latest first."""
    rows = db.execute(
        """SELECT project, count(*) FROM sessions AS s WHERE project > '' AND kind != 'review'
            AND NOT EXISTS (SELECT 1 FROM sessions WHERE session_id = s.parent_session_id)
        GROUP BY 1 ORDER BY max(last_activity_at) DESC"""
    ).fetchall()
    names = project_names([row[0] for row in rows])
    return [Project(path, names[path], count) for path, count in rows]


def projects_named(db: sqlite3.Connection, typed: str) -> list[str]:
    """List the values of `sessions.project` that `--project` means.

    A path such as `.` or `~/src/shop` means the repository that the folder or worktree belongs to. A name such as
    `shop` or `src/shop` means each project whose path ends that way, or failing that each with such a worktree.
    """
    places = db.execute("SELECT cwd, worktree, project FROM cwd_projects").fetchall()
    name = typed.encode(errors="replace").decode().rstrip("/") or typed
    if not name or "\0" in name:
        return []
    if not _is_path(name):
        for flags, column in product((re.NOFLAG, re.IGNORECASE), ("project", "worktree")):
            ending = re.compile(rf"(^|/){re.escape(name)}\Z", flags)
            if found := {row["project"] for row in places if ending.search(row[column] or "")}:
                return sorted(found)
        if not os.path.isdir(name):
            return []
    path = os.path.abspath(os.path.expanduser(name))
    for folder in (path, os.path.realpath(path)):
        place = _place_of(folder)
        for wanted in (folder, place.worktree, place.repository):
            if found := {row["project"] for row in places if wanted in tuple(row)}:
                return sorted(found)
    return []


def _is_path(typed: str) -> bool:
    return typed.split("/")[0] in ("", ".", "..") or typed.startswith("~")


def family(db: sqlite3.Connection, session_id: str) -> list[str]:
    """List a session, then its subagents and reviews at any depth."""
    rows = db.execute(
        """WITH RECURSIVE family (id) AS (
            SELECT ? UNION SELECT session_id FROM family JOIN sessions ON parent_session_id = family.id
        ) SELECT id FROM family""",
        (session_id,),
    )
    return [row[0] for row in rows]


def heads(db: sqlite3.Connection) -> dict[str, str]:
    """Map each subagent and review to the session that it is listed under, if its parent is in the store."""
    rows = db.execute(
        """WITH RECURSIVE under (id, head) AS (
            SELECT session_id, parent_session_id FROM sessions AS child
            WHERE parent_session_id > '' AND EXISTS (
                SELECT 1 FROM sessions AS s WHERE s.session_id = child.parent_session_id
                    AND NOT EXISTS (SELECT 1 FROM sessions WHERE session_id = s.parent_session_id)
            )
            UNION ALL
            SELECT session_id, head FROM under JOIN sessions ON parent_session_id = under.id
        ) SELECT id, head FROM under"""
    )
    return {row[0]: row[1] for row in rows}


def conditions(db: sqlite3.Connection, filters: Filters) -> tuple[str, list[str]]:
    """Build SQL that is true of the rows of `sessions AS s` that pass the filters, and its parameters."""
    tests = {}
    if filters.agents:
        tests["s.agent IN (SELECT value FROM json_each(?))"] = json.dumps(filters.agents)
    if filters.project:
        tests["s.project IN (SELECT value FROM json_each(?))"] = json.dumps(projects_named(db, filters.project))
    if filters.session_id:
        tests["s.session_id IN (SELECT value FROM json_each(?))"] = json.dumps(family(db, filters.session_id))
    if filters.since:
        tests["s.last_activity_at >= ?"] = filters.since
    if filters.until:
        tests["s.started_at < ?"] = filters.until
    if filters.commit is not None:
        tests[_MADE_COMMIT] = _commit_hash(filters.commit)
    if filters.pr is not None:
        tests[_HAS_PULL_REQUEST] = _pull_request_ending(filters.pr)
    if filters.branch is not None:
        tests[_WAS_ON_BRANCH] = filters.branch.encode(errors="replace").decode()
    if filters.host is not None:
        tests["s.host = ? COLLATE NOCASE"] = filters.host.encode(errors="replace").decode()
    return " AND ".join(tests) or "1", list(tests.values())


def _commit_hash(typed: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{4,64}", typed):
        raise BadValue(f"{typed!r} is not a commit's hash. `clawgs why` takes any revision.")
    return typed.lower()


def _pull_request_ending(typed: str) -> str:
    """Find how the stored address of a pull request ends, given its number or the address of any of its pages."""
    found = re.fullmatch(r"#?([0-9]+)|(?:https?://)?([!-~]+?/(?:pull[\w-]*|merge_requests)/[0-9]+)(?:[/?#].*)?", typed)
    if not found:
        raise BadValue(f"{typed!r} is not the number or the address of a pull request.")
    return f"/{found[1] or found[2]}"


def sessions_by_id(db: sqlite3.Connection, session_ids: Iterable[str]) -> dict[str, Session]:
    rows = db.execute(
        "SELECT * FROM sessions WHERE session_id IN (SELECT value FROM json_each(?))", (json.dumps(list(session_ids)),)
    )
    return {row["session_id"]: dict(row) for row in rows}


class Listing(NamedTuple):
    sessions: list[Session]
    total: int
    notes: Sequence[str] = ()


def list_sessions(
    db: sqlite3.Connection,
    filters: Filters | None = None,
    *,
    file: str | None = None,
    fold: bool = True,
    limit: int | None = None,
    offset: int = 0,
) -> Listing:
    """List rows of `sessions`, the latest first, each with what `_totals` adds.

    With `fold`, a subagent or a review counts toward its parent and has no row, and a review whose parent is absent is
    left out. With `file`, only sessions that changed it are listed, with `edit_count`, `last_edit_at`,
    `last_edit_event_id` and `edited_paths`, in the order of their last edits.
    """
    found = _listed(db, filters or Filters(), file, fold)
    shown = list(found)[offset:][:limit]
    sessions = sessions_by_id(db, shown)
    totals = _totals(db, shown, fold)
    return Listing([sessions[id] | totals[id] | found[id] for id in shown], len(found))


def project_counts(db: sqlite3.Connection, filters: Filters, file: str | None = None) -> Counter[str]:
    """Count the sessions that each project would list under the other filters, the latest project first.

    A subagent lists its parent in the project where it worked itself.
    """
    filters = filters._replace(project=None)
    head_of, passing = heads(db), _passing(db, filters, fold=True)
    ids = passing if file is None else {edit["session_id"] for edit in edits_of(db, file, filters)}
    listed = {(head_of.get(id, id), project): project for id, project in passing.items() if project and id in ids}
    return Counter(listed.values())


def _passing(db: sqlite3.Connection, filters: Filters, fold: bool) -> dict[str, str | None]:
    """Map the sessions that pass the filters to their projects, the latest first."""
    where, values = conditions(db, filters)
    query = f"""SELECT session_id, project FROM sessions AS s WHERE {where} AND (NOT ? OR kind != 'review')
        ORDER BY last_activity_at DESC, session_id"""
    return dict(db.execute(query, [*values, fold]))


def _listed(db: sqlite3.Connection, filters: Filters, file: str | None, fold: bool) -> dict[str, Session]:
    head_of, passing = heads(db) if fold else {}, _passing(db, filters, fold)
    if file is None:
        return {head_of.get(id, id): {} for id in passing}
    found: dict[str, Session] = {}
    for edit in edits_of(db, file, filters):
        if edit["session_id"] in passing:
            _count_edit(found, head_of.get(edit["session_id"], edit["session_id"]), edit)
    return found


def _count_edit(found: dict[str, Session], session_id: str, edit: sqlite3.Row) -> None:
    latest = {"last_edit_at": edit["timestamp"], "last_edit_event_id": edit["event_id"]}
    edits = found.setdefault(session_id, {"edit_count": 0, **latest, "edited_paths": []})
    edits["edit_count"] += 1
    if edit["file_path"] not in edits["edited_paths"]:
        edits["edited_paths"].append(edit["file_path"])


def _totals(db: sqlite3.Connection, session_ids: list[str], fold: bool) -> dict[str, Session]:
    """Count each session's subagents and reviews, and sum its cost, which with `fold` includes theirs."""
    totals: dict[str, Session] = {
        id: {"subagent_count": 0, "review_count": 0, "cost_usd": None, "unpriced_models": []} for id in session_ids
    }
    below = db.execute(
        """WITH RECURSIVE below (head, id, kind) AS (
            SELECT value, value, NULL FROM json_each(?)
            UNION SELECT head, session_id, s.kind FROM below JOIN sessions AS s ON parent_session_id = below.id
        ) SELECT * FROM below WHERE id != head""",
        (json.dumps(session_ids),),
    )
    payers = {id: id for id in session_ids}
    for head, id, kind in below:
        totals[head]["review_count" if kind == "review" else "subagent_count"] += 1
        if fold:
            payers[id] = head
    for id, model, usd in _costs(db, list(payers)):
        total = totals[payers[id]]
        if usd is not None:
            total["cost_usd"] = round((total["cost_usd"] or 0) + usd, 9)
        elif model not in total["unpriced_models"]:
            total["unpriced_models"].append(model)
    return totals


def _costs(db: sqlite3.Connection, session_ids: list[str]) -> Iterator[sqlite3.Row]:
    # SQLite takes a list of parameters into each half of the view, but not a subquery.
    for start in range(0, len(session_ids), COSTS_AT_ONCE):
        ids = session_ids[start : start + COSTS_AT_ONCE]
        query = f"""SELECT session_id, model, sum(cost_usd) FROM usage_totals
            WHERE session_id IN ({", ".join("?" * len(ids))}) GROUP BY 1, 2"""
        yield from db.execute(query, ids)


def edits_of(db: sqlite3.Connection, typed: str, filters: Filters) -> list[sqlite3.Row]:
    """List the rows of `file_edits` for a file in any worktree of its repository, the latest first.

    `cart.py` and `src/cart.py` mean each file whose path ends that way. `./cart.py` and a whole path mean one file.
    """
    typed = typed.encode(errors="replace").decode()
    values: dict[str, Any] = {"since": filters.since, "until": filters.until}
    if _is_path(typed):
        path = os.path.abspath(os.path.expanduser(typed))
        values.update(ending="/" + os.path.basename(path), path=path, same=json.dumps(_in_main_checkout(db, path)))
        test = "f.file_path = :path OR s.project || '/' || f.relative_path IN (SELECT value FROM json_each(:same))"
    else:
        values["ending"], test = "/" + os.path.normpath(typed), "1"
    return db.execute(
        f"""SELECT f.* FROM file_edits AS f JOIN sessions AS s USING (session_id)
        WHERE f.event_id IN (SELECT call FROM call_edits WHERE substr('/' || file_path, -length(:ending)) = :ending)
            AND substr('/' || f.file_path, -length(:ending)) = :ending AND ({test})
            AND (:since IS NULL OR f.timestamp >= :since) AND (:until IS NULL OR f.timestamp < :until)
        ORDER BY f.timestamp DESC, f.event_id DESC""",
        values,
    ).fetchall()


def _in_main_checkout(db: sqlite3.Connection, path: str) -> list[str]:
    """List the path, and where the same file is in its repository's main checkout."""
    real = os.path.realpath(path)
    here = _place_of(os.path.dirname(real))
    checkouts = [*db.execute("SELECT worktree, project FROM cwd_projects"), (here.worktree, here.repository)]
    return [path, real] + [
        project + spelling.removeprefix(worktree)
        for spelling in (path, real)
        for worktree, project in checkouts
        if project and spelling.startswith(worktree + "/")
    ]


def _place_of(folder: str) -> "Place":
    from clawgs_store.ingest.projects import place_of  # Only a typed path needs it, and `status --line` must be quick.

    return place_of(folder)
