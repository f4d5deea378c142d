"""A search is many statements, and another process may commit between any two of them."""

import json

import pytest

from clawgs_store import History
from clawgs_store.db.connection import open_read_only
from clawgs_store.ingest.opening import open_current
from clawgs_store.search import functions
from transcripts import Claude


def through_sql(history, searched=None):
    functions.register(history.db, searched)
    return json.loads(history.db.execute("SELECT search_ids('heron')").fetchone()[0])


def through_a_second_connection(history):
    with History(open_read_only(history.db.path)) as first:
        return through_sql(first, history.db)


SEARCHES = {
    "search": lambda history: [hit.id for found in history.search("heron").sessions for hit in found.hits],
    "hits": lambda history: [row["id"] for row in history.hits("heron").rows],
    "find": lambda history: history.find(Claude(1).id, "heron"),
    "sql": through_sql,
    "datasette": through_a_second_connection,
}


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
def test_a_search_does_not_see_what_is_imported_while_it_runs(box, store, search):
    transcript = Claude(1).user("A first heron")
    path = store(transcript).path
    has_begun = has_imported = False

    def import_once_it_has_begun(sql):
        nonlocal has_begun, has_imported
        if has_begun and not has_imported:
            transcript.user("A second heron").save(box.home)
            open_current().close()
            has_imported = True
        has_begun |= "transcripts" in sql

    with History(open_read_only(path)) as history:
        before = search(history)
        history.db.set_trace_callback(import_once_it_has_begun)
        assert search(history) == before
        assert (len(before), len(search(history))) == (1, 2)
