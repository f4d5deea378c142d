"""How an agent's tool for reading shows a file, so that the file can be had back from its output."""

import re
from typing import NamedTuple


class Reading(NamedTuple):
    first_line: int
    lines: list[str]  # As `str.split` gives them, so a whole file with a final newline ends in an empty one.
    is_whole: bool
    may_be_cut: bool = False  # It looks whole, but the agent may have left something out without a sign that we know.


class ReadTool(NamedTuple):
    """The output of the calls whose kind is 'read'. The patterns are regular expressions."""

    # Found in an output that leaves out lines or a part of one, or that is no text file's.
    cut: str
    # What leads each of the file's lines, with the line's number as its group. Without it, the output is the file.
    numbering: str | None = None
    shows_final_newline: bool = True
    knows_every_cut: bool = True
    # An editing tool reads the file too. These keys lead to that text, in the record of the edit's result.
    before_edit: tuple[str, ...] = ()

    def reading(self, call: str, output: str) -> Reading | None:
        """Take a file's lines from an output, if their place is known. `call` is the text of the call."""
        # Any argument beside the path, such as a range, has a line of its own.
        is_whole = "\n" not in call and not re.search(self.cut, output, re.MULTILINE)
        first, lines = 1, output.split("\n")
        if self.numbering:
            numbered = re.findall(f"^{self.numbering}(.*)", output, re.MULTILINE)
            if not numbered:
                return None
            first = int(numbered[0][0])
            lines = [line for place, (number, line) in enumerate(numbered, first) if int(number) == place]
            is_whole = is_whole and first == 1 and len(lines) == len(numbered)
        elif not is_whole:
            return None
        ending = [""] if is_whole and not self.shows_final_newline else []
        return Reading(first, lines + ending, is_whole, not self.knows_every_cut)


# For a tool that has been seen to read only short files. It knows the usual words for a cut.
PLAIN_READ = ReadTool(cut=r"(?i)^\W*(?:showing lines|.*\btruncated\b)|\A\[.*#\w+\]$|\A1\. ", knows_every_cut=False)
