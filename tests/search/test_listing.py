import pytest

from clawgs_store.reports.listing import Filters, edits_of, list_sessions, projects_named
from transcripts import Claude, Codex, session_id


def ids(listing):
    return [session["session_id"] for session in listing.sessions]


def review(number, parent):
    return Codex(number, meta={"source": {"subagent": "review"}, "parent_thread_id": session_id(parent)}).say("fine")


def spawned(number, parent):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": session_id(parent)}}}
    return Codex(number, meta={"source": source}).user("help")


def test_subagents_and_reviews_fold_under_their_parent(store):
    db = store(Codex(1).user("go"), spawned(2, 1), spawned(3, 2), review(4, 1), review(5, 99), spawned(6, 99))
    counts = {s["session_id"]: (s["subagent_count"], s["review_count"]) for s in list_sessions(db).sessions}
    assert counts == {session_id(1): (2, 1), session_id(6): (0, 0)}
    assert list_sessions(db, fold=False).total == 6


def test_sessions_that_name_each_other_as_parent_are_still_listed(store):
    assert list_sessions(store(spawned(1, 2), spawned(2, 1), spawned(3, 3))).total == 3


def test_a_period_holds_the_sessions_that_overlap_it_the_latest_first(store):
    days = [Claude(day, start=f"2026-03-0{day}T09:00:00").user("go") for day in (2, 4, 6)]
    db = store(*days, Claude(1, start="2026-03-01T09:00:00").user("go").wait(86400 * 7).say("done"))
    assert ids(list_sessions(db, Filters(since="2026-03-03", until="2026-03-05"))) == [session_id(1), session_id(4)]
    page = list_sessions(db, limit=2, offset=1)
    assert (ids(page), page.total) == ([session_id(6), session_id(4)], 4)


@pytest.fixture
def checkouts(box):
    """A repository on disk, and a worktree of it in which no session ran."""
    main, spare = box.root / "shop", box.root / "spare"
    (main / ".git").mkdir(parents=True)
    (main / "src").mkdir()
    spare.mkdir()
    (spare / ".git").write_text(f"gitdir: {main}/.git/worktrees/spare\n")
    return main, spare


def test_a_project_is_named_by_its_name_or_any_of_its_folders(store, checkouts, box, monkeypatch):
    main, spare = checkouts
    folders = [main, main / ".worktrees/gone", "/srv/old/shop", "/srv/workshop", box.home]
    db = store(*(Claude(number, cwd=str(cwd)).user("go") for number, cwd in enumerate(folders, 1)))
    monkeypatch.chdir(main / "src")
    for typed in (".", "..", f"{main}/", str(spare), f"{main}/.worktrees/gone", "gone"):
        assert projects_named(db, typed) == [str(main)], typed
    assert projects_named(db, "shop") == projects_named(db, "Shop") == sorted([str(main), "/srv/old/shop"])
    assert projects_named(db, "old/shop") == ["/srv/old/shop"]
    assert projects_named(db, "~") == [str(box.home)]
    # `forget` uses this too, so a slip or a parent folder must name nothing.
    for typed in ("", "/", "/srv", "hop", "%", "~/typo", "\udcff"):
        assert projects_named(db, typed) == [], typed


def test_a_file_is_followed_across_worktrees(store, checkouts, monkeypatch):
    main, spare = checkouts
    gone = main / ".worktrees/gone"
    db = store(
        Claude(1, cwd=str(main)).user("go").edit(f"{main}/src/cart.py").edit(f"{main}/src/cart.py"),
        Claude(2, cwd=str(gone)).user("go"),
        Claude(2, cwd=str(gone), subagent="a1", start="2026-03-03T09:00:00").user("go").edit(f"{gone}/src/cart.py"),
        Claude(3, cwd="/srv/blog", start="2026-03-01T09:00:00").user("go").edit("/srv/blog/src/cart.py"),
        Claude(4, cwd=str(main)).user("go").edit(f"{main}/src/mycart.py"),
    )
    monkeypatch.chdir(main / "src")
    for typed in ("./cart.py", f"{gone}/src/cart.py", f"{spare}/src/cart.py"):
        assert ids(list_sessions(db, file=typed)) == [session_id(2), session_id(1)], typed
    anywhere = list_sessions(db, file="src/cart.py")
    assert ids(anywhere) == [session_id(2), session_id(1), session_id(3)]
    assert [session["edit_count"] for session in anywhere.sessions] == [1, 2, 1]
    assert ids(list_sessions(db, Filters(project="blog"), file="cart.py")) == [session_id(3)]


def test_the_edits_of_a_period_include_its_start_and_not_its_end(store):
    db = store(Claude().edit("/srv/shop/a.py").edit("/srv/shop/a.py"))
    last, first = (edit["timestamp"] for edit in edits_of(db, "a.py", Filters()))
    assert [edit["timestamp"] for edit in edits_of(db, "a.py", Filters(since=first, until=last))] == [first]
