"""Goose's database, from its rows to the public tables."""

import json
import sqlite3
import uuid
from contextlib import closing

from agent_checks import archived, assert_equals_fresh_import, outcomes, read, said, tokens
from rows import take_in
from transcripts import CWD, write

START = 1772442000
SCHEMA = """PRAGMA journal_mode = WAL;
CREATE TABLE sessions (id TEXT PRIMARY KEY, name, user_set_name, session_type, working_dir, created_at, updated_at,
    parent_session_id, extension_data DEFAULT 'sk-secret', model_config_json DEFAULT '{"model_name": "gemini-2.5-pro"}',
    accumulated_input_tokens, accumulated_output_tokens);
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, message_id, session_id, role, content_json,
    created_timestamp INTEGER, metadata_json);
CREATE TABLE usage_ledger (id INTEGER PRIMARY KEY, session_id, created_timestamp, model, input_tokens, output_tokens,
    cache_read_tokens, cache_write_tokens, is_compaction);"""


class Goose:
    def __init__(self, home):
        self.path, self.now = home / ".local/share/goose/sessions/sessions.db", START
        self.path.parent.mkdir(parents=True)
        self.script(SCHEMA)

    def script(self, statements):
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(statements)
        return self

    def insert(self, table, **row):
        self.now += 1
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
        return self

    def session(self, number, name="CLI Session", **row):
        self.id, time = f"20260302_{number}", f"2026-03-02 09:00:{self.now - START:02}"
        return self.insert("sessions", id=self.id, name=name, working_dir=CWD, created_at=time, updated_at=time, **row)

    def message(self, role, *parts, **metadata):
        content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
        row = {"message_id": str(uuid.uuid4()), "role": role, "metadata_json": json.dumps(metadata)}
        row |= {"content_json": json.dumps(content), "created_timestamp": self.now}
        return self.insert("messages", session_id=self.id, **row)

    def say(self, text):
        counts = {"input_tokens": 111, "cache_read_tokens": 100, "cache_write_tokens": 1, "output_tokens": 5}
        self.message("assistant", text)
        return self.insert("usage_ledger", session_id=self.id, created_timestamp=self.now, model="m", **counts)

    def run(self, name, arguments, output="", is_error=False):
        call = {"value": {"name": name, "arguments": arguments}}
        result = {"status": "success", "value": {"content": [{"type": "text", "text": output}], "isError": is_error}}
        self.message("assistant", {"type": "toolRequest", "id": "c", "toolCall": call})
        return self.message("user", {"type": "toolResponse", "id": "c", "toolResult": result})

    def copy_messages(self, source):
        columns = "message_id, role, content_json, created_timestamp, metadata_json"
        copied = f"SELECT '{self.id}', {columns} FROM messages WHERE session_id = '20260302_{source}' ORDER BY id"
        return self.script(f"INSERT INTO messages (session_id, {columns}) {copied}")


def test_a_session_fills_the_public_tables(box):
    goose = Goose(box.home).session(1).message("user", "Fix the cart").message("user", "<context>", userVisible=False)
    goose.run("edit", {"path": "cart.py", "before": "x", "after": "y"}).run("shell", {"command": "pytest"}, "1", True)
    goose.run("developer__text_editor", {"command": "view", "path": "/a"}).say("Fixed.")
    read(box)

    assert box.sql("SELECT agent, title, cwd FROM sessions") == [("goose", "Fix the cart", CWD)]
    assert [type for type, _ in said(box, "tool_name IS NULL")] == ["user_message", "system", "assistant_message"]
    assert outcomes(box) == [("edit", "ok"), ("shell", "failed"), ("read", "ok")]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert tokens(box) == (10, 100, 1, 5)
    assert b"sk-secret" not in archived(box)
    assert box.json("extract", "--tool", "goose", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Fixed."
    [id] = box.column("SELECT session_id FROM sessions")
    assert box.run("resume", id, "--print").stdout.endswith("goose session --resume --session-id 20260302_1\n")


def test_compaction_inserts_every_row_again_and_nothing_doubles(box):
    goose = Goose(box.home).session(1).message("user", "One").say("Yes")
    read(box)
    goose.copy_messages(1).script("DELETE FROM messages WHERE id <= 2; UPDATE sessions SET name = 'Sums'")
    goose.message("user", "/compact", agentVisible=False).message("assistant", "Complete", agentVisible=False)
    goose.message("user", "Two").say("Again")
    read(box)

    assert [text for _, text in said(box, "event_type != 'system'")] == ["One", "Yes", "/compact", "Two", "Again"]
    assert box.sql("SELECT title, prompt_count FROM sessions") == [("Sums", 2)]
    assert_equals_fresh_import(box)


def test_a_fork_is_tied_to_its_parent_and_a_subagent_to_its_caller(box):
    goose = Goose(box.home).session(1, "Parent").message("user", "One").say("Yes")
    goose.session(2, "Fork").copy_messages(1).message("user", "Two").say("Again")
    goose.session(3, "Delegated task", session_type="sub_agent", parent_session_id="20260302_1")
    goose.message("user", "Subagent ID: 20260302_3\n\nLook")
    read(box)

    [parent] = box.column("SELECT session_id FROM sessions WHERE title = 'Parent'")
    assert box.sql("SELECT title, forked_from, parent_session_id, prompt_count FROM sessions ORDER BY 1") == [
        ("Fork", parent, None, 1),
        ("Look", None, parent, 0),
        ("Parent", None, None, 1),
    ]


def test_two_homes_ids_differ_even_in_the_same_second_and_a_copys_do_not(box):
    for name in ("one", "two"):
        goose = Goose(box.root / name).session(1).message("user", f"In {name}")
    (copy := box.root / "copy/.local/share/goose/sessions").mkdir(parents=True)
    (copy / "sessions.db").write_bytes(goose.path.read_bytes())
    box.run("import", *(f"--home={box.root / name}" for name in ("one", "two", "copy")))
    assert box.sql("SELECT title, prompt_count FROM sessions ORDER BY 1") == [("In one", 1), ("In two", 1)]


def test_a_database_with_no_ledger_gives_totals_that_are_priced_as_a_short_context_only_on_request(box):
    goose = Goose(box.home).session(1, accumulated_input_tokens=10**6, accumulated_output_tokens=0)
    goose.message("user", "Hi").script("DROP TABLE usage_ledger")
    read(box)
    assert box.sql("SELECT input_tokens, cost_usd FROM usage") == [(10**6, None)]
    write(box.home / ".config/clawgs/prices.toml", b'[[price]]\nmodels = ["*"]\nfactors = { estimate = 1 }')
    read(box)
    assert box.sql("SELECT input_tokens, cost_usd FROM usage") == [(10**6, 1.25)]
    assert box.column("SELECT cost_usd FROM usage_totals") == [1.25]


def test_an_unknown_schema_is_reported(box):
    Goose(box.home).session(1).message("user", "Hi").script("ALTER TABLE messages RENAME TO turns")
    [warning] = take_in()
    assert "its schema is not one that this release knows" in warning
