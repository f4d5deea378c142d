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


def names_in(events: Iterable[tuple[int, str]]) -> list[str]:
    """List the distinct camelCase names in some events, each an id and a text."""
    words: set[bytes] = set()
    for id, text in events:
        words.update(_words(text if id & WEIGHT_MASK < OUTPUT else text[:OUTPUT_READ]))
    return sorted(_names(words))


def name_parts(text: str) -> str:
    """Spell out each camelCase name in a text as words: `getCartTotal` gives `get Cart Total`."""
    return re.sub(_HUMP, " ", " ".join(_names(_words(text))))


def split(name: str) -> list[str]:
    """Split a name at its humps, underscores and other punctuation."""
    return re.findall(r"[^\W_]+", re.sub(_HUMP, " ", name))


def is_hump(text: str, place: int) -> bool:
    """Tell whether a new part of a camelCase name starts at this place."""
    return bool(re.compile(_HUMP).match(text, place))


def _words(text: str) -> list[bytes]:
    """Split a text into ASCII words. Bytes are the quickest way."""
    return text.encode().translate(_ONLY_WORDS).split()


def _names(words: Iterable[bytes]) -> list[str]:
    mixed = (word for word in words if not word.islower() and not word.istitle())
    return [word.decode() for word in mixed if len(word) <= LONGEST_NAME and _HAS_PARTS.search(word)]
