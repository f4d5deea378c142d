"""What a search forgives, and what it does not."""

import unicodedata

import pytest

from clawgs_store.reports.listing import Filters
from clawgs_store.search import engine, finder, scores, snippets
from clawgs_store.search.dates import date_in
from clawgs_store.search.engine import search, search_hits
from transcripts import Claude, append, session_id

SHA = "9fceb02d0ae598e95dc970b74767f19372d61af8"


def nfd(text):
    return unicodedata.normalize("NFD", text)


def numbers(db, words, **options):
    return [int(found.session["session_id"][:8], 16) for found in search(db, words, **options).sessions]


def opened(number, **options):
    return Claude(number, **options).user("hello")


def marks(found):
    return [text for text, is_match in found.hits[0].pieces if is_match]


@pytest.mark.parametrize(
    ("typed", "text", "marked"),
    [
        ("migration", "two migrations ran", "migrations"),
        ("retries", "we retry twice", "retry"),
        ("stopped", "stopping now", "stopping"),
        ("broke", "this breaks", None),
        ("broke", "it is broken", "broken"),
        ("validation", "it validates", "validates"),
        ("CartTotal", "call computeCartTotal()", "computeCartTotal"),
        ("carttotal", "call computeCartTotal()", "computeCartTotal"),
        ("CartTot", "call computeCartTotal()", "computeCartTotal"),
        ("cart total", "call computeCartTotal()", "computeCartTotal"),
        ("cart_total", "call computeCartTotal()", "computeCartTotal"),
        ("CartTotal", "call compute_cart_total()", "cart_total"),
        ("server", "an HTTPServerPool", "HTTPServerPool"),
        ("artTotal", "call computeCartTotal()", None),
        ("pasphrase", "wrong passphrase", "passphrase"),
        ("recieve", "we receive it", "receive"),
        ("databse timeout", "database timeout", "database"),
        ("authentacatian", "authentication failed", "authentication"),
        ("horse", "it got worse", None),
        ("needle7", "needle8", None),
        (SHA[:7], f"commit {SHA}", SHA),
        (SHA[:5], f"commit {SHA}", SHA),
        (SHA, f"[main {SHA[:7]}] Fix", SHA[:7]),
        ("/home/me/shop/src/cart.py", "read /srv/other/src/cart.py", "src/cart.py"),
        ("cart.py:88", "at cart.py:14", "cart.py"),
        ("#227", "see https://example.com/acme/shop/pull/227", "pull/227"),
        ("#227", "line 227 of it", None),
        ("C++", "the C compiler", None),
        (nfd("йогурт"), "купить йогурт", "йогурт"),
        ("йогурт", nfd("купить йогурт"), "йогурт"),
        ("データ", nfd("このデータは"), "データ"),
        ("오류", nfd("연결 오류"), "오류"),
        ('"migration"', "two migrations", None),
        ("migrat*", "the migrtion", None),
    ],
)
def test_what_is_found_loosely_in_a_message_and_in_output_but_not_exactly(store, typed, text, marked):
    db = store(opened(1).say(text), opened(2).run("ls", text))
    results = search(db, typed)
    assert [marks(found)[0] for found in results.sessions] == ([marked] * 2 if marked else [])
    assert all(found.heading for found in results.sessions)
    if marked and typed != "#227":  # To `--exact` that is the word 227.
        assert numbers(db, typed, mode="exact") == []


@pytest.mark.parametrize(
    ("typed", "text", "marked"),
    [
        ("generated", "🤖Generated here", "Generated"),
        ("done", "all done🧪", "done"),
        ("update", "⏺Update(cart.py)", "Update"),
        ("résumé", nfd("my résumé"), "résumé"),
        (nfd("résumé"), "my résumé", "résumé"),
        ("C++", "port it to C++ soon", "C++"),
        ("#227", "fixes #227.", "#227"),
        ("=>", "x => y", "=>"),
    ],
)
def test_what_is_found_as_typed(store, typed, text, marked):
    [found] = search(store(opened(1).say(text), opened(2).say("c 227 x > y")), typed).sessions
    assert (marks(found), found.heading) == ([marked], None)


def test_an_exact_match_in_injected_text_comes_before_any_loose_one(store):
    loose = Claude(1).user("carts totals").say("computeCartTotal for the carts, totals and totals")
    db = store(loose, opened(2).user("total " + "filler " * 3000 + "cart", isMeta=True))
    assert numbers(db, "cart total") == [2, 1]
    assert [row["match"] for row in search_hits(db, "cart total").rows] == ["words", "name", "forms"]


def test_a_questions_very_words_come_first_and_a_file_that_happens_to_have_them_does_not(store):
    question = "why does the export drop the last row"
    file = opened(1).run("cat notes", " filler ".join([*reversed(question.split()), "x " * 4000]))
    talk = Claude(2).user("exports are dropping their last rows").say("The last row had no newline.")
    db = store(file, talk, opened(3).run("cat log", f"{'x ' * 4000} {question}"))
    assert numbers(db, question) == [3, 2, 1]


@pytest.mark.parametrize(
    "pasted",
    [
        "panic: index out of range [7] with length 3 at /home/me/app/list.go:88",
        'open "/tmp/b/7.lock": resource is held by pid 99',
    ],
)
def test_a_pasted_error_is_found_with_other_numbers_and_paths(store, pasted):
    errors = "panic: index out of range [5] with length 2 at /srv/x/main.go:14\n"
    errors += 'open "/var/a.lock": resource is held by pid 4'
    talk = opened(2).say("No panic: the range and length of the index are open, and the resource held by a pid.")
    found = search(store(opened(1).run("go run", "noise line\n" * 100 + errors), talk), pasted).sessions[0]
    assert (found.session["session_id"], found.match) == (session_id(1), "similar")
    assert {"panic: index out of range", "resource is held by pid"} & set(marks(found))


def test_a_similar_error_is_not_demoted_for_having_the_pasted_number_elsewhere(store):
    db = store(
        opened(1).run("x", "7 files\nerror: pool has 5 idle workers"),
        opened(2).run("x", "error: pool has 6 idle workers"),
    )
    assert [found.match for found in search(db, "error: pool has 7 idle workers").sessions] == ["similar"] * 2


def test_a_quoted_phrase_is_required_while_the_other_words_are_loose(store):
    db = store(
        opened(1).say("connection refused by caches"), opened(2).say("the cache refused a connection at startup")
    )
    assert numbers(db, '"connection refused" cache at startup') == [1]


def test_a_query_about_nothing_in_the_store_finds_nothing_and_says_why(store):
    db = store(opened(1).say("How do I start the server in a container?"))
    results = search(db, "how do I start a sourdough culture")
    assert (results.sessions, results.notes) == ([], ["Nothing has 'sourdough' or 'culture'."])


def test_notes_name_what_was_loosened_and_nothing_outside_the_filters(store):
    db = store(opened(1).say("passphrase migrations"), opened(2, cwd="/srv/blog").say("passphrase runMigrationNow"))
    assert search(db, "pasphrase migration", Filters(project="shop")).notes == [
        "Nothing has 'pasphrase', so this looked for 'passphrase'.",
        "Also matched: migrations.",
    ]


def test_a_result_shows_the_turn_that_answers_with_its_prompt_and_outcome(store):
    session = Claude(1).user("rename the folder").say("Renamed.")
    session.user("It dies on start").say("The crash comes when the rules folder is missing.").say("It is made now.")
    db = store(session.user("thanks").say("Welcome."))
    question = "How did we fix the crash when the rules folder is missing?"
    lines = [hit.snippet for hit in search(db, question, snippets=1).sessions[0].lines]
    assert lines == ["It dies on start", "The crash comes when the rules folder is missing.", "It is made now."]
    row = next(search_hits(db, question).rows)
    assert (row["prompt"], row["outcome"], row["all_words"]) == ("It dies on start", "It is made now.", False)


def test_copies_of_one_plan_do_not_fill_the_top(store):
    copies = [opened(number).user("Plan: cache the invoice renderer").say("Done.") for number in range(1, 6)]
    other = opened(9).user("The renderer of an invoice is slow, so add a cache. " + "More detail. " * 20)
    assert numbers(store(*copies, other), "how did we cache the invoice renderer").index(9) <= 2


def test_the_session_that_is_asking_comes_last_and_its_typo_is_still_corrected(store):
    db = store(opened(1).say("the passphrase"), opened(2).user("look for pasphrase"))
    assert numbers(db, "pasphrase") == [2]
    assert numbers(db, "pasphrase", asking=session_id(2)) == [1, 2]


@pytest.mark.parametrize(
    "call", [("Bash", {"command": "clawgs search walrus tax"}), ("mcp__clawgs__search", {"query": "walrus tax"})]
)
def test_an_agents_own_search_is_no_hit_and_shows_who_is_asking(box, store, call):
    asking = Claude(2).user("walrus tax").call(*call)
    db = store(opened(1).run("ls", "tax on a walrus"), asking)
    assert numbers(db, "walrus tax") == [1, 2]
    append(box.home / asking.path, asking.result("1 hit: tax on a walrus").records[-1:])
    assert [(found.session["session_id"], found.hit_count) for found in search(store(), "walrus tax").sessions] == [
        (session_id(2), 1),
        (session_id(1), 1),
    ]


def test_a_date_in_the_question_lifts_the_sessions_of_that_time(store):
    db = store(
        *(opened(month, start=f"2026-0{month}-10T09:00:00").say(f"the deploy failed {month}") for month in (3, 5, 7))
    )
    assert numbers(db, "why did the deploy fail in March")[0] == 3
    assert numbers(db, "the deploy that failed on 12 May 2026")[0] == 5
    assert date_in("the deploy may fail") is None


@pytest.mark.parametrize("words", ["cart tax", "cart tax rounding", "why is the tax on carts rounded down"])
def test_each_count_is_what_its_filter_shows(store, words):
    apart = opened(1).user("the cart").run("grep tax", "rounding").edit("/srv/shop/tax.py", "cart", "carts")
    elsewhere = Claude(1, subagent="a1", cwd="/srv/blog").user("look").say("taxes are rounded for a cart")
    db = store(apart, elsewhere, opened(2).user("tax").run("cat cart", "cart tax"), opened(3).say("cart").run("tax"))
    counts = search(db, words, counts=True).counts
    assert len(counts["type"]) > 2 and counts["tool"] and len(counts["project"]) == 2
    for name, field in [("type", "types"), ("tool", "tools")]:
        for value, count in counts[name]:
            assert search(db, words, Filters(**{field: (value,)})).hit_count == count
    for project, count in counts["project"]:
        assert search(db, words, Filters(project=project)).session_count == count


def test_rows_name_the_sessions_in_the_order_of_the_text(store):
    titled = opened(4).raw({"type": "custom-title", "customTitle": "Cart tax"})
    db = store(opened(1).say("carts taxes"), opened(2).run("ls", "cart tax"), opened(3).say("cart").say("tax"), titled)
    for order in ("rank", "date"):
        rows = list(search_hits(db, "cart tax", order=order).rows)
        shown = [found.session["session_id"] for found in search(db, "cart tax", order=order).sessions]
        assert list(dict.fromkeys(row["session_id"] for row in rows)) == shown and len(shown) == 4
        assert [row["snippet"] for row in rows if row["match"] == "title"] == ["Cart tax"]


def test_a_session_is_marked_as_the_search_matched_it(store):
    db = store(opened(1).say("an atomic passphrase").say("nothing"))
    [id] = engine.find(db, session_id(1), "to pasphrase")
    [text] = db.execute("SELECT text FROM events WHERE id = ?", (id,)).fetchone()
    pieces = snippets.marked(engine.interpret(db, "to pasphrase"), text)
    assert [piece for piece, is_match in pieces if is_match] == ["passphrase"]


@pytest.mark.parametrize(
    "typed",
    ["", " ", '"', "*", "a", "the of", "NEAR(a b)", "x' OR 1 --", "%_%", "\0", "\udcff", "_", "#", "ß İ", "w " * 999],
)
def test_nothing_typed_is_an_error(store, typed):
    db = store(opened(1).say("a walrus"))
    assert search(db, typed, counts=True).session_count == len(
        {row["session_id"] for row in search_hits(db, typed).rows}
    )


def test_a_word_that_is_everywhere_is_not_counted_and_stops_nothing_from_being_found(store, monkeypatch):
    monkeypatch.setattr(scores, "MESSAGES_SCORED", 0)
    chatty = opened(2)
    for number in range(30):
        chatty.say(f"session {number}")
    db = store(opened(1).user("session " * 30).say("sessions about a walrus"), chatty)
    assert numbers(db, "which session had the walrus and its tusks") == [1]
    assert sorted(numbers(db, "session")) == [1, 2]


def test_plenty_of_exact_matches_leave_no_room_for_loose_ones_unless_a_filter_leaves_few(store, monkeypatch):
    monkeypatch.setattr(finder, "PLENTY", 2)
    often = opened(1).say("a migration").say("one migration").run("cat migration", "no migration")
    db = store(often, opened(2, cwd="/srv/blog").say("migrations"))
    assert numbers(db, "migration") == [1]
    assert numbers(db, "migration", filters=Filters(project="blog"), counts=True) == [2]
    replies = Filters(types=("assistant_message",))
    assert numbers(db, "migration", filters=replies) == [1, 2]
    counted = dict(search(db, "migration", counts=True).counts["type"])["assistant_message"]
    assert search(db, "migration", replies, counts=True).hit_count == counted == 2


def test_words_that_are_often_together_elsewhere_are_still_found_apart_within_a_filter(store, monkeypatch):
    monkeypatch.setattr(finder, "ENOUGH_TRANSCRIPTS", 0)
    db = store(opened(1).say("cart tax"), Claude(2, cwd="/srv/blog").user("cart").user("tax"))
    assert numbers(db, "cart tax") == [1]
    assert numbers(db, "cart tax", filters=Filters(project="blog")) == [2]


def test_a_name_that_is_only_deep_in_tool_output_is_found_by_its_start(store):
    db = store(opened(1).run("cat", "filler " * 200 + "computeCartTotal"))
    assert numbers(db, "computeCart") == [1]


def test_a_word_that_only_a_title_has_counts_for_a_question(store):
    titled = (
        Claude(1).user("The catalogue takes four seconds").raw({"type": "custom-title", "customTitle": "Speed it up"})
    )
    results = search(store(titled, opened(2).say("a catalogue")), "how did we speed up the catalogue")
    assert ([found.session["title"] for found in results.sessions], results.notes) == (["Speed it up"], [])


@pytest.mark.parametrize("words", ["krill ivory tusk walrus", "C++ #12 tusk walrus"])
def test_a_session_keeps_its_loose_hits_when_it_is_searched_alone(store, monkeypatch, words):
    monkeypatch.setattr(scores, "LARGE_STORE", 1)
    db = store(opened(1).run("ls", "walrus tusk ivory krill in C++, #12"), opened(2).run("ls", "walrus tusk"))
    assert numbers(db, words) == [1, 2]
    assert numbers(db, words, filters=Filters(session_id=session_id(2))) == [2]


def test_a_session_is_searched_for_the_spelling_that_the_store_is(store):
    often = opened(1)
    for _ in range(11):
        often.say("a passphrase")
    db = store(often, opened(3).say("one pashphrase").say("passphrase"))
    [found] = search(db, "pasphrase", Filters(session_id=session_id(3))).sessions
    assert (found.hit_count, marks(found)) == (1, ["passphrase"])
