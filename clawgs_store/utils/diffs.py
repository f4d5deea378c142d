"""Reading the text of an edit, which has one form for every agent.

Each file has a section that opens with its path. Every other line starts with `-`, `+`, a space or `@@`.
"""

from dataclasses import dataclass, field

SIGNS = ("-", "+", " ", "@@")
# After this line, the context and the added lines are the file's whole new content.
WHOLE_FILE = "@@ whole file"
NO_FINAL_NEWLINE = "@@ no final newline"
# The replacement was made wherever its old text stood, and the agent did not record where that was.
EVERYWHERE = "@@ everywhere"
DELETED = "@@ deleted"
MOVED_TO = "@@ moved to "


@dataclass
class Section:
    """What an edit did to one file."""

    path: str
    lines: list[str] = field(default_factory=list)  # With their signs, and with the `@@` lines between hunks.
    is_whole_file: bool = False
    lacks_final_newline: bool = False  # Known only of a whole file.
    is_everywhere: bool = False
    is_deleted: bool = False
    moved_to: str | None = None

    @property
    def added(self) -> list[str]:
        return [line[1:] for line in self.lines if line.startswith("+")]

    @property
    def removed(self) -> list[str]:
        return [line[1:] for line in self.lines if line.startswith("-")]


def sections(text: str) -> list[Section]:
    """Split the text of an edit by file."""
    found: list[Section] = []
    for line in filter(None, text.split("\n")):
        if found and line[0] in "+- ":
            found[-1].lines.append(line)
        elif not found or not line.startswith("@@"):
            found.append(Section(line))
        elif line == WHOLE_FILE:
            found[-1].is_whole_file = True
        elif line == NO_FINAL_NEWLINE:
            found[-1].lacks_final_newline = True
        elif line == EVERYWHERE:
            found[-1].is_everywhere = True
        elif line == DELETED:
            found[-1].is_deleted = True
        elif line.startswith(MOVED_TO):
            found[-1].moved_to = line.removeprefix(MOVED_TO)
        else:
            found[-1].lines.append(line)
    return found
