import os
import random
import sqlite3
import time
from contextlib import closing

import pytest

from clawgs_store.db import migrations
from clawgs_store.errors import ClawgsError
from histories import bulky, tangled
from sandbox import eventually
from transcripts import Claude, Codex, Gemini, Pi, as_bytes, history_line, write

# These have rows for each copy of a transcript, and a shorter copy on this machine stays one.
PER_TRANSCRIPT = ("snapshots", "recent_actions", "commit_signals", "action_cues")


def archive_size(machine):
    return machine.sql("SELECT count(*), sum(size) FROM files")


def test_merging_twice_and_both_ways_gives_the_rows_of_one_import(here, machine):
    mine = Pi(40).user("Hi").say("Hello")
    laptop = machine().holds(files=tangled())
    here.holds(mine).run("merge", laptop.db)
    laptop.run("merge", here.db)
    sizes = archive_size(here)
    for ours, theirs in [(here, laptop), (laptop, here)]:
        assert "Nothing new" in ours.run("merge", theirs.db).stdout
        assert ours.rows() == machine().holds(mine, files=tangled()).rows()
        assert ours.column("SELECT session_id FROM sessions WHERE host != 'laptop'") == [mine.id]
        assert archive_size(ours) == sizes


def test_the_same_files_on_two_machines_count_once(here, machine):
    rows = here.holds(files=tangled()).rows()
    here.run("merge", machine().holds(files=tangled()).db)
    assert here.rows() == rows


def test_hosts_travel_through_a_third_store(here, machine):
    laptop, server = machine().holds(Claude(1).user("A")), machine("server").holds(Claude(2).user("B"))
    server.run("merge", laptop.db)
    here.run("merge", server.db)
    here.run("merge", laptop.db)
    assert here.sql("SELECT text, host FROM events JOIN sessions USING (session_id) ORDER BY 1") == [
        ("A", "laptop"),
        ("B", "server"),
    ]


def test_the_project_is_the_one_that_the_other_machine_saw(box, here, machine):
    marker = write(box.root / "tree/.git", b"gitdir: /srv/shop/.git/worktrees/tree")
    laptop = machine().holds(Claude(cwd=str(marker.parent)).user("Hi"))
    marker.unlink()
    here.run("merge", laptop.db)
    assert here.column("SELECT project FROM sessions") == ["/srv/shop"]


def test_a_merged_session_is_restored_under_this_machines_root(here, machine):
    session = Claude().user("Hi")
    laptop = machine().holds(session).loses_its_files()
    here.run("merge", laptop.db)
    here.run("restore", session.id)
    assert (here.files(), laptop.files()) == ({session.path: as_bytes(session.records)}, {})
    assert here.holds().sql("SELECT count(*), sum(source_missing) FROM events JOIN sessions USING (session_id)") == [
        (1, 0)
    ]


def growing(kind):
    """A session's files while a call is open, and at its end."""
    session = kind().user("Start").run("make", "built").say("Done").user("More").run("ls").say("Bye")
    mark = {f"{session.folder}/.project_root": b"/srv/shop"} if kind is Gemini else {}
    cut = next(index for index, record in enumerate(session.records) if "built" in str(record))
    return [mark | {session.path: as_bytes(records)} for records in (session.records[:cut], session.records)]


@pytest.mark.parametrize("kind", [Claude, Codex, Pi, Gemini])
def test_a_session_that_grew_between_merges_ends_up_whole_and_an_old_copy_undoes_nothing(box, here, machine, kind):
    start, whole = growing(kind)
    laptop = machine().holds(files=start)
    laptop.copy_store_to(box.root / "old.db")
    here.run("merge", laptop.db)
    laptop.holds(files=whole)
    for other in (laptop.db, box.root / "old.db"):
        here.run("merge", other)
        assert (here.rows(), archive_size(here)) == (laptop.rows(), archive_size(laptop))


@pytest.mark.parametrize("is_copied_store", [False, True])
@pytest.mark.parametrize("kind", [Claude, Codex, Pi, Gemini])
def test_a_session_carried_to_another_machine_and_continued_ends_up_whole(here, machine, kind, is_copied_store):
    start, whole = growing(kind)
    here.holds(files=start)
    laptop = machine()
    if is_copied_store:
        here.copy_store_to(laptop.db)
        laptop.home, laptop.env["HOME"] = here.home, str(here.home)
        laptop.holds(files=whole)
        here.holds(files=start)
    else:
        laptop.holds(files=whole)
    clean = machine().holds(files=whole).rows(*PER_TRANSCRIPT)
    here.run("merge", laptop.db)
    assert here.holds().rows(*PER_TRANSCRIPT) == clean
    assert "Nothing new" in here.run("merge", laptop.db).stdout
    here.run("rebuild")
    assert here.rows(*PER_TRANSCRIPT) == clean
    here.loses_its_files().run("restore", "0")
    assert here.files() == whole


@pytest.mark.parametrize("kind", [Claude, Codex, Pi, Gemini])
def test_a_short_and_a_long_copy_give_the_same_store_in_either_order(machine, kind):
    short, long = (machine(host).holds(files=files) for host, files in zip("ab", growing(kind), strict=True))
    for order in [(short, long, short), (long, short)]:
        team = machine()
        for other in order:
            team.run("merge", other.db)
        assert (team.rows(), team.column("SELECT host FROM sessions")) == (long.rows(), ["b"])


def test_a_moved_result_is_whole_in_a_session_that_grew_elsewhere(here, machine):
    session = Claude().user("Go").call("Bash", {"command": "make"}).result("<persisted-output>\nsaved to: /x/o.txt\n")
    side = {f"{session.folder}/{session.id}/tool-results/o.txt": b"all of it"}
    here.holds(session, files=side).run("merge", machine().holds(session.say("Done"), files=side).db)
    assert here.column("SELECT text FROM events WHERE event_type = 'tool_result'") == ["all of it"]


def test_a_session_continued_differently_on_each_side_keeps_both_endings(here, machine):
    laptop = machine().holds(Claude().user("Start").say("Ok").user("Left"))
    here.holds(Claude().user("Start").say("Ok").user("To the right", uuid="other")).run("merge", laptop.db)
    laptop.run("merge", here.db)
    for side in (here, laptop):
        assert sorted(side.column("SELECT text FROM events")) == ["Left", "Ok", "Start", "To the right"]
        assert side.sql("SELECT count(*) FROM usage") == [(1,)]


@pytest.mark.parametrize("order", [("old", "new", "old"), ("new", "old", "new")])
def test_rows_follow_a_rewrite_and_the_earlier_version_comes_too(box, here, machine, order):
    before, after = Claude().user("Long").say("Before"), Claude().user("After")
    laptop = machine().holds(before)
    laptop.copy_store_to(box.root / "old")
    laptop.holds(after).copy_store_to(box.root / "new")
    for name in order:
        here.run("merge", box.root / name)
    assert here.rows() == laptop.rows()
    here.run("restore", after.id, "--to", box.root / "out")
    assert sorted(here.files(box.root / "out").values()) == sorted(as_bytes(one.records) for one in (before, after))


def test_prompts_that_the_other_machines_history_has_dropped_come_too(here, machine):
    lines, laptop = [history_line(f"Prompt {number}", Claude(number)) for number in range(3)], machine()
    for kept in (lines[:2], lines[1:]):
        laptop.holds(files={".claude/history.jsonl": as_bytes(kept)})
    here.run("merge", laptop.db)
    assert here.rows() == laptop.rows()


@pytest.mark.parametrize("mode", [0o700, 0o500])
def test_the_other_store_is_not_changed_and_may_be_read_only(box, here, machine, mode):
    (folder := box.root / "stick #1?").mkdir()
    machine().holds(Claude().user("Hi")).copy_store_to(other := folder / "other.db")
    before = here.files(folder)
    other.chmod(mode & 0o600)
    folder.chmod(mode)
    here.run("merge", other)
    folder.chmod(0o700)
    assert (here.files(folder), here.column("SELECT text FROM events")) == (before, ["Hi"])


def test_a_store_in_an_older_format_is_read_but_not_upgraded(box, here):
    with closing(sqlite3.connect(old := box.root / "old.db", isolation_level=None)) as db:
        migrations.create_tables(db, 1)
        db.execute("PRAGMA user_version = 1")
    before = old.read_bytes()
    assert "Nothing new" in here.run("merge", old).stdout
    assert old.read_bytes() == before


def test_what_is_not_a_store_of_ours_is_refused(box, here, machine):
    newer = machine().holds(Claude().user("Hi"))
    newer.sql("PRAGMA user_version = 999")
    with closing(sqlite3.connect(box.root / "foreign.db")) as db:
        db.execute("CREATE TABLE notes (text)")
    os.symlink(here.holds().db, box.root / "link.db")
    for path, reason in {
        newer.db: "newer clawgs",
        box.root / "foreign.db": "another program's",
        write(box.root / "text.db", b"not a database at all" * 9): "not a clawgs store",
        write(box.root / "empty.db", b""): "not a clawgs store",
        box.root / "absent.db": "not a clawgs store",
        box.root / "link.db": "this store itself",
    }.items():
        with pytest.raises(ClawgsError, match=reason):
            here.run("merge", path)
    assert here.sql("SELECT * FROM files") == []


@pytest.mark.parametrize(
    "harm", ["UPDATE chunks SET data = x'00' WHERE id = 1", "UPDATE files SET agent = 'x' WHERE id = 1"]
)
def test_one_bad_file_is_reported_and_stops_no_other(here, machine, harm):
    laptop = machine().holds(Claude(1).user("Bad")).holds(Claude(2).user("Good"))
    laptop.sql(harm)
    assert Claude(1).id in here.run("merge", laptop.db).stderr
    assert here.column("SELECT text FROM events") == ["Good"]


def test_kills_at_random_moments_end_with_the_clean_rows(box, here, machine):
    laptop = machine().holds(files=bulky(50, files=4))
    here.holds()
    chance = random.Random(3)

    def archived():
        return box.column("SELECT total(size) FROM files")[0]

    for _ in range(3):
        process, goal = box.start("merge", laptop.db), archived()
        eventually(lambda p=process, goal=goal: p.poll() is not None or archived() > goal)
        time.sleep(chance.uniform(0, 0.03))
        process.kill()
        process.wait()
    box.run("merge", laptop.db)
    assert (here.rows(), archive_size(here)) == (laptop.rows(), archive_size(laptop))


def test_a_store_that_moves_to_another_machine_labels_new_sessions_with_its_name(here):
    here.holds(Claude(1).user("Old"))
    here.host = "laptop"
    here.holds(Claude(1).user("Old").say("More"), Claude(2).user("New"))
    assert here.column("SELECT host FROM sessions ORDER BY session_id") == ["desk", "laptop"]
