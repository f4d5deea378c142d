"""What an agent deletes, empties, tears or replaces stays. What a person edits shows its new text only."""

import json
import os
import random
from contextlib import closing

import pytest

from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from clawgs_store.sources import lines
from rows import assert_sound, public_rows, take_in
from transcripts import Claude, Codex, Gemini, Pi, append, as_bytes, history_line, write

KINDS = [Claude, Codex, Pi, Gemini]
SAID = """SELECT text, removed FROM events WHERE event_type IN ('user_message', 'assistant_message')
    ORDER BY timestamp"""


def talk(session, turns):
    for turn in turns:
        session.user(f"ask{turn}").say(f"reply{turn}")
    return session


def said(turns, removed):
    return [(f"{word}{turn}", removed) for turn in turns for word in ("ask", "reply")]


def put(box, path, data):
    write(box.home / path, data)
    assert take_in() == []
    assert_sound(box.db)


def assert_rebuilds_the_same(box):
    rows = public_rows(box.db)
    box.run("rebuild")
    assert_sound(box.db)
    assert public_rows(box.db) == rows


@pytest.mark.parametrize("kind", KINDS)
def test_an_emptied_file_keeps_its_turns_and_is_restored_over(stored, kind):
    session = talk(kind(), range(3))
    box = stored(session)
    put(box, session.path, b"")
    assert box.sql(SAID) == said(range(3), 1)
    assert box.sql("SELECT title, prompt_count, source_missing FROM sessions") == [("ask0", 3, 1)]
    assert box.column("SELECT count(*) FROM usage") == [3]
    assert len(box.json("search", "reply1", "--json")) == 1
    assert_rebuilds_the_same(box)
    box.run("restore", session.id)
    assert (box.home / session.path).read_bytes() == as_bytes(session.records)
    take_in()
    assert (box.sql(SAID), box.column("SELECT count(*) FROM usage")) == (said(range(3), 0), [3])


def test_a_file_that_is_deleted_and_appended_to_keeps_both_parts_in_order(stored):
    session = talk(Claude(), range(3))
    box = stored(session)
    ids = box.column("SELECT id FROM events")
    (box.home / session.path).unlink()
    put(box, session.path, talk(session, [3]).records[6:])
    assert box.sql(SAID) == said(range(3), 1) + said([3], 0)
    assert box.column("SELECT id FROM events WHERE removed") == ids
    assert box.sql("SELECT title, last_prompt, source_missing FROM sessions") == [("ask0", "ask3", 0)]
    assert [event["text"] for event in box.json("show", session.id, "--json")] == [text for text, _ in box.sql(SAID)]
    assert box.column("SELECT sum(output_tokens) FROM usage") == [4 * box.column("SELECT output_tokens FROM usage")[0]]
    assert_rebuilds_the_same(box)


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_loses_its_end_shows_the_lost_turns_last(stored, kind):
    session = talk(kind(), range(3))
    box = stored(session, talk(kind(), range(1)))
    assert box.sql(SAID) == said([0], 0) + said([1, 2], 1)
    shown = [event["text"] for event in box.json("show", session.id, "--json")]
    assert [text for text in shown if text.startswith("ask")] == ["ask0", "ask1", "ask2"]
    assert box.column("SELECT count(*) FROM usage") == [3]
    assert_rebuilds_the_same(box)


def test_a_file_cut_inside_a_record_is_restored_whole(stored):
    session = talk(Claude(), range(3))
    box = stored(session)
    put(box, session.path, as_bytes(session.records)[:-30])
    box.run("restore", session.id)
    assert (box.home / session.path).read_bytes() == as_bytes(session.records)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mask", [b"XXXXXXX", b"[gone, and longer]"])
def test_a_redaction_at_any_depth_leaves_only_the_new_text(stored, kind, mask):
    session = kind().user("Use hunter2").run("cat a", "x " * 150_000).run("login hunter2", "ok hunter2")
    box = stored(session.run("cat b", "y " * 150_000))
    with open(box.home / session.path, "r+b") as file:
        file.write(as_bytes(talk(session, [1]).records).replace(b"hunter2", mask))
    take_in()
    assert_sound(box.db)
    assert "hunter2" not in str([*public_rows(box.db).values(), box.sql("SELECT * FROM all_events")])
    assert box.json("search", "hunter2", "--json") == []
    assert box.column("SELECT count(*) FROM events WHERE removed") == [0]
    assert_rebuilds_the_same(box)


def large_session():
    return Claude().user("First").run("a", "x " * 100_000).user("middle").run("b", "y " * 100_000).user("Last")


@pytest.mark.parametrize("word", ["First", "middle", "Last"])
def test_a_quick_look_compares_both_ends_and_the_next_scan_the_middle(stored, word):
    session = large_session()
    box = stored(session)
    assert len(as_bytes(session.records)) > 4 * lines.SPOT_CHECK
    with open(box.home / session.path, "r+b") as file:
        file.write(as_bytes(session.user("More").records).replace(word.encode(), word.upper().encode()))
    with closing(open_followed()) as db:
        catch_up(db, is_quick=True)
        assert (word.upper() in box.column("SELECT text FROM events")) == (word != "middle")
        catch_up(db)
    assert {word, word.upper()} & set(box.column("SELECT text FROM events")) == {word.upper()}


def test_an_edit_that_keeps_the_size_and_the_mtime_is_seen(stored):
    session = Claude().user("secret")
    box = stored(session)
    before = os.stat(path := box.home / session.path)
    path.write_bytes(path.read_bytes().replace(b"secret", b"hidden"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    take_in()
    assert box.column("SELECT text FROM events") == ["hidden"]


def test_a_torn_document_keeps_its_turns_and_its_last_good_version(box):
    session = talk(Gemini(), range(2))
    path, good = session.as_document()
    put(box, path, good)
    torn = talk(session, [2]).as_document()[1][:-50]
    write(box.home / path, torn)
    assert "not valid JSON" in box.run("import").stderr
    assert box.sql(SAID) == said(range(2), 0)
    box.run("restore", session.id)
    assert (box.home / path).read_bytes() == good
    assert [file.read_bytes() for file in (box.home / path).parent.glob("*.torn-*")] == [torn]


def test_a_document_adds_only_what_changed_and_keeps_its_ids(box):
    session, chance, sizes, ids = Gemini(), random.Random(1), [], []
    for _ in range(30):
        put(box, *session.user(chance.randbytes(1000).hex(" ")).as_document())
        sizes += box.column("SELECT sum(size) FROM chunks")
        ids += box.column("SELECT max(id) FROM events")
    assert sizes[-1] < 1.1 * len(session.as_document()[1])
    assert box.column("SELECT id FROM events") == ids


def test_a_document_shows_edits_in_place_and_keeps_removed_messages(box):
    session = talk(Gemini(), range(3))
    path, data = session.as_document()
    put(box, path, data)
    ids, document = box.column("SELECT id FROM events"), json.loads(data.replace(b"ask0", b"edited"))
    del document["messages"][4:]
    put(box, path, json.dumps(document).encode())
    assert box.sql(SAID) == [("edited", 0), ("reply0", 0), *said([1], 0), *said([2], 1)]
    assert box.column("SELECT id FROM events") == ids
    assert (box.json("search", "ask0", "--json", "--substring"), box.column("SELECT title FROM sessions")) == (
        [],
        ["edited"],
    )
    assert_rebuilds_the_same(box)
    put(box, path, data)
    assert box.sql(SAID) == said(range(3), 0)


def test_an_emptied_document_is_restored_as_it_last_was(box):
    session = talk(Gemini(), range(2))
    path, good = session.as_document()
    put(box, path, good)
    put(box, path, json.dumps(json.loads(good) | {"messages": []}).encode())
    assert box.sql(SAID) == said(range(2), 1)
    (box.home / path).unlink()
    box.run("restore", session.id)
    assert (box.home / path).read_bytes() == good


def test_prompts_that_only_the_prompt_history_has_are_shown_once_the_transcript_is_gone(stored):
    session = Claude().wait(60).user("Stored [Image #1]").say("Yes")
    times = {"Before": "09:00:10", "Stored": "09:01:00.900", "After": "09:30:00", "/exit": "09:31:00"}
    box = stored(session)
    put(box, ".claude/history.jsonl", [history_line(text, session, f"2026-03-02T{at}") for text, at in times.items()])
    assert [text for text, _ in box.sql(SAID)] == ["Before", "Stored [Image #1]", "Yes"]
    (box.home / session.path).unlink()
    take_in()
    assert box.column("SELECT text FROM events ORDER BY timestamp") == ["Before", "Stored [Image #1]", "Yes", "After"]
    assert box.sql("SELECT last_prompt, last_activity_at FROM sessions") == [("After", "2026-03-02T09:30:00.000Z")]
    append(box.home / ".claude/history.jsonl", [history_line("Later", session, "2026-03-02T10:00:00")])
    assert len(box.json("search", "Later", "--json")) == 1


def test_a_quick_look_compares_all_of_a_file_that_an_editor_replaced(stored):
    session = large_session()
    box = stored(session)
    edited = as_bytes(session.user("More").records).replace(b"middle", b"MIDDLE")
    write(box.root / "edited", edited).replace(box.home / session.path)
    with closing(open_followed()) as db:
        catch_up(db, is_quick=True)
    assert {"middle", "MIDDLE"} & set(box.column("SELECT text FROM events")) == {"MIDDLE"}


def test_a_cut_record_with_no_time_stays_though_another_has_its_text(box):
    session = Claude().user("yes", timestamp=None).user("yes", timestamp=None)
    put(box, session.path, session.records)
    put(box, session.path, session.records[:1])
    assert sorted(box.sql(SAID)) == [("yes", 0), ("yes", 1)]
