"""Agents that are not installed stay out of sight, and are read as soon as they appear."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from clawgs_store.agents import AGENTS, BUILT_IN, likely_agents
from clawgs_store.ingest.opening import open_to_watch
from clawgs_store.sources.roots import sources
from transcripts import Claude, Codex


def listed(box, *flags):
    return [line.split()[0] for line in box.run("sources", *flags).stdout.splitlines()[1:]]


def test_sources_and_doctor_list_only_agents_that_are_here_or_once_were(stored):
    box = stored(Claude().user("Hello"))
    assert listed(box) == ["claude"]
    assert listed(box, "--all") == [row["agent"] for row in box.json("sources", "--json")]
    assert "goose" in listed(box, "--all")
    assert "goose" not in box.run("doctor", "--json").stdout.lower()

    stored(Codex(2).user("Hello"))
    shutil.rmtree(box.home / ".codex")
    assert box.json("query", "SELECT agent FROM sessions WHERE source_missing", "--json") == [{"agent": "codex"}]
    assert listed(box) == ["claude", "codex"]


def test_an_empty_history_names_a_few_places_and_counts_the_rest(box):
    message = box.run("sessions").stderr
    assert f"{box.home}/.claude\n" in message
    assert "goose" not in message
    assert "`clawgs sources --all` lists them" in message


@pytest.mark.parametrize("command", ["search cart", "sessions", "import", "status", "doctor"])
def test_a_command_loads_no_absent_agent(stored, command):
    box = stored(Claude().user("Fix the cart"))
    log = box.run(*command.split(), env={"PYTHONVERBOSE": "1"}).stderr
    loaded = {name for name, (target, _) in BUILT_IN.items() if f"'clawgs_store.agents.{target.split(':')[0]}'" in log}
    assert loaded == {"claude", "claude-desktop"}


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_words_that_show_an_agent_cover_every_folder_and_variable_that_it_looks_at(box, monkeypatch, name):
    class Asked(dict):
        def get(self, key, default=None):
            variables.add(key)
            return super().get(key, default)

    variables, agent = set(), AGENTS[name]
    assert agent.name == name
    with monkeypatch.context() as patched:
        patched.setattr(os.path, "isdir", lambda path: True)
        roots = agent.roots(Asked(HOME="/home"))
    assert roots
    for number, root in enumerate(roots):
        home = box.root / str(number)
        (home / root.removeprefix("/home/")).mkdir(parents=True)
        assert agent in likely_agents({"HOME": str(home)}), root
    for variable in variables - {"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "APPDATA"}:
        assert agent in likely_agents({variable: "/elsewhere"}), variable


def test_a_store_from_before_an_agent_was_known_takes_it_up_once_it_appears(stored):
    box = stored(Claude().user("Hello"))
    with closing(sqlite3.connect(box.db)) as db, db:
        db.execute("DELETE FROM sources WHERE root_id IN (SELECT id FROM roots WHERE agent != 'claude')")
    assert stored(Codex(2).user("Hello")).column("SELECT agent FROM sessions ORDER BY 1") == ["claude", "codex"]
    with closing(open_to_watch()) as db:
        assert "goose" in [source.agent for source in sources(db)]
