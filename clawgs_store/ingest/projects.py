"""Which repository a working directory belongs to."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from clawgs_store.db.connection import Store

# Codex, Cursor and Conductor keep worktrees in a folder of their own, under the repository's name alone.
_NAMED_WORKTREE = (
    r"(.*/\.codex/worktrees/[^/]+/(?P<a>[^/]+)|.*/(?:\.cursor/worktrees|conductor/workspaces)/(?P<b>[^/]+)/[^/]+)"
)
# repo/.worktrees/x, repo/.claude/worktrees/x, repo.worktrees/x and repo-worktrees/x
_NESTED_WORKTREE = r"(.+?)(?:/\.claude/worktrees|/\.worktrees?|[.-]worktrees)/."


class Place(NamedTuple):
    worktree: str
    repository: str | None
    repository_name: str


def note_place(db: Store, cwd: str) -> list[str]:
    """Remember a new directory's repository. Returns the sessions whose project that may change."""
    if db.execute("SELECT 1 FROM repositories WHERE cwd = ?", (cwd,)).fetchone():
        return []
    place = place_of(cwd)
    db.execute("INSERT INTO repositories VALUES (?, ?, ?, ?)", (cwd, *place))
    unsure = "SELECT cwd FROM repositories WHERE repository IS NULL AND repository_name = ?"
    if not db.execute(unsure, (place.repository_name,)).fetchone():
        return []
    return [row[0] for row in db.execute(f"SELECT session_id FROM sessions WHERE cwd IN ({unsure})", place[2:])]


def place_of(cwd: str) -> Place:
    """From git's own files while the directory exists, and from the habits of the tools that make worktrees after."""
    cwd = cwd.rstrip("/") or "/"
    worktree, repository = _on_disk(cwd) or (cwd, None)
    if not repository and (named := re.match(_NAMED_WORKTREE, cwd)):
        return Place(named[1], None, named["a"] or named["b"])
    if not repository:
        nested = re.match(_NESTED_WORKTREE, cwd)
        repository = nested[1] if nested else cwd
    return Place(worktree, repository, os.path.basename(repository))


def _on_disk(cwd: str) -> tuple[str, str] | None:
    """The tops of this checkout and of the main one. A home folder under git does not swallow what is inside it."""
    # A deleted worktree inside its repository must not be taken for a folder of the main checkout.
    if not os.path.isdir(cwd) and re.match(_NESTED_WORKTREE, cwd):
        return None
    folder, home = cwd, os.path.expanduser("~")
    while os.path.isabs(folder) and folder not in (home, os.path.dirname(folder)):
        marker = os.path.join(folder, ".git")
        if os.path.isdir(marker):
            return folder, folder
        if os.path.isfile(marker):
            with suppress(OSError), open(marker, encoding="utf-8", errors="replace") as link:
                git_dir = os.path.normpath(os.path.join(folder, link.readline().removeprefix("gitdir:").strip()))
                common, is_worktree, _ = git_dir.rpartition("/worktrees/")
                return folder, common.removesuffix("/.git").removesuffix("/.bare") if is_worktree else folder
        folder = os.path.dirname(folder)
    return None
