"""Builds OpenCode's three stores."""

import json
import sqlite3
from contextlib import closing

from transcripts import CWD, write

ROOT = ".local/share/opencode"
START = 1_772_442_000_000
SECRET = "sk-never-to-be-stored"
SESSION = """(id PRIMARY KEY, parent_id, fork_session_id, directory, title, version, revert, share_url,
    time_created, time_updated)"""
SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS credential AS SELECT '{SECRET}' AS token;
CREATE TABLE IF NOT EXISTS session {SESSION};
CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, time_updated, data);
"""
SCHEMA_V2 = f"""
CREATE TABLE IF NOT EXISTS session_v2 {SESSION};
CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, seq, time_updated, data);
"""
TOKENS = {"input": 10, "output": 5, "reasoning": 2, "cache": {"read": 100, "write": 1}}


class Session:
    """A session in the shape of 1.x, which can be saved in any of the three stores."""

    def __init__(self, id="ses_1", clock=START, title="New session - 2026-03-02T09:00:00.000Z", parent=None):
        self.id, self.created, self.clock, self.title, self.parent = id, clock, clock, title, parent
        self.messages, self.revert = [], None

    def tick(self):
        self.clock += 1000
        return self.clock

    def message(self, role, *parts, **fields):
        data = {"role": role, "time": {"created": self.tick()}, **fields}
        self.messages.append((f"msg_{self.id}_{self.clock}", data, list(parts)))
        return self

    def user(self, text, **fields):
        return self.message("user", {"type": "text", "text": text, **fields})

    def begin(self, **fields):
        return self.message("assistant", modelID="claude-sonnet-4-5", parentID=self.messages[-1][0], **fields)

    def part(self, **part):
        self.messages[-1][2].append(part)
        return self

    def call(self, tool, **input):
        state = {"status": "running", "input": input, "time": {"start": self.tick()}}
        return self.part(type="tool", tool=tool, callID=f"call_{self.clock}", state=state)

    def result(self, index=-1, **fields):
        state = self.messages[-1][2][index]["state"]
        state |= {"status": "error" if "error" in fields else "completed", **fields}
        state["time"]["end"] = self.tick()
        return self

    def end(self, finish="tool-calls", tokens=TOKENS, **fields):
        data = self.messages[-1][1]
        data |= {"finish": finish, "tokens": tokens, **fields}
        data["time"]["completed"] = self.tick()
        return self

    def say(self, text, **fields):
        return self.begin().part(type="text", text=text).end("stop", **fields)

    def run(self, command, output="", code=0):
        return self.begin().call("bash", command=command).result(output=output, metadata={"exit": code}).end()

    def save(self, box, store="1.x"):
        self.tick()
        if store == "tree":
            self.save_tree(box.home / ROOT / "storage")
        else:
            with closing(connect(box)) as db, db:
                db.executescript(SCHEMA + SCHEMA_V2 * (store == "2.x"))
                self.save_rows(db, store)
        return self

    def save_tree(self, root):
        session = {"id": self.id, "parentID": self.parent, "directory": CWD, "title": self.title, "revert": self.revert}
        session |= {"time": {"created": self.created}, "share": {"url": SECRET}}
        files = {f"session/shop/{self.id}": session, f"session_share/shop/{self.id}": {"secret": SECRET}}
        for id, data, parts in self.messages:
            files[f"message/{self.id}/{id}"] = data | {"id": id}
            files |= {f"part/{id}/prt_{index}": part | {"id": f"prt_{index}"} for index, part in enumerate(parts)}
        for path, value in files.items():
            write(root / f"{path}.json", json.dumps(value).encode())

    def save_rows(self, db, store):
        def put(table, *row):
            db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

        about = (self.id, self.parent, None, CWD, self.title, "1", self.revert and json.dumps(self.revert), SECRET)
        put("session_v2" if store == "2.x" else "session", *about, self.created, self.clock)
        for table in ["session_message"] if store == "2.x" else ["message", "part"]:
            db.execute(f"DELETE FROM {table} WHERE session_id = ?", (self.id,))
        for seq, (id, data, parts) in enumerate(self.messages):
            if store == "2.x":
                put("session_message", id, self.id, data["role"], seq, self.clock, json.dumps(in_v2(data, parts)))
                continue
            put("message", id, self.id, data["time"]["created"], self.clock, json.dumps(data))
            for index, part in enumerate(parts):
                put("part", f"{id}_{index}", id, self.id, self.clock, json.dumps(part))


def in_v2(data, parts):
    def item(part):
        if part["type"] != "tool":
            return part
        state = dict(part["state"])
        time, output = state.pop("time"), state.pop("output", "")
        state |= {"error": {"message": state["error"]}} if "error" in state else {"content": [{"text": output}]}
        time = {"ran": time["start"], "completed": time.get("end")}
        return {"type": "tool", "id": part["callID"], "name": part["tool"], "state": state, "time": time}

    if data["role"] == "user":
        return {"time": data["time"], "text": parts[0]["text"]}
    kept = {key: value for key, value in data.items() if key in ("time", "finish", "tokens", "error")}
    return kept | {"model": {"id": data["modelID"]}, "content": list(map(item, parts))}


def connect(box):
    (box.home / ROOT).mkdir(parents=True, exist_ok=True)
    return sqlite3.connect(box.home / ROOT / "opencode.db")
