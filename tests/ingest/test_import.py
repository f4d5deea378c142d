import argparse
import inspect
import json
import os
import pty
import shlex
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import zstandard

from clawgs_store.archive import chunks
from clawgs_store.archive import chunks as archive
from clawgs_store.db.connection import open_store
from clawgs_store.ingest import batches, parser
from clawgs_store.maintenance.doctor import examine
from histories import bulky, lay, tangled
from rows import assert_sound, public_rows, take_in
from transcripts import Claude, Codex, Gemini, append, as_bytes, write

TEXTS = "SELECT text FROM events ORDER BY id"
TITLES = "SELECT title FROM sessions ORDER BY title"


def archived(box):
    db = open_store(str(box.db))
    return [archive.read(db, file_id) for file_id in box.column("SELECT id FROM files ORDER BY id")]


def test_a_second_import_changes_nothing(box):
    lay(box.home, tangled())
    assert box.run("import").stdout.startswith("Read ")
    before = public_rows(box.db)
    assert box.run("import").stdout.startswith("Nothing new.")
    assert public_rows(box.db) == before


def test_with_no_transcripts_it_says_where_it_looked(box):
    assert f"{box.home}/.codex" in box.run("import").stderr


def test_a_terminal_gets_a_progress_bar(box):
    lay(box.home, bulky(22))
    screen, terminal = pty.openpty()
    process = box.start("import", stderr=terminal)
    assert process.wait() == 0
    assert b" MB  [#" in os.read(screen, 10_000)


@pytest.mark.parametrize("named", ["", ".claude", ".claude/projects", Claude().folder, Claude().path])
def test_a_path_may_be_a_home_a_root_or_anything_inside(box, named):
    Claude().user("Theirs").save(box.root / "other")
    Claude(2).user("Ours").save(box.home)
    box.run("import", "--db", box.db, box.root / "other" / named)
    box.run("import", "--db", box.db)
    assert box.sql("SELECT title, files.name FROM sessions JOIN files USING (session_id)") == [
        ("Theirs", Claude().path.removeprefix(".claude/"))
    ]


def test_a_loose_folder_is_sorted_out_by_content_and_followed(box):
    loose = write(box.root / "loose/a/one.jsonl", Claude(1).user("Claude's").records)
    write(box.root / "loose/two.jsonl", Codex(2).user("Codex's").records)
    write(box.root / "loose/data.jsonl", [{"x": 1}])
    assert "data.jsonl: skipped" in box.run("import", box.root / "loose").stderr
    append(loose, Claude(1).user("x").user("Later").records[1:])
    assert take_in() == []
    assert box.sql("SELECT agent, last_prompt FROM sessions ORDER BY 1") == [("claude", "Later"), ("codex", "Codex's")]


def test_a_missing_path_or_a_bad_date_is_a_clear_error(box):
    assert box.run("import", "gone", status=1).stderr == "error: gone: no such file or folder\n"
    assert "'whenever' is not a date or a span" in box.run("import", "--since", "whenever", status=2).stderr


def test_since_takes_whole_recent_sessions_and_can_only_widen(box):
    def days_ago(days):
        return (datetime.now(UTC) - timedelta(days=days)).replace(tzinfo=None)

    resumed = Claude(1, start=days_ago(90).isoformat()).user("Resumed")
    resumed.clock = days_ago(1)
    old = Codex(3, start=days_ago(60).isoformat()).user("Old")
    child = Claude(1, subagent="a", start=days_ago(90).isoformat()).user("Child")
    for transcript in [resumed.user("Again"), child, Claude(2, start=days_ago(20).isoformat()).user("Middling"), old]:
        transcript.save(box.home)
    assert "are left out" in box.run("import", "--since", "7d").stderr
    take_in()
    assert box.column(TITLES) == ["Child", "Resumed"]
    box.run("import", "--since", days_ago(30).date())
    box.run("import", "--since", "2h")
    assert box.column(TITLES) == ["Child", "Middling", "Resumed"]
    old.clock = days_ago(0)
    old.user("Back").save(box.home)
    assert box.run("import", "--since", "7d").stderr == ""
    assert box.column(TITLES) == ["Child", "Middling", "Old", "Resumed"]


def test_links_are_followed_without_loops_or_doubles(box):
    claude = Claude().user("Linked")
    folder = claude.save(box.root / "disk").parent
    (projects := box.home / ".claude/projects").mkdir(parents=True)
    for link, target in [(projects / "a", folder), (projects / "b", folder), (folder / "up", projects)]:
        link.symlink_to(target)
    assert take_in() == []
    assert box.column("SELECT name FROM files") == [f"projects/a/{claude.id}.jsonl"]


def test_one_history_in_two_homes_counts_once(box):
    for home, turns in (("a", 1), ("b", 2)):
        for transcript in (Claude(1), Codex(2)):
            for turn in range(turns):
                transcript.user(f"Turn {turn}").say("Yes")
            transcript.save(box.root / home)
    box.run("import", "--home", box.root / "a", "--home", box.root / "b")
    assert (
        box.column("SELECT prompt_count FROM sessions")
        == box.column("SELECT count(*) FROM usage GROUP BY session_id")
        == [2, 2]
    )


def test_a_deleted_source_only_sets_a_flag(stored, box):
    claude = Claude().user("Keep me")
    stored(claude)
    (box.home / claude.path).unlink()
    take_in()
    assert box.sql("SELECT title, source_missing FROM sessions") == [("Keep me", 1)]
    assert stored(claude).column("SELECT source_missing FROM sessions") == [0]


@pytest.mark.parametrize("after", [["Firsx", "Second"], ["Other", "and", "longer"]])
def test_rows_follow_an_edited_file_and_the_old_bytes_are_kept(stored, box, after):
    old, new = Claude().user("First").user("Second"), Claude()
    for prompt in after:
        new.user(prompt)
    stored(old, new)
    assert box.column(TEXTS) == after
    assert archived(box) == [as_bytes(old.records), as_bytes(new.records)]


def test_a_same_size_change_deep_inside_a_large_file_is_seen(stored, box):
    def with_middle(word):
        return Claude().run("a", "x " * 100_000).user(word).run("b", "y " * 100_000)

    assert stored(with_middle("secret"), with_middle("hidden")).column(TITLES) == ["hidden"]


def test_history_stays_with_the_original_when_it_is_emptied(stored):
    parent = Claude(1).user("Shared").say("Yes")
    fork = parent.fork(2, marked=False)
    assert stored(parent, fork, Claude(1)).column("SELECT session_id FROM usage") == [parent.id]


def test_damage_is_reported_with_its_offset_and_the_rest_is_read(box):
    a, b, c, d = as_bytes(Claude().user("A").user("B").user("C").user("D").records).splitlines()
    nested = json.dumps({"type": "progress", "data": json.loads(d), "more": "x"}).encode()[:-5]
    file = write(box.home / Claude().path, a + b"\n" + b[:40] + c + b"\n" + nested + b"\n" + b"[" * 100_000 + b"\n" + b)
    assert f"{file}: 3 damaged lines, the first at byte {len(a) + 1}" in box.run("import").stderr
    assert box.column(TEXTS) == ["A", "C", "B"]
    assert archived(box) == [file.read_bytes()]


def test_endless_damage_is_counted_but_not_all_kept(box):
    write(box.home / Claude().path, b"x\n" * 5000)
    assert "5,000 damaged lines" in box.run("import").stderr
    assert box.column("SELECT count(*) FROM damage") == [parser.MAX_DAMAGE_NOTES]


def test_text_is_cleaned_and_only_lf_ends_a_line(stored, box):
    image = "".join(f"Ab{number}" for number in range(2000))
    claude = Claude().user("a\u2028b\x85c").run("ls", f"\x1b[31mred\x1b[0m\0\0text data:;base64,{image}== end")
    assert stored(claude).column(TEXTS) == ["a\u2028b\x85c", "ls", "red text data:;base64,[base64] end"]


@pytest.mark.parametrize("place", [Claude().path, "loose.jsonl"])
@pytest.mark.parametrize(
    ("encode", "cause"),
    [
        (lambda records: as_bytes(records).decode().encode("utf-16"), "UTF-16"),
        (lambda records: as_bytes(records).decode().encode("cp1252"), "not UTF-8"),
        (lambda records: json.dumps(records[0], indent=2).encode(), "pretty-printed"),
        (lambda records: json.dumps(records).encode(), "a JSON array"),
    ],
)
def test_other_formats_get_a_message_that_names_the_cause(box, place, encode, cause):
    assert cause in box.run("import", write(box.home / place, encode(Claude().user("café").records))).stderr


def test_a_record_with_nan_is_reported_and_kept(box):
    Claude().user("Is NaN \\" + '"-Infinity"?', score=float("nan"), limits=[float("-inf")]).save(box.home)
    assert "a damaged line at byte 0" in box.run("import").stderr
    assert box.column(TEXTS) == ['Is NaN \\"-Infinity"?']


def test_a_file_of_one_value_that_is_not_json_is_reported_until_it_is_mended(box):
    path, data = Gemini().user("Hi").as_document()
    file = write(box.home / path, b"// a note\n" + data)
    assert f"{file}: not valid JSON" in box.run("import").stderr
    assert [item.path for item in dict(examine(quick=True))["damage"].items] == [str(file)]
    write(file, data)
    assert box.run("import").stderr == ""
    assert dict(examine(quick=True))["damage"].status == "ok"


def test_a_large_file_with_no_messages_gets_a_warning(box):
    Codex().record("novelty", {"text": "x" * 200_000}).save(box.home)
    assert "no messages were found" in box.run("import").stderr


def test_a_record_past_the_limit_is_archived_reported_and_skipped(stored, box, monkeypatch):
    monkeypatch.setattr(parser, "MAX_RECORD", 5000)
    monkeypatch.setattr(batches, "READ_SIZE", 1000)
    claude = Claude().user("Before").user("x" * 9000).user("After")
    assert stored(claude).column(TEXTS) == ["Before", "After"]
    assert box.column("SELECT position FROM damage") == [len(as_bytes(claude.records[:1]))]
    assert archived(box) == [as_bytes(claude.records)]


def test_a_file_that_grows_by_lines_is_packed_again_in_larger_chunks(box):
    file, claude = write(box.home / Claude().path, b""), Claude()
    for number in range(40):
        append(file, claude.user(f"Line {number}").records[-1:])
        take_in()
    assert box.column("SELECT count(*) FROM chunks")[0] < 12
    assert archived(box) == [file.read_bytes()]
    assert_sound(box.db)


@pytest.mark.parametrize(("name", "given"), [("chat.ndjson", "chat.ndjson"), ("CHAT.JSONL", "")])
def test_a_named_file_is_read_whatever_its_suffix_and_a_suffix_in_any_case(box, name, given):
    write(box.root / "loose" / name, Claude().user("Found").records)
    box.run("import", box.root / "loose" / given)
    assert box.column(TEXTS) == ["Found"]


def test_a_named_pipe_in_a_root_is_skipped_files(box):
    for kind in (Claude, Codex):
        kind().user("Real").save(box.home)
        os.mkfifo(box.home / kind(2).path)
    box.run("import")
    assert box.column(TEXTS) == ["Real", "Real"]
    assert box.json("extract", "--cwd", Claude().cwd)["snapshot"]["user_task"] == "Real"


def test_a_chain_of_thirty_thousand_records_is_read_whole(box):
    said = {"type": "user", "message": {"role": "user", "content": "again"}}
    write(box.home / Claude().path, [said | {"uuid": f"{n:08}", "parentUuid": f"{n - 1:08}"} for n in range(30_000)])
    assert take_in() == []
    assert box.sql("SELECT count(*), max(abandoned) FROM events") == [(30_000, 0)]


@pytest.mark.parametrize("command", ["search café", "sessions", "show 0", "query 'SELECT text FROM events'"])
def test_a_locale_that_is_not_utf8_breaks_neither_reading_nor_printing(box, command):
    Claude().user("Le café 日本 is open").save(box.home)
    latin = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert "is open" in box.run(*shlex.split(command), env=latin).stdout
    assert box.column(TEXTS) == ["Le café 日本 is open"]


def test_a_small_file_that_unpacks_to_a_huge_one_takes_little_memory(box, monkeypatch):
    monkeypatch.setattr(parser, "MAX_RECORD", 1 << 20)
    codex, spaces = Codex().user("Before"), zstandard.compress(b" " * (16 << 20))
    write(box.home / f"{codex.path}.zst", zstandard.compress(as_bytes(codex.records)) + spaces * 16)
    tracemalloc.start()
    try:
        assert take_in() == []
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()
    assert box.column(TEXTS) == ["Before"]
    assert box.column("SELECT size >> 20 FROM files") == [256]


def test_only_the_last_actions_are_stored_and_a_longer_snapshot_is_still_whole(stored):
    session = Claude().user("Go")
    for step in range(30):
        session.run(f"step {step}")
    for step in range(25):
        session.say(f"This is reply number {step}", stop=None)
    box = stored(session)
    assert box.column("SELECT count(*) FROM actions") == [21]
    assert box.column("SELECT current_tool_detail FROM snapshots") == ["step 29"]
    snapshot = box.json("extract", "--input", box.home / session.path, "--max-actions", 99)["snapshot"]
    assert len(snapshot["recent_actions"]) == 55


def test_the_archive_is_compressed_harder_later_and_stays_the_same(stored):
    sessions = [Claude(number).run("cat", inspect.getsource(argparse)) for number in range(4)]
    box = stored(*sessions)
    before = box.column("SELECT sum(length(data)) FROM chunks")
    with closing(open_store(str(box.db))) as db:
        chunks.recompress_some(db)
    assert box.column("SELECT sum(length(data)) FROM chunks") < before
    assert archived(box) == [as_bytes(session.records) for session in sessions]


def test_a_wider_since_holds_for_later_imports(box):
    box.run("import", "--since", "2026-06-01")
    box.run("import", "--since", "2026-01-01")
    Claude().user("In March").save(box.home)
    box.run("sessions")
    assert box.column("SELECT text FROM events") == ["In March"]


@pytest.mark.parametrize("is_document", [True, False])
def test_a_json_file_outside_its_folder_is_read_as_what_it_holds(box, is_document):
    session = Gemini().user("Hi").say("Hello")
    copy = write(box.root / "copy.json", session.as_document()[1] if is_document else session.records)
    assert "warning" not in box.run("import", copy).stderr
    assert box.sql("SELECT session_id, text FROM events") == [(session.id, "Hi"), (session.id, "Hello")]
