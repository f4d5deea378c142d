"""What a server may see: one repository with its worktrees, or everything."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import psutil

from clawgs_store.errors import ClawgsError, UnknownEvent
from clawgs_store.history import History
from clawgs_store.ingest.projects import place_of
from clawgs_store.mcp import answers
from clawgs_store.reports.conversation import Event
from clawgs_store.reports.listing import Listing, projects_named
from clawgs_store.reports.session_ids import LAST, UnknownSession
from clawgs_store.search.engine import Results

CURRENT = "current"
LATEST_TRIED = 10


class Scope:
    """A history as seen from `folder`. What is out of sight gets the same error as what does not exist."""

    def __init__(self, history: History, folder: str, all_projects: bool) -> None:
        self.history, self.folder, self.all_projects = history, folder, all_projects
        self.project = None if all_projects else folder

    @cached_property
    def _projects(self) -> set[str]:
        return set(projects_named(self.history.db, self.folder))

    @property
    def is_empty(self) -> bool:
        return not self.all_projects and not self._projects

    def has_session(self, session_id: str | None) -> bool:
        with suppress(UnknownSession):
            return self.all_projects or self.history.conversation(session_id or "").session["project"] in self._projects
        return False

    def has_path(self, path: str) -> bool:
        if "\0" in path:
            return False
        top = os.path.realpath(place_of(self.folder).worktree)
        return self.all_projects or os.path.commonpath([top, os.path.realpath(path)]) == top

    def sessions(self, **options: Any) -> Listing:
        """List the sessions in sight. A subagent that worked here would bring in its parent from another project."""
        found = self.history.sessions(project=self.project, **options)
        seen = [session for session in found.sessions if self.has_session(session["session_id"])]
        return Listing(seen, found.total - len(found.sessions) + len(seen))

    def search(self, words: str, **options: Any) -> Results:
        """Search the sessions in sight, with no credential in a snippet or a note."""
        found = self.history.search(words, project=self.project, mask=answers.masked, **options)
        seen = [each for each in found.sessions if self.has_session(each.session["session_id"])]
        return found._replace(sessions=seen, session_count=found.session_count - len(found.sessions) + len(seen))

    def session_id(self, typed: str) -> str:
        if typed == CURRENT:
            return self._current()
        if typed == LAST:
            return self._latest(self.project)
        with suppress(UnknownSession):
            if self.has_session(session_id := self.history.conversation(typed).session_id):
                return session_id
        raise ClawgsError(f"{answers.line(typed, 80)!r} names no one session or event here. `search` gives ids.")

    def event(self, typed: str) -> Event | None:
        with suppress(UnknownEvent, ValueError):
            if self.has_session((event := self.history.event(int(typed)))["session_id"]):
                return event
        return None

    def running(self) -> list[dict[str, Any]]:
        """List the rows of `live_sessions`, each with whether it `is_caller`: the agent that started this server."""
        rows = [row for row in self.history.live() if self._has_running(row)]
        pids = [row["pid"] for row in rows]
        caller = next((parent.pid for parent in psutil.Process().parents() if parent.pid in pids), None)
        return [row | {"is_caller": row["pid"] == caller and pids.count(caller) == 1} for row in rows]

    def heading(self, session: Mapping[str, Any]) -> str:
        return answers.heading(session, self.history.short_id(session["session_id"]), self.all_projects)

    def _has_running(self, row: Mapping[str, Any]) -> bool:
        is_here = bool(row["cwd"]) and place_of(row["cwd"]).repository == place_of(self.folder).repository is not None
        return is_here or self.has_session(row["session_id"])

    def _current(self) -> str:
        """Return the caller's session. Where a daemon stands between us, it is known only if no other is at work."""
        running = [row for row in self.running() if self.has_session(row["session_id"])]
        if callers := [row for row in running if row["is_caller"]]:
            return str(callers[0]["session_id"])
        working = [row["session_id"] for row in running if row["state"] != "idle" and row["project"] in self._projects]
        if len(working) > 1:
            raise ClawgsError("several sessions are at work here, and yours cannot be told. `status` gives their ids.")
        return str(working[0]) if working else self._latest(self.folder)

    def _latest(self, project: str | None) -> str:
        for session in self.history.sessions(project=project, limit=LATEST_TRIED).sessions:
            if self.has_session(session["session_id"]):
                return str(session["session_id"])
        raise ClawgsError("no session has been recorded here yet.")
