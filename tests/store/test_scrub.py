import sqlite3
from contextlib import closing

from clawgs_store.db.connection import open_store
from clawgs_store.db.migrations import PAGE_SIZE
from clawgs_store.db.scrub import scrub
from rows import assert_sound
from transcripts import Claude


def test_the_page_maps_of_a_store_with_auto_vacuum_are_not_taken_for_tables(stored, box):
    stored(Claude().user("Hi"))
    # The second map is about 3,280 pages in. It starts as a table's page does if a table's leaf comes next.
    with closing(sqlite3.connect(box.db, isolation_level=None)) as db:
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM; CREATE TABLE filler (data)")
        sizes = [2800 * PAGE_SIZE] + [PAGE_SIZE - 100] * 600
        db.executemany("INSERT INTO filler VALUES (zeroblob(?))", [(size,) for size in sizes])
    with closing(open_store(str(box.db))) as db:
        assert scrub(db)
    assert_sound(box.db)
