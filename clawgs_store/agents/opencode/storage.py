"""Fetching a session from each of OpenCode's stores: the tables of 2.x, the tables of 1.x, and the JSON tree."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from clawgs_store.agents.base import Candidate
from clawgs_store.agents.opencode import TREE
from clawgs_store.agents.opencode.records import Json, Keyed, header, records_v1, records_v2, whole
from clawgs_store.agents.sqlite import AgentDatabase, table_names, unknown_schema
from clawgs_store.utils import jsonl
from clawgs_store.utils.jsonl import member

# Each table of sessions, with the tables of their contents. 2.x copies old sessions and leaves their rows, so it wins.
GENERATIONS = {"session": ("message", "part"), "session_v2": ("session_message",)}
SESSION_COLUMNS = "id, parent_id, directory, title, version, revert, time_created"
RECENT_MESSAGES = 8


class SqliteFile(AgentDatabase):
    def versions(self) -> dict[str, str]:
        with self.reading() as db:
            tables = table_names(db)
            newer = [name for name in tables - GENERATIONS.keys() if re.fullmatch(r"session_v\d+", name)]
            if newer or (tables and tables.isdisjoint(GENERATIONS)):
                raise unknown_schema(f"it has the table {newer[0]}" if newer else "it has no table of sessions")
            queries = [_versions_query(table, tables) for table in GENERATIONS if table in tables]
            return {row["id"]: repr(tuple(row)) for query in queries for row in db.execute(query)}

    def recent_records(self, session_id: str) -> list[Keyed]:
        return self.records(session_id, RECENT_MESSAGES)

    def records(self, session_id: str, limit: int = -1) -> list[Keyed]:
        with self.reading() as db:
            tables = table_names(db)

            def select(table: str, columns: str, where: str) -> list[sqlite3.Row]:
                query = f"SELECT {columns} FROM {table} WHERE {where}"
                return db.execute(query, (session_id,)).fetchall() if table in tables else []

            is_v2 = bool(sessions := select("session_v2", f"{SESSION_COLUMNS}, fork_session_id", "id = ?"))
            if is_v2:
                latest = f"session_id = ? ORDER BY seq DESC LIMIT {limit}"
                messages = select("session_message", "id, type, data", latest)[::-1]
                parts = select("session_part", "message_id, ordinal, data", "session_id = ? ORDER BY 1, 2")
            else:
                sessions = select("session", SESSION_COLUMNS, "id = ?")
                latest = f"session_id = ? ORDER BY time_created DESC, id DESC LIMIT {limit}"
                messages = select("message", "id, data", latest)[::-1]
                theirs = f"message_id IN (SELECT id FROM message WHERE {latest}) ORDER BY message_id, id"
                parts = select("part", "message_id, data", theirs)
        if not sessions:
            return []
        first = header(dict(sessions[0]) | {"revert": _parse(sessions[0]["revert"] or "{}")})
        if is_v2:
            # No release that we have seen fills `session_part`, so its rows are only kept and counted as unknown.
            unknown = [whole(f"{row[0]}/part/{row[1]}", "session_part", _parse(row["data"])) for row in parts]
            return [first, *records_v2([(row["id"], row["type"], _parse(row["data"])) for row in messages]), *unknown]
        by_message = defaultdict(list)
        for row in parts:
            by_message[row["message_id"]].append(_parse(row["data"]))
        return [first, *records_v1([(row["id"], _parse(row["data"]), by_message[row["id"]]) for row in messages])]


def _versions_query(table: str, tables: set[str]) -> str:
    """Use the counter of a session's changes where there is one, which spares a look at each of its rows."""
    rows = " || ".join(
        f"(SELECT count(*) || '/' || total(time_updated) || '/' FROM {contents} WHERE session_id = s.id)"
        for contents in GENERATIONS[table]
    )
    counter = "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)" if "event_sequence" in tables else "NULL"
    return f"SELECT id, '{table}', time_updated, title, length(revert), coalesce({counter}, {rows}) FROM {table} AS s"


class JsonTree:
    """`session/<project>/<id>.json`, `message/<session id>/<id>.json` and `part/<message id>/<id>.json`."""

    def __init__(self, path: str) -> None:
        self.root = Path(path)
        self.sessions = {file.stem: file for file in sorted(self.root.glob("session/*/ses_*.json"))}

    def versions(self) -> dict[str, str]:
        return {session_id: repr(list(self._stamps(session_id))) for session_id in self.sessions}

    def records(self, session_id: str) -> list[Keyed]:
        session = _parse(self.sessions[session_id].read_bytes())
        if "id" not in session:
            raise OSError(f"{self.sessions[session_id].name} is damaged, or is being written")
        columns = {"parent_id": session.get("parentID"), "time_created": member(session, "time", "created")}
        messages = [
            (file.stem, _load(file), [_load(part) for part in self._files("part", file.stem)])
            for file in self._files("message", session_id)
        ]
        messages.sort(key=lambda message: member(message[1], "time", "created") or float("inf"))
        return [header(session | columns), *records_v1(messages)]

    def close(self) -> None:
        pass

    def _files(self, kind: str, owner: str) -> list[Path]:
        return sorted((self.root / kind / owner).glob("*.json"))

    def _stamps(self, session_id: str) -> Iterator[tuple[int, int]]:
        messages = self._files("message", session_id)
        parts = [part for message in messages for part in self._files("part", message.stem)]
        for file in [self.sessions[session_id], *messages, *parts]:
            with suppress(FileNotFoundError):
                stat = file.stat()
                yield stat.st_size, stat.st_mtime_ns


def candidates(root: str, name: str, cwds: list[str]) -> list[Candidate]:
    """Find a directory's sessions. Of the stores that have one, the newest generation wins."""
    found = {}
    for file in Path(root).glob(f"{TREE}/session/*/ses_*.json"):
        session = jsonl.load_file(file)
        if member(session, "directory") in cwds:
            with suppress(OSError):
                found[file.stem] = Candidate(str(file), file.stat().st_mtime_ns, not session.get("parentID"))
    for file in sorted(Path(root).glob(f"{name}*.db")):
        with suppress(OSError), closing(AgentDatabase(str(file))) as database, database.reading() as db:
            for table in filter(table_names(db).__contains__, GENERATIONS):
                query = f"""SELECT id, CAST(coalesce(time_updated, 0) AS INTEGER) * 1000000, parent_id FROM {table}
                    WHERE directory IN ({", ".join("?" * len(cwds))})"""
                for session_id, updated_ns, parent in db.execute(query, cwds):
                    found[session_id] = Candidate(f"{file}/{session_id}", updated_ns, not parent)
    return list(found.values())


def _load(file: Path) -> Json:
    """Read a message or a part as the tables hold it, which is without its ids."""
    return {
        key: value for key, value in _parse(file.read_bytes()).items() if key not in ("id", "sessionID", "messageID")
    }


def _parse(text: str | bytes) -> Json:
    """Parse a row. One that is no JSON object is kept as text, with a type that is counted as unknown."""
    data = text.encode() if isinstance(text, str) else text
    value: Any = None
    try:
        value = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        with suppress(jsonl.Malformed):
            value = jsonl.load(data)
    return value if isinstance(value, dict) else {"type": "unreadable", "text": data.decode(errors="replace")}
