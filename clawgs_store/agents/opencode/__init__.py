"""OpenCode: every session in `opencode.db`, or up to 1.1 in a tree of JSON files under `storage/`."""

import os
from collections.abc import Iterable, Mapping

from clawgs_store.agents.base import Agent, Candidate, Database, SourceFile, root_from
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.agents.reads import ReadTool
from clawgs_store.agents.tasks import TaskTools

TREE = "storage"
# The folders of the tree that hold sessions, and how their files' names start. Others hold secrets.
TREE_FOLDERS = {"session": "ses_", "message": "msg_", "part": "prt_"}


class OpenCode(Agent):
    """A fork of OpenCode needs only other values for the attributes, since its folder and files follow `name`."""

    name = "opencode"
    title = "OpenCode"
    parts: tuple[str, ...] = ("opencode*.db*", TREE)
    process_names: tuple[str, ...] = ("opencode",)
    reader_class = "clawgs_store.agents.opencode.reader:OpenCodeReader"
    read_tool = ReadTool(
        cut=r"^\D.*(?:offset|truncated|capped)|^0*2000[:|]|^.{2000}", numbering=r"(\d+)[:|] ", shows_final_newline=False
    )
    # It merges this file with any `opencode.jsonc` beside it.
    mcp: McpSettings | None = McpSettings(
        ("$XDG_CONFIG_HOME/opencode/opencode.json", "$HOME/.config/opencode/opencode.json"),
        keys=("mcp",),
        options={"type": "local"},
        has_args=False,
        allows_comments=True,
    )
    started_with: tuple[str, ...] = ("opencode", "--prompt")
    task_tools = TaskTools({"todowrite": "content"})
    resumed_with = ("opencode", "-s", "{id}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        roots = [os.path.join(folder, self.name) for folder in root_from(env, "XDG_DATA_HOME", ".local/share")]
        named = env.get(f"{self.name.upper()}_DB", "")
        return [*roots, os.path.dirname(named)] if os.path.isabs(named) else roots

    def source(self, path: str) -> SourceFile | None:
        *_, top, kind, owner, name = f"///{path}".split("/")
        if name.startswith(self.name) and name.endswith((".db", ".db-wal")):
            return SourceFile(path.removesuffix("-wal"), "", format="database")
        in_tree = top == TREE and TREE in self.parts and kind in TREE_FOLDERS
        if in_tree and name.startswith(TREE_FOLDERS[kind]) and name.endswith(".json"):
            return SourceFile(path.removesuffix(f"/{kind}/{owner}/{name}"), "", format="database")
        return None

    def open_database(self, path: str) -> Database:
        from clawgs_store.agents.opencode.storage import JsonTree, SqliteFile

        return JsonTree(path) if os.path.isdir(path) else SqliteFile(path)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.opencode.storage import candidates

        return candidates(root, self.name, cwds)
