"""What changes a price, what else is billed, and a person's own prices."""

import re
from pathlib import Path

import pytest

from clawgs_store.ingest import prices
from clawgs_store.ingest.price_files import parse
from clawgs_store.ingest.price_list import find_model
from rows import assert_sound, take_in
from transcripts import Claude, Codex, Gemini, Pi, write

# On Opus 4.6 that is $0.50 and $0.25.
USAGE = {"input_tokens": 100_000, "output_tokens": 10_000}
COUNTED = "SELECT count(*), sum(input_tokens), sum(output_tokens) FROM usage"


def opus(number=1, **options):
    return Claude(number, **{"model": "claude-opus-4-6", "start": "2026-06-01T09:00:00"} | options)


def total(box):
    """The cost, on which the three ways to it must agree."""
    [(one_by_one,)], [(summed,)] = (box.sql(f"SELECT sum(cost_usd) FROM {view}") for view in ("usage", "usage_totals"))
    [row] = box.json("usage", "--by", "agent", "--json")
    assert summed == pytest.approx(one_by_one) and row["cost_usd"] == pytest.approx(one_by_one)
    return pytest.approx(one_by_one)


@pytest.mark.parametrize(
    ("model", "fields", "usd"),
    [
        ("claude-opus-4-6", {"speed": "standard", "inference_geo": "not_available"}, 0.75),
        ("claude-opus-4-6", {"speed": "fast"}, 4.5),
        ("claude-opus-4-8", {"speed": "fast", "inference_geo": "us"}, 1.65),
        ("claude-opus-4-6", {"service_tier": "batch"}, 0.375),
        ("claude-opus-4-6", {"inference_geo": "us", "server_tool_use": {"web_search_requests": 3}}, 0.855),
        ("global.anthropic.claude-opus-4-6-v1", {}, 0.75),
        ("eu.anthropic.claude-opus-4-6-v1", {}, 0.825),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", {}, 0.45),
        ("claude-sonnet-4-20250514", {"cache_read_input_tokens": 100_000}, 0.48),
        ("claude-sonnet-4-20250514", {"cache_read_input_tokens": 200_000}, 0.945),
        ("claude-opus-4-6", {"input_tokens": "100000", "output_tokens": 10_000.0}, 0.75),
    ],
)
def test_the_price_follows_the_service_the_region_and_the_context(stored, model, fields, usd):
    assert total(stored(opus(model=model).say("Done", usage=USAGE | fields))) == usd


def test_a_speed_that_only_the_last_record_names_applies_whenever_that_is_read(stored):
    claude = opus().say("Standard", usage=USAGE).think("Hm", id="m1", usage=USAGE)
    assert total(stored(claude)) == 1.5
    assert total(stored(claude.say("Done", id="m1", usage=USAGE | {"speed": "fast"}))) == 5.25


def test_a_service_with_no_known_price_is_named_and_not_priced_as_standard(stored):
    box = stored(opus(model="claude-haiku-4-5").say("A", usage=USAGE).say("B", usage=USAGE | {"speed": "fast"}))
    assert box.sql("SELECT service, cost_usd FROM usage ORDER BY timestamp") == [
        (None, pytest.approx(0.15)),
        ("fast", None),
    ]
    done = box.run("usage")
    assert "over $0.15" in done.stdout and "claude-haiku-4-5 (fast)" in done.stderr


def test_codex_pays_for_priority_while_it_is_on_and_for_searches_but_not_pages(stored):
    codex = (
        Codex(model="gpt-5.4").user("Go").event("thread_settings_applied", thread_settings={"service_tier": "priority"})
    )
    codex.tokens(100_000, 0, 0).event("thread_settings_applied", thread_settings={"service_tier": None})
    for action in ("search", "open_page"):
        codex.item("web_search_call", action={"type": action}, status="completed")
    assert total(stored(codex.tokens(100_000, 0, 0))) == 0.5 + 0.25 + 0.01


def test_searches_add_to_the_response_that_asked_for_them(stored):
    claude = opus().call("WebSearch", {"query": "pears"})
    before = stored(claude).column("SELECT cost_usd FROM usage")[0]
    claude.result("Links", toolUseResult={"searchCount": 2}).call("WebSearch", {"query": "plums"})
    box = stored(claude.result("Offline", error=True))
    assert box.column("SELECT web_searches FROM usage ORDER BY timestamp") == [2, 0]
    assert total(box) == 2 * before + 0.02


def test_each_iteration_is_priced_by_its_own_model_and_context(stored):
    turn = {"type": "message", "input_tokens": 150_000, "output_tokens": 0}
    iterations = [
        {"type": "compaction", "input_tokens": 100_000, "output_tokens": 0},
        {"type": "message", "model": "claude-fable-5", "input_tokens": 150_000, "output_tokens": 0},  # It declined.
        turn,
        {"type": "advisor_message", "model": "claude-opus-4-7", **USAGE},
        turn,
    ]
    usage = {"input_tokens": 300_000, "output_tokens": 0, "iterations": iterations}
    box = stored(Claude().user("Go").think("Hm", id="m1", usage=usage).say("Done", id="m1", usage=usage))
    assert total(box) == 0.3 + 2 * 0.45 + 0.75
    assert box.column("SELECT token_count FROM snapshots") == [150_000]


def test_a_running_total_alone_gives_its_rises(stored):
    codex = Codex().user("Go")
    for tokens in (100, 100, 250, 30):
        codex.event("token_count", info={"total_token_usage": {"input_tokens": tokens, "output_tokens": tokens // 10}})
    assert stored(codex).sql(COUNTED) == [(3, 280, 28)]


def test_a_total_that_is_not_split_is_counted_and_has_no_price(stored):
    compacted = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 9000}
    codex = Codex(2).user("Go").event("token_count", info={"last_token_usage": {"total_tokens": 70}})
    box = stored(
        Claude(1).say("Done", usage={"total_tokens": 70}),
        codex.event("token_count", info={"last_token_usage": compacted}),
        Pi(3).user("Go").say("Done", usage={"input": 0, "output": 0, "totalTokens": 70}),
        Gemini(4).user("Go").say("Done", tokens={"total": 70}),
    )
    assert box.sql("SELECT input_tokens, service, cost_usd FROM usage") == [(70, "total only", None)] * 4


def test_a_router_s_choice_is_the_model(stored):
    pi = Pi().user("Go").say("Done", model="auto", responseModel="anthropic/claude-sonnet-4.6")
    assert stored(pi).sql("SELECT model, cost_usd > 0 FROM usage") == [("anthropic/claude-sonnet-4.6", 1)]


def delegation():
    """A parent whose `progress` records hold two subagents' records in turn, and the first subagent's own file."""
    parent = Claude().user("Go").call("Task", {"prompt": "Look"})
    subagents = [Claude(subagent=name).user(f"Look at {name}").run("ls", "quince").say("Seen") for name in ("a1", "b2")]
    for records in zip(*(subagent.records for subagent in subagents), strict=True):
        for subagent, record in zip(subagents, records, strict=True):
            parent.record("progress", data={"type": "agent_progress", "agentId": subagent.subagent, "message": record})
    return parent.result("Seen"), subagents[0]


@pytest.mark.parametrize("order", [1, -1])
def test_a_subagent_counts_once_from_its_parent_s_records_its_own_file_or_a_fork(stored, box, order):
    parent, subagent = delegation()
    fork = parent.fork(2, marked=False)
    for transcript in [parent, fork, subagent][::order]:
        stored(transcript)
    assert box.sql(COUNTED) == [(5, 50, 25)]
    assert box.column("SELECT outcome FROM tool_calls WHERE command = 'ls'") == ["ok", "ok"]
    children = "SELECT title FROM sessions WHERE parent_session_id = ? ORDER BY 1"
    assert box.column(children, parent.id) == ["Look at a1", "Look at b2"]
    assert_sound(box.db)


def test_a_nested_subagent_is_the_same_read_a_record_at_a_time(stored, box):
    parent, _ = delegation()
    growing = Claude()
    for record in parent.records:
        stored(growing.raw(record))
    assert box.sql(COUNTED) == [(5, 50, 25)]
    assert box.column("SELECT title FROM sessions ORDER BY 1") == ["Go", "Look at a1", "Look at b2"]


def test_each_shipped_price_has_a_source_and_names_listed_models():
    for entry in parse(Path(prices.SHIPPED_FILE).read_bytes()):
        assert entry.source
        assert [name for name in entry.models if "*" not in name and find_model(name).id != name] == []


def own_prices(box, text):
    write(box.home / ".config/clawgs/prices.toml", text.encode())
    return take_in()


def test_the_documented_prices_add_models_until_the_file_is_removed(stored):
    box = stored(
        *(opus(n, model=m).say("Done", usage=USAGE) for n, m in enumerate(["codex-auto-review", "Qwen3-Coder:7b"]))
    )
    [example] = re.findall("```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/usage.md").read_text(), re.DOTALL)
    assert own_prices(box, example) == []
    assert total(box) == 0.4 + 0.028
    (box.home / ".config/clawgs/prices.toml").unlink()
    take_in()
    assert box.column("SELECT cost_usd FROM usage") == [None, None]


def test_own_rates_replace_listed_ones_and_may_have_a_tier(stored):
    box = stored(opus().say("A", usage=USAGE).say("B", usage=USAGE | {"input_tokens": 1000, "speed": "fast"}))
    entry = '[[price]]\nmodels = ["claude-opus-4-6"]\n'
    own_prices(box, f"{entry}input = 1\noutput = 2\n{entry}above = 5000\ninput = 10\noutput = 0\n")
    assert total(box) == 1 + 6 * 0.021


@pytest.mark.parametrize(
    "fault", ["input = 1", "imput = 1", "input = -1\noutput = 1", "input = nan\noutput = 1", "= ="]
)
def test_a_faulty_file_is_named_and_changes_no_price(stored, fault):
    box = stored(opus().say("Done", usage=USAGE))
    [warning] = own_prices(box, f'[[price]]\nmodels = ["*"]\n{fault}')
    assert "prices.toml" in warning and total(box) == 0.75


@pytest.mark.parametrize("view", ["usage", "usage_totals"])
def test_dollars_compare_with_text_as_numbers(stored, view):
    box = stored(opus().say("Done", usage=USAGE))
    assert box.column(f"SELECT count(*) FROM {view} WHERE cost_usd > ? AND cost_usd < ?", "0.5", "1") == [1]
