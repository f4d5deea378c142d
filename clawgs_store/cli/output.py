"""Printing to a terminal or a pipe. Transcript text passes through here, and never acts as an escape sequence."""

import json
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from clawgs_store.utils.text import printable, single_line

NARROWEST_COLUMN = 8
# In a pipe a longer cell runs over, so that one long text does not pad every row.
WIDEST_PADDING = 100
GAP = "  "
EFFECTS = {"bold": "bold", "dim": "dark", "underline": "underline"}


def warn(message: str) -> None:
    # A log on a full disk must not end the server or the watcher that warns of it.
    with suppress(OSError):
        note(f"warning: {message}")


def note(*messages: str) -> None:
    """Print what helps a person and is no part of the result."""
    sys.stdout.flush()  # So that it follows the result where both go to one pipe.
    for message in messages:
        print(printable(message), file=sys.stderr, flush=True)


def styled(text: str, **style: Any) -> str:
    """Give printable text an `fg` colour or effects such as `bold`, if a person is looking and allows colour."""
    if not sys.stdout.isatty() and "FORCE_COLOR" not in os.environ:
        return text
    import termcolor  # Only a terminal needs it.

    effects = [effect for name, effect in EFFECTS.items() if style.get(name)]
    return termcolor.colored(text, style.get("fg"), attrs=effects)


def print_json(rows: Iterable[Mapping[str, Any]]) -> int:
    """Print one array, a row to a line, and return how many. All but ASCII is escaped, so any terminal is safe."""
    count = 0
    for count, row in enumerate(rows, 1):
        sys.stdout.write(("[" if count == 1 else ",\n ") + json.dumps(dict(row), default=as_text))
    print("]" if count else "[]")
    return count


def as_text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def terminal_width() -> int | None:
    """Get the width to fit, or None for a pipe, where nothing is cut."""
    if columns := os.environ.get("COLUMNS", "").strip():
        return int(columns) if columns.isdecimal() and int(columns) else None
    return (os.get_terminal_size().columns or None) if sys.stdout.isatty() else None


def width_of(text: str) -> int:
    """Count the columns that the text takes in a terminal."""
    if text.isascii():
        return len(text)
    others = re.findall("[^\0-\x7f]", text)
    visible = (char for char in others if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return len(text) - len(others) + sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def clipped(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    text = text[:width]
    while text and width_of(text) >= width:
        text = text[:-1]
    return text + "…"


def table_lines(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[str] = (), keep: Iterable[str] = ()
) -> list[str]:
    """Align rows under their headers. Numbers and the `right` columns align right.

    To fit a terminal the widest columns are cut, except those and the ones in `keep`, such as ids.
    This is not left to tabulate, which cuts nothing, and would add half again to the time of `clawgs usage`.
    """
    values = list(rows)
    cells = [[single_line(None if value is None else as_text(value)) for value in row] for row in [headers, *values]]
    numeric = [
        name in right or any(isinstance(row[index], int | float) for row in values)
        for index, name in enumerate(headers)
    ]
    widths = [max(width_of(row[index]) for row in cells) for index in range(len(headers))]
    flexible = [index for index, name in enumerate(headers) if not numeric[index] and name not in keep]
    if limit := terminal_width():
        widths = [min(width, limit) if index in flexible else width for index, width in enumerate(widths)]
        excess = sum(widths) + len(GAP) * (len(widths) - 1) - limit
        for _ in range(excess if flexible else 0):
            widest = max(flexible, key=widths.__getitem__)
            if widths[widest] > NARROWEST_COLUMN:
                widths[widest] -= 1
        cells = [list(map(clipped, row, widths)) for row in cells]
    else:
        widths = [min(width, WIDEST_PADDING) for width in widths]
    return [GAP.join(map(_padded, row, widths, numeric)).rstrip() for row in cells]


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - width_of(text))
    return padding + text if to_the_right else text + padding


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: Iterable[str] = (), keep: Iterable[str] = ()
) -> None:
    header, *lines = table_lines(headers, rows, right, keep)
    print(styled(header, bold=True), *lines, sep="\n")
