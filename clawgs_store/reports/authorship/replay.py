"""Applying an edit to a file's lines again."""

from itertools import compress, count, repeat
from operator import eq

from clawgs_store.reports.authorship.changes import Change, Hunk


class Draft:
    """A file's lines, as `str.split` gives them, and what went wrong as edits were applied."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = list(lines)
        self.problem: str | None = None
        self._after = 0

    def apply(self, change: Change) -> None:
        for hunk in change.hunks:
            if change.is_everywhere:
                self._replace_text(hunk, is_everywhere=True)
            elif (start := hunk.start("+")) is not None:
                self._apply_at(hunk, start)
            else:
                self._apply_anywhere(hunk)

    def _apply_at(self, hunk: Hunk, place: int) -> None:
        old = hunk.side("-")
        if _loose(self.lines[place : place + len(old)]) == _loose(old):
            self._splice(hunk, place)
        else:
            self._apply_anywhere(hunk)
            self.problem = self.problem or "was made at other line numbers than it now fits"

    def _apply_anywhere(self, hunk: Hunk) -> None:
        old = hunk.side("-")
        if not old:
            if any(self.lines):
                self.problem = "does not say where its lines went, so they were put at the end"
            self._splice(hunk, len(self.lines) - (self.lines[-1:] == [""]))
            return
        places = _places(self.lines, old)
        if not places and "\n".join(old) in "\n".join(self.lines):
            self._replace_text(hunk, is_everywhere=False)
            return
        places = places or _places(_loose(self.lines), _loose(old))
        if not places:
            self.problem = "does not fit the text before it, and was left out"
            return
        # A patch's hunks come in order, and may name a line above them.
        is_named = len(places) > 1 and hunk.header[2:].strip()
        above = _places(_loose(self.lines), _loose([hunk.header[2:]])) if is_named else []
        start = next((place for place in above if place >= self._after), self._after)
        later = [place for place in places if place >= start] or places
        if len(later) > 1:
            self.problem = "fits in several places, and was applied to the first"
        elif not hunk.side("+"):
            self.problem = "does not say whether it left an empty line"
        self._splice(hunk, later[0])

    def _splice(self, hunk: Hunk, place: int) -> None:
        """Apply a hunk at a line. The file's own context is kept, since a patch may respell white space."""
        new, end = [], place
        for line in hunk.lines:
            if line[0] != "-":
                new.append(line[1:] if line[0] == "+" else self.lines[end])
            end += line[0] != "+"
        self.lines[place:end] = new
        self._after = place + len(new)

    def _replace_text(self, hunk: Hunk, is_everywhere: bool) -> None:
        """Apply a hunk whose first and last lines may be parts of lines."""
        text, old, new = "\n".join(self.lines), "\n".join(hunk.side("-")), "\n".join(hunk.side("+"))
        if not old or old not in text:
            self.problem = "does not fit the text before it, and was left out"
            return
        if text.count(old) > 1 and not is_everywhere:
            self.problem = "fits in several places, and was applied to the first"
        self.lines = text.replace(old, new, -1 if is_everywhere else 1).split("\n")


def _places(lines: list[str], wanted: list[str]) -> list[int]:
    # The longest line is the rarest, so few places have to be compared.
    longest = max(wanted, key=len)
    starts = compress(count(-wanted.index(longest)), map(eq, repeat(longest), lines))
    return [place for place in starts if place >= 0 and lines[place : place + len(wanted)] == wanted]


def _loose(lines: list[str]) -> list[str]:
    return "\n".join(lines).replace(" ", "").replace("\t", "").replace("\r", "").split("\n") if lines else []
