"""Getting records out of JSON lines that a strict, typed decoder refuses."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

# Each failed try can scan the rest of a damaged line, so this bounds the work. A cut record costs one per open brace.
MAX_SALVAGE_FAILURES = 64
# Stands for a damaged line. A reader counts it as a record of an unknown type.
UNREADABLE = {"type": "unreadable"}

_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
# Python's `json` writes and reads these, though JSON has none.
_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+")|NaN|-?Infinity')
_WRITTEN_COUNT = re.compile(r"[0-9]{1,16}(?:\.0+)?")
_PADDING = re.compile("(?:[\0 \t\r\n]|\xef\xbb\xbf)*")


class Malformed(ValueError):
    pass


def load(line: bytes) -> Any:
    """One JSON value. A leading BOM is ignored; bad UTF-8 and lone surrogates become U+FFFD."""
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(line)
    text = _ESCAPE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], line.decode("utf-8-sig", "replace"))
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Malformed(str(error)) from None


def is_json(data: bytes) -> bool:
    try:
        load(data)
    except Malformed:
        return False
    return True


def load_lines(data: bytes) -> list[dict[str, Any]]:
    """Return the object on each line of a file, but for a last line that is still being written."""
    values = [embedded(line) for line in data.split(b"\n") if line.strip()]
    if not any(isinstance(value, dict) for value in values):
        raise Malformed("no line is a JSON object")
    if not isinstance(values[-1], dict) and not data.endswith(b"\n"):
        values.pop()
    return [value if isinstance(value, dict) else UNREADABLE for value in values]


def load_file(path: str | os.PathLike[str]) -> Any:
    """Return the value in a JSON file, or None if it is missing, unreadable or damaged."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return load(file.read())
    return None


def embedded(value: Any) -> Any:
    """Return the value that a string of JSON holds. Anything else, such as plain text, comes back as it is."""
    if isinstance(value, str | bytes):
        with suppress(Malformed):
            return load(value.encode(errors="replace") if isinstance(value, str) else value)
    return value


def member(value: Any, *keys: str) -> Any:
    """Look inside nested objects. Return None if a key is missing, or a value on the way is no object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """Return the objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def wrong_format(start: bytes) -> str | None:
    """Why a file that starts with these bytes is not JSON lines in UTF-8, if the cause is a common one."""
    if start.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff", b"{\0", b"\0{", b"\0\0\0{")):
        return "the file is UTF-16 or UTF-32; save it as UTF-8"
    if start.startswith(b"\x1f\x8b"):
        return "the file is packed with gzip; unpack it"
    opening = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if opening.startswith(b"["):
        return "the file is a JSON array; write one record to a line, as `jq -c '.[]'` does"
    if opening.partition(b"\n")[0].strip() == b"{":
        return "the file is pretty-printed JSON; write one record to a line, as `jq -c .` does"
    return None


def salvage(line: bytes, is_record: Callable[[dict[str, Any]], object] | None = None) -> Iterator[tuple[int, bytes]]:
    """The whole objects in a damaged line, each with its offset.

    Those at the start are certain. One that follows damage may be a part of a cut record, so it is taken only if
    `is_record` says so and nothing but another object follows it. With no `is_record`, the search ends at the damage.
    """
    if b"{" not in line:
        return
    text = line.decode("latin-1")  # One character per byte, so that offsets carry over.
    parse = json.JSONDecoder().raw_decode
    start = first = _skip_padding(text, 0)
    after_damage, failures = False, 0
    while 0 <= start < len(text) and failures < MAX_SALVAGE_FAILURES:
        try:
            value, end = parse(text, start)
        except (ValueError, RecursionError):
            value, end, failures = None, start + 1, failures + 1
        following = _skip_padding(text, end)
        stands_alone = following > end or text[end : end + 1] in ("", "{")
        if isinstance(value, dict) and (not after_damage or (stands_alone and is_record and is_record(value))):
            # The first record is at offset 0, padding or not, as it was while it was the whole line.
            yield 0 if start == first else start, _NOT_FINITE.sub(lambda match: match[1] or b"null", line[start:end])
            start, after_damage = following, False
        elif is_record:
            start, after_damage = text.find('{"', end), True
        else:
            return


def first_record(line: bytes) -> bytes:
    """Return a line's record. A damaged line holds more than that."""
    try:
        return bytes(msgspec.json.decode(line, type=msgspec.Raw))
    except (ValueError, RecursionError):
        return next(salvage(line), (0, line.rstrip(b"\n")))[1]


def _skip_padding(text: str, start: int) -> int:
    padding = _PADDING.match(text, start)
    return padding.end() if padding else start


def coerce(value: dict[str, Any], record_type: type[Any]) -> Any:
    """The value as `record_type`. A field or list item of the wrong type counts as missing.

    A count may be written `5.0` or `"5"`.
    """
    return msgspec.convert(_fitted(value, _shape(record_type)), record_type)


_shape: Callable[[Any], inspect.Type] = cache(inspect.type_info)
_WRONG = object()


def _fitted(value: Any, shape: inspect.Type) -> Any:
    match shape, value:
        case inspect.AnyType(), _:
            return value
        case inspect.RawType(), _:
            return msgspec.Raw(msgspec.json.encode(value))
        case inspect.UnionType(types=options), _:
            return next((fit for option in options if (fit := _fitted(value, option)) is not _WRONG), _WRONG)
        case inspect.StructType(fields=fields), dict():
            pairs = ((f.encode_name, _fitted(value[f.encode_name], f.type)) for f in fields if f.encode_name in value)
            return {name: fit for name, fit in pairs if fit is not _WRONG}
        case inspect.ListType(item_type=item_shape), list():
            return [fit for item in value if (fit := _fitted(item, item_shape)) is not _WRONG]
        case inspect.DictType(value_type=item_shape), dict():
            return {key: fit for key, item in value.items() if (fit := _fitted(item, item_shape)) is not _WRONG}
        case inspect.IntType(ge=least), int() if not isinstance(value, bool) and (least is None or value >= least):
            return value
        case inspect.IntType(ge=0), float() | str() if _WRITTEN_COUNT.fullmatch(str(value)):
            return int(str(value).partition(".")[0])
        case inspect.FloatType(), int() | float() if not isinstance(value, bool) and abs(value) < 1e308:
            return value
        case (inspect.StrType(), str()) | (inspect.BoolType(), bool()) | (inspect.NoneType(), None):
            return value
    return _WRONG


def typed(text: bytes | str | msgspec.Raw, record_type: type[Any]) -> Any:
    """JSON that a record holds inside itself, as `record_type`, or None if it is no JSON object."""
    try:
        return msgspec.json.decode(text, type=record_type)
    except (ValueError, RecursionError):
        try:
            value = load(text.encode() if isinstance(text, str) else bytes(text))
        except Malformed:
            return None
        return coerce(value, record_type) if isinstance(value, dict) else None
