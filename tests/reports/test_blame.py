"""`blame`, on real repositories."""

import random

import pytest

from clawgs_store import History
from clawgs_store.reports.authorship.changes import Change, Hunk
from clawgs_store.reports.authorship.matching import Text
from repos import CART, TAX, Repo, Session
from transcripts import Codex, session_id


@pytest.fixture
def repo(box):
    return Repo(box.root / "shop")


def authors(box, path, *span):
    """The number of the session behind each line, or 0."""
    with History(box.db) as history:
        runs = history.blame(path, *span).runs
    return [
        int((run["session_id"] or "0")[:8], 16) for run in runs for _ in range(run["start_line"], run["end_line"] + 1)
    ]


def evidence(box, path):
    with History(box.db) as history:
        return {run["evidence"] for run in history.blame(path).runs}


def wrote_cart(repo):
    return repo.session().user("Total the cart").say("Refunds must not count.", stop=None).write("cart.py", CART)


def test_each_run_has_its_session_edit_prompt_and_reason(stored, repo):
    first = wrote_cart(repo)
    sha = first.commit(repo, "Add totals", **{"cart.py": CART})
    second = repo.session(2, hour=10).user("Never go below zero").say("Shall I clamp it?").user("yes")
    second.think("Clamp it last.").change("cart.py", "round(subtotal - discount, 2)", "max(0, subtotal - discount)")
    repo.write("cart.py", CART.replace("round(subtotal - discount, 2)", "max(0, subtotal - discount)") + "# mine\n")
    box = stored(first, second)
    written, edited = box.column("SELECT event_id FROM file_edits ORDER BY timestamp")
    keys = (
        "start_line",
        "end_line",
        "session_id",
        "event_id",
        "earlier_prompt",
        "prompt",
        "reason",
        "evidence",
        "commit",
    )
    assert [tuple(map(run.get, keys)) for run in box.json("blame", "cart.py", "--json", cwd=repo.top)] == [
        (1, 2, first.id, written, None, "Total the cart", "Refunds must not count.", "edit", sha),
        (3, 3, second.id, edited, "Never go below zero", "yes", "Clamp it last.", "part of the line", None),
        (4, 4, None, None, None, None, None, "unknown", None),
    ]
    shown = box.run("blame", "cart.py", "-L", "2,+1", cwd=repo.top).stdout.splitlines()
    assert shown[1:] == ["  you: Total the cart", "  agent: Refunds must not count.", f"  2 │ {CART.splitlines()[1]}"]


def test_a_line_that_a_person_changed_is_unknown_though_a_session_committed_it(stored, repo):
    session = wrote_cart(repo)
    session.commit(repo, "Add totals", **{"cart.py": CART.replace("price > 0", "price >= 0")})
    box = stored(session)
    assert authors(box, repo.top / "cart.py") == [1, 0, 1]
    [run] = box.json("blame", repo.top / "cart.py", "-L", "2", "--json")
    assert run["commit_session_id"] == session.id


def test_an_edit_after_the_commit_did_not_write_its_lines(stored, repo):
    repo.commit("By hand", at="2026-03-01T09:00:00", **{"cart.py": CART})
    assert authors(stored(wrote_cart(repo)), repo.top / "cart.py") == [0, 0, 0]


def test_lines_that_an_edit_only_quoted_or_failed_to_write_are_not_its_own(stored, repo):
    quoting = repo.session(2, hour=10).user("Add tax").change("cart.py", CART, CART + TAX)
    failing = repo.session(3, hour=11).user("Again").call("Write", {"file_path": f"{repo.top}/cart.py", "content": TAX})
    box = stored(wrote_cart(repo), quoting, failing.result("Read it first", error=True))
    assert authors(box, repo.write("cart.py", CART + TAX)) == [1, 1, 1, 2, 2, 2]


def test_a_common_line_goes_to_the_edit_whose_neighbours_match(stored, repo):
    check = "    if not is_signed_in(request):\n        raise PermissionError(request)\n"
    views = [f"def {name}(request):\n{check}    return render_{name}_page(request)\n" for name in ("orders", "refunds")]
    sessions = [repo.session(n, hour=8 + n).user("Go").change("v.py", "# end", views[n - 1] + "# end") for n in (1, 2)]
    assert authors(stored(*sessions), repo.write("v.py", "".join(views))) == [1] * 4 + [2] * 4


def test_a_line_that_the_file_repeats_goes_by_line_numbers_or_to_each_replacement(stored, repo):
    line = "    retries = settings.get('payment_retries', 3)"
    text = f"def pay():\n{line}\ndef refund():\n{line}\n"
    numbered = repo.session().user("Retry refunds")
    numbered.call("Edit", {"file_path": f"{repo.top}/a.py", "old_string": "    pass", "new_string": line})
    hunk = {"oldStart": 4, "oldLines": 1, "newStart": 4, "newLines": 1, "lines": ["-    pass", f"+{line}"]}
    numbered.result("Edited", toolUseResult={"structuredPatch": [hunk]})
    replacer = repo.session(2).user("Retry all").change("b.py", "    pass", line, replace_all=True)
    replacer.run(f'sed -i "s/    pass/{line}/" c.py')
    patcher = Codex(3, cwd=str(repo.top)).user("Retry both").edit("d.py", hunk=f"-    a\n+{line}\n@@\n-    b\n+{line}")
    box = stored(numbered, replacer, patcher)
    assert [authors(box, repo.write(f"{name}.py", text)) for name in "abcd"] == [
        [0, 0, 0, 1],
        [0, 2, 0, 2],
        [0, 2, 0, 2],
        [0, 3, 0, 3],
    ]


def test_lines_outlive_a_squash_a_rebase_and_a_rename(stored, repo):
    repo.git("switch", "-qc", "topic")
    first, second = wrote_cart(repo), repo.session(2, hour=10).user("Add tax").change("cart.py", CART, CART + TAX)
    first.commit(repo, "Add totals", **{"cart.py": CART})
    second.commit(repo, "Add tax", **{"cart.py": CART + TAX})
    repo.git("reset", "--soft", "HEAD~")
    repo.git("commit", "--amend", "-qm", "Both")
    repo.git("switch", "-q", "main")
    repo.commit("Meanwhile", other="x\n")
    repo.git("rebase", "-q", "main", "topic", at="2026-03-03T09:00:00")
    repo.git("mv", "cart.py", "basket.py")
    repo.commit("Rename", at="2026-03-04T09:00:00")
    box = stored(first, second)
    assert authors(box, repo.top / "basket.py") == [1, 1, 1, 2, 2, 2]
    assert evidence(box, repo.top / "basket.py") == {"edit"}


def test_lines_that_were_moved_to_another_file_are_followed(stored, repo):
    moved = repo.write("money/sums.py", "import math\n" + CART)
    box = stored(wrote_cart(repo))
    assert authors(box, moved) == [0, 1, 1, 1]
    assert f"moved from {repo.top}/cart.py" in box.run("blame", moved).stdout


def test_a_formatter_may_split_join_indent_and_requote(stored, repo):
    written = "send('order_confirmed', customer.email, retries=3)\nlimits = [\n  10,\n  20,\n]\n"
    formatted = 'send(\n\t"order_confirmed",\n\tcustomer.email,\n\tretries = 3,\n)\nlimits = [10, 20]\n'
    repo.commit("Format", **{"mail.py": formatted})
    assert authors(stored(repo.session().user("Mail").write("mail.py", written)), repo.top / "mail.py") == [1] * 6


@pytest.mark.parametrize(
    "cwd", ["/Users/b/code/shop", "/Users/b/shop/.worktrees/x", "/srv/checkout-2", "C:\\src\\shop"]
)
def test_sessions_count_from_any_clone_or_machine(stored, repo, cwd):
    session = Session(cwd=cwd).user("Total").write("src/cart.py", CART).change("src/cart.py", "# end", "LIMIT = 3")
    repo.commit("Add", **{"src/cart.py": CART + "\nLIMIT = 3\n"})
    repo.git("worktree", "add", "-q", repo.top.parent / "elsewhere")
    assert authors(stored(session), repo.top.parent / "elsewhere/src/cart.py") == [1, 1, 1, 0, 1]


def test_the_same_file_in_a_repository_with_another_remote_is_not_this_ones(box, stored, repo):
    blog = Repo(box.root / "blog", "https://github.com/acme/blog.git")
    session = blog.session().user("Start").write("cart.py", CART).write("../shop/tax.py", TAX)
    stored(session)
    assert authors(box, repo.write("cart.py", CART)) == [0, 0, 0]
    assert authors(box, repo.write("tax.py", TAX)) == [1, 1, 1]


def test_another_projects_boilerplate_is_not_this_ones(stored, repo):
    line = "from collections import defaultdict\n"
    box = stored(Session(cwd="/srv/blog").user("Start").write("main.py", line).write("sums.py", CART))
    assert authors(box, repo.write("main.py", line + CART)) == [0, 0, 0, 0]


LINE = "TIMEOUT_SECONDS = 30 * MINUTE"
WRITERS = {
    "heredoc": f"cat > src/limits.py <<'EOF'\n{LINE}\nEOF",
    "in a folder": f"cd src && cat <<EOF | tee -a limits.py\n{LINE}\nEOF",
    "echo": f"echo '{LINE}' >> src/limits.py",
    "printf": f"printf '{LINE}\\n' > src/limits.py",
    "sed": "sed -i '' 's/SECONDS = 5/SECONDS = 30 * MINUTE/' src/limits.py",
    "script": f"python - <<'EOF'\np = Path('src/limits.py')\np.write_text(p.read_text().replace('x', '{LINE}'))\nEOF",
    "patch": f"git apply <<'EOF'\n--- a/src/limits.py\n+++ b/src/limits.py\n@@ -1 +1 @@\n-x\n+{LINE}\nEOF",
}


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_a_shell_command_that_shows_the_text_wrote_it(stored, repo, command):
    assert authors(stored(repo.session().user("Go").run(command)), repo.write("src/limits.py", LINE)) == [1]


def test_a_command_that_only_mentions_the_text_did_not(stored, repo):
    session = repo.session().user("Go").run(f"grep '{LINE}' limits.py 2>/dev/null").run("cat limits.py", LINE)
    session.run(f"git commit limits.py -F - <<'EOF'\n{LINE}\nEOF").run(f"sed -i 's/{LINE}/x/' limits.py")
    assert authors(stored(session), repo.write("limits.py", LINE)) == [0]


def test_a_patch_with_a_relative_path_counts(stored, repo):
    session = (
        Codex(cwd=str(repo.top)).user("Tax").edit("tax.py", hunk="\n".join(f"+{line}" for line in TAX.splitlines()))
    )
    assert authors(stored(session), repo.write("tax.py", TAX)) == [1, 1, 1]


def test_a_subagents_lines_have_the_persons_prompt(stored, repo):
    parent = repo.session().user("Total the cart").call("Agent", {"prompt": "Write cart.py"})
    child = Session(subagent="a1", cwd=str(repo.top), start=parent.clock.isoformat()).user("Write cart.py")
    box = stored(parent.wait(60).result("Done").user("Thanks"), child.write("cart.py", CART))
    [run] = box.json("blame", repo.write("cart.py", CART), "--json")
    assert (run["session_id"], run["subagent_id"], run["prompt"]) == (parent.id, "agent-a1-00000001", "Total the cart")


@pytest.mark.parametrize("name", ["--help", "-L", ":(top)*", 'a "b" OR\tc', "é\x1b[2J.py"])
def test_odd_names_and_prompts_stay_text(stored, repo, name):
    repo.commit("Add", **{name: CART + "# \x1b]0;title\x07\n"})
    box = stored(repo.session().user("Total \x1b[31m\u202ethe cart").write(name, CART))
    shown = box.run("blame", "--", name, cwd=repo.top).stdout
    assert "you: Total the cart" in shown
    assert "\x1b" not in shown
    assert "not committed" not in shown


def test_masking_keeps_the_lines_in_place(stored, repo):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    box = stored(repo.session().user(f"Use {token}").write("cart.py", CART))
    shown = box.run("blame", repo.write("cart.py", f"TOKEN = '{token}'\n{CART}"), "--mask").stdout
    assert token not in shown
    assert "you: Use [masked]" in shown
    assert "2 │ def total" in shown


def test_the_repository_is_left_as_it_was(stored, repo):
    repo.commit("Add", **{"cart.py": CART})
    repo.write("cart.py", CART + TAX)
    box = stored(wrote_cart(repo))

    def files():
        return {path: path.stat().st_mtime_ns for path in repo.top.rglob("*")}

    before = files()
    assert box.json("blame", "cart.py", "--json", cwd=repo.top)[0]["session_id"] == session_id(1)
    assert box.json("why", "HEAD", "--json", cwd=repo.top)[0]["session_id"] == session_id(1)
    assert files() == before


def test_each_error_is_one_line(stored, repo):
    box = stored(wrote_cart(repo))
    repo.write("cart.py", CART)
    repo.write("logo.png", "\x89PNG\0")
    (box.home / "loose.py").write_text(CART)
    for arguments, env, status, cause in [
        ([box.home / "loose.py"], {}, 1, "is not in a git repository"),
        (["cart.py"], {"PATH": "/nowhere"}, 1, "git is not installed"),
        (["logo.png"], {}, 1, "is a binary file"),
        (["gone.py"], {}, 1, "does not exist"),
        (["."], {}, 1, "is not a file"),
        (["cart.py", "-L", "9,12"], {}, 2, "has 3 lines"),
        (["cart.py", "-L", "a,b"], {}, 2, "is not a range"),
    ]:
        [line] = box.run("blame", *arguments, env=env, status=status, cwd=repo.top).stderr.splitlines()
        assert cause in line
    assert box.json("blame", repo.write("empty.py", ""), "--json") == []


def test_a_repository_with_no_commit_or_a_missing_list_of_ignored_revisions_is_blamed(stored, repo):
    box = stored(wrote_cart(repo))
    repo.commit("Add", **{"cart.py": CART})
    repo.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    assert authors(box, repo.top / "cart.py") == [1, 1, 1]
    repo.git("checkout", "-q", "--orphan", "new")
    assert authors(box, repo.top / "cart.py") == [1, 1, 1]


def test_a_hunk_is_found_however_its_lines_are_broken():
    chance = random.Random(1)

    def broken(words):
        return "".join(word + chance.choice([" ", " ", ", ", "\n", "\n\t"]) for word in words).strip().split("\n")

    for _ in range(200):
        words = [f"word{chance.randrange(10**6)}" for _ in range(chance.randrange(5, 40))]
        lines = broken(words)
        [run] = Text(["before", *lines, "after"]).runs(Change("a", [Hunk([f"+{line}" for line in broken(words)])]))
        assert (run.added, run.is_whole) == (list(range(1, len(lines) + 1)), True)


def test_masking_changes_no_finding_and_covers_what_git_says(stored, repo):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    text = f"DEPLOY_TOKEN = '{token}'\n"
    box = stored(repo.session().user("Set up the deploy").write("deploy.py", text))
    repo.commit(f"Deploy with {token}", **{"deploy.py": text})
    path = repo.top / "deploy.py"
    with History(box.db) as history, history.masked() as masked:
        assert masked.blame(path).runs == history.blame(path).runs
        assert masked.blame(path).lines == masked.file(path).blame.lines == ["DEPLOY_TOKEN = '[masked]'"]
        found = masked.why("HEAD", repo.top)
    assert found.subject.endswith("Deploy with [masked]")
    assert [row["share"] for row in found.sessions] == [1]
