"""Preparing text for the public tables and the index. The archive keeps the original."""

import re

from clawgs_store.utils.text import ESCAPE_SEQUENCE

# The tokenizer splits at it and it shows as nothing, so snippets read right in plain SQL too.
SEPARATOR = "\u200b"
CJK = "\u3040-\u30ff\u3131-\u318e\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
# SQLite's tokenizer knows Unicode 6.1, and takes later emoji and the icons of terminal fonts for letters.
_PICTURES = "\u23f4-\u23ff\ue000-\uf8ff\U0001f000-\U0001faff"
# How those characters start in UTF-8. Looking for single bytes is many times faster than a regular expression.
_LEAD_BYTES, _LEAD_PAIR = range(0xE3, 0xF1), b"\xe2\x8f"
# A run of CJK, or a run of pictures that touches a word. The class comes first so that `re` can skip ahead.
_TO_SPACE = rf"[{CJK}{_PICTURES}](?:(?<=[{CJK}])[{CJK}]*|(?<=[^\W_].)[{_PICTURES}]*|[{_PICTURES}]*(?=[^\W_]))"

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
    """Set apart the characters that the tokenizer would glue to their neighbours, or return None if there are none.

    Chinese, Japanese and Korean put no spaces between words, so a word is searched as a phrase of characters.
    An emoji is set apart from a word that it touches.
    """
    if text.isascii() or not _has_lead_byte(text.encode()):
        return None
    result, runs = re.subn(_TO_SPACE, lambda run: SEPARATOR + SEPARATOR.join(run[0]) + SEPARATOR, text)
    return result if runs else None


def _has_lead_byte(data: bytes) -> bool:
    return any(map(data.__contains__, _LEAD_BYTES)) or (_LEAD_PAIR[1] in data and _LEAD_PAIR in data)
