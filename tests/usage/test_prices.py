"""`usage.cost_usd`, read with plain SQLite and compared with genai-prices itself."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta
from importlib.metadata import version

import genai_prices
import pytest
from genai_prices.data import providers

from clawgs_store.ingest import prices
from clawgs_store.ingest.price_list import look_up
from rows import take_in
from sandbox import eventually
from transcripts import Claude, Codex


def tokens(input=0, read=0, write=0, write_1h=0, output=0):
    return {
        "input_tokens": input,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "cache_creation": {"ephemeral_1h_input_tokens": write_1h},
        "output_tokens": output,
    }


def library_cost(timestamp, model, input, read, write, write_1h, output):
    usage = genai_prices.Usage(
        input_tokens=input + read + write,
        cache_read_tokens=read,
        cache_write_tokens=write,
        cache_write_1h_tokens=write_1h,
        output_tokens=output,
    )
    at = datetime.fromisoformat(timestamp)
    return float(genai_prices.calc_price(usage, model, genai_request_timestamp=at).total_price)


def edges(rates):
    """A time and a context size at, and just before, the start of each row of rates."""
    for rate in rates:
        day = (rate.starts_at or "2024-01-01")[:10]
        moment = datetime.fromisoformat(f"{day}T{rate.daily_from or '00:00:00'}")
        yield moment, rate.min_context or 5000
        yield moment - timedelta(milliseconds=1), rate.min_context - 1 if rate.min_context else 5000


def test_costs_match_the_library_for_its_models_at_every_change_of_date_hour_and_tier(box):
    chance = random.Random(0)
    vendors = [provider for provider in providers if provider.model_match]
    names = {model.id for vendor in vendors for model in vendor.models if vendor.model_match.is_match(model.id)}
    transcript, priced = Claude(), set()
    for name in sorted(
        name for name in names if not name.startswith(("claude-sonnet-4-0", "claude-4-sonnet"))
    ):  # Ours adds a tier.
        for moment, context in edges(look_up(name)[1]):
            read, write = chance.randrange(context // 2), chance.randrange(context // 2)
            usage = tokens(context - read - write, read, write, chance.randint(0, write), chance.randrange(9000))
            transcript.model, transcript.clock = name, moment - timedelta(seconds=1)
            transcript.say("Done", usage=usage)
            priced.add(name)
    transcript.save(box.home)
    take_in()
    assert {"claude-opus-4-6", "claude-sonnet-4-5", "gpt-5.4", "gemini-2.5-pro", "deepseek-v4-pro"} <= priced
    rows = box.sql(
        """SELECT cost_usd, timestamp, model, input_tokens, cache_read_tokens, cache_write_tokens,
        cache_write_1h_tokens, output_tokens FROM usage"""
    )
    assert len(rows) == len(transcript.records)
    expected = dict.fromkeys(priced, 0)
    for cost, timestamp, model, *counts in rows:
        assert cost == pytest.approx(library_cost(timestamp, model, *counts)), (model, timestamp, counts)
        expected[model] += cost
    assert dict(box.sql("SELECT model, sum(cost_usd) FROM usage_totals GROUP BY 1")) == pytest.approx(expected)


def test_an_hour_in_the_cache_costs_more_than_five_minutes(box):
    transcript = Claude(model="claude-haiku-4-5")
    for write_1h in (0, 1_000_000, 2_000_000):
        transcript.say("Done", usage=tokens(write=1_000_000, write_1h=write_1h))
    transcript.save(box.home)
    take_in()
    assert box.column("SELECT cost_usd FROM usage ORDER BY timestamp") == [1.25, 2.0, 2.0]
    assert box.column("SELECT sum(cost_usd) FROM usage_totals") == [5.25]


def test_cached_input_is_paid_for_once_in_codex(box):
    Codex(model="gpt-5").user("Go").tokens(input=1_000_000, cached=400_000, output=100_000).save(box.home)
    take_in()
    assert box.sql("SELECT input_tokens, cache_read_tokens, cost_usd FROM usage") == [
        (600_000, 400_000, pytest.approx(0.6 * 1.25 + 0.4 * 0.125 + 0.1 * 10))
    ]


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        ("claude-opus-4-5-20251101", "claude-opus-4-5"),
        ("claude-sonnet-4-20250514", "claude-sonnet-4-0"),
        ("claude-3-5-haiku-20241022", "claude-3-5-haiku-latest"),
        ("claude-sonnet-4-5@20250929", "claude-sonnet-4-5"),
        ("claude-opus-4-6[1m]", "claude-opus-4-6"),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
        ("us.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
        ("anthropic.claude-3-5-sonnet-20241022-v2:0", "claude-3-5-sonnet"),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1[1m]", "claude-opus-4-6"),
        ("us.amazon.nova-pro-v1:0", "amazon.nova-pro-v1:0"),
        ("publishers/anthropic/models/claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
        ("vertex_ai/claude-opus-4-6@default", "claude-opus-4-6"),
        ("openrouter/openai/gpt-5.4:nitro", "gpt-5.4"),
        ("models/gemini-2.5-pro", "gemini-2.5-pro"),
        ("gpt-5.4(high)", "gpt-5.4"),
        ("claude-opus-5-6[1m]", "claude-opus-5-6"),
        ("GPT-5-Codex", "gpt-5"),
        ("gpt-5.2-20251211", "gpt-5.2"),
        ("codex-mini-latest", "codex-mini"),
        ("gemini-2.5-pro-preview-05-06", "gemini-2.5-pro"),
        ("gemini-3-pro-preview", "gemini-3-pro-preview"),
        ("gemini-2.5-flash", "gemini-2.5-flash"),
        ("gemini-2.5-flash-lite", "gemini-2.5-flash-lite"),
    ],
)
def test_a_release_or_a_spelling_of_a_model_has_its_price(name, listed):
    assert look_up(name)[0] == listed


@pytest.mark.parametrize(
    "name",
    ["claude-opus-4-10", "claude-sonnet-4-5-distilled", "claude-25", "gemini-2.5-pro-ultra", "gpt-5-nano-homemade"],
)
def test_a_look_alike_has_no_price_although_the_library_would_give_one(name):
    assert genai_prices.calc_price(genai_prices.Usage(input_tokens=100), name).total_price > 0
    assert look_up(name) == (None, [], {})


def test_an_unknown_model_has_a_null_cost(box):
    names = ["small-1", "'; DROP TABLE prices; --", "a/b/", "x" * 5000, "text-embedding-3-small", None]
    for number, name in enumerate(names):
        Claude(number, model=name).say("Done").save(box.home)
    take_in()
    assert set(box.sql("SELECT model, cost_usd FROM usage")) == {(name, None) for name in names}


def loads_library(box, *args, input=""):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clawgs_store", *map(str, args)],
        env=box.env,
        input=input,
        capture_output=True,
        text=True,
        check=True,
    )
    return "genai_prices" in done.stderr


def test_the_library_is_loaded_only_by_the_first_reader_to_meet_a_model(box):
    path = Claude().user("Go").say("Done").save(box.home)
    assert not loads_library(box, "extract", "--input", path)
    assert box.column("SELECT cost_usd IS NULL FROM usage") == [1]
    assert loads_library(box, "import")
    assert box.column("SELECT cost_usd IS NULL FROM usage") == [0]
    Claude(2).user("Again").say("Done").save(box.home)
    assert not loads_library(box, "usage")


@pytest.mark.parametrize(("asked", "is_repriced"), [("0.0.10", True), ("1000.0", False)])
def test_prices_from_an_older_library_are_replaced_and_from_a_newer_one_kept(box, asked, is_repriced):
    Claude().say("Done").save(box.home)
    take_in()
    listed = box.sql("SELECT * FROM prices")
    with closing(sqlite3.connect(box.db)) as db, db:
        db.execute("UPDATE models SET price_list = ?", (asked,))
        db.execute("UPDATE prices SET output = 1234")
    take_in()
    assert (box.sql("SELECT * FROM prices") == listed) == is_repriced


def test_the_library_version_is_found_without_importing_it():
    assert prices.library_version() == version("genai-prices")


def test_watch_prices_a_model_that_appears_while_it_runs(box):
    Claude().say("Done").save(box.home)
    take_in()
    box.start("watch")
    Codex(2).user("Go").say("Done").save(box.home)
    eventually(lambda: box.column("SELECT count(cost_usd) FROM usage") == [2])


def test_a_response_with_no_time_has_a_cost_only_if_its_models_rates_never_changed(box):
    for number, model in enumerate(("claude-haiku-4-5", "o3", "deepseek-chat"), 1):
        transcript = Claude(number)
        transcript.model = model
        transcript.say("Done", usage=tokens(input=1_000_000), timestamp=None).save(box.home)
    take_in()
    for view in ("usage", "usage_totals"):
        costs = box.sql(f"SELECT model, cost_usd FROM {view} JOIN models USING (model) WHERE priced_as NOT NULL")
        assert dict(costs) == {"claude-haiku-4-5": 1, "o3": None, "deepseek-chat": None}
