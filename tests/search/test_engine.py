"""What is found, and in what order."""

import pytest

from clawgs_store.reports.listing import Filters
from clawgs_store.search import ranking
from clawgs_store.search.engine import find, search, search_hits
from clawgs_store.search.words import BadQuery
from transcripts import Claude, Codex, session_id

REJECTION = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def numbers(db, words, filters=None, **options):
    return [int(found.session["session_id"][:8], 16) for found in search(db, words, filters, **options).sessions]


def opened(number, **options):
    return Claude(number, **options).user("hello")


def test_what_was_said_outranks_work_then_output_then_injected_text_and_reviews(store):
    review = Codex(5, meta={"source": {"subagent": {"other": "guardian"}}}).user("x").say("walrus")
    injected = opened(4).user("walrus walrus", isMeta=True).user("walrus again", isMeta=True)
    output = opened(3)
    for number in range(30):
        output.run("ls", f"walrus {number}")
    db = store(review, injected, output, opened(2).think("walrus"), opened(1).say("one walrus " + "and more " * 500))
    assert numbers(db, "walrus") == [1, 2, 3, 4, 5]
    types = [row["event_type"] for row in search_hits(db, "walrus").rows]
    assert types[:7] == [
        "assistant_message",
        "thinking",
        "tool_result",
        "system",
        "assistant_message",
        "tool_result",
        "system",
    ]


def test_words_typed_in_a_rejection_are_the_persons(store):
    rejected = opened(2).call("Bash", {"command": "rm x"}).result(REJECTION + "keep the walrus", error=True)
    db = store(opened(1).think("walrus"), rejected)
    [hit] = search(db, "walrus").sessions[0].hits
    assert (hit.speaker, hit.event_type, hit.snippet) == ("person", "tool_result", "keep the walrus")


@pytest.mark.parametrize(
    "better",
    [
        Claude(2)
        .user("other")
        .say("tax the cart " + "x " * 50)
        .raw({"type": "custom-title", "customTitle": "Cart tax"}),
        opened(2).say("the cart tax " + "x " * 50),
        opened(2).say("tax the cart"),
        opened(2).user("tax the cart " + "x " * 50),
        opened(2, start="2026-04-02T09:00:00").say("tax the cart " + "x " * 50),
        opened(2).say("tax the cart " + "x " * 50).say("tax the cart " + "y " * 50),
    ],
    ids=["title", "phrase", "short", "typed", "recent", "often"],
)
def test_what_lifts_a_session_above_its_like(store, better):
    plain = opened(1, start="2026-03-02T10:00:00").say("tax the cart " + "x " * 50)
    assert numbers(store(plain, better), "cart tax") == [2, 1]


def test_a_given_title_finds_its_session(store):
    db = store(opened(1).raw({"type": "custom-title", "customTitle": "Walrus plan"}))
    assert [(found.session["title"], found.hit_count) for found in search(db, "walrus").sessions] == [
        ("Walrus plan", 0)
    ]


def test_sessions_with_the_words_apart_come_after_and_show_each_word(store):
    apart = opened(1).user("the cart").say("a cart again").run("ls", "tax.py")
    db = store(apart, opened(2).run("ls", "cart tax"), opened(3).say("cart only"))
    together, scattered = search(db, "cart tax").sessions
    assert (together.match, together.session["session_id"]) == ("phrase", session_id(2))
    assert (scattered.match, scattered.hit_count) == ("scattered", 3)
    assert [hit.snippet for hit in scattered.hits] == ["tax.py", "the cart"]
    assert [row["all_words"] for row in search_hits(db, "cart tax").rows] == [True, False, False, False]
    assert len(list(search_hits(db, "cart tax", limit=1).rows)) == 1


def test_a_subagents_hits_count_toward_its_parent(store):
    db = store(opened(1).say("walrus one"), Claude(1, subagent="a1").user("look").say("walrus two"))
    [found] = search(db, "walrus").sessions
    assert (found.session["session_id"], found.hit_count) == (session_id(1), 2)
    assert len({hit.session_id for hit in found.hits}) == 2
    assert len(find(db, session_id(1), "walrus")) == 1


def test_two_snippets_never_read_the_same(store):
    db = store(opened(1).say("walrus").say("walrus").say("a second walrus"))
    assert [hit.snippet for hit in search(db, "walrus").sessions[0].hits] == ["walrus", "a second walrus"]


@pytest.mark.parametrize("mode", ["words", "substring", "regex"])
@pytest.mark.parametrize("has_parent", [True, False])
def test_copied_history_is_found_once(store, mode, has_parent):
    parent = opened(1).say("walrus")
    db = store(parent.fork(2).user("go on"), *[parent] * has_parent)
    rows = search_hits(db, "walrus", mode=mode).rows
    assert [row["session_id"] for row in rows] == [session_id(1 if has_parent else 2)]


@pytest.mark.parametrize("mode", ["words", "regex"])
def test_filters(store, mode):
    long = opened(1).user("walrus early").wait(86400 * 5).run("walrus late")
    db = store(long, Codex(2, cwd="/srv/blog", start="2026-03-04T09:00:00").user("hi").say("walrus codex"))

    def found(**filters):
        return {row["snippet"].split()[1] for row in search_hits(db, "walrus", Filters(**filters), mode=mode).rows}

    assert found() == {"early", "late", "codex"}
    assert found(agents=("codex",)) == found(project="blog") == found(session_id=session_id(2)) == {"codex"}
    assert found(since="2026-03-03") == {"late", "codex"}
    assert found(until="2026-03-05") == {"early", "codex"}
    assert found(since="2026-03-02T09:00:02.000Z", until="2026-03-07T09:00:03.000Z") == {"early", "codex"}
    assert found(types=("user_message", "tool_use")) == {"early", "late"}
    assert found(tools=("bash",)) == {"late"}
    assert found(project="nowhere") == found(tools=("Bash",), until="2026-03-05") == set()


def test_scans_find_parts_of_words_and_take_their_text_literally(store):
    db = store(opened(1).say("getCartTotal is 100% ÉTÉ a_b"), opened(2).say("1000 axb"))
    assert numbers(db, "artTot") == []
    for part in ("carttot", "100%", "a_b", "été"):
        assert numbers(db, part, mode="substring") == [1]
    assert search(db, r"cart\w+", mode="regex").sessions[0].hits[0].pieces[:2] == [("get", False), ("CartTotal", True)]
    with pytest.raises(BadQuery, match="not a regular expression"):
        search(db, "(", mode="regex")


def test_a_named_class_in_a_pattern_gives_no_warning(store):
    assert numbers(store(opened(1).say("port 80")), "port [[:digit:]]+", mode="regex") == [1]


def test_chinese_is_found_beside_whole_words_and_shown_as_written(store):
    db = store(opened(1).say("请修改数据库的连接"), opened(2).say("数据"))
    pieces = [found.hits[0].pieces for found in search(db, "数据").sessions]
    assert pieces == [[("数据", True)], [("请修改", False), ("数据", True), ("库的连接", False)]]


def test_pages_neither_repeat_nor_skip_a_session(store, monkeypatch):
    monkeypatch.setattr(ranking, "SECOND_LOOK", 3)
    db = store(*(opened(n).say("cart tax " + "x " * 99 * n) for n in range(1, 7)), opened(7).say("cart").say("tax"))
    pages = [number for offset in range(0, 8, 2) for number in numbers(db, "cart tax", limit=2, offset=offset)]
    assert pages == numbers(db, "cart tax", limit=None) and len(pages) == 7


def test_order_by_date_interleaves_the_hits_of_overlapping_sessions(store):
    long = opened(1).say("walrus 1").wait(86400 * 3).say("walrus 3")
    db = store(long, opened(2, start="2026-03-03T09:00:00").say("walrus 2"))
    assert numbers(db, "walrus", order="date") == [1, 2]
    assert [row["snippet"][-1] for row in search_hits(db, "walrus", order="date").rows] == ["3", "2", "1"]


def test_counts_for_each_filter(store):
    db = store(opened(1).run("walrus", "a walrus"), opened(2).say("walrus"), Codex(3, cwd="/srv/blog").user("walrus"))
    results = search(db, "walrus", counts=True, limit=1)
    assert (results.session_count, results.hit_count) == (3, 4)
    assert {name: dict(pairs) for name, pairs in results.counts.items()} == {
        "agent": {"claude": 2, "codex": 1},
        "project": {"/srv/shop": 2, "/srv/blog": 1},
        "type": {"tool_use": 1, "tool_result": 1, "assistant_message": 1, "user_message": 1},
        "tool": {"Bash": 2},
    }
