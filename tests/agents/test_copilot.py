"""GitHub Copilot CLI's events, from its files to the public tables."""

from agent_checks import assert_equals_fresh_import, outcomes, read, said, tokens, write_lines
from formats.copilot import MODEL, USAGE, Session
from transcripts import CWD, unshared, write


def test_a_session_fills_the_public_tables(box):
    session = Session().user("Fix the cart").call("edit", {"path": "cart.py", "old_str": "x", "new_str": "y"}).result()
    session.call("create", {"path": "b.py", "file_text": "z"}).result(error={"message": "Exists"})
    session.call("apply_patch", "*** Begin Patch\n*** Add File: c.py\n+1\n*** End Patch").result()
    session.call("bash", {"command": "pytest"}).result(shellExecution={"exitCode": 1})
    session.call("bash", {"command": "make"}).result("no\n<shellId: 0 completed with exit code 2>")
    session.call("bash", {"command": "git commit -am Fix"}).result("[main abc1234] Fix", shellExecution={"exitCode": 0})
    session.say("Fixed it.", reasoningText="Done, I think").save(box)

    assert box.sql("SELECT agent, title, cwd, git_branch FROM sessions") == [("copilot", "Fix the cart", CWD, "main")]
    assert [outcome for _, outcome in outcomes(box)] == ["ok", "failed", "ok", "failed", "failed", "ok"]
    assert said(box)[1] == ("tool_use", "cart.py\n-x\n+y")
    assert sorted(box.column("SELECT file_path FROM file_edits")) == [f"{CWD}/c.py", f"{CWD}/cart.py"]
    assert box.column("SELECT sha FROM commits") == ["abc1234"]
    assert tokens(box) == (70, 700, 7, 35)
    assert box.column("SELECT tokens_out FROM events WHERE text = 'Fixed it.'") == [5]
    assert box.sql("SELECT phase, awaiting_user_text, token_count FROM snapshots") == [("done", "Fixed it.", 111)]
    assert box.sql("SELECT * FROM unknown_records") == []


def test_reading_event_by_event_equals_a_fresh_import(box):
    session = Session().user("Go").call("view", {"path": "a.py"}).result("text").say("Seen")
    events = session.events
    for count in range(1, len(events) + 1):
        session.events = events[:count]
        session.save(box)
    assert_equals_fresh_import(box)


def test_the_name_in_the_workspace_file_is_the_title_and_follows_a_rename(box):
    session = Session().user("Go")
    for workspace, title in [("name: 2026\n", "2026"), ("name: |-\n  Two:\n  lines\nuser_named: true\n", "Two: lines")]:
        session.save(box, workspace)
        assert box.column("SELECT title FROM sessions") == [title]


def test_only_what_the_person_typed_is_a_prompt(box):
    session = Session().user("Go").user("A skill", source="skill-x").user("On", isAutopilotContinuation=True)
    session.add("tool.user_requested", toolCallId="own", toolName="local_shell", arguments={"command": "ls"})
    session.add("tool.execution_complete", toolCallId="own", isUserRequested=True, result={"content": "a.py"})
    session.call("bash", {"command": "rm -r x"})
    denial = {"kind": "denied-interactively-by-user", "feedback": "Keep it"}
    session.add("permission.completed", toolCallId=session.call_id, result=denial).result(error={"message": "Denied"})
    session.add("abort").save(box)
    assert said(box, "speaker = 'person'") == [("user_message", "Go"), ("command", "!ls"), ("tool_result", "Keep it")]
    assert outcomes(box) == [("bash", "rejected")]


def test_a_subagent_counts_in_its_parent_and_does_not_end_the_turn(box):
    session = Session().user("Delegate").call("task", {"description": "Survey"})
    session.user("Look around", agent="a", source="agent-1").say("Seen", "a").save(box)
    assert box.sql("SELECT user_task, phase FROM snapshots") == [("Delegate", "tool")]
    assert said(box, "subtype = 'brief'") == [("system", "Look around")]
    assert tokens(box) == (20, 200, 2, 10)


def test_a_forks_copies_do_not_count_even_without_its_parent(box):
    parent = Session().user("First").say("One")
    fork = Session(2)
    fork.events += parent.events[1:]
    fork.add("session.info", infoType="fork", message=f'Forked from "First" ({parent.id}) as "Other" ({fork.id}).')
    fork.user("Second").say("Two").save(box)
    assert box.sql("SELECT forked_from, prompt_count FROM sessions") == [(parent.id, 1)]
    assert tokens(box) == (10, 100, 1, 5)
    parent.save(box)
    assert tokens(box) == (20, 200, 2, 10)


def test_a_turn_that_a_rewind_cut_out_stays_marked(box):
    session = Session().user("Keep").say("Kept").user("Undo me").say("Undone")
    session.save(box)
    del session.events[-3:]
    session.user("Instead").save(box)
    assert [text for _, text in said(box, "removed")] == ["Undo me", "Undone"]
    assert box.column("SELECT last_prompt FROM sessions") == ["Instead"]


def test_a_compaction_is_paid_for_and_running_totals_are_not_added(box):
    session = Session().user("Go").say("Gone")
    session.add("session.compaction_complete", success=True, summaryContent="In short", compactionTokensUsed=USAGE)
    session.add("session.shutdown", modelMetrics={MODEL: {"usage": USAGE}}).save(box)
    assert said(box, "subtype = 'compaction'") == [("system", "In short")]
    assert tokens(box) == (20, 200, 2, 10)


def test_an_older_release_is_counted_from_what_its_totals_gain(box):
    session = Session()
    for times in (1, 2, 1):  # The third process starts its totals again.
        totals = {name: count * times for name, count in USAGE.items() if name != "model"}
        session.user("Go").add("assistant.message", content="Gone", model=MODEL, outputTokens=5)
        session.add("session.shutdown", modelMetrics={MODEL: {"usage": totals}})
    session.save(box)
    assert tokens(box) == (30, 300, 3, 15)
    assert box.column("SELECT DISTINCT service FROM usage WHERE input_tokens") == ["running total"]


def test_a_deleted_session_is_extracted_restored_resumed_and_forgotten(box):
    session = Session(unshared(1), cwd=str(box.root.resolve())).user("Go").say("Gone")
    path = session.save(box)
    assert box.json("extract", "--tool", "copilot", "--cwd", session.cwd)["snapshot"]["user_task"] == "Go"
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    for file in before:
        file.unlink()
    write(box.root / "bin/copilot", b'#!/bin/sh\necho "$@"\n').chmod(0o755)
    assert box.run("resume", session.id, env={"PATH": str(box.root / "bin")}).stdout == f"--resume={session.id}\n"
    assert {file: file.read_bytes() for file in before} == before
    box.run("forget", session.id, "--yes")
    read(box)
    assert box.sql("SELECT * FROM files") == []


def test_a_loose_file_is_recognized(box):
    session = Session().user("Go")
    box.run("import", write_lines(box.root / "loose/copy.jsonl", session.events))
    assert box.sql("SELECT session_id, agent FROM sessions") == [(session.id, "copilot")]


def test_an_absurd_count_stops_nothing(box):
    session = Session().add("assistant.message", content="One", outputTokens=2**64)
    session.add("session.usage_record", usage={"inputTokens": 2**64}).user("Go").save(box)
    assert box.column("SELECT prompt_count FROM sessions") == [1]
