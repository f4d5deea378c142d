"""What a page is given."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

from clawgs_store.errors import ClawgsError
from clawgs_store.history import History
from clawgs_store.reports.listing import Narrowing
from clawgs_store.utils.text import Choice, require_among

# Less than this is over before a bar could be read.
SMALLEST_SHOWN = 8 << 20
# The place of a later page's rows might be too large a number for SQLite.
LAST_PAGE = 10**12


@dataclass
class Importing:
    """How far the import has come. The watcher's thread sets it, and pages read it."""

    done: int = 0
    total: int = 0
    is_first: bool = True  # The first scan has not been imported yet.
    failure: str | None = None  # Why nothing can be imported now.
    unreadable: Sequence[str] = ()  # A sentence for each file or folder that cannot be read.
    is_demo: bool = False

    @property
    def is_shown(self) -> bool:
        return self.done < self.total and self.total >= SMALLEST_SHOWN


class Moved(Exception):
    def __init__(self, url: str) -> None:
        self.url = url


def url(path: str, /, **args: object) -> str:
    query = urlencode({name: value for name, value in args.items() if value})
    return f"{path}?{query}" if query else path


class Visit(NamedTuple):
    history: History
    path: str
    args: dict[str, str]  # Without the empty ones.
    importing: Importing

    def link(self, **changes: object) -> str:
        """Link to this page with some arguments changed, from its first page unless told otherwise."""
        return url(self.path, **{**self.args, "page": None, **changes})

    def number(self, name: str) -> int | None:
        typed = self.args.get(name)
        if typed and not (typed.isdecimal() and len(typed) < 19):
            raise ClawgsError(f"{name} must be a whole number, not {typed!r}.")
        return int(typed) if typed else None

    @property
    def page(self) -> int:
        return min(self.number("page") or 1, LAST_PAGE)

    def choice(self, name: str, among: Collection[Choice], default: Choice) -> Choice:
        return require_among(name, self.args.get(name, default), among)

    def narrowing(self) -> dict[str, Any]:
        """Pick the arguments that are filters, for `History`."""
        typed: dict[str, Any] = {name: self.args[name] for name in Narrowing.__annotations__ if name in self.args}
        return typed | {name: typed[name].split(",") for name in ("agent", "type", "tool") if name in typed}
