from datetime import datetime, timedelta
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from clawgs_store.ingest import active_time
from clawgs_store.ingest.opening import open_current
from clawgs_store.utils.spans import joined, length
from rows import take_in
from transcripts import Claude, append, write

START = datetime(2026, 3, 2, 9)


def at(minute):
    return {"timestamp": f"{START + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%S}.000Z"}


def talking(minutes, number=1):
    session = Claude(number)
    for minute in minutes:
        session.user(f"Prompt at {minute}", **at(minute))
    return session


def active_minutes(box):
    return box.column("SELECT active_seconds / 60.0 FROM sessions ORDER BY session_id")


def test_a_pause_of_ten_minutes_counts_and_a_longer_one_does_not(stored):
    assert active_minutes(stored(talking([0, 2, 12, 23, 24, 600]))) == [13]


def test_an_unset_clock_adds_no_time_and_breaks_no_report(stored):
    session = talking([0, 3])
    for year in ("0001-01-01", "9999-12-31"):
        session.user("Odd", timestamp=f"{year}T00:00:00.000Z").say("Very", timestamp=f"{year}T00:01:00.000Z")
    box = stored(session)
    assert active_minutes(box) == [3]
    assert box.json("report", "--since", "0002-01-01", "--json")[0]["active_seconds"] == 180


def test_appends_in_any_order_of_time_add_up_as_one_read_does(box):
    minutes = [0, 30, 16, 8, 100, 23, 101, -5]
    session = talking(minutes)
    write(box.home / session.path, [])
    for count, record in enumerate(session.records, 1):
        append(box.home / session.path, [record])
        take_in()
        gaps = [later - earlier for earlier, later in pairwise(sorted(minutes[:count]))]
        assert active_minutes(box) == [sum(gap for gap in gaps if gap <= 10)]


def test_copied_history_counts_once_even_if_the_fork_comes_first(stored):
    parent = talking([0, 5, 9])
    fork = parent.fork(2, marked=False).user("More", **at(11)).user("And more", **at(12))
    assert active_minutes(stored(fork)) == [12]
    box = stored(parent)
    assert active_minutes(box) == [9, 1]
    box.run("rebuild")
    assert active_minutes(box) == [9, 1]
    box.run("forget", parent.id, "--yes")
    assert active_minutes(box) == [12]
    assert box.column("SELECT count(DISTINCT transcript_id) FROM active_spans") == [1]


def test_an_append_takes_as_many_steps_in_a_long_session_as_in_a_short_one(stored):
    def steps(session):
        stored(session)
        db, counted = open_current(), []
        # As if the last entry had only now been added.
        db.execute("UPDATE transcripts SET timed_until = timed_until - 1 WHERE session_id = ?", (session.id,))
        db.set_progress_handler(lambda: counted.append(1), 1)
        active_time.update(db, [session.id])
        db.close()
        return len(counted)

    short, long = steps(talking([0, 60, 61])), steps(talking([*range(0, 30_000, 60), 29_941], 2))
    assert 50 < long < short * 1.1


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9))))
def test_joined_spans_cover_each_moment_once(pairs):
    spans = [(start, start + size) for start, size in pairs]
    assert length(joined(spans)) == len({moment for start, end in spans for moment in range(start, end)})
