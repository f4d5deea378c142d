"""Making other people's text safe and short enough to show, and wording figures."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain
from typing import Any, TypeVar

from clawgs_store.errors import BadValue

Choice = TypeVar("Choice", bound=str)

MAX_TITLE_LENGTH = 200
ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78cM])"
# Control characters but tab and newline, and the marks that reverse the direction of what follows.
UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """Remove anything that a terminal would obey."""
    # Most text needs no change, and most commands then never compile the pattern.
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(f"{ESCAPE_SEQUENCE}|{UNPRINTABLE}", "", text)


def printable_json(document: str) -> str:
    """Escape the controls and direction marks that JSON allows raw. Its value stays the same."""
    if document.isprintable():
        return document
    return re.sub(f"{UNPRINTABLE}|[\u061c\u200e\u200f]", lambda found: f"\\u{ord(found[0]):04x}", document)


def single_line(text: str | None) -> str:
    """Make the text printable, with one space for each run of white space."""
    return " ".join(printable(text or "").split())


def require_among(name: str, typed: str, choices: Collection[Choice]) -> Choice:
    """Return the choice that was typed, or raise an error that lists them all."""
    for choice in choices:
        if choice == typed:
            return choice
    raise BadValue(f"{name} must be one of {', '.join(choices)}, not {typed!r}.")


def spreadsheet_text(text: str) -> str:
    """Make the text printable, with an apostrophe in front if a spreadsheet would take it for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text


def one_line(text: str, width: int) -> str:
    """Put the start of the text on a single line of at most `width` characters."""
    line = " ".join(text.lstrip()[: width * 8].split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def as_title(text: str) -> str:
    """Return the text as a session's title is stored."""
    return one_line(printable(text), MAX_TITLE_LENGTH)


def path_end(path: str, width: int) -> str:
    """Cut a path to `width` characters from its start, since the end is what tells one file from another."""
    if len(path) <= width:
        return path
    end = path[len(path) - width + 1 :]
    return "…" + end[max(end.find("/"), 0) :]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: int) -> str:
    """Word a length of time to the nearest minute, as `2 h 5 min`."""
    hours, minutes = divmod((seconds + 30) // 60, 60)
    return f"{hours:,} h {minutes} min" if hours else f"{minutes or '<1'} min"


def megabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB" if size >= 1e5 else f"{size / 1e3:.1f} kB"


def compact(number: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{unit}"
    return f"{number:.0f}"


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def cost(row: dict[str, Any]) -> str:
    """Word the cost of a row of `usage`. One whose models are only partly priced cost more than its sum."""
    return ("over " if row["unpriced_models"] and row["cost_usd"] is not None else "") + money(row["cost_usd"])


def project_name(project: str | None) -> str:
    return (project or "").rpartition("/")[2] or project or ""


def project_names(projects: list[str]) -> dict[str, str]:
    """Name each project, with as many folders above it as tell it from the others."""
    endings = {path: [path.split("/", cut)[-1] for cut in range(path.count("/"), -1, -1)] for path in projects}
    uses = Counter(chain.from_iterable(endings.values()))
    return {path: next((end for end in ends if end and uses[end] == 1), path) for path, ends in endings.items()}
