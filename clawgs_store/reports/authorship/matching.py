"""Finding where the lines of a hunk stand in a file, whatever a formatter has since done to them."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from clawgs_store.reports.authorship.changes import Change, Hunk

# What formatters add, drop and swap. Operators and braces are not among them, so `<` never passes for `<=`.
_LAYOUT = b" \t\r\f\v,;()'\"`\\"
# A run is looked up by this many of its first characters, which may span lines.
_ANCHOR = 20
# A start that the file has more often than this says nothing of where a run is.
_MOST_PLACES = 12


class Run(NamedTuple):
    """Consecutive lines that a hunk and a file share."""

    added: list[int]  # The indexes of the file's lines that the hunk added. The rest were its context.
    weight: float  # Its characters. A line that the file holds n times counts for 1/n of its own.
    is_whole: bool  # It is all of the hunk.


def bare(lines: list[str]) -> list[bytes]:
    """Strip lines of their layout."""
    return "\n".join(lines).encode(errors="replace").translate(None, _LAYOUT).split(b"\n") if lines else []


class Text:
    """The lines of a file, indexed for placing hunks."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.keys = bare(lines)
        uses = Counter(self.keys)
        self.weights = [len(key) / uses[key] for key in self.keys]
        self._weight_before = [0, *accumulate(self.weights)]
        self._joined = b"".join(self.keys)
        self._offsets = [0, *accumulate(map(len, self.keys))]
        starts: dict[bytes, list[int]] = {}
        for index, key in enumerate(self.keys):
            if key:
                for start in {key, self._joined[self._offsets[index] : self._offsets[index] + _ANCHOR]}:
                    starts.setdefault(start, []).append(index)
        self._starts = {start: places for start, places in starts.items() if len(places) <= _MOST_PLACES}

    def runs(self, change: Change, sign: str = "+") -> Iterator[Run]:
        """Place each stretch of a change where it matches most. With '-', it is the lines that the change removed."""
        previous = 0
        taken: set[tuple[int, int]] = set()
        for hunk in change.hunks:
            keys, is_added = _signed_keys(hunk, sign)
            joined, offsets = b"".join(keys), [0, *accumulate(map(len, keys))]
            previous = hunk.start(sign) or previous
            at = floor = 0
            while at < len(keys):
                anchor = joined[offsets[at] : offsets[at] + _ANCHOR]
                places = self._starts.get(anchor) or self._starts.get(keys[at], []) if keys[at] else []
                options = list(filter(None, (self._pairs(keys, at, place, floor) for place in places)))
                if not options:
                    at += 1
                    continue
                # Of equal places, the hunk's is one that no other hunk took, nearest its line number or the last run.
                options.sort(key=lambda pairs: (-len(pairs), pairs[0] in taken, abs(pairs[0][0] - previous)))
                equals = [pairs for pairs in options if len(pairs) == len(options[0])]
                for pairs in equals if change.is_everywhere else equals[:1]:
                    (first, start), (previous, end) = pairs[0], pairs[-1]
                    taken.add(pairs[0])
                    at = floor = end + 1
                    if added := list(dict.fromkeys(index for index, own in pairs if is_added[own])):
                        weight = self._weight_before[previous + 1] - self._weight_before[first]
                        yield Run(added, weight, offsets[at] - offsets[start] == len(joined))

    def holding(self, part: bytes) -> Iterator[int]:
        """Yield the index of each line that holds this bare text."""
        at = self._joined.find(part)
        while at >= 0:
            index = bisect_right(self._offsets, at) - 1
            if at + len(part) <= self._offsets[index + 1]:
                yield index
            at = self._joined.find(part, at + len(part))

    def _pairs(self, keys: list[bytes], at: int, place: int, floor: int) -> list[tuple[int, int]]:
        """Pair the file's lines with the hunk's, from `place` and `at`, for as long as they hold the same text.

        Lines may have been split or joined, but a run starts and ends where both sides break a line.
        """
        own = self.keys
        while at > floor and place and keys[at - 1] == own[place - 1]:
            at, place = at - 1, place - 1
        pairs: list[tuple[int, int]] = []
        agreed = 0
        mine = theirs = b""  # What is left of a line that the other side has split.
        while True:
            if not mine and not theirs:
                while at < len(keys) and place < len(own) and keys[at] == own[place]:
                    pairs.append((place, at))
                    at, place = at + 1, place + 1
                agreed = len(pairs)
            if not mine:
                if place == len(own):
                    break
                mine, place = own[place], place + 1
            if not theirs:
                if at == len(keys):
                    break
                theirs, at = keys[at], at + 1
            shared = min(len(mine), len(theirs))
            if mine[:shared] != theirs[:shared]:
                break
            if shared or not mine:
                pairs.append((place - 1, at - 1))
            mine, theirs = mine[shared:], theirs[shared:]
        return pairs[:agreed]


def _signed_keys(hunk: Hunk, sign: str) -> tuple[list[bytes], list[bool]]:
    """List the bare lines of one side of a hunk, and whether the hunk changed each."""
    # An edit that quotes a line in both its old and its new text has not written it.
    quoted = Counter(line[1:] for line in hunk.lines if line[0] not in (sign, " "))
    is_changed = []
    for line in hunk.lines:
        if line[0] == " ":
            is_changed.append(False)
        elif line[0] == sign:
            times_quoted = quoted.get(line[1:], 0)
            is_changed.append(not times_quoted)
            if times_quoted:
                quoted[line[1:]] -= 1
    return bare(hunk.side(sign)), is_changed
