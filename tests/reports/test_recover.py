"""`recover`: replaying reads, writes and edits."""

import random

import pytest

from clawgs_store import History
from clawgs_store.agents import AGENTS
from clawgs_store.errors import ClawgsError
from repos import CART, TAX, Repo, Session
from transcripts import Codex, Gemini, Pi

PATH = "/srv/shop/cart.py"
FLOORED = CART.replace("round(", "floor(")


def recovered(box, path=PATH, at=None):
    with History(box.db) as history:
        found = history.recover(path, at)
    return found.text, " ".join(found.doubts)


def wrote():
    return Session().user("Total the cart").write("cart.py", CART)


def test_reads_writes_and_edits_are_replayed_across_sessions_and_agents(stored):
    first = (
        Session().user("Look").read("cart.py", CART).run("git status && pytest").change("cart.py", "round(", "floor(")
    )
    last_line = FLOORED.splitlines()[-1]
    patch = "\n".join([f" {last_line}", *(f"+{line}" for line in TAX.splitlines())])
    box = stored(first, Codex(2, start="2026-03-03T09:00:00").user("Add tax").edit("cart.py", hunk=patch))
    done = box.run("recover", PATH)
    assert (done.stdout, "warning" in done.stderr) == (FLOORED + TAX, False)
    assert recovered(box, at="2026-03-02") == (FLOORED, "")
    rows = box.json("recover", PATH, "--list", "--json")
    assert [(row["action"], row["lines"]) for row in rows] == [("read", 3), ("edit", 3), ("edit", 6)]
    assert box.run("recover", PATH, "--at", rows[0]["event_id"]).stdout == CART
    assert "had read or written all of" in box.run("recover", PATH, "--at", "2026-03-01", status=1).stderr
    assert box.json("recover", "other.py", "--list", "--json") == []


@pytest.mark.parametrize("text", ["", "no newline", "\n\n", "-a\n+b\n@@ c\n\tdé\n", "crlf\r\nlines\r\n"])
def test_a_written_file_comes_back_exactly(stored, text):
    assert recovered(stored(Session().user("Go").write("cart.py", text))) == (text, "")


def test_random_replacements_give_what_the_agents_tool_did(stored):
    chance, session = random.Random(2), Session().user("Go")
    text = "".join(f"line {number} of {number % 7}\n" for number in range(400))
    session.write("cart.py", text)
    for turn in range(80):
        start = chance.randrange(len(text) - 40)
        old, new = (
            text[start : start + chance.randrange(9, 40)].strip("\n"),
            chance.choice([f"x{turn}", f"y\n\nz{turn}"]),
        )
        session.change("cart.py", old, new, replace_all=text.count(old) > 1)
        text = text.replace(old, new)
    assert recovered(stored(session)) == (text, "")


def test_an_agents_own_patch_is_applied_at_its_line_numbers(stored):
    session = Session().user("Go").write("cart.py", "a\nb\na\nb\n")
    hunk = {"oldStart": 3, "oldLines": 2, "newStart": 3, "newLines": 2, "lines": [" a", "-b", "+c"]}
    session.call("Edit", {"file_path": PATH, "old_string": "b", "new_string": "c"})
    assert recovered(stored(session.result("Edited", toolUseResult={"structuredPatch": [hunk]}))) == (
        "a\nb\na\nc\n",
        "",
    )


def test_other_agents_whole_reads_count_and_cut_ones_do_not(stored):
    cut = "x\n\n[Showing lines 1-1 of 9000. Use offset=2 to continue.]"
    pi = Pi().user("Look").call("read", {"path": "cart.py"}).result(CART).call("read", {"path": "cart.py"}).result(cut)
    box = stored(pi, Gemini(2).user("Look").call("read_file", {"file_path": "/srv/shop/tax.py"}).result(TAX.strip()))
    assert recovered(box) == (CART, "")
    assert recovered(box, "/srv/shop/tax.py") == (TAX.strip(), "")


DOUBTS = {
    "`ruff format .`": lambda session: session.run("ruff format .").change("cart.py", "round(", "floor("),
    "does not fit": lambda session: session.change("cart.py", "typed by hand", "x"),
    "several places": lambda session: session.change("cart.py", "discount", "rebate"),
    "saw other lines": lambda session: session.read("cart.py", "    pass", first=2, offset=2),
    "is left out": lambda session: session.run("sed -i 's/round/floor/' cart.py"),
    "not known to have succeeded": lambda session: session.call("Write", {"file_path": PATH, "content": TAX}),
    "escape codes": lambda session: session.write("cart.py", "RED = '\x1b[31m'\n"),
    "may have cut": lambda session: session.run("cat cart.py", TAX),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_it_says_when_it_cannot_be_sure_until_the_file_is_read_again(stored, doubt):
    session = DOUBTS[doubt](wrote())
    warnings = [line for line in stored(session).run("recover", PATH).stderr.splitlines() if "warning: unsure" in line]
    assert doubt in warnings[0]
    assert recovered(stored(session.read("cart.py", FLOORED))) == (FLOORED, "")


def test_a_time_before_a_read_that_differs_is_unsure(stored):
    box = stored(wrote().wait(3600).read("cart.py", FLOORED))
    text, doubts = recovered(box, at="2026-03-02T09:30")
    assert text == CART
    assert doubts.startswith("Something unrecorded changed the file")


def test_edits_or_parts_alone_give_no_file(stored):
    box = stored(Session().user("Go").read("cart.py", CART, limit=4).change("cart.py", "round(", "floor("))
    with pytest.raises(ClawgsError, match="had read or written all of"):
        recovered(box)


def test_the_file_that_an_edit_found_replaces_what_was_known_before(stored):
    def floor(session):
        session.call("Edit", {"file_path": PATH, "old_string": "round(subtotal", "new_string": "floor(subtotal"})
        return session.result("Edited", toolUseResult={"originalFile": CART + TAX})

    assert recovered(stored(floor(Session().user("Go")))) == (FLOORED + TAX, "")
    box = stored(floor(Session(2, start="2026-03-03T09:00:00").write("cart.py", CART).wait(3600).run("make fix")))
    assert recovered(box) == (FLOORED + TAX, "")
    text, doubts = recovered(box, at="2026-03-03T09:30")
    assert (text, doubts.startswith("Something unrecorded changed the file")) == (CART, True)


def test_a_file_comes_back_after_a_here_document_a_move_and_a_deletion(stored):
    session = Codex().user("Go").run(f"cat > old.py <<'EOF'\n{CART}EOF")
    for patch in (
        "Update File: old.py\n*** Move to: cart.py\n@@\n-def total(prices, discount):\n+def total():",
        "Delete File: cart.py",
    ):
        session.call("apply_patch", {"input": f"*** Begin Patch\n*** {patch}\n*** End Patch"}).result("Success.")
    done = stored(session.run("rm -rf .")).run("recover", PATH)
    assert done.stdout == CART.replace("prices, discount", "")
    assert "It was deleted" in done.stderr
    assert "warning" not in done.stderr


def test_checkouts_are_never_mixed_and_another_machines_copy_will_do(stored, box):
    repo = Repo(box.root / "shop")
    elsewhere = Session(2, cwd="/Users/b/shop", start="2026-03-03T09:00:00").user("Go")
    elsewhere.write("cart.py", FLOORED).write("src/tax.py", TAX).write("docs/src/tax.py", "other\n")
    stored(
        repo.session().user("Go").write("cart.py", CART), elsewhere, Session(3, cwd="/srv/blog").write("cart.py", "")
    )
    assert recovered(box, repo.top / "cart.py") == (CART, "")
    assert box.run("recover", "src/tax.py", cwd=repo.top).stdout == TAX
    assert "is in several projects" in box.run("recover", "cart.py", status=1).stderr


def test_no_file_is_written_over_unasked(stored):
    box = stored(wrote())
    target = box.home / "cart.py"
    target.write_text("mine")
    assert box.run("recover", "cart.py").stdout == CART
    assert "exists" in box.run("recover", PATH, "-o", target, status=1).stderr
    assert target.read_text() == "mine"
    box.run("recover", PATH, "-o", target, "--force")
    assert target.read_text() == CART


@pytest.mark.parametrize(
    ("agent", "output"),
    [
        *((agent, "a\n\nb\n") for agent in ("copilot", "droid", "qwen", "openclaw")),
        ("omp", "a\n\nb"),
        ("kimi", "1\ta\n2\t\n3\tb"),
        ("cline", "1 | a\n2 | \n3 | b\n\n(File has 3 lines total.)"),
    ],
)
def test_a_read_whose_cuts_are_not_all_known_gives_the_file_with_a_doubt(agent, output):
    tool = AGENTS[agent].read_tool
    assert tool.reading("cart.py", output) == (1, ["a", "", "b", ""], True, True)
    cut = tool.reading("cart.py", f"{output}\n[Showing lines 1-3 of 900]")
    assert not (cut and cut.is_whole)
