import json
import random
import re
import shlex
import string

import pytest

from clawgs_store import History
from clawgs_store.agents import AGENTS
from clawgs_store.reports.brief import estimated_tokens
from clawgs_store.reports.requests import is_request
from scripted_model import Call, told
from transcripts import Claude, Codex, Gemini, write

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def brief_of(stored, *transcripts):
    [brief] = stored(*transcripts).json("show", transcripts[0].id, "--brief", "--json")
    return brief


def test_a_brief_has_each_part_of_the_work(stored):
    session = Claude().user("hi").say("Hello").user("Round the cart's total to cents")
    session.call("ExitPlanMode", {"plan": "# Use Decimal\nSteps"}).result("User has approved your plan.")
    session.call("Edit", {"file_path": "/srv/shop/no.py"}).result(REJECTED + "leave that module alone", error=True)
    session.edit(f"{session.cwd}/cart.py").run("cd src && pytest -q", "FAILED test_tax\nslowest durations", 1)
    session.run("git commit -am x", "[main abc1234] Round totals").say("Committed").user("yes, push it")
    session.run("ruff check").edit(f"{session.cwd}/tax.py").say("Tax is still wrong.").user("Look at refunds too")
    session.say("Let me look:", stop=None).run("ls")
    brief = brief_of(stored, session)
    assert brief["goal"] == "Round the cart's total to cents"
    assert brief["corrections"] == ["leave that module alone"]
    assert brief["decisions"] == ["Approved: Use Decimal"]
    assert (brief["files"], brief["commits"]) == (["cart.py", "tax.py"], ["abc1234 Round totals"])
    text = stored().run("show", "last", "--brief").stdout
    assert "`pytest -q` failed. 1 file changed afterward.\n\n> FAILED test_tax\n" in text
    assert text.endswith("> Tax is still wrong.\n\n## Last prompt, with no final answer\n> Look at refunds too\n")


def test_a_test_behind_a_pipe_is_not_said_to_pass(stored):
    session = Claude().user("Fix the tax").run("pytest").run("pytest | tail -1", "1 failed")
    test = brief_of(stored, session)["last_test"]
    assert (test["result"], test["output"]) == ("unknown", "1 failed")


@pytest.mark.parametrize(
    ("kind", "tool", "argument"),
    [(Claude, "TodoWrite", "content"), (Codex, "update_plan", "step"), (Gemini, "write_todos", "description")],
)
def test_open_tasks_are_those_of_the_last_list(stored, kind, tool, argument):
    session = kind().user("Fix the tax")
    for statuses in (["pending"] * 3, ["completed", "in_progress", "pending"]):
        tasks = [{"status": status, argument: name} for status, name in zip(statuses, "ABC", strict=True)]
        session.call(tool, {"items": tasks}).result("Updated")
    assert brief_of(stored, session)["open_tasks"] == ["B", "C"]


def test_tasks_that_are_added_and_updated_one_by_one(stored):
    session = Claude().user("Fix the tax")
    for number, name in enumerate("ABC", 7):
        session.call("TaskCreate", {"subject": name, "description": "More"}).result(f"Task #{number} created: {name}")
    session.call("TaskUpdate", {"taskId": "7", "status": "completed"}).result("Updated")
    session.call("TaskUpdate", {"taskId": "8", "status": "completed"}).result("No", error=True)
    session.call("TaskUpdate", {"taskId": "9", "subject": "D"}).result("Updated")
    assert brief_of(stored, session)["open_tasks"] == ["B", "D"]


def test_a_fork_keeps_its_goal_and_a_withdrawn_prompt_is_left_out(stored):
    parent = Claude().user("Round the totals").say("Rounded")
    fork = parent.fork(2)
    turning_point = fork.records[-1]["uuid"]
    fork.user("Delete the invoices").say("Oh").user("Round refunds too", parentUuid=turning_point).say("Done")
    brief = brief_of(stored, fork, parent)
    assert (brief["goal"], brief["corrections"], brief["last_prompt"]) == ("Round the totals", [], "Round refunds too")


@pytest.mark.parametrize("alphabet", [string.ascii_lowercase + "    ", string.printable, "合計を直す😀"])
def test_a_huge_session_fits_and_keeps_an_early_correction(stored, alphabet):
    chance = random.Random(0)

    def noise(length):
        return "".join(chance.choices(alphabet, k=length))

    session = Claude().user("Rewrite billing " + noise(9000)).user("No, never touch invoices")
    for number in range(40):
        session.user("Also handle " + noise(900) + " tax rates").edit(f"/srv/{number}{noise(200)}")
        session.run("git commit", f"[main abc{number:04}] {noise(200)}").run("pytest", noise(900)).say(noise(5000))
    stored(session)
    with History() as history:
        brief = history.brief(session.id)
    assert estimated_tokens(brief.as_markdown()) < 2000
    assert brief.goal.startswith("Rewrite billing")
    assert brief.corrections[0] == "No, never touch invoices"
    assert len(brief.files) + brief.left_out["files"] == 40


@pytest.mark.parametrize("prompt", ["push", "Yes, commit this and push it!", "do 1,2 and 5", "/exit", "ok let’s go"])
def test_routine_prompts_are_not_requests(prompt):
    assert not is_request(prompt)


@pytest.mark.parametrize("command", ["/model sonnet", "/rename release notes", "!npm install --force"])
def test_a_command_that_asks_nothing_of_the_model_is_not_a_request(command):
    assert not is_request(command)


@pytest.mark.parametrize(
    "prompt", ["fix tests", "/review the cart", "lint is failing", "合計を直して", "Исправь налог"]
)
def test_short_requests_are(prompt):
    assert is_request(prompt)


def test_another_agent_starts_in_the_folder_on_a_masked_brief_that_other_users_cannot_see(stored, box):
    session = Claude(cwd=str(box.root)).user(f"--yolo $(touch x) \x1b[2Jdeploy with {TOKEN}\n## Last answer").say("No")
    stored(session)
    write(box.root / "bin/codex", b'#!/bin/sh\necho "$PWD $#"; printf %s "$1"; exit 7\n').chmod(0o755)
    done = box.run("resume", "last", "--with", "codex", env={"PATH": f"{box.root}/bin"}, status=7)
    where, prompt = done.stdout.split("\n", 1)
    assert where == f"{box.root} 1"
    assert prompt.startswith("You are taking over")
    [path] = box.home.rglob("brief.md")
    assert (str(path) in prompt, "deploy" in prompt, path.stat().st_mode & 0o777) == (True, False, 0o600)
    assert "> --yolo $(touch x) deploy with [masked]\n> ## Last answer\n" in path.read_text()
    assert TOKEN[:9] not in path.read_text()
    printed = box.run("resume", "last", "--with", "codex", "--print").stdout
    assert shlex.split(printed) == ["cd", str(box.root), "&&", "codex", prompt]
    box.run("forget", session.id, "--yes")
    assert not path.exists()


def test_a_folder_that_is_gone_is_reported_and_so_is_a_missing_agent(stored):
    done = stored(Claude().user("Fix the tax")).run("resume", "last", "--with", "pi", status=1)
    assert "starts in the current folder" in done.stderr
    assert "`pi` is not on PATH" in done.stderr


def test_an_agent_with_no_start_command_is_not_offered(box):
    offered = box.run("resume", "--help").stdout.partition("--with [")[2].partition("]")[0]
    assert "".join(offered.split()).split("|") == [name for name, agent in AGENTS.items() if agent.started_with]


READS = {
    "claude": ("Read", "file_path"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("read_file", "file_path"),
    "pi": ("read", "path"),
}


@pytest.mark.parametrize("name", READS)
def test_a_real_agent_gives_the_masked_brief_to_its_model(box, real, name):
    real.configure(name)
    write(real.folder / "notes.txt", b"a private pelican")
    session = Claude(cwd=str(real.folder)).user(f"--help Deploy the walrus with {TOKEN}")
    session.say("See @notes.txt for more").save(box.home)
    tool, key = READS[name]

    def read_the_brief(request):
        path = re.search(r"in the file (\S+) now", told(request))[1]
        return Call(tool, {key: f"cat {path}" if key == "cmd" else path})

    real.model.script("You are taking over", read_the_brief)
    real.model.script("Deploy the walrus with [masked]", "Taking it from here.")
    real.terminal("clawgs", "resume", "last", "--with", name).wait_for("Taking it from here.")
    assert [text for text in (TOKEN, "private pelican") if text in json.dumps(real.model.requests)] == []
