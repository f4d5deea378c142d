"""A file's earlier versions give way to its later ones, wherever those are."""

import pytest

from transcripts import Claude, Gemini, as_bytes, write

TEXTS = "SELECT text FROM events ORDER BY timestamp"


def with_key(key):
    return Claude().user("Hi").say("Hello").user(f"Use {key}")


def test_a_redaction_outlasts_a_move_by_copying_and_a_rebuild(here):
    session = with_key("XXX")
    here.holds(with_key("hunter2")).holds(session)
    here.holds(files={session.path.replace("-srv-shop", "-srv-store"): as_bytes(session.records)})
    (here.home / session.path).unlink()
    here.holds().run("rebuild")
    assert here.column(TEXTS) == ["Hi", "Hello", "Use XXX"]


def test_a_merge_does_not_undo_a_redaction_that_both_machines_have(here, machine):
    laptop = machine().holds(with_key("hunter2")).holds(with_key("XXX"))
    here.holds(with_key("XXX")).run("merge", laptop.db)
    assert here.column(TEXTS) == ["Hi", "Hello", "Use XXX"]


@pytest.mark.parametrize("moved", [".claude/projects/-srv-shop", ""])
def test_a_merge_follows_a_file_that_has_moved_on_the_other_machine(here, machine, moved):
    laptop = machine().holds(with_key("hunter2"))
    here.run("merge", laptop.db)
    folder = (laptop.home / moved).rename(f"{laptop.home / moved}2")
    laptop.env["HOME"] = str(laptop.home if moved else folder)
    laptop.run("import")
    here.run("merge", laptop.db)
    assert here.column("SELECT count(*) FROM files") == [1]
    write(next(folder.rglob("*.jsonl")), with_key("XXX").records)
    laptop.run("import")
    here.run("merge", laptop.db)
    assert here.column(TEXTS) == ["Hi", "Hello", "Use XXX"]
    assert here.rows() == laptop.rows()


def test_a_damaged_copy_here_does_not_stop_a_merge(here, machine):
    here.holds(Claude().user("Hi")).loses_its_files().sql("UPDATE chunks SET data = x'00'")
    here.run("merge", machine().holds(Claude().user("Hi").say("Hello"), Claude(2).user("Other")).db)
    assert sorted(here.column(TEXTS)) == ["Hello", "Hi", "Other"]


def test_a_reply_keeps_its_tokens_when_its_file_is_cut_several_times(here):
    session = Gemini().user("One").say("Two").user("Three").say("Four")
    for kept in (9, 5, 3, 1):
        here.holds(files={session.path: as_bytes(session.records[:kept])})
    assert here.column("SELECT tokens_out FROM events WHERE speaker = 'agent'") == [7, 7]


def test_a_file_that_is_moved_and_redacted_between_two_imports_shows_the_new_text(here):
    session = with_key("XXX")
    (here.holds(with_key("hunter2")).home / session.path).unlink()
    here.holds(files={session.path.replace("-srv-shop", "-srv-store"): as_bytes(session.records)})
    assert here.column(TEXTS) == ["Hi", "Hello", "Use XXX"]


def test_two_missing_copies_that_went_on_differently_both_outlast_a_move(here):
    def in_folder(name, *endings):
        session = Claude().user("Hi")
        for ending in endings:
            session.user(ending, uuid=ending)
        return {session.path.replace("-srv-shop", name): as_bytes(session.records)}

    here.holds(files=in_folder("a", "One") | in_folder("b", "Two")).loses_its_files().holds(files=in_folder("c"))
    assert sorted(here.column(TEXTS)) == ["Hi", "One", "Two"]


def test_a_turn_that_was_redacted_and_then_cut_between_two_merges_shows_the_new_text(here, machine):
    laptop = machine().holds(with_key("hunter2"))
    here.run("merge", laptop.db)
    here.run("merge", laptop.holds(with_key("XXX")).holds(Claude().user("Hi")).db)
    assert here.column(TEXTS) == ["Hi", "Hello", "Use XXX"]


def test_a_file_that_was_redacted_moved_and_cut_between_two_merges_shows_the_new_text(here, machine):
    laptop = machine().holds(Gemini().user("Use hunter2").say("Yes"))
    here.run("merge", laptop.db)
    laptop.holds(Gemini().user("Use XXX").say("Yes"))
    (laptop.home / ".gemini/tmp/shop").rename(laptop.home / ".gemini/tmp/store")
    here.run("merge", laptop.holds().holds(Gemini(project="store")).db)
    assert here.column(TEXTS) == laptop.column(TEXTS) == ["Use XXX", "Yes"]


def test_a_file_that_is_moved_and_has_its_first_line_redacted_shows_the_new_text(here):
    session = Claude().user("Use XXX").say("Yes")
    (here.holds(Claude().user("Use hunter2").say("Yes")).home / session.path).unlink()
    here.holds(files={session.path.replace("-srv-shop", "-srv-store"): as_bytes(session.records)})
    assert here.column(TEXTS) == ["Use XXX", "Yes"]
