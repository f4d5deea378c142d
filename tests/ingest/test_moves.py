"""A session whose folder or home has moved is the same session, archived once."""

import shutil

import pytest

from rows import assert_sound, take_in
from transcripts import Claude, Codex, Gemini, Pi, append, write

MISSING = "SELECT DISTINCT source_missing FROM sessions"
ARCHIVED = "SELECT sum(size) FROM chunks"


def size_on_disk(home):
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("is_copied_first", [False, True])
def test_a_renamed_project_folder(stored, box, is_copied_first):
    session = Claude().user("First")
    write(box.home / session.folder / session.id / "tool-results/a.txt", b"output")
    stored(session, Claude(subagent="a").user("Brief"))
    ids, old = box.column("SELECT id FROM events"), box.home / session.folder
    new = shutil.copytree(old, old.with_name("-srv-store"))
    if is_copied_first:
        take_in()
    shutil.rmtree(old)
    append(new / f"{session.id}.jsonl", session.user("Second").records[1:])
    take_in()
    assert_sound(box.db)
    assert (box.column(MISSING), box.column(ARCHIVED)) == ([0], [size_on_disk(box.home)])
    assert sorted(box.column("SELECT text FROM events")) == ["Brief", "First", "Second"]
    assert is_copied_first or set(ids) < set(box.column("SELECT id FROM events"))
    assert box.run("restore", session.id).stdout == ""


def test_a_side_file_that_was_already_gone_moves_with_its_session(stored, box):
    session = Claude().user("First")
    side = write(box.home / session.folder / session.id / "tool-results/a.txt", b"output")
    stored(session)
    side.unlink()
    new = (box.home / session.folder).rename((box.home / session.folder).with_name("-srv-store"))
    take_in()
    assert box.run("restore", session.id).stdout == f"{new}/{session.id}/tool-results/a.txt\n"


def test_a_moved_home(stored, box):
    write(box.home / Gemini(5).as_document()[0], Gemini(5).user("Old form").as_document()[1])
    stored(*(kind(number).user("Hi") for number, kind in enumerate([Claude, Codex, Pi, Gemini], 1)))
    transcripts = "SELECT count(*), sum(size) FROM files WHERE role = 'transcript'"
    before, home = box.sql(transcripts), box.home.rename(box.root / "new-home")
    box.run("import", env={"HOME": str(home)}, cwd=home)
    assert_sound(box.db)
    assert (box.column(MISSING), box.sql(transcripts)) == ([0], before)


def test_another_file_of_the_same_name_is_not_taken_for_a_move(stored, box):
    stored(Claude().user("First"))
    (box.home / Claude().path).unlink()
    write(box.home / f".claude/projects/-other/{Claude().id}.jsonl", Claude().wait(9).user("Unlike it").records)
    take_in()
    assert box.column("SELECT missing FROM files ORDER BY id") == [1, 0]
