"""Cursor's transcripts, as JSON lines or as the plain text of early releases, cut into records."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any
from zlib import crc32

import msgspec

from clawgs_store.utils import jsonl

Json = dict[str, Any]

_SPEAKER = re.compile(r"^(user|assistant):\r?$\n?", re.MULTILINE)
_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*)((?:\n+[ \t].*)*)\n?", re.MULTILINE)
_ARGUMENT = re.compile(r"^(\w+): ?(.*(?:\n(?!\w+:).*)*)", re.MULTILINE)


def load(data: bytes) -> list[Json]:
    """Return a transcript's lines. Plain text is given the same shape."""
    if not data.lstrip().startswith((b"user:", b"assistant:")):
        return jsonl.load_lines(data)
    _, *pieces = _SPEAKER.split(data.decode(errors="replace"))
    messages = zip(pieces[::2], pieces[1::2], strict=True)
    return [{"role": role, "message": {"content": list(_parts(text))}} for role, text in messages]


def _parts(text: str) -> Iterator[Json]:
    start = 0
    for block in _BLOCK.finditer(text):
        yield {"type": "text", "text": text[start : block.start()].strip()}
        kind, rest, body, start = block[1], block[2].strip(), textwrap.dedent(block[3]).strip(), block.end()
        if kind == "Thinking":
            yield {"type": "reasoning", "text": f"{rest}\n{body}".strip()}
        elif kind == "Tool call":
            yield {"type": "tool_use", "name": rest, "input": dict(_ARGUMENT.findall(body))}
        elif body:
            yield {"type": "tool-result", "result": body}
    yield {"type": "text", "text": text[start:].strip()}


def records(lines: list[Json]) -> Iterator[tuple[str, Json]]:
    """Name each line by its place and its content, so that a turn that another replaces is kept as removed."""
    yield "", {"type": "transcript"}
    for place, line in enumerate(lines):
        # The next turn takes this line away, and the reply before it says as much.
        if line == {"type": "turn_ended", "status": "success"}:
            continue
        key = f"{place}/{crc32(msgspec.json.encode(line)):x}"
        content = jsonl.member(line, "message", "content")
        yield key, ({"role": line["role"], "content": content} if "role" in line else line) | {"id": key}
