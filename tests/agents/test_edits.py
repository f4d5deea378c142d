"""The text of an edit is a diff, and agrees with the agent's own patch."""

import random
from contextlib import closing
from difflib import unified_diff

from clawgs_store.agents import edits
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_current
from clawgs_store.utils.diffs import sections
from rows import instructions
from transcripts import Claude, Codex, Gemini, Pi, append

EDITS = "SELECT text FROM events JOIN tool_calls ON id = event_id WHERE kind = 'edit' ORDER BY id"


def patch(*hunks, **details):
    """Claude Code's record of an edit, from each hunk's first line number and lines."""
    counted = [
        {"oldStart": start, "newStart": start, "lines": lines}
        | {"oldLines": sum(line[0] != "+" for line in lines), "newLines": sum(line[0] != "-" for line in lines)}
        for start, *lines in hunks
    ]
    return {"toolUseResult": {"structuredPatch": counted, **details}}


def side(section, signs):
    return [line[1:] for line in section.lines if line[0] in signs]


def test_a_replacement_shows_every_place_in_whole_lines(imported):
    claude = Claude().call("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y", "replace_all": True})
    claude.result("Done", **patch((1, "-x = 1", "+y = 1"), (40, " if a:", "-    f(x)", "+    f(y)")))
    assert imported(claude).column(EDITS) == [
        "a.py\n@@ -1,1 +1,1 @@\n-x = 1\n+y = 1\n@@ -40,2 +40,2 @@\n if a:\n-    f(x)\n+    f(y)"
    ]


def test_an_overwrite_shows_what_changed_and_keeps_the_whole_file(imported):
    claude = Claude().call("Write", {"file_path": "a.go", "content": "one\n\ttwo\n\t3\nfour"})
    claude.result("Done", **patch((2, "   two", "-  three", "+  3")))
    assert imported(claude).column(EDITS) == [
        "a.go\n@@ whole file\n one\n \ttwo\n-\tthree\n+\t3\n four\n@@ no final newline"
    ]


def test_the_tabs_that_claude_codes_patch_turns_into_spaces_come_back(stored):
    claude = Claude().edit("a.go", "\tx\n  raw", "\t\ty\n  raw")
    claude.records[-1] |= patch((1, "-  x", "+    y", "   raw"))
    claude.edit("b.go", "x", "y").records[-1] |= patch((2, "-  x", "+  y"), originalFile="{\n\tx\n}")
    claude.edit("c.py", "x", "y").records[-1] |= patch((2, "-  x", "+  y"), originalFile="{\n  x\n}")
    assert [sections(text)[0].lines[1:] for text in stored(claude).column(EDITS)] == [
        ["-\tx", "+\t\ty", "   raw"],
        ["-\tx", "+\ty"],
        ["-  x", "+  y"],
    ]


def test_other_agents_patches_are_used(stored):
    diff = "--- a.py\n+++ a.py\n@@ -3,1 +3,1 @@\n-the old way\n+the new way\n"
    pi, gemini = Pi(1).user("Go").edit("a.py"), Gemini(2).user("Go").edit("a.py")
    pi.records[-1]["message"]["details"] = {"patch": diff}
    gemini.last["toolCalls"][0]["resultDisplay"] = {"fileDiff": diff}
    assert stored(pi, gemini).column(EDITS) == ["a.py\n@@ -3,1 +3,1 @@\n-the old way\n+the new way"] * 2


def test_a_small_edit_in_a_long_quotation_is_small_without_a_patch(imported):
    old = [f"line {number}" for number in range(300)]
    new = [*old[:20], "early", *old[21:250], "late", *old[250:]]
    [text] = imported(Pi().user("Go").edit("a.py", "\n".join(old), "\n".join(new))).column(EDITS)
    [section] = sections(text)
    assert (section.removed, section.added) == (["line 20"], ["early", "late"])


def test_a_patch_of_many_files_has_a_section_for_each(stored):
    hunk = "-a\n\n+b\n*** End of File\n*** Add File: +new\n+c\n"
    hunk += "*** Delete File: old\n*** Update File: x\n*** Move to: y\n+d"
    [text] = stored(Codex().user("Go").edit("a.py", hunk=hunk)).column(EDITS)
    assert [(each.path, each.lines, each.is_whole_file, each.is_deleted, each.moved_to) for each in sections(text)] == [
        ("a.py", ["@@", "-a", " ", "+b"], False, False, None),
        ("./+new", ["+c"], True, False, None),
        ("old", [], False, True, None),
        ("x", ["+d"], False, False, "y"),
    ]


def test_a_diff_loses_no_line_of_either_side():
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices(["a", "b", "", "-c", "+d", "@@", " e"], k=chance.randrange(1, 30)) for _ in "12")
        before, after = "\n".join(old) + "\n", "\n".join(new) + "\n"
        diff = "\n".join(unified_diff(old, new, lineterm="", n=chance.randrange(3)))
        quoted = edits.finished_text(edits.edit_text("a", [(before, after)]), "")
        written = edits.finished_text(edits.written_text("a", after), diff)
        for [section] in map(sections, [quoted, written] if diff else [quoted]):
            assert (side(section, " -"), side(section, " +")) == (old, new)


def test_a_result_that_comes_later_costs_the_same_in_a_long_session(box, stored):
    steps = []
    for number, length in ((1, 10), (2, 1000)):
        claude = Claude(number)
        for turn in range(length):
            claude.raw(Claude(number).say(f"Turn {turn}").records[0] | {"uuid": f"{number}/{turn}"})
        claude.edit("a.py").records[-1] |= patch((1, "-the old way", "+the new way"))
        result = claude.records.pop()
        stored(claude)
        with closing(open_current(None)) as db:
            append(box.home / claude.path, [result])
            steps.append(instructions(db, lambda db=db: catch_up(db)))
    assert box.column(EDITS) == ["a.py\n@@ -1,1 +1,1 @@\n-the old way\n+the new way"] * 2
    assert steps[1] < steps[0] * 1.5
