"""Bytes to facts: cutting a file into records for its reader, wherever the reads happen to end."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import msgspec

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import SourceFile
from clawgs_store.agents.wording import trim
from clawgs_store.archive import logs
from clawgs_store.archive.cursors import Cursor, File
from clawgs_store.ingest.rows import rows_of
from clawgs_store.ingest.writer import Batch
from clawgs_store.utils import jsonl

# The longest lines that people report are 18 MB.
MAX_RECORD = 128 << 20
# Further damaged lines of a file are counted, but their places are not kept.
MAX_DAMAGE_NOTES = 1000
_REFUSED = (ValueError, RecursionError)


@cache
def _decoder(record_type: Any) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(record_type).decode


class Parser:
    """Reads on from a cursor. `unended` is the bytes from the cursor's `line_start` to its `size`."""

    def __init__(self, file: File, cursor: Cursor, unended: bytes = b"", snapshot_only: bool = False) -> None:
        self.file, self.cursor, self.snapshot_only = file, cursor, snapshot_only
        self.unended = [unended]
        self.damage: list[tuple[int, str]] = []
        self.agent = AGENTS[file.agent]
        source = SourceFile(file.name, file.session_id, file.role, "document" if file.format == "json" else file.format)
        self.reader = self.agent.reader(source)(source, cursor.reader_state)
        self.decode = _decoder(cast(Any, self.reader.record_type))

    def parse(self, batch: Batch, data: bytes, is_last: bool) -> None:
        """Read the next bytes into a batch, and move the cursor past them. A log's lines must all come at once."""
        if self.file.format in logs.FORMATS:
            batch.removed = self._read_log(data)
        else:
            self._feed(data)
            if is_last:
                self._read_tail()
        stated, batch.unknown, self.cursor.reader_state = self.reader.take()
        batch.rows = {session: rows_of(facts, self.snapshot_only) for session, facts in stated.items()}
        batch.damage, self.damage = self.damage, []
        batch.cwd_hints, self.reader.folders = self.reader.folders, {}

    def _read_log(self, data: bytes) -> list[int]:
        """Read the latest value of each record, and return the positions of those that were removed."""
        records = logs.replay(data, self.cursor.size).values()
        for record in records:
            self._read_lines([record.data], record.position)
        self.cursor.size = self.cursor.line_start = self.cursor.size + len(data)
        return [record.position for record in records if record.is_removed]

    def _read_document(self, data: bytes) -> str | None:
        """Read a document that is kept whole. Return 'record', 'malformed', or None if it is blank."""
        try:
            records = logs.encode(self.agent.records(self.agent.load(data)))
        except jsonl.Malformed:
            return "malformed" if data.strip() else None
        for position, record in enumerate(records.values()):
            self._repair(record, position, is_ended=False)
        return "record"

    def _feed(self, data: bytes) -> None:
        cursor = self.cursor
        # Unlike `splitlines`, this cuts at LF alone, and it is several times faster than `split`.
        lines = io.BytesIO(data).readlines() if self.file.format == "lines" else []
        rest = data if not lines else b"" if data.endswith(b"\n") else lines.pop()
        if lines:
            self._end_line(lines[0])
            self._read_lines(lines[1:], cursor.size + len(lines[0]))
            cursor.line_start, cursor.tail = cursor.size + len(data) - len(rest), None
        cursor.size += len(data)
        if cursor.size - cursor.line_start > MAX_RECORD:
            self.unended.clear()
        else:
            self.unended.append(rest)

    def _end_line(self, last_piece: bytes) -> None:
        cursor = self.cursor
        pieces, self.unended = [*self.unended, last_piece], []
        if cursor.size + len(last_piece) - cursor.line_start > MAX_RECORD:
            cursor.malformed += 1
            self._note_too_long()
        else:
            line = b"".join(pieces)
            pieces.clear()
            self._read_lines([line], cursor.line_start)

    def _read_lines(self, lines: list[bytes], position: int) -> None:
        decode, apply, cursor = self.decode, self._apply, self.cursor
        for line in lines:
            try:
                record = decode(line)
            except _REFUSED:
                kind = self._repair(line, position, is_ended=True)
                cursor.records += kind == "record"
                cursor.malformed += kind == "malformed"
            else:
                cursor.records += 1
                apply(record, position)
            position += len(line)

    def _read_tail(self) -> None:
        """Read the whole records at the start of an unended line. Whatever follows, they will still be records."""
        cursor = self.cursor
        if cursor.size - cursor.line_start > MAX_RECORD:
            cursor.tail = "malformed"
            self._note_too_long()
        elif self.file.format == "text":
            self.reader.feed(b"".join(self.unended).decode("utf-8-sig", "replace"), 0)
        elif self.file.format == "json":
            cursor.tail = self._read_document(b"".join(self.unended))
        else:
            self.unended = [b"".join(self.unended)]
            cursor.tail = self._repair(self.unended[0], cursor.line_start, is_ended=False)

    def _repair(self, line: bytes, position: int, is_ended: bool) -> str | None:
        """Apply what a line holds, the slow way. Return 'record', 'malformed', or None if it is blank."""
        if not line.strip():
            return None
        try:
            value = jsonl.load(line)
        except jsonl.Malformed as error:
            if not trim(line.decode("utf-8-sig", "replace")):
                return None
            salvaged = list(jsonl.salvage(line, self.agent.recognizes if is_ended else None))
            for offset, record in salvaged:
                with suppress(jsonl.Malformed):
                    self._apply_value(jsonl.load(record), position + offset)
            if is_ended:
                saved = f"; saved {len(salvaged)} whole records" if salvaged else ""
                self._note_damage(line, position, f"{error}{saved}")
            return "malformed"
        if isinstance(value, dict):
            self._apply_value(value, position)
        if isinstance(value, list) and not position:
            self._note_damage(line, position, "not a record")
        elif is_ended and not line.isascii() and line.decode(errors="ignore").encode() != line:
            self._note_damage(line, position, "not UTF-8; the bad bytes show as U+FFFD, and are kept in the archive")
        return "record"

    def _note_damage(self, line: bytes, position: int, reason: str) -> None:
        if max(self.cursor.malformed, len(self.damage)) < MAX_DAMAGE_NOTES:
            self.damage.append((position, (not position and jsonl.wrong_format(line[:100])) or reason))

    def _apply_value(self, value: dict[str, Any], position: int) -> None:
        with suppress(RecursionError):
            self._apply(jsonl.coerce(value, self.reader.record_type), position)

    def _apply(self, record: Any, position: int) -> None:
        if position < self.cursor.applied_until:
            return
        self.cursor.applied_until = position + 1
        try:
            self.reader.feed(record, position)
        except Exception as error:  # One odd record must not cost the rest of the file.
            self._note_damage(b"", position, f"the reader failed on this record: {error!r}")

    def _note_too_long(self) -> None:
        self._note_damage(b"", self.cursor.line_start, f"a record over {MAX_RECORD >> 20} MB is archived but not read")
