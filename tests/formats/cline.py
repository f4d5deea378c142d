"""Builds Cline's sessions and tasks."""

import itertools
import json

from agent_checks import read, write_json
from transcripts import CWD

ROOT, EXTENSIONS = ".cline/data", ".config/Code/User/globalStorage"
START = 1_772_442_000_000
METRICS = {"inputTokens": 111, "cacheReadTokens": 100, "cacheWriteTokens": 1, "outputTokens": 5}
DIFF = "------- SEARCH\nx\n=======\ny\n+++++++ REPLACE\n"
clock = itertools.count(START, 1000)


def text(words):
    return {"type": "text", "text": words}


class Session:
    def __init__(self, id=f"{START}_aaaaa", cwd=CWD):
        self.id, self.cwd, self.messages = id, cwd, []

    def add(self, role, *parts):
        time = next(clock)
        billed = {"modelInfo": {"id": "claude-sonnet-4-5"}, "metrics": METRICS} if role == "assistant" else {}
        self.messages.append({"id": f"msg_{time}", "role": role, "ts": time, "content": list(parts), **billed})
        return self

    def user(self, words):
        return self.add("user", text(f'<user_input mode="act">{words}</user_input>'))

    def say(self, words):
        return self.add("assistant", text(words))

    def call(self, name, given, content):
        self.add("assistant", {"type": "tool_use", "id": "call", "name": name, "input": given})
        return self.add("user", {"type": "tool_result", "tool_use_id": "call", "name": name, "content": content})

    def save(self, box, **metadata):
        stem = box.home / ROOT / "sessions" / self.id / self.id
        write_json(stem.with_suffix(".json"), {"version": 1, "cwd": self.cwd, "metadata": metadata})
        path = write_json(stem.with_suffix(".messages.json"), {"sessionId": self.id, "messages": self.messages})
        read(box)
        return path


class Task:
    def __init__(self, prompt="Fix the cart", kind="task", provider="anthropic", has_times=True):
        self.shown, self.sent, self.provider, self.has_times = [], [], provider, has_times
        self.pending = [text(f"<task>{prompt}</task>")]
        self.show(kind, prompt)

    def show(self, kind, words="", type="say"):
        info = {"modelInfo": {"modelId": "m", "providerId": self.provider}} if self.provider else {}
        entry = {"ts": next(clock), "type": type, type: kind, "text": words, **info}
        self.shown.append(entry | {"conversationHistoryIndex": len(self.sent) - 1})
        return self

    def send(self, role, parts):
        self.sent.append({"role": role, "content": parts} | ({"ts": next(clock)} if self.has_times else {}))

    def step(self, *parts, results=()):
        counts = {"tokensIn": 111, "cacheReads": 100, "cacheWrites": 1, "tokensOut": 5}
        self.show("api_req_started", json.dumps(counts))
        details = f"<environment_details>\n<model>tagged</model>\n# Current Workspace Directory ({CWD}) Files"
        self.send("user", [*self.pending, text(details)])
        self.send("assistant", list(parts))
        self.pending = [text(result) if isinstance(result, str) else result for result in results]
        return self

    def finish(self, words):
        self.step(text(f"<attempt_completion><result>{words}</result></attempt_completion>"))
        return self.show("completion_result", words).show("completion_result", type="ask")

    def save(self, box, root=ROOT, id=str(START)):
        write_json(box.home / root / f"tasks/{id}/ui_messages.json", self.shown)
        write_json(box.home / root / f"tasks/{id}/api_conversation_history.json", self.sent)
        read(box)
        return self


def in_xml(name, **given):
    return text(f"<{name}>\n{''.join(f'<{key}>{value}</{key}>' for key, value in given.items())}\n</{name}>")


def native(name, **given):
    return {"type": "tool_use", "id": name, "name": name, "input": given}
