"""JSON with comments and trailing commas: reading it, and editing one value while every other character stays.

The libraries that keep comments write a whole document out again, and so respell its numbers and escapes.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]  # the way from the top of a document to a value

# An unclosed string or comment runs to the end, so that it is scanned once and left for the parser to refuse.
STRING = r'"(?:[^"\\]|\\.)*+"?'
COMMENT = re.compile(rf"({STRING})|\A\ufeff|//[^\r\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
TRAILING_COMMA = re.compile(rf"({STRING})|,(?=\s*+[\]}}])", re.DOTALL)
SEPARATORS = re.compile(r"[\s:,]*")


class _Span(NamedTuple):
    start: int  # of its key, if it has one
    value_start: int
    end: int


def loads(text: str, **options: Any) -> Any:
    """Parse a document, with the options of `json.loads`."""
    return json.loads(_plain(text), **options)


def without_comments(text: str) -> str:
    """Return the document with spaces in place of its comments and its byte-order mark."""
    return _blank(COMMENT, text)


def source(text: str, keys: Keys) -> str:
    """Return a value as the document spells it."""
    span = _find(_plain(text), keys)
    return text[span.value_start : span.end]


def put(text: str, keys: Keys, value: object) -> str:
    """Return the document with a value replaced, or else added at the end of its array or object, which must exist."""
    plain = _plain(text)
    container = _find(plain, keys[:-1])
    members = _members(plain, container)
    if old := members.get(keys[-1]):
        spelled = _spell(value, text, _margin(text, old.start), "\n" in text[old.value_start : old.end])
        return text[: old.value_start] + spelled + text[old.end :]

    bracket = container.end - 1
    after_token = len(without_comments(text)[:bracket].rstrip())
    after_comment = len(text[:bracket].rstrip())
    last_token, gap = text[after_token - 1], text[after_comment:bracket]
    newline, outer_margin = _newline(text), _margin(text, container.value_start)
    is_multiline = "\n" in text[container.value_start : bracket] or not members
    if is_multiline and "\n" not in gap and not members:
        gap = newline + outer_margin + gap
    margin = outer_margin + _indent(text)
    label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    entry = (newline + margin if is_multiline else " ") + label + _spell(value, text, margin, is_multiline)
    before = text[:after_token] + ("" if last_token in "[{," else ",") + text[after_token:after_comment]
    return before + entry + ("," if last_token == "," else "") + gap + text[bracket:]


def remove(text: str, keys: Keys) -> str:
    """Return the document without a value and its comma. This undoes `put`."""
    span, bare = _find(_plain(text), keys), without_comments(text)
    before, after = text[: span.start], text[span.end :]
    token_before, token_after = len(bare[: span.start].rstrip()) - 1, len(bare) - len(bare[span.end :].lstrip())
    if bare[token_after] == ",":
        after = text[span.end : token_after] + text[token_after + 1 :]
    elif bare[token_before] == ",":
        before = text[:token_before] + text[token_before + 1 : span.start]
    # The space before the value goes with it, unless what follows would then be part of a `//` comment.
    if after.startswith(("\r", "\n")) or without_comments(before.rstrip() + "x").endswith("x"):
        before = before.rstrip()
    is_emptied = len(before) == token_before + 1 and before[-1] in "[{" and after.lstrip()[0] in "]}"
    return before + (after.lstrip() if is_emptied else after)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Put spaces in place of each match that is not a group, so that offsets and line numbers hold."""
    return pattern.sub(lambda match: match[0] if match.lastindex else re.sub(r"[^\n]", " ", match[0]), text)


def _plain(text: str) -> str:
    return _blank(TRAILING_COMMA, without_comments(text))


def _find(plain: str, keys: Keys) -> _Span:
    start = _skip(plain, 0)
    span = _Span(start, start, len(plain.rstrip()))
    for key in keys:
        span = _members(plain, span)[key]
    return span


def _members(plain: str, container: _Span) -> dict[str | int, _Span]:
    """Locate what an object or array holds. Of repeated keys the last counts, as in `loads`."""
    decode = json.JSONDecoder().raw_decode
    members: dict[str | int, _Span] = {}
    start = _skip(plain, container.value_start + 1)
    while start < container.end - 1:
        key, after_key = decode(plain, start) if plain[container.value_start] == "{" else (len(members), start)
        value_start = _skip(plain, after_key)
        members[key] = _Span(start, value_start, decode(plain, value_start)[1])
        start = _skip(plain, members[key].end)
    return members


def _skip(plain: str, at: int) -> int:
    separators = SEPARATORS.match(plain, at)
    return separators.end() if separators else at


def _spell(value: object, text: str, margin: str, is_multiline: bool) -> str:
    spelled = json.dumps(value, indent=_indent(text) if is_multiline else None, ensure_ascii=False)
    return spelled.replace("\n", _newline(text) + margin)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent(text: str) -> str:
    first = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    return first[0] if first else "  "


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
