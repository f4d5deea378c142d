"""Which repository a working directory belongs to."""

import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

from clawgs_store.db.connection import Store

# Tools that keep worktrees in a folder of their own, under the repository's name alone: ID/NAME, or NAME/BRANCH.
_HOME = r"(?:/root|(?:[A-Z]:|/var)?/(?:home|Users)/[^/]+|{home})"
_NAMED_WORKTREES = (
    r"({home}/\.[\w-]+/worktrees/(?=[a-f]*\d|[a-f]{{4}}/)[0-9a-f-]{{4,36}}/([^/]+))",
    r"((?:{home}/\.[\w-]+[/-]worktrees|.*/conductor/workspaces)/([^/]+)/[^/]+)",
)
# repo/.worktrees/x, repo/.TOOL/worktrees/x, repo.worktrees/x, repo-worktrees/x and repo__worktrees/x
_NESTED_WORKTREE = r"(.+?)(?:/\.[\w-]+/worktrees|/\.worktrees?|/\.conductor|(?:[.-]|__)worktrees)/."
_WINDOWS_DRIVE = r"(?:[\\/]{2}[?.][\\/]|/)?([A-Za-z]):(?=[\\/]|$)"
_REMOTE_URLS = (
    r"(?:https?|ssh|git|git\+ssh|ssh\+git)://(?:.*@)?([\w.-]+)(?::\d*)?/+([^?#]+).*",
    r"(?:[^/]*@)?([\w.-]{2,}):(?!//)/?(.+)",
)
_CONFIGURED_REMOTE = r'(?m)^\s*\[remote "(.*)"\][^\[]*?^\s*url\s*=\s*"?([^\s"]+)'
_LONGEST_URL = 2000
_SAID_BY_ANOTHER = """SELECT 1 FROM repositories WHERE repository_name = ? COLLATE NOCASE AND repository IS ?
    AND coalesce(nullif(remote, ''), stated_remote) IS ? AND cwd != ?"""


class Place(NamedTuple):
    worktree: str
    repository: str | None
    repository_name: str


def note_place(db: Store, cwd: str, stated_remote: str | None = None) -> list[str]:
    """Remember a directory's repository and remote. Return the sessions whose own that changes."""
    held = db.execute("SELECT * FROM repositories WHERE cwd = ?", (cwd,)).fetchone()
    stated = min(filter(None, [stated_remote, held and held["stated_remote"]]), default=None)
    remote = held["remote"] if held else None
    if remote is not None and stated == held["stated_remote"]:
        return []
    # A row from before remotes were kept is looked up again, unless it knows what a deleted folder can no longer say.
    if held and (remote is not None or held["repository"] not in (cwd, None)):
        place = Place(held["worktree"], held["repository"], held["repository_name"])
    else:
        place = place_of(cwd)
    if remote is None:
        remote = _configured_remote(place.repository) or ""
    new = place.repository_name, place.repository, remote or stated
    old = (held["repository_name"], held["repository"], held["remote"] or held["stated_remote"]) if held else new
    # What other directories already say changes nothing for the rest, which saves comparing thousands of worktrees.
    is_news = not all(db.execute(_SAID_BY_ANOTHER, (*said, cwd)).fetchone() for said in {old, new})
    before = _related(db, place) if is_news else set()
    db.execute("REPLACE INTO repositories VALUES (?, ?, ?, ?, ?, ?)", (cwd, *place, remote, stated))
    changed = {row[0] for row in _related(db, place) - before} if is_news else {cwd}
    folders = json.dumps(list(changed if held else changed - {cwd}))
    in_folders = "SELECT session_id FROM sessions WHERE ?1 != '[]' AND cwd IN (SELECT value FROM json_each(?1))"
    return [row[0] for row in db.execute(in_folders, (folders,))]


def _related(db: Store, place: Place) -> set[tuple[str, ...]]:
    query = """SELECT cwd, project, remote FROM cwd_projects
        WHERE cwd IN (SELECT cwd FROM repositories WHERE repository_name = ? COLLATE NOCASE)"""
    return set(map(tuple, db.execute(query, (place.repository_name,))))


def place_of(cwd: str) -> Place:
    """Find a directory's checkout: from git's files while it exists, and after that from where tools put worktrees."""
    cwd = _one_spelling(cwd)
    worktree, repository = _on_disk(cwd) or (cwd, None)
    if repository:
        return Place(worktree, repository, os.path.basename(repository))
    home = _HOME.format(home=re.escape(os.path.expanduser("~")))
    for pattern in _NAMED_WORKTREES:
        if named := re.match(pattern.format(home=home), cwd):
            return Place(named[1], None, named[2])
    nested = re.match(_NESTED_WORKTREE, cwd)
    repository = nested[1] if nested else cwd
    return Place(worktree, repository, os.path.basename(repository))


def remote_name(url: str | None) -> str | None:
    """Write a remote as `github.com/acme/shop`, with no password. A remote that is a folder has no such name."""
    if not url or len(url) > _LONGEST_URL or not url.isprintable():
        return None
    for pattern in _REMOTE_URLS:
        if found := re.fullmatch(pattern, url.strip()):
            # The common hosts take any case, so clones differ in it.
            return f"{found[1].removeprefix('ssh.')}/{found[2].strip('/').removesuffix('.git')}".lower()
    return None


def _one_spelling(path: str) -> str:
    """Drop a last slash, and write a Windows path as `C:/Users/me`."""
    if drive := re.match(_WINDOWS_DRIVE, path):
        path = f"{drive[1].upper()}:" + re.sub(r"[\\/]+", "/", path[drive.end() :])
    elif path.startswith("\\\\"):
        path = path.replace("\\\\?\\UNC", "\\", 1).replace("\\", "/")
    return path.rstrip("/") or "/"


def _configured_remote(repository: str | None) -> str | None:
    """Read the name of a repository's `origin`, or else of its first remote."""
    for config in (".git/config", ".bare/config") if repository and os.path.isabs(repository) else ():
        with suppress(OSError), open(f"{repository}/{config}", encoding="utf-8", errors="replace") as file:
            urls = dict(re.findall(_CONFIGURED_REMOTE, file.read()))
            return remote_name(urls.get("origin") or next(iter(urls.values()), None))
    return None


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
