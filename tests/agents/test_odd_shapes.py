"""No shape of record in the editors' and Copilot's files breaks a reader, or the cutting of a document."""

import json
import random

import pytest

from agent_checks import write_json, write_lines
from formats import cline, copilot, cursor, vscode
from rows import assert_sound, take_in

JUNK = [None, True, -1, 2**64, 1.5, "", "\0", "text", [], [[]], ["a"], {}, {"type": []}, [{"text": 1}]]


def mutated(value, chance):
    if chance.random() < 0.04:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {key: mutated(item, chance) for key, item in value.items()}
    return [mutated(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(6))
def test_only_an_unknown_schema_is_reported(box, seed):
    chance = random.Random(seed)
    events = copilot.Session().user("Go").call("bash", {"command": "ls"}).result("a").say("Yes").save(box)
    messages = cline.Session().user("Go").call("run_commands", {"commands": ["ls"]}, [{"success": True}]).save(box)
    task = cline.Task().step(cline.native("replace_in_file", path="a", diff=cline.DIFF), results=["[a] Result: b"])
    task.show("tool", '{"tool": "readFile"}').finish("Yes").save(box)
    parts = [
        {"value": "So"},
        vscode.call("a", "copilot_replaceString"),
        vscode.edited("a", "b"),
        vscode.command("c", "ls", 0),
    ]
    request = vscode.request("Go", *parts, result=vscode.result({"a": {"filePath": "a"}}, promptTokens=1))
    log = vscode.save(box, vscode.chat(request), {"kind": 2, "k": ["requests"], "i": 1, "v": [request]})
    lines = cursor.save_transcript(
        box, cursor.line("user", cursor.query("Go")), cursor.line("assistant", Read={"path": "/a"})
    )

    for path in (events, log, lines):
        write_lines(path, [mutated(json.loads(line), chance) for line in path.read_text().splitlines()])
    for path in (messages, *box.home.glob(".cline/data/tasks/*/*")):
        write_json(path, mutated(json.loads(path.read_text()), chance))
    cursor.save_cli_store(box, [mutated(message, chance) for message in cursor.turn("Go", "ls", "a")])
    bubbles = {"a": {"type": 1, "text": "Go"}, "b": cursor.tool("edit_file", {"path": "a"}, {"output": "b"})}
    cursor.save_editor_store(
        box, {id: {key: mutated(item, chance) for key, item in row.items()} for id, row in bubbles.items()}
    )

    assert [warning for warning in take_in() if "schema is not one" not in warning] == []
    assert_sound(box.db)
