"""`history.jsonl` stands in for the transcripts that the store never saw."""

import json
from contextlib import closing
from itertools import permutations

import pytest

from clawgs_store.db.connection import open_store
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.reports.functions import source_record
from rows import assert_sound, public_rows, take_in
from transcripts import CWD, Claude, append, write
from transcripts import history_line as line

LATER = "2026-03-02T15:00:00"


class History:
    def __init__(self, *lines):
        self.lines = list(lines)

    def save(self, home):
        return write(home / ".claude/history.jsonl", self.lines)


def said(box):
    return box.column("SELECT text FROM events ORDER BY timestamp, id")


def found(box, word):
    return box.column("SELECT count(*) FROM events_fts WHERE events_fts MATCH ?", word)[0]


def test_the_prompts_of_a_lost_transcript_are_a_searchable_session(stored):
    lost = Claude(1)
    box = stored(History(line("/model ", lost), line("Tune the\nflux", lost), line("!make", lost, LATER)))
    assert box.sql(
        "SELECT session_id, agent, title, cwd, started_at, last_activity_at, prompt_count, source_missing FROM sessions"
    ) == [(lost.id, "claude", "Tune the flux", CWD, "2026-03-02T09:00:01.000Z", f"{LATER}.000Z", 1, 1)]
    assert box.sql("SELECT event_type, text FROM events ORDER BY id") == [
        ("command", "/model"),
        ("user_message", "Tune the\nflux"),
        ("command", "!make"),
    ]
    assert found(box, "flux") == 1


def test_a_run_of_bare_commands_is_no_session_and_a_path_is_no_command(stored):
    box = stored(History(line("/resume", Claude(1)), line("/exit"), line("/usr/bin/cc is gone", Claude(2))))
    assert box.sql("SELECT session_id, event_type FROM events") == [(Claude(2).id, "user_message")]
    assert box.column("SELECT session_id FROM sessions") == [Claude(2).id]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("names_session", [True, False])
def test_a_session_with_a_transcript_is_as_it_would_be_with_no_history(box, stored, order, names_session):
    review = "<command-name>/review</command-name>\n<command-args>the cart</command-args>"
    seen = Claude(1).user("Explain a\nb").say("Well").user(review).user("<bash-input>ls</bash-input>")
    wanted = public_rows(stored(seen).db)
    box.db.unlink()
    (box.home / seen.path).unlink()
    owner = seen if names_session else None
    history = History(
        line("Explain [Pasted text #1 +1 lines]", owner, pastes={"1": {"type": "text", "content": "a\nb"}}),
        line("/review  the cart ", owner),
        line("!ls", owner),
        line("/exit", owner, LATER),
    )
    stored(*[seen, history][::order])
    assert public_rows(box.db) == wanted
    assert found(box, "Explain") == 1


def test_lines_with_no_session_keep_what_no_transcript_holds(stored):
    history = History(
        line("Deploy it"), line("Lost words"), line("Deploy it", at=LATER), line("Deploy it", project="/srv/other")
    )
    box = stored(history, Claude(1).wait(600).user("Deploy it"))
    assert box.sql("SELECT title, cwd, prompt_count FROM sessions WHERE source_missing ORDER BY cwd") == [
        ("Deploy it", "/srv/other", 1),
        ("Lost words", CWD, 2),
    ]


@pytest.mark.parametrize("owner", [Claude(1), None])
def test_prompts_stay_hidden_when_the_transcript_is_deleted_or_emptied(stored, owner):
    seen = Claude(1).user("Only once").say("Yes")
    box = stored(History(line("Only once", owner)), seen)
    (box.home / seen.path).unlink()
    take_in()
    assert said(box) == ["Only once", "Yes"]
    assert said(stored(Claude(1))) == ["Only once", "Yes"]
    assert found(box, "once") == 1


def test_a_subagent_alone_does_not_hide_its_parents_prompts(stored):
    box = stored(Claude(1, subagent="a").wait(5).user("The brief"), History(line("The order", Claude(1))))
    assert said(box) == ["The order", "The brief"]


def test_a_long_paste_is_read_from_the_cache_in_either_order(box):
    pastes = {"1": {"type": "text", "contentHash": "ab12"}, "2": {"type": "image", "content": "aGk="}}
    files = {
        ".claude/history.jsonl": [line("See [Pasted text #1 +80 lines] [Image #2]", Claude(1), pastes=pastes)],
        ".claude/paste-cache/ab12.txt": b"a segfault trace",
    }
    for order in permutations(files):
        for path in order:
            write(box.home / path, files[path])
            take_in()
        assert said(box) == ["See [Pasted text #1 +80 lines] [Image #2]", "a segfault trace"]
        assert found(box, "segfault") == 1
        for path in [box.db, *(box.home / path for path in files)]:
            path.unlink()


def test_trimming_or_rewriting_the_file_loses_nothing_and_doubles_nothing(stored):
    one, two = Claude(1), Claude(2)
    owners = {"First": one, "Second": None, "Third": two, "Fourth": two, "Fifth": None, "Sixth": two}
    lines = [line(text, owner, f"2026-03-02T09:00:0{at}") for at, (text, owner) in enumerate(owners.items())]
    box = stored(History(*lines[:5]), History(*lines[3:]), History(), History(*lines))
    assert said(box) == list(owners)
    assert box.sql("SELECT count(*) FROM entries") == [(6,)]
    assert box.sql("SELECT title, last_prompt, prompt_count FROM sessions ORDER BY started_at") == [
        ("First", "First", 1),
        ("Second", "Fifth", 2),
        ("Third", "Sixth", 3),
    ]
    with closing(open_store(str(box.db))) as db:
        assert json.loads(source_record(db, *box.column("SELECT id FROM events WHERE text = 'First'"))) == lines[0]
    stored(two.wait(2).user("Third").user("Fourth").user("Sixth"))
    assert sorted(said(box)) == sorted(owners)


def test_the_same_history_in_two_homes_counts_once(box):
    for home in ("a", "b"):
        History(line("Named", Claude(1)), line("Nameless", at=LATER)).save(box.root / home)
    box.run("import", "--home", box.root / "a", "--home", box.root / "b")
    assert said(box) == ["Named", "Nameless"]
    assert_sound(box.db)


def test_since_leaves_out_the_prompts_of_older_sessions_until_it_moves_back(box):
    old, long = Claude(1).user("Old with a transcript"), Claude(2)
    old.save(box.home)
    lines = [line("Old with a transcript", old), line("Old and lost", Claude(3)), line("Old and nameless")]
    History(*lines, line("Begun early", long), line("Ended late", long, "2026-05-01T09:00:00")).save(box.home)

    box.run("import", "--since", "2026-04-01")
    assert said(box) == ["Begun early", "Ended late"]
    assert (box.column("SELECT session_id FROM sessions"), found(box, "Old")) == ([long.id], 0)
    assert_sound(box.db)

    box.run("import")
    assert (box.column("SELECT count(*) FROM sessions"), found(box, "Old")) == ([4], 3)
    assert_sound(box.db)


def test_since_says_so_when_it_leaves_out_only_prompts(box):
    History(line("Old and lost", Claude(1))).save(box.home)
    assert "before 2026-04-01 are left out" in box.run("import", "--since", "2026-04-01").stderr
    assert "left out" not in box.run("import", "--since", "2026-01-01").stderr


def test_an_append_costs_the_same_however_long_the_history_is(box):
    def steps_of_an_append(sessions):
        box.db.unlink(missing_ok=True)
        path = History(*(line("Go on", Claude(number) if number % 2 else None) for number in range(sessions))).save(
            box.home
        )
        take_in()
        append(path, [line("New", Claude(1), LATER)])
        Claude(9999, start=LATER).user("Go on").save(box.home)
        steps = []
        with closing(open_store(str(box.db))) as db:
            db.set_progress_handler(lambda: steps.append(1), 10)
            assert len(catch_up(db).jobs) == 2
        return len(steps)

    assert steps_of_an_append(1000) < steps_of_an_append(10) * 1.5
