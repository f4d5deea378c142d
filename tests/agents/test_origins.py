"""Which sessions belong together: plans, delegations, nested subagents and imports."""

import json
from itertools import permutations

import pytest

from transcripts import Claude, Codex, session_id, write

REJECTED = "The user doesn't want to proceed with this tool use."
OUTCOMES = "SELECT outcome FROM tool_calls ORDER BY timestamp"
SAID = "SELECT session_id, text FROM events WHERE speaker != 'system' ORDER BY timestamp"


def planned(claude, answer=REJECTED):
    return claude.call("ExitPlanMode", {"plan": "# Refunds"}).result(answer, error=True)


def carry_out(claude, origin):
    source = f"read the full transcript at: /home/dev/{origin.path}"
    return claude.user(f"Implement the following plan:\n\n# Refunds\n\nIf you need details, {source}")


@pytest.mark.parametrize("step", [1, -1])
def test_a_plan_that_a_fresh_session_carries_out_was_approved(imported, step):
    plan = planned(planned(Claude(1).user("Plan it")).user("Shorter"))
    work = carry_out(Claude(2, start=plan.clock.isoformat()), plan)
    planned(plan.wait(3600).user("Plan more"))
    box = imported(*[plan, work][::step])
    assert box.sql("SELECT title, continued_from FROM sessions ORDER BY 2") == [("Plan it", None), ("Refunds", plan.id)]
    assert box.column(OUTCOMES) == ["rejected", "ok", "rejected"]


def test_a_plan_that_is_carried_out_in_its_own_file_was_approved(imported):
    claude = planned(planned(Claude().user("Plan it"), f"{REJECTED} the user said:\nShorter"))
    box = imported(carry_out(claude, claude))
    assert box.column(OUTCOMES) == ["rejected", "ok"]
    assert box.column("SELECT continued_from FROM sessions") == [None]


def test_a_delegated_thread_is_a_subagent_that_the_person_can_go_on_in(imported):
    markup = f"<source_thread_id>{session_id(1)}</source_thread_id>\n<input>Keep a &lt; b</input>"
    task = f"<codex_delegation>\n{markup}\n</codex_delegation>"
    box = imported(Codex(2).user(task).say("Done").user("Commit it"), Codex(3).user("Mine").user(task))
    assert box.sql("SELECT kind, parent_session_id, title, last_prompt, prompt_count FROM sessions ORDER BY 1") == [
        ("main", None, "Mine", "Mine", 1),
        ("subagent", session_id(1), "Keep a < b", "Commit it", 1),
    ]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_nested_subagents_parent_is_the_subagent_that_started_it(box, stored, order):
    outer = Claude(subagent="a1").user("Outer").call("Agent", {"prompt": "Inner"})
    inner = Claude(subagent="a2").user("Inner")
    meta = box.home / inner.path.replace(".jsonl", ".meta.json")
    stored(Claude().user("Main"))
    for step in order:
        if step == 2:
            write(meta, json.dumps({"toolUseId": outer.last_call}).encode())
        stored([outer, inner, Claude().user("Main")][step])
    parents = "SELECT s.title, p.title FROM sessions AS s JOIN sessions AS p ON p.session_id = s.parent_session_id"
    assert sorted(box.sql(parents)) == [("Inner", "Outer"), ("Outer", "Main")]


def import_of_a_conversation():
    codex = Codex(1, start="2026-03-02T10:00:00").user("Count the stock")
    codex.records[2]["payload"]["turn_id"] = "external-import-turn-1"
    codex.event("agent_message", message="[external_agent_tool_call: Bash]\nls\n[/external_agent_tool_call]")
    return codex.say("Twelve").user("Count the stock").say("Still twelve")


@pytest.mark.parametrize("step", [1, -1])
def test_a_conversation_that_another_agent_imported_counts_once(imported, step):
    claude, codex = Claude(2).user("Count the stock").say("Twelve"), import_of_a_conversation()
    box = imported(*[claude, codex][::step])
    assert box.sql(SAID) == [
        *((claude.id, "Count the stock"), (claude.id, "Twelve")),
        *((codex.id, "Count the stock"), (codex.id, "Still twelve")),
    ]
    assert box.column("SELECT count(*) FROM usage WHERE session_id = ?", codex.id) == [1]


def test_an_import_counts_when_its_original_is_not_in_the_store(stored):
    box = stored(import_of_a_conversation(), Claude(2, cwd="/srv/other").user("Count the stock"))
    assert box.column("SELECT prompt_count FROM sessions ORDER BY session_id") == [2, 1]
