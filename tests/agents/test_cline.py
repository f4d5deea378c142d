"""Cline's sessions, and the tasks of Cline, Roo Code and Kilo, from their files to the public tables."""

import pytest

from agent_checks import archived, assert_equals_fresh_import, outcomes, read, said, tokens, write_json
from formats.cline import DIFF, EXTENSIONS, ROOT, START, Session, Task, in_xml, native, text
from rows import take_in
from transcripts import CWD, unshared, write


def test_a_session_fills_the_public_tables(box):
    write(box.home / ROOT / "settings/providers.json", b'{"apiKey": "never-to-be-stored"}')
    session = Session().user("Fix the cart")
    session.call("editor", {"path": "cart.py", "old_text": "x", "new_text": "y"}, '{"result": "Ok", "success": true}')
    session.call("editor", {"path": "b.py", "new_text": "z"}, '{"result": "", "error": "No", "success": false}')
    session.call("run_commands", {"commands": ["ls", "pytest"]}, [{"success": True}, {"success": False}])
    committed = [{"result": "[main abc1234] Fix", "success": True}]
    session.call("run_commands", {"commands": [{"command": "git", "args": ["commit", "-m", "Fix"]}]}, committed)
    session.call("submit_and_exit", {"summary": "Fixed it."}, "Submitted").save(box, title="Cart", git={"branch": "b"})

    assert box.sql("SELECT agent, title, cwd FROM sessions") == [("cline", "Cart", CWD)]
    assert [words for _, words in said(box)][:3] == ["Fix the cart", "cart.py\n-x\n+y", "Ok"]
    assert [outcome for _, outcome in outcomes(box)] == ["ok", "failed", "failed", "ok"]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert box.column("SELECT sha FROM commits") == ["abc1234"]
    assert tokens(box) == (50, 500, 5, 25)
    assert box.json("extract", "--tool", "cline", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Fixed it."
    assert b"never-to-be-stored" not in archived(box)


def test_a_rewritten_session_is_archived_once_and_a_half_written_one_waits(box):
    session = Session()
    for number in range(3):
        path = session.user(f"Turn {number}").say("Yes").save(box, usage=number)
        path.write_bytes(path.read_bytes()[:40])
        take_in()
        assert box.column("SELECT prompt_count FROM sessions") == [number + 1]
    session.save(box)
    assert archived(box).count(b"Turn 0") == 1
    assert_equals_fresh_import(box)


def test_a_fork_counts_its_own_work_and_a_subagent_is_a_session(box):
    parent = Session().user("First").say("One")
    forks = [parent]
    for id in (f"{START + 1}_bbbbb", f"{START + 2}_ccccc"):
        fork = Session(id)
        fork.messages = list(forks[-1].messages)
        fork.user("More").say("Yes").save(box, fork={"forkedFromSessionId": forks[-1].id})
        forks.append(fork)
    child = {"sessionId": f"{parent.id}__agent_1", "origin": {"parentThreadId": parent.id}}
    child["messages"] = Session().add("user", text("Look")).say("Seen").messages
    write_json(box.home / ROOT / "sessions" / parent.id / "agent_1.messages.json", child)
    parent.save(box)

    assert box.sql(
        "SELECT kind, parent_session_id, forked_from, prompt_count, cwd FROM sessions ORDER BY session_id"
    ) == [
        ("main", None, None, 1, CWD),
        ("subagent", parent.id, None, 0, CWD),
        ("main", None, parent.id, 1, CWD),
        ("main", None, forks[1].id, 1, CWD),
    ]
    assert tokens(box) == (40, 400, 4, 20)


def test_a_deleted_session_is_restored_resumed_and_forgotten(box):
    session = Session(f"{START}_{unshared(1)}", cwd=str(box.root.resolve())).user("Go").say("Gone")
    before = {file: file.read_bytes() for file in session.save(box, title="Go").parent.iterdir()}
    for file in before:
        file.unlink()
    write(box.root / "bin/cline", b'#!/bin/sh\necho "$@"\n').chmod(0o755)
    assert box.run("resume", session.id, env={"PATH": str(box.root / "bin")}).stdout == f"--id {session.id}\n"
    assert {file: file.read_bytes() for file in before} == before
    box.run("forget", session.id, "--yes")
    read(box)
    assert box.sql("SELECT * FROM files") == []


@pytest.mark.parametrize(("call", "has_times"), [(native, True), (in_xml, True), (in_xml, False)])
def test_a_task_fills_the_public_tables(box, call, has_times):
    write_json(box.home / ROOT / "state/taskHistory.json", [{"id": str(START), "cwdOnTaskInitialization": "/srv/own"}])
    task, edited = Task(has_times=has_times), "[replace_in_file for 'cart.py'] Result:"
    failure = [f"{edited}\nThe tool execution failed", f"{edited}\n(tool did not return anything)"]
    task.step(text("Looking"), call("replace_in_file", path="cart.py", diff="?"), results=failure)
    task.step(call("replace_in_file", path="cart.py", diff=DIFF), results=[edited, "Saved"])
    task.show("api_req_started", "{}").show("api_req_retried")
    task.step(
        call("execute_command", command="a\nb"),
        results=["[execute_command for 'a\nb'] Result:\nCommand failed with exit code 1."],
    )
    task.step(
        call("execute_command", command="rm x"), results=["[execute_command] Result: The user denied this operation."]
    )
    task.show("user_feedback", "Keep it").finish("Fixed it.").save(box)

    assert box.sql("SELECT agent, title, cwd, prompt_count FROM sessions") == [("cline", "Fix the cart", "/srv/own", 2)]
    assert [words for _, words in said(box)][4:6] == ["cart.py\n-x\n+y", "Saved"]
    assert [words for _, words in said(box, "event_type = 'assistant_message'")] == ["Looking", "Fixed it."]
    assert [outcome for _, outcome in outcomes(box)] == ["failed", "ok", "failed", "rejected"]
    assert box.column("SELECT file_path FROM file_edits") == ["/srv/own/cart.py"]
    assert tokens(box) == (555, 500, 5, 25)
    assert box.json("extract", "--tool", "cline", "--cwd", "/srv/own")["snapshot"]["awaiting_user_text"] == "Fixed it."
    assert box.sql("SELECT * FROM unknown_records") == []


def test_a_tasks_two_files_may_change_in_any_order(box):
    task = Task().step(native("read_file", path="a.py"), results=["[read_file for 'a.py'] Result:\nline"])
    task.show("tool", '{"tool": "readFile", "path": "a.py"}').show("text", "Reading").finish("Read")
    shown, sent = task.shown, task.sent
    for task.shown, task.sent in [(shown[:2], sent), (shown[:4], sent[:1]), (shown, []), (shown, sent)]:
        task.save(box)
        assert outcomes(box)[0][0] == "read_file"
    assert [words for _, words in said(box)] == ["Fix the cart", "Reading", "a.py", "line", "Read"]
    assert_equals_fresh_import(box)


def test_a_restored_checkpoint_leaves_its_turn_marked(box):
    task = Task().finish("One").show("user_feedback", "Undo me").finish("Undone").save(box)
    del task.shown[4:], task.sent[2:]
    task.save(box)
    assert [words for _, words in said(box, "removed")] == ["Undo me", "Undone"]


def test_tasks_with_one_id_are_one_session_only_if_they_are_one_task(box):
    extension = f"{EXTENSIONS}/saoudrizwan.claude-dev"
    Task("Here").finish("Yes").save(box).save(box, extension)
    Task("There").finish("Yes").save(box, extension.replace("Code", "Cursor"))
    assert box.sql("SELECT title, prompt_count FROM sessions ORDER BY 1") == [("Here", 1), ("There", 1)]
    assert tokens(box) == (222, 200, 2, 10)

    [id] = box.column("SELECT session_id FROM sessions WHERE title = 'There'")
    assert "only from its own history" in box.run("resume", id, status=1).stderr
    box.run("forget", id, "--yes")
    read(box)
    assert box.column("SELECT title FROM sessions") == ["Here"]
    assert b"There" not in archived(box)


@pytest.mark.parametrize(("agent", "folder"), [("roo", "rooveterinaryinc.roo-cline"), ("kilo", "kilocode.kilo-code")])
def test_a_fork_of_cline_has_its_own_name_tools_and_subtasks(box, agent, folder):
    diff = "<<<<<<< SEARCH\n:start_line:1\n-------\nx\n=======\ny\n>>>>>>> REPLACE"
    ended = "Command executed in terminal within working directory '/'. Exit code: 2\nOutput:"
    results = [
        {"type": "tool_result", "tool_use_id": id, "content": words}
        for id, words in [("execute_command", ended), ("apply_diff", "Ok")]
    ]
    task, root = Task(kind="text", provider=None), f"{EXTENSIONS}/{folder}"
    task.step(native("apply_diff", path="a.py", diff=diff), native("execute_command", command="make"), results=results)
    task.finish("Done").save(box, root, "parent")
    assert box.sql("SELECT agent, title, cwd FROM sessions") == [(agent, "Fix the cart", CWD)]
    assert said(box)[1] == ("tool_use", "a.py\n-x\n+y")
    assert outcomes(box) == [("apply_diff", "ok"), ("execute_command", "failed")]
    assert (tokens(box), set(box.column("SELECT model FROM usage"))) == ((20, 200, 2, 10), {"tagged"})

    write_json(box.home / root / "tasks/child/history_item.json", {"workspace": "/srv/own", "parentTaskId": "parent"})
    Task("Look", "text").save(box, root, "child")
    assert box.sql("SELECT parent_session_id, cwd FROM sessions WHERE kind = 'subagent'") == [("parent", "/srv/own")]


@pytest.mark.parametrize(
    ("provider", "model", "is_priced"),
    [("anthropic", "claude-haiku-4-5", 1), ("openrouter", "claude-haiku-4-5", 1), ("openai-compatible", "gpt-5", 0)],
)
def test_a_response_whose_reasoning_may_be_uncounted_has_no_price(box, provider, model, is_priced):
    session = Session().user("Hi").say("Yes")
    session.messages[-1]["modelInfo"] = {"id": model, "provider": provider}
    session.save(box)
    assert box.column("SELECT cost_usd IS NOT NULL FROM usage") == [is_priced]
