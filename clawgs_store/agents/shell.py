"""What a shell command does, and what its exit status says about tests, the working tree and commits."""

import re
from functools import lru_cache
from typing import NamedTuple

from clawgs_store.agents.shell_syntax import Run, entered, runs
from clawgs_store.facts import CheckKind

_VALIDATION = re.compile(
    r"""(?:
        cargo(?:\ \+\S+)?\ (?:test|build|nextest|clippy) | pytest | unittest | vitest | jest
        | go\ test | swift\ (?:test|build)
        | npm\ test
        | (?:npm\ run|pnpm(?:\ run)?|yarn(?:\ run)?|bun(?:\ run)?|(?:pnpm\ )?node\ --run)
            \ (?:build|test|lint|check|type-?check)(?::\S*)?
        | tsc\ --noemit | eslint | biome\ check | ruff\ check | mypy | pyright
        | (?:make|just|mise\ run)\ (?:test|check|build|lint|verify|type-?check)(?:[-:]\S*)?
        | xcodebuild(?:\ \S+)*?\ (?:test|build)
    )(?:\ |$)""",
    re.VERBOSE,
)
# Most commands have none of these words, and are not parsed.
_OF_INTEREST = frozenset(
    b"""status diff commit merge checkout switch create request api test nextest pytest unittest vitest jest build lint
    eslint check typecheck clippy tsc mypy pyright verify""".split()
)
_WORD_BREAKS = bytes.maketrans(b";&|()'\"`\\/:-", b" " * 12)
_GIT_OPTIONS_WITH_VALUES = ("-C", "-c", "--git-dir", "--work-tree")
_OPENS_PULL_REQUEST = re.compile(
    r"(?:gh|glab)(?: (?:-R|--repo) \S+)? (?:pr|mr) create|hub pull-request"
    r"|gh api(?=.* \S*/pulls(?: |$))(?=.* (?:-[fF] title=|(?:-X ?|--method[ =])POST))"
)
# These exit with 1 when they find nothing.
_SEARCH = re.compile(r"(?:[efzp]?grep|rg|ag|ack|git(?: -C \S+)? grep|which|command -[vV]|lsof)(?: |$)")
_SHELL_ERROR = re.compile(r"(?:\b(?:ba|z|da)?sh|\(eval\)):")
# How agents put an exit status into the output.
_STATUS_LINE = re.compile(
    r"^(?:(?:Command exited with|Exit) code:? (\d+)|Output: \(empty\)|\(no output\)|Process Group PGID: \d+)$",
    re.MULTILINE | re.IGNORECASE,
)


class Git(NamedTuple):
    """One run of git."""

    verb: str
    arguments: list[str]
    directory: str | None  # Where `cd` and `-C` led, as written.


class Meaning(NamedTuple):
    checks: frozenset[CheckKind] = frozenset()  # What exit status 0 would prove.
    git: tuple[Git, ...] = ()
    opens_pull_request: bool = False
    validations: tuple[str, ...] = ()  # Its tests, builds and linters, whether or not its exit status is theirs.


class ChecksRun(NamedTuple):
    commands: list[str]
    has_tests: bool
    decides_status: bool


_NOTHING = Meaning()


@lru_cache(maxsize=1024)
def meaning(command: str) -> Meaning:
    """Work out what a command does, as far as the store keeps track."""
    if _OF_INTEREST.isdisjoint(command.encode(errors="replace").lower().translate(_WORD_BREAKS).split()):
        return _NOTHING
    checks: set[CheckKind] = set()
    gits, validations, opens_pull_request = [], [], False
    for run in runs(command):
        if git := git_of(run):
            gits.append(git)
            if _shows_changes(git):
                checks.add("dirty_check")
            elif run.decides_status and git.verb == "commit":
                checks.add("commit")
        elif _VALIDATION.match(run.line.lower()):
            validations.append(run.line)
            if run.decides_status:
                checks.add("validation")
        elif _OPENS_PULL_REQUEST.match(run.line):
            opens_pull_request = True
    return Meaning(frozenset(checks), tuple(gits), opens_pull_request, tuple(validations))


def checks_run(command: str) -> ChecksRun:
    """Find the tests, builds and linters in a command, whether or not its exit status is theirs."""
    meant = meaning(command)
    has_tests = any(re.search(r"(?:test|jest|spec)\b", " ".join(line.split()[:3])) for line in meant.validations)
    return ChecksRun(list(meant.validations), has_tests, "validation" in meant.checks)


def git_of(run: Run) -> Git | None:
    """Return what git is asked to do, unless this is another program or a dry run."""
    if run.words[0] != "git" or "--dry-run" in run.words:
        return None
    directory, words = run.directory, iter(run.words[1:])
    for word in words:
        if not word.startswith("-"):
            return Git(word, list(words), directory)
        value = next(words, "") if word in _GIT_OPTIONS_WITH_VALUES else ""
        if word == "-C":
            directory = entered(directory, value)
    return None


def _shows_changes(git: Git) -> bool:
    if git.verb != "diff":
        return git.verb == "status"
    return not any(word == "--check" or ".." in word or "~" in word or "^" in word for word in git.arguments)


def found_nothing(command: str, output: str) -> bool:
    """Tell whether a command's exit status, which was not 0, only says that a search had no match."""
    code = next(filter(None, _STATUS_LINE.findall(f"{output[:40]}\n{output[-80:]}")), None)
    is_silent = len(output) < 80 and not _STATUS_LINE.sub("", output).strip()
    if not (code == "1" or (code is None and is_silent)) or not _SEARCH.search(command):
        return False
    parts = [run for run in runs(command) if run.after != "$"]
    if not parts or not _SEARCH.match(parts[-1].line):
        return False
    if is_silent:
        # After `&&` the status may be an earlier program's, but most of those say why they fail.
        return not meaning(command).validations or all(run.after != "&&" for run in parts)
    # The output is that of earlier parts, unless it is the complaint of the shell or of what fed the search.
    stands_alone = parts[-1].before in ("", ";") and all(run.words[0] != "set" for run in parts)
    return stands_alone and not _SHELL_ERROR.search(output[-400:])
