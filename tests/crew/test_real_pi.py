"""Our extension inside the real Pi, in a private tmux server, against a scripted model."""

import json
import os
import shlex
import socket

import pytest

from clawgs_store.crew import control, windows
from sandbox import CLAWGS, eventually

pytestmark = pytest.mark.real_agents


def call(tool, **arguments):
    return f"call {tool} {json.dumps(arguments)}"


def status(crew):
    return windows.status_or_none(crew.house, crew.house.workers[0])


def settle(crew, model, text):
    """Wait until the model has heard the text and the worker has nothing more to do."""
    eventually(lambda: model.heard(text))
    eventually(lambda: status(crew).is_idle)


def reports(crew):
    return [(report["kind"], report["text"]) for report in crew.json("reports")]


def test_a_worker_is_created_steered_read_closed_and_rejoined(crew, tmux, model):
    crew.run("create", "Watch the notes")
    settle(crew, model, "[Clawa]\nWatch the notes")
    window = "watch-the-notes-clawa"
    assert "Your report mode is auto" in model.conversations[0][0]

    tmux("send-keys", "-t", window, "-l", "half-typed draft")
    crew.run("steer", "1", "While idle")
    settle(crew, model, "While idle")

    gate = crew.root / "gate"
    crew.run("steer", "1", call("bash", command=f"until [ -e {gate} ]; do sleep 0.05; done"))
    eventually(lambda: status(crew).current_tool_name == "bash")
    crew.run("steer", "1", "Afterwards", "--follow-up")
    crew.run("steer", "1", "While busy")
    [row] = crew.json("list")
    assert (row["slot"], row["id"], row["state"], row["tool"]) == (1, window, "streaming", "bash")
    gate.touch()
    settle(crew, model, "Afterwards")

    replies = ["Re: Watch the notes", "Re: While idle", "Re: While busy", "Re: Afterwards"]
    assert reports(crew) == [("report", reply) for reply in replies]
    assert not model.heard("half-typed draft")
    assert "half-typed draft" in "".join(tmux("capture-pane", "-p", "-t", window))

    tmux("kill-window", "-t", window)
    eventually(lambda: not status(crew))
    assert [row["state"] for row in crew.json("list")] == ["stopped"]

    os.unlink(crew.registry()[window]["path"])
    assert "Restored" in crew.run("jump", "1").stderr
    assert tmux("display", "-p", "#{window_name}") == [window]
    crew.run("steer", "1", "Back again")
    settle(crew, model, "Back again")
    assert "Re: While idle" in model.heard("Back again")
    assert reports(crew) == [("report", reply) for reply in [*replies, "Re: Back again"]]
    assert crew.box.sql("SELECT agent, title FROM sessions") == [("pi", f"Clawas / {window}")]


def test_resume_puts_a_deleted_session_back_and_pi_goes_on_with_it(crew, tmux, model):
    crew.run("create", "Keep notes")
    settle(crew, model, "Keep notes")
    crew.run("stop")
    [report] = crew.json("reports")
    os.unlink(path := crew.registry()["keep-notes-clawa"]["path"])

    crew.box.run("resume", report["session_id"], input="Once more")
    assert "Re: Keep notes" in model.heard("Once more")
    assert os.path.exists(path)
    assert reports(crew) == [("report", "Re: Keep notes"), ("report", "Re: Once more")]


def test_the_main_session_and_a_worker_message_each_other(crew, tmux, model):
    crew.hire({"id": "docs", "title": "Docs", "startupPrompt": "Some context"})
    crew.run("steer", "docs", call("message_main_claw", message="Nobody hears this"))
    settle(crew, model, "Saved as a report")
    assert "[Clawa]\nSome context" in model.conversations[0]

    environment = [option for name, value in crew.box.env.items() for option in ("-e", f"{name}={value}")]
    prompt = call("message_clawa", claw="Docs", message="Count the pages")
    start = shlex.join(["env", f"PATH={crew.box.env['PATH']}", CLAWGS, "crew", "main", "--", prompt])
    tmux("new-window", "-c", str(crew.root), *environment, start)
    settle(crew, model, "[Docs]\nRe: Count the pages")
    crew.run("steer", "docs", call("message_main_claw", message="Please choose"))
    settle(crew, model, "[Docs]\nPlease choose")

    assert reports(crew) == [
        ("handoff", "Nobody hears this"),
        ("report", "Re: Count the pages"),
        ("handoff", "Please choose"),
    ]


def test_the_socket_refuses_what_it_cannot_do_and_follows_a_new_session(crew, tmux, model):
    (crew.box.home / ".pi/agent/models.json").unlink()
    crew.setenv(XDG_RUNTIME_DIR=crew.box.root / ("too long for a socket " * 5).strip())
    house = crew.hire({"id": "docs"})
    assert "no model" in crew.run("steer", "1", "Hello", status=1).stderr

    with socket.socket(socket.AF_UNIX) as connection, connection.makefile() as replies:
        connection.settimeout(control.SEND_SECONDS)
        connection.connect(str((house.socket_dir / "docs.alias").resolve()))

        def ask(line):
            connection.sendall(line.encode() + b"\n")
            reply = json.loads(replies.readline())
            return reply["command"], reply["success"], reply.get("id")

        assert ask("{") == ask("null") == ask('{"type": "dance"}') == ("parse", False, None)
        assert ask('{"type": "send", "message": "Hi", "mode": "shout"}') == ("send", False, None)
        assert ask('{"type": "get_message", "id": "7"}') == ("get_message", True, "7")
        assert ask('{"type": "subscribe_status"}') == ("subscribe_status", True, None)

    first = crew.registry()["docs"]["path"]
    tmux("send-keys", "-t", "docs", "/new", "Enter")
    eventually(lambda: crew.registry()["docs"]["path"] != first)
    assert crew.registry()["docs"]["path"] == status(crew).session_file
    eventually(lambda: "Clawas / docs" in "".join(tmux("capture-pane", "-p", "-t", "docs")))

    address = (house.socket_dir / "docs.alias").resolve()
    crew.run("stop")
    assert not status(crew)
    eventually(lambda: not address.parent.exists())


def test_a_message_that_was_queued_when_the_window_closed_is_in_the_editor_when_it_reopens(crew, tmux, model):
    crew.run("create", "Watch the notes")
    settle(crew, model, "[Clawa]\nWatch the notes")
    window = "watch-the-notes-clawa"
    crew.run("steer", "1", call("bash", command="sleep 60"))
    eventually(lambda: status(crew).current_tool_name == "bash")
    crew.run("steer", "1", "Then tag it", "--follow-up")
    crew.run("stop")
    crew.run("jump", "1")
    eventually(lambda: "Then tag it" in "".join(tmux("capture-pane", "-p", "-t", window)))
    assert not model.heard("Then tag it")
    tmux("send-keys", "-t", window, "Enter")
    settle(crew, model, "[Clawa]\nThen tag it")
