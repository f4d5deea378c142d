"""Telling an agent's transcript from any other JSON lines in a folder that a person imports."""

import pytest

from transcripts import Claude, Codex, Gemini, Pi, write

AT = "2026-03-02T09:00:00Z"
APPLICATION_LOGS = [
    {"level": "info", "message": "Server started"},
    {"level": "info", "message": {"content": "Server started"}},
    {"type": "user", "action": "login", "name": "root"},
    {"type": "user", "message": "Password changed"},
    {"type": "user", "message": {"role": "admin", "content": "Password changed"}},
    {"type": "user", "id": "7", "timestamp": AT, "content": "Logged in"},
    {"type": "response", "status": 200, "payload": {"bytes": 512}},
    {"topic": "orders", "payload": {"id": 7}},
    {"record_type": "invoice", "total": 7},
    {"id": "7", "timestamp": AT, "instructions": "Leave it at the door"},
    {"type": "session", "id": "7", "cwd": "/root", "tty": "pts/0"},
    {"type": "message", "timestamp": AT, "message": {"text": "Hello"}},
    {"$set": {"price": 7}},
    {"type": ["user"], "payload": {}, "message": []},
]


def test_application_logs_are_no_sessions_and_are_not_archived(box):
    for number, line in enumerate(APPLICATION_LOGS):
        write(box.root / f"logs/{number}.jsonl", [line] * 2)
    box.run("import", box.root / "logs")
    assert box.sql("SELECT path FROM files") == box.sql("SELECT * FROM sessions") == []


@pytest.mark.parametrize("lost_lines", [0, 1])
def test_each_agents_transcript_is_recognized_with_or_without_its_first_line(box, lost_lines):
    for number, builder in enumerate([Claude, Codex, Gemini, Pi], 1):
        session = builder(number).user("Hello").say("Hi").user("Again")
        write(box.root / f"logs/{builder.__name__.lower()}.jsonl", session.records[lost_lines:])
    box.run("import", box.root / "logs")
    assert box.sql("SELECT agent, path FROM files ORDER BY 1") == [
        (agent, f"{agent}.jsonl") for agent in ("claude", "codex", "gemini", "pi")
    ]
