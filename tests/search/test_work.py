"""Guards on speed that need no clock: query plans, steps of SQLite's machine, and imports."""

import re

import pytest

from clawgs_store.reports import conversation
from clawgs_store.reports.conversation import Conversation
from clawgs_store.reports.listing import Filters, list_sessions
from clawgs_store.search import lookup, scores
from clawgs_store.search.engine import find, search, search_hits
from transcripts import Claude

LARGE_TABLES = "entries|entry_texts|long_texts|calls|responses|e|x|c|r"


def session(number, calls):
    transcript = Claude(number).user("walrus please")
    for index in range(calls):
        transcript.run(f"walrus {index}", "tusk")
    return transcript.say("walrus done").user("thanks").say("welcome")


def statements(db, work):
    ran = []
    db.set_trace_callback(ran.append)
    work()
    db.set_trace_callback(None)
    # FTS5's own statements are reported as comments, or name its shadow tables.
    return [sql for sql in ran if not sql.startswith("--") and "'main'." not in sql]


def steps(db, work):
    counted = []
    db.set_progress_handler(lambda: counted.append(1), 1)
    work()
    db.set_progress_handler(None, 1)
    return len(counted)


def test_nothing_scans_a_table_of_events(store):
    one = session(1, 3)
    db = store(one, session(2, 3))
    narrow = Filters(("claude",), "shop", "2026", "2027", one.id, ("tool_use", "tool_result"), ("Bash",))

    def read_every_way():
        for filters in (None, narrow):
            assert search(db, "walrus tusk", filters, counts=True).sessions
            assert list(search_hits(db, "walrus", filters, order="date").rows)
            assert search(db, "alru", filters, mode="substring").sessions
        assert find(db, one.id, "walrus") and list_sessions(db, narrow).sessions
        assert Conversation(db, one.id).outline() and Conversation(db, one.id, "turns").page().events

    plans = [row[3] for sql in statements(db, read_every_way) for row in db.execute(f"EXPLAIN QUERY PLAN {sql}")]
    assert any("entries_landmarks" in step for step in plans)
    assert [step for step in plans if re.match(rf"SCAN ({LARGE_TABLES})\b|.*AUTOMATIC", step)] == []


def test_a_search_reads_the_index_alone_for_all_but_a_few_hits(store, monkeypatch):
    monkeypatch.setattr(lookup, "CALLS_CHECKED", 10)
    monkeypatch.setattr(scores, "MOST_EVENTS", 10)
    db = store(session(1, 20))
    few = steps(db, lambda: search(db, "walrus"))
    db = store(session(1, 520))
    assert search(db, "walrus").hit_count == 522
    # Passing an id from the index takes six steps. A look at each hit's row would take over ten.
    assert (steps(db, lambda: search(db, "walrus")) - few) / 500 < 9


@pytest.mark.parametrize(
    "read",
    [
        lambda db, id: Conversation(db, id).page(limit=10),
        lambda db, id: Conversation(db, id).last_page(limit=10),
        lambda db, id: Conversation(db, id, "turns").page(),
        lambda db, id: Conversation(db, id).outline(),
        conversation.version,
    ],
    ids=["first", "last", "turns", "outline", "version"],
)
def test_a_long_session_opens_with_the_work_of_a_short_one(store, monkeypatch, read):
    monkeypatch.setattr(conversation, "BATCH", 12)
    short, long = session(1, 10), session(2, 150)
    db = store(short, long)
    read(db, short.id)  # Preparing a statement can take steps too.
    assert steps(db, lambda: read(db, long.id)) <= steps(db, lambda: read(db, short.id)) * 1.1
