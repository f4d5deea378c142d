"""Finding camelCase names in a text and splitting them, since the tokenizer takes each for one word."""

import re
from collections.abc import Iterable

from clawgs_store.utils.event_ids import OUTPUT, WEIGHT_MASK

LONGEST_NAME = 100
# Characters that are read of tool output and injected text. Reading all of it would make an import an eighth slower.
OUTPUT_READ = 500

_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
# Two letters beside a hump are a part of a name. Random text, such as base64, seldom has them.
_HAS_PARTS = re.compile(rb"[a-z0-9][A-Z][a-z]{2}|[a-z]{2}[A-Z]|[A-Z]{2}[a-z]{2}")
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
# Among words with spaces between them, one with a capital after its start. This is twice as quick as splitting them.
_HAS_CAPITAL = re.compile(rb" [^ ][a-z0-9]*+[A-Z][^ ]*")


def names_in(events: Iterable[tuple[int, str]]) -> list[str]:
    """List the distinct camelCase names in some events, each an id and a text."""
    texts = [(text if id & WEIGHT_MASK < OUTPUT else text[:OUTPUT_READ]).encode() for id, text in events]
    return sorted(_names(set(_candidates(b" ".join(texts)))))


def name_parts(text: str) -> str:
    """Spell out each camelCase name in a text as words: `getCartTotal` gives `get Cart Total`."""
    names = _names(_candidates(text.encode()))
    return re.sub(_HUMP, " ", " ".join(names)) if names else ""


def split(name: str) -> list[str]:
    """Split a name at its humps, underscores and other punctuation."""
    return re.findall(r"[^\W_]+", re.sub(_HUMP, " ", name))


def is_hump(text: str, place: int) -> bool:
    """Tell whether a new part of a camelCase name starts at this place."""
    return bool(re.compile(_HUMP).match(text, place))


def _candidates(text: bytes) -> list[bytes]:
    """Find the ASCII words that may be names, each with a space in front."""
    return _HAS_CAPITAL.findall(b" " + text.translate(_ONLY_WORDS))


def _names(candidates: Iterable[bytes]) -> list[str]:
    return [word[1:].decode() for word in candidates if len(word) <= LONGEST_NAME + 1 and _HAS_PARTS.search(word)]
