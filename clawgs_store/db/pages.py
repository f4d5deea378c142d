"""Reading rows straight from the pages of a damaged database, as SQLite's "Database File Format" describes them.

SQL cannot do this: SQLite refuses a file that is cut short or has no header, and never reaches a page whose parent is
lost. Its own `.recover` is only in its shell.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from clawgs_store.db.migrations import PAGE_SIZE

MAGIC = b"SQLite format 3\0"
INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13
INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
CONSTANTS = {0: None, 8: 0, 9: 1}
WAL_HEADER_SIZE, FRAME_HEADER_SIZE = 32, 24
_MALFORMED = (ValueError, IndexError, struct.error)


class Record(NamedTuple):
    rowid: int | None  # None in an index, or in a table WITHOUT ROWID.
    values: list[Any]


class Pages:
    """A database file, with the commits in its write-ahead log laid over it. `faults` counts what could not be read."""

    def __init__(self, descriptor: int, log: bytes) -> None:
        self.faults = 0
        self._descriptor = descriptor
        self._logged = _committed_pages(log)
        self.count = max([os.fstat(descriptor).st_size // PAGE_SIZE, *self._logged])
        first = self._page(1)
        self.header = first[:100] if first.startswith(MAGIC) else None

    def tree(self, root: int) -> list[int]:
        """Return the pages of a table or index that can be reached from its root."""
        found: dict[int, None] = {}
        pending = [root]
        while pending:
            number = pending.pop()
            try:
                if number in found:
                    raise ValueError("a page is its own ancestor")
                page, kind, cells = self._open(number)
                found[number] = None
                if kind in (INDEX_INTERIOR, TABLE_INTERIOR):
                    rightmost = (100 if number == 1 else 0) + 8
                    pending += [int.from_bytes(page[start : start + 4]) for start in [rightmost, *reversed(cells)]]
            except _MALFORMED:
                self.faults += 1
        return list(found)

    def unreached(self, reached: set[int]) -> list[int]:
        """Return the pages with rows that are neither among these nor free: those whose parent was lost."""
        known, trunk = set(reached), int.from_bytes((self.header or b"")[32:36])
        while trunk and trunk not in known:
            page = self._page(trunk)
            leaves = page[8 : 8 + 4 * int.from_bytes(page[4:8])]
            known |= {trunk, *(int.from_bytes(leaves[start : start + 4]) for start in range(0, len(leaves), 4))}
            trunk = int.from_bytes(page[:4])
        kinds = (bytes([INDEX_INTERIOR]), bytes([INDEX_LEAF]), bytes([TABLE_LEAF]))
        return [n for n in range(1, self.count + 1) if n not in known and self._page(n).startswith(kinds)]

    def records(self, numbers: list[int]) -> Iterator[Record]:
        """Yield each record on these pages that can be decoded."""
        for number in numbers:
            with suppress(*_MALFORMED):
                page, kind, cells = self._open(number)
                for start in cells if kind != TABLE_INTERIOR else ():
                    try:
                        yield self._record(page, kind, start)
                    except _MALFORMED:
                        self.faults += 1

    def _page(self, number: int) -> bytes:
        """A page that is past the end, or that the disk cannot give, is empty."""
        with suppress(OSError, OverflowError):
            return self._logged.get(number) or os.pread(self._descriptor, PAGE_SIZE, (number - 1) * PAGE_SIZE)
        return b""

    def _open(self, number: int) -> tuple[bytes, int, tuple[int, ...]]:
        """Return a b-tree page, its kind, and where each of its cells starts."""
        page, start = self._page(number), 100 if number == 1 else 0
        kind, _, count = struct.unpack_from(">BHH", page, start)
        if len(page) != PAGE_SIZE or kind not in (INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF):
            raise ValueError("not a b-tree page")
        return page, kind, struct.unpack_from(f">{count}H", page, start + (8 if kind >= INDEX_LEAF else 12))

    def _record(self, page: bytes, kind: int, start: int) -> Record:
        size, start = _varint(page, start + 4 if kind == INDEX_INTERIOR else start)
        rowid, start = _varint(page, start) if kind == TABLE_LEAF else (None, start)
        local = _bytes_on_page(size, kind)
        payload = bytearray(page[start : start + local])
        following, seen = int.from_bytes(page[start + local : start + local + 4]), set()
        while len(payload) < size:
            overflow = self._page(following)
            if not overflow or following in seen:
                raise ValueError("the overflow pages end too soon")
            seen.add(following)
            following = int.from_bytes(overflow[:4])
            payload += overflow[4 : 4 + size - len(payload)]
        return Record(rowid, _decode(bytes(payload)))


def _bytes_on_page(size: int, kind: int) -> int:
    """Return how much of a record is on its own page. The rest is in a chain of overflow pages."""
    most = PAGE_SIZE - 35 if kind == TABLE_LEAF else (PAGE_SIZE - 12) * 64 // 255 - 23
    if size <= most:
        return size
    least = (PAGE_SIZE - 12) * 32 // 255 - 23
    spare = least + (size - least) % (PAGE_SIZE - 4)
    return spare if spare <= most else least


def _decode(payload: bytes) -> list[Any]:
    values: list[Any] = []
    header_end, at = _varint(payload, 0)
    start = header_end
    while at < header_end:
        code, at = _varint(payload, at)
        size = (code - 12) // 2 if code >= 12 else 8 if code == 7 else INTEGER_SIZES.get(code, 0)
        data, start = payload[start : start + size], start + size
        if code in CONSTANTS:
            values.append(CONSTANTS[code])
        elif code in INTEGER_SIZES:
            values.append(int.from_bytes(data, signed=True))
        elif code >= 12:
            values.append(data.decode() if code % 2 else data)
        else:
            values.append(struct.unpack(">d", data)[0])
    if start != len(payload):
        raise ValueError("the values do not fill the record")
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the signed number at a position, and the position after it."""
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    return int.from_bytes((value << 8 | data[at + 8]).to_bytes(8), signed=True), at + 9


def _committed_pages(log: bytes) -> dict[int, bytes]:
    committed: dict[int, bytes] = {}
    pending = {}
    frame_size = FRAME_HEADER_SIZE + PAGE_SIZE
    for start in range(WAL_HEADER_SIZE, len(log) - frame_size + 1, frame_size):
        number, ends_commit, salt = struct.unpack_from(">II8s", log, start)
        if salt != log[16:24]:  # What follows is left from before the log started over.
            break
        pending[number] = log[start + FRAME_HEADER_SIZE : start + frame_size]
        if ends_commit:
            committed |= pending
            pending = {}
    return committed
