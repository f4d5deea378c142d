"""What a person typed, as an index query and as a pattern that finds the same places in a text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from clawgs_store.errors import ClawgsError
from clawgs_store.search.searchable import spaced

Mode = Literal["words", "substring", "regex"]

LONGEST_QUERY = 2000
# The index splits text at everything but letters and digits.
_LETTER = r"[^\W_]"
_TERM = r'"([^"]*)"(\*?)|([^\s"]+)'
# An escape, a set or a character, and then how it repeats.
_REGEX_ATOM = r"(\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.)((?:[*+?]|\{[\d,]*\})*)"


class BadQuery(ClawgsError):
    pass


class Term(NamedTuple):
    """A word or a phrase. `foo-bar` is the phrase "foo bar", and a Chinese word is a phrase of characters."""

    text: str
    is_prefix: bool

    @property
    def expression(self) -> str:
        return f'"{self.text}"' + "*" * self.is_prefix

    @property
    def pattern(self) -> str:
        first, *rest = re.findall(f"{_LETTER}+", folded(self.text)) or [re.escape(self.text)]
        # The literal comes first, and the test of what precedes it second, so that `re` can skip ahead.
        ending = f"{_LETTER}*" if self.is_prefix else f"(?!{_LETTER})"
        return r"[\W_]+".join([f"{first}(?<!{_LETTER}{first})", *rest]) + ending


def terms_of(typed: str) -> list[Term]:
    """Nothing is an error: a quote without its pair is ignored, and so is a word with no letter or digit."""
    text = re.sub("[“”]", '"', _storable(typed))
    terms = [
        Term(spaced(phrase or word) or phrase or word, bool(star) or word.endswith("*"))
        for phrase, star, word in re.findall(_TERM, text)
    ]
    return list(dict.fromkeys(term for term in terms if re.search(_LETTER, term.text)))


def match_expression(typed: str) -> str:
    """An FTS5 query for the events that hold all the typed words. With no words, it matches nothing."""
    return " ".join(term.expression for term in terms_of(typed)) or '""'


def _storable(typed: str) -> str:
    return typed.encode(errors="replace").decode().replace("\0", " ")


class Query:
    def __init__(self, typed: str, mode: Mode = "words") -> None:
        if len(typed) > LONGEST_QUERY:
            raise BadQuery(f"a search can be at most {LONGEST_QUERY:,} characters long.")
        self.text, self.mode = _storable(typed), mode
        self.terms = terms_of(typed) if mode == "words" else []
        if mode == "words":
            self.patterns = [re.compile(term.pattern) for term in self.terms]
        else:
            source = self.text if mode == "regex" else re.escape(self.text)
            self.patterns = [compiled(source, re.IGNORECASE | re.MULTILINE)] if typed else []

    @property
    def as_phrase(self) -> Term:
        return Term(" ".join(term.text for term in self.terms), self.terms[-1].is_prefix)

    def places(self, text: str) -> list[Iterator[re.Match[str]]]:
        """For each term, where it is in a text. In the mode 'words' the text must be spaced as the index's is."""
        text = folded(text) if self.mode == "words" else text
        return [pattern.finditer(text) for pattern in self.patterns]

    def is_in(self, text: str) -> bool:
        text = folded(spaced(text) or text) if self.mode == "words" else text
        return bool(self.patterns) and all(pattern.search(text) for pattern in self.patterns)


def required_text(typed: str, mode: Mode) -> str:
    """A run of characters that every match holds, up to the case of ASCII letters. It may be empty."""
    if mode == "regex":
        typed = _outside_groups(typed)
    # SQLite knows the case of ASCII letters only.
    plain = "".join(char if char.isascii() or char.lower() == char.upper() else "\0" for char in typed)
    return max(plain.split("\0"), key=len)


def _outside_groups(pattern: str) -> str:
    """The characters that a pattern matches literally and once, with a NUL for all else. In doubt, nothing."""
    if re.search(r"\(\?[#a-zA-OQ-Z]|\\[0-9xuUN]", pattern):
        return ""
    depth, text = 0, ""
    for atom, repeat in re.findall(_REGEX_ATOM, pattern, re.DOTALL):
        depth += (atom == "(") - (atom == ")")
        if atom == "|" and not depth:
            return ""
        is_literal = not atom[1].isalnum() if atom[0] == "\\" else atom[0] not in ".^$[]{}()*+?"
        text += atom[-1] if is_literal and not depth and not repeat else "\0"
    return text


def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(pattern, flags)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadQuery(f"{pattern!r} is not a regular expression: {error}.") from None


def folded(text: str) -> str:
    """Without case or Latin accents, as the index sees it. Each character keeps its place."""
    if not text.isascii():
        text = re.sub(r"[^\0-\x7f\W]", lambda letter: _plain(letter[0]), text)
    return text.lower()


@cache
def _plain(letter: str) -> str:
    import unicodedata

    base = unicodedata.normalize("NFD", letter)[0]
    if base.isascii():
        return base
    return letter.casefold() if len(letter.casefold()) == 1 else letter
