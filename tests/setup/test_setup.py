import json
import os
import pty
import tomllib

import pytest

from clawgs_store.maintenance.doctor import examine
from sandbox import CLAWGS
from transcripts import write

CODEX = """\
# Mine.
model = "large"  # the best
notes = '''
[mcp_servers.clawgs]
'''

[mcp_servers.other]
command = "other"
"""
GEMINI = '{\n  // Mine.\n  "theme": "dark",\n  "mcpServers": {\n    "other": {"command": "other"} /* kept */\n  }\n}\n'
BEFORE = {
    ".claude.json": '{\n  "userID": "1",\n  "cost": 1.50\n}\n',
    ".claude/settings.json": '{\n  "model": "large"\n}\n',
    ".codex/config.toml": CODEX,
    ".codex/hooks.json": "{}\n",
    ".gemini/settings.json": GEMINI,
    ".pi/agent/mcp.json": "{}\n",
}
SKILLS = (".claude/skills/clawgs/SKILL.md", ".agents/skills/clawgs/SKILL.md")


@pytest.fixture(autouse=True)
def no_agent_on_the_path(box, monkeypatch):
    box.env["PATH"] = str(box.root)
    monkeypatch.setenv("PATH", str(box.root))


@pytest.fixture
def home(box):
    for path, text in BEFORE.items():
        write(box.home / path, text.encode())
    return box.home


def files(folder, backups=True):
    paths = [path for path in folder.rglob("*") if path.is_file() and (backups or path.suffix != ".bak")]
    return {str(path.relative_to(folder)): path.read_bytes().decode(errors="replace") for path in paths}


def statuses():
    return {name: finding.status for name, finding in examine(quick=True) if name in ("hooks", "mcp", "skill")}


def test_it_sets_up_each_agent_and_says_that_there_is_no_service_manager(box, home):
    done = box.run("setup", "--yes")
    assert "no service manager" in done.stderr and "only once you trust them" in done.stderr
    server = {"command": CLAWGS, "args": ["mcp", "--db", str(box.db)]}
    after = files(home)
    assert json.loads(after[".claude.json"])["mcpServers"] == {"clawgs": server | {"type": "stdio"}}
    assert tomllib.loads(after[".codex/config.toml"])["mcp_servers"]["clawgs"] == server
    assert json.loads(after[".pi/agent/mcp.json"])["mcpServers"] == {"clawgs": server | {"exposure": "direct"}}
    assert after[".codex/config.toml"].startswith(CODEX)
    assert all(word in after[".gemini/settings.json"] for word in ("// Mine.", "/* kept */", "AfterAgent", '"mcp"'))
    assert all(after[path].startswith("---\nname: clawgs\n") for path in SKILLS)
    assert box.db.exists()
    assert statuses() == {"hooks": "warning", "mcp": "ok", "skill": "ok"}


def test_a_second_run_changes_nothing_and_undo_gives_back_every_byte(box, home):
    box.run("setup", "--yes")
    after = files(home)
    assert box.run("setup").stdout == "Nothing to change.\n"
    assert files(home) == after
    box.run("setup", "--undo", "--yes")
    assert files(home, backups=False) == BEFORE
    assert box.run("setup", "--undo").stdout == "Nothing to change.\n"
    assert statuses() == {"hooks": "note", "mcp": "note", "skill": "note"}


def test_a_dry_run_or_a_run_that_cannot_ask_writes_nothing(box, home):
    before = files(box.root)
    assert box.run("setup", "--dry-run").stdout.count("Will set up") == 9
    assert "--yes" in box.run("setup", status=1).stderr
    assert files(box.root) == before


@pytest.mark.parametrize("answer", ["y", "n"])
def test_it_asks_once(box, home, answer):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    _, asked = box.start("setup", stdin=terminal).communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert asked.count(b"Go ahead?") == 1
    assert (files(home) == BEFORE) == (answer == "n")


def test_it_says_when_there_is_no_agent(box):
    assert "No coding agent was found" in box.run("setup", "--dry-run").stderr
    (box.home / ".claude").mkdir()
    assert "No coding agent was found" not in box.run("setup", "--dry-run").stderr


def test_only_agents_that_are_here_are_set_up_and_where_their_variables_say(box):
    (config := box.root / "work").mkdir()
    box.run("setup", "--yes", "--skip", "hooks", env={"CLAUDE_CONFIG_DIR": str(config)})
    assert sorted(files(config)) == [".claude.json", "skills/clawgs/SKILL.md"]
    assert files(box.home) == {}


def test_a_moved_store_is_named_in_the_entry_and_the_usual_one_is_not(box, home):
    for env, named in [({}, []), ({"XDG_DATA_HOME": str(box.root)}, ["--db", f"{box.root}/clawgs/clawgs.db"])]:
        box.run("setup", "--yes", env={"CLAWGS_DB": ""} | env)
        assert json.loads(files(home)[".claude.json"])["mcpServers"]["clawgs"]["args"] == ["mcp", *named]


def test_an_old_entry_is_brought_up_to_date_and_keeps_the_persons_choices(box, home):
    entry = (
        '[mcp_servers.clawgs]\ncommand = "/gone/clawgs"\nargs = [\n "mcp",\n "--all-projects",\n]\nenabled = false\n'
    )
    rest = "\n# About profiles.\n[profiles.fast]\nmodel = 'small'\n"
    (config := home / ".codex/config.toml").write_text(entry + "[mcp_servers.clawgs.env]\nA = '1'\n" + rest)
    assert statuses()["mcp"] == "warning"
    box.run("setup", "--yes")
    assert tomllib.loads(config.read_text())["mcp_servers"]["clawgs"] == {
        "command": CLAWGS,
        "args": ["mcp", "--db", str(box.db), "--all-projects"],
        "enabled": False,
        "env": {"A": "1"},
    }
    box.run("setup", "--undo", "--yes")
    assert config.read_text() == rest


def test_what_the_person_wrote_or_edited_is_neither_replaced_nor_removed(box, home):
    box.run("setup", "--yes")
    own = {SKILLS[0]: files(home)[SKILLS[0]].replace("# clawgs", "# Mine"), SKILLS[1]: "Mine.\n"}
    own[".claude.json"] = '{"mcpServers": {"clawgs": {"command": "ssh", "args": ["work", "clawgs", "mcp"]}}}'
    for path, text in own.items():
        (home / path).write_text(text)
    for options in ([], ["--undo"]):
        assert box.run("setup", "--yes", *options).stderr.count("left alone") == 3
        assert own.items() <= files(home).items()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".claude.json", "{torn"),
        (".claude.json", '{"mcpServers": []}'),
        (".codex/config.toml", "= torn"),
        (".codex/config.toml", 'mcp_servers = {other = {command = "other"}}\n'),
    ],
)
def test_settings_that_cannot_be_edited_are_left_alone_and_stop_nothing_else(box, home, path, text):
    (home / path).write_text(text)
    assert f"{home / path} was left alone" in box.run("setup", "--yes", status=1).stderr
    after = files(home)
    assert after[path] == text and "clawgs" in after[".pi/agent/mcp.json"]
