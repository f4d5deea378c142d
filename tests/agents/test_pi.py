"""Pi's sessions, from its files to the public tables."""

import json

import pytest

import rows
from clawgs_store.agents import AGENTS
from transcripts import CWD, Pi, append, as_bytes, session_id, write


def take_in(box, *transcripts):
    for transcript in transcripts:
        transcript.save(box.home)
    assert rows.take_in() == []


def said(box, where="1"):
    kinds = "event_type IN ('user_message', 'assistant_message')"
    return box.column(f"SELECT text FROM events WHERE {kinds} AND {where} ORDER BY timestamp, id")


def in_version_1(records):
    header, *entries = records
    without_tree = ({key: value for key, value in entry.items() if key not in ("id", "parentId")} for entry in entries)
    return [{key: value for key, value in header.items() if key != "version"}, *without_tree]


def test_a_session_fills_the_public_tables(box):
    pi = Pi().message("system", sections={"preamble": "Built in", "project_context": "Use cents."}).user("Fix the cart")
    pi.edit("@src/cart.py").call("write", {"path": "notes.md", "content": "Hi"}).result("Denied", error=True)
    pi.run("git commit -m Fix", "[main abc1234] Fix").run("sleep 60", "Command aborted", code=1).say("Fixed.")
    take_in(box, pi.message("bashExecution", command="ls", output="cart.py"))

    assert box.sql("SELECT session_id, agent, title, cwd FROM sessions") == [(pi.id, "pi", "Fix the cart", CWD)]
    assert said(box) == ["Fix the cart", "Fixed."]
    assert box.column("SELECT text FROM events WHERE event_type IN ('system', 'command')") == [
        "Use cents.",
        "!ls",
        "cart.py",
    ]
    assert box.column("SELECT outcome FROM tool_calls") == ["ok", "failed", "ok", "interrupted"]
    assert box.column("SELECT file_path FROM file_edits") == [f"{CWD}/src/cart.py"]
    assert box.sql("SELECT sha, subject FROM commits") == [("abc1234", "Fix")]
    assert box.column("SELECT count(*) FROM events_fts WHERE events_fts MATCH 'old AND new'") == [1]


def test_usage_counts_summaries_and_not_requests_that_never_completed(box):
    usage = {"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 5, "cacheWrite1h": 4}
    pi = Pi().user("Hello").assistant(stop="error", errorMessage="500", usage={"input": 0}).say("Hello.")
    take_in(box, pi.entry("compaction", summary="So far", usage=usage).entry("usage", model="warm", usage=usage))

    counts = "input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens"
    assert box.sql(f"SELECT model, {counts} FROM usage ORDER BY timestamp") == [
        ("claude-sonnet-4-5", 10, 5, 100, 0, 0),
        ("claude-sonnet-4-5", 1, 2, 3, 5, 4),
        ("warm", 1, 2, 3, 5, 4),
    ]
    assert box.column("SELECT token_count FROM snapshots") == [110]


def test_an_old_file_that_pi_rewrites_on_resume_counts_once(box):
    pi = Pi().user("Start").call("edit", {"path": "a.py", "oldText": "x", "newText": "y"}).result("Done").say("One")
    write(box.home / pi.path, in_version_1(pi.records))
    take_in(box)
    assert said(box, "NOT abandoned") == ["Start", "One"]
    assert box.column("SELECT text FROM events WHERE event_type = 'tool_use'") == ["a.py\n-x\n+y"]

    take_in(box, pi.user("Resume").say("Two"))
    assert said(box) == ["Start", "One", "Resume", "Two"]
    assert box.column("SELECT count(*) FROM usage") == [3]


@pytest.mark.parametrize("parent_first", [True, False])
def test_a_fork_owns_only_its_new_work_and_names_its_parents_real_id(box, parent_first):
    parent = Pi(1, header={"id": "not-the-id-in-the-name"}).user("Shared").say("Yes")
    fork = parent.fork(2).user("Own").say("Mine")
    for transcript in [parent, fork][:: 1 if parent_first else -1]:
        take_in(box, transcript)

    assert said(box, f"session_id = '{fork.id}'") == ["Own", "Mine"]
    assert box.column("SELECT count(*) FROM usage") == [2]
    assert box.column("SELECT forked_from FROM sessions WHERE session_id = ?", fork.id) == ["not-the-id-in-the-name"]


def test_a_forks_copies_are_not_counted_when_its_parent_is_gone(box):
    take_in(box, Pi(1).user("Shared").say("Yes").fork(2).user("Own"))
    assert said(box) == ["Own"]
    assert box.sql("SELECT title, forked_from FROM sessions") == [("Shared", session_id(1))]


def test_a_branch_from_a_reply_far_back_is_marked(box):
    pi = Pi().user("Start").say("Ready").say("Steady")
    fork_point = pi.leaf
    pi.say("Went on")
    for _ in range(600):
        pi.user("More").say("Done")
    pi.leaf = fork_point
    take_in(box, pi.user("Again"))
    assert said(box, "NOT abandoned") == ["Start", "Ready", "Steady", "Again"]


def test_branches_that_were_left_are_marked_abandoned_however_the_file_is_read(box):
    pi = Pi().user("Start").say("Ready")
    fork_point = pi.leaf
    pi.user("Plan A")
    for _ in range(60):
        pi.run("ls")
    tip_of_a, pi.leaf = pi.say("Did A").leaf, fork_point
    take_in(box, pi.entry("branch_summary", summary="Tried A").user("Plan B").say("Did B"))
    assert said(box, "abandoned") == ["Plan A", "Did A"]

    pi.leaf = tip_of_a
    append(box.home / pi.path, pi.user("Back to A").records[-1:])
    take_in(box)
    assert said(box, "abandoned") == ["Plan B", "Did B"]

    pi.leaf = None
    take_in(box, pi.user("From the top"))
    assert said(box, "NOT abandoned") == ["From the top"]


def test_the_last_name_wins_and_an_empty_one_clears_it(box):
    pi = Pi().entry("session_info", name="First").user("The prompt")
    for name, title in (("Second", "Second"), ("", "The prompt"), ("Third", "Third")):
        take_in(box, pi.entry("session_info", name=name))
        assert box.column("SELECT title FROM sessions") == [title]


def test_only_the_typed_part_of_a_skill_is_a_prompt(box):
    skill = '<skill name="review" location="/s/SKILL.md">\nLook hard.\n</skill>'
    take_in(box, Pi().user(f"{skill}\n\nthe cart").message("hookMessage", content="From a hook"))
    assert box.sql("SELECT event_type, text FROM events") == [
        ("command", "/skill:review"),
        ("system", skill),
        ("user_message", "the cart"),
        ("system", "From a hook"),
    ]


def test_mail_is_told_from_typing_even_when_merged_or_read_out_of_order(box):
    pi = Pi().queue_mail("Go").queue_mail("Go\nnow", "coordination").queue_mail("Stop")
    take_in(box, pi.user("[Clawa]\nGo\nnow").user("[Clawa]\nGo\n\n[Clawa]\nStop\n\nand this").user("[Clawa]\nGo"))
    assert box.sql("SELECT event_type, subtype, text FROM events") == [
        ("system", "brief", "Go\nnow"),
        ("user_message", "mail", "Go"),
        ("user_message", "mail", "Stop"),
        ("user_message", None, "and this"),
        ("user_message", None, "[Clawa]\nGo"),
    ]


def test_the_snapshot_follows_the_turn_and_gives_cues(box):
    def after(transcript):
        take_in(box, transcript)
        return box.column("SELECT phase FROM snapshots")[0], box.column("SELECT kind FROM action_cues ORDER BY ordinal")

    pi = Pi()
    assert after(pi.user("Fix it").assistant(stop="error")) == ("done", [])
    assert after(pi.entry("context_edit", targetId=pi.leaf)) == ("working", [])
    assert after(pi.edit("a.py").call("bash", {"command": "pytest"})) == ("tool", ["validation_missing_after_edit"])
    assert after(pi.result("ok").run("git status").say("Commit?")) == ("done", ["awaiting_user", "commit_ready"])

    snapshot = box.json("extract", "--tool", "pi", "--cwd", CWD)["snapshot"]
    assert (snapshot["user_task"], snapshot["awaiting_user_text"]) == ("Fix it", "Commit?")
    assert [action["detail"] for action in snapshot["recent_actions"]] == ["a.py", "pytest", "git status", "Commit?"]


def test_odd_records_do_not_stop_the_rest(box):
    pi = Pi().raw({"type": "message", "message": 3}, {"type": "custom", "customType": "clawas-mail", "data": []})
    pi.message("user", content="A plain string").call("edit", "not an object").result("?").entry("novelty")
    write(box.home / pi.path, b"\xef\xbb\xbf" + as_bytes(pi.say("End").records).replace(b"\n", b"\r\n"))
    take_in(box)
    assert said(box) == ["A plain string", "End"]
    assert "novelty" in box.column("SELECT type FROM unknown_records")


def test_sessions_are_found_where_pis_variables_and_settings_put_them(box, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "~/agent")
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(box.home / "flat"))
    write(box.home / "agent/settings.json", json.dumps({"sessionDir": "~/set"}).encode())
    folders = ["agent/sessions/--x--", "flat", "set"]
    take_in(box, *(Pi(number, folder).user(folder) for number, folder in enumerate(folders)))
    assert sorted(said(box)) == folders


def test_a_session_is_resumed_by_its_path():
    assert AGENTS["pi"].resume_command("an-id", "/s/a.jsonl") == ["pi", "--session", "/s/a.jsonl"]
