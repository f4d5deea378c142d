"""Reports and the monitor, from transcripts in the store."""

import json
import shutil

import pytest

from clawgs_store.crew import windows
from clawgs_store.crew.history import CrewHistory
from clawgs_store.crew.monitor import monitor
from clawgs_store.crew.reports import all_reports
from sandbox import eventually
from transcripts import Pi, as_bytes, write


def session(number=1):
    return Pi(number, "clawas/docs/.pi/sessions")


def hand_off(pi, text):
    pi.call("message_main_claw", {"message": text}).result("Sent.")
    return pi.entry("custom_message", customType="clawas-delivery", content=text, details={"route": "main-claw"})


def texts(crew, *transcripts, mode="auto"):
    house = crew.hire({"id": "docs", "reportMode": mode})
    for transcript in transcripts:
        transcript.save(crew.root)
    return [report.text for report in all_reports(house, house.workers, CrewHistory(pytest.fail))]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("auto", ["Unmarked", "[clawas]\nMarked", "[CLAWAS]glued", "To the typist", "Choose"]),
        ("explicit", ["Marked", "To the typist", "Choose"]),
        ("off", ["Choose"]),
    ],
)
def test_the_mode_decides_what_is_reported(crew, mode, expected):
    pi = session().mail("One").say("Unmarked").mail("Two", "coordination").say("[clawas]\nMarked")
    pi.mail("Three").say("[CLAWAS]glued").user("Typed in the window").say("To the typist")
    hand_off(pi.mail("Four"), "Choose").say("[CLAWAS] Handed over")
    assert texts(crew, pi, mode=mode) == expected


def test_workers_that_share_a_home_each_have_their_own_reports(crew):
    house = crew.hire({"id": "docs"}, {"id": "tests", "cwd": "clawas/docs"})
    for number, worker in enumerate(house.workers, 1):
        session(number).entry("session_info", name=f"Clawas / {worker.id}").mail("Go").say(worker.id).save(crew.root)
    reports = all_reports(house, house.workers, CrewHistory(pytest.fail))
    assert sorted((report.id, report.text) for report in reports) == [("docs", "docs"), ("tests", "tests")]


def test_only_a_reply_that_ends_a_run_is_a_report(crew):
    call = {"type": "toolCall", "id": "c", "name": "read", "arguments": {}}
    pi = session().mail("Go").assistant({"type": "text", "text": "Looking"}, call, stop="toolUse")
    pi.say("Cut sho", stop="error").say(" ").assistant({"type": "text", "text": "A"}, {"type": "text", "text": "B"})
    assert texts(crew, pi) == ["A\nB"]


def test_a_handoff_silences_the_worker_until_it_reads_new_mail(crew):
    pi = hand_off(session().mail("One").queue_mail("Two"), "Stuck")
    pi.call("message_main_claw", {"message": "Again"}).result("Refused", error=True).say("Silenced")
    assert texts(crew, pi.user("[Clawa]\nTwo").say("Heard")) == ["Stuck", "Heard"]


def test_a_handoff_that_found_nobody_listening_is_not_lost(crew):
    pi = session().mail("Go").call("message_main_claw", {"message": "Help"}).result("Timed out", error=True)
    assert texts(crew, pi.say("Nobody is there")) == ["Help", "Nobody is there"]


def test_each_report_is_listed_once_every_time_even_after_its_file_is_gone(crew):
    pi = session().mail("Go").say("Same").mail("Again").say("Same")
    expected = ["Same", "Same", "Forked"]
    assert texts(crew, pi, pi.fork(2).mail("More").say("Forked")) == expected
    shutil.copyfile(crew.root / pi.path, (crew.root / pi.path).with_name("backup.jsonl"))
    assert texts(crew) == expected
    shutil.rmtree(crew.root / "clawas")
    assert texts(crew) == expected


def test_the_command_prints_reports_as_text_and_as_json(crew):
    crew.hire({"id": "docs", "title": "Do\x1b[31mcs"})
    assert crew.json("reports") == []
    pi = session().mail("Go").say("Two\n\x1b]0;title\x07lines")
    pi.save(crew.root)

    assert crew.run("reports").stdout == "2026-03-02 09:00  Docs  (report)\n  Two\n  lines\n\n"
    [report] = crew.json("reports", "1", "--since", "2026-03-02")
    assert (report["slot"], report["id"], report["session_id"]) == (1, "docs", pi.id)
    assert report["fingerprint"] == f"main-claw|docs|1772442004000|{report['text']}"


def test_the_store_goes_on_following_a_house_that_it_knows(crew):
    crew.run("create", "Docs", "--no-start")
    Pi(1, "clawas/docs-clawa/.pi/sessions").mail("Write the guide").save(crew.root)
    crew.box.run("import")
    assert crew.box.column("SELECT title FROM sessions") == ["Write the guide"]


def test_a_worker_that_clawa_makes_later_is_followed_with_no_crew_command(crew):
    crew.root = crew.root.rename(crew.root.with_name("odd [house] *"))
    crew.run("list")
    crew.box.start("watch")
    write(crew.root / "clawas/late/data/rows.jsonl", Pi(2).user("Only a data file").records)
    Pi(1, "clawas/late/.pi/sessions").mail("Write the guide").save(crew.root)
    query = "SELECT title, source_missing FROM sessions"
    assert eventually(lambda: crew.box.sql(query)) == [("Write the guide", 0)]
    shutil.rmtree(crew.root / "clawas")
    assert eventually(lambda: crew.box.sql(f"{query} WHERE source_missing")) == [("Write the guide", 1)]


def test_a_workers_transcript_is_restored_to_its_home_while_it_has_one(crew):
    pi = session().mail("Go").say("Gone")
    texts(crew, pi)
    shutil.rmtree(crew.root / "clawas/docs/.pi")
    crew.box.run("restore", pi.id)
    assert (crew.root / pi.path).read_bytes() == as_bytes(pi.records)

    shutil.rmtree(crew.root / "clawas")
    crew.box.run("restore", pi.id)
    assert not (crew.root / "clawas").exists()
    assert [file.read_bytes() for file in crew.box.home.glob(".pi/agent/sessions/*")] == [as_bytes(pi.records)]


def test_the_monitor_joins_the_stores_task_to_the_sockets_state(crew, tmux, fake_pi):
    def look():
        [row] = monitor(house, CrewHistory(pytest.fail))
        return row.state, row.task

    house = crew.hire({"id": "off", "enabled": False}, {"id": "docs"})
    assert look() == ("stopped", None)
    session().mail("Write\n the guide").call("bash", {"command": "make"}).save(crew.root)
    assert look() == ("stopped", "Write the guide")
    windows.ensure_open(house, house.workers[0])
    assert look() == ("idle", None)
    (crew.root / "clawas/docs/mode").write_text("busy")
    assert look() == ("streaming", "Write the guide")
    assert crew.run("list").stdout.splitlines() == [
        "Clawas 1/1 live · 1 busy",
        "slot  id    title  state      task             detail",
        "   1  docs  docs   streaming  Write the guide",
    ]


def test_watch_prints_again_when_something_changes(crew):
    crew.hire({"id": "docs"})
    watch = crew.box.start("crew", "--house", crew.root, "list", "--watch", "--json")
    assert json.loads(watch.stdout.readline())[0]["task"] is None
    session().mail("Write the guide").save(crew.root)
    assert json.loads(watch.stdout.readline())[0]["task"] == "Write the guide"
