"""While it is followed, a long document or session in a database is compared with its log only at the end."""

from contextlib import closing

import pytest

from agent_checks import assert_equals_fresh_import, read, said, write_json
from clawgs_store.archive import logs
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from formats.cline import Session as ClineSession
from formats.opencode import Session as OpenCodeSession


@pytest.fixture(params=["document", "1.x", "2.x"])
def long(request, box):
    """A long session that the store has, and a function that saves it and imports as `watch` does on a file event."""
    session = ClineSession() if request.param == "document" else OpenCodeSession()
    for number in range(30):
        session.user(f"Turn {number}").say(f"Reply {number} " + "word " * 1000)
    path = session.save(box) if request.param == "document" else None

    def follow():
        if path:
            write_json(path, {"sessionId": session.id, "messages": session.messages})
        else:
            session.save(box, request.param)
        with closing(open_followed()) as db:
            assert catch_up(db, is_quick=True).problems == []

    follow()
    return session, follow


def test_a_new_turn_is_added_without_a_replay_of_the_log(box, long, monkeypatch):
    session, follow = long
    replayed, replay = [], logs.replay
    monkeypatch.setattr(logs, "replay", lambda log, start=0: replayed.append(len(log)) or replay(log, start))
    session.user("One more").say("Yes")
    follow()
    assert said(box)[-2:] == [("user_message", "One more"), ("assistant_message", "Yes")]
    assert max(replayed) < 2000
    assert_equals_fresh_import(box)


def test_many_new_turns_at_once_leave_no_gap(box, long):
    session, follow = long
    for number in range(20):
        session.user(f"Later {number}").say("Yes")
    follow()
    assert_equals_fresh_import(box)


def test_a_turn_that_is_replaced_is_marked_at_once(box, long):
    session, follow = long
    del session.messages[-2:]
    session.user("Instead")
    follow()
    assert said(box, "removed AND event_type = 'user_message'") == [("user_message", "Turn 29")]


def test_the_next_full_scan_finds_a_change_far_back_and_then_rests(box, long):
    session, follow = long
    del session.messages[2]
    follow()
    read(box)
    assert said(box, "removed") == [("user_message", "Turn 1")]
    with closing(open_followed()) as db:
        assert catch_up(db).jobs == []
