"""`search`, `sessions` and `show` as a person runs them."""

import os
import pty
import re
from contextlib import suppress

import pytest

from clawgs_store.cli.output import width_of
from transcripts import Claude, append

HOSTILE = "walrus \x1b]0;title\x07\x1b[2J\x9b31m\0\r\x08\u202e end"


@pytest.fixture
def shop(box):
    session = Claude(1, branch="tax").user("Add the walrus tax").think("Plan first.\nA private aside.")
    session.run("git commit --no-verify", "\n".join(f"line {n}" for n in range(40)), code=1)
    session.edit("/srv/shop/cart.py").say("The walrus pays now.").user("Thanks").say("Welcome.")
    session.save(box.home)
    return session


def on_a_terminal(box, *args, env=None):
    ours, theirs = pty.openpty()
    process = box.start(*args, stdin=theirs, stdout=theirs, env={"PAGER": "cat", "TERM": "xterm"} | (env or {}))
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while data := terminal.read(65536):
            shown += data
    assert process.wait() == 0
    return shown.decode().replace("\r\n", "\n")


def test_search_groups_hits_under_their_session_and_an_events_number_opens_it(box, shop):
    lines = box.run("search", "walrus").stdout.splitlines()
    assert lines[:2] == ["00000001  Add the walrus tax", "  2026-03-02 09:00 · claude · shop · 2 hits · <1 min · tax"]
    assert re.fullmatch(r"  you: Add the walrus tax \[\d+\]", lines[2])
    number = re.fullmatch(r"  agent: The walrus pays now. \[(\d+)\]", lines[3])[1]
    shown = box.run("show", number, "-C", "1").stdout
    assert "▶ agent" in shown and "Thanks" in shown and "Welcome." not in shown


def test_search_takes_in_new_lines_and_prints_a_row_for_each_hit(box, shop):
    assert [row["event_type"] for row in box.json("search", "walrus", "--json")] == [
        "user_message",
        "assistant_message",
    ]
    append(box.home / shop.path, shop.say("A narwhal.").records[-1:])
    [row] = box.json("search", "narwhal", "--json", "--full", "--session", "0000", "--since=2026-03-02", "-n5")
    assert (row["session_id"], row["text"], row["project"]) == (shop.id, "A narwhal.", "/srv/shop")


def test_a_flag_is_a_word_unless_it_is_a_slip_for_one_of_ours(box, shop):
    assert len(box.json("search", "--no-verify", "--json")) == 1
    assert box.json("search", "--json", "--", "--since") == []
    assert "Did you mean --since?" in box.run("search", "walrus", "--sinse", "7d", status=2).stderr


def test_an_empty_result_says_what_to_try(box, shop):
    done = box.run("search", "alru", "--json")
    assert done.stdout == "[]\n" and "--substring" in done.stderr
    assert "The latest are: shop." in box.run("sessions", "--project", "shp").stderr


def test_an_empty_store_says_where_it_looked(box):
    assert ".claude" in box.run("search", "walrus").stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["search", "--regex", "("], "not a regular expression"),
        (["show", "ffff"], "no session id starts with"),
        (["show", "9" * 19], "is gone"),
        (["show", "0", "--around", "5"], "event 5 is gone"),
    ],
)
def test_bad_input_gets_one_line(box, shop, args, message):
    done = box.run(*args, status=1)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_sessions_shows_branch_prompts_and_last_prompt(box, shop):
    Claude(1, subagent="a1").user("look").save(box.home)
    assert box.run("sessions").stdout.splitlines()[1:3] == [
        "  2026-03-02 09:00 · claude · shop · 2 prompts · 1 subagent · <1 min · <$0.01 · tax",
        "  last: Thanks",
    ]
    assert [row["edited_paths"] for row in box.json("sessions", "--file", "cart.py", "--json")] == [
        ["/srv/shop/cart.py"]
    ]


def test_show_reaches_the_hit_within_a_small_limit_and_gives_a_lone_result_its_own_text(box):
    Claude(1).user("Go").run("make", "3 passed").say("The walrus pays.").user("Thanks").save(box.home)
    assert box.json("show", "0", "--find", "walrus", "-n1", "--json")[0]["text"] == "The walrus pays."
    assert "  Bash output  3 passed\n" in box.run("show", "0", "--find", "walrus", "-C1").stdout


def test_a_session_whose_file_is_gone_says_so(box, shop):
    assert "file deleted" not in box.run("sessions").stdout
    (box.home / shop.path).unlink()
    for args in (["sessions"], ["show", "0"]):
        assert box.run(*args).stdout.splitlines()[1].endswith(" · file deleted · tax")


def test_show_folds_the_work_unless_asked(box, shop):
    folded = box.run("show", "0").stdout
    assert "  Bash (failed)  git commit --no-verify\n    Exit code 1\n    line 0\n    line 1\n    … 38 more" in folded
    assert "  Edit  /srv/shop/cart.py +1 -1\n" in folded
    assert "    line 39\n" in box.run("show", "0", "--full").stdout
    found = box.run("show", "0", "--find", '"line 30"', "-C0").stdout
    assert re.findall(r"line (\d+)", found) == ["28", "29", "30", "31", "32"]
    assert [row["text"] for row in box.json("show", "0", "--turns", "--last", "2", "--json")] == ["Thanks", "Welcome."]
    assert re.findall(r"\]  you  (.*)", box.run("show", "0", "--outline").stdout) == ["Add the walrus tax", "Thanks"]


@pytest.mark.parametrize(
    "args",
    [
        ["search", "walrus"],
        ["sessions"],
        ["show", "0"],
        ["show", "0", "--full", "--find", "walrus"],
        ["show", "0", "--outline"],
        ["query", "SELECT title, git_branch, char(27) || 'c' FROM sessions"],
        ["query", "SELECT git_branch FROM sessions"],
        ["query", "SELECT git_branch FROM sessions", "--csv"],
    ],
)
def test_transcript_text_never_reaches_a_terminal_as_a_code(box, args):
    session = Claude(1, branch=HOSTILE).user(HOSTILE).think(HOSTILE).call(HOSTILE, {"a": HOSTILE}).result(HOSTILE)
    session.edit(HOSTILE).user(HOSTILE).raw({"type": "custom-title", "customTitle": HOSTILE}).save(box.home)
    shown = on_a_terminal(box, *args, env={"NO_COLOR": "1"})
    assert "walrus" in shown and shown.replace("\n", "").isprintable()


def test_a_terminal_gets_highlights_and_lines_that_fit(box):
    Claude(1).user("数据 宽 " * 30 + "walrus " + "word " * 60).save(box.home)
    shown = on_a_terminal(box, "search", "walrus", env={"COLUMNS": "70"})
    assert "\x1b[1;31mwalrus\x1b[0m" in shown
    assert max(map(width_of, re.sub("\x1b.*?m", "", shown).splitlines())) <= 70


def test_a_narrow_terminal_keeps_words_and_the_names_of_files_whole(box):
    prose, code = "every word of this prompt stays whole " * 3, "run --with " + "many arguments " * 5
    path = "/srv/shop/" + "deep/" * 12 + "cart.py"
    session = Claude(1).user(f"{prose}\n```\n{code}\n```").call("Read", {"file_path": path}).result("...")
    session.edit(path).save(box.home)
    shown = box.run("show", "0", env={"COLUMNS": "50"}).stdout
    assert [line for line in shown.splitlines() if len(line) > 50] == [code]
    assert prose in shown.replace("\n", " ")
    assert re.search(r"Read  …(/deep)+/cart.py\n  Edit  …(/deep)+/cart.py \+1 -1\n", shown)
    assert re.search(r"\] …(/deep)+/cart.py\n", box.run("sessions", "--file", "cart.py", env={"COLUMNS": "50"}).stdout)
    assert f"{prose}\n" in box.run("show", "0").stdout
