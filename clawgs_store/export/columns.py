"""The public tables and their columns' types. SQLite declares none for a view's expressions, so they go by name."""

# Each table, and the column whose month partitions it.
TABLES = {
    "sessions": "started_at",
    "events": "timestamp",
    "tool_calls": "timestamp",
    "file_edits": "timestamp",
    "commits": "timestamp",
    "pull_requests": "timestamp",
    "usage": "timestamp",
    "rate_limits": "timestamp",
    "snapshots": None,
    "recent_actions": None,
    "commit_signals": None,
    "action_cues": None,
}

TIMES = {"timestamp", "started_at", "last_activity_at", "phase_since", "ts", "resets_at"}
FLAGS = {
    *("source_missing", "abandoned", "removed", "inherited", "is_error", "awaiting_user_input"),
    *("candidate", "edited", "validated", "dirty_checked", "commit_seen"),
}
INTEGERS = {
    *("id", "event_id", "call_event_id", "result_event_id", "transcript_id", "ordinal"),
    *("prompt_count", "active_seconds", "duration_ms", "events_seen", "malformed_lines_skipped", "bytes_read"),
    *("tokens_in", "tokens_out", "token_count", "input_tokens", "output_tokens"),
    *("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "web_searches", "window_minutes"),
}
REALS = {"cost_usd", "used_percent"}
