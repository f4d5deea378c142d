"""The agent that docs/agents.md builds, and what the base reader derives for it."""

import re
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from types import ModuleType

import pytest

from clawgs_store.agents import AGENTS
from clawgs_store.db.connection import open_store
from clawgs_store.errors import ClawgsError
from clawgs_store.maintenance import resume
from rows import assert_sound, take_in
from transcripts import Claude, append, write

PAGE = Path(__file__).parents[2] / "docs/agents.md"


def examples(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def quill(box, monkeypatch):
    """Installs the documented agent. Gives a function that appends records, imports, and returns the snapshot."""
    for name, code in zip(["clawgs_quill", "clawgs_quill.reader"], examples("python"), strict=True):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        exec(code, vars(sys.modules[name]))
    monkeypatch.setitem(AGENTS, "quill", sys.modules["clawgs_quill"].Quill())
    path = write(box.home / ".quill/sessions/one.jsonl", [{"type": "start", "text": "/srv/shop"}])

    def then(*records):
        append(path, list(records))
        assert take_in() == []
        assert_sound(box.db)
        return box.sql("SELECT phase, awaiting_user_text FROM snapshots")[0]

    return then


def said(type, text=""):
    return {"type": type, "text": text}


def call(id, tool, **arguments):
    return {"type": "call", "id": id, "tool": tool, "arguments": arguments}


def result(id, text="", **fields):
    return {"type": "result", "id": id, "text": text, **fields}


def test_edits_commits_usage_and_cues_follow_from_plain_statements(box, quill):
    quill(said("prompt", "Round the total"), call("a", "replace", path="cart.py", before="x", after="y"), result("a"))
    assert box.column("SELECT kind FROM action_cues") == ["validation_missing_after_edit"]
    quill(call("b", "run", command="pytest && git status"), result("b"))
    assert box.column("SELECT kind FROM action_cues") == ["commit_ready"]
    quill(call("c", "run", command="git commit -am Round"), result("c", "[main abc1234] Round"))
    quill(said("reply", "Rounded."), {"type": "usage", "id": "d", "tokens_in": 9, "tokens_out": 2}, said("end"))

    assert box.sql("SELECT session_id, agent, title FROM sessions") == [("one", "quill", "Round the total")]
    assert box.column("SELECT text FROM events WHERE tool_name = 'replace' ORDER BY id LIMIT 1") == ["cart.py\n-x\n+y"]
    assert box.column("SELECT file_path FROM file_edits") == ["/srv/shop/cart.py"]
    assert box.column("SELECT sha FROM commits") == ["abc1234"]
    assert box.column("SELECT text FROM events WHERE tokens_out = 2") == ["Rounded."]
    assert box.sql("SELECT user_task, token_count FROM snapshots") == [("Round the total", 9)]
    assert box.column("SELECT kind FROM action_cues") == ["awaiting_user"]


def test_the_phase_follows_the_calls_that_are_still_open(box, quill):
    assert quill(said("prompt", "Go"), call("lost", "run", command="sleep 9")) == ("tool", None)
    assert quill(said("prompt", "Try again"), said("reply", "Looking")) == ("working", None)
    assert quill(call("a", "run", command="ls"), call("b", "run", command="make"), result("a")) == ("tool", None)
    assert quill(call("q", "ask", questions=[{"question": "Which?"}]), result("b")) == ("question", "Which?")
    assert quill(result("q", "The red one")) == ("working", None)
    assert quill(said("reply", "Done."), said("reply", "More?"), said("end"), said("end")) == ("done", "Done.\nMore?")
    assert box.column("SELECT text FROM events WHERE subtype = 'answer'") == ["The red one"]


def test_an_agent_with_no_resume_command_refuses(box, quill):
    quill(said("prompt", "Go"))
    with closing(open_store(str(box.db))) as db, pytest.raises(ClawgsError, match="Quill has no command that resumes"):
        resume.plan(db, "one", box.env)


def test_an_event_with_no_id_keeps_its_name_when_an_earlier_line_grows_and_no_two_share_one(quill):
    def names(positions):
        source = AGENTS["quill"].source("sessions/one.jsonl")
        reader = AGENTS["quill"].reader(source)(source, None)
        for position, second in zip(positions, [1, 1, 2, 1], strict=True):
            reader.feed(reader.record_type(f"2026-03-02T09:00:0{second}Z", type="prompt", text="Again"), position)
        return [event.uid for event in reader.take()[0][""].events]

    assert names([0, 10, 20, 30]) == names([0, 15, 25, 35])
    assert len(set(names([0, 10, 20, 30]))) == 4


@pytest.fixture
def installed(box):
    """Lays out the documented package as an installer does, with one session. Gives its folder."""
    project, site = tomllib.loads(examples("toml")[0])["project"], box.root / "site"
    [(group, targets)] = project["entry-points"].items()
    listed = "".join(f"{name} = {target}\n" for name, target in targets.items())
    metadata = site / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
    write(metadata / "entry_points.txt", f"[console_scripts]\na = b:c\n\n[{group}]\n{listed}\n[z]\nd = e:F\n".encode())
    for name, code in zip(["__init__.py", "reader.py"], examples("python"), strict=True):
        write(site / "clawgs_quill" / name, code.encode())
    write(box.home / ".quill/sessions/one.jsonl", [said("prompt", "Feed the pelican")])
    box.env["PYTHONPATH"] = str(site)
    return site


def test_another_package_adds_an_agent_without_the_slow_import(box, installed):
    assert [hit["agent"] for hit in box.json("search", "pelican", "--agent", "quill", "--json")] == ["quill"]
    log = box.run("search", "pelican", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Feed the pelican" in log.stdout
    assert "importlib.metadata" not in log.stderr


def test_that_package_can_be_imported_first(box, installed):
    code = "import clawgs_quill; from clawgs_store.agents import AGENTS; print(AGENTS['quill'].title)"
    assert subprocess.check_output([sys.executable, "-c", code], env=box.env, text=True) == "Quill\n"


@pytest.mark.parametrize(("old", "new"), [("import Agent", "import Missing"), ('name = "quill"', 'name = "claude"')])
def test_a_faulty_package_is_reported_and_stops_nothing(box, installed, old, new):
    write(installed / "clawgs_quill/__init__.py", examples("python")[0].replace(old, new).encode())
    Claude().user("Fix the cart").save(box.home)
    done = box.run("sessions")
    assert "Fix the cart" in done.stdout
    assert done.stderr.count("warning: the agent clawgs_quill:Quill was not loaded") == 1
