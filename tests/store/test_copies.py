"""What it costs to count copied history once."""

from contextlib import closing

from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from rows import instructions
from transcripts import Claude, append


def test_an_append_to_a_fork_costs_the_same_however_long_its_parent_is(box):
    costs = []
    with closing(open_followed()) as db:
        for number, replies in ((10, 20), (20, 1000)):
            parent = Claude(number).user("Start").say("Yes")
            fork = parent.fork(number + 1).user("Another way")
            for reply in range(replies):
                parent.say(f"Reply {reply}")
            parent.save(box.home)
            file = fork.save(box.home)
            catch_up(db)
            append(file, fork.say("More").records[-1:])
            costs.append(instructions(db, lambda: catch_up(db)))
    assert 0 < costs[1] <= costs[0] * 2
