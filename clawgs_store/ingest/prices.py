"""Keeping the `prices` table filled. The library takes 200 ms to import, so that waits until a model needs it."""

import os
import re
from functools import cache
from importlib.machinery import PathFinder

from clawgs_store.db.connection import Store

LIBRARY = "genai_prices"


def refresh(db: Store) -> None:
    """Look up each model that is new, or was looked up in an older list. Two installs can share a store this way."""
    rows = db.execute("SELECT model, price_list FROM models")
    due = [model for model, asked in rows if asked is None or _numbers(asked) < _numbers(library_version())]
    if not due:
        return
    from clawgs_store.ingest.price_list import look_up

    found = {model: look_up(model) for model in due}
    with db.writing():
        for model, (priced_as, rates) in found.items():
            db.execute("DELETE FROM prices WHERE model = ?", (model,))
            db.executemany(f"INSERT INTO prices VALUES (?{', ?' * 11})", [(model, *row) for row in rates])
            db.execute("REPLACE INTO models VALUES (?, ?, ?)", (model, priced_as, library_version()))


@cache
def library_version() -> str:
    """From the name of its `.dist-info` folder, since `importlib.metadata` would add a third to a command's time."""
    spec = PathFinder.find_spec(LIBRARY)
    beside = os.listdir(os.path.dirname(os.path.dirname(spec.origin))) if spec and spec.origin else []
    versions = [name.removesuffix(".dist-info").partition("-")[2] for name in beside if name.startswith(f"{LIBRARY}-")]
    return max(versions, key=_numbers, default="")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
