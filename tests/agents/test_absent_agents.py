"""Agents that are not installed stay out of sight, and are read as soon as they appear."""

import os
import shutil

from clawgs_store.agents import AGENTS
from clawgs_store.sources.locations import agents_sources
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


def test_an_absent_root_is_named_as_it_will_be_once_it_exists(box):
    (box.root / "disk").mkdir()
    (box.home / ".local").symlink_to(box.root / "disk")
    (box.root / "link").symlink_to(box.home)
    env = {"HOME": f"{box.root}/link/", "CODEX_HOME": f"{box.root}/link/../missing"}
    before = agents_sources(env)
    for root in AGENTS["goose"].roots(env):
        os.makedirs(root)
    assert before == agents_sources(env)
    assert [source.root for source in before] == [os.path.realpath(r) for a in AGENTS.values() for r in a.roots(env)]
