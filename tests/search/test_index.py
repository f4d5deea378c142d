"""The indexes and the turns follow the text through appends, forks, rewrites and `forget`."""

from clawgs_store.history import History
from clawgs_store.ingest.names import name_parts, names_in
from rows import assert_sound, take_in
from sandbox import eventually
from transcripts import Claude, append

TURNS = "SELECT id & 0xfffffff, length FROM turns ORDER BY id"


def test_names_and_their_parts():
    text = "getCartTotal(HTTPServer, utf8Decode) plain Title UPPER snake_case"
    assert names_in([(0, text), (0, "getCartTotal")]) == ["HTTPServer", "getCartTotal", "utf8Decode"]
    assert name_parts(text) == "get Cart Total HTTP Server utf8 Decode"


def test_turns_are_the_same_however_the_file_arrived(box):
    session = Claude(1).user("first").say("useCartTotal").run("ls", "out").say("done").user("second").say("ok")
    (box.home / session.path).parent.mkdir(parents=True)
    for record in session.records:
        append(box.home / session.path, [record])
        box.run("import")
    grown = box.sql(TURNS)
    assert_sound(box.db)
    box.run("rebuild")
    assert box.sql(TURNS) == grown and [length for _, length in grown if length] == [21, 8]
    assert_sound(box.db)


def test_the_indexes_follow_a_forks_copy_as_its_parent_comes_and_goes(box):
    parent = Claude(1).user("hello").say("call computeCartTotal")
    parent.fork(2).user("go on").save(box.home)

    def owners():
        rows = box.json("search", "total", "--json")
        assert_sound(box.db)
        return [int(row["session_id"][:8]) for row in rows]

    assert owners() == [2]
    parent.save(box.home)
    assert owners() == [1]


def test_forget_leaves_no_word_in_any_index(box):
    secret = Claude(1).user("rename zanzibarQuokkaLedger").run("cat", "xylophoneMarmotKey").say("Marmalades done")
    secret.save(box.home)
    Claude(2).user("keep computeCartTotal").save(box.home)
    assert len(box.json("search", "QuokkaLedger", "--json")) == len(box.json("search", "MarmotKey", "--json")) == 1
    box.run("forget", secret.id, "--yes")
    stored = box.db.read_bytes().lower()
    assert [word for word in (b"zanzibar", b"quokka", b"marmot", b"marmalad", b"xyl", b"okk") if word in stored] == []
    assert box.column("SELECT name FROM names") == ["computeCartTotal"]
    assert_sound(box.db)


def test_a_masked_query_shows_no_piece_of_a_credential_and_a_masked_search_still_finds_names(box):
    Claude(1).user("token ghp_" + "aQuokkaB7" * 4 + " for computeCartTotal").save(box.home)
    with History() as history, history.masked() as masked:
        for table in ("texts", "names"):
            for each, is_shown in ((history, True), (masked, False)):
                assert ("Quokka" in str([tuple(row) for row in each.db.execute(f"SELECT * FROM {table}")])) == is_shown
        assert masked.search("CartTotal").sessions[0].hits[0].snippet == "token [masked] for computeCartTotal"


def test_an_idle_watcher_merges_the_pieces_that_imports_left(box):
    def pieces():
        return box.column("SELECT count(DISTINCT segid) FROM events_fts_idx")[0]

    for number in range(1, 7):
        Claude(number).user(f"walrus {number}").save(box.home)
        take_in()
    assert pieces() >= 6
    box.start("watch")
    eventually(lambda: pieces() == 1)
    assert_sound(box.db)
