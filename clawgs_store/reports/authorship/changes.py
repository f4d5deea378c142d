"""What a call did to each file, as hunks."""

import re
from typing import NamedTuple

from clawgs_store.utils.diffs import sections


class Hunk(NamedTuple):
    lines: list[str]  # Each is led by ' ', '-' or '+'.
    header: str = "@@"

    def side(self, sign: str) -> list[str]:
        """List the lines as they were before the edit, for '-', or after it, for '+'."""
        return [line[1:] for line in self.lines if line[0] in (sign, " ")]

    def start(self, sign: str) -> int | None:
        """Get the index in the file at which a side begins, if the header has line numbers."""
        numbers = re.match(r"@@ -(\d{1,9})(?:,(\d+))? \+(\d{1,9})(?:,(\d+))? @@", self.header)
        if not numbers:
            return None
        first, count = numbers.group(1, 2) if sign == "-" else numbers.group(3, 4)
        # A side with no lines is numbered by the line before it.
        return max(int(first) - (count != "0"), 0)


class Change(NamedTuple):
    path: str
    hunks: list[Hunk]
    is_whole_file: bool = False
    is_deleted: bool = False
    moved_from: str | None = None
    is_everywhere: bool = False  # It replaced its old text wherever that stood.
    lacks_final_newline: bool = False


def changes_in(text: str) -> list[Change]:
    """Read the text of an edit."""
    changes = []
    for section in sections(text):
        hunks = [Hunk([])]
        for line in section.lines:
            if line[0] == "@":
                hunks.append(Hunk([], line))
            else:
                hunks[-1].lines.append(line)
        path, source = (section.moved_to, section.path) if section.moved_to else (section.path, None)
        hunks = [hunk for hunk in hunks if hunk.lines]
        marks = section.is_everywhere, section.lacks_final_newline
        changes.append(Change(path, hunks, section.is_whole_file, section.is_deleted, source, *marks))
    return changes
