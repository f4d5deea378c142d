"""Keeping what is forgotten out of the files that many sessions share, such as an agent's list of prompts.

A line of a forgotten session or project is archived as spaces. Readers skip it, and every other line keeps its offset,
so the file is still followed from where it was.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from clawgs_store.archive import chunks, forgotten
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.db.connection import Store
from clawgs_store.ingest.parser import Parser
from clawgs_store.ingest.writer import Batch
from clawgs_store.utils import jsonl
from clawgs_store.utils.streams import stream_of

# A pattern and not a parser, so that a damaged line is caught too.
_VALUE = re.compile(rb'":\s*"([^"\n]{1,1024})(?=")')


def without_forgotten(db: Store, file: File, stream: BinaryIO, is_growing: bool = False) -> BinaryIO:
    """Return the rest of a shared file. If it `is_growing`, a half-written line waits: its id may be yet to come."""
    return stream_of(_blanked(db, file, stream, is_growing))


def line_name(line: bytes) -> str:
    """Return the name by which a line that names no session is forgotten."""
    return f"line {line.strip().decode('latin-1')}"


def _blanked(db: Store, file: File, stream: BinaryIO, is_growing: bool) -> Iterator[bytes]:
    digests = {row[0] for row in db.execute("SELECT digest FROM forgotten WHERE kind != 'file'")}

    def is_forgotten(line: bytes) -> bool:
        if forgotten.digest(line_name(line)) in digests:
            return True
        values = (forgotten.digest(_text(value)) for value in _VALUE.findall(line))
        return not digests.isdisjoint(values) and not _is_of_another_session(db, file, line)

    while lines := stream.readlines(chunks.CHUNK_SIZE):
        is_half_written = is_growing and not lines[-1].endswith(b"\n") and not jsonl.is_json(lines[-1])
        whole = lines[:-1] if is_half_written else lines
        yield b"".join(re.sub(b".", b" ", line) if is_forgotten(line) else line for line in whole)
        if is_half_written:
            return


def _is_of_another_session(db: Store, file: File, line: bytes) -> bool:
    """Tell whether a line only happens to hold a forgotten name, or is later work in a forgotten project."""
    batch = Batch(file, 0, Cursor())
    Parser(file, batch.cursor).parse(batch, line, is_last=True)
    stated = [rows.about for rows in batch.rows.values()]
    return (
        bool(stated)
        and jsonl.is_json(line)
        and not any(forgotten.when(db, about.session_id) for about in stated)
        and not any(forgotten.has_folder(db, [about.cwd], about.last_activity_at or "0") for about in stated)
    )


def _text(value: bytes) -> str:
    if b"\\" in value:
        with suppress(jsonl.Malformed):
            return str(jsonl.load(b'"%b"' % value))
    return value.decode(errors="replace")
