"""`clawgs usage`, and the sums that make it fast."""

import json
import random
import time
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clawgs_store.cli.usage import command
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_current
from clawgs_store.reports.listing import Filters
from clawgs_store.reports.usage import COUNTS, read_usage, statement
from clawgs_store.utils.times import stamp
from histories import tangled
from rows import take_in
from transcripts import Claude, Codex, append, write

# A dollar of input, at claude-haiku-4-5's price.
DOLLAR = {"input_tokens": 1_000_000, "output_tokens": 0}


def spend(transcript, *times):
    for moment in times:
        transcript.clock = datetime.fromisoformat(moment) - timedelta(seconds=1)
        transcript.say("Done", usage=DOLLAR)
    return transcript


def haiku(number=1, **options):
    return Claude(number, model="claude-haiku-4-5", **options)


def run(*args):
    result = CliRunner().invoke(command, args, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def costs(by, *args, key=None):
    return [(row[key or by], row["cost_usd"]) for row in json.loads(run("--by", by, "--json", *args).stdout)]


@pytest.mark.parametrize(
    ("zone", "midnight", "next_midnight"),
    [
        ("UTC", "2026-03-08T00:00", "2026-03-09T00:00"),
        ("America/New_York", "2026-03-08T05:00", "2026-03-09T04:00"),
        ("Asia/Kolkata", "2026-03-07T18:30", "2026-03-08T18:30"),
        ("Asia/Kathmandu", "2026-03-07T18:15", "2026-03-08T18:15"),
    ],
)
def test_a_day_runs_from_local_midnight_to_local_midnight(box, monkeypatch, zone, midnight, next_midnight):
    before = [(datetime.fromisoformat(at) - timedelta(milliseconds=1)).isoformat() for at in (midnight, next_midnight)]
    spend(haiku(), before[0], midnight, before[1], next_midnight).save(box.home)
    days = [("2026-03-07", 1), ("2026-03-08", 2), ("2026-03-09", 1)]
    one_day = ("--since", "2026-03-08", "--until", "2026-03-08")
    assert costs("day", "--timezone", zone) == days
    assert costs("day", "--timezone", zone, *one_day) == days[1:2]
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    assert costs("day") == days
    assert costs("day", *one_day) == days[1:2]


def test_weeks_start_on_monday_and_months_on_the_first(box):
    spend(haiku(), "2025-12-28T12:00", "2025-12-29T12:00", "2026-01-04T12:00").save(box.home)
    assert costs("week") == [("2025-12-22", 1), ("2025-12-29", 2)]
    assert costs("month") == [("2025-12", 2), ("2026-01", 1)]


@pytest.fixture
def two_projects(box):
    shop = spend(haiku(1).user("Fix the cart"), "2026-03-02T10:00")
    shop.branch = "cart"
    spend(shop, "2026-03-02T10:01").save(box.home)
    spend(haiku(1, subagent="a1", branch="cart").user("Look"), "2026-03-03T10:02", "2026-03-03T10:03").save(box.home)
    spend(haiku(2, cwd="/srv/blog").user("Write \x1b[31mit"), "2026-03-02T11:00", "2026-03-02T11:01").save(box.home)
    Codex(3, model="small-1", cwd="/srv/blog").user("Check").say("Fine").save(box.home)


def test_each_grouping_is_dearest_first_with_subagents_under_their_session(two_projects):
    assert costs("session", key="title") == [("Fix the cart", 4), ("Write it", 2), ("Check", None)]
    assert costs("project") == [("/srv/shop", 4), ("/srv/blog", 2)]
    assert costs("branch", key="git_branch") == [("cart", 3), ("main", 2), ("main", 1)]
    assert costs("agent") == [("claude", 6), ("codex", None)]
    assert costs("agent", "--agent", "codex") == [("codex", None)]
    assert costs("model") == [("claude-haiku-4-5", 6), ("small-1", None)]
    assert costs("day", "--project", "shop") == [("2026-03-02", 2), ("2026-03-03", 2)]
    assert costs("session", "--since", "2026-03-03", key="title") == [("Fix the cart", 2)]


def test_a_session_s_report_takes_in_its_subagents(box, two_projects):
    with closing(open_current()) as db:
        assert read_usage(db, Filters(session_id=Claude(1).id)).total()["cost_usd"] == 4
        [row] = read_usage(db, Filters(session_id="agent-a1-00000001")).by("session")
        assert (row["title"], row["cost_usd"]) == ("Look", 2)


def test_reports_in_two_zones_can_be_read_while_a_statement_is_open(two_projects):
    with closing(open_current()) as db:
        sessions = db.execute("SELECT session_id FROM sessions")
        sessions.fetchone()
        first_days = [read_usage(db, zone=ZoneInfo(name)).by("day")[0]["day"] for name in ("UTC", "Etc/GMT+12")]
        assert first_days == ["2026-03-02", "2026-03-01"]
        assert sessions.fetchone()


def test_a_terminal_gets_the_dearest_rows_and_the_whole_total(two_projects, monkeypatch, capsys):
    monkeypatch.setattr("clawgs_store.cli.usage.ROWS_ON_A_TERMINAL", 1)
    monkeypatch.setenv("COLUMNS", "40")
    assert "blog" in run("--by", "project").stdout
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    command(["--by", "project"], standalone_mode=False)
    printed = capsys.readouterr()
    assert [line.split() for line in printed.out.splitlines()[1:]] == [["shop", "$4.00"], ["total", "over", "$6.00"]]
    assert "includes 1 cheaper row." in printed.err


def test_the_table_says_what_is_estimated_and_what_has_no_price(box, two_projects):
    done = box.run("usage", "--by", "project")
    assert done.stdout.splitlines() == [
        "project      input  cache read  cache write  output        cost",
        "shop     4,000,000           0            0       0       $4.00",
        "blog     2,000,060          40            0       5  over $2.00",
        "total    6,000,060          40            0       5  over $6.00",
        "dollars      $6.00       $0.00        $0.00   $0.00",
    ]
    assert "estimates at list prices" in done.stderr
    assert "No price is known for small-1." in done.stderr
    sessions = run("--by", "session", "--dollars").stdout
    assert "\x1b" not in sessions
    assert sessions.splitlines()[3].split() == ["00000003", "codex", "blog", "Check", *["unknown"] * 5]


@pytest.mark.parametrize(
    ("columns", "row"), [(60, "shop 4M 0 0 0 $4.00"), (40, "shop $4.00")], ids=["rounded counts", "only the cost"]
)
def test_the_table_fits_a_narrow_terminal(two_projects, monkeypatch, columns, row):
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = run("--by", "project").stdout.splitlines()
    assert max(map(len, lines)) <= columns
    assert lines[1].split() == row.split()


def test_a_long_title_leaves_the_figures_in_their_columns(box):
    spend(haiku().user("word " * 60), "2026-03-02T10:00").save(box.home)
    header, row, total, _ = run("--by", "session").stdout.splitlines()
    assert len(header) == len(row) == len(total)


def test_nothing_to_report_is_not_an_error(box):
    assert run("--json").stdout == "[]\n"
    haiku().user("Go").save(box.home)
    assert "No project matches 'nope'" in run("--project", "nope").stderr


@pytest.mark.parametrize("args", [("--timezone", "Mars/Olympus"), ("--timezone", "../x"), ("--since", "soon")])
def test_a_bad_zone_or_date_gets_one_line(box, args):
    [line] = box.run("usage", *args, status=2).stderr.splitlines()
    assert repr(args[1]) in line and not box.db.exists()


def test_a_response_with_no_time_or_an_extreme_one_is_still_counted(box):
    transcript = haiku()
    for moment in (None, "0001-01-01T00:00:00.000Z", "2026-03-02T12:00:00.000Z"):
        transcript.say("Done", usage=DOLLAR, timestamp=moment)
    transcript.save(box.home)
    assert costs("day", "--timezone", "America/New_York") == [(None, 2), ("2026-03-02", 1)]
    assert costs("day", "--since", "2026-01-01") == [("2026-03-02", 1)]


def assert_sums_agree(box):
    columns = ", ".join(f"sum({name})" for name in COUNTS[1:])
    query = f"""SELECT session_id, model, git_branch, sum({{}}), {columns}, round(sum(cost_usd), 9)
        FROM {{}} GROUP BY 1, 2, 3"""
    assert box.sql(query.format("responses", "usage_totals")) == box.sql(query.format("1", "usage"))


@pytest.mark.parametrize("seed", range(3))
def test_the_sums_stay_right_as_copies_arrive_in_pieces_and_files_are_rewritten(box, seed):
    chance = random.Random(seed)
    waiting = {path: data.splitlines(keepends=True) for path, data in tangled().items()}
    for path in waiting:
        write(box.home / path, b"")
    with closing(open_current()) as db:
        while waiting:
            path, count = chance.choice(sorted(waiting)), chance.randint(1, 9)
            append(box.home / path, b"".join(waiting[path][:count]))
            waiting[path] = waiting[path][count:]
            waiting = {path: lines for path, lines in waiting.items() if lines}
            catch_up(db)
            assert_sums_agree(box)
        assert box.column("SELECT count(*) FROM responses WHERE duplicate") > [0]
        for path in chance.sample(sorted(tangled()), 8):
            write(box.home / path, b"")
            catch_up(db)
            assert_sums_agree(box)


def test_a_rewritten_file_counts_what_it_kept_once_and_what_it_lost_too(box):
    spend(haiku(), "2026-03-02T10:00", "2026-03-03T10:00").save(box.home)
    take_in()
    spend(haiku(), "2026-03-02T10:01").save(box.home)
    assert costs("day") == [("2026-03-02", 1), ("2026-03-03", 1)]


def test_a_response_that_grows_into_another_tier_in_a_later_read_is_repriced(box):
    transcript = Claude(model="claude-sonnet-4-5").say("A", usage={"input_tokens": 100_000})
    transcript.say("B", id="m", usage={"input_tokens": 1, "output_tokens": 1}).save(box.home)
    take_in()
    transcript.say("C", id="m", usage={"input_tokens": 300_000, "output_tokens": 1000}).save(box.home)
    assert costs("day") == [("2026-03-02", pytest.approx(0.1 * 3 + 0.3 * 6 + 0.001 * 22.5))]
    assert_sums_agree(box)


def test_any_span_in_any_zone_gives_the_sums_of_its_responses(box):
    chance, start = random.Random(0), datetime.fromisoformat("2026-10-31T20:00Z")
    for number in range(3):
        transcript = Claude(number, start="2026-10-31T20:00:00")
        for _ in range(200):
            usage = {"input_tokens": chance.randrange(230_000), "output_tokens": chance.randrange(900)}
            transcript.wait(chance.randrange(-100, 900)).say("Done", usage=usage)
        transcript.save(box.home)
    db = open_current()
    responses = box.sql("SELECT timestamp, cost_usd FROM usage")
    moments = st.none() | st.integers(0, 90_000).map(lambda seconds: stamp(start + timedelta(seconds=seconds)))

    @settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
    @given(moments, moments, st.sampled_from(["America/St_Johns", "Pacific/Chatham", "America/Havana", "UTC"]))
    def check(since, until, name):
        zone, expected = ZoneInfo(name), Counter()
        for timestamp, cost in responses:
            if (since or "") <= timestamp < (until or "9"):
                expected[datetime.fromisoformat(timestamp).astimezone(zone).date().isoformat()] += cost
        rows = read_usage(db, Filters(since=since, until=until), zone).by("day")
        assert {row["day"]: row["cost_usd"] for row in rows} == pytest.approx(dict(expected))

    with closing(db):
        check()


def plan(sql, values=()):
    with closing(open_current()) as db:
        return [row["detail"] for row in db.execute(f"EXPLAIN QUERY PLAN {sql}", values)]


def report_plan(**filters):
    with closing(open_current()) as db:
        return plan(*statement(db, Filters(**filters)))


def test_a_report_reads_responses_only_by_range(two_projects):
    reports = [report_plan(), report_plan(since="2026-03-02T09:07:00.000Z"), report_plan(project="shop")]
    for steps in [*reports, plan("SELECT sum(cost_usd) FROM usage_totals")]:
        [read] = [step for step in steps if " responses" in step]
        assert "rowid>? AND rowid<?" in read


def test_one_session_s_usage_is_found_by_index(two_projects):
    for steps in (report_plan(session_id="x"), plan("SELECT * FROM usage WHERE session_id = 'x'")):
        scanned = {step.split()[1] for step in steps if step.startswith("SCAN")}
        assert not scanned & {"q", "s", "t", "responses"}, steps
