"""Claude Desktop's local tasks, from their files to the public tables."""

import pytest

from agent_checks import archived, assert_equals_fresh_import, read, said, write_json, write_lines
from transcripts import CWD, Claude, session_id, write

TASK = session_id(77)
ACCOUNT = "Library/Application Support/Claude/local-agent-mode-sessions/account/organization"
PROMPT = "<uploaded_files>\n<file><file_path>a.csv</file_path></file>\n</uploaded_files>\n\nSum the prices"


def conversation():
    session = Claude(1, cwd="/sessions/quiet-lake").user(PROMPT).call("mcp__workspace__bash", {"command": "wc a.csv"})
    return session.result("3").say("Twelve.")


def save_audit(folder, session):
    lines = [
        {key: record[key] for key in ("type", "uuid", "message")}
        | {"session_id": session.id, "_audit_timestamp": record["timestamp"]}
        for record in session.records
    ]
    total = {"type": "result", "usage": {"input_tokens": 999}, "_audit_timestamp": lines[-1]["_audit_timestamp"]}
    write_lines(folder / "audit.jsonl", [lines[0], lines[0] | {"isReplay": True}, *lines[1:], total])


@pytest.mark.parametrize("level", ["", "agent"])
def test_a_task_is_one_session_and_its_audit_log_gives_way_to_its_transcripts(box, level):
    folder, first = box.home / ACCOUNT / level / f"local_{TASK}", conversation()
    details = {"sessionId": folder.name, "title": "Prices", "cwd": first.cwd, "userSelectedFolders": [CWD]}
    write_json(folder.with_suffix(".json"), details)
    for name in (".audit-key", "outputs/private.jsonl", ".claude/.claude.json"):
        write(folder / name, b'{"type": "user", "message": {"content": "sk-secret"}}\n')
    save_audit(folder, first)
    read(box)
    alone = said(box), box.sql("SELECT output_tokens FROM usage")
    assert said(box, "event_type = 'user_message'") == [("user_message", "Sum the prices")]
    assert box.column("SELECT command FROM tool_calls WHERE kind = 'shell'") == ["wc a.csv"]

    write(folder / f".claude/projects/-sessions/{first.id}.jsonl", first.records)
    read(box)
    assert (said(box), box.sql("SELECT output_tokens FROM usage")) == alone
    write(folder / f".claude/projects/-sessions/{session_id(2)}.jsonl", Claude(2).user("Again").records)
    read(box)
    assert box.sql("SELECT session_id, agent, title, cwd, prompt_count FROM sessions") == [
        (TASK, "claude-desktop", "Prices", CWD, 2)
    ]
    assert b"sk-secret" not in archived(box)
    assert box.sql("SELECT * FROM unknown_records") == []
    assert_equals_fresh_import(box)
    assert "Claude Desktop has no command that resumes" in box.run("resume", TASK, status=1).stderr


def test_a_subagent_belongs_to_the_task(box):
    folder = box.home / ACCOUNT / f"local_{TASK}/.claude/projects/-sessions"
    write(folder / f"{session_id(1)}.jsonl", conversation().records)
    write(folder / f"{session_id(1)}/subagents/agent-a1.jsonl", Claude(1, subagent="a1").user("Look").records)
    write_json(folder / f"{session_id(1)}/subagents/agent-a1.meta.json", {"description": "Survey"})
    read(box)
    assert box.sql("SELECT title, parent_session_id FROM sessions ORDER BY 1") == [
        ("Sum the prices", None),
        ("Survey", TASK),
    ]
