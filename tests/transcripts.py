"""Made-up transcripts, built a record at a time. The builders ship with the demo, which is written with them."""

import json
import os
from datetime import datetime

from clawgs_store.demo.transcripts import CWD, Claude, Codex, Transcript, append, as_bytes, session_id, write

__all__ = ["CWD", "Claude", "Codex", "Transcript", "append", "as_bytes", "session_id", "write"]


def unshared(number):
    """A session number for this process alone, for any session that a stand-in agent's arguments name.

    Tests that run beside this one see that agent too, and would pair it with their own session of the same id.
    """
    return 1_000_000 + 4 * os.getpid() + number


class Gemini(Transcript):
    """Writes a message with a call three times, as the CLI does: bare, with the call scheduled, and with its result."""

    def __init__(self, number=1, project="shop", parent=None, **options):
        super().__init__(number, **options)
        self.folder = f".gemini/tmp/{project}"
        name = f"{parent.id}/{self.id}" if parent else f"session-{self.clock:%Y-%m-%dT%H-%M}-{self.id[:8]}"
        self.path = f"{self.folder}/chats/{name}.jsonl"
        kind = "subagent" if parent else "main"
        self.raw({"sessionId": self.id, "projectHash": "ab12", "startTime": self.tick(), "kind": kind})

    def message(self, type, content, **fields):
        self.last = {"id": self.new_id(), "timestamp": self.tick(), "type": type, "content": content, **fields}
        return self.raw(self.last, {"$set": {"lastUpdated": self.last["timestamp"]}})

    def again(self, **changes):
        self.last = self.last | changes
        return self.raw(self.last)

    def user(self, *texts, **fields):
        return self.message("user", [{"text": text} for text in texts], **fields)

    def say(self, text, **fields):
        tokens = {"input": 100, "cached": 40, "output": 5, "thoughts": 2, "tool": 0}
        return self.message("gemini", text, **{"tokens": tokens, "model": "gemini-2.5-pro", **fields})

    def call(self, name, args):
        call = {"id": f"{name}_{len(self.records)}", "name": name, "args": args, "status": "scheduled"}
        return self.say("").again(toolCalls=[call | {"timestamp": self.last["timestamp"]}])

    def result(self, output, status="success"):
        [call] = self.last["toolCalls"]
        response = {"output" if status == "success" else "error": output}
        parts = [{"functionResponse": {"id": call["id"], "name": call["name"], "response": response}}]
        self.again(toolCalls=[call | {"status": status, "result": parts, "timestamp": self.tick()}])
        return self.raw({"id": self.new_id(), "timestamp": self.tick(), "type": "user", "content": parts})

    def run(self, command, output="(empty)", code=0):
        ending = f"Exit Code: {code}\n" * bool(code) + "Process Group PGID: 7"
        wrapped = f"<untrusted_context>\nOutput: {output}\n{ending}\n</untrusted_context>"
        return self.call("run_shell_command", {"command": command}).result(wrapped)

    def edit(self, path):
        return self.call("replace", {"file_path": path, "old_string": "old", "new_string": "new"}).result("Modified")

    def as_document(self):
        """The path and bytes of the `.json` file that an older release would have written."""
        messages = {record["id"]: record for record in self.records if "id" in record}
        return self.path[:-1], json.dumps(self.records[0] | {"messages": list(messages.values())}, indent=2).encode()


def history_line(display, transcript=None, at="2026-03-02T09:00:01", project=CWD, pastes=None):
    """A line of Claude Code's `history.jsonl`."""
    moment = round(datetime.fromisoformat(f"{at}Z").timestamp() * 1000)
    line = {"display": display, "pastedContents": pastes or {}, "timestamp": moment, "project": project}
    return line | ({"sessionId": transcript.id} if transcript else {})


class Pi(Transcript):
    def __init__(self, number=1, folder=None, header=None, **options):
        super().__init__(number, **options)
        folder = folder or f".pi/agent/sessions/--{self.cwd[1:].replace('/', '-')}--"
        self.path = f"{folder}/{self.clock:%Y-%m-%dT%H-%M-%S}-000Z_{self.id}.jsonl"
        self.leaf = None  # The entry that the next one follows.
        opening = {"type": "session", "version": 3, "id": self.id, "timestamp": self.tick(), "cwd": self.cwd}
        self.raw(opening | (header or {}))

    def entry(self, type, **fields):
        parent, self.leaf = self.leaf, self.new_id()[:8]
        return self.raw({"type": type, "id": self.leaf, "parentId": parent, "timestamp": self.tick(), **fields})

    def message(self, role, **fields):
        return self.entry("message", message={"role": role, **fields})

    def user(self, text):
        return self.message("user", content=[{"type": "text", "text": text}])

    def assistant(self, *parts, stop="stop", **fields):
        usage = {"input": 10, "output": 5, "cacheRead": 100, "cacheWrite": 0}
        settings = {"model": "claude-sonnet-4-5", "usage": usage, "stopReason": stop}
        return self.message("assistant", content=list(parts), **settings | fields)

    def say(self, text, **options):
        return self.assistant({"type": "text", "text": text}, **options)

    def call(self, name, arguments):
        self.last_call = f"call_{self.new_id()}"
        part = {"type": "toolCall", "id": self.last_call, "name": name, "arguments": arguments}
        return self.assistant(part, stop="toolUse")

    def result(self, text, error=False):
        content = [{"type": "text", "text": text}]
        return self.message("toolResult", toolCallId=self.last_call, content=content, isError=error)

    def run(self, command, output="", code=0):
        return self.call("bash", {"command": command}).result(output, code > 0)

    def edit(self, path, old="old", new="new"):
        return self.call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}).result("Edited")

    def queue_mail(self, text, kind="instruction"):
        data = {"rawContent": text, "userMessageContent": f"[Clawa]\n{text}", "details": {"kind": kind}}
        return self.entry("custom", customType="clawas-mail", data=data)

    def mail(self, text, kind="instruction"):
        return self.queue_mail(text, kind).user(f"[Clawa]\n{text}")

    def fork(self, number):
        """A new session that starts with a copy of this one."""
        folder, header = self.path.rpartition("/")[0], {"parentSession": f"/home/someone/{self.path}"}
        fork = Pi(number, folder, header, cwd=self.cwd, start=self.clock.isoformat())
        fork.leaf = self.leaf
        return fork.raw(*self.records[1:])
