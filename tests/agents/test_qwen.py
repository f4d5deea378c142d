"""Qwen Code's records, from its files to the public tables."""

import itertools

import pytest

from agent_checks import assert_equals_fresh_import, outcomes, read, said, tokens, write_json, write_lines
from transcripts import CWD, session_id

FOLDER = ".qwen/projects/" + CWD.replace("/", "-")
USAGE = {"promptTokenCount": 110, "cachedContentTokenCount": 100, "candidatesTokenCount": 5, "totalTokenCount": 115}
REQUEST = {"event.name": "qwen-code.api_response", "model": "coder", "input_token_count": 110, "output_token_count": 5}
ticks = itertools.count()


class Session:
    def __init__(self, number=1, **envelope):
        self.id, self.envelope, self.records = session_id(number), envelope, []

    def add(self, type, *parts, **fields):
        tick = next(ticks)
        record = {"uuid": f"u{tick}", "parentUuid": self.records[-1]["uuid"] if self.records else None, "type": type}
        record |= {"sessionId": self.id, "cwd": CWD, "timestamp": f"2026-03-02T09:{tick // 60:02}:{tick % 60:02}.000Z"}
        self.records.append(record | {"message": {"parts": list(parts)}} | self.envelope | fields)
        return self

    def user(self, text, **fields):
        return self.add("user", {"text": text}, **fields)

    def say(self, text, **fields):
        return self.add("assistant", {"text": text}, **{"model": "coder", "usageMetadata": USAGE} | fields)

    def run(self, name, arguments, **response):
        self.add("assistant", {"functionCall": {"id": "c", "name": name, "args": arguments}})
        return self.add("tool_result", {"functionResponse": {"id": "c", "response": response}})

    def system(self, subtype, payload, **fields):
        return self.add("system", {"text": "Not a prompt"}, subtype=subtype, systemPayload=payload, **fields)

    def request(self, **event):
        return self.system("ui_telemetry", {"uiEvent": REQUEST | {"cached_content_token_count": 100} | event})

    def save(self, box, name="chats/{id}.jsonl"):
        return write_lines(box.home / FOLDER / name.format(id=self.id), self.records)


def test_a_session_fills_the_public_tables(box):
    session = Session().user("Fix the cart").user("A job ended", subtype="notification")
    session.add("assistant", {"text": "Hm", "thought": True})
    session.run("edit", {"file_path": f"{CWD}/cart.py", "old_string": "x", "new_string": "y"}, output="Updated")
    session.run("run_shell_command", {"command": "pytest"}, error="Exit Code: 1")
    session.run("write_file", {"file_path": "/a"}, error="[Operation Cancelled] Reason: User did not allow tool call")
    committed = "Directory: (root)\nOutput (stdout and stderr combined): [main abc1234] Fix"
    session.run("tool_call", {"name": "run_shell_command", "arguments": {"command": "git commit"}}, output=committed)
    session.say("Fixed.").system("slash_command", {"phase": "invocation", "rawCommand": "/rename Cart"})
    session.system("custom_title", {"customTitle": "Cart", "titleSource": "manual"}).save(box)
    read(box)

    assert box.sql("SELECT session_id, agent, title, cwd, prompt_count FROM sessions") == [
        (session.id, "qwen", "Cart", CWD, 1)
    ]
    assert [type for type, _ in said(box, "tool_name IS NULL")] == [
        *("user_message", "system", "thinking", "assistant_message", "command")
    ]
    assert [outcome for _, outcome in outcomes(box)] == ["ok", "failed", "rejected", "ok"]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert box.column("SELECT sha FROM commits") == ["abc1234"]
    assert tokens(box) == (10, 100, 0, 5)
    snapshot = box.json("extract", "--tool", "qwen", "--cwd", CWD)["snapshot"]
    assert (snapshot["user_task"], snapshot["awaiting_user_text"]) == ("Fix the cart", "Fixed.")


@pytest.mark.parametrize(("total", "output"), [(115, 5), (118, 8)])
def test_thoughts_are_added_only_where_the_total_has_them_apart(box, total, output):
    Session().user("Hi").say("Yes", usageMetadata=USAGE | {"thoughtsTokenCount": 3, "totalTokenCount": total}).save(box)
    read(box)
    assert tokens(box)[3] == output


def test_a_rewind_abandons_and_a_fork_counts_only_its_own(box):
    parent = Session().user("One").say("Yes")
    fork = Session(2)
    fork.records = [r | {"sessionId": fork.id, "forkedFrom": {"sessionId": parent.id}} for r in parent.records]
    kept = parent.records[-1]["uuid"]
    parent.user("Wrong")
    for _ in range(20):
        parent.system("file_history_snapshot", {})
    parent.say("Oh").system("rewind", {}, parentUuid=kept).user("Right").save(box)
    fork.user("Forked").say("Fine").save(box)
    read(box)

    assert box.column("SELECT text FROM events WHERE abandoned ORDER BY id") == ["Wrong", "Oh"]
    assert box.sql("SELECT forked_from, prompt_count FROM sessions ORDER BY session_id") == [(None, 3), (parent.id, 1)]
    assert box.column("SELECT count(*) FROM usage GROUP BY session_id ORDER BY session_id") == [2, 1]


@pytest.mark.parametrize("order", [1, -1])
def test_the_log_of_requests_adds_only_side_requests_and_a_subagents_model(box, order):
    parent = Session().user("Delegate").say("Done")
    child = Session(isSidechain=True, agentId="a1").user("Look").say("Seen", model=None)
    log = Session().request(prompt_id="s########0").request(prompt_id="s#a1#0", subagent_id="a1")
    log.request(prompt_id="compress-1")
    parent.save(box)
    write_json(box.home / FOLDER / f"subagents/{parent.id}/agent-a1.meta.json", {"description": "Survey"})
    for session, name in [(log, "chats/{id}.telemetry.json"), (child, "subagents/{id}/agent-a1.jsonl")][::order]:
        session.save(box, name)
        read(box)

    counted = (
        "SELECT title, parent_session_id, model, count(*) FROM usage JOIN sessions USING (session_id) GROUP BY 1, 3"
    )
    assert box.sql(counted) == [("Delegate", None, "coder", 2), ("Survey", parent.id, "coder", 1)]
    assert_equals_fresh_import(box)
    box.run("forget", parent.id, "--yes")
    read(box)
    assert box.sql("SELECT * FROM files") == box.sql("SELECT * FROM usage") == []


def test_a_deleted_session_is_restored_to_resume_it(box):
    session = Session().user("Hi").say("Hello")
    data = (path := session.save(box)).read_bytes()
    read(box)
    path.unlink()
    box.run("restore", session.id)
    assert path.read_bytes() == data
    assert box.run("resume", session.id, "--print").stdout.endswith(f"qwen --resume {session.id}\n")


def test_input_that_may_hold_cache_writes_is_priced_only_where_they_cost_the_same(box):
    Session().user("Hi").say("Yes", model="claude-haiku-4-5").say("Again", model="gpt-5").save(box)
    read(box)
    assert box.sql("SELECT model, cost_usd > 0 FROM usage ORDER BY 1") == [("claude-haiku-4-5", None), ("gpt-5", 1)]
