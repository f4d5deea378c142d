import json

import pytest

from transcripts import Claude, append, write

TOKENS = "SELECT input_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens FROM usage"


def texts(box, event_type):
    return box.column("SELECT text FROM events WHERE event_type = ? ORDER BY id", event_type)


def found_in(box, word):
    query = "SELECT session_id FROM events_fts(?) JOIN all_events ON id = events_fts.rowid ORDER BY 1"
    return box.column(query, word)


def test_a_response_over_several_lines_and_passes_counts_once_at_its_largest(stored):
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 4}}
    claude = Claude().think("Hm", id="m", usage=usage | {"output_tokens": 1})
    stored(claude)
    box = stored(claude.say("Done", id="m", usage=usage | {"output_tokens": 50}))
    assert box.sql(TOKENS) == [(3, 0, 9, 4, 50)]
    assert box.sql("SELECT tokens_in, tokens_out FROM events ORDER BY id") == [(12, 50), (None, None)]


def test_a_synthetic_reply_is_no_response(stored):
    box = stored(Claude(model="<synthetic>").say("API Error: 500", isApiErrorMessage=True))
    assert box.sql(TOKENS) == []
    assert box.sql("SELECT event_type, subtype FROM events") == [("system", "error")]


def test_gateway_ids_count_once_in_each_session(stored):
    first, second = (
        Claude(n).user(f"Task {n}").think("A", id="1", requestId=None).say("B", id="1", requestId=None) for n in (1, 2)
    )
    assert stored(first, second).column("SELECT session_id FROM usage ORDER BY 1") == [first.id, second.id]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_a_fork_counts_only_its_own_work(stored, marked, order):
    parent = Claude(1).user("Explain the walrus").edit("/srv/shop/a.py").say("It assigns.")
    fork = parent.fork(2, marked).user("Now test it").say("Tested.")
    box = stored(*[parent, fork][::order])
    assert box.sql("SELECT session_id, count(*) FROM usage GROUP BY 1") == [(parent.id, 2), (fork.id, 1)]
    assert (
        box.column("SELECT session_id FROM file_edits")
        == box.column("SELECT session_id FROM tool_calls")
        == [parent.id]
    )
    assert found_in(box, "walrus") == [parent.id]
    assert box.sql("SELECT title, forked_from, prompt_count FROM sessions ORDER BY session_id") == [
        ("Explain the walrus", None, 1),
        ("Explain the walrus", parent.id, 1),
    ]


def test_a_marked_copy_without_its_parent_is_not_counted_but_is_found(stored):
    fork = Claude(1).user("Explain the walrus").say("It assigns.").fork(2).user("Thanks")
    box = stored(fork)
    assert (texts(box, "user_message"), box.sql(TOKENS), found_in(box, "walrus")) == (["Thanks"], [], [fork.id])


def test_the_session_that_a_record_names_owns_it_before_the_smallest_id(stored):
    parent = Claude(9).user("Original").say("Yes")
    resumed = Claude(1).raw(*parent.records).user("Later")
    assert stored(resumed, parent).column("SELECT session_id FROM usage") == [parent.id]


def test_a_copy_under_new_request_ids_counts_once(stored):
    original = Claude(1).user("Hi").say("Yes")
    copy = original.fork(2, marked=False)
    copy.records[1] |= {"requestId": "req_other", "uuid": copy.new_id()}
    assert stored(copy, original).column("SELECT session_id FROM usage") == [original.id]


def test_a_copy_with_zeroed_usage_takes_the_originals_counts(stored):
    original = Claude(9).user("Hi").say("Yes")
    copy = original.fork(1, marked=False)
    copy.records[1]["message"] = copy.records[1]["message"] | {"usage": {"input_tokens": 0}}
    assert stored(original, copy).sql(TOKENS) == [(10, 100, 0, 0, 5)]


def test_only_typed_text_is_a_prompt(stored):
    claude = Claude().user("<local-command-caveat>x", isMeta=True)
    claude.user("<command-message>pr</command-message>\n<command-name>/pr</command-name><command-args>7</command-args>")
    claude.user("Expansion", isMeta=True).user("<bash-input>ls</bash-input>").user("Summary", isCompactSummary=True)
    claude.user([{"type": "image", "source": {"data": "QUJD"}}, {"type": "text", "text": "<div> is off"}])
    claude.raw({"type": "queue-operation", "operation": "enqueue", "content": "And this"})
    claude.record("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "And this"})
    box = stored(claude)
    assert (texts(box, "user_message"), texts(box, "command")) == (["<div> is off", "And this"], ["/pr 7", "!ls"])
    assert box.sql("SELECT title, last_prompt FROM sessions") == [("<div> is off", "And this")]


def test_a_title_holds_no_terminal_codes(stored):
    box = stored(Claude().user("Fix \x1b[31mthe\x1b[0m\0 cart"))
    assert box.column("SELECT title FROM sessions") == ["Fix the cart"]


def test_titles_in_order_of_worth(stored):
    claude = Claude().user("Implement the following plan:\n\n# Round the totals\n\nSteps")
    titles = []
    for record in [
        {"type": "mode"},
        {"type": "ai-title", "aiTitle": "Made"},
        {"type": "custom-title", "customTitle": "Given"},
        {"type": "ai-title", "aiTitle": "Again"},
    ]:
        titles += stored(claude.raw(record)).column("SELECT title FROM sessions")
    assert titles == ["Round the totals", "Made", "Given", "Given"]


def test_outcomes_and_the_persons_words_in_results(stored):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    claude = Claude().run("ls").run("false", code=1)
    claude.call("Write", {"file_path": "/a", "content": "x"}).result(refusal + "use tabs", error=True)
    claude.call("Bash", {"command": "sleep 9"}).result("[Request interrupted by user for tool use]", error=True)
    claude.call("AskUserQuestion", {}).result("Answered", toolUseResult={"answers": {"Port?": "8080"}})
    box = stored(claude.call("Bash", {"command": "open"}))
    assert box.column("SELECT outcome FROM tool_calls ORDER BY event_id") == [
        "ok",
        "failed",
        "rejected",
        "interrupted",
        "ok",
        "unknown",
    ]
    assert box.column("SELECT text FROM events WHERE speaker = 'person' ORDER BY id") == ["use tabs", "Port? → 8080"]
    assert box.sql("SELECT * FROM file_edits") == []
    assert box.column("SELECT duration_ms FROM tool_calls WHERE command = 'ls'") == [1000]


def test_commits_and_pull_requests(stored):
    url = "https://github.com/example/shop/pull/7"
    claude = Claude().run("git commit -m x | tail", "[main (root-commit) abc1234] Round totals\n 1 file")
    claude.run("git log", "[main 1234567] Not ours").run("gh pr create --fill", url)
    box = stored(claude.raw(*[{"type": "pr-link", "prUrl": url}] * 2))
    assert box.sql("SELECT sha, subject FROM commits") == [("abc1234", "Round totals")]
    assert box.column("SELECT url FROM pull_requests") == [url]


def test_nested_subagents_are_sessions_of_their_own(stored, box):
    parent, child = Claude().user("Delegate"), Claude(subagent="a1").user("Brief").say("Found it")
    parent.record("progress", data={"message": child.records[1]})
    child.path = child.path.replace("subagents/", "subagents/workflows/run/")
    write(box.home / child.path.replace(".jsonl", ".meta.json"), b'{\n  "description": "Look around"\n}')
    write((box.home / child.path).with_name("journal.jsonl"), [{"type": "started"}])
    stored(parent, child)
    assert box.sql("SELECT title, kind, parent_session_id, prompt_count FROM sessions ORDER BY kind") == [
        ("Delegate", "main", None, 1),
        ("Look around", "subagent", parent.id, 0),
    ]
    assert box.column("SELECT kind FROM usage JOIN sessions USING (session_id)") == ["subagent"]


@pytest.mark.parametrize("side_file_first", [True, False])
def test_spilled_output_is_read_from_the_sessions_own_folder(stored, box, side_file_first):
    secret = write(box.root / "big.txt", b"elsewhere")
    claude = Claude().call("Bash", {"command": "make"})
    claude.result("<persisted-output>\npreview", toolUseResult={"persistedOutputPath": str(secret)})
    if not side_file_first:
        assert texts(stored(claude), "tool_result") == ["<persisted-output>\npreview"]
    side = write(box.home / claude.folder / claude.id / "tool-results/big.txt", b"whole")
    stored(claude)
    append(side, b" output")
    stored(claude)
    assert (texts(box, "tool_result"), found_in(box, "preview")) == (["whole output"], [])


def test_a_repeated_uuid_is_one_event_and_looping_parents_do_no_harm(stored):
    claude = Claude().user("Once").say("Yes")
    claude.records[0]["parentUuid"] = claude.records[1]["uuid"]
    box = stored(claude.raw(*(record | {"version": "2"} for record in claude.records[:2])))
    assert box.sql("SELECT text, abandoned FROM events ORDER BY id") == [("Once", 0), ("Yes", 0)]
    assert len(box.sql(TOKENS)) == 1


def test_a_rewound_turn_is_kept_and_marked(stored):
    claude = Claude().user("Start").say("Ready")
    fork_point = claude.records[-1]["uuid"]
    claude.user("Delete it").say("Deleted").user("Keep it", parentUuid=fork_point).say("Kept")
    assert stored(claude).column("SELECT text FROM events WHERE abandoned ORDER BY id") == ["Delete it", "Deleted"]


def test_a_rewind_to_the_start_of_a_long_session_is_marked(stored):
    claude = Claude().user("Start").say("Ready")
    fork_point = claude.records[-1]["uuid"]
    for _ in range(600):
        claude.user("More").say("Done")
    box = stored(claude.user("Again", parentUuid=fork_point))
    assert box.column("SELECT text FROM events WHERE NOT abandoned ORDER BY id") == ["Start", "Ready", "Again"]


def test_unknown_records_and_odd_shapes_are_never_fatal(stored):
    claude = Claude().raw({"type": "hologram"}, {"type": "hologram"}, {"type": "user", "message": 5}, {"type": ["x"]})
    claude.user([7, {"type": "text", "text": "Still here"}], cwd=3).say(
        "Yes", usage={"input_tokens": 10**30, "output_tokens": 1.5}
    )
    box = stored(claude)
    assert box.sql("SELECT type, count FROM unknown_records ORDER BY 2") == [("(no type)", 1), ("hologram", 2)]
    assert box.column("SELECT text FROM events ORDER BY id") == ["Still here", "Yes"]


def test_the_project_is_the_first_cwd(stored):
    box = stored(Claude(cwd="/srv/shop.api").user("Hi").user("Moved", cwd="/srv/shop.api/docs"))
    assert box.sql("SELECT cwd, project FROM sessions") == [("/srv/shop.api", "/srv/shop.api")]


def test_the_source_record_of_an_event_comes_from_the_archive(stored, box):
    claude = Claude().user("Hi").say("Yes")
    stored(claude)
    (box.home / claude.path).unlink()
    rows = box.json("query", "--json", "SELECT data(id) AS record FROM events ORDER BY id")
    assert [json.loads(row["record"]) for row in rows] == claude.records
