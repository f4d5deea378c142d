"""The canned queries of `metadata.yml`, which the browser also lists."""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import yaml

from clawgs_store.errors import BadValue
from clawgs_store.system.shipped import shipped_path
from clawgs_store.utils.text import require_among
from clawgs_store.utils.times import local, parse_when


class CannedQuery(NamedTuple):
    name: str
    title: str
    description: str
    parameters: list[str]
    sql: str

    def values(self, given: Mapping[str, object]) -> dict[str, object]:
        """Check the parameters. One that the SQL expects to be blank at times may be left out."""
        for name in given.keys() - self.parameters:
            raise BadValue(f"{self.name} has no parameter {name!r}. It takes {', '.join(self.parameters) or 'none'}.")
        for name in self.parameters:
            if name not in given and not re.search(rf":{name}(?:,| =) ''", self.sql):
                raise BadValue(f"{self.name} needs `-p {name} VALUE`. {self.description}")
        return {name: _as_meant(name, str(given.get(name, "")).strip()) for name in self.parameters}


def _as_meant(name: str, typed: str) -> str:
    """Read a day such as `yesterday` and a path such as `./README.md`, which SQL cannot."""
    if typed and name == "day":
        return local(parse_when(typed)).date().isoformat()
    if typed and name == "path":
        return os.path.normpath(os.path.expanduser(typed))
    return typed


@cache
def canned_queries() -> dict[str, CannedQuery]:
    with open(shipped_path("metadata.yml"), "rb") as file:
        [database] = yaml.load(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["databases"].values()
    return {
        name: CannedQuery(name, query["title"], query.get("description", ""), _parameters(query["sql"]), query["sql"])
        for name, query in database["queries"].items()
    }


def named(name: str) -> CannedQuery:
    return canned_queries()[require_among("a query's name", name, canned_queries())]


def _parameters(sql: str) -> list[str]:
    """List the names after a colon, outside quotes."""
    return list(dict.fromkeys(filter(None, re.findall(r"'[^']*'|:(\w+)", sql))))
