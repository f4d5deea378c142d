"""A new reader derives its rows again unasked, and no id ever comes to name other text."""

from contextlib import closing

from clawgs_store.agents import AGENTS
from clawgs_store.agents.claude.reader import ClaudeReader
from clawgs_store.ingest import opening
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from histories import lay, tangled
from rows import assert_sound, public_rows, take_in
from transcripts import Claude, append

EVENTS = "SELECT id, text FROM events"


def upgrade(monkeypatch, read=None):
    monkeypatch.setattr(AGENTS["claude"], "reader_version", AGENTS["claude"].reader_version + 1)
    if read:
        monkeypatch.setattr(ClaudeReader, "feed", read)


def with_a_note(self, record, position, feed=ClaudeReader.feed):
    self.event("system", "A note")
    feed(self, record, position)


def test_rows_that_come_out_the_same_keep_their_ids(box, monkeypatch):
    lay(box.home, tangled())
    take_in()
    rows, events = public_rows(box.db), box.sql(EVENTS)
    upgrade(monkeypatch)
    assert take_in() == []
    assert box.column("SELECT DISTINCT reader_version FROM files WHERE agent = 'claude'") == [
        AGENTS["claude"].reader_version
    ]
    assert (public_rows(box.db), box.sql(EVENTS)) == (rows, events)
    assert_sound(box.db)


def test_a_mended_reader_reaches_a_deleted_file_under_new_ids(stored, monkeypatch):
    session = Claude().user("First").say("Yes")
    box = stored(session)
    (box.home / session.path).unlink()
    before = dict(box.sql(EVENTS))
    upgrade(monkeypatch, with_a_note)
    take_in()
    assert box.column("SELECT text FROM events") == ["A note", "First", "A note", "Yes"]
    assert before.keys().isdisjoint(box.column("SELECT id FROM events"))
    assert_sound(box.db)


def test_a_file_that_grows_is_not_read_on_from_an_earlier_readers_state(stored, monkeypatch):
    session = Claude().user("First")
    box = stored(session)
    with closing(open_followed()) as db:
        db.execute("UPDATE files SET reader_state = x'c1'")
        upgrade(monkeypatch)
        append(box.home / session.path, session.user("Second").records[1:])
        assert catch_up(db, derive_limit=0).problems == []
    assert box.column("SELECT text FROM events") == ["First", "Second"]


def test_a_reading_command_does_a_part_and_says_so(stored, monkeypatch):
    box = stored(Claude(1).user("One"), Claude(2).user("Two"))
    upgrade(monkeypatch, with_a_note)
    monkeypatch.setattr(opening, "QUICK_DERIVE_SIZE", box.column("SELECT max(size) FROM files")[0])
    assert "`clawgs import` updates them" in take_in()[0]
    assert sorted(box.column("SELECT text FROM events")) == ["A note", "One", "Two"]
    assert take_in() == []


def test_an_older_reader_leaves_a_newer_ones_file_alone(stored, box, monkeypatch):
    session = Claude().user("First")
    with monkeypatch.context() as patch:
        upgrade(patch)
        stored(session)
    append(box.home / session.path, session.user("Second").records[1:])
    assert "a newer clawgs has read this file" in take_in()[0]
    assert box.column("SELECT text FROM events") == ["First"]


def test_ids_hold_through_a_rebuild_and_are_not_used_again_after_a_forget(stored, box):
    lay(box.home, tangled())
    last = Claude(99).user("Private")
    take_in()
    events = stored(last).sql(EVENTS)
    box.run("rebuild")
    assert box.sql(EVENTS) == events
    box.run("forget", last.id, "-y")
    box.run("rebuild")
    stored(Claude(98).user("Newer"))
    assert {text for event_id, text in box.sql(EVENTS) if dict(events).get(event_id, text) != text} == set()


def test_other_records_in_the_same_places_get_new_ids(stored, monkeypatch):
    def as_another(self, record, position, feed=ClaudeReader.feed):
        record.uuid, record.message.content = "another", "Other"
        feed(self, record, position)

    box = stored(Claude().user("First"))
    [(before, _)] = box.sql(EVENTS)
    upgrade(monkeypatch, as_another)
    take_in()
    [(after, text)] = box.sql(EVENTS)
    assert text == "Other" and after != before
