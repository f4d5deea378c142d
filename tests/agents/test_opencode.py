"""OpenCode's three stores, from their rows to the public tables."""

import json
from contextlib import closing

import pytest

from clawgs_store.agents import AGENTS
from formats.opencode import ROOT, SECRET, START, TOKENS, Session, connect
from rows import assert_sound, public_rows, take_in
from transcripts import CWD


def read(box, *sessions, store="1.x"):
    for session in sessions:
        session.save(box, store)
    assert take_in() == []
    assert_sound(box.db)


def texts(box, where="1"):
    return box.column(f"SELECT text FROM events WHERE {where} ORDER BY timestamp, id")


def records(box, id="ses_1", name="opencode.db"):
    with closing(AGENTS["opencode"].open_database(str(box.home / ROOT / name))) as database:
        return list(database.records(id))


every_store = pytest.mark.parametrize("store", ["1.x", "2.x", "tree"])


@every_store
def test_a_session_fills_the_public_tables(box, store):
    session = Session().user("Fix the cart").begin().call("edit", filePath="cart.py", oldString="x", newString="y")
    session.result(output="Edited").call("write", path="b.py", content="z").result(error="Read-only").end()
    session.run("pytest", "1 failed", 1).run("git commit -am Fix", "[main abc1234] Fix").say("Fixed it.")
    read(box, session, store=store)

    assert box.sql("SELECT session_id, agent, title, cwd FROM sessions") == [("ses_1", "opencode", "Fix the cart", CWD)]
    written = "b.py\n@@ whole file\n+z\n@@ no final newline"
    assert texts(box)[:5] == ["Fix the cart", "cart.py\n-x\n+y", "Edited", written, "Read-only"]
    assert box.sql("SELECT outcome, duration_ms FROM tool_calls ORDER BY event_id") == [
        (outcome, 1000) for outcome in ("ok", "failed", "failed", "ok")
    ]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert box.column("SELECT sha FROM commits") == ["abc1234"]
    assert box.sql("SELECT model, input_tokens, output_tokens FROM usage") == [("claude-sonnet-4-5", 10, 7)] * 4
    assert box.sql("SELECT phase, awaiting_user_text, token_count FROM snapshots") == [("done", "Fixed it.", 111)]


@every_store
def test_no_credential_or_share_link_is_given_to_the_archive(box, store):
    read(box, Session().user("Hello"), store=store)
    given = json.dumps(records(box, name="storage" if store == "tree" else "opencode.db"))
    assert ("Hello" in given, SECRET in given) == (True, False)
    assert set(box.column("SELECT format FROM files")) == {"database"}


@pytest.mark.parametrize("store", ["1.x", "2.x"])
def test_a_live_turn_only_appends_records_and_ends_as_a_fresh_import_does(box, store):
    session, before = Session(), []
    for step, phase in [
        (lambda: session.user("Go").begin().part(type="text", text="Look"), "working"),
        (lambda: session.messages[-1][2][0].update(text="Looking"), "working"),
        (lambda: session.call("bash", command="make").call("read", path="a.py"), "tool"),
        (lambda: session.messages[-1][2][1]["state"].update(metadata={"output": "so far"}), "tool"),
        (lambda: session.result(2, output="quick"), "tool"),
        (lambda: session.result(1, output="slow").end(), "working"),
        (lambda: session.say("Done").messages[0][1].update(summary={"diffs": ["a.py"]}), "done"),
    ]:
        step()
        read(box, session, store=store)
        assert records(box)[: len(before)] == before
        assert box.column("SELECT phase FROM snapshots") == [phase]
        before = records(box)
    assert texts(box) == ["Go", "Looking", "make", "a.py", "quick", "slow", "Done"]
    box.run("import", "--db", box.root / "fresh.db")
    assert public_rows(box.root / "fresh.db") == public_rows(box.db)


def test_rows_still_in_the_log_are_read_while_opencode_holds_the_write_lock(box):
    session = Session().save(box)
    with closing(connect(box)) as db:
        session.user("In the log").save_rows(db, "1.x")
        db.commit()
        session.user("Not committed").save_rows(db, "1.x")
        read(box)
    assert texts(box) == ["In the log"]


def test_a_session_counts_once_as_it_moves_from_store_to_store(box):
    session = Session()
    for store in ("tree", "1.x", "2.x"):
        read(box, session.user(store).run("ls").say("Listed"), store=store)
    assert texts(box, "event_type = 'user_message' AND NOT removed") == ["tree", "1.x", "2.x"]
    assert box.sql("SELECT count(*), (SELECT count(*) FROM tool_calls) FROM usage") == [(6, 3)]


@every_store
def test_a_fork_owns_only_its_new_work_and_a_subagent_has_a_brief(box, store):
    parent = Session(title="Cart").user("Shared").say("Yes")
    fork = Session("ses_2", parent.tick(), "Cart (fork #1)")
    fork.messages = [(f"{id}_copy", data, parts) for id, data, parts in parent.messages]
    child = Session("ses_3", START + 99_000, "Survey", parent="ses_1").user("The brief")
    read(box, fork.user("Own").say("Mine"), parent, child, store=store)
    assert texts(box, "session_id = 'ses_2'") == ["Own", "Mine"]
    assert box.column("SELECT session_id FROM usage ORDER BY 1") == ["ses_1", "ses_2"]
    assert box.sql("SELECT title, parent_session_id FROM sessions WHERE kind = 'subagent'") == [("Survey", "ses_1")]
    assert texts(box, "subtype = 'brief'") == ["The brief"]


def test_an_undone_turn_is_abandoned_until_it_is_redone_and_stays_once_deleted(box):
    session = Session().user("Keep").say("Kept").user("Drop").say("Dropped")
    undo = {"messageID": session.messages[2][0]}
    for session.revert, abandoned, task in [(undo, ["Drop", "Dropped"], "Keep"), (None, [], "Drop")]:
        read(box, session)
        assert (texts(box, "abandoned"), box.column("SELECT user_task FROM snapshots")) == (abandoned, [task])
    del session.messages[2:]
    read(box, session.user("Instead"))
    assert (texts(box, "removed"), texts(box, "NOT removed")) == (["Drop", "Dropped"], ["Keep", "Kept", "Instead"])


def test_only_what_a_person_typed_is_a_prompt(box):
    session = Session().user("\nRead @a").part(type="text", text="Its content", synthetic=True)
    session.message("user", {"type": "compaction"}).begin(summary=True).part(type="text", text="So far").end("stop")
    session.user("The following tool was executed by the user", synthetic=True)
    read(box, session.begin().call("bash", command="ls").result(output="a.py").end(None, tokens={}))
    assert box.sql("SELECT event_type, subtype, text FROM events ORDER BY id") == [
        ("user_message", None, "Read @a"),
        ("system", None, "Its content"),
        ("system", "compaction", "So far"),
        ("command", None, "!ls"),
        ("system", None, "a.py"),
    ]
    assert box.sql("SELECT count(*), (SELECT count(*) FROM tool_calls) FROM usage") == [(1, 0)]


def test_rejections_interruptions_and_patches(box):
    rejection = "The user rejected permission to use this specific tool call with the following feedback: Not that"
    patch = "*** Begin Patch\n*** Update File: a.py\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"
    session = Session().user("Go").begin().call("bash", command="rm a").result(error=rejection)
    session.call("apply_patch", patchText=patch).result().call("bash", command="make")
    read(box, session.result(error="Tool execution aborted").end(None, error={"name": "MessageAbortedError"}))
    assert box.column("SELECT outcome FROM tool_calls ORDER BY event_id") == ["rejected", "ok", "interrupted"]
    assert texts(box, "subtype = 'rejection'") == ["Not that"]
    assert box.column("SELECT file_path FROM file_edits ORDER BY 1") == [f"{CWD}/a.py", f"{CWD}/b.py"]
    assert box.sql("SELECT phase, awaiting_user_input FROM snapshots") == [("done", 1)]


@pytest.mark.parametrize(("total", "output"), [(116, 5), (118, 7)])
def test_reasoning_is_added_only_if_the_total_shows_that_output_lacks_it(box, total, output):
    read(box, Session().user("Think").say("Thought", tokens=TOKENS | {"total": total}))
    assert box.column("SELECT output_tokens FROM usage") == [output]


def test_odd_rows_are_counted_and_do_not_stop_the_rest(box):
    session = (
        Session().user("Go").begin().part(type="text", text="Torn").part(type="novelty").part(type="tool", state=3)
    )
    session.end(tokens="many").say("End").save(box)
    with closing(connect(box)) as db, db:
        db.execute("UPDATE part SET data = substr(data, 1, 9) WHERE data LIKE '%Torn%'")
    read(box)
    assert texts(box) == ["Go", "End"]
    assert set(box.column("SELECT type FROM unknown_records")) == {"novelty", "tool", "unreadable"}


@pytest.mark.parametrize(
    "change",
    ["CREATE TABLE session_v3 (id)", "ALTER TABLE session RENAME TO chats", "ALTER TABLE part RENAME data TO body"],
)
def test_a_schema_that_we_do_not_know_is_reported(box, change):
    Session().user("Hello").save(box)
    with closing(connect(box)) as db:
        db.execute(change)
    [warning] = take_in()
    assert "schema is not one that this release knows" in warning
    assert texts(box) == []


def test_a_session_is_searched_shown_and_forgotten_without_touching_the_database(box):
    Session().user("Feed the pelican").say("Fed").save(box)
    Session("ses_2", START + 99_000).user("Another").save(box)
    before = (box.home / ROOT / "opencode.db").read_bytes()
    assert [hit["session_id"] for hit in box.json("search", "pelican", "--agent", "opencode", "--json")] == ["ses_1"]
    assert "Fed" in box.run("show", "ses_1").stdout
    assert box.run("resume", "ses_1", "--print").stdout.strip().endswith("opencode -s ses_1")
    box.run("forget", "ses_1", "--yes")
    box.run("import")
    assert texts(box) == ["Another"]
    assert (box.home / ROOT / "opencode.db").read_bytes() == before


@every_store
def test_extract_finds_the_newest_main_session_of_a_directory(box, store):
    Session().user("Older").save(box, store)
    Session("ses_2", START + 60_000).user("Newer").say("Done").save(box, store)
    Session("ses_3", START + 120_000, parent="ses_2").user("A brief").save(box, store)
    found = box.json("extract", "--tool", "opencode", "--cwd", CWD)
    assert found["snapshot"]["user_task"] == "Newer"
    older = found["source"]["path"].replace("ses_2", "ses_1")
    assert box.json("extract", "--tool", "opencode", "--input", older)["snapshot"]["user_task"] == "Older"


def test_extract_asks_which_session_of_a_database_is_meant(box):
    read(box, Session().user("One"), Session("ses_2").user("Two"))
    refused = box.run("extract", "--tool", "opencode", "--input", box.home / ROOT / "opencode.db", status=1)
    assert "names 2 sessions" in refused.stderr


def test_kilo_has_the_same_tables_under_its_own_name(box):
    Session().user("Hello").say("Hi").save(box)
    (box.home / ROOT / "opencode.db").rename(box.home / ROOT / "kilo.db")
    (box.home / ROOT).rename(box.home / ROOT.replace("opencode", "kilo"))
    read(box)
    assert box.sql("SELECT session_id, agent, title FROM sessions") == [("ses_1", "kilo", "Hello")]
    assert "kilo -s ses_1" in box.run("resume", "ses_1", "--print").stdout
    assert box.json("extract", "--tool", "kilo", "--cwd", CWD)["snapshot"]["awaiting_user_text"] == "Hi"
