"""What a page is given."""

from collections.abc import Collection
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError
from clawgs_store.reports.listing import Filters
from clawgs_store.reports.session_ids import resolve
from clawgs_store.utils import times
from clawgs_store.web.importing import Importing

Choice = TypeVar("Choice", bound=str)


class Moved(Exception):
    def __init__(self, url: str) -> None:
        self.url = url


def url(path: str, **args: object) -> str:
    query = urlencode({name: value for name, value in args.items() if value})
    return f"{path}?{query}" if query else path


class Visit(NamedTuple):
    db: Store
    path: str
    args: dict[str, str]  # Without the empty ones.
    importing: Importing

    def link(self, **changes: object) -> str:
        """This page with some arguments changed, from its first page unless told otherwise."""
        return url(self.path, **{**self.args, "page": None, **changes})

    def number(self, name: str) -> int | None:
        typed = self.args.get(name)
        if typed and not (typed.isdecimal() and len(typed) < 19):
            raise ClawgsError(f"{name} must be a whole number, not {typed!r}.")
        return int(typed) if typed else None

    @property
    def page(self) -> int:
        return self.number("page") or 1

    def choice(self, name: str, among: Collection[Choice], default: Choice) -> Choice:
        typed = self.args.get(name, default)
        for choice in among:
            if choice == typed:
                return choice
        raise ClawgsError(f"{name} must be one of {', '.join(among)}, not {typed!r}.")

    def filters(self) -> Filters:
        args = self.args
        return Filters(
            agents=self._listed("agent"),
            project=args.get("project"),
            since=times.parse_when(args["since"]) if "since" in args else None,
            until=times.parse_when(args["until"], end=True) if "until" in args else None,
            session_id=resolve(self.db, args["session"]) if "session" in args else None,
            types=self._listed("type"),
            tools=self._listed("tool"),
        )

    def _listed(self, name: str) -> tuple[str, ...]:
        return tuple(self.args[name].split(",")) if name in self.args else ()
