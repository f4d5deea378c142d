"""A look at the start of a transcript, to tell whose it is."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from clawgs_store.utils import jsonl
from clawgs_store.utils.streams import stream_of

LONGEST_LINE = 32 << 20
LONGEST_DOCUMENT = 128 << 20
# Four packed bytes can hold 128 kB, so this much unpacks to 16 MB at most.
PACKED_READ_SIZE = 512


def unpacked(file: BinaryIO, path: str) -> BinaryIO:
    """Return the file's bytes, decompressed as they are read if it is a `.zst`. A damaged one raises `OSError`."""
    return stream_of(_unpack(file)) if path.endswith(".zst") else file


def _unpack(file: BinaryIO) -> Iterator[bytes]:
    """Decompress frame by frame, since the library's own reader takes a file that is cut short for a whole one."""
    import zstandard

    unpacker, frame, rest = zstandard.ZstdDecompressor(), None, b""
    try:
        while data := rest or file.read(PACKED_READ_SIZE):
            frame = frame or unpacker.decompressobj()
            yield frame.decompress(data)
            frame, rest = (None, frame.unused_data) if frame.eof else (frame, b"")
    except zstandard.ZstdError as error:
        raise OSError(f"not a sound zstd file ({error})") from error
    if frame:
        raise OSError("the zstd file is cut short; copy it again, or put what `zstd -dc` gives of it in its place")


def first_values(path: str, lines: int) -> Iterator[Any]:
    """Yield the JSON values among the first `lines` lines, or the one that a `.json` file holds."""
    with open(path, "rb") as file:
        if path.endswith(".json"):
            with suppress(jsonl.Malformed):
                yield jsonl.load(file.read(LONGEST_DOCUMENT))
                return
            file.seek(0)
        stream = unpacked(file, path)
        for _ in range(lines):
            if not (line := stream.readline(LONGEST_LINE)):
                return
            with suppress(jsonl.Malformed):
                yield jsonl.load(line)


def first_records(path: str, lines: int = 40) -> Iterator[dict[str, Any]]:
    return (value for value in first_values(path, lines) if isinstance(value, dict))
