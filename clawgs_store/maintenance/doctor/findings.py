"""What a check reports."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

# Only an error, which means that history is lost, exposed or out of reach, makes `doctor` fail.
Status = Literal["ok", "note", "warning", "error"]


class Item(NamedTuple):
    path: str | None
    detail: str
    offset: int | None = None


class Finding(NamedTuple):
    status: Status
    summary: str
    advice: str | None = None
    items: Sequence[Item] = ()
