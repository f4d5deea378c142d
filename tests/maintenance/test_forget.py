import json
import random
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from itertools import count, pairwise

import pytest
import zstandard

from clawgs_store.agents.gemini import hashed_folder
from clawgs_store.archive import chunks
from clawgs_store.db.connection import open_store
from clawgs_store.db.scrub import scrub
from clawgs_store.db.store import Store
from clawgs_store.errors import ClawgsError
from clawgs_store.live import hook_state
from clawgs_store.maintenance import forget
from clawgs_store.maintenance.doctor import examine
from histories import tangled
from rows import assert_sound, instructions
from sandbox import eventually
from transcripts import Claude, Codex, Gemini, Pi, append, as_bytes, history_line, write

# The index shares the start of a word with the one before it, and no other word here starts this way.
SECRET = "zqxplantedword"
CLIENT = "/srv/hushhush"
HISTORY = ".claude/history.jsonl"


def traces(machine, *words):
    """Where any of the words is: the store's raw bytes, any table, the unpacked archive, or the index's terms."""
    places = {path.name: path.read_bytes() for path in machine.db.parent.glob("clawgs.db*")}
    with closing(sqlite3.connect(machine.db)) as db:
        db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, events_fts, row)")
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        for table in [*tables, "terms"]:
            places[table] = repr(db.execute(f"SELECT * FROM {table}").fetchall()).encode()
        pieces = db.execute("SELECT data FROM chunks ORDER BY file_id, start")
        places["archive"] = b"".join(zstandard.decompress(data) for (data,) in pieces)
        whole = db.execute("SELECT data FROM originals WHERE start = 0")
        places["documents"] = b"".join(zstandard.ZstdDecompressor().stream_reader(data).read() for (data,) in whole)
    return sorted(name for name, data in places.items() if any(word.encode() in data for word in words))


def unnumbered(machine):
    """Its rows without the events' numbers: those that follow a blanked line of a shared file keep theirs."""
    rows = machine.rows()
    return rows | {name: Counter((row[0], *row[2:]) for row in rows[name].elements()) for name in ("events", "turns")}


def secret_files(kind):
    """A session with the secret in every kind of file that its agent writes, and the lines that it adds to others."""
    session = kind(0xABCDEF12, cwd=CLIENT).user(f"The key is {SECRET}").run(f"echo {SECRET}", SECRET).say(SECRET)
    files, shared = {}, {}
    if kind is Claude:
        child = Claude(0xABCDEF12, cwd=CLIENT, subagent="a9").user(SECRET)
        paste = {"1": {"id": 1, "type": "text", "contentHash": "cd34"}}
        files = {
            child.path: as_bytes(child.records),
            child.path.replace(".jsonl", ".meta.json"): json.dumps({"description": SECRET}).encode(),
            f"{session.folder}/{session.id}/tool-results/a.txt": SECRET.encode(),
            ".claude/paste-cache/cd34.txt": SECRET.encode(),
        }
        lines = [
            history_line(f"{SECRET} [Pasted text #1]", session, pastes=paste),
            history_line(f"The key is {SECRET}"),
        ]
        shared = {HISTORY: as_bytes([line | {"project": CLIENT} for line in lines])}
    elif kind is Codex:
        spawn = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": session.id}}}}
        child = Codex(0xABCDEF99, cwd=CLIENT, meta=spawn).user(SECRET)
        files = {child.path: as_bytes(child.records)}
        shared = {".codex/session_index.jsonl": as_bytes([{"id": session.id, "thread_name": SECRET}])}
    elif kind is Gemini:
        child = Gemini(0xABCDEF99, parent=session).user(SECRET)
        files = {
            child.path: as_bytes(child.records),
            f"{session.folder}/tool-outputs/session-{session.id}/a.txt": SECRET.encode(),
        }
    else:
        session.path = session.path.replace(session.id, "another-name")
    others = tangled()
    return session, others | files | {session.path: as_bytes(session.records)} | {
        p: data + others[p] for p, data in shared.items()
    }


@pytest.mark.parametrize("kind", [Claude, Codex, Pi, Gemini])
def test_no_trace_is_left_and_none_comes_back(box, here, machine, kind):
    session, files = secret_files(kind)
    here.holds(files={session.path: files[session.path][:-9] + b"an earlier version\n"})
    here.holds(files=files).copy_store_to(box.root / "backup.db")
    clean = unnumbered(machine().holds(files=tangled()))
    with closing(open_store(str(here.db))) as watcher:  # An open connection keeps the WAL in place.
        columns = "session_id, agent, state, source, cues, checked_at"
        watcher.execute(f"INSERT INTO running_agents ({columns}) VALUES (?, 'x', 'idle', 'hooks', 0, 0)", (session.id,))
        assert {"clawgs.db", "archive", "terms", "entry_texts"} <= set(traces(here, SECRET))
        said = here.run("forget", session.id[:10], "--yes").stdout
        assert traces(here, SECRET, "abcdef", CLIENT) == []
    assert str(here.home / session.path) in said
    assert (unnumbered(here), here.files()) == (clean, files)
    assert "Nothing new" in here.run("import").stdout
    for command in (["rebuild"], ["merge", box.root / "backup.db"], ["merge", machine().holds(files=files).db]):
        here.run(*command)
    session.say(SECRET).save(here.home)
    here.holds(files={path: data for path, data in files.items() if path != session.path})
    assert (traces(here, SECRET, "abcdef"), unnumbered(here)) == ([], clean)


def test_a_shared_file_is_followed_on_and_later_lines_are_blanked_even_if_half_written(here):
    gone, kept = Claude(1).user(SECRET), Claude(2)
    here.holds(gone, files={HISTORY: as_bytes([history_line(SECRET, gone), history_line("One", kept)])})
    assert str(here.home / HISTORY) in here.run("forget", gone.id, "-y").stdout
    late = as_bytes([history_line(f"{SECRET} again", gone), history_line("Two", kept, "2026-03-02T10:00:00")])
    for piece in (late[:35], late[35:]):
        append(here.home / HISTORY, piece)
        assert traces(here.holds(), SECRET) == []
    assert here.column("SELECT text FROM events ORDER BY id") == ["One", "Two"]
    assert here.column("SELECT size FROM files") == [(here.home / HISTORY).stat().st_size]


def test_earlier_versions_of_a_shared_file_are_blanked_and_keep_other_sessions(here):
    gone = Claude(1)
    here.holds(files={HISTORY: as_bytes([history_line(SECRET, gone), history_line("Kept", Claude(2))])})
    here.holds(files={HISTORY: b""}).run("forget", gone.id, "-y")
    assert (traces(here, SECRET), here.column("SELECT text FROM events")) == ([], ["Kept"])


def test_a_paste_that_another_session_used_too_is_kept(here):
    paste = {"1": {"id": 1, "type": "text", "contentHash": "cd34"}}
    lines = [history_line("[Pasted text #1]", Claude(number), pastes=paste) for number in (1, 2)]
    here.holds(files={HISTORY: as_bytes(lines), ".claude/paste-cache/cd34.txt": b"Pasted"})
    here.run("forget", Claude(1).id, "-y")
    assert here.column("SELECT session_id FROM events WHERE text = 'Pasted'") == [Claude(2).id]


def test_a_paste_that_the_store_had_not_met_stays_out(here):
    line = history_line("[Pasted text #1]", Claude(), pastes={"1": {"id": 1, "type": "text", "contentHash": "cd34"}})
    here.holds(files={HISTORY: as_bytes([line])}).run("forget", Claude().id, "-y")
    assert traces(here.holds(files={".claude/paste-cache/cd34.txt": SECRET.encode()}), SECRET) == []


def test_the_packed_bytes_of_a_rollout_leave_no_trace_and_do_not_come_back(box, here):
    session = Codex().user(SECRET)
    data = zstandard.compress(as_bytes(session.records), 19)

    def is_held():
        return any(data[-40:] in path.read_bytes() for path in here.db.parent.glob("clawgs.db*"))

    here.holds(files={f"{session.path}.zst": data}).copy_store_to(box.root / "backup.db")
    assert is_held()
    here.run("forget", session.id, "-y")
    here.holds(files={f"{session.path}.zst": data}).run("merge", box.root / "backup.db")
    assert (is_held(), traces(here, SECRET)) == (False, [])


def test_forks_that_go_together_take_work_in_proportion_to_their_number(machine):
    parent, costs = Claude().user("Start").say("Yes").user("Go on").say("Done"), []
    for forks in (10, 40):
        there = machine().holds(parent, *(parent.fork(number).user("More") for number in range(2, forks + 2)))
        with closing(open_store(str(there.db))) as db:
            costs.append(instructions(db, lambda db=db: forget.erase(db, forget.project_named(db, parent.cwd))))
        assert there.sql("SELECT * FROM transcripts") == []
    assert costs[1] < costs[0] * 8


@pytest.mark.parametrize("marked", [True, False])
def test_a_fork_is_named_and_its_copy_stays_searchable(here, machine, marked):
    parent = Claude(1).user("A shared beginning").say("Yes")
    fork = parent.fork(2, marked=marked).user("Its own")
    assert fork.id in here.holds(parent, fork).run("forget", parent.id, "-y").stdout
    assert here.rows() == machine().holds(fork).rows()
    assert here.sql("SELECT count(*) FROM events_fts WHERE events_fts MATCH 'beginning'") == [(1,)]


def test_a_subagent_can_be_forgotten_alone(here):
    parent, child = Claude().user("Kept"), Claude(subagent="a1").user("Brief").call("Bash", {"command": "env"})
    child.result("<persisted-output>\nsaved to: /x/env.txt\n")
    side = f"{parent.folder}/{parent.id}/tool-results"
    here.holds(parent, child, files={f"{side}/env.txt": SECRET.encode(), f"{side}/other.txt": b"Kept"})
    here.run("forget", "agent-", "-y")
    assert traces(here.holds(), SECRET, "Brief") == []
    assert here.sql("SELECT count(*) FROM files") == [(2,)]


def test_a_path_used_by_two_sessions_loses_only_the_forgotten_one(box, here):
    gone, kept = Claude(1).user(SECRET), Claude(2).user("Kept").say("x" * 5_000_000)
    for session in (gone, kept):
        here.run("import", write(box.root / "loose/out.jsonl", session.records))
    here.run("forget", gone.id, "-y")
    write(box.root / "loose/out.jsonl", gone.say("x" * 9_000_000).records)
    assert traces(here.holds(), SECRET) == []
    assert here.column("SELECT text FROM events WHERE event_type = 'user_message'") == ["Kept"]


def test_what_hooks_and_follows_knew_goes_too(here):
    session = Claude().user("Hi")
    hook_state.record({"session_id": session.id, "hook_event_name": "SessionStart"}, 1, None, 0)
    here.run("import", session.save(here.home))
    here.run("forget", session.id, "-y")
    assert (hook_state.sessions(), traces(here, session.id)) == ([], [])


def test_extract_still_reads_a_forgotten_session_and_stores_nothing(box, here):
    session = Claude().user(SECRET)
    here.holds(session).run("forget", session.id, "-y")
    assert box.json("extract", "--input", here.home / session.path)["snapshot"]["user_task"] == SECRET
    assert traces(here, SECRET) == []


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_it_asks_first(here, answer):
    rows = here.holds(Claude().user("A title")).rows()
    with pytest.raises(ClawgsError, match="nothing was forgotten"):
        here.run("forget", "0", input=answer)
    assert here.rows() == rows
    assert "A title" in here.run("forget", "0", input="y\n").stderr
    assert here.sql("SELECT * FROM sessions") == []


def test_a_project_goes_with_its_worktrees_and_its_name(here, machine):
    _, files = secret_files(Claude)
    here.holds(Codex(50, cwd=f"{CLIENT}/.worktrees/x").user(SECRET), Pi(51, cwd=CLIENT).user(SECRET), files=files)
    here.run("forget", "--project", CLIENT, "--yes")
    assert traces(here.holds(), SECRET, "hushhush") == []
    assert unnumbered(here) == unnumbered(machine().holds(files=tangled()))


@pytest.mark.parametrize("by_merge", [False, True])
def test_a_projects_older_sessions_stay_out_and_later_work_is_kept(here, machine, by_merge):
    here.holds(Claude(1, cwd=CLIENT).user("Hi")).run("forget", "--project", "hushhush", "--yes")
    old, later = Claude(2, cwd=CLIENT).user(SECRET), Claude(3, cwd=CLIENT, start="2999-01-01").user("Later")
    there = machine() if by_merge else here
    there.holds(files={f"{old.folder}/{old.id}/tool-results/a.txt": SECRET.encode()}).holds(old, later)
    if by_merge:
        here.run("merge", there.db)
    assert (traces(here, SECRET), here.column("SELECT text FROM events")) == ([], ["Later"])


def test_a_project_must_be_named_exactly(box, here):
    (box.root / "shop/.git").mkdir(parents=True)
    (box.root / "shop/docs").mkdir()
    cwds = [box.root / "shop", "/srv/shop", "/srv/shop/inner"]
    here.holds(*(Claude(number, cwd=str(cwd)).user("Hi") for number, cwd in enumerate(cwds)))
    for typed, reason in {"shop": "several projects", box.root / "shop/docs": "only a part", "": "no session"}.items():
        with pytest.raises(ClawgsError, match=reason):
            here.run("forget", "--project", typed, "--yes")
    assert "/srv/shop/inner" in here.run("forget", "--project", "/srv/shop", "--yes").stdout
    assert here.sql("SELECT count(*) FROM sessions") == [(2,)]


def test_a_merge_carries_forgets_but_deletes_nothing(box, here, machine):
    held, unseen = Claude(1).user("Held"), Claude(2).user(SECRET)
    laptop = machine().holds(held, unseen)
    laptop.copy_store_to(box.root / "stale.db")
    for session in (held, unseen):
        laptop.run("forget", session.id, "-y")
    assert held.id in here.holds(held).run("merge", laptop.db).stderr
    here.run("merge", box.root / "stale.db")
    assert here.holds(held.say("More")).column("SELECT text FROM events ORDER BY id") == ["Held", "More"]


def test_a_reader_that_keeps_the_bytes_alive_is_reported_and_a_second_run_finishes(here):
    session = Claude().user(SECRET)
    here.holds(session)
    with closing(open_store(str(here.db), lock_wait=0)) as db, closing(open_store(str(here.db))) as reader:
        with reader.reading(), pytest.raises(ClawgsError, match="holds a read open"):
            reader.execute("SELECT * FROM texts").fetchall()
            forget.erase(db, forget.session_named(db, session.id))
            forget.wipe(db)
        assert traces(here, SECRET) != []
        assert "has not finished" in next(examine(str(here.db)))[1].summary
        assert "interrupted" in here.run("forget", session.id, "-y").stderr
        assert next(examine(str(here.db)))[1].status == "ok"
        assert traces(here, SECRET) == []
    with pytest.raises(ClawgsError, match="no session"):
        here.run("forget", session.id, "-y")


def test_running_forget_last_again_after_an_interruption_spares_the_session_before(here):
    kept, gone = Claude(1).user("Kept"), Claude(2).wait(60).user(SECRET)
    here.holds(kept, gone)
    with closing(open_store(str(here.db))) as db:
        forget.erase(db, forget.session_named(db, "last"))
    with pytest.raises(ClawgsError, match="interrupted"):
        here.run("forget", "last", "-y")
    assert (here.column("SELECT text FROM events"), traces(here, SECRET)) == (["Kept"], [])


def test_a_running_session_stays_forgotten_beside_a_watcher(box, here):
    gone, kept = Claude(1).user(SECRET), Claude(2).user("Before")
    here.holds(gone)
    watcher = box.start("watch")
    kept.save(here.home)
    eventually(lambda: box.sql("SELECT 1 FROM events WHERE text = 'Before'"))
    box.run("forget", gone.id, "--yes")
    append(here.home / gone.path, gone.say(SECRET).records[-1:])
    append(here.home / kept.path, kept.say("After").records[-1:])
    eventually(lambda: box.sql("SELECT 1 FROM events WHERE text = 'After'"))
    assert (traces(here, SECRET, gone.id), watcher.poll()) == ([], None)


def test_copies_that_sqlite_leaves_when_it_moves_rows_between_pages_are_cleared(here):
    chance, counts = random.Random(3), [0] * 16

    def left():
        return {owner for owner in range(0, 16, 2) if b"zq%02dy" % owner in here.db.read_bytes()}

    with closing(open_store(str(here.db))) as db:
        with db.writing():
            db.execute("CREATE TABLE growing (id INTEGER PRIMARY KEY, text)")
            for _ in range(4000):
                owner = chance.randrange(16)
                counts[owner] += 1
                text = f"zq{owner:02}y " * chance.choice([1, 5, 20, 60, 300])
                db.execute("INSERT INTO growing VALUES (?, ?)", (owner * 2**28 + counts[owner], text))
            db.execute("DELETE FROM growing WHERE id / (1 << 28) % 2 = 0")
        db.empty_wal()
        if not left():
            pytest.skip("this SQLite left no copy to clear")
        assert scrub(db)
        assert left() == set()
    assert_sound(here.db)


def test_a_forget_that_is_cut_short_is_finished_by_the_next(here, monkeypatch):
    def remove_one_then_stop(writer, files, remove=forget._remove_some):
        if len(files) < 3:
            raise ClawgsError("stopped")
        remove(writer, files)

    here.holds(
        *(Claude(number, cwd=CLIENT).user(SECRET) for number in (1, 2, 3)),
        Claude(4).user("Kept"),
        Claude(5).user("Next"),
    )
    monkeypatch.setattr(forget, "TRANSACTION_SIZE", 1)
    with monkeypatch.context() as patch, pytest.raises(ClawgsError, match="stopped"):
        patch.setattr(forget, "_remove_some", remove_one_then_stop)
        here.run("forget", "--project", CLIENT, "-y")
    assert here.column("SELECT count(*) FROM sessions") == [4]
    here.run("forget", Claude(5).id, "-y")
    assert (traces(here, SECRET, CLIENT), here.column("SELECT text FROM events")) == ([], ["Kept"])


@pytest.mark.parametrize("is_subagent", [False, True])
def test_a_forget_that_stops_before_any_transaction_leaves_no_side_file_once_run_again(
    machine, monkeypatch, is_subagent
):
    session = Claude(subagent="a1" if is_subagent else None).user("Hi").run("make", "word " * 200)
    if is_subagent:
        session.call("Bash", {"command": "env"}).result("<persisted-output>\nsaved to: /x/env.txt\n")
        files = {f"{session.folder}/{session.id}/tool-results/env.txt": SECRET.encode()}
    else:
        line = history_line("[Pasted text #1]", session, pastes={"1": {"type": "text", "contentHash": "cd34"}})
        files = {HISTORY: as_bytes([line]), ".claude/paste-cache/cd34.txt": SECRET.encode()}
    command, writing = ["forget", "agent-a1" if is_subagent else session.id, "-y"], Store.writing
    monkeypatch.setattr(forget, "TRANSACTION_SIZE", 3000)

    def stop_in_time(db):
        if not db.in_transaction and next(begun) == last:
            raise ClawgsError("stopped")
        return writing(db)

    for last in count(1):
        there, begun = machine().holds(session, files=files), count(1)
        with monkeypatch.context() as patch, suppress(ClawgsError):
            patch.setattr(Store, "writing", stop_in_time)
            there.run(*command)
            break
        there.run(*command)
        assert traces(there, SECRET) == [], last
    assert last > 5


def test_a_forget_that_is_cut_short_holds_in_a_merge_and_is_finished_after_an_import(here, machine):
    session = Claude(cwd=CLIENT).user(SECRET)
    here.holds(session)
    with closing(open_store(str(here.db))) as db:
        forget._keep_out(db, forget.session_named(db, session.id))
    (other := machine().holds()).run("merge", here.db)
    assert traces(other, SECRET, CLIENT) == []
    here.holds(session.say("More")).run("forget", session.id, "-y")
    assert traces(here, SECRET, CLIENT) == []


def test_a_long_session_goes_in_short_transactions_and_its_fork_takes_over(here, machine, monkeypatch):
    session = Claude().user("Start")
    for number in range(300):
        session.user(f"Step {number}").run(f"make {number}", "word " * 200).say("Done")
    fork = session.fork(2, marked=False).user("Its own")
    here.holds(session.user(SECRET), fork)
    monkeypatch.setattr(forget, "TRANSACTION_SIZE", 200_000)
    with closing(open_store(str(here.db))) as db:
        changes = [0]
        db.set_trace_callback(lambda sql: changes.append(db.total_changes) if sql == "COMMIT" else None)
        forget.erase(db, forget.session_named(db, session.id))
        forget.wipe(db)
    assert max(after - before for before, after in pairwise(changes)) < changes[-1] / 5
    assert (traces(here, SECRET), here.rows()) == ([], machine().holds(fork).rows())


def delegate(parent, name, text):
    """Add a subagent's records to its parent's, and return its own transcript."""
    subagent = Claude(subagent=name).user(f"Look at {name}").run("ls", text).say("Seen")
    for record in subagent.records:
        parent.record("progress", data={"type": "agent_progress", "agentId": name, "message": record})
    return subagent


@pytest.mark.parametrize("held", ["parent", "subagent", "both"])
def test_a_subagent_s_copy_in_its_parent_s_file_is_blanked_whichever_came_first(here, machine, held):
    parent = Claude().user("Go")
    subagent = delegate(parent, "a1", SECRET)
    delegate(parent, "b2", "Kept")
    here.holds(*{"parent": [parent], "subagent": [subagent], "both": [parent, subagent]}[held])
    here.run("forget", "agent-a1", "-y")
    delegate(parent, "a1", SECRET)
    here.holds(parent.say("Done"), subagent).run("merge", machine().holds(parent, subagent).db)
    here.run("rebuild")
    assert traces(here, SECRET, "Look at a1") == []
    assert here.column("SELECT title FROM sessions ORDER BY 1") == ["Go", "Look at b2"]
    assert here.column("SELECT id FROM files WHERE replaced_at IS NOT NULL") == []
    assert "Nothing to write" in here.run("restore", parent.id).stderr
    here.loses_its_files().run("restore", parent.id)
    restored = map(json.loads, (here.home / parent.path).read_bytes().splitlines())
    assert [record["uuid"] for record in restored] == [record["uuid"] for record in parent.records]


@pytest.mark.parametrize("way", ["renamed", "renamed and merged", "forgotten elsewhere"])
def test_a_subagent_stays_out_of_a_file_that_forget_did_not_know(box, here, machine, way):
    parent = Claude().user("Go")
    delegate(parent, "a1", SECRET)
    copy = write(box.root / "copy.jsonl", parent.say("Only in the copy").records)
    first = machine() if way == "forgotten elsewhere" else here
    first.holds(files={parent.path: as_bytes(parent.records[:-1])}).run("forget", "agent-a1", "-y")
    if way == "renamed":
        here.run("import", copy)
    elif way == "renamed and merged":
        (other := machine()).run("import", copy)
        here.run("merge", other.db)
    else:
        here.run("merge", first.db)
        here.holds(parent)
    assert traces(here, SECRET) == []
    assert here.column("SELECT text FROM events ORDER BY timestamp") == ["Go", "Only in the copy"]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_line_that_was_half_written_at_the_time_stays_out(here, is_nested):
    session = Claude().user("Go")
    if is_nested:
        delegate(session, "a1", SECRET)
        path, kept, data = session.path, Claude().user("Kept").records, as_bytes(session.records[:-1])
    else:
        path, kept, data = HISTORY, [history_line("Kept", Claude(3))], as_bytes([history_line("Before", Claude(2))])
        data += as_bytes([history_line(SECRET, session)])
    here.holds(session, files={path: data[:-20]})
    assert traces(here, SECRET) != []
    here.run("forget", "agent-a1" if is_nested else session.id, "-y")
    assert traces(here, SECRET) == []
    assert traces(here.holds(files={path: data + as_bytes(kept)}), SECRET) == []
    assert "Kept" in here.column("SELECT text FROM events")
    assert here.sql("SELECT sum(size) FROM chunks") == here.sql("SELECT sum(size) FROM files")


def test_a_packed_rollout_stays_packed_after_its_subagent_is_forgotten(here):
    parent = Codex().user("Kept")
    child = Codex(0xABCDEF99, meta={"source": {"subagent": "review"}, "parent_thread_id": parent.id}).user(SECRET)
    files = {f"{parent.path}.zst": zstandard.compress(as_bytes(parent.records))}
    here.holds(child).run("forget", child.id, "-y")
    here.loses_its_files().holds(files=files).loses_its_files().run("restore", parent.id)
    assert here.files() == files


def test_an_edit_is_not_taken_for_what_forget_has_blanked(here):
    here.holds(Claude().user("Use {    }")).holds(Claude().user("Use {this}"))
    assert here.column("SELECT text FROM events") == ["Use {this}"]


def test_a_fork_s_copy_of_a_nested_subagent_is_among_its_forks(here):
    parent = Claude().user("Go")
    delegate(parent, "a1", SECRET)
    here.holds(parent, parent.fork(0xF0000002, marked=False)).run("forget", "agent-a1-00000001", "-y", "--forks")
    assert (traces(here, SECRET), here.column("SELECT count(*) FROM sessions")) == ([], [2])


def gemini_projects(*names):
    projects = {f"/srv/{name}": name for name in names}
    marks = {f".gemini/tmp/{name}/.project_root": cwd.encode() for cwd, name in projects.items()}
    return marks | {".gemini/projects.json": json.dumps({"projects": projects}, indent=2).encode()}


@pytest.mark.parametrize("is_kept_whole", [False, True])
@pytest.mark.parametrize("named", [["--project", CLIENT], [Gemini().id]])
def test_a_directory_s_path_leaves_with_its_last_session_and_returns_with_new_work(box, here, named, is_kept_whole):
    files = gemini_projects("hushhush", "shop")
    early = Gemini(2, project=hashed_folder("/srv/shop").removeprefix("tmp/")).user("Kept")
    here.holds(Gemini(1, "hushhush").user(SECRET), early, files=files).copy_store_to(box.root / "backup.db")
    if is_kept_whole:  # As 0.4.0 did.
        [file_id], data = (
            here.column("SELECT id FROM files WHERE name = 'projects.json'"),
            files[".gemini/projects.json"],
        )
        with closing(open_store(str(here.db))) as db, db.writing():
            chunks.replace(db, file_id, 0, data)
            db.execute("UPDATE files SET format = 'json', size = ? WHERE id = ?", (len(data), file_id))
    here.run("forget", *named, "-y")
    assert traces(here, "hushhush") == []
    assert "Nothing new" in here.run("import").stdout
    here.holds(files=gemini_projects("hushhush", "shop", "third")).run("merge", box.root / "backup.db")
    assert traces(here, "hushhush") == []
    assert here.column("SELECT cwd FROM sessions") == ["/srv/shop"]
    here.holds(Gemini(3, "hushhush").user("Older"), Gemini(4, "hushhush", start="2999-01-01").user("Later"))
    in_project = here.column("SELECT title FROM sessions WHERE cwd = ? ORDER BY 1", CLIENT)
    assert in_project == (["Later"] if "--project" in named else ["Later", "Older"])
