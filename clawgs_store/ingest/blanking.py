"""Keeping what is forgotten out of the files that stay, such as an agent's list of prompts or a subagent's parent.

It is archived as spaces. Readers skip those, and every other line keeps its offset, so the file is still followed from
where it was.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import msgspec

from clawgs_store.agents import AGENTS
from clawgs_store.archive import chunks, forgotten
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.db.connection import Store
from clawgs_store.ingest.parser import Parser
from clawgs_store.ingest.writer import Batch
from clawgs_store.utils import jsonl
from clawgs_store.utils.streams import stream_of

# A pattern and not a parser, so that a damaged line is caught too.
_VALUE = re.compile(rb'":\s*"([^"\n]{1,1024})(?=")')


def may_hold_forgotten(db: Store, file: File) -> bool:
    """Tell whether a file has to be read through `without_forgotten`."""
    if file.format not in ("lines", "document") or forgotten.is_empty(db):
        return False
    if file.format == "document":  # One inside a folder describes that folder alone, and is left out whole.
        return not file.session_id and "/" not in file.name
    return not file.session_id or (_may_nest(file) and forgotten.has_subagent_of(db, file.session_id))


def missed_a_subagent(db: Store, batch: Batch) -> bool:
    """Tell whether a batch holds a forgotten subagent, though its file was not known to, as a renamed copy is not."""
    if batch.file.format != "lines" or not batch.file.session_id or not _may_nest(batch.file):
        return False
    return any(forgotten.when(db, named) for named in batch.rows) and not may_hold_forgotten(db, batch.file)


def _may_nest(file: File) -> bool:
    return file.agent in AGENTS and AGENTS[file.agent].may_nest_subagents


def without_forgotten(
    db: Store, file: File, stream: BinaryIO, is_growing: bool = False, reader_state: bytes | None = None
) -> BinaryIO:
    """Return the rest of a file. If it `is_growing`, a half-written line waits: its id may be yet to come."""
    if file.session_id:
        blank = partial(_without_subagents, db, Parser(file, Cursor(reader_state=reader_state)))
    else:
        digests = {row[0] for row in db.execute("SELECT digest FROM forgotten WHERE kind != 'file'")}
        blank = partial(_unless_forgotten, db, file, digests)
    return stream_of(_each_line(blank, stream, is_growing))


def line_name(line: bytes) -> str:
    """Return the name by which a line that names no session is forgotten."""
    return f"line {line.strip().decode('latin-1')}"


def _each_line(blank: Callable[[bytes], bytes], stream: BinaryIO, is_growing: bool) -> Iterator[bytes]:
    while lines := stream.readlines(chunks.CHUNK_SIZE):
        is_half_written = is_growing and not lines[-1].endswith(b"\n") and not jsonl.is_json(lines[-1])
        yield b"".join(map(blank, lines[:-1] if is_half_written else lines))
        if is_half_written:
            return


def _unless_forgotten(db: Store, file: File, digests: set[bytes], line: bytes) -> bytes:
    if file.format == "document":
        is_forgotten = forgotten.has_hints(db, _read(Parser(file, Cursor()), line).cwd_hints)
    else:
        values = (forgotten.digest(_text(value)) for value in _VALUE.findall(line))
        is_forgotten = forgotten.digest(line_name(line)) in digests or (
            not digests.isdisjoint(values) and not _is_of_another_session(db, file, line)
        )
    return re.sub(b".", b" ", line) if is_forgotten else line


def _without_subagents(db: Store, parser: Parser, line: bytes) -> bytes:
    """Blank the objects in a forgotten subagent's line. Its ids stay, since the parent's next record may name them."""
    if not any(forgotten.when(db, session_id) for session_id in _read(parser, line).rows):
        return line
    try:
        members = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    except ValueError:
        return re.sub(b".", b" ", line)
    for member in sorted(map(bytes, members.values()), key=len, reverse=True):
        if member.startswith(b"{"):
            line = line.replace(member, b"{".ljust(len(member) - 1) + b"}")
    return line


def _read(parser: Parser, line: bytes) -> Batch:
    batch = Batch(parser.file, 0, parser.cursor)
    parser.parse(batch, line, is_last=True)
    return batch


def _is_of_another_session(db: Store, file: File, line: bytes) -> bool:
    """Tell whether a line only happens to hold a forgotten name, or is later work in a forgotten project."""
    stated = [rows.about for rows in _read(Parser(file, Cursor()), line).rows.values()]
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
