"""Sessions that have a transcript, and how they come by it."""

import os
import resource
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from clawgs_store.db.store import Store
from clawgs_store.emit import snapshot_cache
from clawgs_store.extract import discovery
from clawgs_store.extract.snapshots import Snapshots
from emit.agents import register
from emit.protocol import cue, exchange, request, session, start_daemon, thoughts
from rows import take_in
from sandbox import eventually
from transcripts import Claude, Codex, Gemini, Pi, write

CLAUDE, CODEX = session(tool="Claude Code"), session(tool="Codex")


def editing(number=1, **options):
    edit = {"file_path": "/srv/shop/cart.py", "old_string": "a", "new_string": "b"}
    return Claude(number, **options).user("fix the discount").call("Edit", edit)


def save_in_order(box, *transcripts):
    """The last is the newest, however coarse the file system's clock."""
    for age, transcript in enumerate(reversed(transcripts)):
        path = transcript.save(box.home)
        os.utime(path, (path.stat().st_mtime - 10 * age,) * 2)


@pytest.fixture
def process(box):
    def start(name="sleep", cwd=None):
        box.processes.append(subprocess.Popen([name, "600"], executable="sleep", cwd=cwd))
        return box.processes[-1].pid

    return start


@pytest.mark.parametrize("backend", ["", "openrouter"])
def test_without_a_model_a_working_session_gets_a_thought_and_its_token_count(box, sync, backend):
    editing().save(box.home)
    reply = sync(0, CLAUDE, backend=backend)
    [update] = reply["updates"]
    assert (update["thought"], update["token_count"]) == ("Editing cart.py: fix the discount", 110)
    assert (update["thought_source"], update["cues"]["context_source"]) == ("carry_forward", "transcript")
    assert (reply["metrics"]["llm_calls"], "last_backend_error" in reply["metrics"]) == (0, bool(backend))
    assert sync(60, CLAUDE, backend=backend)["updates"] == []
    assert box.column("SELECT title FROM sessions") == ["fix the discount"]


def test_the_agents_question_is_shown_even_when_the_back_end_is_missing(box, sync):
    transcript = editing().result("ok").say("Shall I\ncommit?")
    transcript.save(box.home)
    [asleep] = sync(0, CLAUDE, backend="grok")["updates"]
    assert (asleep["thought"], asleep["rest_state"]) == ("Shall I commit?", "sleeping")
    transcript.user("yes").save(box.home)
    echo = CLAUDE | {"action_cues": asleep["action_cues"], "thought": asleep["thought"]}
    woken, working = sync(1, echo, backend="grok")["updates"]
    assert (woken.get("thought"), working["rest_state"], working["thought"][-3:]) == (None, "active", "yes")


def test_cues_come_from_the_transcript_and_not_from_the_client(box, sync):
    Codex().user("fix it").edit("cart.py").run("pytest").run("git status --short", " M cart.py").save(box.home)
    [update] = sync(0, CODEX | {"action_cues": [cue("awaiting_user")]})["updates"]
    assert (update["commit_candidate"], update["action_cues"]) == (True, [cue("commit_ready")])


def test_a_models_thought_stays_until_the_task_changes(box, sync, grok, setenv):
    grok("echo Fixing discounts")
    setenv(CLAWGS_MODEL_BACKEND="grok")
    transcript = editing()
    transcript.save(box.home)
    assert thoughts(sync(0, CLAUDE)) == {"a": "Fixing discounts"}
    transcript.result("ok").assistant({"type": "text", "text": "."}, usage={"input_tokens": 900}).save(box.home)
    [update] = sync(1, CLAUDE)["updates"]
    assert (update["thought"], update["token_count"]) == ("Fixing discounts", 900)
    transcript.user("now ship it").call("Bash", {"command": "make ship"}).save(box.home)
    [update] = sync(2, CLAUDE)["updates"]
    assert (update["thought"], update["objective_changed"]) == ("Running make ship: now ship it", True)


def test_secrets_in_a_transcript_are_masked_before_they_are_cut(box, sync, model):
    command = f"psql {'-v ' * 24}postgres://app:swordfish-pie@db/shop"
    Claude().user("log in with password=hunter22").call("Bash", {"command": command}).save(box.home)
    sync(0, CLAUDE, agent_prompt="Be brief.")
    [prompt] = model.prompts
    assert prompt.startswith("Be brief.\n\nSession state: busy\nTask: log in with password=[masked]\n")
    assert "Now: Bash: psql" in prompt and "app:sw" not in prompt


def test_an_unchanged_session_is_neither_read_nor_searched_for_again(box, sync, monkeypatch):
    editing().save(box.home)
    sessions = CLAUDE, session("unclaimed", tool="codex")
    sync(0, *sessions)
    monkeypatch.delattr(Snapshots, "read")
    monkeypatch.delattr(discovery, "discover_candidates")
    assert sync(60, *sessions)["updates"] == []


def test_transcripts_that_grew_share_one_turn_at_the_write_lock(box, sync, monkeypatch):
    transcripts = [editing(number, cwd=f"/srv/{number}") for number in (1, 2, 3)]
    sessions = [session(one.id, tool="claude", cwd=one.cwd) for one in transcripts]
    save_in_order(box, *transcripts)
    sync(0, *sessions)
    for transcript in transcripts:
        transcript.result("ok").user("now ship it").save(box.home)
    turns, take_turn = [], Store.execute_when_free
    monkeypatch.setattr(Store, "execute_when_free", lambda *args: turns.append(take_turn(*args)))
    assert list(thoughts(sync(1, *sessions)).values()) == ["Editing cart.py: now ship it"] * 3
    assert len(turns) == 1


def test_a_transcript_that_appears_later_is_found(box, sync):
    assert sync(0, CODEX)["updates"] == []
    Codex().user("tidy the cart").save(box.home)
    assert thoughts(sync(1, CODEX)) == {"a": "Working on: tidy the cart"}


@pytest.mark.parametrize("agent", [Claude, Codex, Gemini, Pi])
def test_a_second_transcript_beside_the_first_is_found(box, sync, agent):
    terminal = session(tool=agent.__name__)
    write(box.home / Gemini().folder / ".project_root", b"/srv/shop")
    os.utime(agent(1).user("tidy the cart").save(box.home), (100, 100))
    assert thoughts(sync(0, terminal)) == {"a": "Working on: tidy the cart"}
    agent(2).user("now ship it").save(box.home)
    assert thoughts(sync(1, terminal)) == {"a": "Working on: now ship it"}


def test_a_transcript_that_cannot_be_read_is_logged_once(box, sync, monkeypatch, caplog):
    path = editing().save(box.home)
    monkeypatch.setattr(Snapshots, "read", lambda *args: 1 / 0)
    assert sync(0, CLAUDE)["updates"] == sync(1, CLAUDE)["updates"] == []
    assert caplog.messages == [f"no snapshot of {path}: division by zero"]


def test_a_newer_session_or_another_agent_in_the_folder_is_followed(box, sync):
    save_in_order(box, editing(), Codex(3).user("third"))
    sync(0, CLAUDE)
    save_in_order(box, editing(), Claude(2).user("second"))
    assert thoughts(sync(1, CLAUDE)) == {"a": "Working on: second"}
    assert thoughts(sync(2, CODEX)) == {"a": "Working on: third"}


def test_a_newer_file_does_not_displace_the_one_on_the_screen(box, sync):
    editing().save(box.home)
    showing = CLAUDE | {"replay_text": "> fix the discount"}
    sync(0, showing)
    save_in_order(box, editing(), Claude(2).user("somebody else's work"))
    assert sync(1, showing)["updates"] == []


def test_a_new_session_does_not_inherit_what_the_last_one_left(box, sync):
    save_in_order(box, Claude(2).user("long ago").say("Done."), editing().result("ok").say("Anything else?"))
    assert thoughts(sync(0, CLAUDE)) == {"a": "Anything else?"}
    assert sync(1, CLAUDE | {"session_id": "b"})["updates"] == []
    assert thoughts(sync(2, CLAUDE)) == {"a": "Anything else?"}


def test_a_transcript_older_than_the_agents_process_is_not_its_own(box, sync, process):
    os.utime(Codex(cwd=str(box.home)).user("yesterday's task").save(box.home), (1e9, 1e9))
    process("codex", cwd=box.home)
    assert sync(0, CODEX | {"cwd": str(box.home)})["updates"] == []


def test_the_registry_says_which_session_runs_and_follows_clear(box, sync, process):
    pid, first, cleared = process(), editing(), Claude(2).user("after clear")
    save_in_order(box, first, Claude(3).user("newer, but over"))
    register(box, pid, first)
    assert thoughts(sync(0, CLAUDE)) == {"a": "Editing cart.py: fix the discount"}
    register(box, pid, cleared)
    assert thoughts(sync(1, CLAUDE)) == {"a": None}
    cleared.save(box.home)
    assert thoughts(sync(2, CLAUDE)) == {"a": "Working on: after clear"}


def test_two_agents_in_one_folder_are_told_apart_by_their_screens_and_stay_so(box, sync):
    cart, docs = Codex(1).user("speed up the cart page"), Codex(2).user("rewrite the manual")
    save_in_order(box, cart, docs)
    blank = [CODEX, CODEX | {"session_id": "b"}]
    assert sync(0, *blank)["updates"] == []
    reply = sync(1, blank[0] | {"replay_text": "│ speed up the │\n│ cart page │"}, blank[1])
    assert thoughts(reply) == {"a": "Working on: speed up the cart page"}
    sync(2, blank[0], blank[1] | {"replay_text": "> rewrite the manual"})
    save_in_order(box, cart.say("Faster now."), docs.say("Rewritten."))
    assert thoughts(sync(3, *blank)) == {"a": "Faster now.", "b": "Rewritten."}


def test_of_two_registered_agents_one_screen_settles_both_and_clear_is_followed(box, sync, process):
    pids, transcripts = (process(), process()), (editing(), Claude(2).user("rewrite the manual"))
    for pid, transcript in zip(pids, transcripts, strict=True):
        transcript.save(box.home)
        register(box, pid, transcript)
    other = CLAUDE | {"session_id": "b"}
    assert thoughts(sync(0, CLAUDE, other | {"replay_text": "> rewrite the manual"})) == {
        "a": "Editing cart.py: fix the discount",
        "b": "Working on: rewrite the manual",
    }
    cleared = Claude(3).user("after clear")
    cleared.save(box.home)
    register(box, pids[1], cleared)
    assert thoughts(sync(1, CLAUDE, other)) == {"b": "Working on: after clear"}


@pytest.mark.parametrize("limit", ["LONG_WAIT_SECONDS", "SHORT_WAIT_SECONDS"])
def test_a_slow_read_holds_back_no_reply_and_arrives_later(box, sync, monkeypatch, limit):
    if limit == "SHORT_WAIT_SECONDS":
        Claude().user("earlier").save(box.home)
        sync(0, CLAUDE)
    editing().save(box.home)
    release, read = threading.Event(), Snapshots.read
    monkeypatch.setattr(Snapshots, "read", lambda *args: release.wait(30) and read(*args))
    monkeypatch.setattr(snapshot_cache, limit, 0.1)
    assert list(thoughts(sync(0, CLAUDE, session("b", action_cues=[cue("awaiting_user")])))) == ["b"]
    release.set()
    assert eventually(lambda: thoughts(sync(1, CLAUDE))) == {"a": "Editing cart.py: fix the discount"}


def test_a_first_read_gets_the_long_wait_only_once(box, sync, monkeypatch):
    editing().save(box.home)
    release, read = threading.Event(), Snapshots.read
    monkeypatch.setattr(Snapshots, "read", lambda *args: (release.wait(10), read(*args))[1])
    monkeypatch.setattr(snapshot_cache.SnapshotCache, "out_of_time", False)
    for seconds in (0, 30):
        monkeypatch.setattr(snapshot_cache, "SHORT_WAIT_SECONDS", 0)
        monkeypatch.setattr(snapshot_cache, "LONG_WAIT_SECONDS", seconds)
        assert sync(0, CLAUDE)["updates"] == []
    release.set()


def test_the_daemon_carries_on_while_the_store_is_locked(box, sync):
    transcript = editing()
    transcript.save(box.home)
    sync(0, CLAUDE)
    with closing(sqlite3.connect(box.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        transcript.result("ok").say("Done?").save(box.home)
        assert eventually(lambda: thoughts(sync(1, CLAUDE))) == {"a": "Done?"}


@pytest.mark.parametrize("damage", ["deleted", "overwritten"])
def test_the_daemon_carries_on_when_the_store_is_lost(box, sync, damage):
    transcript = editing()
    transcript.save(box.home)
    sync(0, CLAUDE)
    for file in box.root.glob("clawgs.db*"):
        file.unlink()
    if damage == "overwritten":
        box.db.write_bytes(b"not a database" * 100)
    transcript.result("ok").say("Done?").save(box.home)
    assert thoughts(sync(1, CLAUDE)) == {"a": "Done?"}


def test_the_daemon_carries_on_when_the_store_cannot_grow(box):
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux's prlimit")
    transcript, daemon = editing(), start_daemon(box)
    transcript.save(box.home)
    eventually(lambda: exchange(daemon, request(0, CLAUDE))["updates"])
    resource.prlimit(
        daemon.pid, resource.RLIMIT_FSIZE, (box.db.with_name("clawgs.db-wal").stat().st_size, resource.RLIM_INFINITY)
    )
    transcript.result("ok").say("Done?").save(box.home)
    assert eventually(lambda: thoughts(exchange(daemon, request(1, CLAUDE)))) == {"a": "Done?"}
    assert "Done?" not in box.column("SELECT text FROM events")


def test_gemini_is_narrated_from_its_first_prompt_through_a_clear(box, sync):
    gemini, transcript = session(tool="Gemini CLI"), Gemini().user("fix the discount")
    assert sync(0, gemini)["updates"] == []
    write(box.home / transcript.folder / ".project_root", b"/srv/shop")
    transcript.call("replace", {"file_path": "/srv/shop/cart.py"}).save(box.home)
    [update] = sync(1, gemini)["updates"]
    assert (update["thought"], update["token_count"]) == ("Editing cart.py: fix the discount", 100)
    transcript.result("Modified").run("pytest").run("git status --short", " M cart.py").say("Commit?").save(box.home)
    [update] = sync(2, gemini)["updates"]
    assert (update["thought"], update["rest_state"], update["commit_candidate"]) == ("Commit?", "sleeping", True)
    save_in_order(box, transcript, Gemini(2).user("now the docs"))
    assert thoughts(sync(3, gemini)) == {"a": "Working on: now the docs"}


def test_pi_is_narrated(box, sync):
    Pi().user("fix the discount").save(box.home)
    assert thoughts(sync(0, session(tool="Pi"))) == {"a": "Working on: fix the discount"}


@pytest.mark.parametrize("grown", ["another file", "its own file"])
def test_a_first_read_gets_the_long_wait_unless_an_import_is_under_way(box, sync, monkeypatch, grown):
    editing().save(box.home)
    take_in()
    looked, replied, read = threading.Semaphore(0), threading.Event(), Snapshots.read
    sees_import = snapshot_cache.SnapshotCache._sees_import

    def look(*args):
        verdict = sees_import(*args)
        looked.release()
        return verdict

    def slow_read(*args):
        looked.acquire(timeout=30)
        growing = editing(2, cwd="/srv/old") if grown == "another file" else editing()
        growing.result("x" * snapshot_cache.IMPORT_BYTES).save(box.home)
        take_in()
        while looked.acquire(blocking=False):
            pass
        # Two more looks, of which the second began after the growth.
        for _ in range(2):
            eventually(lambda: replied.is_set() or looked.acquire(blocking=False))
        if grown == "another file":
            replied.wait(30)
        return read(*args)

    monkeypatch.setattr(snapshot_cache.SnapshotCache, "_sees_import", look)
    monkeypatch.setattr(Snapshots, "read", slow_read)
    monkeypatch.setattr(snapshot_cache, "SHORT_WAIT_SECONDS", 0)
    monkeypatch.setattr(snapshot_cache, "LONG_WAIT_SECONDS", 600)
    first = thoughts(sync(0, CLAUDE))
    replied.set()
    assert list(first) == ([] if grown == "another file" else ["a"])
    assert (first or eventually(lambda: thoughts(sync(1, CLAUDE)))) == {"a": "Editing cart.py: fix the discount"}
