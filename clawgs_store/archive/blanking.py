"""Keeping what is forgotten out of the files that many sessions share, such as an agent's list of prompts.

A line that has a forgotten session's id or folder as a value is archived as spaces. Readers skip it, and every other
line keeps its offset, so the file is still followed from where it was.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from clawgs_store.archive import chunks as archive
from clawgs_store.archive import forgotten
from clawgs_store.archive.cursors import File
from clawgs_store.db.connection import Store
from clawgs_store.utils import jsonl
from clawgs_store.utils.streams import stream_of

# A pattern and not a parser, so that a damaged line is caught too.
_VALUE = re.compile(rb'":\s*"([^"\n]{1,1024})(?=")')


def without_forgotten(db: Store, file: File, stream: BinaryIO, is_growing: bool = False) -> BinaryIO:
    """The rest of a shared file. If it `is_growing`, a half-written line waits, since its id may be yet to come."""
    if file.format != "lines":
        return stream
    digests = {row[0] for row in db.execute("SELECT digest FROM forgotten WHERE kind != 'file'")}
    return stream_of(_blanked(stream, digests, is_growing))


def is_same_but_for_blanks(one: bytes, other: bytes) -> bool:
    return one == other or (
        len(one) == len(other)
        and all(
            a == b or (len(a) == len(b) and not (a.strip(b" ") and b.strip(b" ")))
            for a, b in zip(one.split(b"\n"), other.split(b"\n"), strict=False)
        )
    )


def _blanked(stream: BinaryIO, digests: set[bytes], is_growing: bool) -> Iterator[bytes]:
    while lines := stream.readlines(archive.CHUNK_SIZE):
        if is_growing and not lines[-1].endswith(b"\n") and not _is_json(lines[-1]):
            yield _blank_lines(lines[:-1], digests)
            return
        yield _blank_lines(lines, digests)


def _blank_lines(lines: list[bytes], digests: set[bytes]) -> bytes:
    return b"".join(re.sub(b".", b" ", line) if _is_forgotten(line, digests) else line for line in lines)


def _is_forgotten(line: bytes, digests: set[bytes]) -> bool:
    return not digests.isdisjoint(map(forgotten.digest, [line_name(line), *map(_text, _VALUE.findall(line))]))


def line_name(line: bytes) -> str:
    """A line that names no session is forgotten by its own hash."""
    return f"line {line.strip().decode('latin-1')}"


def _text(value: bytes) -> str:
    if b"\\" in value:
        with suppress(jsonl.Malformed):
            return str(jsonl.load(b'"%b"' % value))
    return value.decode(errors="replace")


def _is_json(line: bytes) -> bool:
    try:
        jsonl.load(line)
    except jsonl.Malformed:
        return False
    return True
