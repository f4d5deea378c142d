"""What every command shares: help, the usual slips, dates and completion."""

import os
import subprocess
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from clawgs_store.cli.group import clawgs
from clawgs_store.errors import ClawgsError
from clawgs_store.utils.times import parse_when, stamp
from sandbox import CLAWGS
from transcripts import Claude


def completions(box, line):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_CLAWGS_COMPLETE": "bash_complete"}
    done = box.run(env=words)
    assert done.stderr == ""
    return [row.partition(",")[2] for row in done.stdout.split()]


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["usgae"], "Did you mean 'usage'? See `clawgs --help`."),
        (["show"], "See `clawgs show --help`."),
        (["hooks", "install", "--nope"], "See `clawgs hooks install --help`."),
    ],
)
def test_a_slip_gets_one_line_that_says_where_to_look(box, args, advice):
    [line] = box.run(*args, status=2).stderr.splitlines()
    assert line.startswith("error: ") and line.endswith(advice)


@pytest.mark.parametrize("command", [[], ["search"], ["hooks", "install"]])
def test_help_works_as_a_word(box, command):
    assert box.run("help", *command).stdout == box.run(*command, "--help").stdout


@pytest.mark.parametrize(
    ("month", "start", "end"),
    [
        ("2026-02", "2026-01-31T23", "2026-02-28T23"),
        ("2026-03", "2026-02-28T23", "2026-03-31T22"),
        ("2026-12", "2026-11-30T23", "2026-12-31T23"),
    ],
)
def test_a_month_runs_from_its_first_midnight_to_the_next_months(month, start, end):
    paris = ZoneInfo("Europe/Paris")
    assert parse_when(month, zone=paris) == f"{start}:00:00.000Z"
    assert parse_when(month, end=True, zone=paris) == f"{end}:00:00.000Z"


@pytest.mark.parametrize(
    ("span", "length"),
    [
        ("3m", timedelta(minutes=3)),
        ("3h", timedelta(hours=3)),
        ("3 d", timedelta(days=3)),
        ("2w", timedelta(days=14)),
        ("3mo", timedelta(days=90)),
        ("1Y", timedelta(days=365)),
    ],
)
def test_a_span_counts_back_from_now(span, length):
    before, parsed, after = datetime.now(UTC), parse_when(span), datetime.now(UTC)
    assert stamp(before - length) <= parsed <= stamp(after - length)


@pytest.mark.parametrize("typed", ["2026-13", "9999-12", "99999999999y", "3mon"])
def test_a_time_that_cannot_be_is_refused(typed):
    with pytest.raises(ClawgsError, match="is not a date or a span"):
        parse_when(typed, end=True)


def test_an_empty_period_is_spelled_out_beside_the_historys(box):
    Claude().user("Hello").save(box.home)
    assert box.run("sessions", "--since", "2026-05", "--until", "2026-01").stderr.splitlines()[1] == (
        "You asked for 2026-05-01 00:00 to 2026-02-01 00:00. "
        "The history runs from 2026-03-02 09:00 to 2026-03-02 09:00."
    )


def test_the_shell_completes_commands_and_options(box):
    assert completions(box, "clawgs se") == ["serve", "search", "setup", "sessions", "secrets"]
    assert completions(box, "clawgs search --agent co") == ["codex", "copilot"]


def test_the_shell_completes_ids_and_projects_that_are_safe_to_type(box):
    first, second = Claude(1).user("Hello"), Claude(2, cwd="/srv/s$(reboot)").user("Hello")
    for session in (first, second):
        session.save(box.home)
    assert completions(box, "clawgs show 0") == [] and not box.db.exists()
    box.run("import")
    assert sorted(completions(box, "clawgs show 0")) == [first.id, second.id]
    assert completions(box, "clawgs resume 00000002") == [second.id]
    assert completions(box, "clawgs usage --project s") == ["shop"]
    assert completions(box, "clawgs --db elsewhere.db show 0") == []


def test_completing_a_commands_name_loads_none(box):
    words = {"COMP_WORDS": "clawgs se", "COMP_CWORD": "1", "_CLAWGS_COMPLETE": "bash_complete", "PYTHONVERBOSE": "1"}
    done = box.run(env=words)
    assert done.stdout.split() == [f"plain,{name}" for name in ("serve", "search", "setup", "sessions", "secrets")]
    assert "import 'clawgs_store.cli.group'" in done.stderr and "clawgs_store.cli.serve" not in done.stderr


def test_the_help_names_every_command_and_loads_none(box):
    done = box.run("--help", env={"PYTHONVERBOSE": "1"})
    names = clawgs.list_commands(None)
    assert set(names) <= set(done.stdout.replace(",", " ").split())
    assert "import 'clawgs_store.cli.group'" in done.stderr
    assert [name for name in names if f"import 'clawgs_store.cli.{name}'" in done.stderr] == []


def redirected(arguments):
    done = subprocess.run(["sh", "-c", f'"$0" {arguments}', CLAWGS], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_one_error(stored):
    stored(Claude().user("Hi"))
    assert redirected("sessions --json >/dev/full") == (1, "", "error: [Errno 28] No space left on device\n")
    assert redirected("show nothing 2>/dev/full") == (1, "", "")


@pytest.mark.parametrize("closing", [">&-", "2>&-", ">&- 2>&-"])
def test_a_command_works_with_a_stream_closed(box, closing):
    Claude().user("Hi").save(box.home)
    status, _, said = redirected(f"import {closing}")
    assert (status, "Traceback" in said) == (0, False)
    assert box.column("SELECT title FROM sessions") == ["Hi"]
    assert redirected(f"show nothing {closing}")[:2] == (1, "")


@pytest.mark.parametrize("command", ["query -", "setup", "mcp"])
def test_a_closed_stdin_is_an_empty_one(stored, command):
    stored(Claude().user("Hi"))
    assert redirected(f"{command} <&-") == redirected(f"{command} </dev/null")
