"""Preparing text for the public tables and the index. The archive keeps the original."""

import re

from clawgs_store.utils.text import ESCAPE_SEQUENCE

# The tokenizer splits at it and it shows as nothing, so snippets read right in plain SQL too.
SEPARATOR = "\u200b"
CJK = "\u3040-\u30ff\u3131-\u318e\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
# The first UTF-8 bytes of those characters. Looking for bytes is many times faster than a regular expression.
_CJK_LEAD_BYTES = (*range(0xE3, 0xEE), 0xEF, 0xF0)

SHORTEST_BASE64 = 2048
_PROBE = SHORTEST_BASE64 // 2


def cleaned(text: str) -> str:
    """Without terminal codes, NULs and base64."""
    if "\x1b" in text:
        text = re.sub(f"{ESCAPE_SEQUENCE}|\x1b", "", text)
    if "\0" in text:
        text = re.sub("\0+", " ", text)
    if len(text) >= SHORTEST_BASE64 and _has_long_word(text):
        text = re.sub(f"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{SHORTEST_BASE64},}}+=*", _without_base64, text)
    return text


def _has_long_word(text: str) -> bool:
    """A run that long covers one of these windows whole."""
    return any(text.find(" ", start, start + _PROBE) < 0 for start in range(0, len(text) - _PROBE + 1, _PROBE))


def _without_base64(run: re.Match[str]) -> str:
    sample = run[0][:SHORTEST_BASE64]
    return "[base64]" if sample != sample.lower() and sample != sample.upper() else run[0]


def spaced(text: str) -> str | None:
    """The text with each Chinese, Japanese or Korean character as a word of its own, or None if it has none.

    Those scripts put no spaces between words, so a word is searched as a phrase of characters.
    """
    if text.isascii() or not any(map(text.encode().__contains__, _CJK_LEAD_BYTES)):
        return None
    result, runs = re.subn(f"[{CJK}]+", lambda run: SEPARATOR + SEPARATOR.join(run[0]) + SEPARATOR, text)
    return result if runs else None
