import json
import sqlite3
import subprocess

import pytest

import clawgs_store
from clawgs_store import ClawgsError, ExtractOptions, ExtractOutput, Snapshot
from clawgs_store.emit.protocol import cue_evidence
from transcripts import Claude, Codex, append, write

NO_FILE = "No such file or directory (os error 2)"


def test_the_document_is_compact_ordered_and_unescaped(box):
    claude = Claude().user("Fix café").call("Read", {"file_path": "/a/b.py"})
    size = write(box.home / "t.jsonl", claude.records).stat().st_size
    output = box.run("extract", "--input=t.jsonl", "--cwd", "/x", env={"LANG": "C", "PYTHONIOENCODING": "ascii"}).stdout
    action = '{"tool":"Read","detail":"b.py","kind":"tool_use","ts":"2026-03-02T09:00:02.000Z"}'
    assert output.partition(',"generated_at"')[0] == (
        '{"schema_version":"clawgs.v2","source":{"tool":"claude","path":"t.jsonl","discovered":false,"cwd":"/x"},'
        f'"snapshot":{{"user_task":"Fix café","current_tool":{action},"token_count":110,"recent_actions":[{action}]}},'
        f'"stats":{{"events_seen":2,"malformed_lines_skipped":0,"bytes_read":{size}}}'
    )
    assert output.endswith('+00:00"}\n')


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ("--tool x", 2, "invalid value 'x' for '--tool <TOOL>'\n  [possible values: auto, claude, codex]"),
        ("--pretty --pretty", 2, "the argument '--pretty' cannot be used multiple times"),
        ("--max-actions -1", 2, "Invalid value for '--max-actions'"),
        ("--max-detail-chars 0 --max-task-chars 0", 1, "--max-task-chars must be greater than 0"),
        ("--input gone", 1, f"failed to open input file for tool inference: gone: {NO_FILE}"),
        ("--input .", 1, "could not infer tool format from .. Pass --tool claude or --tool codex"),
        ("--tool codex --cwd /x", 1, "no codex transcript JSONL found for cwd /x.\n  Try: clawgs extract --tool codex"),
        ("--cwd /x", 1, "no Claude or Codex transcript JSONL found for cwd /x.\n  Try: clawgs extract --input"),
        ("--tool claude --input gone", 1, f"failed to open gone: {NO_FILE}"),
        ("--tool claude --input .", 1, "failed to read .: Is a directory (os error 21)"),
    ],
)
def test_failures(box, args, status, message):
    done = box.run("extract", *args.split(), status=status)
    assert (done.stdout, done.stderr[: len(message) + 7]) == ("", f"error: {message}")


@pytest.mark.parametrize("flags", [[], ["--pretty", "--include-raw"]])
def test_controls_and_direction_marks_are_escaped(box, flags):
    task = "a\x1b\x7f\x9b2J\u202e\u2066\u200f\\\x85b"
    output = box.run("extract", "--input", Claude().user(task).save(box.home), *flags).stdout
    assert output.isascii() and "\x7f" not in output
    assert json.loads(output)["snapshot"]["user_task"] == task


def test_a_closed_pipe_is_no_failure(box):
    process = box.start("demo", "extract", stdin=subprocess.DEVNULL)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("tool", ["claude", "codex"])
def test_demo_shows_a_sample_and_its_snapshot(box, tool):
    demo = box.json("demo", "extract", "--tool", tool, "--max-task-chars", "4", "--include-raw")
    assert list(demo) == ["demo", "tool", "input_path", "input_jsonl", "output"]
    assert demo["output"]["raw_events"] == [json.loads(line) for line in demo["input_jsonl"].splitlines()]
    assert len(demo["output"]["snapshot"]["user_task"]) == 4
    assert not box.db.exists()


def test_a_half_written_line_is_malformed_only_until_it_is_whole(box):
    file = Claude().user("First").save(box.home)
    line = json.dumps(Claude().user("Second").records[0]).encode()
    seen = []
    for piece in (line[:30], line[30:], b"\n"):
        append(file, piece)
        output = clawgs_store.extract("claude", file)
        seen.append((output.snapshot.user_task, output.stats.events_seen, output.stats.malformed_lines_skipped))
    assert seen == [("First", 1, 1), ("Second", 2, 0), ("Second", 2, 0)]


@pytest.mark.parametrize("trouble", ["not a database", "locked"])
def test_a_store_that_cannot_be_written_is_passed_by(box, trouble):
    file = Codex().user("First").save(box.home)
    clawgs_store.extract("codex", file)
    if trouble == "locked":
        holder = sqlite3.connect(box.db)
        holder.execute("BEGIN IMMEDIATE")
    else:
        box.db.write_text(trouble * 100)
    append(file, Codex().user("Second").records)
    assert clawgs_store.extract("codex", file).snapshot.user_task == "Second"


def test_the_public_views_give_the_same_snapshot(box):
    claude = Claude().user("x" * 400).edit("/a.py")
    for number in range(12):
        claude.run(f"echo {number} " + "y" * 200)
    snapshot = clawgs_store.extract("claude", claude.say("Shall I go on?").save(box.home)).snapshot
    assert box.sql("SELECT user_task, current_tool_detail, awaiting_user_text FROM snapshots") == [
        (snapshot.user_task, snapshot.current_tool.detail, "Shall I go on?")
    ]
    assert box.column("SELECT detail FROM recent_actions ORDER BY ordinal") == [
        a.detail for a in snapshot.recent_actions
    ]
    assert box.column("SELECT kind FROM action_cues ORDER BY ordinal") == [
        "awaiting_user",
        "validation_missing_after_edit",
    ]
    assert all(cue.evidence == cue_evidence()[cue.kind] for cue in snapshot.action_cues)


def test_structs_load_back_from_json(box):
    output = clawgs_store.extract(path=Codex().user("Hi").edit("a").say("Done").save(box.home))
    assert ExtractOutput.from_json(output.to_json(pretty=True)) == output
    assert Snapshot.from_json('{"token_count": 1, "user_task": null, "new": 1}') == Snapshot(token_count=1)


def test_the_library_names_an_unknown_tool(box):
    with pytest.raises(ClawgsError, match="claude"):
        clawgs_store.extract("clod")
    with pytest.raises(ClawgsError, match="claude"):
        clawgs_store.extract_jsonl_str("clod", "label", "")


def test_the_library_takes_limits_of_zero(box):
    file = Claude().user("Hi").run("ls").save(box.home)
    snapshot = clawgs_store.extract("claude", file, options=ExtractOptions(0, 0, 0)).snapshot
    assert (snapshot.user_task, snapshot.current_tool.detail, snapshot.recent_actions) == ("", "", [])


def test_a_pipe_is_read_whole_with_a_named_tool_and_is_never_used_up_by_a_guess(box):
    text = "".join(json.dumps(record) + "\n" for record in Claude().user("Piped").records)
    assert box.json("extract", "--tool=claude", "--input=/dev/stdin", input=text)["snapshot"]["user_task"] == "Piped"
    assert "Pass --tool claude" in box.run("extract", "--input=/dev/stdin", input=text, status=1).stderr
