"""Builds VS Code's chats."""

import json

from agent_checks import read, write_json, write_lines
from transcripts import CWD

STORAGE = ".config/Code/User/workspaceStorage"
ID, START = "00000001-0000-4000-8000-000000000000", 1_772_442_000_000
FENCE = {"value": "\n````\n"}


def chat(*requests, **fields):
    return {"version": 3, "sessionId": ID, "creationDate": START, "requests": list(requests), **fields}


def request(text, *parts, **fields):
    message = {"requestId": f"request_{text}", "timestamp": START, "message": {"text": text}}
    return message | {"modelId": "copilot/gpt-5", "response": list(parts), **fields}


def call(id, tool, **fields):
    return {"kind": "toolInvocationSerialized", "toolCallId": id, "toolId": tool, "isComplete": True, **fields}


def command(id, line, code, **fields):
    state = {"commandLine": {"original": line}, "terminalCommandState": {"exitCode": code}}
    return call(id, "run_in_terminal", toolSpecificData=state, **fields)


def edited(name, text):
    return {"kind": "textEditGroup", "uri": {"path": f"{CWD}/{name}"}, "edits": [[{"text": text}], []]}


def result(calls, **metadata):
    """Its calls are given by id, each with its arguments."""
    rounds = [{"toolCalls": [{"id": f"{id}__vscode-1", "arguments": json.dumps(given)}]} for id, given in calls.items()]
    tree = {"content": [{"value": {"node": {"children": [{"text": "Do"}, {"children": [{"text": "ne"}]}]}}}]}
    return {
        "metadata": {"toolCallRounds": rounds, "toolCallResults": {f"{id}__vscode-1": tree for id in calls}} | metadata
    }


def path_in(box, workspace="w1", suffix="jsonl"):
    write_json(box.home / STORAGE / workspace / "workspace.json", {"folder": f"vscode-remote://ssh-remote%2Bhost{CWD}"})
    return box.home / STORAGE / workspace / f"chatSessions/{ID}.{suffix}"


def save(box, document, *changes, workspace="w1"):
    path = write_lines(path_in(box, workspace), [{"kind": 0, "v": document}, *changes])
    read(box)
    return path
