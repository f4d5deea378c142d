"""`why`, on real repositories."""

import pytest

from repos import CART, TAX, Repo, Session

ADDRESS = "https://github.com/acme/shop/pull/12"


@pytest.fixture
def repo(box):
    return Repo(box.root / "shop")


def why(box, repo, target, *keys):
    rows = box.json("why", "--json", "--", target, cwd=repo.top)
    return [(int(row["session_id"][:8], 16), *map(row.get, keys)) for row in rows]


def test_sessions_are_listed_by_their_share_and_the_committer_after_the_writers(stored, repo):
    small = repo.session().user("Add tax").write("tax.py", TAX)
    large = repo.session(2, hour=10).user("Total the cart").write("cart.py", CART).write("again.py", CART)
    committer = repo.session(3, hour=11).user("Commit it all")
    sha = committer.commit(repo, "Add money", **{"tax.py": TAX, "cart.py": CART, "again.py": CART})
    box = stored(small, large, committer)
    for target in ("HEAD", sha[:9], ":/Add money", "HEAD~..", "main@{0}"):
        assert why(box, repo, target, "lines", "share", "evidence", "prompt") == [
            (2, 6, 0.667, "edits", "Total the cart"),
            (1, 3, 0.333, "edits", "Add tax"),
            (3, 0, 0, "commit hash", "Commit it all"),
        ]
    assert why(box, repo, "HEAD~") == []


def test_the_story_has_the_requests_what_was_turned_down_and_the_checks(stored, repo):
    session = repo.session().user("Tidy the imports").run("ruff check .").user("Total the cart")
    session.call("Write", {"file_path": f"{repo.top}/floats.py", "content": "x"})
    session.result("The user doesn't want to proceed. To tell you how, the user said:\nNo floats", error=True)
    session.write("cart.py", CART).run("pytest", code=1).run("pytest").run("mypy . | tail").user("Ship the totals")
    session.commit(repo, "Add totals", **{"cart.py": CART})
    box = stored(session.user("Now the docs").run("make test"))
    [row] = box.json("why", "HEAD", "--json", cwd=repo.top)
    assert [said["text"] for said in row["requests"]] == ["Total the cart", "Ship the totals"]
    assert [(each["detail"], each["words"]) for each in row["turned_down"]] == [(f"{repo.top}/floats.py", "No floats")]
    assert [(each["command"], each["result"], each["failures"]) for each in row["checks"]] == [
        ("pytest", "passed", 1),
        ("mypy .", "unknown", 0),
    ]
    shown = box.run("why", "HEAD", cwd=repo.top).stdout
    assert "floats.py (rejected): No floats" in shown
    assert "pytest (passed; 1 of 2 runs failed)" in shown


def test_it_goes_back_to_the_plan_and_down_into_subagents(stored, repo):
    plan = "# Cart totals\n\nSum the prices, then round once."
    planner = repo.session().user("Plan how to total the cart").call("ExitPlanMode", {"plan": plan})
    planner.result("The user doesn't want to proceed with this tool use.", error=True)
    source = f"If you need specific details, read the full transcript at: /home/a/{planner.path}"
    worker = repo.session(2, hour=10).user(f"Implement the following plan:\n\n{plan}\n\n{source}", planContent=plan)
    child = Session(2, subagent="a1", cwd=str(repo.top), start="2026-03-02T10:01:00").user("Write cart.py")
    repo.commit("Add totals", **{"cart.py": CART})
    box = stored(planner, worker, child.write("cart.py", CART).run("pytest"))
    [(number, lines, [planned], [helper], [check])] = why(box, repo, "HEAD", "lines", "plans", "subagents", "checks")
    assert (number, lines, check["command"]) == (2, 3, "pytest")
    assert (planned["session_id"], planned["requests"][0]["text"]) == (planner.id, "Plan how to total the cart")
    assert (helper["session_id"], helper["task"]) == ("agent-a1-00000002", "Write cart.py")


def test_a_commit_is_known_after_a_rebase_or_a_new_subject_and_so_is_its_old_hash(stored, repo):
    session = repo.session().user("Total the cart").write("cart.py", CART).user("commit")
    old = session.commit(repo, "Add totals", **{"cart.py": CART})
    box = stored(session)
    repo.git("commit", "--amend", "-q", "--no-edit")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert why(box, repo, "HEAD", "evidence") == [(1, "edits, commit subject and time")]
    assert why(box, repo, old, "lines", "evidence") == [(1, 3, "edits, commit hash")]
    repo.git("commit", "--amend", "-qm", "Reworded")
    assert why(box, repo, "HEAD", "evidence") == [(1, "edits")]
    assert why(box, repo, old, "share", "prompt") == [(1, None, "Total the cart")]
    assert box.json("why", old[:7], "--json")[0]["prompt"] == "Total the cart"  # Outside any repository.
    assert why(box, repo, "f" * 40) == []


def test_a_deletion_belongs_to_whoever_deleted(stored, repo):
    repo.commit("Add", at="2026-03-02T09:30:00", **{"cart.py": CART + TAX})
    repo.commit("Drop tax", **{"cart.py": CART})
    writer = repo.session().user("Write").write("cart.py", CART + TAX)
    box = stored(writer, repo.session(2, hour=10).user("Drop tax").change("cart.py", TAX, ""))
    assert why(box, repo, "HEAD", "share") == [(2, 1)]


def test_a_persons_own_move_or_change_has_no_session(stored, repo):
    session = repo.session().user("Write").write("cart.py", CART + TAX)
    repo.commit("Add", at="2026-03-02T09:30:00", **{"cart.py": CART + TAX})
    repo.commit("Split", **{"cart.py": CART, "tax.py": TAX})
    repo.commit("By hand", **{"cart.py": CART + "CURRENCY_OF_THE_SHOP = 'EUR'\n"})
    box = stored(session)
    assert why(box, repo, "HEAD~") == []
    done = box.run("why", "HEAD", cwd=repo.top)
    assert done.stdout == ""
    assert "changed other lines of the same files at 2026-03-02 09:00" in done.stderr


def test_generated_lines_lead_to_the_session_that_saw_them_uncommitted(stored, repo):
    line = "example.com/money/decimal v1.4.0"
    repo.commit("Bump", **{"go.mod": f"{line}\n"})
    bumper = repo.session(hour=11).user("Bump decimal").wait(3300).run("go get -u ./... && cat go.mod", line)
    reviewer = repo.session(2, hour=11).user("Review my change").wait(3400).run("git diff && pytest", f"+{line}")
    earlier = repo.session(3).user("Try it").run("go get -u ./... && cat go.mod", line)
    later = repo.session(4, hour=13).user("Go on").run("make && git show", f"+{line}")
    assert why(stored(bumper, reviewer, earlier, later), repo, "HEAD", "evidence") == [
        (1, "inferred: it saw the lines")
    ]


def test_a_subject_that_a_session_worded_leads_to_it_unless_it_named_another_commit(stored, repo):
    subject, reused = "Regenerate the price tables", "Address the review comments"
    session = repo.session().user("Update prices").run("make tables").say(f"Commit it as `{subject}`.")
    session.commit(repo, reused, **{"a.txt": "1\n"})
    repo.commit(reused, **{"a.txt": "2\n"})
    repo.commit(subject, **{"prices.csv": "1,2\n"})
    box = stored(session)
    assert why(box, repo, "HEAD", "lines", "evidence") == [(1, 0, "inferred: it worded the subject")]
    assert why(box, repo, "HEAD~") == []


def test_an_old_edit_counts_where_it_explains_much_and_not_where_a_person_copied_it(stored, repo):
    own = "".join(f"LIMIT_{number} = {number}\n" for number in range(30))
    base = repo.commit("Add", at="2026-03-02T10:00:00", **{"cart.py": CART + own})
    repo.commit("Drop", at="2026-03-03T10:00:00", **{"cart.py": ""})
    repo.commit("Bring back and extend", at="2026-03-09T10:00:00", **{"cart.py": CART + own})
    repo.commit("Copy", at="2026-03-02T11:00:00", **{"copy.py": CART + own})
    repo.commit("Squash", at="2026-03-09T11:00:00", **{"tax.py": TAX})
    box = stored(repo.session().user("Write").write("cart.py", CART).write("tax.py", TAX))
    found = [why(box, repo, target, "lines") for target in (base, "HEAD~2", "HEAD~", "HEAD", f"{base}~..HEAD~2")]
    assert found == [[(1, 3)], [], [], [(1, 3)], [(1, 3)]]


def test_a_person_who_rewrote_the_same_line_differently_is_not_the_session(stored, repo):
    repo.commit("Add", at="2026-03-01T09:00:00", **{"cart.py": CART})
    last = CART.splitlines()[-1]
    repo.commit("By hand", **{"cart.py": CART.replace(last, "    return subtotal")})
    session = repo.session().user("Floor it").change("cart.py", last, "    return math.floor(subtotal - discount)")
    assert why(stored(session), repo, "HEAD") == []


@pytest.mark.parametrize("merge", ["open", "merged", "squashed"])
def test_a_pull_request_is_found_by_number_or_address(stored, repo, merge):
    repo.git("switch", "-qc", "totals")
    first = repo.session(branch="totals").user("Total the cart").write("cart.py", CART + "TOTALS_ARE_ROUNDED = True\n")
    first.commit(repo, "Add totals", **{"cart.py": CART + "TOTALS_ARE_ROUNDED = True\n"})
    second = repo.session(2, hour=10, branch="totals").user("Add tax").write("tax.py", TAX)
    second.commit(repo, "Add tax", **{"tax.py": TAX})
    opener = repo.session(3, hour=11, branch="totals").user("Open it").run("gh pr create --fill", ADDRESS)
    stranger = Session(4, cwd="/srv/blog").user("Open").run("gh pr create", "https://github.com/acme/blog/pull/12")
    repo.git("switch", "-q", "main")
    if merge == "merged":
        repo.git("merge", "--no-ff", "-qm", "Merge pull request #12 from acme/totals", "totals")
    elif merge == "squashed":
        repo.git("merge", "--squash", "totals")
        repo.commit("Totals and tax (#12)")
    box = stored(first, second, opener, stranger)
    for target in ("12", "#12", ADDRESS, f"{ADDRESS}/files?w=1"):
        assert why(box, repo, target, "lines") == [(1, 4), (2, 3), (3, 0)]
    assert why(box, repo, "https://github.com/acme/blog/pull/12", "evidence") == [(4, "pull request")]
    assert why(box, repo, "2") == []
    assert "Give its address" in box.run("why", "12", status=1).stderr


def test_each_error_is_one_line_and_a_revision_is_never_an_option(stored, repo):
    box = stored(repo.session().user("Hello"))
    for target, options, cause in [
        ("HEAD", {}, "is not in a git repository"),
        ("HEAD", {"cwd": repo.top, "env": {"PATH": "/nowhere"}}, "git is not installed"),
        ("no-such\x1b[2J", {"cwd": repo.top}, "is not a revision"),
        ("HEAD:README.md", {"cwd": repo.top}, "is not a revision"),
        ("--output=leak", {"cwd": repo.top}, "is not a revision"),
        ("--all..--output=leak", {"cwd": repo.top}, "is not a revision"),
    ]:
        [line] = box.run("why", "--", target, status=1, **options).stderr.splitlines()
        assert cause in line
        assert "\x1b" not in line
    assert repo.git("status", "--short") == ""
