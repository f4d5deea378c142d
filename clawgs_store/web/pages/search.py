"""The search page."""

from typing import Any, get_args

from clawgs_store.errors import ClawgsError
from clawgs_store.search import engine
from clawgs_store.search.words import Mode
from clawgs_store.web.templating import render
from clawgs_store.web.visit import Visit

PAGE_SIZE = 15
# Counting hits by type and tool takes a millisecond for each thousand, so the page asks for more once it is shown.
COUNTED_AT_ONCE, MOST_COUNTED = 1500, 60_000


def search(visit: Visit) -> str:
    most = MOST_COUNTED if "count" in visit.args else COUNTED_AT_ONCE
    visit = visit._replace(args={name: value for name, value in visit.args.items() if name != "count"})
    words = visit.args.get("q", "")
    mode: Mode = visit.choice("mode", get_args(Mode), "words")
    order: engine.Order = visit.choice("order", get_args(engine.Order), "rank")
    shown: dict[str, Any] = {"words": words, "mode": mode, "order": order, "page_size": PAGE_SIZE}
    if not words.strip():
        return render("search.html", visit, **shown)
    page: dict[str, Any] = {"limit": PAGE_SIZE, "offset": (visit.page - 1) * PAGE_SIZE}
    try:
        results = visit.history.search(
            words, mode=mode, order=order, counts=True, most_counted=most, **page, **visit.narrowing()
        )
    except ClawgsError as error:
        return render("search.html", visit, error=str(error), **shown)
    can_count = most < results.hit_count <= MOST_COUNTED
    return render("search.html", visit, results=results, can_count=can_count, **shown)
