"""Builds GitHub Copilot CLI's events."""

import itertools

from agent_checks import read, write_lines
from transcripts import CWD, write

MODEL = "claude-sonnet-4-5"
USAGE = {"model": MODEL, "inputTokens": 111, "cacheReadTokens": 100, "cacheWriteTokens": 1, "outputTokens": 5}
ticks = itertools.count()


class Session:
    def __init__(self, number=1, cwd=CWD):
        self.id, self.cwd, self.events = f"{number:08}-0000-4000-8000-000000000000", cwd, []
        self.add("session.start", sessionId=self.id, copilotVersion="1", context={"cwd": cwd, "branch": "main"})
        self.events[0]["data"]["startTime"] = self.events[0]["timestamp"]

    def add(self, type, agent=None, **data):
        tick = next(ticks)
        event = {"type": type, "data": data, "id": f"e{tick}", "parentId": None, "agentId": agent}
        self.events.append(event | {"timestamp": f"2026-03-02T09:{tick // 60:02}:{tick % 60:02}.000Z"})
        return self

    def user(self, text, **fields):
        return self.add("user.message", content=text, **fields)

    def say(self, text, agent=None, **fields):
        id = f"msg_{next(ticks)}"
        self.add("session.usage_record", agent, usage=USAGE | {"apiCallId": id})
        return self.add("assistant.message", agent, content=text, apiCallId=id, model=MODEL, **fields)

    def call(self, name, arguments, agent=None):
        self.call_id = f"call_{next(ticks)}"
        return self.say("", agent, toolRequests=[{"toolCallId": self.call_id, "name": name, "arguments": arguments}])

    def result(self, output="", **fields):
        ending = {"success": "error" not in fields, "result": {"content": output}} | fields
        return self.add("tool.execution_complete", toolCallId=self.call_id, **ending)

    def save(self, box, workspace=""):
        folder = box.home / ".copilot/session-state" / self.id
        write(folder / "workspace.yaml", f"cwd: {self.cwd}\n{workspace}".encode())
        path = write_lines(folder / "events.jsonl", self.events)
        read(box)
        return path
