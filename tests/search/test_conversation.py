import pytest

from clawgs_store import UnknownEvent
from clawgs_store.reports import conversation
from clawgs_store.reports.conversation import Conversation
from transcripts import Claude, Codex, session_id

ID = session_id(1)
EVERYTHING = ["p1", "aside", "ls", "out", "a1", "p2", "p3", "a3", "p4", "a4"]
TURNS = ["p1", "a1", "p2", "p3", "a3", "p4", "a4"]


def texts(events):
    return [event["text"].split()[-1] for event in events]


@pytest.fixture
def db(store, monkeypatch):
    """One session in two files, the later of which is imported first."""
    monkeypatch.setattr(conversation, "BATCH", 2)
    store(Codex(1, start="2026-03-03T09:00:00").user("p3").say("a3").user("p4").say("a4"))
    return store(Codex(1).user("p1").say("aside").run("ls", "out").say("a1").user("p2"), Claude(2).user("other"))


@pytest.mark.parametrize(("view", "expected"), [("all", EVERYTHING), ("turns", TURNS)])
@pytest.mark.parametrize("limit", [1, 3, 100])
def test_paging_either_way_reads_each_event_once(db, view, expected, limit):
    read = Conversation(db, ID, view)
    assert texts(read.events()) == expected
    pages = [read.page(limit=limit)]
    while pages[-1].later:
        pages.append(read.page(pages[-1].later, limit))
    assert [text for each in pages for text in texts(each.events)] == expected
    pages = [read.last_page(limit=limit)]
    while pages[0].earlier:
        pages.insert(0, read.last_page(pages[0].earlier, limit))
    assert [text for each in pages for text in texts(each.events)] == expected


def test_reading_around_events(db):
    read = Conversation(db, ID)
    ids = dict(zip(EVERYTHING, (event["id"] for event in read.events()), strict=True))
    assert texts(read.page(ids["p3"], limit=2, before=2).events) == ["a1", "p2", "p3", "a3"]
    assert texts(Conversation(db, ID, "turns").last_page(ids["ls"]).events) == ["p1"]
    events = list(read.near([ids["p1"], ids["ls"], ids["a3"]], 1))
    assert texts(events) == ["p1", "aside", "ls", "out", "p3", "a3", "p4"]
    assert texts(event for event in events if event["after_gap"]) == ["p3"]
    with pytest.raises(UnknownEvent):
        Conversation(db, session_id(2)).page(ids["p1"])


def test_a_fork_shows_its_copied_history_only_on_request_while_the_parent_is_there(store):
    parent = Claude(1).user("first").say("answer")
    fork = parent.fork(2).user("second")
    assert texts(Conversation(store(fork), fork.id).events()) == ["first", "answer", "second"]
    db = store(parent)
    assert texts(Conversation(db, fork.id).events()) == ["second"]
    assert texts(Conversation(db, fork.id, copies=True).events()) == ["first", "answer", "second"]


def test_an_outline_has_prompts_commits_pull_requests_and_compactions(store):
    session = Claude(1).user("ship it").run("git commit -m x", "[main 1a2b3c4] Add tax").say("committed")
    session.run("gh pr create", "https://github.com/acme/shop/pull/7").record("system", subtype="compact_boundary")
    assert [(row["kind"], row["text"]) for row in Conversation(store(session), ID).outline()] == [
        ("prompt", "ship it"),
        ("commit", "1a2b3c4 Add tax"),
        ("pull_request", "https://github.com/acme/shop/pull/7"),
        ("compaction", "Conversation compacted"),
    ]
