"""Making the search box of Datasette's `events` table find what `clawgs search` does."""

from collections.abc import Generator
from typing import Any

from datasette import hookimpl
from datasette.filters import FilterArguments
from datasette.views.base import DatasetteError

from clawgs_store.search.words import LONGEST_QUERY, TOO_LONG


@hookimpl(wrapper=True)  # type: ignore[untyped-decorator]
def filters_from_request(request: Any, table: str) -> Generator[None, list[Any], list[Any]]:
    """Put our search in the place of Datasette's. With `_searchmode=raw`, the words are FTS5's syntax as usual."""
    filters = yield
    if table != "events" or "_search" not in request.args or request.args.get("_searchmode") == "raw":
        return filters
    words = request.args["_search"].strip()
    if len(words) > LONGEST_QUERY:
        raise DatasetteError(TOO_LONG, status=400)
    ours = FilterArguments(
        ["id in (select value from json_each(search_ids(:search)))"] if words else [],
        {"search": words} if words else {},
        [f'search matches "{words}"'] if words else [],
        {"supports_search": True, "search": words},
    )
    return [ours, *(each for each in filters if not getattr(each, "__qualname__", "").startswith("search_filters"))]
