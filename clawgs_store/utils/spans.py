"""Spans of time, each a start and an end in milliseconds since 1970."""

from collections.abc import Iterable

Span = tuple[int, int]

# A longer wait between two events is a break, and none of it counts as work.
LONGEST_PAUSE_MS = 10 * 60_000


def joined(spans: Iterable[Span], gap: int = 0) -> list[Span]:
    """Put the spans in order, and make one of those that overlap or are at most `gap` apart."""
    starts: list[int] = []
    ends: list[int] = []
    for start, end in sorted(spans):
        if not ends or start - ends[-1] > gap:
            starts.append(start)
            ends.append(end)
        elif end > ends[-1]:
            ends[-1] = end
    return list(zip(starts, ends, strict=True))


def length(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)


def seconds_covered(spans: Iterable[Span]) -> int:
    """Count the seconds that are in any of the spans, each once."""
    return length(joined(spans)) // 1000
