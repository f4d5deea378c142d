"""The one way into the store, for the terminal, the pages and notebooks: plain values in, results and notes out.

A method here only builds its filters, calls a report and adds the notes. The work belongs in `reports/` or `search/`.
Reports load on first use, and search and masking are imported where they are used, so that `sessions` does not wait.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, tzinfo
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, NamedTuple, Self, TypeVar, Unpack, get_args

from clawgs_store import reports
from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import Store, open_read_only
from clawgs_store.db.migrations import Progress
from clawgs_store.errors import BadValue
from clawgs_store.ingest.opening import open_current
from clawgs_store.reports import listing, notes, session_ids
from clawgs_store.reports.listing import EVENT_TYPES, Filters, Narrowing
from clawgs_store.utils.text import require_among
from clawgs_store.utils.times import parse_when, zone_named

if TYPE_CHECKING:
    from sqlite_utils import Database

    from clawgs_store.reports import activity, database, limits, usage, user_sql, waste
    from clawgs_store.reports.blame import Blame
    from clawgs_store.reports.brief import Brief
    from clawgs_store.reports.canned import CannedQuery
    from clawgs_store.reports.conversation import Conversation, Event, View
    from clawgs_store.reports.file_history import FileHistory
    from clawgs_store.reports.recover import Recovered
    from clawgs_store.reports.standup import Report
    from clawgs_store.reports.why import Why
    from clawgs_store.search.engine import Order, Results
    from clawgs_store.search.words import Mode

AnyPath = str | os.PathLike[str]
Row = TypeVar("Row")


class Stream(NamedTuple, Generic[Row]):
    """Rows that are read as they are asked for."""

    rows: Iterator[Row]
    notes: list[str]


class History:
    """A store, with new activity imported as it opens.

    `db` is a path, and defaults to `$CLAWGS_DB`, else your own store. An open connection is used as it is.
    Wherever a session is named, the start of its id will do, and a `limit` of 0 or None means all.
    """

    def __init__(
        self,
        db: AnyPath | Store | None = None,
        progress: Progress | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        self.db = db if isinstance(db, Store) else open_current(db, progress, warn)
        self.warn = warn
        self.is_masked = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def masked(self) -> History:
        """Open the store again, read-only, so that every result has `[masked]` in place of each credential."""
        from clawgs_store.export.masked_reads import mask_reads

        history = History(open_read_only(self.db.path), warn=self.warn)
        mask_reads(history.db)
        history.is_masked = True
        return history

    def filters(self, zone: tzinfo | None = None, **typed: Unpack[Narrowing]) -> Filters:
        """Check the filters, and resolve dates and ids. Days begin in `zone`, or else locally."""
        for name in typed:
            require_among("a filter", name, Narrowing.__annotations__)
        agents, types = _several(typed.get("agent", ())), _several(typed.get("type", ()))
        # A store that was merged from a later release may hold agents that this one cannot read.
        for agent in set(agents) - AGENTS.keys():
            require_among("agent", agent, dict.fromkeys([*AGENTS, *listing.agents(self.db)]))
        project, session = typed.get("project"), typed.get("session")
        since, until = typed.get("since"), typed.get("until")
        return Filters(
            agents=agents,
            project=None if project is None else os.fspath(project),
            since=parse_when(str(since), zone=zone) if since else None,
            until=parse_when(str(until), end=True, zone=zone) if until else None,
            session_id=None if session is None else session_ids.resolve(self.db, session),
            types=tuple(require_among("type", name, EVENT_TYPES) for name in types),
            tools=_several(typed.get("tool", ())),
            commit=typed.get("commit"),
            pr=None if typed.get("pr") is None else str(typed.get("pr")),
            branch=typed.get("branch"),
            host=typed.get("host"),
        )

    def search(
        self,
        words: str,
        *,
        mode: Mode = "words",
        order: Order = "rank",
        limit: int | None = 10,
        offset: int = 0,
        snippets: int | None = 2,
        width: int = 200,
        counts: bool = False,
        most_counted: int | None = None,
        asking: str | None = None,
        mask: Callable[[str], str] = str,
        **narrowing: Unpack[Narrowing],
    ) -> Results:
        """Find the sessions that match, each with its best `snippets` hits of about `width` characters.

        `asking` is the whole id of the session on whose behalf this runs. It is listed last. `counts` asks for the
        number under each filter: by type and tool only up to `most_counted` hits. A hit's text passes through `mask`.
        """
        from clawgs_store.search import engine

        with self.db.reading():
            filters, how = self.filters(**narrowing), _how(mode, order, limit)
            how.update(asking=asking, mask=mask, most_counted=most_counted)
            found = engine.search(
                self.db, words, filters, offset=offset, snippets=_limit(snippets), width=width, counts=counts, **how
            )
            return found._replace(notes=[*found.notes, *notes.about(self.db, filters, not found.session_count)])

    def hits(
        self,
        words: str,
        *,
        mode: Mode = "words",
        order: Order = "rank",
        limit: int | None = 100,
        asking: str | None = None,
        **narrowing: Unpack[Narrowing],
    ) -> Stream[dict[str, Any]]:
        """Find the events that match, each with its `snippet`, its whole `text` and its session's title."""
        from clawgs_store.search import engine

        with self.db.reading():
            filters = self.filters(**narrowing)
            rows, loosened = engine.search_hits(self.db, words, filters, asking=asking, **_how(mode, order, limit))
            first = list(islice(rows, 1))
            return Stream(chain(first, rows), [*loosened, *notes.about(self.db, filters, not first)])

    def sessions(
        self,
        *,
        file: AnyPath | None = None,
        fold: bool = True,
        limit: int | None = None,
        offset: int = 0,
        **narrowing: Unpack[Narrowing],
    ) -> listing.Listing:
        """List sessions, the latest first, or those that changed `file`. `fold` counts subagents under their parent."""
        with self.db.reading():
            filters, path = self.filters(**narrowing), None if file is None else os.fspath(file)
            found = listing.list_sessions(self.db, filters, file=path, fold=fold, limit=_limit(limit), offset=offset)
            return found._replace(notes=notes.about(self.db, filters, not found.total))

    def conversation(self, session: str, *, view: View = "all", copies: bool = False) -> Conversation:
        """Open a session for reading. The `view` 'turns' has only the prompts and the final answers."""
        view = require_among("view", view, get_args(reports.conversation.View))
        return reports.conversation.Conversation(self.db, session_ids.resolve(self.db, session), view, copies)

    def brief(self, session: str, *, tokens: int | None = None) -> Brief:
        """Sum up a session for whoever takes it over. Its `as_markdown()` is under 2,000 tokens, or `tokens`."""
        with self.db.reading():
            return reports.brief.read_brief(self.db, self.conversation(session).session, tokens)

    def event(self, event_id: int) -> Event:
        """Get one event, or raise `UnknownEvent` if it is gone."""
        session_id = reports.conversation.session_of(self.db, event_id)
        return reports.conversation.Conversation(self.db, session_id).by_id([event_id])[0]

    def source(self, event_id: int) -> str:
        """Get the JSON record that an event came from, as the agent wrote it."""
        record = reports.functions.source_record(self.db, self.event(event_id)["id"]) or ""
        # Passed through the connection, which masks it if it masks at all.
        return str(self.db.execute("SELECT ?", (record,)).fetchone()[0])

    def find(self, session: str, words: str, *, mode: Mode = "words") -> list[int]:
        """List the ids of a session's events that match, in reading order."""
        from clawgs_store.search import engine

        with self.db.reading():
            return engine.find(self.db, session_ids.resolve(self.db, session), words, mode=mode)

    def blame(self, file: AnyPath, start: int | None = None, end: int | None = None) -> Blame:
        """Find the session, edit, prompt and reason behind each run of a file's lines, from `start` to `end`."""
        return self._compared_with_files(lambda db: reports.blame.blame(db, os.fspath(file), start, end))

    def why(self, target: str | int, folder: AnyPath = ".") -> Why:
        """List the sessions behind a revision or a pull request of the repository in `folder`, the likeliest first."""
        return self._compared_with_files(lambda db: reports.why.why(db, str(target), os.fspath(folder)))

    def recover(self, file: AnyPath, at: str | date | int | None = None) -> Recovered:
        """Rebuild a file as an agent last wrote or read it, or as it was `at` a time or an event. Mind its `doubts`."""
        with self.db.reading():
            return reports.recover.recover(self.db, os.fspath(file), None if at is None else str(at))

    def versions(self, file: AnyPath) -> list[dict[str, Any]]:
        """List the reads and changes of a file in order, each with the number of `lines` that `recover` has of it."""
        with self.db.reading():
            return reports.recover.versions(self.db, os.fspath(file))

    def file(self, path: AnyPath, *, limit: int | None = None, offset: int = 0, lines: bool = True) -> FileHistory:
        """Get the edits and the blamed `lines` of the file at a whole path, if a stored session changed it."""
        return self._compared_with_files(
            lambda db: reports.file_history.file_history(db, os.fspath(path), _limit(limit), offset, lines)
        )

    def commit(self, sha: str) -> dict[str, Any] | None:
        """Get the row of `commits` for a hash, if a stored session made it."""
        from clawgs_store.reports.authorship.commits import with_hash

        return next(map(dict, with_hash(self.db, sha.lower())), None)

    def projects(self) -> list[listing.Project]:
        """List the projects, the latest first."""
        return listing.projects(self.db)

    def extent(self) -> listing.Extent:
        """Count the sessions, and get the times at which the history starts and ends."""
        return listing.extent(self.db)

    def has_several_hosts(self) -> bool:
        """Tell whether the store holds sessions from more than one machine."""
        return listing.has_several_hosts(self.db)

    def short_id(self, session_id: str) -> str:
        """Get the shortest start of an id that names its session."""
        return session_ids.short_id(self.db, session_id)

    def usage(
        self, *, timezone: str | None = None, by_day: bool = True, by_hour: bool = False, **narrowing: Unpack[Narrowing]
    ) -> usage.Usage:
        """Read tokens and costs, to be grouped with `.by("model")`.

        It is faster without `by_day`. Grouping by hour or block needs `by_hour`.
        """
        with self.db.reading():
            zone = zone_named(timezone)
            filters = self.filters(zone, **narrowing)
            report = reports.usage.read_usage(self.db, filters, zone, by_day=by_day, by_hour=by_hour)
            report.notes += notes.about(self.db, filters, not report.parts)
            return report

    def limits(self, *, timezone: str | None = None, **narrowing: Unpack[Narrowing]) -> limits.Limits:
        """List each period of the limits that agents recorded, with how much was used and when it was hit."""
        with self.db.reading():
            filters = self.filters(zone_named(timezone), **narrowing)
            rows = reports.limits.read_limits(self.db, filters)
            why_empty = [] if rows else [reports.limits.NONE_FOUND]
            return reports.limits.Limits(rows, why_empty + notes.about(self.db, filters, not rows))

    def waste(
        self, *, timezone: str | None = None, limit: int | None = None, **narrowing: Unpack[Narrowing]
    ) -> waste.Waste:
        """Sum what lost caches, huge outputs and repeated failures cost, and keep the `limit` worst of each."""
        with self.db.reading(), self.masked() if self.is_masked else History(open_read_only(self.db.path)) as second:
            filters = self.filters(zone_named(timezone), **narrowing)
            found = reports.waste.read_waste(self.db, second.db, filters, _limit(limit))
            found.notes += notes.about(self.db, filters, not found.spent["responses"])
            return found

    def report(self, *, limit: int | None = None, **narrowing: Unpack[Narrowing]) -> Report:
        """Say what was asked and what came of it, by repository. Only the `limit` longest items are given in full."""
        with self.db.reading():
            filters = self.filters(**narrowing)
            report = reports.standup.read_report(self.db, filters, _limit(limit))
            return report._replace(notes=notes.about(self.db, filters, not report.repositories))

    def timeline(self, *, limit: int | None = None, **narrowing: Unpack[Narrowing]) -> activity.Timeline:
        """List the sessions that were active, or the `limit` longest, each with its spans of work."""
        with self.db.reading():
            return reports.activity.timeline(self.db, self.filters(**narrowing), _limit(limit))

    def active_days(self, **narrowing: Unpack[Narrowing]) -> dict[date, int]:
        """Map each day with work to its active seconds."""
        return reports.activity.seconds_by_day(self.db, self.filters(**narrowing))

    def active_day(
        self, *, before: date | None = None, after: date | None = None, **narrowing: Unpack[Narrowing]
    ) -> date | None:
        """Find the first day with work `after` a day, or else the last one, which may have to be `before` a day."""
        filters = self.filters(**narrowing)
        if after:
            return reports.activity.first_active_day(self.db, filters._replace(since=parse_when(str(after), end=True)))
        until = parse_when(str(before)) if before else None
        return reports.activity.last_active_day(self.db, filters._replace(until=until))

    def live(self) -> list[dict[str, Any]]:
        """List the rows of `live_sessions`, as a watcher or `status` last wrote them."""
        from clawgs_store.live.board import live_sessions

        return live_sessions(self.db)

    def resume_command(self, session: str) -> str | None:
        """Word the shell command that reopens a session in its agent, if there is one."""
        from clawgs_store.maintenance.resume import shell_command

        return shell_command(self.db, self.conversation(session).session)

    def export(
        self, session: str, output: AnyPath | BinaryIO, *, view: View = "all", copies: bool = False, **options: Any
    ) -> list[str]:
        """Write a session to a path or a file, and return notes. `options` are those of `write_session`."""
        from clawgs_store.export.session import write_session

        with self.db.reading():
            return write_session(self.conversation(session, view=view, copies=copies), output, **options)

    def export_tables(
        self,
        folder: AnyPath,
        tables: Iterable[str] = (),
        *,
        mask: bool = True,
        replace: bool = False,
        project: AnyPath | None = None,
        session: str | None = None,
    ) -> tuple[dict[str, int], list[str]]:
        """Write these tables, or all, as Parquet. Return the number of rows in each, and notes."""
        from clawgs_store.export.parquet import write_tables

        return write_tables(self.db, folder, tables, self.filters(project=project, session=session), mask, replace)

    def secrets(self, **narrowing: Unpack[Narrowing]) -> Stream[dict[str, Any]]:
        """List each credential in the history once, masked, with where it first appeared."""
        from clawgs_store.export.secrets import list_secrets

        with self.db.reading():
            filters = self.filters(**narrowing)
            rows = list_secrets(self.db, filters)
            return Stream(iter(rows), notes.about(self.db, filters, not rows))

    def database(self) -> database.StoreDatabase:
        """Open the store again as a read-only sqlite-utils `Database`, with our SQL functions."""
        return reports.database.StoreDatabase(self._for_queries(), execute_plugins=False)

    def query(
        self, sql: str, params: Mapping[str, object] | None = None, *, seconds: float | None = None
    ) -> user_sql.Answer:
        """Run one read-only SQL statement, or the canned query of this name."""
        if sql.isidentifier() and not sql.isupper():
            query = reports.canned.named(sql)
            sql, params = query.sql, query.values(params or {})
        return reports.user_sql.run(self._for_queries(), sql, params or {}, seconds)

    @staticmethod
    def canned_queries() -> list[CannedQuery]:
        """List the queries that `query` runs by name."""
        return list(reports.canned.canned_queries().values())

    def _compared_with_files(self, report: Callable[[Store], Row]) -> Row:
        """Run a report that reads files or git too. Masked edits would not match those, so its result is masked."""
        if not self.is_masked:
            with self.db.reading():
                return report(self.db)
        from clawgs_store.export.masked_reads import masked_result

        with History(open_read_only(self.db.path)) as plain:
            return masked_result(plain._compared_with_files(report))

    def _for_queries(self) -> Store:
        from clawgs_store.live.on_demand import refresh_on_first_read
        from clawgs_store.search import functions as search_functions

        db = reports.user_sql.open_for_queries(self.db.path)
        authorizer = None
        if self.is_masked:
            from clawgs_store.export.masked_reads import hide_stored_text, mask_reads

            mask_reads(db)
            authorizer = hide_stored_text
        # Search needs the index's words, which masked SQL may not read.
        search_functions.register(db, self.db if self.is_masked else db)
        refresh_on_first_read(db, self.warn, authorizer)
        return db


def connect(db: AnyPath | None = None) -> Database:
    """Open the store as a read-only sqlite-utils `Database`. For pandas: `pandas.read_sql(sql, connect().conn)`."""
    with History(db) as history:
        return history.database()


def search(words: str, *, db: AnyPath | None = None, **options: Any) -> list[dict[str, Any]]:
    """List the rows of `History.hits`, ready for `pandas.DataFrame`."""
    with History(db) as history, history.db.reading():
        return list(history.hits(words, **options).rows)


def _how(mode: Mode, order: Order, limit: int | None) -> dict[str, Any]:
    from clawgs_store.search import engine, words

    return {
        "mode": require_among("mode", mode, get_args(words.Mode)),
        "order": require_among("order", order, get_args(engine.Order)),
        "limit": _limit(limit),
    }


def _limit(limit: int | None) -> int | None:
    """Spell "all" as None, which is how the reports take it."""
    if limit is not None and limit < 0:
        raise BadValue(f"a limit must be 0, for all, or more, not {limit}.")
    return limit or None


def _several(values: str | Iterable[str] | None) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values or ())
