"""Fetching sessions from Goose's database. Other columns, such as an extension's settings, may hold keys."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from typing import Any

from clawgs_store.agents.base import Candidate
from clawgs_store.agents.goose import goose_id
from clawgs_store.agents.sqlite import AgentDatabase, columns_among, parsed, table_names

COUNTS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
# Releases have added columns often. These may be absent; any other that is named here must be there.
OPTIONAL = ("name", "description", "user_set_name", "session_type", "parent_session_id", "model_config_json")


class GooseDatabase(AgentDatabase):
    def versions(self) -> dict[str, str]:
        with self.reading() as db:
            tables = table_names(db)
            if not tables:
                return {}
            latest = [f"(SELECT max(id) FROM {table} WHERE session_id = s.id)" for table in tables & {"usage_ledger"}]
            changing = ", ".join(["updated_at", *latest, *columns_among(db, "sessions", ("name", "description"))])
            query = f"""SELECT {_origin(db)}, (SELECT max(id) FROM messages WHERE session_id = s.id) AS last, {changing}
                FROM sessions AS s WHERE last IS NOT NULL"""
            return {_unique(row[:3]): repr(tuple(row)) for row in db.execute(query)}

    def records(self, session_id: str) -> Iterator[tuple[str, Any]]:
        own = (goose_id(session_id),)
        with self.reading() as db:
            optional = columns_among(db, "sessions", (*OPTIONAL, *(f"accumulated_{count}" for count in COUNTS)))
            query = f"SELECT {', '.join(['working_dir', 'created_at', *optional])} FROM sessions WHERE id = ?"
            session = dict(db.execute(query, own).fetchone())
            columns = ["role", "created_timestamp", "content_json"]
            columns += columns_among(db, "messages", ("message_id", "metadata_json"))
            query = f"SELECT {', '.join(columns)} FROM messages WHERE session_id = ? ORDER BY id"
            messages = [dict(row) for row in db.execute(query, own)]
            query = f"""SELECT id, created_timestamp AS ts, model, is_compaction, {", ".join(COUNTS)}
                FROM usage_ledger WHERE session_id = ? ORDER BY id"""
            ledger = [dict(row) for row in db.execute(query, own)] if "usage_ledger" in table_names(db) else []
            parent = session.get("parent_session_id")
            header = _header(session, ledger) | {"parent": parent and _unique_id(db, parent)}
            header |= _fork(db, own[0], messages)
        yield "", header
        for index, row in enumerate(messages):
            record = {"type": "message", "id": row.get("message_id"), "role": row["role"]}
            record |= {"ts": row["created_timestamp"], "content": parsed(row["content_json"])}
            yield row.get("message_id") or f"#{index}", record | {"metadata": parsed(row.get("metadata_json"))}
        for row in ledger:
            yield f"usage {row['id']}", row | {"type": "usage", "id": str(row["id"])}


def _origin(db: sqlite3.Connection) -> str:
    """Return the columns from which the id of the session `s` is made."""
    column = "".join(columns_among(db, "messages", ("message_id",))) or "content_json"
    return f"s.id, s.created_at, (SELECT {column} FROM messages WHERE session_id = s.id ORDER BY id LIMIT 1)"


def _unique(origin: Sequence[Any]) -> str:
    """Prefix an id such as `20260302_1`, which every home has, with a hash that any copy of the session shares."""
    return f"{blake2b(repr(tuple(origin)).encode(), digest_size=6).hexdigest()}-{origin[0]}"


def _unique_id(db: sqlite3.Connection, own_id: str) -> str | None:
    origin = db.execute(f"SELECT {_origin(db)} FROM sessions AS s WHERE id = ?", (own_id,)).fetchone()
    return _unique(origin) if origin else None


def _header(session: dict[str, Any], ledger: list[dict[str, Any]]) -> dict[str, Any]:
    header = {
        "type": "session",
        "created_at": session["created_at"],
        "cwd": session["working_dir"],
        "name": session.get("name") or session.get("description"),
        "is_named": bool(session.get("user_set_name")),
        "is_subagent": session.get("session_type") == "sub_agent",
    }
    # What was spent before a release had the ledger is only in the session's totals.
    unlisted = {
        count: max(0, (session.get(f"accumulated_{count}") or 0) - sum(row[count] or 0 for row in ledger))
        for count in COUNTS
    }
    settings = parsed(session.get("model_config_json"))
    model = settings.get("model_name") if isinstance(settings, dict) else None
    return header | unlisted | {"model": model} if unlisted["input_tokens"] else header


def _fork(db: sqlite3.Connection, own_id: str, messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Find the session that this one's first messages were copied from, which a fork does not name."""
    query = """SELECT earlier.id FROM sessions AS own
        CROSS JOIN messages ON message_id = :message_id AND created_timestamp = :created_timestamp
        CROSS JOIN sessions AS earlier ON earlier.id = session_id AND earlier.rowid < own.rowid
        WHERE own.id = :own_id AND CAST(strftime('%s', own.created_at) AS INTEGER) >= :created_timestamp
        ORDER BY earlier.rowid LIMIT 1"""
    origin = None
    for message in messages:
        row = message.get("message_id") and db.execute(query, message | {"own_id": own_id}).fetchone()
        if not row:
            break
        origin = row[0], message["message_id"]
    return {"forked_from": _unique_id(db, origin[0]), "last_copied": origin[1]} if origin else {}


def candidates(path: str, cwds: list[str]) -> list[Candidate]:
    with suppress(OSError), closing(GooseDatabase(path)) as database, database.reading() as db:
        kind = "".join(columns_among(db, "sessions", ("session_type",))) or "'user'"
        query = f"""SELECT id, CAST(strftime('%s', updated_at) AS INTEGER), {kind} != 'sub_agent' FROM sessions AS s
            WHERE working_dir = ? AND EXISTS (SELECT 1 FROM messages WHERE session_id = s.id)"""
        return [
            Candidate(f"{path}/{_unique_id(db, own_id)}", (seconds or 0) * 10**9, bool(is_main))
            for cwd in cwds
            for own_id, seconds, is_main in db.execute(query, (cwd,)).fetchall()
        ]
    return []
