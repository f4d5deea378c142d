"""VS Code's chat: `workspaceStorage/<hash>/chatSessions/<id>.jsonl`, a log of changes, or `.json` in older releases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from clawgs_store.agents import editors
from clawgs_store.agents.base import Agent, Candidate, SourceFile, candidates_among, load_reader

if TYPE_CHECKING:
    from clawgs_store.agents.reader import Reader

STORAGE, CHATS, WORKSPACE = "workspaceStorage", "chatSessions", "workspace.json"
WITHOUT_FOLDER = "emptyWindowChatSessions"


class VsCode(Agent):
    name = "vscode-copilot"
    title = "VS Code's chat"
    parts = (f"{STORAGE}/*/{CHATS}", f"{STORAGE}/*/{WORKSPACE}", f"globalStorage/{WITHOUT_FOLDER}")
    reader_class = "clawgs_store.agents.vscode.reader:ChatReader"
    loose_format = "document"

    def roots(self, env: Mapping[str, str]) -> list[str]:
        return editors.user_folders(env, editors.VS_CODE)

    def source(self, path: str) -> SourceFile | None:
        *_, above, folder, name = f"//{path}".split("/")
        stem, _, suffix = name.rpartition(".")
        if folder in (CHATS, WITHOUT_FOLDER) and stem and suffix in ("json", "jsonl"):
            return SourceFile(path, stem, format="document")
        return SourceFile(path, "", "side", "document") if (above, name) == (STORAGE, WORKSPACE) else None

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        if source.role == "side":
            return load_reader("clawgs_store.agents.vscode.reader:WorkspaceReader")
        return super().reader(source)

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record["v"] if record.get("kind") == 0 and "v" in record else record:
            case {"requests": list(), "responderUsername": str()} | {"requests": list(), "creationDate": int()}:
                return True
        return False

    def load(self, data: bytes) -> Any:
        from clawgs_store.agents.vscode.log import load

        return load(data)

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        from clawgs_store.agents.vscode.records import records

        return records(document) if isinstance(document, dict) and "requests" in document else super().records(document)

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from glob import escape, glob

        storages = [name for name in glob(f"{escape(root)}/{STORAGE}/*") if editors.read_workspace_folder(name) in cwds]
        paths = [path for name in storages for path in glob(f"{escape(name)}/{CHATS}/*.json*")]
        return candidates_among(path for path in paths if not os.path.exists(f"{path}l"))
