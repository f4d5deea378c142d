"""What oh-my-pi's files have that Pi's do not."""

import json

import pytest

from agent_checks import archived, assert_equals_fresh_import, read, said
from transcripts import CWD, Pi, as_bytes, write

ROOT = ".omp/agent/sessions"


def title_line(title):
    line = json.dumps({"type": "title", "title": title, "pad": " " * (40 - len(title))}, separators=(",", ":"))
    return f"{line}\n".encode()


def name_of(session):
    return f"-{CWD.replace('/', '-')}--/2026-03-02T09-00-00-000Z_{session.id}"


def save(box, session, title="", name=None, root=ROOT):
    return write(box.home / root / f"{name or name_of(session)}.jsonl", title_line(title) + as_bytes(session.records))


def test_a_session_fills_the_public_tables(box):
    session = Pi().user("Fix the cart").call("edit", {"input": "[cart.py#1A]\nreplace 2:\n+y"})
    session.result("Done").records[-1]["message"]["details"] = {"path": f"{CWD}/cart.py"}
    session.entry("model_usage", model="judge", usage={"input": 7}).say("Fixed.")
    save(box, session.entry("title_change", title="Cart", source="user"), "Cart")
    write(box.home / ROOT / name_of(session) / "changes.jsonl", [{"type": "change", "path": "/a"}])
    read(box)

    assert box.sql("SELECT session_id, agent, title FROM sessions") == [(session.id, "omp", "Cart")]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/cart.py"]
    assert box.column("SELECT input_tokens FROM usage WHERE model = 'judge'") == [7]
    assert said(box, "abandoned") == box.sql("SELECT * FROM unknown_records") == []
    assert box.json("extract", "--tool", "omp", "--cwd", CWD)["snapshot"]["user_task"] == "Fix the cart"


@pytest.mark.parametrize("output", ["short", "long " * 500_000], ids=len)
def test_a_rename_archives_nothing_twice_and_restore_is_exact(box, output):
    session = Pi().user("Hello").run("ls", output).say("Hi")
    for title in ("", "One", "Another"):
        path = save(box, session.entry("title_change", title=title, source="user"), title)
        read(box)
    assert archived(box) == (data := path.read_bytes())
    assert box.column("SELECT title FROM sessions") == ["Another"]
    assert_equals_fresh_import(box)
    path.unlink()
    box.run("restore", session.id)
    assert path.read_bytes() == data


def test_a_file_that_changed_beyond_its_first_line_keeps_its_earlier_version_whole(box):
    before = save(box, Pi().user("Hello"), "One").read_bytes()
    read(box)
    after = save(box, Pi().user("Other"), "Two").read_bytes()
    read(box)
    assert archived(box) == before + after


def test_a_subagent_that_a_fork_copied_counts_once(box):
    parent = Pi(1).user("Delegate").say("Done")
    child, fork = Pi(2).user("Look").say("Seen"), parent.fork(3).user("More")
    child.records[0] |= {"parentSession": f"/elsewhere/{name_of(parent)}.jsonl", "forkTrigger": "task"}
    fork.records[0] |= {"parentSession": parent.id, "forkTrigger": "fork"}
    for session in (parent, fork):
        save(box, session)
        save(box, child, name=f"{name_of(session)}/Survey")
    read(box)
    assert box.sql("SELECT forked_from, parent_session_id, prompt_count FROM sessions ORDER BY session_id") == [
        (None, None, 1),
        (None, parent.id, 0),
        (parent.id, None, 1),
    ]
    assert box.column("SELECT count(*) FROM usage") == [2]


def test_in_a_folder_that_it_shares_with_pi_each_file_goes_to_its_writer(box):
    ours, env = Pi(1).user("In the fork"), {"PI_CODING_AGENT_DIR": str(box.home / "both")}
    path = save(box, ours, root="both/sessions")
    write(box.home / "both/sessions" / name_of(ours) / "changes.jsonl", [{"type": "change"}])
    write(box.home / "both/sessions" / f"{name_of(Pi(2))}.jsonl", Pi(2).user("In Pi").records)
    box.run("import", env=env)
    assert box.sql("SELECT agent, title FROM sessions ORDER BY 1") == [("omp", "In the fork"), ("pi", "In Pi")]
    path.unlink()
    box.run("restore", ours.id, env=env)
    assert path.exists()
    assert box.run("resume", ours.id, "--print", env=env).stdout.endswith(f"omp --resume {ours.id}\n")


def test_recover_warns_of_an_edit_in_its_own_patch_format(box):
    session = Pi().user("Go").call("write", {"path": "cart.py", "content": "x\n"}).result("Done")
    session.call("edit", {"input": "[cart.py#1A]\nreplace 1:\n+y"})
    session.result("Done").records[-1]["message"]["details"] = {"path": f"{CWD}/cart.py"}
    save(box, session)
    assert "changed is left out" in box.run("recover", f"{CWD}/cart.py").stderr
