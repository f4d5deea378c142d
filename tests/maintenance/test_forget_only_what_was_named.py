"""`forget` takes all of what was named, and nothing else."""

from types import SimpleNamespace

from clawgs_store.utils import times
from formats import opencode
from transcripts import CWD, Claude, Codex, append, history_line, write

HISTORY = ".claude/history.jsonl"


def test_a_short_id_does_not_erase_text_that_equals_it(here, box):
    lines = [history_line("yes", Claude(2)), history_line("Its own") | {"sessionId": "yes"}]
    here.holds(Codex(meta={"id": "yes"}).user("Hi"), files={HISTORY: b""})
    append(here.home / HISTORY, lines)
    here.run("import", write(box.root / "yesterday.jsonl", Claude(3).user("Loose").records))
    here.run("forget", "yes", "-y")
    append(here.home / HISTORY, [history_line("yes", Claude(4))])
    here.holds()
    assert sorted(here.column("SELECT text FROM events")) == ["Loose", "yes", "yes"]
    assert "yesterday.jsonl" in here.column("SELECT part FROM sources")


def test_a_project_forgotten_under_a_wrong_clock_takes_later_sessions(here, monkeypatch):
    here.holds(Claude().user("Old"))
    with monkeypatch.context() as patch:
        patch.setattr(times, "now", lambda: "2099-01-01T00:00:00.000Z")
        here.run("forget", "--project", CWD, "-y")
    here.holds(Claude(2, start=times.now()[:19]).user("New"))
    assert here.column("SELECT text FROM events") == ["New"]


def test_later_prompts_in_a_forgotten_project_are_kept(here):
    here.holds(Claude().user("Old")).run("forget", "--project", CWD, "-y")
    write(here.home / HISTORY, [history_line("Older", Claude(2)), history_line("Later", Claude(3), "2099-01-01T00:00")])
    assert here.holds().column("SELECT text FROM events") == ["Later"]


def test_text_pasted_into_a_forgotten_session_is_never_archived(here):
    session = Claude().user("Hi")
    here.holds(session).run("forget", session.id, "-y")
    here.holds(files={".claude/paste-cache/ab.txt": b"zqlatepaste"})
    pastes = {"1": {"type": "text", "contentHash": "ab"}}
    write(here.home / HISTORY, [history_line("[Pasted text #1]", session, pastes=pastes)])
    assert here.holds().column("SELECT path FROM files") == ["history.jsonl"]


def test_a_database_is_still_followed_and_is_listed_as_shared_after_one_of_its_sessions_is_forgotten(here, box):
    elsewhere = SimpleNamespace(home=box.root / "elsewhere")
    opencode.Session("ses_1").user("Secret").save(elsewhere)
    database = elsewhere.home / opencode.ROOT / "opencode.db"
    here.run("import", database)
    listed = here.run("forget", "ses_1", "-y").stdout
    opencode.Session("ses_2").user("Later").save(elsewhere)
    assert here.holds().column("SELECT text FROM events") == ["Later"]
    assert f"among other sessions':\n  {database}" in listed and "own files" not in listed


def test_a_subagent_that_only_its_records_tie_to_a_forgotten_session_is_kept_out(here):
    parent = Codex().user("Private")
    here.holds(parent).run("forget", parent.id, "-y")
    here.holds(Codex(2, meta={"source": {"subagent": "review"}, "parent_thread_id": parent.id}).say("Reviewed"))
    assert here.column("SELECT path FROM files") == []


def test_a_forgotten_transcripts_path_can_hold_another_session(here, box):
    first = Claude().user("Private")
    here.run("import", write(box.root / "run.jsonl", first.records))
    here.run("forget", first.id, "-y")
    here.run("import", write(box.root / "run.jsonl", Claude(2).user("Public").records))
    assert here.column("SELECT text FROM events") == ["Public"]


def test_a_damaged_store_that_a_rescue_kept_is_listed_and_left_alone(here):
    here.holds(Claude().user("Hi"))
    with open(here.db, "r+b") as file:
        file.write(bytes(100))
    here.run("rebuild")
    [kept] = here.db.parent.glob("*.damaged-*")
    before = kept.read_bytes()
    assert f"could not save:\n  {kept}" in here.run("forget", Claude().id, "-y").stdout
    assert kept.read_bytes() == before
