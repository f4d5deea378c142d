"""The programs that a shell command runs, found with tree-sitter's grammar for Bash."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# Recovery from a syntax error can take time with the square of the length, so only this much of a command is parsed.
LONGEST_PARSED = 32_000
DEEPEST_SHELL = 3

# Assignments, programs that only start the real one, and its folder.
_PROGRAM_START = re.compile(
    r"""(?:(?:
        \w+=\S* | (?:/usr/bin/)?env(?:\ -u\ \S+|\ -i)* | time | command(?!\ -[vV]) | exec | nice | sudo | corepack
        | timeout(?:\ -[ks]\ \S+|\ -\S+)*\ \S+
        | (?:(?:uv|poetry|pipenv|pdm|hatch)\ run | uvx)
            (?:\ (?:--(?:with|extra|group|python|project|directory|package|from)|-p)\ \S+ | \ -\S+)*
        | (?:npx|bunx|fnm\ exec)(?:\ -\S+)* | (?:pnpm|yarn|bundle)\ exec | direnv\ exec\ \S+
        | (?:\S*/)?python[\d.]*\ -m | mise\ (?:exec|x)(?:\ \S+@\S+)*\ --
    )\ )* (?:[^\ ]*/)?""",
    re.VERBOSE,
)
_SHELL = re.compile(r"(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell)(?:\.exe)?(?: -[-\w]+)*? -(?:[a-z]*c[a-z]*|Command) ")
_OPERATORS = frozenset(("&&", "||", "|", "|&", "&"))
# These have an exit status of their own, and are listed as a program with no name.
_OTHER_STATEMENTS = frozenset(
    (
        "variable_assignment",
        "declaration_command",
        "unset_command",
        "test_command",
        "negated_command",
        "fi",
        "done",
        "esac",
    )
)
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
# Nothing inside these runs where it stands.
_INERT = frozenset(("function_definition", "heredoc_body", "comment", "file_redirect"))
# A command with none of these is its words with spaces between them.
_NEEDS_GRAMMAR = re.compile(r"""["'\\$`<>(]""")
_QUOTING = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\([$`"\\])')


class Run(Struct, gc=False):
    """One program with its arguments, without quotes or launchers."""

    words: list[str]
    line: str  # The words with one space between them, and `_` for a space inside one.
    directory: str | None = None  # Where `cd` has led, as written.
    # The operators on either side. In a substitution, whose exit status is lost, both are `$`.
    before: str = ""
    after: str = ""
    decides_status: bool = False  # If the whole command exits with 0, so did this.


def runs(command: str, directory: str | None = None, depth: int = 0) -> list[Run]:
    """List what a command runs, in order, including what it gives to another shell."""
    import tree_sitter

    root = (
        tree_sitter.Parser(_bash())
        .parse(command[:LONGEST_PARSED].replace("\0", " ").encode(errors="replace"))
        .root_node
    )
    found = list(_runs_in(root, directory))
    decides_status = len(command) <= LONGEST_PARSED
    for run in reversed(found):
        # Only the closing run of `&&` parts must all have passed: `pytest | tail` and `pytest || true` prove nothing.
        if run.after != "$":
            decides_status = run.decides_status = decides_status and run.after in ("", "&&") and run.before != "||"
    return [inner for run in found for inner in _opened(run, depth)]


def entered(directory: str | None, target: str) -> str | None:
    """Return where `cd TARGET` leads. A variable stays as it was written, since its value is unknown."""
    if target.startswith(("$(git rev-parse", "$PWD", "$(pwd)")):
        return directory
    return target if target.startswith(("~", "$")) else posixpath.join(directory or "", target)


@cache
def _bash() -> Language:
    # Imported here, because most appends hold no command that needs parsing.
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _runs_in(root: Node, directory: str | None) -> Iterator[Run]:
    last: Run | None = None
    outer_directories: list[str | None] = []
    pending = [(root, False)]
    while pending:
        node, is_substituted = pending.pop()
        kind = node.type
        if kind == "command" or kind in _OTHER_STATEMENTS:
            text = (node.text or b"").decode(errors="replace")
            run = _run(_words(node, text) if kind == "command" else [], directory)
            if is_substituted:
                run.before = run.after = "$"
            else:
                if last:
                    run.before = last.after = last.after or ";"
                last = run
            if run.words[0] in ("cd", "pushd"):
                directory = entered(directory, run.words[-1] if run.words[1:] else "~")
            yield run
            if "$(" in text or kind == "negated_command":
                pending += [(child, True) for child in reversed(node.named_children)]
        elif kind in _OPERATORS:
            if last and not is_substituted:
                last.after = last.after or kind
        elif kind in ("(", "$(", "<(", ">("):
            outer_directories.append(directory)
        elif kind == ")" and outer_directories:
            directory = outer_directories.pop()
        elif kind not in _INERT:
            is_substituted = is_substituted or kind in _SUBSTITUTIONS
            pending += [(child, is_substituted) for child in reversed(node.children)]


def _words(command: Node, text: str) -> list[str]:
    if not _NEEDS_GRAMMAR.search(text):
        return text.split()
    nodes = command.children_by_field_name("name") + command.children_by_field_name("argument")
    return [_unquoted((node.text or b"").decode(errors="replace")) for node in nodes]


def _run(words: list[str], directory: str | None) -> Run:
    line = "\0".join(words).replace(" ", "_").replace("\n", "_").replace("\0", " ")
    start = _PROGRAM_START.match(line)
    skipped = start[0] if start else ""
    program, *arguments = words[skipped.count(" ") :] or [""]
    return Run([program.rpartition("/")[2], *arguments], line[len(skipped) :], directory)


def _unquoted(word: str) -> str:
    if '"' not in word and "'" not in word and "\\" not in word:
        return word
    return _QUOTING.sub(lambda part: part[1] or part[3] or _ESCAPE_IN_QUOTES.sub(r"\1", part[2] or ""), word)


def _opened(run: Run, depth: int) -> list[Run]:
    """Replace a shell that is given a script, as in `zsh -lc '…'`, by what the script runs."""
    shell = _SHELL.match(run.line)
    if not shell or depth >= DEEPEST_SHELL:
        return [run]
    inner = runs(run.words[shell[0].count(" ")], run.directory, depth + 1)
    for each in inner:
        each.decides_status &= run.decides_status
    return inner
