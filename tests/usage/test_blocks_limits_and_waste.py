"""Hours and five-hour blocks, the limits that agents record, and what was wasted."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from clawgs_store import History
from clawgs_store.agents import limits
from clawgs_store.db.connection import open_read_only
from clawgs_store.errors import BadValue
from clawgs_store.reports.listing import Filters
from clawgs_store.reports.waste import read_waste
from rows import instructions
from transcripts import Claude, Codex, Pi

DOLLAR = {"input_tokens": 1_000_000, "output_tokens": 0}
NOON = int(datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp())


def spending(number, *times, **options):
    claude = Claude(number, model="claude-haiku-4-5", **options)
    for moment in times:
        claude.clock = datetime.fromisoformat(moment) - timedelta(seconds=1)
        claude.say("Done", usage=DOLLAR)
    return claude


def rows(box, *args, keys):
    return [tuple(row[key] for key in keys.split()) for row in box.json("usage", "--json", *args)]


def test_a_block_is_five_hours_of_one_agent_and_no_filter_moves_it(stored):
    box = stored(
        spending(1, "2026-03-02T09:40"),
        spending(2, "2026-03-02T13:59:59", "2026-03-02T14:00", "2026-03-03T00:20", cwd="/srv/blog"),
        Codex(3, model="homemade", start="2026-03-02T11:30:00").user("Go").say("Done"),
    )
    assert rows(box, "--by", "block", "--timezone", "Asia/Kolkata", keys="block agent cost_usd is_active") == [
        ("2026-03-02T09:00:00.000Z", "claude", 2, False),
        ("2026-03-02T11:00:00.000Z", "codex", None, False),
        ("2026-03-02T14:00:00.000Z", "claude", 1, False),
        ("2026-03-03T00:00:00.000Z", "claude", 1, False),
    ]
    narrowed = rows(box, "--by", "block", "--project", "blog", "--since", "2026-03-02T13:00", keys="ends_at cost_usd")
    assert narrowed[0] == ("2026-03-02T14:00:00.000Z", 1)


def test_the_current_block_has_a_pace_and_an_end(stored):
    now = datetime.now(UTC).replace(tzinfo=None)
    first = (now - timedelta(hours=2)).replace(minute=30, second=0, microsecond=0)
    box = stored(spending(1, first.isoformat(), now.isoformat()))
    end, hours = first + timedelta(hours=4.5), (now - first) / timedelta(hours=1)
    [(pace, projected)] = rows(box, "--by", "block", keys="usd_per_hour projected_usd")
    assert pace == pytest.approx(2 / hours, rel=0.05) and projected == pytest.approx(4.5 * pace, rel=0.001)
    assert f"ends at {end:%H:%M}" in box.run("usage", "--by", "block").stdout


def test_hours_are_the_zone_s_and_one_that_repeats_is_two(stored):
    box = stored(spending(1, "2026-10-25T00:20", "2026-10-25T00:40", "2026-10-25T01:20"))
    by_hour = ("--by", "hour", "--timezone")
    assert rows(box, *by_hour, "Europe/Paris", keys="hour cost_usd") == [
        ("2026-10-25T00:00:00.000Z", 2),
        ("2026-10-25T01:00:00.000Z", 1),
    ]
    lines = box.run("usage", *by_hour, "Asia/Kolkata").stdout.splitlines()[1:3]
    assert [(line[:16], line[-5:]) for line in lines] == [("2026-10-25 05:00", "$1.00"), ("2026-10-25 06:00", "$2.00")]
    with History(box.db) as history, pytest.raises(BadValue, match="by_hour"):
        history.usage().by("hour")


def test_usage_groups_by_repository_and_host_and_narrows_to_a_session(stored):
    remote = {"git": {"repository_url": "git@github.com:acme/shop"}}
    clones = [Codex(n, cwd=f"/srv/shop{n}", meta=remote).wait(60 * n).user("Go").say("Done") for n in (1, 2)]
    box = stored(*clones, spending(3, "2026-03-02T09:00", cwd="/srv/blog"))
    assert rows(box, "--by", "repository", keys="repository sessions") == [
        ("/srv/blog", 1),
        ("github.com/acme/shop", 2),
    ]
    assert rows(box, "--by", "host", keys="host sessions") == box.sql("SELECT host, count(*) FROM sessions")
    assert rows(box, "--session", "00000003", keys="cost_usd") == [(1,)]
    assert "--limits" in box.run("usage", "--limits", "--by", "day", status=2).stderr


def reading(codex, used, resets_at, weekly=1):
    windows = {
        "primary": {"used_percent": used, "window_minutes": 300, "resets_at": resets_at},
        "secondary": {"used_percent": weekly, "window_minutes": 10080, "resets_at": 4 * 10**9},
    }
    return codex.event("token_count", rate_limits={"limit_id": "codex", "plan_type": "plus", **windows})


def test_a_limit_has_a_row_for_each_change_and_one_period_across_sessions_and_forks(stored):
    first = reading(reading(reading(Codex(1).user("Go"), 50, NOON), 50, NOON + 1), 99, NOON)
    second = reading(Codex(2, start="2026-03-02T10:00:00").user("More"), 100, NOON + 2)
    hit_at = second.records[-1]["timestamp"]
    second.event("error", message="You've hit your usage limit. Try again later.")
    reading(second.wait(3 * 3600).user("Again"), 3, NOON + 6 * 3600, weekly=2)
    box = stored(first, second, first.fork(3).user("Otherwise"))
    assert box.column("SELECT used_percent FROM rate_limits WHERE window_minutes = 300 ORDER BY timestamp") == [
        50,
        99,
        100,
        3,
    ]
    assert rows(box, "--limits", keys="window_minutes used_percent hit_at is_current plan") == [
        (300, 100, hit_at, False, "plus"),
        (300, 3, None, False, "plus"),
        (10080, 2, None, True, "plus"),
    ]
    assert box.run("usage", "--limits").stdout.splitlines()[1].split()[:7] == [
        *("codex", "5-hour", "100%", "2026-03-02", "12:00", "2026-03-02", "10:00")
    ]
    assert rows(box, "--limits", "--agent", "claude", keys="agent") == []
    box.run("forget", first.id, "--yes", "--forks")
    assert box.column("SELECT min(timestamp) FROM limit_readings") == [hit_at]


def test_any_agent_s_error_that_a_limit_ran_out_is_a_hit(stored):
    claude = Claude(1, model="<synthetic>").user("Go")
    for _ in range(2):
        claude.say("You've hit your session limit · resets 12:50pm (Europe/Paris)", isApiErrorMessage=True)
    claude.say("Context limit reached", isApiErrorMessage=True)
    pi = Pi(2, start="2026-03-03T09:00:00").user("Go")
    pi.assistant(stop="error", errorMessage="You have hit your ChatGPT usage limit (plus plan).")
    assert rows(stored(claude, pi), "--limits", keys="agent window_minutes hit_at resets_at") == [
        ("claude", 300, "2026-03-02T09:00:02.000Z", "2026-03-02T11:50:00.000Z"),
        ("pi", None, "2026-03-03T09:00:03.000Z", None),
    ]


@pytest.mark.parametrize(
    ("message", "reset"),
    [
        ("Claude AI usage limit reached|1798761600", "2027-01-01T00:00:00.000Z"),
        ("Weekly limit reached · resets Jan 2, 10am (Asia/Seoul)", "2027-01-02T01:00:00.000Z"),
        ("You've hit your limit · resets 1:30am (Asia/Dhaka)", "2026-12-31T19:30:00.000Z"),
        ("You've hit your limit · resets 4pm (Nowhere/Known)", None),
        ("You've hit your limit · resets 44pm (UTC)", None),
    ],
)
def test_a_reset_is_the_next_time_that_the_message_names(message, reset):
    assert limits.is_hit(message) and limits.reset_of(message, "2026-12-31T12:00:00.000Z") == reset


def cached(read, write, long=0):
    usage = {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return {"usage": usage | {"output_tokens": 0, "cache_creation": {"ephemeral_1h_input_tokens": long}}}


def findings(box, *args):
    found = rows(box, "--waste", *args, keys="event_id tokens cost_usd detail")
    text = "SELECT substr(text, 1, 12) FROM events WHERE id = ?"
    return [(*box.column(text, event), tokens, usd and round(usd, 6), detail) for event, tokens, usd, detail in found]


def test_a_lost_cache_costs_the_difference_and_a_compaction_or_a_start_is_none(stored):
    # Haiku 4.5 reads the cache for $0.10, and writes it for $1.25, or $2 for an hour.
    claude = Claude(model="claude-haiku-4-5").user("Go").say("Start", **cached(0, 100_000))
    claude.say("Kept", **cached(100_000, 20_000)).wait(600).say("Paused", **cached(20_000, 101_000))
    claude.say("Compacted", **cached(0, 30_000, 30_000)).wait(600).say("Lost", **cached(0, 30_000, 30_000))
    claude.model = "homemade"
    box = stored(claude.say("Switched", **cached(0, 30_000)), claude.fork(2).user("Copy"))
    assert findings(box) == [
        ("Paused", 100_000, 0.115, "after a pause"),
        ("Lost", 30_000, 0.057, "cause unknown"),
        ("Switched", 30_000, None, "after a change of model"),
    ]
    assert [row[0] for row in findings(box, "--since", "2026-03-02T09:15")] == ["Lost", "Switched"]
    assert findings(box, "--agent", "codex") == []
    printed = " ".join(box.run("usage", "--waste").stdout.split())
    assert "Lost caches: over $0.17, 3 times" in printed and "over half of the context" in printed
    with History() as history:
        worst = history.waste(limit=1)
    assert [row["cost_usd"] for row in worst.findings()] == [pytest.approx(0.115)] and worst.totals()[0]["count"] == 3


def test_waste_says_so_when_there_is_no_usage(stored):
    assert "No usage found." in stored(Claude().user("Hello")).run("usage", "--waste").stderr


def test_masked_waste_names_no_credential(stored):
    claude = Claude().user("Use password=Xk29fjq8Lm3z").say("Start", **cached(0, 100_000))
    box = stored(claude.say("Lost", **cached(0, 100_000)))
    assert [row["title"] for row in box.json("usage", "--waste", "--mask", "--json")] == ["Use password=[masked]"]


def test_a_huge_output_is_paid_for_until_a_compaction_and_only_as_far_as_the_model_saw_it(stored):
    claude = Claude(model="claude-haiku-4-5").user("Go").run("cat log", "whole " * 8000)
    claude.say("A", **cached(110, 50_000)).say("B", **cached(50_110, 0)).say("C", **cached(50_110, 0))
    claude.record("system", subtype="compact_boundary").run("cat log", "cut " * 8000).say("D", **cached(110, 2000))
    assert findings(stored(claude)) == [("whole whole ", 12_000, 12_000 * (1.25 + 2 * 0.1) / 1e6, "cat log")]


def test_a_failure_is_repeated_only_if_nothing_changed(stored):
    claude = Claude(model="claude-haiku-4-5").user("Go").run("make", code=1).run("ls").run("make", code=1)
    claude.say("Hm", usage=DOLLAR).edit("/srv/shop/a.c").run("make", code=1).user("Retry").run("make", code=1)
    box = stored(claude.run("make").run("make", code=1).say("Stuck"))
    assert [row[1:] for row in findings(box)] == [(1_000_000, 1, "make")]


def test_finding_waste_does_not_read_every_response(stored):
    def steps(count):
        claude = Claude(count).user("Go")
        for _ in range(count):
            claude.run("ls")
        with closing(open_read_only(str(stored(claude).db))) as db, closing(open_read_only(db.path)) as second:
            work = partial(read_waste, db, second, Filters())
            return instructions(db, work) + instructions(second, work)

    few = steps(1)
    assert steps(400) < few + 10
