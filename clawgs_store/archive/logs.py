"""The log of a document, or of one session in a database: a line for each record that was added, changed or removed.

A line is the record's key as JSON, a tab, and the record as JSON. A removed record has nothing after the tab.
"""

import io
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

FORMATS = ("document", "database")


class Record(NamedTuple):
    position: int  # Where its key first appears in the log. It stays the same when the record changes.
    data: bytes
    is_removed: bool


def replay(log: bytes, start: int = 0) -> dict[bytes, Record]:
    """Return the latest value of each record by key, in the order in which the keys first appeared."""
    records: dict[bytes, Record] = {}
    for line in io.BytesIO(log):
        key, _, data = line[:-1].partition(b"\t")
        earlier = records.get(key, Record(start, b"", False))
        records[key] = Record(earlier.position, data or earlier.data, not data)
        start += len(line)
    return records


def encode(records: Iterable[tuple[str, Any]]) -> dict[bytes, bytes]:
    """Return an agent's records as a log holds them. A key that comes twice is made unique."""
    encoded: dict[bytes, bytes] = {}
    for name, record in records:
        key = msgspec.json.encode(name)
        if key in encoded:
            key = msgspec.json.encode(f"{name} {len(encoded)}")
        encoded[key] = msgspec.json.encode(record).replace(b"\n", b" ")
    return encoded


def changes(held: dict[bytes, Record], current: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """Return the records that a log lacks, with b'' for each that it has and the agent has removed."""
    live = {key: record.data for key, record in held.items() if not record.is_removed}
    removed = dict.fromkeys([key for key in live if key not in current], b"")
    return removed | {key: data for key, data in current.items() if live.get(key) != data}


def appended(log: bytes, recent: dict[bytes, bytes]) -> dict[bytes, bytes] | None:
    """Return what a log lacks of a header and the last few records, or None unless they only carry on from its end."""
    keys = list(recent)
    last_key = log[log.rfind(b"\n", 0, -1) + 1 :].partition(b"\t")[0]
    held = keys.index(last_key) + 1 if last_key in recent else 0
    for place, key in enumerate(keys):
        start = log.rfind(b"\n%b\t" % key) + 1
        is_logged = log.startswith(b"%b\t" % key, start)
        if is_logged != (place < held) or (is_logged and not log.startswith(recent[key] + b"\n", start + len(key) + 1)):
            return None
    return {key: recent[key] for key in keys[held:]} if held > 1 else None


def lines(records: dict[bytes, bytes]) -> bytes:
    return b"".join(b"%b\t%b\n" % item for item in records.items())
