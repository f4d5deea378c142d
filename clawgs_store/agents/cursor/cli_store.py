"""The CLI's `store.db`: one chat, as blobs that are named by their hash and listed by a root in protobuf."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from clawgs_store.agents.editors import path_of
from clawgs_store.agents.sqlite import AgentDatabase, table_names, unknown_schema
from clawgs_store.utils.jsonl import embedded, member

# The numbers of protobuf's fields, in the root and in an archive of what a compaction replaced.
MESSAGES, WORKSPACES, ARCHIVES = 1, 9, 13
VARINT, LENGTH_DELIMITED, FIXED_SIZES = 0, 2, {1: 8, 5: 4}


class CliStore(AgentDatabase):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.folder_name = os.path.basename(os.path.dirname(path))

    def versions(self) -> dict[str, str]:
        with self.reading() as db:
            meta = _meta(db) if table_names(db) else {}
        root = meta.get("latestRootBlobId")
        return {str(meta.get("agentId") or self.folder_name): f"{root} {meta.get('name')}"} if root else {}

    def records(self, session_id: str) -> Iterator[tuple[str, Any]]:
        with self.reading() as db:

            def blob(name: str) -> bytes:
                row = db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", (name,)).fetchone()
                return bytes(row[0] or b"") if row else b""

            meta = _meta(db)
            root = _fields(blob(str(meta.get("latestRootBlobId"))))
            archives = [_fields(blob(archive.hex()) or archive) for archive in root[ARCHIVES]]
            names = [name.hex() for listing in [*archives, root] for name in listing[MESSAGES]]
            blobs = {name: blob(name) for name in names}
        yield (
            "",
            {
                "type": "chat",
                "time": meta.get("createdAt"),
                "title": meta.get("name"),
                "cwd": next((path_of(uri.decode(errors="replace")) for uri in root[WORKSPACES]), None),
                "parent": member(meta, "subagentInfo", "parentAgentId"),
            },
        )
        seen: Counter[str] = Counter()
        for name in names:
            seen[name] += 1  # Two equal messages are one blob.
            key, message = f"{name[:16]}/{seen[name]}", embedded(blobs[name])
            if blobs[name] and member(message, "role") != "system":
                yield key, (message if isinstance(message, dict) else {"type": "unreadable"}) | {"id": key}


def _meta(db: sqlite3.Connection) -> dict[str, Any]:
    """Return the one row of settings, which is JSON written as hex. It holds a key, so it is never archived."""
    row = db.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
    value = row[0] if row else "{}"
    with suppress(ValueError, TypeError):
        value = bytes.fromhex(value)
    meta = embedded(value)
    if not isinstance(meta, dict):
        raise unknown_schema("its `meta` is not JSON")
    return meta


def _fields(message: bytes) -> dict[int, list[bytes]]:
    """Return the length-delimited fields of a protobuf message by number."""
    fields, position = defaultdict(list), 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        if wire_type == VARINT:
            _, position = _varint(message, position)
        elif wire_type == LENGTH_DELIMITED:
            size, position = _varint(message, position)
            fields[number].append(message[position : position + size])
            position += size
        elif wire_type in FIXED_SIZES:
            position += FIXED_SIZES[wire_type]
        else:
            raise unknown_schema("its root is not protobuf")
    if position > len(message):
        raise unknown_schema("its root is not protobuf")
    return fields


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise unknown_schema("its root is not protobuf")
