"""The tools. Each docstring is what the model is told of one, and is paid for in every session, so it is short."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from clawgs_store.errors import ClawgsError
from clawgs_store.history import History
from clawgs_store.live.board import refresh_or_warn
from clawgs_store.mcp import answers, reading
from clawgs_store.mcp.answers import TOKENS, line, listed
from clawgs_store.mcp.scope import CURRENT, Scope
from clawgs_store.system.git import Repository
from clawgs_store.utils.log import get_logger
from clawgs_store.utils.times import local_time

MOST_LISTED = 50
SQL_SECONDS = 10
# The search index holds pieces of the unmasked text, and a piece of a credential cannot be recognized.
_INDEX_INSIDES = re.compile(r"_fts_\w|names_fts|\b(?:snippet|highlight)\W*\(", re.IGNORECASE)
READ_ON = "`read` takes a session's id or an [event]."
warn = get_logger(__name__).warning


class Tools:
    def __init__(self, db_path: str | None, folder: str, all_projects: bool) -> None:
        self._db_path, self._folder, self._all_projects = db_path, folder, all_projects

    def search(self, query: str, session: str = "", since: str = "", limit: int = 5) -> str:
        """Search past coding-agent sessions: prompts, replies, commands and output. Use it to recall a decision, an
        error or a fix. Give a few distinctive words, or a "phrase". session="current" searches your own, including
        what compaction dropped. since: such as 7d or 2026-03-01."""
        with self._scope(is_masked=False, with_live=session == CURRENT) as scope:
            limit, session_id = _bounded(limit), scope.session_id(session) if session else None
            if scope.is_empty:
                return listed([])  # The notes of a search would name the other projects.
            results = scope.search(
                query, session=session_id, since=since, limit=limit, snippets=limit if session else 2
            )
            blocks, kind_of_match = [line(note) for note in results.notes], None
            for found in results.sessions:
                if found.heading and found.heading != kind_of_match:
                    blocks.append(f"{found.heading}:")
                kind_of_match = found.heading
                blocks.append(scope.heading(found.session))
                for hit in found.lines:
                    blocks.append(f"  [{hit.id}] {reading.label(hit._asdict())}: {hit.snippet}")
            advice = f"Sessions that match: {results.session_count}. {READ_ON}"
            return listed(blocks, advice, max(TOKENS, limit * 300))

    def read(self, id: str | int, cursor: str = "", calls: bool = False, max_tokens: int = TOKENS) -> str:
        """Read a session's prompts and answers, with its tool calls too if calls is true. id: a session's id, or
        "current" for your own from its start. An [event] number gives that event in full, and what followed."""
        with self._scope(with_live=id == CURRENT) as scope:
            if event := scope.event(str(id)):
                conversation = scope.history.conversation(event["session_id"], copies=bool(event["inherited"]))
            else:
                conversation = scope.history.conversation(scope.session_id(str(id)), view="all" if calls else "turns")
            asked = event["id"] if event else None
            return reading.read(conversation, scope.heading(conversation.session), asked, cursor, max_tokens)

    def sessions(self, file: str = "", since: str = "", limit: int = 10) -> str:
        """List the latest sessions, or those that changed a file."""
        with self._scope() as scope:
            limit = _bounded(limit)
            found = scope.sessions(file=file or None, since=since, limit=limit)
            advice = f"Sessions in all: {found.total}. {READ_ON}"
            return listed(map(scope.heading, found.sessions), advice, max(TOKENS, limit * 150))

    def brief(self, id: str) -> str:
        """Sum up a session, to take over its work: the task, decisions, files changed and where it stopped."""
        with self._scope(with_live=id == CURRENT) as scope:
            brief = scope.history.brief(scope.session_id(id), tokens=answers.room(TOKENS))
            return answers.framed(answers.fitted(brief.as_markdown(), answers.room(TOKENS)))

    def blame(self, file: str, start_line: int | None = None, end_line: int | None = None) -> str:
        """Find the session, prompt and reason behind lines of a file."""
        with self._scope() as scope:
            if not scope.has_path(path := os.path.join(self._folder, file)):
                raise ClawgsError("that file is outside this repository.")
            runs = scope.history.blame(path, start_line, end_line).runs
            edits: dict[int, list[dict[str, Any]]] = {}
            for run in runs:
                if run["session_id"] and scope.has_session(run["session_id"]):
                    edits.setdefault(run["event_id"], []).append(run)
            blocks = (f"lines {_ranges(same)}: {_origin(scope, same[0])}" for same in edits.values())
            return listed(blocks, f"Ask for fewer lines to see others. {READ_ON}")

    def why(self, commit: str) -> str:
        """Find the sessions and prompts behind a commit, a range or a pull request's number."""
        with self._scope() as scope:
            if not scope.all_projects:
                Repository(self._folder)  # Outside one, `why` asks the whole store, and its errors name others.
            rows = scope.history.why(commit, self._folder).sessions
            return listed((_origin(scope, row) for row in rows if scope.has_session(row["session_id"])), READ_ON)

    def status(self) -> str:
        """List the agents that are running now, and what each is doing."""
        with self._scope(with_live=True) as scope:
            return listed(_activity(scope, row) for row in scope.running())

    def sql(self, query: str, max_tokens: int = TOKENS) -> str:
        """Run one read-only SQLite statement. Tables: sessions, events, tool_calls, file_edits, commits, usage.
        PRAGMA table_info(name) lists columns."""
        if _INDEX_INSIDES.search(query):
            raise ClawgsError("the index's own tables, snippet() and highlight() cannot be masked. Use `search`.")
        with self._scope() as scope:
            columns, rows = scope.history.query(query, seconds=SQL_SECONDS)
            lines = (json.dumps(dict(zip(columns, map(_cell, row), strict=True)), ensure_ascii=False) for row in rows)
            return listed(lines, max_tokens=max_tokens)

    @contextmanager
    def _scope(self, is_masked: bool = True, with_live: bool = False) -> Iterator[Scope]:
        """Open the store for one call, with new activity imported. Between calls the server holds nothing open."""
        with History(self._db_path, warn=warn) as history:
            if with_live:
                refresh_or_warn(history.db, warn)
            with history.masked() if is_masked else history as seen:
                yield Scope(seen, self._folder, self._all_projects)


def _bounded(limit: int) -> int:
    return min(max(limit, 1), MOST_LISTED)


def _cell(value: object) -> object:
    return f"<{len(value)} bytes>" if isinstance(value, bytes) else value


def _ranges(runs: list[dict[str, Any]]) -> str:
    return line(", ".join(f"{run['start_line']}-{run['end_line']}" for run in runs))


def _origin(scope: Scope, row: Mapping[str, Any]) -> str:
    """Word a row of `blame` or `why`."""
    facts = ", ".join(filter(None, [local_time(row["timestamp"]), row["agent"], f"evidence: {row['evidence']}"]))
    lines = [f"[{row['event_id']}] session {scope.history.short_id(row['session_id'])} ({facts})"]
    return "\n".join(lines + [f"  {name}: {line(row[name], 300)}" for name in ("prompt", "reason") if row[name]])


def _activity(scope: Scope, row: Mapping[str, Any]) -> str:
    name = scope.history.short_id(row["session_id"]) if row["session_id"] else "unknown"
    facts = [row["agent"], f"{row['state']} since {local_time(row['since'])}", row["cwd"], row["git_branch"]]
    doing = [row["title"], row["current_tool"], row["current_tool_detail"] or row["awaiting_user_text"]]
    you = "you, " if row["is_caller"] else ""
    return f"session {name} ({you}{', '.join(filter(None, facts))}) {': '.join(map(line, filter(None, doing)))}"
