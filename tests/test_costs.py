"""Guards on speed, with no clock in them: what is imported, how many bytes are read, and how much SQLite does."""

import subprocess
import sys

import psutil
import pytest

from clawgs_store import ExtractOptions, Source
from clawgs_store.extract.snapshots import Snapshots
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from clawgs_store.sources import lines
from rows import instructions
from transcripts import Claude, append

NEVER_FOR_A_QUICK_COMMAND = {
    "datasette",
    "genai_prices",
    "httpx",
    "logging",
    "psutil",
    "sqlite_utils",
    "watchdog",
    "zstandard",
}


@pytest.mark.parametrize(
    ("command", "also_never"),
    [
        ("import", {"msgspec"}),
        ("search cart", {"msgspec", "click"}),
        ("search cart --json", {"msgspec", "click"}),
        ("search cart --since 7d", {"msgspec"}),
        ("sessions", {"msgspec"}),
        ("usage", {"msgspec"}),
        ("show 0", {"msgspec"}),
        ("query VALUES(1)", {"msgspec"}),
        (f"extract --tool claude --input {Claude().path}", {"clawgs_store.agents.reader"}),
        (f"extract --input {Claude().path}", {"clawgs_store.agents.reader"}),
    ],
)
def test_a_command_with_nothing_new_imports_nothing_slow(stored, command, also_never):
    box = stored(Claude().user("Fix the cart").say("Done"))
    log = box.run(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "clawgs_store.db.connection" in imported
    assert imported & (NEVER_FOR_A_QUICK_COMMAND | also_never) == set()


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_search_prints_the_same_with_and_without_click(stored, flags):
    box = stored(Claude().user("Fix the cart").say("The cart is fixed"))
    assert "cart is fixed" in (plain := box.run("search", "the", *flags, "cart").stdout)
    assert plain == box.run("search", *flags, "--", "the", "cart").stdout


def test_importing_the_package_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import clawgs_store; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["clawgs_store"]


def session_of(steps):
    claude = Claude().user("Start")
    for step in range(steps):
        claude.edit(f"/srv/{step}.py").run("pytest", "passed " * 300).say("Next")
    return claude


def test_an_append_and_a_snapshot_cost_the_same_in_a_long_session(box, monkeypatch):
    costs = []
    for steps in (20, 1000):
        claude = session_of(steps)
        monkeypatch.setenv("CLAWGS_DB", str(box.root / f"{steps}.db"))
        file, snapshots = claude.save(box.home), Snapshots()
        source = Source(tool="claude", path=str(file), discovered=False, cwd="")
        snapshots.read(source, ExtractOptions())
        append(file, claude.user("More").say("Yes").records[-2:])
        costs.append(instructions(snapshots._db, lambda s=snapshots, source=source: s.read(source, ExtractOptions())))
    assert 0 < costs[1] <= costs[0] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="counts bytes with /proc")
def test_a_watched_append_reads_only_the_ends_of_a_large_file(stored, box):
    claude = Claude().user("Start").raw(*[{"type": "progress", "data": "x" * 1000}] * 8000)
    stored(claude)
    db = open_followed()
    catch_up(db)
    append(box.home / claude.path, claude.user("More").records[-1:])
    before = psutil.Process().io_counters().read_chars
    assert len(catch_up(db, is_quick=True).jobs) == 1
    assert psutil.Process().io_counters().read_chars - before < 2 * lines.SPOT_CHECK + 750_000


def test_unchanged_files_are_not_opened(stored, box, monkeypatch):
    stored(Claude().user("Start"))
    monkeypatch.setattr("builtins.open", None)
    assert catch_up(open_followed()).jobs == []


def test_one_more_fork_costs_no_more_than_in_proportion_to_the_forks_before_it(box):
    parent, db, costs = Claude().user("Start"), open_followed(), []
    for step in range(5):
        parent.say(f"Reply {step}")
    parent.save(box.home)
    for number in range(2, 82):
        parent.fork(number).user(f"Try {number}").save(box.home)
        if number in (20, 80):
            catch_up(db)
        elif number in (21, 81):
            costs.append(instructions(db, lambda: catch_up(db)))
    assert 0 < costs[1] <= costs[0] * 5
