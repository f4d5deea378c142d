"""Kimi Code's records, from its files to the public tables."""

import itertools
import re
from hashlib import sha256

from agent_checks import assert_equals_fresh_import, outcomes, read, said, tokens, write_json, write_lines
from served import Served
from transcripts import CWD, session_id

FOLDER = f".kimi-code/sessions/wd_shop_{sha256(CWD.encode()).hexdigest()[:12]}"
USAGE = {"inputOther": 10, "inputCacheRead": 100, "inputCacheCreation": 1, "output": 5}
ticks = itertools.count(1772442000000, 1000)


class Session:
    def __init__(self, number=1, agent="main"):
        self.id, self.agent, self.turns = f"session_{session_id(number)}", agent, itertools.count()
        self.records = [{"type": "metadata", "protocol_version": "1.5", "created_at": next(ticks)}]

    def add(self, type, **fields):
        self.records.append({"type": type, "time": next(ticks), **fields})
        return self

    def event(self, type, **fields):
        return self.add("context.append_loop_event", event={"type": type, **fields})

    def user(self, text, kind="user"):
        parts, origin = [{"type": "text", "text": text}], {"kind": kind}
        self.add("turn.prompt", input=parts, origin=origin, turnId=next(self.turns))
        return self.add("context.append_message", message={"role": "user", "content": parts, "origin": origin})

    def begin(self):
        return self.event("step.begin").add("usage.record", model="alias", usage=USAGE, usageScope="turn")

    def say(self, text):
        self.begin().event("content.part", part={"text": text}).event("step.end", usage=USAGE, model="kimi-k2")
        return self.add("turn.ended", reason="completed")

    def run(self, name, arguments, is_error=False):
        self.event("tool.call", toolCallId="c", name=name, args=arguments)
        return self.event("tool.result", toolCallId="c", result={"output": "", "isError": is_error})

    def fork(self, number):
        fork = Session(number, self.agent)
        fork.records = list(self.records)
        return fork.add("forked")

    def save(self, box, **state):
        write_json(box.home / FOLDER / self.id / "state.json", {"id": self.id, "cwd": CWD, **state})
        return write_lines(box.home / FOLDER / self.id / "agents" / self.agent / "wire.jsonl", self.records)


def test_a_session_fills_the_public_tables(box):
    session = Session().user("Fix the cart").event("content.part", part={"think": "Hm"})
    session.run("Edit", {"path": "cart.py", "old_string": "x", "new_string": "y"})
    session.run("Bash", {"command": "pytest"}, True).say("Fixed.")
    session.add("usage.record", model="alias", usage=USAGE, usageScope="session")
    session.add("context.apply_compaction", summary="So far").save(box, title="Cart", isCustomTitle=True)
    read(box)

    assert box.sql("SELECT session_id, agent, title, cwd FROM sessions") == [(session.id, "kimi", "Cart", CWD)]
    assert [text for _, text in said(box, "tool_name IS NULL")] == ["Fix the cart", "Hm", "Fixed.", "So far"]
    assert outcomes(box) == [("Edit", "ok"), ("Bash", "failed")]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert box.column("SELECT model FROM usage") == ["kimi-k2"] * 2
    assert box.sql("SELECT * FROM unknown_records") == []
    assert box.json("extract", "--tool", "kimi", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Fixed."
    assert box.run("resume", session.id, "--print").stdout.endswith(f"kimi -S {session.id}\n")


def test_a_step_that_never_ends_is_paid_for_under_the_model_that_its_alias_had(box):
    session = Session().user("Go").begin()
    session.save(box)
    read(box)
    session.event("step.end", model="kimi-k2").begin().save(box)
    read(box)
    assert box.column("SELECT model FROM usage") == ["kimi-k2"] * 2
    assert box.column("SELECT user_task FROM snapshots") == ["Go"]
    assert_equals_fresh_import(box)


def test_a_first_step_that_never_ends_is_paid_for_under_its_alias_at_the_next_prompt(box):
    Session().user("Go").begin().user("Again").say("Done").save(box)
    read(box)
    assert box.column("SELECT model FROM usage ORDER BY timestamp") == ["alias", "kimi-k2"]


def test_an_undo_abandons_its_turns(box):
    Session().user("One").say("Yes").user("Wrong").say("Oh").add("context.undone", fromTurnId=1).user("Right").save(box)
    read(box)
    assert box.column("SELECT text FROM events WHERE abandoned ORDER BY id") == ["Wrong", "Oh"]


def test_a_fork_copies_its_subagents_and_they_count_once(box):
    parent, child = Session(2).user("Delegate").say("Done"), Session(2, "agent-0").user("Look", "system_trigger")
    for session in (parent.fork(1).user("More").say("Fine"), child.say("Seen").fork(1), parent, child):
        session.save(box)
        read(box)
    assert tokens(box) == (30, 300, 3, 15)
    assert sorted(text for _, text in said(box)) == ["Delegate", "Done", "Fine", "Look", "More", "Seen"]
    assert box.column("SELECT forked_from FROM sessions WHERE kind = 'main' ORDER BY session_id") == [parent.id, None]
    assert "Seen" in box.run("show", f"sub-{parent.id}/agent-0").stdout
    assert_equals_fresh_import(box)


def test_a_subagents_page_opens_though_its_id_has_a_slash(box):
    parent = Session().user("Delegate").say("Done")
    parent.save(box)
    Session(agent="agent-0").user("Look", "system_trigger").say("Seen by a pelican").save(box)
    read(box)
    served = Served(box)
    link = re.findall(r'href="(/session/[^"#?]*agent-0)', served.get("/search?q=pelican").text)[0]
    assert "Seen by a pelican" in served.get(link).text
