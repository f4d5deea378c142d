"""What counts as typed by the person, and what makes a title."""

import pytest

from transcripts import Claude, Codex, Gemini, Pi

PROMPTS = "SELECT text FROM events WHERE event_type = 'user_message' ORDER BY timestamp, id"
TITLE = "SELECT title FROM sessions"
TASK = "SELECT user_task FROM snapshots"


def queue(claude, operation, content=None):
    row = {"type": "queue-operation", "operation": operation, "timestamp": claude.tick(), "sessionId": claude.id}
    return claude.raw(row | ({"content": content} if content else {}))


def attach(claude, text, **fields):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": text, **fields}
    return claude.record("attachment", attachment=attachment)


def slash(name, arguments=""):
    return f"<command-name>{name}</command-name><command-args>{arguments}</command-args>"


def test_each_queued_prompt_counts_once_however_it_leaves_the_queue(imported):
    claude = Claude().user("Start").run("make")
    for text in ("Only in rows", "<task-notification>done</task-notification>", "/model", "Also attached", "Next turn"):
        queue(claude, "enqueue", text)
    for _ in range(4):
        queue(claude, "remove")
    attach(claude, "Also attached").say("Done")
    queue(claude, "dequeue").user("Next turn")
    queue(queue(claude, "enqueue", "Taken back"), "popAll", "Taken back")
    queue(attach(queue(claude, "enqueue", "Attached first"), "Attached first"), "remove", "Attached first")
    assert imported(claude).column(PROMPTS) == ["Start", "Only in rows", "Also attached", "Next turn", "Attached first"]


def test_a_queue_that_was_lost_on_exit_does_not_name_a_later_prompt(stored):
    claude = queue(Claude().user("Start"), "enqueue", "Never sent").user("Resumed")
    queue(queue(claude, "enqueue", "Sent"), "remove")
    assert stored(claude).column(PROMPTS) == ["Start", "Resumed", "Sent"]


def test_a_fork_that_copies_only_the_attachment_does_not_double_a_queued_prompt(stored):
    claude = attach(queue(queue(Claude().user("Start"), "enqueue", "Aside"), "remove"), "Aside").say("Done")
    fork = claude.fork(2, marked=False)
    fork.records = [record for record in fork.records if record["type"] != "queue-operation"]
    assert stored(claude, fork).column(PROMPTS) == ["Start", "Aside"]


def test_words_beside_a_result_are_a_prompt_unless_they_are_the_agents_note(stored):
    claude = Claude().user("Start")
    for text in ("Tool loaded.", "and add a test"):
        claude.call("Read", {"file_path": "a.py"}).result("x")
        claude.records[-1]["message"]["content"].append({"type": "text", "text": text})
    assert stored(claude).column(PROMPTS) == ["Start", "and add a test"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ('Another Claude session sent a message:\n<teammate-message teammate_id="a">Hi</teammate-message>', {}),
        ('<cross-session-message from="b">Rebase first</cross-session-message>', {}),
        ("Operation stopped by hook: the tree is dirty", {}),
        ("Stop hook feedback:\nRun the tests", {}),
        ("<task-notification>x</task-notification>\nRead the output file", {}),
        ("Plain words from a peer", {"origin": {"kind": "peer"}}),
    ],
)
def test_what_nobody_typed_is_kept_but_is_no_prompt_title_or_task(stored, text, fields):
    box = stored(attach(Claude().user(text, **fields).user("Fix the cart").user(text, **fields), text, **fields))
    assert box.column(PROMPTS) == box.column(TITLE) == box.column(TASK) == ["Fix the cart"]
    assert box.column("SELECT text FROM events WHERE event_type = 'system'") == [text] * 3


@pytest.mark.parametrize("agent", [Claude, Codex, Pi, Gemini])
def test_the_words_between_wrappers_are_the_prompt(stored, agent):
    opened, reminder = "<ide_selection>line 3</ide_selection>", "<system-reminder>Be brief</system-reminder>"
    box = stored(agent().user(f"{opened} Fix <b>this</b>\n{reminder}"))
    assert box.column(PROMPTS) == box.column(TITLE) == box.column(TASK) == ["Fix <b>this</b>"]
    assert "\n".join(box.column("SELECT text FROM events WHERE event_type = 'system'")) == f"{opened}\n{reminder}"


@pytest.mark.parametrize(
    "context", ["# Context from my IDE setup:\n\n## Open tabs:", "\n# Files mentioned by the user:"]
)
def test_codex_puts_an_editors_context_before_the_request(stored, context):
    box = stored(Codex().user(f"{context}\n- cart.py\n\n## My request for Codex:\nFix the cart\n"))
    assert box.column(PROMPTS) == box.column(TITLE) == box.column(TASK) == ["Fix the cart"]
    assert box.column("SELECT event_type FROM events WHERE text LIKE '%cart.py%'") == ["system"]


def test_a_picture_alone_is_a_prompt_but_no_title(stored):
    codex = Codex(2).item("message", role="user", content=[{"type": "input_image", "image_url": "data:"}])
    transcripts = [
        Claude(1).user([{"type": "image", "source": {}}]),
        codex.event("user_message", message="", images=["data:"]),
        Pi(3).message("user", content=[{"type": "image", "data": ""}]),
        Gemini(4).message("user", [{"inlineData": {"data": ""}}]),
    ]
    box = stored(*(transcript.user("What is it?") for transcript in transcripts))
    assert box.sql("SELECT title, prompt_count FROM sessions") == [("What is it?", 2)] * 4


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["1", "=", "ok, thanks", "Fix the cart", "Next"], "Fix the cart"),
        (["hi"], "hi"),
        (["修", "Next"], "修"),
        (["no tests run", "Next"], "no tests run"),
        ([slash("/review", "167"), "do both"], "/review 167"),
        (["A previous agent produced the plan below.\n\n# Refunds\n\nSteps"], "Refunds"),
    ],
)
def test_a_title_says_what_the_session_is_about(stored, prompts, title):
    claude = Claude().user(slash("/model", "opus")) if len(prompts) > 1 else Claude()
    for prompt in prompts:
        claude.user(prompt).say("Well")
    assert stored(claude).column(TITLE) == [title]


def test_an_aside_is_no_title(stored):
    claude = attach(Claude().user(slash("/review")).run("make"), "draft please").say("Done").user("Split the module")
    assert stored(claude).column(TITLE) == ["Split the module"]
