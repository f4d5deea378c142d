"""Sessions that have only a screen."""

import pytest

from clawgs_store.emit.narration import new_characters, without_controls
from emit.protocol import BUSY_SCREEN, at, cue, session, thoughts

WAITING = [cue("awaiting_user")]
ECHOED_WAIT = {"action_cues": WAITING, "thought_state": "sleeping", "rest_state": "sleeping", "thought": "Which one?"}


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("\x1b[1;32mok\x1b[0m\r\n\tnext\x9b", "ok\n\tnext"),
        ("a\x1b]0;title\x07b\x1b]8;;url\x1b\\c", "abc"),
        ("a\x1b=b\x1b[200~c", "abc"),
        ("a\x1b]never\nends", "a"),
    ],
)
def test_escape_sequences_are_no_part_of_a_screen(raw, cleaned):
    assert without_controls(raw) == cleaned


def test_novelty_counts_only_what_is_new():
    assert new_characters("start new words end", "start old end") == len("newwords")


def test_a_model_thought_carries_its_objective_and_cadence(sync, model):
    model.respond = lambda body: "  Testing\n the \x1b[1mcart "
    reply = sync(0, session(screen=BUSY_SCREEN))
    [update] = reply["updates"]
    assert (update["thought"], update["thought_state"], update["thought_source"]) == (
        "Testing the cart",
        "active",
        "llm",
    )
    assert (update["objective_changed"], update["cues"]["next_llm_eligible_at"]) == (True, at(15))
    assert reply["metrics"] == {"sessions_seen": 1, "llm_calls": 1, "suppressed": 0}


def test_a_bare_prompt_or_an_unchanged_screen_costs_no_call(sync, model):
    for seconds in (0, 20, 500):
        sync(seconds, session("prompt"), session("tests", BUSY_SCREEN))
    assert len(model.calls) == 1


def test_a_repeated_thought_is_counted_but_not_sent(sync, model):
    model.respond = lambda body: "TESTING" if model.calls[1:] else "Testing"
    sync(0, session(screen=BUSY_SCREEN))
    reply = sync(15, session(screen=BUSY_SCREEN + "now the linter\n"))
    assert (reply["updates"], reply["metrics"]) == ([], {"sessions_seen": 1, "llm_calls": 1, "suppressed": 1})


def test_the_prompt_has_the_clients_preamble_and_only_new_output(sync, model):
    sync(0, session(screen=BUSY_SCREEN))
    sync(15, session(screen=BUSY_SCREEN + "now the linter\n"), terminal_prompt=" Be brief. ")
    assert "make test" in model.prompts[0]
    assert model.prompts[1].startswith("Be brief.\n\nSession state: busy\nNew output:\nnow the linter\n")


def test_a_steady_objective_cools_the_cadence(sync):
    tiers = [
        sync(seconds, session(screen=BUSY_SCREEN, commit_candidate=step % 2 == 0))["updates"][0]["cues"]["cadence_tier"]
        for step, seconds in enumerate([0, 44, 45, 120])
    ]
    assert tiers == ["hot", "hot", "warm", "cold"]


def test_a_spinner_a_clock_or_a_new_state_is_no_new_objective(sync, model):
    for second, spinner in enumerate("|/-\\⠋⠙✻" * 5):
        screen = f"{BUSY_SCREEN}{spinner} Working ({second}s, {second * 97} tokens)"
        last = sync(second, session(screen=screen, state=("busy", "error")[second % 2], commit_candidate=second == 34))
    assert len(model.calls) == 1
    assert last["updates"][0]["timing"]["run_elapsed_ms"] == 34_000


def test_new_objectives_do_not_bypass_the_cadence(sync, model):
    called_at = [
        second
        for second in range(0, 35, 5)
        if sync(second, session(screen=BUSY_SCREEN + "step " * second))["metrics"]["llm_calls"]
    ]
    assert called_at == [0, 15, 30]


def test_an_objective_that_changed_while_grok_was_held_back_is_still_reported(sync, grok, setenv):
    grok('tail -n 3 "$2" | head -n 1')
    setenv(CLAWGS_MODEL_BACKEND="grok")
    sync(0, session(screen=BUSY_SCREEN + "testing"))
    assert sync(10, session(screen=BUSY_SCREEN + "deploying"))["updates"] == []
    [update] = sync(1200, session(screen=BUSY_SCREEN + "deploying"))["updates"]
    assert (update["thought"], update["objective_changed"], update["thought_state"]) == ("deploying", True, "active")
    assert update["cues"]["cadence_ms"] == 10 * 120_000


def test_an_echoed_wait_ends_only_when_the_screen_changes(sync):
    assert sync(0, session(screen="Which one?", **ECHOED_WAIT))["updates"] == []
    assert sync(900, session(screen="\x1b[1mWhich one?", **ECHOED_WAIT))["updates"] == []
    [woken] = sync(901, session(screen="Which one? main", **ECHOED_WAIT))["updates"]
    assert (woken["rest_state"], woken.get("action_cues"), woken.get("thought")) == ("active", None, None)
    assert sync(902, session(screen="Which one? main", **ECHOED_WAIT))["updates"] == []


def test_a_client_can_state_a_new_wait_after_an_echoed_one(sync):
    sync(0, session(screen="Which one?", **ECHOED_WAIT))
    sync(1, session(screen="main", **ECHOED_WAIT))
    sync(2, session(screen="main"))
    assert sync(3, session(screen="Sure?", action_cues=WAITING))["updates"][0]["rest_state"] == "sleeping"


def test_sequence_numbers_carry_on_after_a_session_misses_a_sync(sync):
    assert sync(0, session(action_cues=WAITING))["updates"][0]["emission_seq"] == 1
    sync(1)
    reply = sync(2, session(commit_candidate=True))
    assert (reply["session_deltas"][0]["kind"], reply["updates"][0]["emission_seq"]) == ("started", 2)


@pytest.mark.parametrize("end", [{"action_cues": WAITING}, {"state": "exited"}], ids=["wait", "exit"])
def test_the_run_clock_stops_even_when_the_back_end_is_missing(sync, end):
    sync(0, session(screen=BUSY_SCREEN), backend="grok")
    sync(30, session(screen=BUSY_SCREEN, **end), backend="grok")
    [update] = sync(90, session(screen=BUSY_SCREEN, commit_candidate=True, **end), backend="grok")["updates"]
    assert (update["timing"]["run_finished_at"], update["timing"]["run_elapsed_ms"]) == (at(30), 30_000)


def test_waking_clears_the_question_and_asks_the_model_at_once(sync, model):
    sync(0, session(screen=BUSY_SCREEN))
    sync(1, session(screen=BUSY_SCREEN, action_cues=WAITING))
    updates = sync(2, session(screen=BUSY_SCREEN))["updates"]
    assert [(update["emission_seq"], update.get("thought")) for update in updates] == [(3, None), (4, "Thought 2")]


def test_a_session_sent_twice_is_narrated_once(sync, model):
    assert thoughts(sync(0, session(screen=BUSY_SCREEN), session(screen=BUSY_SCREEN))) == {"a": "Thought 1"}


def test_nothing_goes_to_a_model_while_disabled(sync, model):
    assert sync(0, session(screen=BUSY_SCREEN), enabled=False)["updates"] == model.calls == []
