import sqlite3
from contextlib import closing

from clawgs_store.db.connection import open_store
from clawgs_store.maintenance import backup
from rows import assert_sound, public_rows
from transcripts import Claude


def test_a_backup_is_one_private_file_with_all_that_is_new(stored, box):
    stored(Claude(1).user("Hi"))
    Claude(2).user("Not yet read").save(box.home)
    target = box.root / "backup #1?.db"
    assert "2 sessions" in box.run("backup", target).stdout
    assert [(path, path.stat().st_mode & 0o777) for path in box.root.glob("*backup*")] == [(target, 0o600)]
    assert public_rows(target) == public_rows(box.db)


def test_a_backup_holds_one_commit_while_others_write(stored, box, monkeypatch):
    stored(Claude().user("Hi"))
    monkeypatch.setattr(backup, "PAGES_TO_A_STEP", 5)
    with closing(open_store(str(box.db))) as db:

        def write(done, total):
            with db.writing():
                db.execute("UPDATE sessions SET title = title || '!'")

        backup.back_up(str(box.db), str(box.root / "backup.db"), write)
    assert "!!" in box.column("SELECT title FROM sessions")[0]
    assert box.json("sessions", "--json", "--db", box.root / "backup.db")[0]["title"] == "Hi"
    assert_sound(box.root / "backup.db")


def test_only_an_earlier_backup_of_the_same_store_is_replaced(stored, box):
    stored(Claude().user("Hi"))
    target, notes, other, live = (box.root / name for name in ("backup.db", "notes.txt", "other.db", "live.db"))
    notes.write_text("mine")
    box.run("import", "--db", other)
    for path in (target, target, live):
        box.run("backup", path)
    box.run("import", "--db", live)
    for path in (notes, other, live, box.db):
        before = path.read_bytes()
        assert "not an earlier backup" in box.run("backup", path, status=1).stderr
        assert path.read_bytes() == before


def test_damage_never_replaces_a_sound_backup(stored, box):
    stored(Claude().user("Hi"))
    box.run("backup", target := box.root / "backup.db")
    before = target.read_bytes()
    with closing(sqlite3.connect(box.db)) as db, db:
        db.execute("UPDATE chunks SET data = x'00'")
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'entry_texts'")
    assert "is damaged" in box.run("backup", target, status=1).stderr
    assert "is damaged from byte 0" in box.run("backup", box.root / "new.db").stderr
    with box.db.open("r+b") as file:
        file.seek((page - 1) * 16384)
        file.write(bytes(100))
    assert "clawgs rebuild" in box.run("backup", target, status=1).stderr
    assert target.read_bytes() == before and not list(box.root.glob(".backup*"))
