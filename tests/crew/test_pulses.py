"""Pulses, with a clock that the tests set. Deliveries go over real sockets to a stand-in for Pi."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from clawgs_store.crew import windows
from clawgs_store.crew.history import CrewHistory
from clawgs_store.crew.pulses import scheduler
from clawgs_store.crew.pulses.definitions import all_pulses
from clawgs_store.crew.pulses.listing import list_pulses
from clawgs_store.crew.pulses.schedules import MINUTE, milliseconds, parse_schedule


@pytest.fixture(autouse=True)
def berlin(crew):
    """In 2026, 02:00 becomes 03:00 on 29 March, and 03:00 becomes 02:00 on 25 October."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def at(text):
    return milliseconds(datetime.fromisoformat(f"2026-{text}"))


def spelled(moment):
    return f"{datetime.fromtimestamp(moment / 1000).astimezone():%m-%d %H:%M%z}"[:-2]


def firings(crew, *awake):
    """When the house's one Pulse fires, if the scheduler looks every minute of these spans of time."""
    [pulse], state, fired = all_pulses(crew.house), {}, []
    for start, end in awake:
        for now in range(at(start), at(end), MINUTE):
            state[pulse.key] = scheduler.entry_of(pulse, state, now)
            if scheduler.next_time(pulse, state[pulse.key], now) == now:
                state[pulse.key].last_run_at = now
                fired.append(spelled(now))
    return fired


SPRING, AUTUMN = ("03-28 12:00", "03-30 12:00"), ("10-24 12:00", "10-26 12:00")
NIGHT = ("06-01 22:00", "06-02 10:00")
SUSPENDED = [("06-01 08:00", "06-01 08:30"), ("06-20 12:00", "06-20 13:30")]


@pytest.mark.parametrize(
    ("schedule", "quiet", "awake", "expected"),
    [
        ("manual", None, [NIGHT], []),
        ("daily 0:00", None, [NIGHT], ["06-02 00:00+02"]),
        ("daily 21:00", None, [NIGHT], []),
        ("weekly Tuesday 00:05", None, [NIGHT], ["06-02 00:05+02"]),
        ("weekly mon 00:05", None, [NIGHT], []),
        ("at 2026-06-01T22:30:00Z", None, [NIGHT], ["06-02 00:30+02"]),
        ("at 2026-06-01 23:00", None, [NIGHT], ["06-01 23:00+02"]),
        ("at 2026-05-01T00:00Z", None, [NIGHT], []),
        ("every 50 min", "23:00-09:00", [NIGHT], ["06-01 22:50+02", "06-02 09:00+02", "06-02 09:50+02"]),
        ("daily 23:00", "23:00-08:00", [NIGHT], ["06-02 08:00+02"]),
        ("daily 08:30", "08:00-09:00", [NIGHT], ["06-02 09:00+02"]),
        ("daily 09:00", None, [SPRING], ["03-29 09:00+02", "03-30 09:00+02"]),
        ("daily 02:30", None, [SPRING], ["03-29 03:30+02", "03-30 02:30+02"]),
        ("every 1d", None, [SPRING], ["03-29 13:00+02"]),
        ("daily 23:30", "23:00-02:30", [SPRING], ["03-29 03:00+02", "03-30 02:30+02"]),
        ("daily 02:30", None, [AUTUMN], ["10-25 02:30+02", "10-26 02:30+01"]),
        ("weekly sun 02:30", None, [AUTUMN], ["10-25 02:30+02"]),
        ("daily 23:30", "23:00-08:00", [AUTUMN], ["10-25 08:00+01", "10-26 08:00+01"]),
        ("every 1h", None, SUSPENDED, ["06-20 12:00+02", "06-20 13:00+02"]),
        ("daily 09:00", None, SUSPENDED, ["06-20 12:00+02"]),
        ("weekly mon 09:00", None, SUSPENDED, ["06-20 12:00+02"]),
        ("at 2026-06-10T00:00Z", None, SUSPENDED, ["06-20 12:00+02"]),
        ("every 1h", None, [("12-01 08:00", "12-01 08:30"), ("06-20 12:00", "06-20 13:30")], ["06-20 13:00+02"]),
    ],
)
def test_a_schedule_fires_once_for_each_time_or_run_of_missed_times(crew, schedule, quiet, awake, expected):
    crew.add_pulse("job", schedule, **({"quietHours": quiet} if quiet else {}))
    assert firings(crew, *awake) == expected


@pytest.mark.parametrize(
    ("schedule", "key"),
    [
        ("daily 01:05", "daily:2026-06-02:1:5"),
        ("daily 13:00", "daily:2026-06-02:13:0"),
        ("weekly sun 10:00", "weekly:2026-05-31:0:10:0"),
        ("at 2026-06-01", "at:1780272000000"),
        ("at 2026-07-01", None),
    ],
)
def test_a_due_time_has_the_name_that_clawa_gives_it(schedule, key):
    assert parse_schedule(schedule).due_key(at("06-03 12:00")) == key


class Scheduler:
    """Looks for due Pulses at a given time, and tells what the worker `docs` has been sent."""

    def __init__(self, crew):
        self.crew, self.home, self.warnings = crew, crew.root / "clawas/docs", []

    def look(self, clock):
        scheduler.fire_due(self.crew.house, at(f"06-01 {clock}"), lambda _: None, self.warnings.append)
        return [mail["message"].split("\n")[0].removeprefix("Pulse: ") for mail in self.mail()]

    def mail(self):
        log = self.home / "mail"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def state(self):
        return json.loads((self.crew.root / ".pi/pulses.json").read_text())["pulses"]


@pytest.fixture
def clock(crew, tmux, fake_pi):
    crew.hire({"id": "docs"})
    crew.add_pulse("job", "daily 09:00", owner="docs")
    return Scheduler(crew)


def test_a_pulse_is_a_follow_up_and_is_recorded_as_clawa_records_it(clock):
    assert clock.look("08:00") == []
    assert clock.look("09:02") == clock.look("09:03") == clock.look("23:00") == ["job"]
    [mail] = clock.mail()
    assert (mail["mode"], mail["sender"]["workerId"]) == ("followUp", "pulse")
    assert "Mon 2026-06-01 09:02 CEST (+0200)" in mail["message"] and mail["message"].endswith("\nDo job")
    entry = {"firstSeenAt": at("06-01 08:00"), "lastRunAt": at("06-01 09:02"), "lastDueKey": "daily:2026-06-01:9:0"}
    assert clock.state() == {"docs:job": entry}


def test_a_pulse_counts_as_run_only_once_it_is_delivered(crew, clock):
    crew.add_pulse("other", "daily 09:00")
    (clock.home / "mode").write_text("refuse")
    clock.look("08:00")
    assert clock.look("09:00") == clock.look("09:04") == ["job"]
    assert "main session is not running" in clock.warnings[0] and "not ready" in clock.warnings[1]
    assert not [entry for entry in clock.state().values() if "lastRunAt" in entry]
    (clock.home / "mode").unlink()
    assert clock.look("09:05") == clock.look("09:30") == ["job", "job"]


def test_a_pulse_that_cannot_be_recorded_is_not_sent(clock, monkeypatch):
    clock.look("08:00")
    monkeypatch.setattr(scheduler, "replace_file", lambda *_: open("/dev/null/full"))  # noqa: SIM115
    with pytest.raises(OSError):
        clock.look("09:00")
    assert clock.mail() == []


def test_two_schedulers_fire_a_pulse_once(clock):
    clock.look("08:00")
    with ThreadPoolExecutor() as pool:
        list(pool.map(clock.look, ["09:00", "09:10"] * 2))
    assert len(clock.mail()) == 1


def test_pulses_are_left_to_a_running_clawa_and_its_runs_count(crew, clock):
    clock.look("08:00")
    windows.ensure_open(crew.house, crew.house.workers[0])
    # The stand-in now answers as Clawa 0.3 does, and as the main session too.
    (clock.home / "mode").write_text("old")
    alias = crew.house.socket_dir / "main-claw.alias"
    alias.symlink_to((crew.house.socket_dir / "docs.alias").readlink())
    assert clock.look("09:00") == [] and "left to it" in clock.warnings[0]

    state = {"docs:job": clock.state()["docs:job"] | {"lastRunAt": at("06-01 09:04")}}
    (crew.root / ".pi/pulses.json").write_text(json.dumps({"pulses": state}))
    alias.unlink()
    assert clock.look("10:00") == []


def test_pulses_reach_an_owner_one_at_a_time_and_never_pile_up(crew, clock):
    for name in ("hey-clawa", "later"):
        crew.add_pulse(name, "daily 09:00", owner="docs")
    clock.look("08:00")
    assert clock.look("09:00") == ["job"]
    (clock.home / "mode").write_text("queued")
    assert clock.look("09:01") == ["job"]
    (clock.home / "mode").unlink()
    assert clock.look("09:02") == clock.look("09:14") == ["job", "later"]
    assert clock.look("09:15") == ["job", "later", "hey-clawa"]


def test_a_pulse_that_is_enabled_again_or_has_lost_its_state_starts_afresh(crew, clock):
    clock.look("08:00")
    crew.add_pulse("job", "daily 09:00", owner="docs", enabled="false")
    assert clock.look("09:00") == []
    crew.add_pulse("job", "daily 09:00", owner="docs")
    assert clock.look("10:00") == []
    (crew.root / ".pi/pulses.json").write_text('{"pulses": {"docs:job": ')
    assert clock.look("11:00") == [] and clock.state()["docs:job"]["firstSeenAt"] == at("06-01 11:00")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "must be a file"),
        (b"Just text", "must start with its settings"),
        (b"\xff\xfe", "decode"),
        (b"x" * 200_000, "at most 100 kB"),
        (b"---\nschedule: manual\n---\n", "no `title`"),
        (b"---\ntitle: A\nschedule: daily 24:00\n---\n", "is none of"),
        (b"---\ntitle: A\nschedule: every 0m\n---\n", "is none of"),
        (b"---\ntitle: A\nschedule: at 2026-13-01\n---\n", "month"),
        (b"---\ntitle: A\nschedule: every 1m\nquietHours: 9:00-09:00\n---\n", "two different times"),
        (b"---\ntitle: A\nschedule: every 1m\nenabled: no\n---\n", "true or false"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_reported_and_stops_no_other(clock, text, cause):
    (clock.home / "pulses/broken").mkdir()
    if text:
        (clock.home / "pulses/broken/PULSE.md").write_bytes(text)
    clock.look("08:00")
    assert clock.look("09:00") == ["job"]
    assert clock.warnings[0].startswith("clawas/docs/pulses/broken/PULSE.md: ") and cause in clock.warnings[0]


def test_the_list_shows_what_is_next_and_changes_nothing(crew):
    crew.hire({"id": "docs"}, {"id": "away", "enabled": False})
    assert crew.json("pulses") == [] and "No Pulses yet" in crew.run("pulses").stderr
    crew.add_pulse("review", "weekly mon 10:00", title="Review: the week", quietHours="09:00-11:00")
    crew.add_pulse("bad", "sometimes", owner="docs")
    crew.add_pulse("job", "every 1h", owner="away")
    before = crew.files()
    rows = list_pulses(crew.house, CrewHistory(pytest.fail), at("06-02 12:00"))
    assert [(row.owner, row.title, row.enabled, row.next_at) for row in rows] == [
        ("main", "Review: the week", True, "2026-06-08T09:00:00.000Z"),
        ("docs", "bad", False, None),
        ("away", "job", False, None),
    ]
    listed = crew.run("pulses")
    assert "broken" in listed.stdout and "disabled" in listed.stdout and "'sometimes'" in listed.stderr
    assert crew.files() == before


def test_run_takes_an_id_an_owner_or_a_title_and_ignores_the_schedule(crew, clock):
    crew.add_pulse("job", "manual", enabled="false")
    crew.add_pulse("poke", "manual", owner="docs", title="Poke about", quietHours="00:01-00:00")
    assert "main:job or docs:job" in crew.run("pulses", "run", "job", status=1).stderr
    assert "disabled" in crew.run("pulses", "run", "main:job", status=1).stderr
    assert "no Pulse" in crew.run("pulses", "run", "nothing", status=1).stderr
    assert crew.run("pulses", "run", "docs:job").stdout == "docs:job: delivered\n"
    assert crew.run("pulses", "run", "POKE about").stdout == "docs:poke: delivered\n"
    assert len(clock.mail()) == 2 and not (crew.root / ".pi/pulses.json").exists()
