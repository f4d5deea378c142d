"""OpenClaw's database, from its rows to the public tables."""

import json
import sqlite3
from contextlib import closing

import zstandard

from agent_checks import archived, assert_equals_fresh_import, outcomes, read, said
from sandbox import eventually
from served import Served
from transcripts import CWD, Pi

SCHEMA = """PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS auth_profile_store AS SELECT 'sk-secret' AS key;
CREATE TABLE IF NOT EXISTS session_nodes (session_key PRIMARY KEY, label);
CREATE TABLE IF NOT EXISTS session_windows (session_id PRIMARY KEY, session_key, channel, spawned_by,
    previous_session_id, display_name, created_at DEFAULT 1, updated_at DEFAULT 1);
CREATE TABLE IF NOT EXISTS transcript_rewrite_watermarks (session_id, generation);
CREATE TABLE IF NOT EXISTS transcript_events (session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq));
"""


def save(box, session, label=None, channel=None, spawned_by=None):
    (folder := box.home / ".openclaw/agents/main/agent").mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "openclaw-agent.sqlite")) as db, db:
        db.executescript(SCHEMA)
        db.execute("REPLACE INTO session_nodes VALUES (?, ?)", (f"key:{session.id}", label))
        window = session.id, f"key:{session.id}", channel, spawned_by
        db.execute("REPLACE INTO session_windows VALUES (?, ?, ?, ?, NULL, NULL, 1, 1)", window)
        for seq, text in enumerate(map(json.dumps, session.records)):
            stored = (None, zstandard.compress(text.encode())) if len(text) > 1000 else (text, None)
            db.execute("REPLACE INTO transcript_events VALUES (?, ?, ?, ?)", (session.id, seq, *stored))


def test_a_session_is_followed_into_the_public_tables_without_the_credentials(box):
    session = Pi().user("Fix the cart").edit("cart.py").call("exec", {"command": "pytest"}).result("pelican " * 200)
    session.records[-1]["message"]["details"] = {"exitCode": 1}
    save(box, session)
    read(box)
    session.call("tool_call", {"id": "web_fetch", "args": {"url": "https://example.com"}}).result("Page").say("Fixed.")
    save(box, session, label="Cart")
    read(box)

    assert box.sql("SELECT session_id, agent, title, cwd FROM sessions") == [(session.id, "openclaw", "Cart", CWD)]
    assert outcomes(box) == [("edit", "ok"), ("exec", "failed"), ("web_fetch", "ok")]
    assert len(said(box, "text LIKE 'pelican%'")) == 1
    assert b"sk-secret" not in archived(box)
    assert_equals_fresh_import(box)
    assert box.json("extract", "--tool", "openclaw", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Fixed."
    assert "OpenClaw has no command that resumes" in box.run("resume", session.id, status=1).stderr


def test_a_subagent_names_its_parent_by_a_key(box):
    save(box, parent := Pi(1).user("Delegate"))
    save(box, Pi(2).user("Look"), spawned_by=f"key:{parent.id}")
    read(box)
    assert box.sql("SELECT title, parent_session_id FROM sessions ORDER BY 1") == [
        ("Delegate", None),
        ("Look", parent.id),
    ]


def test_chats_in_messaging_apps_are_read_only_on_request(box):
    save(box, Pi(1).user("At the terminal"))
    save(box, Pi(2).user("From a friend"), channel="telegram")
    read(box)
    assert b"friend" not in archived(box)
    save(box, Pi(3).user("Later"))
    box.run("import", env={"CLAWGS_OPENCLAW_CHATS": "1"})
    assert box.column("SELECT title FROM sessions ORDER BY 1") == ["At the terminal", "From a friend", "Later"]


def test_a_watcher_follows_a_database_that_appears_after_it_started(box):
    Served(box)
    session = Pi().user("One")
    for count in (1, 2):
        save(box, session)
        eventually(lambda count=count: box.column("SELECT prompt_count FROM sessions") == [count])
        session.user("Two")
