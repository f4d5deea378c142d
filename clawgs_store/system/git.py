"""Asking git about a repository. Nothing here writes to one, or reaches the network."""

import os
import re
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from clawgs_store.errors import ClawgsError
from clawgs_store.utils.times import stamp

# No refresh of the index, no fetch by a partial clone, and no wildcards in a file's name.
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_SETTINGS = ("core.fsmonitor=false", "core.quotePath=false", "log.showSignature=false", "protocol.allow=never")
_LOG_FORMAT = "--format=%H%x00%at%x00%ct%x00%P%x00%s"
_BLAMED = re.compile(r"^(\w{40,64}) \d+ (\d+) (\d+)\n(.*?)^filename ([^\n]*)", re.MULTILINE | re.DOTALL)
# Enough context that a diff holds each file whole.
_WHOLE_FILE = 10**9


class GitError(ClawgsError):
    """Git is not installed, or it refused."""


class Commit(NamedTuple):
    sha: str
    authored_at: str
    committed_at: str
    subject: str
    parents: tuple[str, ...] = ()


class Origin(NamedTuple):
    """The commit that last changed a line, and the file's path in it."""

    commit: Commit
    path: str


class FileDiff(NamedTuple):
    path: str
    old_path: str
    lines: list[str]  # The whole file, each line led by ' ', '-' or '+'.

    def changed(self, sign: str) -> list[str]:
        """List the lines that were added, for '+', or removed, for '-'."""
        return [line[1:] for line in self.lines if line[0] == sign]


class Repository:
    """The checkout that holds a folder. The folder itself need not exist any more."""

    def __init__(self, folder: str) -> None:
        self.top = folder
        while not os.path.isdir(self.top) and self.top != os.path.dirname(self.top):
            self.top = os.path.dirname(self.top)
        try:
            self.top = self._run("rev-parse", "--show-toplevel").removesuffix("\n")
        except GitError as error:
            if "not a git repository" in str(error):
                raise GitError(f"{folder} is not in a git repository.") from None
            raise

    def relative(self, path: str) -> str:
        """Spell a path as git does, from the top of the checkout."""
        return os.path.relpath(os.path.realpath(path), self.top).replace(os.sep, "/")

    @cached_property
    def remotes(self) -> list[str]:
        """The address of each remote."""
        return [line.split()[1] for line in self._run("remote", "-v").split("\n") if line.endswith("(fetch)")]

    def origins(self, path: str, first: int, last: int) -> dict[int, Origin]:
        """Find where each committed line from `first` to `last` comes from, by its number."""
        try:
            # A list of revisions to ignore is often set for all repositories, and git fails where it is missing.
            options = "--incremental", "--no-textconv", "--no-ignore-revs-file", f"-L{first},{last}"
            output = self._run("blame", *options, "--", path)
        except GitError as error:
            if "no such path" in str(error) or "no such ref" in str(error):
                return {}
            raise
        commits: dict[str, Commit] = {}
        found: dict[int, Origin] = {}
        for sha, start, count, header, name in _BLAMED.findall(output):
            if not sha.strip("0"):
                continue
            if sha not in commits:
                fields = dict(line.partition(" ")[::2] for line in header.split("\n"))
                times = _time(fields["author-time"]), _time(fields["committer-time"])
                commits[sha] = Commit(sha, *times, fields["summary"])
            found |= dict.fromkeys(range(int(start), int(start) + int(count)), Origin(commits[sha], _unquoted(name)))
        return found

    def commit(self, revision: str) -> Commit | None:
        """Find the commit that a revision names."""
        try:
            # In two steps, since a revision such as `:/words` takes all that follows it as its words.
            name = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", revision).strip()
            return next(self._log("-1", "--end-of-options", f"{name}^{{commit}}"), None)
        except GitError:
            return None

    def between(self, base: str, tip: str) -> list[Commit]:
        """List the commits that one hash has and another lacks, the latest first."""
        return list(self._log(f"{base}..{tip}"))

    def mentioning(self, text: str) -> list[Commit]:
        """List the commits of any branch whose subject holds a text, the latest first."""
        return [commit for commit in self._log("--all", "-F", f"--grep={text}") if text in commit.subject]

    def merge_of(self, number: int) -> Commit | None:
        """Find the commit that merged or squashed a pull request, by the subject that its host gave it."""
        subject = re.compile(rf"^Merge pull request #{number} |\(#{number}\)$|\(pull request #{number}\)$")
        # A revert or a backport repeats the subject, so it is the earliest.
        return next((each for each in reversed(self.mentioning(f"#{number}")) if subject.search(each.subject)), None)

    def diff(self, tip: str, base: str | None = None) -> list[FileDiff]:
        """List the text files that a hash changed since it parted from `base`, or else since its first parent."""
        revisions = ["--merge-base", base, tip] if base else ["--root", "--diff-merges=first-parent", tip]
        options = ["-r", "-p", "-M", "--no-commit-id", "--no-prefix", "--no-textconv", f"-U{_WHOLE_FILE}"]
        diffs = []
        for section in f"\n{self._run('diff-tree', *options, *revisions, '--')}".split("\ndiff --git ")[1:]:
            header, _, hunk = section.partition("\n@@ ")
            names = [_unquoted(name) for name in re.findall(r"^(?:---|\+\+\+) ([^\t\n]*)", header, re.MULTILINE)]
            paths = [name for name in names if name != "/dev/null"]
            if paths:
                lines = [line or " " for line in hunk.removesuffix("\n").split("\n")[1:] if line[:1] != "\\"]
                diffs.append(FileDiff(paths[-1], paths[0], lines))
        return diffs

    def _log(self, *arguments: str) -> Iterator[Commit]:
        for line in filter(None, self._run("log", _LOG_FORMAT, *arguments, "--").split("\n")):
            sha, authored, committed, parents, subject = line.split("\0", 4)
            yield Commit(sha, _time(authored), _time(committed), subject, tuple(parents.split()))

    def _run(self, *arguments: str) -> str:
        command = ["git", "-C", self.top, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        try:
            done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=os.environ | _ENVIRONMENT)
        except FileNotFoundError:
            raise GitError("git is not installed, or is not on the PATH.") from None
        except ValueError:
            raise GitError("git takes no name with a NUL in it.") from None
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
            raise GitError(f"git {arguments[0]} failed: {reason}")
        return done.stdout.decode(errors="surrogateescape" if arguments[0] == "rev-parse" else "replace")


def _time(seconds: str) -> str:
    return stamp(datetime.fromtimestamp(int(seconds or 0), UTC))


def _unquoted(name: str) -> str:
    """Undo the C-style quoting that git gives a name with a quote or a control character in it."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
