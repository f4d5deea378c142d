import shutil
import subprocess
from contextlib import closing

import pytest

from clawgs_store.ingest.opening import open_current
from clawgs_store.ingest.projects import note_place, remote_name
from rows import instructions
from transcripts import Claude, Codex

PLACES = "SELECT project, worktree FROM sessions ORDER BY session_id"


@pytest.mark.parametrize(
    "worktree",
    [
        "/srv/shop/.worktrees/fix/totals",
        "/srv/shop/.claude/worktrees/brave-otter",
        "/srv/shop.worktrees/fix",
        "/srv/shop-worktrees/fix",
        "/home/me/.codex/worktrees/ab12/shop",
        "/home/me/.superset/worktrees/shop/frost",
        "/home/me/.claude-worktrees/shop/brave-otter",
        "/home/me/conductor/workspaces/shop/oslo",
    ],
)
def test_a_worktree_that_is_gone_folds_into_its_repository(stored, worktree):
    box = stored(
        Codex(1, cwd=worktree).user("Hi").edit("src/cart.py"), Claude(2).user("Hi").edit("/srv/shop/src/cart.py")
    )
    assert box.sql(PLACES) == [("/srv/shop", worktree), ("/srv/shop", "/srv/shop")]
    assert box.column("SELECT DISTINCT relative_path FROM file_edits") == ["src/cart.py"]


@pytest.mark.skipif(not shutil.which("git", path="/usr/bin:/bin"), reason="needs git")
def test_a_real_worktree_is_looked_up_once_and_remembered(stored, box):
    main, sibling = box.root.resolve() / "shop", box.root.resolve() / "anywhere"
    (main / "docs").mkdir(parents=True)
    git = ["git", "-C", main, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", sibling]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    claude = Claude(1, cwd=str(sibling)).user("Hi")
    stored(claude, Claude(2, cwd=str(main / "docs")).user("Hi"))
    shutil.rmtree(sibling)
    assert stored(claude.user("More")).sql(PLACES) == [(str(main), str(sibling)), (str(main), str(main))]


def test_a_home_folder_under_git_swallows_no_projects(stored, box):
    (box.home / ".git").mkdir()
    assert stored(Claude(cwd=f"{box.home}/notes").user("Hi")).column(PLACES) == [f"{box.home}/notes"]


@pytest.mark.parametrize(
    "url, name",
    [
        ("https://github.com/Acme/shop.git", "github.com/acme/shop"),
        ("https://me:p@ss@github.com/acme/shop/", "github.com/acme/shop"),
        ("git@github.com:acme/shop.git", "github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github.com/acme/shop"),
        ("/srv/git/shop.git", None),
        ("file:///srv/git/shop.git", None),
        ("C:/git/shop", None),
    ],
)
def test_a_remote_has_one_name_and_no_password(url, name):
    assert remote_name(url) == name


@pytest.mark.parametrize("order", [1, -1])
def test_clones_share_the_remote_that_git_or_any_of_their_sessions_names(stored, box, order):
    clone = box.root.resolve() / "second"
    (clone / ".git").mkdir(parents=True)
    (clone / ".git/config").write_text(
        '[remote "fork"]\n\turl = git@github.com:me/shop\n[remote "origin"]\n\turl = git@github.com:acme/shop.git\n'
    )
    stating = Codex(
        1, cwd="/home/me/.codex/worktrees/ab12/shop", meta={"git": {"repository_url": "https://github.com/acme/shop"}}
    )
    for session in [stating, Claude(2), Claude(3, cwd=str(clone)), Claude(4, cwd="/srv/blog")][::order]:
        stored(session.user("Hi"))
    assert box.column("SELECT repository FROM sessions ORDER BY session_id") == ["github.com/acme/shop"] * 3 + [None]


def test_a_worktree_does_not_join_another_remote_of_its_name(stored):
    box = stored(
        Codex(1, cwd="/home/me/.codex/worktrees/ab12/shop", meta={"git": {"repository_url": "git@host:a/shop"}}).user(
            "Hi"
        ),
        Codex(2, meta={"git": {"repository_url": "git@host:b/shop"}}).user("Hi"),
    )
    assert box.column(PLACES) == ["/home/me/.codex/worktrees/ab12/shop", "/srv/shop"]


def test_windows_spellings_of_a_path_are_one_project(stored, box):
    spellings = [r"c:\users\me\shop", "C:/Users/me/shop/", r"\\?\C:\Users\me\shop", r"C:\Users\me\shop\.worktrees\x"]
    for number, cwd in enumerate(spellings):
        stored(Codex(number, cwd=cwd).user("Hi"))
    assert box.column(PLACES) == ["C:/Users/me/shop"] * 4


@pytest.mark.parametrize("remote", [None, "github.com/acme/shop"])
def test_one_more_worktree_costs_the_same_however_many_there_are(stored, remote):
    stored(Claude().user("Hi"))
    with closing(open_current()) as db, db.writing():

        def add(numbers):
            for number in numbers:
                cwd = f"/home/me/.codex/worktrees/{number:04}/shop"
                note_place(db, cwd, remote)
                found = db.execute("SELECT project, remote FROM cwd_projects WHERE cwd = ?", (cwd,)).fetchone()
                assert tuple(found) == ("/srv/shop", remote)

        early = instructions(db, lambda: add(range(50)))
        add(range(50, 500))
        assert instructions(db, lambda: add(range(500, 550))) < 1.5 * early
