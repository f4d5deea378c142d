"""Importing in this process, and comparing stores by what their users can see."""

import sqlite3
from collections import Counter
from contextlib import closing

import empty_store
from clawgs_store.db.location import store_path
from clawgs_store.ingest.opening import open_current
from clawgs_store.system import watchers

# Ids depend on the order of import, so they are left out. An event's number stands in for its place.
PUBLIC = {
    "sessions": """SELECT session_id, agent, title, project, git_branch, started_at, last_activity_at, prompt_count,
        last_prompt, kind, parent_session_id, forked_from, cwd, worktree, active_seconds FROM sessions""",
    "events": """SELECT session_id, id % (1 << 28), event_type, timestamp, summary, text, tool_name, file_path,
        tokens_in, tokens_out, speaker, subtype, abandoned FROM events""",
    "tool_calls": """SELECT session_id, timestamp, tool_name, kind, command, file_path, outcome, is_error, duration_ms,
        call_id, parent_call_id FROM tool_calls""",
    "file_edits": "SELECT session_id, timestamp, file_path, relative_path FROM file_edits",
    "commits": "SELECT session_id, timestamp, sha, subject FROM commits",
    "pull_requests": "SELECT session_id, timestamp, url FROM pull_requests",
    "usage": """SELECT session_id, timestamp, model, git_branch, input_tokens, cache_read_tokens, cache_write_tokens,
        cache_write_1h_tokens, output_tokens, web_searches, service FROM usage""",
    "rate_limits": "SELECT session_id, timestamp, name, window_minutes, used_percent, resets_at FROM rate_limits",
    "snapshots": """SELECT session_id, user_task, current_tool, current_tool_detail, token_count, awaiting_user_input,
        awaiting_user_text, phase, phase_since, events_seen, malformed_lines_skipped FROM snapshots""",
    "recent_actions": "SELECT session_id, ordinal, tool, detail, kind FROM recent_actions",
    "commit_signals": "SELECT session_id, candidate, edited, validated, dirty_checked, commit_seen FROM commit_signals",
    "action_cues": "SELECT session_id, kind FROM action_cues",
    "turns": "SELECT session_id, turns.id % (1 << 28), length FROM turns JOIN events USING (id)",
    "searchable": "SELECT session_id, all_events.text FROM searchable_texts JOIN all_events USING (id)",
}


def open_caught_up(**options):
    """Open the sandbox's store with its transcripts imported."""
    empty_store.create_if_missing(store_path())
    return open_current(**options)


def take_in():
    """Catch up as any command does. Returns the warnings."""
    warnings = []
    with closing(open_caught_up(warn=warnings.append)) as db:
        watchers.make_lock_file(db.path)  # So that no later command gives the first run's advice.
    return warnings


def public_rows(db_path):
    with closing(sqlite3.connect(db_path)) as db:
        return {name: Counter(db.execute(query)) for name, query in PUBLIC.items()}


def assert_sound(db_path):
    """The file is whole, the index matches its text, `sessions` is current, and no reader failed."""
    with closing(sqlite3.connect(db_path, timeout=30)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for index in ("events_fts", "messages_fts", "names_fts"):
            db.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('integrity-check', 1)")
        assert set(db.execute("SELECT * FROM sessions")) == set(db.execute("SELECT * FROM derived_sessions"))
        assert (
            db.execute("SELECT id FROM entries JOIN texts USING (id) WHERE text_length != length(text)").fetchall()
            == []
        )
        referred_to = "SELECT long_digest FROM entry_texts WHERE long_digest IS NOT NULL"
        assert set(db.execute("SELECT digest FROM long_texts")) == set(db.execute(referred_to))
        assert db.execute("SELECT reason FROM damage WHERE reason LIKE 'the reader failed%'").fetchall() == []


def instructions(db, work):
    """How many hundred steps SQLite's virtual machine takes."""
    steps = []
    db.set_progress_handler(lambda: steps.append(1), 100)
    work()
    return len(steps)
