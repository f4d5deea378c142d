"""Prices that genai-prices lacks: those of our `prices.toml`, and after them a person's own."""

import tomllib
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

Amount = Annotated[float, Meta(ge=0, le=1e9)]


class Entry(Struct, forbid_unknown_fields=True):
    """One `[[price]]`. Rates are dollars for a million tokens, or for a thousand searches."""

    models: list[str]
    same_as: str | None = None
    above: Annotated[int, Meta(gt=0, lt=2**40)] | None = None
    input: Amount | None = None
    cache_read: Amount | None = None
    cache_write: Amount | None = None
    cache_write_1h: Amount | None = None
    output: Amount | None = None
    web_search: Amount | None = None
    factors: dict[Literal["fast", "priority", "flex", "batch", "us", "regional", "estimate"], Amount] = {}
    source: str | None = None

    def __post_init__(self) -> None:
        stated = {self.above, self.input, self.cache_read, self.cache_write, self.cache_write_1h, self.output}
        if stated != {None} and None in (self.input, self.output):
            raise ValueError("Rates need both `input` and `output`")

    def is_for(self, *names: str) -> bool:
        """Tell whether any of `models` is one of these names, or a pattern that fits one."""
        patterns = [model.lower() for model in self.models]
        return any(name in patterns or any(fnmatchcase(name, pattern) for pattern in patterns) for name in names)


class _File(Struct, forbid_unknown_fields=True):
    price: list[Entry] = []


@lru_cache(2)  # A watcher asks for the same two files at each new model.
def parse(content: bytes) -> list[Entry]:
    """Read a file of prices. Raise ValueError, with the place, if it is not one."""
    return msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), _File).price
