"""Builds Cursor's three stores."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256

from agent_checks import read, write_json, write_lines

ID, CWD = "00000001-0000-4000-8000-000000000000", "/srv/my.shop"
TRANSCRIPTS = ".cursor/projects/srv-my-shop/agent-transcripts"
EDITOR = ".config/Cursor/User"
SECRET = "never-to-be-stored"
ENDED = {"type": "turn_ended", "status": "success"}


def query(text):
    return f"<timestamp>Monday, Mar 2, 2026, 2:30 PM (UTC+5:30)</timestamp>\n<user_query>\n{text}\n</user_query>"


def line(role, text="", **calls):
    parts = [{"type": "tool_use", "name": name, "input": given} for name, given in calls.items()]
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *parts]}}


def save_transcript(box, *lines, name=f"{ID}/{ID}.jsonl"):
    path = write_lines(box.home / TRANSCRIPTS / name, lines)
    read(box)
    return path


def connect(path, schema):
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(f"PRAGMA journal_mode = WAL; {schema}")
    return closing(db)


def protobuf(number, *values):
    return b"".join(bytes([number << 3 | 2, len(value)]) + value for value in values)


def save_cli_store(box, messages, summarized=(), root=None):
    schema = (
        "CREATE TABLE IF NOT EXISTS meta (key PRIMARY KEY, value); CREATE TABLE IF NOT EXISTS blobs (id UNIQUE, data)"
    )
    with connect(box.home / f".cursor/chats/{'a' * 32}/{ID}/store.db", schema) as db:

        def put(value):
            data = value if isinstance(value, bytes) else json.dumps(value).encode()
            db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (sha256(data).hexdigest(), data))
            return sha256(data).digest()

        archive = protobuf(13, put(protobuf(1, *map(put, summarized)))) if summarized else b""
        root = (
            root or protobuf(1, *map(put, messages)) + b"\x28\x96\x01" + protobuf(9, f"file://{CWD}".encode()) + archive
        )
        meta = {"agentId": ID, "name": "A title", "latestRootBlobId": put(root).hex(), "blobEncryptionKey": SECRET}
        db.execute("REPLACE INTO meta VALUES ('0', ?)", (json.dumps(meta).encode().hex(),))


def turn(text, command, output):
    call = {"toolCallId": text, "toolName": "Shell"}
    return [
        {"role": "user", "content": [{"type": "text", "text": query(text)}]},
        {"role": "assistant", "content": [{"type": "tool-call", "args": {"command": command}, **call}]},
        {"role": "tool", "content": [{"type": "tool-result", "result": output, **call}]},
        {"role": "assistant", "content": "Done"},
    ]


def save_editor_store(box, bubbles, **chat):
    columns = "(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
    schema = f"CREATE TABLE IF NOT EXISTS ItemTable {columns}; CREATE TABLE IF NOT EXISTS cursorDiskKV {columns}"
    write_json(box.home / EDITOR / "workspaceStorage/w1/workspace.json", {"folder": f"file://{CWD}"})
    with connect(box.home / EDITOR / "workspaceStorage/w1/state.vscdb", schema) as db:
        listed = json.dumps({"allComposers": [{"composerId": ID}]})
        db.execute("INSERT INTO ItemTable VALUES ('composer.composerData', ?)", (listed,))
    with connect(box.home / EDITOR / "globalStorage/state.vscdb", schema) as db:
        db.execute("INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', ?)", (SECRET,))
        chat |= {"fullConversationHeadersOnly": [{"bubbleId": id} for id in bubbles], "blobEncryptionKey": SECRET}
        rows = {f"bubbleId:{ID}:{id}": bubble | {"bubbleId": id} for id, bubble in bubbles.items()}
        rows |= {f"composerData:{ID}": chat, "composerData:draft": {"fullConversationHeadersOnly": []}}
        db.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", [(key, json.dumps(row)) for key, row in rows.items()])
        db.execute("INSERT INTO cursorDiskKV VALUES ('composerData:gone', NULL)")


def tool(name, given, result=None, status="completed", **fields):
    call = {"name": name, "params": json.dumps(given), "result": result and json.dumps(result), "status": status}
    return {"type": 2, "toolFormerData": call | fields}
