"""Made-up transcripts, built a record at a time. The demo history and the tests are both written with these."""

import json
import re
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

CWD = "/srv/shop"

Record = dict[str, Any]


def session_id(number: int) -> str:
    return f"{number:08x}-0000-7000-8000-{number:012x}"


def as_bytes(records: list[Record]) -> bytes:
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


def write(path: Path, data: bytes | list[Record]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else as_bytes(data))
    return path


def append(path: Path, data: bytes | list[Record]) -> None:
    with path.open("ab") as file:
        file.write(data if isinstance(data, bytes) else as_bytes(data))


class Transcript:
    """Each method adds records, a second apart, and returns the transcript. `save` writes it under a home."""

    path: str

    def __init__(
        self, number: int = 1, cwd: str = CWD, start: str = "2026-03-02T09:00:00", branch: str = "main"
    ) -> None:
        self.id, self.cwd, self.branch = session_id(number), cwd, branch
        self.clock = datetime.fromisoformat(start)
        self.records: list[Record] = []

    def tick(self) -> str:
        self.clock += timedelta(seconds=1)
        return self.clock.isoformat(timespec="milliseconds") + "Z"

    def wait(self, seconds: float) -> Self:
        self.clock += timedelta(seconds=seconds)
        return self

    def new_id(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.path}/{len(self.records)}"))

    def raw(self, *records: Record) -> Self:
        self.records += records
        return self

    def save(self, home: Path) -> Path:
        return write(home / self.path, self.records)


class Claude(Transcript):
    def __init__(
        self, number: int = 1, subagent: str | None = None, model: str = "claude-sonnet-4-5", **options: str
    ) -> None:
        super().__init__(number, **options)
        self.subagent, self.model = subagent, model
        self.folder = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', self.cwd)}"
        self.path = f"{self.folder}/{self.id}" + (f"/subagents/agent-{subagent}.jsonl" if subagent else ".jsonl")

    def record(self, type: str, **fields: Any) -> Self:
        parent = next((record["uuid"] for record in reversed(self.records) if "uuid" in record), None)
        envelope = {"uuid": self.new_id(), "parentUuid": parent, "sessionId": self.id, "timestamp": self.tick()}
        place = {"cwd": self.cwd, "gitBranch": self.branch, "isSidechain": bool(self.subagent)}
        return self.raw({"type": type, **envelope, **place, **fields})

    def user(self, content: str | list[Record], **fields: Any) -> Self:
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def assistant(
        self,
        *blocks: Record,
        stop: str | None = None,
        usage: Record | None = None,
        id: str | None = None,
        **fields: Any,
    ) -> Self:
        id = id or f"msg_{self.new_id()}"
        usage = usage or {"input_tokens": 10, "cache_read_input_tokens": 100, "output_tokens": 5}
        message = {"role": "assistant", "id": id, "model": self.model, "content": list(blocks), "stop_reason": stop}
        return self.record("assistant", **{"message": message | {"usage": usage}, "requestId": f"req_{id}", **fields})

    def say(self, text: str, stop: str | None = "end_turn", **options: Any) -> Self:
        return self.assistant({"type": "text", "text": text}, stop=stop, **options)

    def think(self, text: str, **options: Any) -> Self:
        return self.assistant({"type": "thinking", "thinking": text, "signature": "c2ln"}, **options)

    def call(self, name: str, input: Any) -> Self:
        self.last_call = f"toolu_{self.new_id()}"
        return self.assistant({"type": "tool_use", "id": self.last_call, "name": name, "input": input}, stop="tool_use")

    def result(self, content: str | list[Record], error: bool = False, **fields: Any) -> Self:
        block = {"type": "tool_result", "tool_use_id": self.last_call, "content": content, "is_error": error}
        return self.user([block], **fields)

    def run(self, command: str, output: str = "", code: int = 0) -> Self:
        return self.call("Bash", {"command": command}).result(
            f"Exit code {code}\n{output}" if code else output, code > 0
        )

    def edit(self, path: str, old: str = "old", new: str = "new") -> Self:
        return self.call("Edit", {"file_path": path, "old_string": old, "new_string": new}).result("Edited")

    def fork(self, number: int, marked: bool = True) -> "Claude":
        """Make a new session that starts with a copy of this one."""
        fork = Claude(number, cwd=self.cwd, start=self.clock.isoformat())
        for record in self.records:
            mark = {"requestSessionId": self.id} if marked and record["type"] == "assistant" else {}
            fork.raw(record | {"sessionId": fork.id} | mark)
        return fork


class Codex(Transcript):
    def __init__(self, number: int = 1, model: str = "gpt-5", meta: Record | None = None, **options: str) -> None:
        super().__init__(number, **options)
        self.path = f".codex/sessions/{self.clock:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        self.total = 0
        self.record("session_meta", {"id": self.id, "cwd": self.cwd, "git": {"branch": self.branch}, **(meta or {})})
        self.record("turn_context", {"model": model, "cwd": self.cwd})

    def record(self, type: str, payload: Record) -> Self:
        return self.raw({"timestamp": self.tick(), "type": type, "payload": payload})

    def item(self, type: str, **fields: Any) -> Self:
        return self.record("response_item", {"type": type, **fields})

    def event(self, type: str, **fields: Any) -> Self:
        return self.record("event_msg", {"type": type, **fields})

    def user(self, text: str) -> Self:
        self.event("task_started", turn_id=f"{self.id[:-4]}f{len(self.records):03x}")
        self.item("message", role="user", content=[{"type": "input_text", "text": text}])
        return self.event("user_message", message=text)

    def tokens(self, input: int = 100, cached: int = 40, output: int = 5) -> Self:
        self.total += input + output
        last = {"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output}
        return self.event(
            "token_count", info={"last_token_usage": last, "total_token_usage": {"total_tokens": self.total}}
        )

    def say(self, text: str) -> Self:
        self.event("agent_message", message=text, phase="final_answer")
        self.item("message", role="assistant", content=[{"type": "output_text", "text": text}], phase="final_answer")
        return self.tokens().event("task_complete", last_agent_message=text)

    def call(self, name: str, arguments: Any) -> Self:
        self.last_call = f"call_{self.new_id()}"
        return self.item("function_call", name=name, arguments=json.dumps(arguments), call_id=self.last_call)

    def result(self, output: Any) -> Self:
        return self.item("function_call_output", call_id=self.last_call, output=output)

    def run(self, command: str, output: str = "", code: int = 0) -> Self:
        return self.call("exec_command", {"cmd": command}).result(f"Process exited with code {code}\nOutput:\n{output}")

    def edit(self, path: str, output: str = "Exit code: 0\nOutput:\nSuccess.", hunk: str = "-old\n+new") -> Self:
        call_id = f"call_{self.new_id()}"
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n{hunk}\n*** End Patch\n"
        self.item("custom_tool_call", name="apply_patch", status="completed", call_id=call_id, input=patch)
        return self.item("custom_tool_call_output", call_id=call_id, output=output)

    def fork(self, number: int, **meta: Any) -> "Codex":
        """Make a new session that starts with a copy of this one, under new times."""
        fork = Codex(number, cwd=self.cwd, start=self.clock.isoformat(), meta={"forked_from_id": self.id, **meta})
        del fork.records[1:]
        fork.total = self.total
        return fork.raw(*(record | {"timestamp": fork.tick()} for record in self.records))
