"""Fetching sessions from an OpenClaw agent's database, which also holds its credentials."""

import io
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import zstandard

from clawgs_store.agents.base import Candidate
from clawgs_store.agents.peek import LONGEST_LINE
from clawgs_store.agents.sqlite import AgentDatabase, parsed, table_names

# A session on any other channel is a chat in a messaging app, and holds other people's words.
OWN_CHANNELS = "'', 'cli', 'tui', 'webchat', 'internal'"
CHATS_VARIABLE = "CLAWGS_OPENCLAW_CHATS"

_SESSIONS = "session_windows AS w LEFT JOIN session_nodes AS node ON node.session_key = w.session_key"
_TITLE = "coalesce(node.label, w.display_name)"


def _wanted() -> str:
    return "1" if os.environ.get(CHATS_VARIABLE) == "1" else f"coalesce(w.channel, '') IN ({OWN_CHANNELS})"


class OpenClawDatabase(AgentDatabase):
    def versions(self) -> dict[str, str]:
        query = f"""SELECT session_id, (SELECT max(seq) FROM transcript_events WHERE session_id = w.session_id) AS last,
                (SELECT generation FROM transcript_rewrite_watermarks WHERE session_id = w.session_id), {_TITLE}
            FROM {_SESSIONS} WHERE last IS NOT NULL AND {_wanted()}"""
        with self.reading() as db:
            return {row[0]: repr(tuple(row)) for row in db.execute(query)} if table_names(db) else {}

    def records(self, session_id: str) -> Iterator[tuple[str, Any]]:
        # A subagent names its parent's key, whose session is the one that the key had by then.
        about = f"""SELECT 'window' AS type, {_TITLE} AS name, previous_session_id AS previous, (
                SELECT session_id FROM session_windows WHERE session_key = w.spawned_by AND created_at <= w.created_at
                ORDER BY created_at DESC LIMIT 1
            ) AS parent
            FROM {_SESSIONS} WHERE session_id = ?"""
        events = "SELECT seq, event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"
        with self.reading() as db:
            window = dict(db.execute(about, (session_id,)).fetchone())
            rows = db.execute(events, (session_id,)).fetchall()
        yield "", window
        for seq, text, packed in rows:
            record = parsed(text or zstandard.ZstdDecompressor().stream_reader(io.BytesIO(packed)).read(LONGEST_LINE))
            record = record if isinstance(record, dict) else {"type": "unreadable", "text": record}
            # A rewrite may number the rows anew.
            yield str(record.get("id") or f"#{seq}"), record


def candidates(path: str, cwds: list[str]) -> list[Candidate]:
    query = f"""SELECT session_id, updated_at, spawned_by IS NULL,
            (SELECT event_json ->> 'cwd' FROM transcript_events WHERE session_id = w.session_id ORDER BY seq LIMIT 1)
        FROM session_windows AS w WHERE {_wanted()}"""
    with suppress(OSError), closing(OpenClawDatabase(path)) as database, database.reading() as db:
        rows = db.execute(query).fetchall()
        return [Candidate(f"{path}/{row[0]}", row[1] * 10**6, bool(row[2])) for row in rows if row[3] in cwds]
    return []
