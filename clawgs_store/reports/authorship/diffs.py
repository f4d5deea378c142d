"""An edit's stored text as the hunks that it applied to each file."""

import re
from typing import NamedTuple

_PATCH_FILE = re.compile(r"\*\*\* (Update File|Add File|Delete File|Move to): (.*)")


class Hunk(NamedTuple):
    lines: list[str]  # Each is led by ' ', '-' or '+'.
    header: str = ""

    def side(self, sign: str) -> list[str]:
        """List the lines as they were before the edit, for '-', or after it, for '+'."""
        return [line[1:] for line in self.lines if line[0] in (sign, " ")]


class Change(NamedTuple):
    path: str  # As the agent spelled it.
    hunks: list[Hunk]


def changes_in(text: str) -> list[Change]:
    """Read the text of an edit."""
    changes: list[Change] = []
    for line in text.split("\n"):
        if changes and line[:1] in ("+", "-", " ", ""):
            hunks = changes[-1].hunks
            if not hunks:
                hunks.append(Hunk([]))
            hunks[-1].lines.append(line or " ")
        elif changes and line.startswith("@@"):
            changes[-1].hunks.append(Hunk([], line))
        elif named := _PATCH_FILE.match(line):
            changes.append(Change(named[2].strip(), []))
        elif not line.startswith(("*** ", "\\ ")):
            changes.append(Change(line, []))
    return changes
