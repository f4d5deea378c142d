"""VS Code's chats, from their logs and documents to the public tables."""

import json

from agent_checks import assert_equals_fresh_import, outcomes, read, said, tokens, write_json, write_lines
from formats.vscode import FENCE, ID, call, chat, command, edited, path_in, request, result, save
from rows import take_in
from sandbox import eventually
from transcripts import CWD


def test_a_chat_fills_the_public_tables(box):
    reference = {"kind": "inlineReference", "inlineReference": {"path": f"{CWD}/cart.py"}}
    parts = [{"kind": "thinking", "value": "Hm"}, {"value": "See "}, reference, {"value": " first."}]
    parts += [call("a", "copilot_replaceString"), FENCE, {"kind": "undoStop"}, edited("cart.py", "y"), FENCE]
    parts += [call("b", "copilot_replaceString"), edited("other.py", "z"), command("c", "pytest", 1)]
    parts += [command("d", "rm -r x", None, isConfirmed={"type": 0}), {"value": "Fixed."}]
    calls = {"a": {"filePath": f"{CWD}/cart.py", "oldString": "x", "newString": "y"}, "b": {"filePath": f"{CWD}/no.py"}}
    ending = result(calls, promptTokens=100, outputTokens=1, resolvedModel="gpt-5-mini")
    save(box, chat(request("Fix it", *parts, result=ending, completionTokens=7), customTitle="The cart"))

    assert box.sql("SELECT session_id, agent, title, cwd FROM sessions") == [(ID, "vscode-copilot", "The cart", CWD)]
    texts = [text for _, text in said(box)]
    assert texts[:5] == ["Fix it", "Hm", "See `cart.py` first.", f"{CWD}/cart.py\n-x\n+y", "Done"]
    assert [outcome for _, outcome in outcomes(box)] == ["ok", "unknown", "ok", "failed", "rejected"]
    assert sorted(box.column("SELECT file_path FROM file_edits")) == [f"{CWD}/cart.py", f"{CWD}/other.py"]
    assert box.sql("SELECT model, input_tokens, output_tokens, cost_usd FROM usage") == [("gpt-5-mini", 100, 7, None)]
    assert box.json("extract", "--tool", "vscode-copilot", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Fixed."


def test_calls_whose_ids_differ_from_their_rounds_are_joined_by_order(box):
    parts = [
        call("x", "copilot_fetchWebPage"),
        call("y", "vscode_fetchWebPage_internal"),
        call("z", "copilot_readFile"),
    ]
    save(box, chat(request("Look", *parts, result=result({"a": {"query": "owls"}, "b": {"filePath": "/a.py"}}))))
    assert [text for _, text in said(box, "event_type = 'tool_use'")] == ["owls", "/a.py"]


def test_a_log_that_is_followed_and_then_rewritten_equals_a_fresh_import(box):
    response, totals = (
        ["requests", 0, "response"],
        [{"model": "m", "inputTokens": 9, "cachedTokens": 4, "outputTokens": 2}],
    )
    changes = [
        {"kind": 2, "k": ["requests"], "v": [request("Go")]},
        {"kind": 1, "k": ["inputState"], "v": {"inputText": "half a thou"}},
        {"kind": 2, "k": response, "v": [{"value": "Run"}]},
        {"kind": 2, "k": response, "i": 0, "v": [{"value": "Running"}, command("a", "make", None, isComplete=False)]},
        {"kind": 2, "k": response, "i": 1, "v": [command("a", "make", 0)]},
        {"kind": 3, "k": ["inputState"]},
        {"kind": 1, "k": ["requests", 0, "modelTotals"], "v": totals},
        {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1}},
    ]
    for count in range(len(changes) + 1):
        path = save(box, chat(), *changes[:count])
    with path.open("a") as file:
        file.write('{"kind": 2, "k": ["requ')
    read(box)
    assert [text for _, text in said(box)] == ["Go", "Running", "make", ""]
    assert tokens(box) == (5, 4, 0, 2)

    parts = {"value": "Running"}, command("a", "make", 0)
    save(box, chat(request("Go", *parts, modelTotals=totals, modelState={"value": 1})))
    assert_equals_fresh_import(box)


def test_a_turn_that_an_edited_prompt_withdrew_stays_marked(box):
    before = chat(request("Keep", result={}), request("Undo", {"value": "Undone"}, result={}))
    save(box, before)
    save(box, before, {"kind": 2, "k": ["requests"], "i": 1, "v": [request("Instead", isCanceled=True)]})
    assert [text for _, text in said(box, "removed")] == ["Undo", "Undone"]
    assert said(box, "subtype = 'interruption'") == [("system", "Interrupted")]


def test_a_chat_counts_once_in_its_older_file_and_in_a_copied_workspace(box):
    first, second = (request(text, {"value": "Yes"}, result={}, promptTokens=10) for text in ("One", "Two"))
    write_json(path_in(box, suffix="json"), chat(first))
    read(box)
    assert box.sql("SELECT cwd, prompt_count FROM sessions") == [(CWD, 1)]
    save(box, chat(first))
    save(box, chat(first, second), workspace="w2")
    assert (box.column("SELECT prompt_count FROM sessions"), tokens(box)) == ([2], (20, 0, 0, 0))


def test_a_chat_with_no_requests_is_no_session_and_a_later_format_is_reported(box):
    path = save(box, chat())
    assert box.sql("SELECT * FROM sessions") == []
    for lines in ([{"kind": 0, "v": chat(version=4)}], [{"kind": 0, "v": chat()}, {"kind": 9}]):
        write_lines(path, lines)
        [warning] = take_in()
        assert "schema is not one that this release knows" in warning


def test_a_log_is_restored_but_never_over_another_and_is_not_resumed(box):
    path = save(box, chat(), {"kind": 2, "k": ["requests"], "v": [request("Go")]})
    data = path.read_bytes()
    path.unlink()
    box.run("restore", ID)
    assert path.read_bytes() == data
    assert "no command that resumes" in box.run("resume", ID, status=1).stderr

    other = write_lines(
        box.root / "out" / path.relative_to(path.parents[3]), [{"kind": 0, "v": {}}, {"kind": 3, "k": ["x"]}]
    )
    assert "differs" in box.run("restore", ID, "--to", box.root / "out", status=1).stderr
    assert other.read_bytes() != data


def test_an_export_is_imported(box):
    export = {"responderUsername": "GitHub Copilot", "requests": [request("Hello", {"value": "Hi"}, result={})]}
    (path := box.root / "chat.json").write_text(json.dumps(export, indent=2))
    box.run("import", path)
    assert box.sql("SELECT agent, title FROM sessions") == [("vscode-copilot", "Hello")]


def test_watch_follows_a_workspace_that_is_made_later(box):
    save(box, chat(request("First")))
    box.start("watch")
    write_lines(path_in(box, "w2"), [{"kind": 0, "v": chat(request("Second"), sessionId="other")}])
    eventually(lambda: box.column("SELECT cwd FROM sessions WHERE session_id = 'other'") == [CWD])
