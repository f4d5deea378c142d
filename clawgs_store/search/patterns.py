"""Substrings and regular expressions, which no index can find."""

import re
import warnings
from collections.abc import Iterator

import regex

from clawgs_store.reports.functions import compiled
from clawgs_store.search.words import BadQuery, Mode, Span

# In characters a second. A pattern that falls a second behind this is stopped.
SLOWEST_SCAN = 1_000_000
TOO_SLOW = "the pattern is too slow for one of the texts. Use fewer repeats within repeats."
COMMON_LETTERS = "gfmphudclnirsoate "  # The commonest last.
# An escape, a set or a character, and then how it repeats.
_REGEX_ATOM = r"(\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.)((?:[*+?]|\{[\d,]*\})*)"


class Pattern:
    """A person's regular expression, in the syntax of `re`."""

    def __init__(self, typed: str, mode: Mode) -> None:
        source = typed if mode == "regex" else re.escape(typed)
        try:
            # `re` warns of `[[:digit:]]`, which `regex` reads as it was meant.
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                re.compile(source)
            self._compiled = compiled(source, regex.IGNORECASE | regex.MULTILINE)
        except (re.error, regex.error, OverflowError, RecursionError) as error:
            raise BadQuery(f"{source!r} is not a regular expression: {error}.") from None
        part = required_text(typed, mode)
        # LIKE stops at each place with its pattern's first letter, so it is quickest from a rare one.
        start = min(range(len(part) - 2), key=lambda place: COMMON_LETTERS.find(part[place].lower()), default=0)
        # Patterns for LIKE that every matching text passes, the quickest first.
        self.likes = ["%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%" for text in (part[start:], part)]

    def spans(self, text: str) -> Iterator[Span]:
        try:
            for match in self._compiled.finditer(text, concurrent=True, timeout=_seconds_for(text)):
                yield match.span()
        except TimeoutError:
            raise BadQuery(TOO_SLOW) from None

    def is_in(self, text: str) -> bool:
        try:
            return bool(self._compiled.search(text, concurrent=True, timeout=_seconds_for(text)))
        except TimeoutError:
            raise BadQuery(TOO_SLOW) from None


def _seconds_for(text: str) -> float:
    return 1 + len(text) / SLOWEST_SCAN


def required_text(typed: str, mode: Mode) -> str:
    """A run of characters that every match holds, up to the case of ASCII letters. It may be empty."""
    if mode == "regex":
        typed = _outside_groups(typed)
    # SQLite knows the case of ASCII letters only.
    plain = "".join(char if char.isascii() or char.lower() == char.upper() else "\0" for char in typed)
    return max(plain.split("\0"), key=len)


def _outside_groups(pattern: str) -> str:
    """The characters that a pattern matches literally and once, with a NUL for all else. In doubt, nothing."""
    if re.search(r"\(\?[#a-zA-OQ-Z]|\\[0-9xuUN]|\[:", pattern):
        return ""
    depth, text = 0, ""
    for atom, repeat in re.findall(_REGEX_ATOM, pattern, re.DOTALL):
        depth += (atom == "(") - (atom == ")")
        if atom == "|" and not depth:
            return ""
        is_literal = not atom[1].isalnum() if atom[0] == "\\" else atom[0] not in ".^$[]{}()*+?"
        text += atom[-1] if is_literal and not depth and not repeat else "\0"
    return text
