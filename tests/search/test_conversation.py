import pytest

from clawgs_store.reports import conversation
from clawgs_store.reports.conversation import UnknownEvent, near, outline, page, stream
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
    assert texts(stream(db, ID, view=view)) == expected
    pages = [page(db, ID, limit=limit, view=view)]
    while pages[-1].later:
        pages.append(page(db, ID, start=pages[-1].later, limit=limit, view=view))
    assert [text for each in pages for text in texts(each.events)] == expected
    pages = [page(db, ID, last=True, limit=limit, view=view)]
    while pages[0].earlier:
        pages.insert(0, page(db, ID, end=pages[0].earlier, limit=limit, view=view))
    assert [text for each in pages for text in texts(each.events)] == expected


def test_reading_around_events(db):
    ids = dict(zip(EVERYTHING, (event["id"] for event in stream(db, ID)), strict=True))
    assert texts(page(db, ID, around=ids["p3"], limit=4, before=2).events) == ["a1", "p2", "p3", "a3"]
    assert texts(page(db, ID, end=ids["ls"], view="turns").events) == ["p1"]
    events = list(near(db, ID, [ids["p1"], ids["ls"], ids["a3"]], 1))
    assert texts(events) == ["p1", "aside", "ls", "out", "p3", "a3", "p4"]
    assert texts(event for event in events if event["after_gap"]) == ["p3"]
    with pytest.raises(UnknownEvent):
        page(db, session_id(2), around=ids["p1"])


def test_a_fork_shows_its_copied_history_only_on_request_while_the_parent_is_there(store):
    parent = Claude(1).user("first").say("answer")
    fork = parent.fork(2).user("second")
    assert texts(stream(store(fork), fork.id)) == ["first", "answer", "second"]
    db = store(parent)
    assert texts(stream(db, fork.id)) == ["second"]
    assert texts(stream(db, fork.id, copies=True)) == ["first", "answer", "second"]


def test_an_outline_has_prompts_commits_pull_requests_and_compactions(store):
    session = Claude(1).user("ship it").run("git commit -m x", "[main 1a2b3c4] Add tax").say("committed")
    session.run("gh pr create", "https://github.com/acme/shop/pull/7").record("system", subtype="compact_boundary")
    assert [(mark.kind, mark.text) for mark in outline(store(session), ID)] == [
        ("prompt", "ship it"),
        ("commit", "1a2b3c4 Add tax"),
        ("pull_request", "https://github.com/acme/shop/pull/7"),
        ("compaction", "Conversation compacted"),
    ]
