"""The commits, branches and pull requests that a command's output reports."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from clawgs_store.agents import shell
from clawgs_store.agents.shell import Git
from clawgs_store.agents.shell_syntax import runs
from clawgs_store.facts import UNKNOWN_DIRECTORY

_MAKE_COMMITS = ("commit", "cherry-pick", "revert", "merge", "rebase", "am", "pull")
# What these print about a commit is old text.
_SHOWS_TEXT = re.compile(
    r"[ef]?grep|ag|awk|bat|cat|cd|curl|cut|diff|echo|find|gh|head|jq|less|ls|nl|printf|rg|sed|sort|tail|tmux|tr|uniq|wc"
)
_GIT_SHOWS_TEXT = ("blame", "cat-file", "diff", "grep", "log", "show", "status")

# Some agents put a label before the first line of output.
_START = r"^(?:Output: )?"
_PRINTED = re.compile(_START + r"\[([^\]\n]{1,300}) ([0-9a-f]{7,40})\] ([^\r\n]*)", re.MULTILINE)
# `git log --oneline`, or the usual `git log`.
_LOGGED = re.compile(
    _START + r"(?:\* )?(?:commit )?([0-9a-f]{7,40})(?: \([^\n]*?\))?(?: |\n(?:[A-Z]\w+: [^\n]*\n)+\n    )([^\r\n]*)",
    re.MULTILINE,
)
_HEAD = re.compile(_START + r"([0-9a-f]{7,40})\r?$", re.MULTILINE)
_PUSHED = re.compile(r"^ [ +] [0-9a-f]{7,40}\.\.\.?([0-9a-f]{7,40}) +\S+ -> ", re.MULTILINE)
_SWITCHED = re.compile(r"Switched to (?:a new |and reset )?branch '([^\n]+)'")
_MESSAGE_OPTION = re.compile(r"-[aqsvn]*m|--message")
_HEREDOC_OPENING = re.compile(r"<<-?[ \t]*\\?['\"]?\w++[^\n]{0,500}+\n\s*+([^\n]+)")
_FROM_INPUT = re.compile(
    r"\bcommit\b[^\n]{0,200}?(?:-F ?|--file[ =])(?:-|/dev/stdin)[^\n]{0,200}?" + _HEREDOC_OPENING.pattern
)
_NOTHING_COMMITTED = ("nothing to commit", "no changes added to commit", "nothing added to commit")
_PULL_REQUEST_URL = re.compile(r"https://[\w.:-]+(?:/[\w.-]+){2,}?/(?:pull|-/merge_requests)/\d+")


class Made(NamedTuple):
    """A commit. Its hash is empty if git was quiet and nothing else has named it yet."""

    sha: str
    subject: str
    directory: str | None  # As the command wrote it.
    branch: str | None = None


def printed(command: str, output: str) -> list[Made]:
    """List the commits that git announced, also from inside a script or an alias."""
    has_statistics = " changed, " in output  # Git's second line, unless the commit is empty.
    may_be_there = has_statistics or any(git.verb in _MAKE_COMMITS for git in shell.meaning(command).git)
    lines = _PRINTED.findall(output) if may_be_there else []
    if not lines:
        return []
    parts = [(run, shell.git_of(run)) for run in runs(command)]
    makers = [git for _, git in parts if git and git.verb in _MAKE_COMMITS]
    # A script may commit anywhere, as in a repository made for a test. One that is given the message is taken for git.
    others = [
        git.directory if git else run.directory if lines[-1][2] in command else UNKNOWN_DIRECTORY
        for run, git in parts
        if run.line and not _SHOWS_TEXT.fullmatch(run.words[0]) and not (git and git.verb in _GIT_SHOWS_TEXT)
    ]
    if not makers and not (others and has_statistics):
        return []
    directories = [git.directory for git in makers] or others[-1:]
    by_subject = {subject: git.directory for git, subject in _subjects(makers, command)}
    in_order = len(directories) == len(lines)
    return [
        Made(
            sha,
            subject,
            directories[index] if in_order else by_subject.get(subject, directories[-1]),
            head.removesuffix(" (root-commit)") if makers and not head.startswith("detached HEAD") else None,
        )
        for index, (head, sha, subject) in enumerate(lines)
    ]


def quiet(gits: Sequence[Git], command: str, output: str) -> list[Made]:
    """List the commits of a command that did not fail, where `-q` or `| tail` hid git's announcement."""
    makers = [git for git in gits if git.verb == "commit" or (git.verb == "merge" and "Merge made by" in output)]
    if not makers or any(words in output for words in _NOTHING_COMMITTED):
        return []
    made = [Made("", subject, git.directory) for git, subject in _subjects(makers, command)]
    last = made.pop()
    later = [git for git in gits[gits.index(makers[-1]) + 1 :] if git.directory == last.directory]
    verbs = {git.verb for git in later}
    if not last.subject:
        # An amendment or a merge has no message to know it by, but it is the first in a log of its branch.
        first = _LOGGED.search(output) if verbs & {"log", "show"} and verbs.isdisjoint(("checkout", "switch")) else None
        last = last._replace(sha=first[1], subject=first[2]) if first else last
    elif last.subject not in logged(output):
        heads = (
            _HEAD.findall(output) if any(git.verb == "rev-parse" and "HEAD" in git.arguments for git in later) else []
        )
        shas = heads or (_PUSHED.findall(output) if "push" in verbs else [])
        last = last._replace(sha=shas[0]) if len(shas) == 1 else last
    return [commit for commit in (*made, last) if commit.subject]


def shows_log(command: str) -> bool:
    return "git " in command and (" log" in command or " show" in command)


def logged(output: str) -> dict[str, str]:
    """Return the hashes in a log by their subjects, the newest for each."""
    return {subject.rstrip(): sha for sha, subject in reversed(_LOGGED.findall(output))}


def _subjects(makers: Sequence[Git], command: str) -> Iterator[tuple[Git, str]]:
    """Give each run of git with the first line of its message, or '' if the command does not hold that."""
    from_input = iter(_FROM_INPUT.findall(command))
    for git in makers:
        words = [part for word in git.arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        message = next((value for word, value in pairwise(words) if _MESSAGE_OPTION.fullmatch(word)), None)
        if message is None:
            message = next(from_input, "") if {"-F", "-F-", "--file"}.intersection(words) else ""
        elif message.startswith("$"):
            heredoc = _HEREDOC_OPENING.search(message)
            message = heredoc[1] if heredoc else ""
        yield git, message.strip().partition("\n")[0].rstrip()


def switched_branch(gits: Sequence[Git], output: str, is_ok: bool) -> tuple[str, str | None] | None:
    """Return the branch that a command went to, and the directory in which it did."""
    git = next((git for git in reversed(gits) if git.verb in ("checkout", "switch")), None)
    if not git:
        return None
    names = _SWITCHED.findall(output)
    if not names and is_ok and "fatal: " not in output:
        names = [name for word, name in pairwise(git.arguments) if word in ("-b", "-B", "-c", "-C", "-qb", "-qc")]
    return (names[-1], git.directory) if names and "$" not in names[-1] else None


def pull_requests(output: str) -> list[str]:
    """List the pull requests that were opened: each address on a line of its own, or else the first."""
    if "already exists" in output:
        return []
    lines = (line.removeprefix("Output: ").strip() for line in output.split("\n"))
    return list(filter(_PULL_REQUEST_URL.fullmatch, lines)) or _PULL_REQUEST_URL.findall(output)[:1]
