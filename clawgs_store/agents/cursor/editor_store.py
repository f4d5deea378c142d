"""The editor's `state.vscdb`. It also holds login tokens and keys, so only named fields of named rows are taken."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from clawgs_store.agents.editors import read_workspace_folder
from clawgs_store.agents.sqlite import AgentDatabase, table_names, unknown_schema
from clawgs_store.utils.jsonl import embedded, member, objects

Json = dict[str, Any]

PERSON = 1
# A row that is replaced gets a new rowid, so the index alone shows which chats have changed.
_VERSIONS = """
SELECT substr(key, 14) AS id, rowid, {touched}, (
    SELECT count(*) || '/' || max(rowid) FROM cursorDiskKV
    WHERE key >= 'bubbleId:' || substr(chat.key, 14) || ':' AND key < 'bubbleId:' || substr(chat.key, 14) || ';'
) FROM cursorDiskKV AS chat WHERE key >= 'composerData:' AND key < 'composerData;'
"""
_TOUCHED = """(SELECT printf('%s/%s', lastUpdatedAt, checkpointAt) FROM composerHeaders
    WHERE composerId = substr(chat.key, 14))"""
_VALUE = "SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?"


class EditorStore(AgentDatabase):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.storages = Path(path).parent.parent / "workspaceStorage"

    def versions(self) -> dict[str, str]:
        with self.reading() as db:
            tables = table_names(db)
            if "cursorDiskKV" not in tables:  # VS Code's own file has the same name.
                if self.storages.parent.parent.name == "Cursor" and tables:
                    raise unknown_schema("it has no table cursorDiskKV")
                return {}
            query = _VERSIONS.format(touched=_TOUCHED if "composerHeaders" in tables else "NULL")
            return {row["id"]: repr(tuple(row)) for row in db.execute(query)}

    def records(self, session_id: str) -> Iterator[tuple[str, Json]]:
        with self.reading() as db:

            def value(key: str) -> Any:
                row = db.execute(_VALUE.format(table="cursorDiskKV"), (key,)).fetchone()
                return embedded(row[0]) if row else None

            chat = value(f"composerData:{session_id}")
            if isinstance(chat, dict) and chat.keys().isdisjoint(("fullConversationHeadersOnly", "conversation")):
                raise unknown_schema("a chat lists no messages")
            headers = objects(member(chat, "fullConversationHeadersOnly"))
            listed = (value(f"bubbleId:{session_id}:{header.get('bubbleId')}") for header in headers)
            # Each is cut down as it is read, since most of a bubble is context that was sent with it.
            whole = listed if headers else objects(member(chat, "conversation"))
            bubbles = [_bubble(bubble) for bubble in whole if isinstance(bubble, dict)]
            query = "SELECT workspaceId FROM composerHeaders WHERE composerId = ?"
            row = db.execute(query, (session_id,)).fetchone() if "composerHeaders" in table_names(db) else None
        if not bubbles:  # An empty draft.
            return
        workspace = row[0] if row and row[0] else self._listed_in.get(session_id)
        yield (
            "",
            {
                "type": "chat",
                "time": chat.get("createdAt"),
                "title": chat.get("name"),
                "cwd": read_workspace_folder(f"{self.storages}/{workspace}") if workspace else None,
                "parent": member(chat, "subagentInfo", "parentComposerId"),
                "model": member(chat, "modelConfig", "modelName"),
            },
        )
        for place, bubble in enumerate(bubbles):
            yield str(bubble["id"] or place), bubble

    @cached_property
    def _listed_in(self) -> dict[str, str]:
        """Return each chat's workspace. Before 3.x, only the workspaces' own databases tell."""
        found: dict[str, str] = {}
        for path in sorted(self.storages.glob("*/state.vscdb")):
            with suppress(OSError), closing(AgentDatabase(str(path))) as database, database.reading() as db:
                row = db.execute(_VALUE.format(table="ItemTable"), ("composer.composerData",)).fetchone()
                chats = objects(member(embedded(row and row[0]), "allComposers"))
                found |= {str(chat.get("composerId")): path.parent.name for chat in chats}
        return found


def _bubble(bubble: Json) -> Json:
    is_typed = bubble.get("type") == PERSON
    record = {
        "type": "injected" if bubble.get("isSimulatedMsg") else "prompt" if is_typed else "bubble",
        "id": bubble.get("bubbleId"),
        "time": bubble.get("createdAt"),
        "text": bubble.get("text"),
        "thinking": member(bubble, "thinking", "text"),
        "model": member(bubble, "modelInfo", "modelName"),
        "tokens": bubble.get("tokenCount"),
    }
    tool = bubble.get("toolFormerData")
    if not isinstance(tool, dict) or not tool.get("name"):
        return record
    arguments = embedded(tool.get("rawArgs")) or embedded(tool.get("params"))
    if isinstance(arguments, dict):
        arguments.pop("repositoryInfo", None)  # It has the key of the codebase's index.
    call = {name: tool.get(name) for name in ("name", "status", "userDecision")}
    return record | {"call": call | {"args": arguments, "result": embedded(tool.get("result") or tool.get("error"))}}
