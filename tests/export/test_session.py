import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from clawgs_store.cli.export import command
from clawgs_store.errors import ClawgsError
from clawgs_store.export import destination
from clawgs_store.export.markdown import FACTS, as_markdown
from transcripts import Claude

KEY = "ghp_" + "a1B2" * 9
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def export(*args):
    result = CliRunner().invoke(command, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def texts(*args):
    sessions = json.loads(export(*args, "--format", "json").stdout)["sessions"]
    return [[event["text"] for event in session["events"]] for session in sessions]


def test_markdown_reads_as_a_conversation(stored):
    session = Claude().user("Fix it").think("Hm").run("make", "no rule", 2).say("Use `a_b`:\n```py\nx = 1\n```\nDone.")
    stored(session)
    heading, facts, body = export(session.id[:8]).stdout.split("\n\n", 2)
    assert heading == "# Fix it" and "- Project: /srv/shop" in facts
    assert body.split("\n\n") == [
        *("## User · 2026-03-02 09:00:01 UTC", "Fix it", "## Agent · 2026-03-02 09:00:02 UTC"),
        *("<details><summary>Thinking</summary>", "```\nHm\n```", "</details>"),
        *("<details><summary>Bash: make</summary>", "```\nmake\n```", "</details>"),
        *("<details><summary>↳ Bash: failed</summary>", "```\nExit code 2\nno rule\n```", "</details>"),
        *("Use `a_b`:", "```py\nx = 1\n```", "Done.", ""),
    ]


def test_turns_subagents_and_copies_choose_what_is_written(stored):
    parent = Claude(1).user("Go").run("ls", "a").say("Done")
    fork = parent.fork(2).user("Again")
    stored(parent, Claude(1, subagent="a1").user("Brief").say("Seen"), fork)
    assert texts(parent.id, "--turns") == [["Go", "Done"]]
    assert texts(parent.id, "--subagents") == [["Go", "ls", "a", "Done"], ["Brief", "Seen"]]
    assert texts(fork.id) == [["Again"]]
    assert texts(fork.id, "--copies") == [["Go", "ls", "a", "Done", "Again"]]
    assert "Left out 1 subagent" in export(parent.id).stderr and "--copies" in export(fork.id).stderr


@pytest.mark.parametrize("kind", ["markdown", "json"])
def test_secrets_are_masked_everywhere_and_counted(stored, kind):
    session = Claude(branch=KEY).user(f"Use {KEY}").run(f"login {KEY}", f"password=hunter2 {KEY}").edit(f"/{KEY}")
    stored(session)
    masked, plain = export(session.id, "--format", kind), export(session.id, "--format", kind, "--no-mask")
    assert "a1B2" not in masked.stdout and "hunter2" not in masked.stdout
    assert KEY in plain.stdout and plain.stderr == "Secrets were not masked.\n"
    count = int(re.fullmatch(r"Masked (\d+) secrets.\n", masked.stderr)[1])
    # A label repeats the start of what it folds.
    assert count == re.sub(r"\\|<summary>.*", "", masked.stdout).count("[masked]")


@pytest.mark.parametrize("kind", ["markdown", "json"])
def test_text_cannot_drive_a_terminal(stored, kind):
    session = Claude(branch="a\x1b]0;x\x07").user("a\x9b2J\rb\u202e").run("ls\x1b[2J", "\x07\x7f")
    stored(session)
    assert export(session.id, "--format", kind).stdout_bytes.decode().replace("\n", "").isprintable()


def test_a_control_character_in_or_before_a_secret_does_not_hide_it(stored):
    stored(Claude().user("Hi").say(f"{KEY[:9]}\x08{KEY[9:]} loading\r{KEY}"))
    assert "a1B2" not in export(Claude().id).stdout


PIECES = [
    *"`~\n *_[]()<>&!#|-=+:\\$\tax1.",
    *("```", "~~~", "\n\n", "    ", "<script>", "<!--", "</details>", "![a](http://b)", "[a]: b", "&amp;", "\n---\n"),
]
OURS = {"heading", "paragraph", "inline", "fence", "bullet_list", "list_item", "text", "hardbreak", "code_inline"}


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map("".join))
@example("1. a\n2) b\n- c\n\n    d\n| e |\n|---|\nf\n===")
@example("```\n<style>")
def test_text_stays_text_in_markdown(text):
    event = dict.fromkeys(["text", "tool_name", "command", "subtype"], text) | {"timestamp": None, "abandoned": False}
    speakers = {"user_message": "person", "command": "person", "tool_use": "agent", "system": "system"}
    events = [event | {"event_type": kind, "speaker": speaker} for kind, speaker in speakers.items()]
    session = dict.fromkeys([*FACTS, "title"], text)
    blocks = RENDERER.parse("".join(as_markdown(session, events)))
    tokens = [token for block in blocks for token in [block, *(block.children or ())]]
    kinds = [re.sub("_(open|close)$", "", token.type) for token in tokens]
    assert set(kinds) <= OURS | {"html_block"}
    assert (kinds.count("heading"), kinds.count("bullet_list")) == (2 * 3, 2)
    raw = "".join(token.content for token in tokens if token.type == "html_block")
    assert re.fullmatch("(<details><summary>[^<>]*</summary>\n</details>\n){2}", raw)
    assert [token.content for token in blocks if token.type == "fence"][-3:] == [text + "\n"] * 3
    if "```" not in text and "~~~" not in text:
        message = blocks[[block.content for block in blocks].index("User") + 1 : -10]
        shown = "".join(child.content for block in message for child in block.children or ())
        assert re.sub(r"[\s`]", "", shown) == re.sub(r"[\s`]", "", text)


def test_a_file_is_private_typed_by_its_name_and_replaced_only_when_asked(stored):
    box, session = stored(Claude().user("合計")), Claude().id
    path = box.root / "a.json"
    box.run("export", session, "-o", path)
    assert path.stat().st_mode & 0o777 == 0o600
    document = json.loads(path.read_text())
    assert (document["sessions"][0]["title"], document["masked_secrets"]) == ("合計", 0)
    with pytest.raises(ClawgsError, match="--force"):
        export(session, "-o", path)
    export(session, "-o", path, "--force", "--format", "markdown")
    assert path.read_text().startswith("# 合計")
    for other in (box.db, box.home):
        with pytest.raises(ClawgsError, match="not a file that an export can replace"):
            export(session, "-o", other, "--force")


def test_a_failed_export_leaves_the_earlier_file(box):
    def failing():
        yield "new"
        raise OSError("full")

    (box.home / "a.md").write_text("old")
    with pytest.raises(OSError, match="full"):
        destination.write_file(box.home / "a.md", failing(), replace=True)
    assert [path.read_text() for path in box.home.iterdir()] == ["old"]


@pytest.mark.parametrize("args", ["", "--format parquet", "a --table usage", "--turns -o a.parquet"])
def test_options_that_make_no_sense_are_refused(box, args):
    assert CliRunner().invoke(command, args.split()).exit_code == 2
    assert not box.db.exists()
