"""Writing the text of an edit, in the form that `utils/diffs.py` reads.

A call only quotes an old and a new text. Its result makes that a diff: the agent's own patch if it recorded one.
"""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any

from clawgs_store.utils.diffs import DELETED, EVERYWHERE, MOVED_TO, NO_FINAL_NEWLINE, SIGNS, WHOLE_FILE, sections

# Comparing takes time with the product of the two lengths. Beyond this, only a shared start and end are found.
MOST_LINE_PAIRS = 1_000_000

_PATCH_HEADER = re.compile(r"^\*\*\* (Update File|Add File|Delete File|Move to): ([^\r\n]*)", re.MULTILINE)
_HUNK_START = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")
_NO_DIFF_LINE = re.compile(r"\n(?![-+ ]|@@).*")
_REPLACEMENT = re.compile(r"((?:\n-.*)++)((?:\n\+.*)*+)")


def edit_text(path: str, changes: Iterable[tuple[Any, Any]], is_everywhere: bool = False) -> str:
    """Write an edit as its path, then each old text after `-` and each new text after `+`."""
    hunks = "\n@@".join(_signed("-", old) + _signed("+", new) for old, new in changes)
    return _path_line(path) + (f"\n{EVERYWHERE}" if is_everywhere else "") + hunks


def written_text(path: str, content: str) -> str:
    """Write an edit that gives a file's whole content."""
    ending = f"\n{NO_FINAL_NEWLINE}" if content and not content.endswith("\n") else ""
    return f"{_path_line(path)}\n{WHOLE_FILE}{_signed('+', content)}{ending}"


def deleted_text(path: str, content: Any = None) -> str:
    return f"{_path_line(path)}\n{DELETED}{_signed('-', content)}"


def diff_text(path: str, diff: str, moved_to: str | None = None) -> str:
    """Write an edit that is given as a unified diff of one file."""
    return _path_line(path) + (f"\n{MOVED_TO}{moved_to}" if moved_to else "") + _hunks(diff)


def patched_paths(patch: str) -> list[str]:
    return [path.strip() for _, path in _PATCH_HEADER.findall(patch)]


def patch_text(patch: str) -> str:
    """Write an edit that is given in the format that opens with `*** Begin Patch`."""
    _, *parts = _PATCH_HEADER.split(patch.partition("\n*** End Patch")[0])
    lines = []
    for verb, path, body in zip(parts[::3], map(str.strip, parts[1::3]), parts[2::3], strict=True):
        lines.append(MOVED_TO + path if verb == "Move to" else _path_line(path))
        lines += {"Add File": [WHOLE_FILE], "Delete File": [DELETED]}.get(verb, [])
        for line in body.rstrip("\n").split("\n")[1:]:
            if not line.startswith("*** "):
                lines.append(line if line.startswith(SIGNS) else f" {line}")
    return "\n".join(lines)


def finished_text(quoted: str, diff: str) -> str:
    """Turn the text of a call into what it changed, given the unified diff that the agent recorded, if any."""
    path, _, rest = quoted.partition("\n")
    if not diff.startswith("@@ ") and "\n@@ " not in diff:
        return _REPLACEMENT.sub(_compared, quoted)
    if not rest.startswith(WHOLE_FILE):
        return path + _hunks(diff)
    [written] = sections(quoted)
    ending = [NO_FINAL_NEWLINE] if written.lacks_final_newline else []
    return "\n".join([path, WHOLE_FILE, *_laid_over(written.added, _hunks(diff).split("\n")[1:]), *ending])


def _path_line(path: str) -> str:
    return ("./" if not path or path.startswith(SIGNS) else "") + path.replace("\n", " ")


def _signed(sign: str, text: Any) -> str:
    if not text or not isinstance(text, str):
        return ""
    return f"\n{sign}" + text.removesuffix("\n").replace("\n", f"\n{sign}")


def _hunks(diff: str) -> str:
    """Return a diff without its header and its notes, with a newline before each line."""
    lines = f"\n{diff}"
    return _NO_DIFF_LINE.sub("", lines[max(0, lines.find("\n@@")) :])


def _laid_over(content: list[str], hunk_lines: list[str]) -> Iterator[str]:
    """Give every line of a file's new content, with a patch's signs and the lines that it removed."""
    done = 0
    for line in hunk_lines:
        if line[0] == "-":
            yield line
            continue
        sign, end = line[0], done + 1
        if sign == "@":
            hunk = _HUNK_START.match(line)
            # A hunk with no new lines is numbered by the line before it.
            sign, end = " ", max(done, int(hunk[1]) - (hunk[2] != "0")) if hunk else done
        yield from (sign + text for text in content[done:end])
        done = end
    yield from (f" {text}" for text in content[done:])


def _compared(replacement: re.Match[str]) -> str:
    """Make context of the lines that an old and a new text share."""
    old, new = replacement[1].split("\n-")[1:], replacement[2].split("\n+")[1:]
    start = _shared_lines(old, new)
    end = _shared_lines(old[start:][::-1], new[start:][::-1])
    old_middle, new_middle = old[start : len(old) - end], new[start : len(new) - end]
    runs = [(" ", old[:start])]
    if len(old_middle) * len(new_middle) > MOST_LINE_PAIRS:
        runs += [("-", old_middle), ("+", new_middle)]
    else:
        for step, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_middle, new_middle).get_opcodes():
            before, after = old_middle[old_start:old_end], new_middle[new_start:new_end]
            runs += [(" ", before)] if step == "equal" else [("-", before), ("+", after)]
    runs.append((" ", old[len(old) - end :]))
    return "".join(f"\n{sign}{line}" for sign, lines in runs for line in lines)


def _shared_lines(old: list[str], new: list[str]) -> int:
    differences = (index for index, (before, after) in enumerate(zip(old, new, strict=False)) if before != after)
    return next(differences, min(len(old), len(new)))
