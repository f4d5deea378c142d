"""Cursor's transcripts, its CLI's store and its editor's store, from their files to the public tables."""

from agent_checks import archived, assert_equals_fresh_import, outcomes, read, said, tokens, write_json
from formats.cursor import (
    CWD,
    EDITOR,
    ENDED,
    ID,
    SECRET,
    TRANSCRIPTS,
    connect,
    line,
    query,
    save_cli_store,
    save_editor_store,
    save_transcript,
    tool,
    turn,
)
from rows import take_in
from transcripts import write


def test_a_transcript_gives_prompts_and_calls_and_its_directory_from_a_path_that_it_names(box):
    edit = {"path": f"{CWD}/src/cart.py", "old_string": "x", "new_string": "y"}
    again = line("assistant", Shell={"command": "ls"})
    lines = [line("user", query("Fix it")), line("assistant", "Looking\n\n[REDACTED]", StrReplace=edit), again, again]
    save_transcript(box, *lines, line("assistant", "Fixed"), ENDED)
    save_transcript(box, line("user", query("Look around")), name=f"{ID}/subagents/child.jsonl")

    assert box.sql("SELECT session_id, kind, parent_session_id, cwd, started_at FROM sessions ORDER BY 1") == [
        (ID, "main", None, CWD, "2026-03-02T09:00:00.000Z"),
        ("child", "subagent", ID, CWD, "2026-03-02T09:00:00.000Z"),
    ]
    texts = [text for _, text in said(box, f"session_id = '{ID}'")]
    assert texts == ["Fix it", "Looking", f"{CWD}/src/cart.py\n-x\n+y", "ls", "ls", "Fixed"]
    assert {outcome for _, outcome in outcomes(box)} == {"unknown"}
    assert box.json("extract", "--tool", "cursor", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Fixed"


def test_a_turn_that_takes_away_the_last_line_only_adds_to_the_archive_and_is_restored(box):
    first = [line("user", query("One")), line("assistant", "1")]
    save_transcript(box, *first, ENDED)
    path = save_transcript(box, *first, line("user", query("Two")), line("assistant", "2"), ENDED)
    assert archived(box).count(b"One") == 1
    assert said(box, "removed") == []
    assert_equals_fresh_import(box)

    data = path.read_bytes()
    path.unlink()
    box.run("restore", ID)
    assert path.read_bytes() == data
    assert "only the chats of its CLI" in box.run("resume", ID, status=1).stderr


def test_an_early_transcript_of_plain_text_is_read(box):
    text = "user:\n<user_query>\nList\n</user_query>\n\n"
    text += "assistant:\n[Thinking] Hm\n  so\n[Tool call] Shell\n  command: ls\n"
    write(box.home / TRANSCRIPTS / f"{ID}.txt", f"{text}[Tool result] Shell\n\nassistant:\nTwo files.\n".encode())
    read(box)
    assert [text for _, text in said(box)] == ["List", "Hm\nso", "ls", "Two files."]


def test_the_clis_store_has_results_and_its_transcript_gives_way(box):
    save_transcript(box, line("user", query("Test")), line("assistant", "Done"), ENDED)
    context = [{"role": "system", "content": "Be good"}, {"role": "user", "content": "<user_info>\nOS: linux"}]
    save_cli_store(box, [*context, *turn("Test", "pytest", "Exit code: 1\n\nno"), *turn("Again", "pytest", "yes")])
    read(box)
    assert box.sql("SELECT session_id, title, cwd, prompt_count FROM sessions") == [(ID, "A title", CWD, 2)]
    assert outcomes(box) == [("Shell", "failed"), ("Shell", "ok")]
    assert said(box, "event_type = 'assistant_message'") == [("assistant_message", "Done")] * 2
    assert SECRET.encode() not in archived(box)

    (cwd := box.root / "bin").mkdir()
    assert f"agent --resume={ID}" in box.run("resume", ID, "--print", cwd=cwd).stdout


def test_a_withdrawn_turn_is_marked_and_a_compacted_one_is_not(box):
    kept, undone = turn("Keep", "ls", "a"), turn("Undo", "pwd", "b")
    save_cli_store(box, kept + undone)
    read(box)
    save_cli_store(box, turn("Instead", "id", "c")[:1], summarized=kept)
    read(box)
    prompts = box.sql("SELECT text, removed FROM events WHERE event_type = 'user_message' ORDER BY id")
    assert prompts == [("Keep", 0), ("Undo", 1), ("Instead", 0)]


def test_a_root_that_is_not_protobuf_is_reported(box):
    save_cli_store(box, [], root=b"\xff" * 40)
    [warning] = take_in()
    assert "schema is not one that this release knows" in warning


def test_the_editors_store_is_followed_and_gives_no_token_or_key(box):
    bubbles = {"b1": {"type": 1, "text": "Fix it", "modelInfo": {"modelName": "gpt-5"}}}
    bubbles["b2"] = tool("run_terminal_cmd", {"command": "pytest"}, status="loading")
    save_editor_store(box, bubbles, createdAt=1_772_442_000_000)
    read(box)
    assert outcomes(box) == [("run_terminal_cmd", "unknown")]

    bubbles["b2"] = tool("run_terminal_cmd", {"command": "pytest"}, {"exitCode": 1, "output": "1 failed"})
    bubbles["b3"] = tool("edit_file_v2", {"relativeWorkspacePath": "cart.py"})
    bubbles["b4"] = tool("edit_file_v2", {"relativeWorkspacePath": "b.py"}, userDecision="rejected")
    bubbles["b5"] = tool("codebase_search", {"query": "cart", "repositoryInfo": {"pathEncryptionKey": SECRET}})
    bubbles["b6"] = {"type": 1, "text": "Go on", "isSimulatedMsg": True}
    bubbles["b7"] = {"type": 2, "text": "Fixed", "tokenCount": {"inputTokens": 10, "outputTokens": 5}}
    save_editor_store(box, bubbles, createdAt=1_772_442_000_000, name="The cart")
    read(box)

    assert box.sql("SELECT session_id, title, cwd, prompt_count FROM sessions") == [(ID, "The cart", CWD, 1)]
    assert [outcome for _, outcome in outcomes(box)] == ["failed", "ok", "rejected", "ok"]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert (tokens(box), box.column("SELECT model FROM usage")) == ((10, 0, 0, 5), ["gpt-5"])
    assert SECRET.encode() not in archived(box)
    assert_equals_fresh_import(box)
    assert "only the chats of its CLI" in box.run("resume", ID, status=1).stderr


def test_the_table_of_headers_names_the_workspace_and_an_unknown_schema_is_reported(box):
    save_editor_store(box, {"b1": {"type": 1, "text": "Hello"}})
    write_json(box.home / EDITOR / "workspaceStorage/w2/workspace.json", {"folder": "file:///c%3A/My%20Shop"})
    path = box.home / EDITOR / "globalStorage/state.vscdb"
    with connect(path, "CREATE TABLE composerHeaders (composerId, workspaceId, lastUpdatedAt, checkpointAt)") as db:
        db.execute("INSERT INTO composerHeaders VALUES (?, 'w2', 1, 1)", (ID,))
    read(box)
    assert box.column("SELECT cwd FROM sessions") == ["c:/My Shop"]
    with connect(path, "ALTER TABLE cursorDiskKV RENAME TO something_new"):
        [warning] = take_in()
    assert "schema is not one that this release knows" in warning
