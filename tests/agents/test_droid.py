"""Droid's records, from its files to the public tables."""

import itertools

from agent_checks import assert_equals_fresh_import, outcomes, read, said, tokens, write_json, write_lines
from transcripts import CWD, session_id

FOLDER = ".factory/sessions/" + CWD.replace("/", "-")
ticks = itertools.count()


class Session:
    def __init__(self, number=1, **header):
        self.id = session_id(number)
        start = {"type": "session_start", "id": self.id, "title": "New Session", "owner": "me", "cwd": CWD}
        self.records = [start | header]

    def message(self, role, *parts, prefix="m", **fields):
        tick = next(ticks)
        content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
        record = {"type": "message", "id": f"{prefix}-{tick}", "timestamp": f"2026-03-02T09:00:{tick:02}.000Z"}
        self.records.append(record | {"message": {"role": role, "content": content, **fields}})
        return self

    def run(self, name, arguments, is_error=False):
        self.message("assistant", {"type": "tool_use", "id": "c", "name": name, "input": arguments})
        return self.message("user", {"type": "tool_result", "tool_use_id": "c", "content": "", "is_error": is_error})

    def save(self, box, output=5):
        used = {"inputTokens": 10, "cacheReadTokens": 100, "cacheCreationTokens": 1, "outputTokens": output}
        settings = {
            "model": "gpt-5",
            "tokenUsage": used | {"thinkingTokens": 9},
            "inclusiveTokenUsage": {"inputTokens": 99},
        }
        write_json(box.home / FOLDER / f"{self.id}.settings.json", settings)
        write_json(box.home / FOLDER / f"{self.id}.settings.json.bak", settings)
        return write_lines(box.home / FOLDER / f"{self.id}.jsonl", self.records)


def test_a_session_fills_the_public_tables(box):
    session = Session().message("user", "Rules", prefix="context")
    session.message("user", "<system-reminder>Today</system-reminder>", "Fix the cart")
    session.run("Edit", {"file_path": f"{CWD}/cart.py", "old_str": "x", "new_str": "y"})
    session.run("Execute", {"command": "pytest"}, True).message("assistant", "Fixed.").save(box)
    read(box)

    assert box.sql("SELECT session_id, agent, title, cwd FROM sessions") == [(session.id, "droid", "Fix the cart", CWD)]
    assert said(box, "event_type = 'user_message'") == [("user_message", "Fix the cart")]
    assert outcomes(box) == [("Edit", "ok"), ("Execute", "failed")]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert tokens(box) == (10, 100, 1, 5)
    assert box.json("extract", "--tool", "droid", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Fixed."
    assert box.run("resume", session.id, "--print").stdout.endswith(f"droid --resume {session.id}\n")


def test_the_latest_total_and_title_replace_the_earlier_ones(box):
    session = Session().message("user", "One").message("assistant", "Yes")
    session.save(box)
    read(box)
    session.records[0] |= {"title": "Sums", "isSessionTitleManuallySet": True}
    session.message("user", "Two").save(box, output=50)
    read(box)
    assert box.sql("SELECT title, prompt_count FROM sessions") == [("Sums", 2)]
    assert box.sql("SELECT output_tokens, service FROM usage") == [(50, "running total")]
    assert_equals_fresh_import(box)


def test_forks_and_subagents_name_their_parents(box):
    parent = Session().message("user", "One").message("assistant", "Yes")
    fork = Session(2, parent=parent.id, forkedAtMessageId=parent.records[-1]["id"])
    fork.records += parent.records[1:]
    for session in (parent, fork.message("user", "Two"), Session(3, callingSessionId=parent.id).message("user", "Go")):
        session.save(box)
    read(box)
    assert box.sql("SELECT forked_from, parent_session_id, prompt_count FROM sessions ORDER BY session_id") == [
        (None, None, 1),
        (parent.id, None, 1),
        (None, parent.id, 0),
    ]


def test_a_total_has_no_price_once_the_session_has_changed_models(box):
    session = Session().message("user", "One").message("assistant", "Yes", modelId="gpt-5")
    session.save(box)
    read(box)
    assert box.sql("SELECT model, cost_usd > 0 FROM usage") == [("gpt-5", 1)]
    for output in (50, 70):
        session.message("assistant", "More", modelId="claude-haiku-4-5").save(box, output=output)
        read(box)
        assert box.sql("SELECT model, output_tokens, cost_usd FROM usage") == [(None, output, None)]
    assert_equals_fresh_import(box)
