"""Qwen Code: `projects/<folder>/chats/<id>.jsonl`, with its log of requests beside it and subagents one folder up."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from clawgs_store.agents.base import Agent, Candidate, SourceFile, candidates_naming, root_from
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.agents.reads import PLAIN_READ
from clawgs_store.agents.tasks import TaskTools


class Qwen(Agent):
    name = "qwen"
    title = "Qwen Code"
    parts = ("projects",)
    process_names = ("qwen",)
    read_tool = PLAIN_READ
    reader_class = "clawgs_store.agents.qwen.reader:QwenReader"
    side_reader_classes = (("document", "clawgs_store.agents.qwen.reader:SubagentMetaReader"),)
    mcp = McpSettings(("$QWEN_HOME/settings.json", "$HOME/.qwen/settings.json"), allows_comments=True)
    started_with = ("qwen", "--prompt-interactive")
    task_tools = TaskTools({"todo_write": "content"})
    resumed_with = ("qwen", "--resume", "{id}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return [*filter(None, [env.get("QWEN_RUNTIME_DIR")]), *root_from(env, "QWEN_HOME", ".qwen")]

    def source(self, path: str) -> SourceFile | None:
        *_, above, folder, name = f"//{path}".split("/")
        stem, _, suffix = name.partition(".")
        if above == "subagents" and name.endswith(".meta.json"):
            return SourceFile(path, folder, "side", "document")
        if above == "subagents" and name.endswith(".jsonl"):
            return SourceFile(path, folder)
        if folder == "chats" and suffix in ("jsonl", "telemetry.json"):
            return SourceFile(path, stem, "transcript" if suffix == "jsonl" else "side")
        return None

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": "user" | "assistant" | "tool_result", "sessionId": str(), "message": {"parts": list()}}:
                return True
        return False

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        folders = {re.sub("[^A-Za-z0-9]", "-", cwd) for cwd in cwds}
        return candidates_naming(cwds, os.path.join(root, "projects"), [f"{name}/chats/*.jsonl" for name in folders])
