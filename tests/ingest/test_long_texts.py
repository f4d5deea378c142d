import sqlite3
from contextlib import closing

import pytest

from rows import assert_sound
from transcripts import Claude, write

LISTING = "".join(f"{number}→ walrus number {number}\n" for number in range(200))
OUTPUTS = "SELECT text FROM events WHERE event_type = 'tool_result' ORDER BY session_id, id"
FOUND = "SELECT count(*) FROM events_fts('walrus')"
STORED = "SELECT text FROM long_texts"


def reading(number, *outputs):
    session = Claude(number).user(f"Look at part {number}")
    for output in outputs:
        session.run("cat notes", output)
    return session


@pytest.fixture
def sessions(box):
    both = reading(1, LISTING, LISTING), reading(2, LISTING)
    for session in both:
        session.save(box.home)
    box.run("import")
    return both


def test_a_long_output_is_stored_once_and_found_in_every_event(box, sessions):
    assert (box.column(STORED), box.column(OUTPUTS), box.column(FOUND)) == ([LISTING], [LISTING] * 3, [3])
    assert_sound(box.db)


def test_it_goes_with_the_last_session_that_has_it(box, sessions):
    box.run("forget", sessions[0].id, "--yes")
    assert (box.column(OUTPUTS), box.column(FOUND)) == ([LISTING], [1])
    assert_sound(box.db)
    box.run("forget", sessions[1].id, "--yes")
    assert b"walrus" not in box.db.read_bytes()
    assert_sound(box.db)


def test_a_redacted_one_leaves_the_tables(box, sessions):
    for session in sessions:
        path = box.home / session.path
        write(path, path.read_bytes().replace(b"walrus", b"[gone]"))
    box.run("import")
    assert (box.column(STORED), box.column(FOUND)) == ([LISTING.replace("walrus", "[gone]")], [0])
    assert_sound(box.db)


def test_rebuild_restores_one_that_was_altered(box, sessions):
    with closing(sqlite3.connect(box.db)) as db, db:
        db.execute("UPDATE long_texts SET text = 'narwhal'")
    box.run("rebuild")
    assert (box.column(OUTPUTS), box.column(FOUND)) == ([LISTING] * 3, [3])
    assert_sound(box.db)


def test_a_new_reading_may_move_one_to_a_later_event(box):
    other = LISTING.replace("walrus", "manatee")
    reading(1, other, LISTING).save(box.home)
    box.run("import")
    with closing(sqlite3.connect(box.db)) as db, db:
        (first, _), (second, second_digest) = db.execute(
            "SELECT id, long_digest FROM entry_texts WHERE long_digest ORDER BY id"
        ).fetchall()
        db.execute("UPDATE entry_texts SET long_digest = ? WHERE id = ?", (second_digest, first))
        db.execute("UPDATE entry_texts SET long_digest = NULL, text = 'short' WHERE id = ?", (second,))
        db.execute("UPDATE files SET reader_version = 0")
    box.run("import")
    assert (box.column(OUTPUTS), box.column(FOUND)) == ([other, LISTING], [1])
    assert_sound(box.db)
