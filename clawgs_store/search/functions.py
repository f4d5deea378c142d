"""Search as SQL functions. Most statements call neither, so each loads its modules when it is first called."""

import json
from functools import partial

from clawgs_store.db.store import Store


def register(db: Store, searched: Store | None = None) -> None:
    """Add the functions to `db`. They search through it, or through the connection `searched`."""
    db.create_function("search_words", 1, _search_words, deterministic=True)
    db.create_function("search_ids", 1, partial(_search_ids, searched or db))


def _search_words(typed: object) -> str:
    """`events_fts MATCH search_words(:words)` finds what `search --exact` does in one event, and is no error."""
    from clawgs_store.search.words import match_expression

    return match_expression("" if typed is None else str(typed))


def _search_ids(db: Store, typed: object) -> str:
    """`id IN (SELECT value FROM json_each(search_ids(:words)))` finds the events that `clawgs search` does."""
    from clawgs_store.search.engine import hit_ids

    with db.reading():
        return json.dumps(hit_ids(db, "" if typed is None else str(typed)))
