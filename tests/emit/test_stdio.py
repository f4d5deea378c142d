import io
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clawgs_store.emit.daemon import MAX_LINE_BYTES, Daemon
from clawgs_store.emit.models import Models
from clawgs_store.emit.protocol import format_instant, parse_instant
from emit.protocol import SCHEMA, checked, cue, exchange, request, session, start_daemon, thoughts
from transcripts import Claude

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]
MISSING = "nothing there"


def replies_to(*lines):
    output = io.BytesIO()
    with closing(Daemon(None, Models())) as daemon:
        daemon.serve(io.BytesIO(b"\n".join(lines)), output)
    hello, *replies = map(checked, output.getvalue().splitlines())
    assert hello["type"] == "hello"
    return replies


def as_line(message):
    return (message["$raw"] if "$raw" in message else json.dumps(message)).encode()


def lookup(value, path):
    try:
        for key in path.split("."):
            value = len(value) if key == "#" else value[int(key) if key.isdigit() else key]
    except LookupError:
        return MISSING
    return value


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_conformance(case):
    replies = replies_to(*(as_line(step["send"]) for step in case["steps"]))
    for step, reply in zip(case["steps"], replies, strict=True):
        wanted = step["expect"] | dict.fromkeys(step["absent"], MISSING)
        got = {path: lookup(reply, path) for path in wanted}
        assert json.dumps(got, sort_keys=True) == json.dumps(wanted, sort_keys=True)


GOOD = as_line(request(0, session()))


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"\xff\xfe", "invalid_json"),
        (GOOD.replace(b"$ ", b"\xc3("), "invalid_json"),
        (b"\0", "invalid_json"),
        (b'{"type":"sync","id":"r","junk":' + b"[" * 100_000, "invalid_json"),
        (GOOD.replace(b"$ ", b"x" * MAX_LINE_BYTES * 2), "invalid_json"),
        (GOOD.replace(b"200000", b"%d" % 2**64), "invalid_request"),
        (GOOD.replace(b"09:00:00Z", b"09:00:00"), "invalid_request"),
        (GOOD.replace(b"06-10T", b"02-30T"), "invalid_request"),
    ],
    ids=["not text", "cut character", "nul", "deep", "oversized", "count too large", "no offset", "no such day"],
)
def test_a_bad_line_gets_one_error_and_the_daemon_carries_on(line, code):
    error, result = replies_to(line, GOOD)
    assert (error["code"], result["session_deltas"][0]["kind"]) == (code, "started")


def test_a_line_of_exactly_the_limit_is_answered():
    assert replies_to(GOOD.ljust(MAX_LINE_BYTES), b"")[0]["type"] == "sync_result"


def test_a_file_saved_on_windows_is_answered():
    assert [reply["type"] for reply in replies_to(b"\xef\xbb\xbf" + GOOD + b"\r", b"\r")] == ["sync_result"]


@pytest.mark.parametrize("cwd", ["", "\0", "relative", "/" + "x" * 5000, "/srv/[*"])
@pytest.mark.parametrize("tool", ["claude", "codex", "pi", "gemini"])
def test_an_impossible_folder_only_means_no_transcript(sync, cwd, tool):
    assert sync(0, session(cwd=cwd, tool=tool))["metrics"]["sessions_seen"] == 1


@given(st.integers(0, 4 * 10**18))
def test_times_keep_their_nanoseconds(instant):
    assert parse_instant(format_instant(instant)) == instant


@pytest.mark.parametrize(
    ("sent", "written"),
    [("00.000Z", "00Z"), ("00.25z", "00.250Z"), ("00.0001+00:00", "00.000100Z"), ("00.000000001Z", "00.000000001Z")],
)
def test_times_are_written_with_the_fewest_digits(sent, written):
    assert format_instant(parse_instant(f"2026-06-10T09:00:{sent}")) == f"2026-06-10T09:00:{written}"


def test_a_time_at_the_end_of_the_calendar_is_answered(sync):
    reply = sync(0, session(thought_updated_at="9999-12-31T23:59:59Z", action_cues=[cue("awaiting_user")]))
    assert reply["updates"][0]["cues"]["next_llm_eligible_at"].startswith("9999-12-31")


def test_the_daemon_ends_quietly_with_its_input_or_its_output(box):
    assert checked(box.run("emit", "--stdio").stdout)["type"] == "hello"
    daemon = start_daemon(box)
    assert exchange(daemon, request(0))["stream_instance_id"].endswith(f"-{daemon.pid}")
    daemon.stdout.close()
    daemon.stdin.write(GOOD + b"\n")
    assert (daemon.wait(30), daemon.stderr.read()) == (0, b"")


def test_controls_and_direction_marks_are_escaped(box):
    Claude().user("Fix \u202eyp.trac").save(box.home)
    output = box.run("emit", "--stdio", input=json.dumps(request(0, session("a\x9b", tool="claude")))).stdout
    assert output.isascii()
    assert thoughts(json.loads(output.splitlines()[1])) == {"a\x9b": "Working on: Fix \u202eyp.trac"}


def test_emit_needs_stdio(box):
    assert box.run("emit", status=1).stderr == "error: emit requires --stdio\n"


def test_hello_waits_for_no_slow_module():
    script = "import sys, clawgs_store.cli.emit; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"httpx", "asyncio", "psutil", "sqlite_utils", "clawgs_store.export.masking", "clawgs_store.db"}


def test_start_up_never_runs_grok(box, grok):
    grok(f"touch {box.root}/ran; sleep 60")
    defaults = box.json("defaults")
    box.run("emit", "--stdio", input=json.dumps(request(0, backend="grok")))
    assert (defaults["backend"], defaults["model"], (box.root / "ran").exists()) == ("grok", "", False)


def test_defaults_need_no_credentials(box):
    defaults = box.json("defaults", "--pretty")
    assert list(defaults) == ["model", "backend", "agent_prompt", "terminal_prompt"]
    assert (defaults["backend"], defaults["model"]) == ("openrouter", "openrouter/free")


def test_the_demo_is_a_real_exchange_and_always_the_same(box):
    output = box.run("demo", "emit").stdout
    assert box.run("demo", "emit").stdout == output
    demo = json.loads(output)
    for part in ("hello", "request", "response"):
        SCHEMA.validate(demo[part])
    [update] = demo["response"]["updates"]
    assert (update["thought_source"], update["objective_changed"], update["commit_candidate"]) == ("llm", True, True)
    assert update["timing"] == {
        "run_started_at": "2026-04-01T15:29:58Z",
        "run_elapsed_ms": 2000,
        "idle_elapsed_ms": 2000,
    }
    assert update["cues"]["next_llm_eligible_at"] == "2026-04-01T15:30:15Z"
