import pytest

from transcripts import Claude


@pytest.mark.parametrize(
    ("flags", "answers", "is_fork_kept"),
    [
        ([], "y\ny\n", False),
        ([], "y\nn\n", True),
        ([], "y\n", True),
        (["-y"], "", True),
        (["-y", "--forks"], "", False),
    ],
)
def test_forget_offers_to_erase_the_forks_that_hold_a_copy(stored, box, flags, answers, is_fork_kept):
    parent = Claude(1).user("A private matter").say("Noted")
    fork = parent.fork(2).user("Another way")
    done = stored(parent, fork).run("forget", parent.id, *flags, input=answers)
    assert box.column("SELECT session_id FROM sessions") == [fork.id] * is_fork_kept
    assert (f"clawgs forget {fork.id}" in done.stdout) == is_fork_kept
    assert (b"A private matter" in box.db.read_bytes()) == is_fork_kept
