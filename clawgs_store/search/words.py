"""Reading what a person typed, and finding the places in a text that the index would match."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Literal, NamedTuple

from clawgs_store.errors import ClawgsError
from clawgs_store.ingest.names import is_hump
from clawgs_store.ingest.searchable import SEPARATOR, spaced
from clawgs_store.search.dates import date_in
from clawgs_store.search.english import STOP_WORDS

if TYPE_CHECKING:
    from clawgs_store.search.patterns import Pattern

# 'words' forgives, and 'exact' wants each word as it was typed. The other two scan the text.
Mode = Literal["words", "exact", "substring", "regex"]
Span = tuple[int, int]

LONGEST_QUERY = 2000
TOO_LONG = f"a search can be at most {LONGEST_QUERY:,} characters long."
# Up to this many terms, an event that has them all comes before any that does not.
FEW_WORDS = 3
# With more telling terms than this, an event that has them far apart is a long file that has them by chance.
LONG_QUERY = 5
# The index splits text at everything but letters and digits.
_LETTER = r"[^\W_]"
_GAP = re.compile(r"[\W_]+")
_TERM = r'"([^"]*)"(\*?)|([^\s"]+)'


class BadQuery(ClawgsError):
    pass


class Term(NamedTuple):
    """A word or a phrase. `foo-bar` is the phrase "foo bar", and a Chinese word is a phrase of characters."""

    text: str
    is_prefix: bool = False
    is_quoted: bool = False

    @property
    def is_fixed(self) -> bool:
        """Whether it was typed with quotes or a star, and so must be there as it is."""
        return self.is_quoted or self.is_prefix

    @property
    def expression(self) -> str:
        return f'"{self.text}"' + "*" * self.is_prefix

    @property
    def tokens(self) -> list[str]:
        return re.findall(f"{_LETTER}+", folded(self.text))

    @property
    def literal(self) -> str | None:
        """The term as typed, if it has a sign that the index drops and that changes its meaning: `C++`, `#227`."""
        match = re.fullmatch(r"\(?([a-zA-Z]+\+\+|[a-zA-Z]#|#\d+)[).,:;?!]*", self.text)
        return match[1].lower() if match else None


def terms_of(typed: str) -> list[Term]:
    """Split what was typed into terms. A quote without its pair is ignored, and so is a word of punctuation alone."""
    text = re.sub("[“”]", '"', _storable(typed))
    terms = [
        Term(spaced(phrase or word) or phrase or word, bool(star) or word.endswith("*"), bool(phrase))
        for phrase, star, word in re.findall(_TERM, text)
    ]
    return [term for term in terms if re.search(_LETTER, term.text)]


def phrase_of(terms: Sequence[Term]) -> Term:
    return Term(" ".join(term.text for term in terms), terms[-1].is_prefix)


def match_expression(typed: str) -> str:
    """Make an FTS5 query for the events that hold all the typed words. With no words, it matches nothing."""
    return " ".join(term.expression for term in terms_of(typed)) or '""'


def _storable(typed: str) -> str:
    return typed.encode(errors="replace").decode().replace("\0", " ")


def _pattern(typed: str, mode: Mode) -> "Pattern":
    from clawgs_store.search.patterns import Pattern  # Its library is slow to load, and few searches need it.

    return Pattern(typed, mode)


class Query:
    """What was typed. `loosening.loosen` adds the other spellings that the store has."""

    def __init__(self, typed: str, mode: Mode = "words") -> None:
        if len(typed) > LONGEST_QUERY:
            raise BadQuery(TOO_LONG)
        self.text, self.mode = _storable(typed), mode
        self.typed_terms = terms_of(typed) if mode in ("words", "exact") else []
        self.terms = list(dict.fromkeys(self.typed_terms))
        if mode == "words" and not self.terms and self.text.strip(' \t\n"“”*'):
            # Punctuation alone, such as `=>`, is not in the index.
            self.text, self.mode = self.text.strip().strip('"“”'), "substring"
        self.pattern = _pattern(self.text, self.mode) if self.mode in ("substring", "regex") and typed else None
        self._longest_token = max((token for term in self.terms for token in term.tokens), key=len, default="")
        self.literals = [term.literal for term in self.terms if term.literal and mode == "words"]
        # The terms that say what is sought, each with what may stand in for it.
        self.keywords: dict[Term, list[Term]] = {term: [] for term in self.terms}
        self.stems: dict[str, str] = {}  # Of the English ones.
        self.absent: list[Term] = []  # The keywords that the store does not have in any form.
        self.corrected: list[Term] = []  # Those that it has only in a near spelling.
        # Of a pasted message: the stretches between its numbers and paths.
        self.stretches: list[Term] = []

    @cached_property
    def phrase(self) -> Term:
        return phrase_of(self.typed_terms)

    @property
    def is_few(self) -> bool:
        return len(self.terms) <= FEW_WORDS

    @property
    def is_long(self) -> bool:
        return self.mode == "words" and len(self.telling) > LONG_QUERY

    @cached_property
    def telling(self) -> list[Term]:
        """The terms that are neither stop words nor a part of a date."""
        date = date_in(self.text)
        idle = STOP_WORDS.union(Term(date.text).tokens if date else ())
        return [term for term in self.terms if term.is_fixed or not idle.issuperset(term.tokens)]

    def unlike(self, term: Term) -> list[Term]:
        """Pick a keyword's spellings with another stem. `messages_fts` finds the rest under the keyword itself."""
        stem = self.stems.get(term.text)
        return [other for other in self.keywords[term] if not stem or self.stems.get(other.text) != stem]

    def places(self, text: str) -> list[Iterator[Span]]:
        """Find where each keyword is in a text, or where the whole phrase is if the text has that.

        Unless this is a scan, the text must be `prepared`.
        """
        if self.pattern:
            return [self.pattern.spans(text)]
        plain = folded(text)
        for wholes in ([self.phrase] if len(self.terms) > 1 else [], self.stretches):
            if wholes and all(any(self._spans(whole, text, plain)) for whole in wholes):
                return [self._spans(whole, text, plain) for whole in wholes]
        keywords = self.keywords.items()
        return [chain(*[self._spans(form, text, plain) for form in (term, *others)]) for term, others in keywords]

    def is_in(self, text: str) -> bool:
        """Tell whether a text has all the terms as they were typed."""
        if not self.terms:
            return bool(self.pattern and self.pattern.is_in(text))
        if self._longest_token not in folded(text):
            return False
        text = prepared(text)
        return all(any(self._spans(term, text, folded(text), in_names=False)) for term in self.terms)

    def _spans(self, term: Term, text: str, plain: str, in_names: bool = True) -> Iterator[Span]:
        """Find a term as whole words, or as whole parts of a camelCase name. Compiling a pattern would take longer."""
        first, following = _tokens(term, self.mode == "words")
        start = plain.find(first)
        in_names = in_names and self.mode == "words" and not term.is_fixed
        while start >= 0:
            end = start + len(first)
            for token in following:
                gap = _GAP.match(plain, end)
                if not gap or not plain.startswith(token, gap.end()):
                    break
                end = gap.end() + len(token)
            else:
                while term.is_prefix and plain[end : end + 1].isalnum():
                    end += 1
                if _is_edge(text, start, in_names) and _is_edge(text, end, in_names):
                    yield start, end
            start = plain.find(first, start + 1)


@lru_cache(1024)
def _tokens(term: Term, keeps_signs: bool) -> tuple[str, list[str]]:
    """Give the first of a term's tokens as a `prepared` text has them, and the others."""
    tokens = Term(prepared(term.text.replace(SEPARATOR, ""))).tokens or [term.text]
    return (term.literal, []) if keeps_signs and term.literal else (tokens[0], tokens[1:])


def _is_edge(text: str, place: int, in_names: bool) -> bool:
    is_inside = 0 < place < len(text) and text[place - 1 : place + 1].isalnum()
    return not is_inside or (in_names and text[place].isupper() and is_hump(text, place))


def prepared(text: str) -> str:
    """Compose a text's accents and space it as the index's is, so that `Query.places` finds what the index did."""
    if text.isascii():
        return text
    import unicodedata

    text = unicodedata.normalize("NFC", text)
    return spaced(text) or text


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
