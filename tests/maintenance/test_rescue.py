"""Damaging each kind of page in turn, and seeing what is rescued. `pytest -s` prints the table."""

import os
import random
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from clawgs_store.db.connection import open_store
from clawgs_store.db.migrations import PAGE_SIZE
from clawgs_store.maintenance.rescue import is_damaged, rescue
from rows import assert_sound, public_rows, take_in
from transcripts import Claude

OLD_STORE = Path(__file__).parent.parent / "releases/0.4.0.db.zst"
SESSIONS = 60


def texts(path):
    with closing(sqlite3.connect(path)) as db:
        return Counter(db.execute("SELECT session_id, text FROM events"))


def overwrite(path, page, data=bytes(PAGE_SIZE)):
    with open(path, "r+b") as file:
        file.seek((page - 1) * PAGE_SIZE)
        file.write(data)


def root_page(box, table):
    with closing(sqlite3.connect(box.db)) as db:
        return db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)).fetchone()[0]


@pytest.fixture
def only_copy(box):
    """A store whose `files` and `chunks` span several pages, and whose agent has deleted its transcripts."""
    noise = random.Random(1)
    for number in range(1, SESSIONS + 1):
        words = noise.randbytes(30_000 if number % 30 == 0 else 300).hex(" ", 4)
        Claude(number).user(f"Task {number}").say(words).save(box.home)
    take_in()
    shutil.rmtree(box.home / ".claude")
    take_in()
    with closing(sqlite3.connect(box.db)) as db:
        db.executescript("CREATE TABLE spare AS SELECT zeroblob(50000); DROP TABLE spare")
    return box


def page_kinds(path):
    """The pages of each kind. The archive's tables count one by one, and the derived ones together."""
    own = ("sqlite_schema", "store", "roots", "sources", "files", "chunks", "forgotten", "repositories")
    kinds = defaultdict(list)
    with closing(sqlite3.connect(path)) as db:
        if not db.execute("SELECT sqlite_compileoption_used('ENABLE_DBSTAT_VTAB')").fetchone()[0]:
            pytest.skip("this SQLite cannot list its pages")
        query = "SELECT name, type, tbl_name, pagetype, pageno FROM dbstat LEFT JOIN sqlite_schema USING (name)"
        for name, what, table, kind, page in db.execute(query):
            group = "search index" if "fts" in name else f"{'archive' if table in own else 'derived'} {what}"
            kinds[name if name in own else group, kind].append(page)
    header = path.read_bytes()[:100]
    kinds["free list", "trunk"] = [int.from_bytes(header[32:36])]
    return kinds


def test_each_kind_of_page_is_damaged_in_turn(only_copy):
    box, chance = only_copy, random.Random(7)
    whole, expected, kinds = box.db.read_bytes(), texts(box.db), page_kinds(box.db)
    assert {(table, kind) for table in ("files", "chunks") for kind in ("internal", "leaf")} < set(kinds)
    assert {("chunks", "overflow"), ("sqlite_schema", "internal")} < set(kinds)
    for (name, kind), pages in kinds.items():
        page = chance.choice(pages)
        with closing(sqlite3.connect(box.db)) as db:
            rows_on_page = db.execute("SELECT ncell FROM dbstat WHERE pageno = ?", (page,)).fetchone()
        overwrite(box.db, page, chance.choice([bytes(PAGE_SIZE), chance.randbytes(PAGE_SIZE)]))
        # SQLite does not notice damage in the last overflow page of a record, nor always in the free list.
        assert kind in ("overflow", "trunk") or is_damaged(str(box.db)), (name, kind)
        losses, kept = rescue(str(box.db))
        found = texts(box.db)
        lost = {session_id for session_id, _ in expected - found}
        print(f"{name:15} {kind:9} {SESSIONS - len(lost)} of {SESSIONS} sessions")
        # Only a page that holds archived bytes costs sessions, and then just its own, which are named.
        allowed = {("chunks", "leaf"): rows_on_page and rows_on_page[0], ("chunks", "overflow"): 1}
        assert len(lost) == allowed.get((name, kind), 0), (name, kind)
        assert {Path(line.partition(": ")[0]).stem for line in losses if line.endswith("saved")} == lost
        assert not found - expected
        assert_sound(box.db)
        os.unlink(kept)
        box.db.write_bytes(whole)


@pytest.mark.parametrize("cut", [PAGE_SIZE, PAGE_SIZE + 100])
def test_rebuild_rescues_a_store_that_is_cut_short_and_keeps_the_damaged_file(stored, box, cut):
    before = public_rows(stored(Claude(1).user("Hi").say("Hello")).db)
    with closing(sqlite3.connect(box.db)) as db:
        db.execute("CREATE TABLE last AS SELECT zeroblob(200000)")
    os.truncate(box.db, box.db.stat().st_size - cut)
    damaged = box.db.read_bytes()
    assert "clawgs rebuild" in box.run("doctor", status=1).stdout
    done = box.run("rebuild")
    [kept] = box.root.glob("clawgs.db.damaged-*[0-9]")
    assert "Rescued 1 session" in done.stdout and str(kept) in done.stderr and kept.read_bytes() == damaged
    assert public_rows(box.db) == before and box.column("PRAGMA journal_mode") == ["wal"]
    Claude(2).user("Later").save(box.home)
    assert len(box.json("sessions", "--json")) == 2


def test_rebuild_rescues_a_store_whose_damage_shows_only_in_a_write(only_copy):
    box, before = only_copy, texts(only_copy.db)
    overwrite(box.db, page_kinds(box.db)["free list", "trunk"][0], b"\x7f" * PAGE_SIZE)
    assert f"Rescued {SESSIONS} sessions" in box.run("rebuild").stdout
    assert texts(box.db) == before


@pytest.mark.parametrize("harm", ["format number", "schema text", "rows"])
def test_a_command_that_meets_damage_names_the_remedy_and_it_works(stored, box, harm):
    before = texts(stored(Claude().user("Hi")).db)
    data = bytearray(box.db.read_bytes())
    if harm == "schema text":
        data = data.replace(b"CREATE TABLE prices", b"CREATE \xb0ABLE prices")
    else:
        data[47 if harm == "format number" else (root_page(box, "sessions") - 1) * PAGE_SIZE] = 0xB0
    box.db.write_bytes(data)
    assert "clawgs rebuild" in box.run("sessions", status=1).stderr
    assert "clawgs rebuild" in box.run("doctor", status=1).stdout
    assert "Rescued 1 session" in box.run("rebuild").stdout
    assert texts(box.db) == before


def test_commits_that_are_only_in_the_log_are_rescued(stored, box):
    stored(Claude(1).user("Hi"))
    copy, page = box.root / "copy.db", root_page(box, "prices")
    with closing(sqlite3.connect(box.db, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM store")
        stored(Claude(2).user("In the log"))
        box_files = {suffix: Path(f"{box.db}{suffix}").read_bytes() for suffix in ("", "-wal")}
    for suffix, data in box_files.items():
        Path(f"{copy}{suffix}").write_bytes(data)
    overwrite(copy, page)
    assert "Rescued 2 sessions" in box.run("rebuild", "--db", copy).stdout


@pytest.mark.parametrize("page", [1, 2, 3], ids=["header", "store", "roots"])
def test_a_damaged_store_of_the_last_release_is_rescued(box, page):
    box.db.write_bytes(zstandard.decompress(OLD_STORE.read_bytes()))
    with closing(sqlite3.connect(box.db)) as db:
        forgotten = db.execute("SELECT digest FROM forgotten").fetchall()
    (sound := box.root / "sound.db").write_bytes(box.db.read_bytes())
    box.run("rebuild", "--db", sound)
    overwrite(box.db, page)
    assert "Rescued" in box.run("rebuild").stdout
    assert texts(box.db) == texts(sound)
    assert forgotten and box.sql("SELECT digest FROM forgotten") == forgotten


def test_a_store_that_is_in_use_is_not_swapped(stored, box):
    page = root_page(stored(Claude().user("Hi")), "entry_texts")
    overwrite(box.db, page)
    with closing(open_store(str(box.db))):
        assert "another program has it open" in box.run("rebuild", status=1).stderr
    assert not list(box.root.glob("*damaged*"))


def test_merge_rescues_a_damaged_store_and_names_it(only_copy):
    box = only_copy
    before = texts(box.db)
    overwrite(box.db, root_page(box, "transcripts"))
    damaged = box.db.read_bytes()
    assert f"{box.db} is damaged" in box.run("merge", box.db, "--db", box.root / "new.db").stderr
    assert texts(box.root / "new.db") == before and box.db.read_bytes() == damaged


@pytest.mark.parametrize("remedy", ["import", "merge"])
def test_what_a_rescue_lost_comes_back_from_the_agent_or_a_backup(stored, box, remedy):
    claude, noise = Claude().user("Start"), random.Random(2)
    for _ in range(5):
        claude.say(noise.randbytes(337_500).hex(" ", 500))
    before = texts(stored(claude).db)
    box.run("backup", backup := box.root / "backup.db")
    if remedy == "merge":
        shutil.rmtree(box.home / ".claude")
    with closing(sqlite3.connect(box.db)) as db, db:
        db.execute("UPDATE chunks SET data = x'00' WHERE start = (SELECT max(start) FROM chunks)")
    overwrite(box.db, root_page(box, "entries"))
    assert "only its first" in box.run("rebuild").stderr
    assert texts(box.db) and texts(box.db) < before
    box.run(*(["import"] if remedy == "import" else ["merge", backup]))
    assert texts(box.db) == before


@pytest.mark.parametrize("table", ["store", "entry_texts"])
def test_no_event_id_names_other_text_after_a_rescue(stored, box, table):
    stored(Claude(1).user("First"), Claude(2).user("Second"), Claude(3).user("Third"))
    before = dict(box.sql("SELECT id, text FROM events"))
    box.run("forget", Claude(1).id, "--yes")
    overwrite(box.db, root_page(box, table))
    assert "Rescued 2 sessions" in box.run("rebuild").stdout
    stored(Claude(4).user("Fourth"))
    after = dict(box.sql("SELECT id, text FROM events"))
    assert len(after) == 3 and all(before.get(event_id, text) == text for event_id, text in after.items())
