"""What a shell command's exit status says about tests, the working tree and commits."""

import re
from functools import lru_cache
from typing import NamedTuple

from clawgs_store.facts import CheckKind

_VALIDATION = re.compile(
    r"""(?:
        cargo(?:\ \+\S+)?\ (?:test|build|nextest|clippy) | pytest | unittest | vitest | jest
        | go\ test | swift\ (?:test|build)
        | npm\ test | (?:npm\ run|pnpm(?:\ run)?|yarn(?:\ run)?)\ (?:build|test|lint|type-?check)
        | tsc\ --noemit | eslint | biome\ check | ruff\ check | mypy | pyright
        | (?:make|just|mise\ run)\ (?:test|check|build|lint|verify|type-?check)(?:[-:]\S*)?
        | xcodebuild(?:\ \S+)*?\ (?:test|build)
    )(?:\ |$)""",
    re.VERBOSE,
)
# Most commands have none of these words, and are not parsed.
_OF_INTEREST = re.compile("status|diff|commit|create|test|jest|build|lint|check|clippy|tsc|mypy|pyright|verify")
# Assignments, and programs that only start the real one.
_LAUNCHER = re.compile(
    r"""(?:
        \w+=\S* | env | time | command | exec | nice | sudo | timeout(?:\ -[ks]\ \S+|\ -\S+)*\ \S+
        | (?:(?:uv|poetry|pipenv|pdm|hatch)\ run | uvx)
            (?:\ (?:--(?:with|extra|group|python|project|directory|package|from)|-p)\ \S+ | \ -\S+)*
        | (?:npx|bunx)(?:\ -\S+)* | (?:pnpm|yarn|bundle)\ exec
        | (?:\S*/)?python[\d.]*\ -m | mise\ (?:exec|x)\ --
    )\ """,
    re.VERBOSE,
)
_GIT = re.compile(r"git(?: (?:-[Cc] \S+|--no-pager|--git-dir=\S+|--work-tree=\S+))* (status|diff|commit)(?: (.*))?$")
_HEREDOC = re.compile(
    r"""(?<!<)<<-?[ \t]*\\?(['"]?)([^\W\d][\w.-]*+)\1([^\n]*)(?:.*?\n[ \t]*\2(?=[\r\n)]|\Z)|.*)""", re.DOTALL
)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*'?|\\.|(?<!\S)#[^\n]*""", re.DOTALL)
_OPERATOR = re.compile(r"(&&|\|\||\|&?|[;\n]|(?<![<>])&(?!>))")
_SYNTAX_IN_QUOTES = re.compile(r"""[\s&|;"'()]""")


class Meaning(NamedTuple):
    checks: frozenset[CheckKind] = frozenset()  # What exit status 0 would prove.
    commits: bool = False
    opens_pull_request: bool = False


@lru_cache(maxsize=256)
def meaning(command: str) -> Meaning:
    if not _OF_INTEREST.search(command.lower()):
        return Meaning()
    checks: set[CheckKind] = set()
    commits = opens_pull_request = False
    decides_status = True
    for operator_before, part, operator_after in reversed(_parts(command)):
        # Only the closing run of `&&` parts must all have passed: `pytest | tail` and `pytest || true` prove nothing.
        decides_status = decides_status and operator_after in ("", "&&") and operator_before != "||"
        kind = _classify(part)
        if kind and (decides_status or kind == "dirty_check"):
            checks.add(kind)
        commits |= kind == "commit"
        opens_pull_request |= part.startswith("gh pr create")
    return Meaning(frozenset(checks), commits, opens_pull_request)


class ChecksRun(NamedTuple):
    commands: list[str]
    has_tests: bool
    decides_status: bool


def checks_run(command: str) -> ChecksRun:
    """Find the tests, builds and linters in a command, whether or not its exit status is theirs."""
    parts = _parts(command) if _OF_INTEREST.search(command.lower()) else []
    commands = [part for _, part, _ in parts if _classify(part) == "validation"]
    has_tests = any(re.search(r"(?:test|jest|spec)\b", " ".join(part.split()[:3])) for part in commands)
    return ChecksRun(commands, has_tests, "validation" in meaning(command).checks)


def _parts(command: str) -> list[tuple[str, str, str]]:
    """List each simple command, without its launchers, between the operators on either side of it."""
    plain = _QUOTED.sub(_defuse, _HEREDOC.sub(r"\3", command) if "<<" in command else command)
    pieces = _OPERATOR.split(plain.rstrip("; \t\r\n")) + [""]  # noqa: RUF005
    parts, before = [], ""
    for text, after in zip(pieces[::2], pieces[1::2], strict=True):
        if part := " ".join(text.split()).strip("(){} "):
            start = 0
            while launcher := _LAUNCHER.match(part, start):
                start = launcher.end()
            parts.append((before, part[start:], after))
            before = after
    return parts


def _defuse(quoted: re.Match[str]) -> str:
    """Turn quoted text into one word with no syntax in it. A comment or a joined line is a space."""
    text = quoted[0]
    return " " if text[0] == "#" or text == "\\\n" else _SYNTAX_IN_QUOTES.sub("_", text[:200])


def _classify(part: str) -> CheckKind | None:
    program, space, arguments = part.partition(" ")
    part = program.rpartition("/")[2] + space + arguments
    if git := _GIT.match(part):
        words = (git[2] or "").split()
        if git[1] == "commit":
            return None if "--dry-run" in words else "commit"
        compares_history = any(word == "--check" or ".." in word or "~" in word or "^" in word for word in words)
        return None if git[1] == "diff" and compares_history else "dirty_check"
    return "validation" if _VALIDATION.match(part.lower()) else None
