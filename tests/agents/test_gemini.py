import hashlib
import json
from contextlib import closing
from itertools import permutations

import pytest

from clawgs_store import extract
from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import open_store
from clawgs_store.reports.functions import source_record
from rows import assert_sound, take_in
from transcripts import CWD, Gemini, as_bytes, write


def texts(box, where="1"):
    return box.column(f"SELECT text FROM events WHERE {where} ORDER BY id")


def found(box, word):
    return box.column("SELECT count(*) FROM events_fts WHERE events_fts MATCH ?", word)[0]


def put(box, path, data):
    file = write(box.home / path, data)
    assert take_in() == []
    assert_sound(box.db)
    return file


def test_a_message_written_three_times_is_one_response_and_one_call(stored):
    thought = {"subject": "Planning", "description": "Test first."}
    session = Gemini().user("Test it").run("pytest", "1 passed").say("All green", thoughts=[thought])
    box = stored(session)
    assert box.sql("SELECT event_type, text FROM events ORDER BY id") == [
        ("user_message", "Test it"),
        ("tool_use", "pytest"),
        ("tool_result", "Output: 1 passed\nProcess Group PGID: 7"),
        ("thinking", "Planning\nTest first."),
        ("assistant_message", "All green"),
    ]
    assert box.sql("SELECT session_id, outcome, duration_ms FROM tool_calls") == [(session.id, "ok", 1000)]
    assert box.sql("SELECT input_tokens, cache_read_tokens, output_tokens FROM usage") == [(60, 40, 7)] * 2
    assert box.column("SELECT tokens_out FROM events ORDER BY id") == [None, 7, None, 7, None]


def test_the_last_copy_wins_and_keeps_its_place(stored):
    session = Gemini().user("A tpyo")
    prompt = session.last
    box = stored(session.say("A first draft", tokens=None))
    session.again(content="The final answer", tokens={"input": 9, "output": 1}).raw(prompt | {"content": "No typo"})
    stored(session)
    assert texts(box) == ["No typo", "The final answer"]
    assert (found(box, "draft"), found(box, "final")) == (0, 1)
    assert box.sql("SELECT title, (SELECT sum(input_tokens) FROM usage) FROM sessions") == [("No typo", 9)]
    snapshot = extract("gemini", box.home / session.path).snapshot
    assert (snapshot.user_task, snapshot.awaiting_user_text) == ("No typo", "The final answer")
    assert [action.detail for action in snapshot.recent_actions] == ["The final answer"]


def test_a_patch_replaces_text_but_doubles_nothing_and_keeps_output_that_it_masks(stored):
    session = Gemini().user("Look")
    calls = [session.call("read_file", {"file_path": name}).result(f"all of {name}").last for name in "ab"]
    reply = session.say("Before", thoughts=[{"subject": "Hm"}]).last

    def update(message, output):
        [call] = message["toolCalls"]
        result = [{"functionResponse": {"id": id, "response": {"output": id and output}}} for id in ("", call["id"])]
        return {"id": message["id"], "content": [{"functionCall": call}], "toolCalls": [call | {"result": result}]}

    updates = [update(calls[0], "<tool_output_masked>"), update(calls[1], "more of b")]
    updates.append({"id": reply["id"], "content": [{"text": "**Hm**", "thought": True}, {"text": "After"}]})
    box = stored(session.raw({"$patch": {"updates": updates, "removeIds": [calls[0]["id"]]}}))
    assert texts(box) == ["Look", "a", "all of a", "b", "more of b", "Hm", "After"]


def test_setting_the_whole_list_adds_only_what_is_new(stored):
    session = Gemini().user("One").run("ls").say("Two")
    messages = json.loads(session.as_document()[1])["messages"]
    box = stored(session.raw({"$set": {"messages": [*messages, {"id": "n", "type": "user", "content": "Three"}]}}))
    assert texts(box, "event_type != 'tool_result'") == ["One", "ls", "Two", "Three"]
    assert box.sql("SELECT count(*) FROM usage") == [(2,)]


@pytest.mark.parametrize(("is_known", "live", "task"), [(True, ["Keep", "Kept"], "Keep"), (False, [], None)])
def test_a_rewind_withdraws_turns_that_stay_paid_for_and_searchable(stored, is_known, live, task):
    session = Gemini().user("Keep").say("Kept").user("Drop")
    target = session.last["id"] if is_known else "unknown"
    box = stored(session.say("Dropped").raw({"$rewindTo": target}))
    assert texts(box, "NOT abandoned") == live
    assert (found(box, "Dropped"), box.sql("SELECT count(*) FROM usage")) == (1, [(2,)])
    assert box.sql("SELECT user_task, awaiting_user_text, phase FROM snapshots") == [(task, None, "done")]


def test_only_what_a_person_typed_is_a_prompt(stored):
    session = Gemini().user("<session_context>Today").user("Typed", "<hook_context>Added")
    session.user("Read @a", "--- Content from referenced files ---", "Its content")
    session.user("The expanded command", displayContent=[{"text": "Shown"}])
    session.user("I ran the following shell command:\n```sh\nls\n```\n\nThis produced: a")
    session.user("<state_snapshot>So far").message("gemini", [{"text": "Got it."}]).message("info", "")
    box = stored(session)
    assert texts(box, "event_type = 'user_message'") == ["Typed", "Read @a", "Shown"]
    assert texts(box, "event_type = 'command'") == ["!ls"]
    assert texts(box, "subtype = 'compaction' OR event_type = 'assistant_message'") == ["<state_snapshot>So far"]
    assert [found(box, word) for word in ("Added", "Its", "expanded", "produced")] == [1, 1, 1, 1]


def test_sessions_that_share_message_ids_are_no_copies(stored):
    sessions = [Gemini(number).user("<session_context>", id="same").say("Hello", id="r") for number in (1, 2)]
    box = stored(*sessions)
    assert box.column("SELECT forked_from FROM sessions") == [None, None]
    assert box.sql("SELECT count(*), (SELECT count(*) FROM usage) FROM events") == [(4, 2)]


@pytest.mark.parametrize(
    ("output", "status", "outcome"),
    [
        ("Output: no\nExit Code: 2\nProcess Group PGID: 7", "success", "failed"),
        ("Output: x\nSignal: 9", "success", "failed"),
        ("Output: a log says\nExit Code: 2\nand goes on\nProcess Group PGID: 7", "success", "ok"),
        ("Output: x\nError: (none)\nExit Code: 0\nSignal: (none)\nBackground PIDs: (none)", "success", "ok"),
        ("Command moved to background (PID: 7).", "success", "unknown"),
        ("Command was cancelled by user before it could complete.", "success", "interrupted"),
        ("[Operation Cancelled] Reason: User denied execution.", "cancelled", "rejected"),
        ("Not allowed", "error", "failed"),
    ],
)
def test_how_a_command_ended(stored, output, status, outcome):
    box = stored(Gemini().call("run_shell_command", {"command": "make"}).result(output, status))
    assert box.sql("SELECT outcome, is_error FROM tool_calls") == [(outcome, outcome == "failed")]


@pytest.mark.parametrize(
    ("then", "phase", "question"),
    [
        (lambda s: s, "working", None),
        (lambda s: s.say(""), "working", None),
        (lambda s: s.say("Anything else?"), "done", "Anything else?"),
        (lambda s: s.say("Looking").again(toolCalls=[{"id": "c", "name": "glob"}]), "tool", None),
        (lambda s: s.run("ls"), "working", None),
        (lambda s: s.call("ask_user", {"questions": [{"question": "Which?"}]}), "question", "Which?"),
        (lambda s: s.call("glob", {}).message("info", "Request cancelled."), "done", None),
        (lambda s: s.say("Bye now").user("<session_context>").raw({"$set": {"summary": "A"}}), "done", "Bye now"),
    ],
)
def test_where_the_turn_stands(stored, then, phase, question):
    box = stored(then(Gemini().user("Go")))
    assert box.sql("SELECT phase, awaiting_user_input, awaiting_user_text FROM snapshots") == [
        (phase, phase in ("done", "question"), question)
    ]


@pytest.mark.parametrize("is_old", [False, True])
def test_cues_and_commits_in_both_formats(box, is_old):
    session = Gemini().user("Fix")
    for step, cue in [
        (lambda: session.edit("a.py").run("pytest", code=1), ["validation_missing_after_edit"]),
        (lambda: session.run("pytest"), ["dirty_check_missing"]),
        (lambda: session.run("git status"), ["commit_ready"]),
        (lambda: session.run("git commit -am Fix", "[main abc1234] Fix"), []),
    ]:
        step()
        put(box, *(session.as_document() if is_old else (session.path, session.records)))
        assert box.column("SELECT kind FROM action_cues") == cue
    assert box.sql("SELECT sha, subject FROM commits") == [("abc1234", "Fix")]


def test_a_subagent_has_a_brief_and_its_summary_is_no_title(stored):
    parent = Gemini(1).user("Delegate").raw({"$set": {"summary": "A generated title"}})
    child = Gemini(2, parent=parent).user("The brief").call("complete_task", {}).result("Submitted")
    box = stored(child.raw({"$set": {"summary": "The result"}}), parent)
    assert box.sql("SELECT session_id, parent_session_id, title, prompt_count FROM sessions ORDER BY 1") == [
        (parent.id, None, "A generated title", 1),
        (child.id, parent.id, "The brief", 0),
    ]
    assert box.sql("SELECT count(DISTINCT session_id) FROM files") == [(1,)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_resumed_json_session_is_one_session_and_the_jsonl_file_wins(box, order):
    session = Gemini().user("Begin").say("An old answer")
    old = session.as_document()
    reply = session.last["id"]
    session.raw({"$rewindTo": reply}).user("Go on").say("A new answer")
    for path, data in [old, (session.path, session.records)][::order]:
        put(box, path, data)
    assert box.sql("SELECT text, abandoned FROM events ORDER BY id") == [
        ("Begin", 0),
        ("An old answer", 1),
        ("Go on", 0),
        ("A new answer", 0),
    ]
    assert box.sql("SELECT started_at, prompt_count FROM sessions") == [("2026-03-02T09:00:02.000Z", 2)]
    assert (found(box, "Begin"), box.sql("SELECT count(*) FROM usage")) == (1, [(2,)])


def test_a_json_file_caught_half_written_is_read_when_it_is_whole(box):
    path, data = Gemini().user("Begin").say("An answer").as_document()
    put(box, path, data[:-40])
    assert texts(box) == []
    put(box, path, data)
    assert texts(box) == ["Begin", "An answer"]
    last = json.loads(data)["messages"][-1]
    with closing(open_store(str(box.db))) as db:
        assert json.loads(source_record(db, *box.column("SELECT max(id) FROM events"))) == last


SIDE_FILES = {
    ".gemini/tmp/shop/.project_root": "\ufeff/srv/商店\r\n".encode(),
    ".gemini/projects.json": b'{"projects": {"/srv/stale": "shop"}}',
}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_cwd_and_relative_paths_follow_the_nearest_side_file_in_any_order(box, order):
    session = Gemini().user("Edit").edit("src/../a.py").edit("../b.py").edit("/etc/c")
    files = [(session.path, session.records), *SIDE_FILES.items()]
    for index in order:
        put(box, *files[index])
    put(box, session.path, session.edit("d.py").records)
    paths = ["/srv/商店/a.py", "/srv/b.py", "/etc/c", "/srv/商店/d.py"]
    assert box.sql("SELECT cwd, project FROM sessions") == [("/srv/商店", "/srv/商店")]
    assert box.column("SELECT file_path FROM file_edits ORDER BY event_id") == paths
    assert box.column("SELECT file_path FROM tool_calls ORDER BY event_id") == paths


def test_projects_json_alone_names_both_kinds_of_folder(box, stored):
    stored(Gemini(1).user("New"), Gemini(2, project=hashlib.sha256(CWD.encode()).hexdigest()).user("Old"))
    assert box.column("SELECT cwd FROM sessions") == [None, None]
    put(box, ".gemini/projects.json", [{"projects": {CWD: "shop"}}])
    assert box.column("SELECT cwd FROM sessions") == [CWD, CWD]


def test_output_that_was_saved_apart_is_searchable_whole(box, stored):
    session = Gemini()
    saved = f"tool-outputs/session-{session.id}/run_1.txt"
    preview = f"Output too large. Showing first 8 and last 9 characters. For full output see: /elsewhere/{saved}\nstart"
    stored(session.call("run_shell_command", {"command": "make"}).result(preview))
    put(box, f"{session.folder}/{saved}", b"start, the middle, end")
    assert found(box, "middle") == 1
    assert box.sql("SELECT count(DISTINCT session_id) FROM files") == [(1,)]


def test_extract_finds_the_newest_main_session_of_a_directory(box):
    home = box.root / "elsewhere"
    session = Gemini(1).user("The task")
    write(home / session.folder / ".project_root", CWD.encode())
    session.save(home)
    path, data = session.as_document()
    write(home / path, data)
    Gemini(2, parent=session).user("A brief").save(home)
    Gemini(3, project="shop-1").user("Another shop").save(home)
    env = {"GEMINI_CLI_HOME": str(home)}
    output = box.json("extract", "--tool", "gemini", "--cwd", CWD, env=env)
    assert (output["source"]["path"], output["snapshot"]["user_task"]) == (str(home / session.path), "The task")
    assert "no Claude or Codex" in box.run("extract", "--cwd", CWD, env=env, status=1).stderr


def test_a_loose_copy_of_a_project_folder_is_recognized(box):
    path, data = Gemini(1).user("Old").as_document()
    write(box.root / "copy/chats" / path.rpartition("/")[2], data)
    write(box.root / "copy/chats/session-2.jsonl", as_bytes(Gemini(2).user("New").records))
    write(box.root / "copy/.project_root", CWD.encode())
    assert box.run("import", box.root / "copy").stderr == ""
    assert box.sql("SELECT agent, title, cwd FROM sessions ORDER BY session_id") == [
        ("gemini", "Old", CWD),
        ("gemini", "New", CWD),
    ]


def test_what_a_resume_needs_is_archived(box, stored):
    session = Gemini().user("Hello")
    write(box.home / session.folder / ".project_root", CWD.encode())
    write(box.home / session.folder / "logs.json", b"[]")
    stored(session)
    name = session.path.removeprefix(".gemini/")
    assert set(box.column("SELECT name FROM files")) == {name, *AGENTS["gemini"].needed_to_resume(name)}
