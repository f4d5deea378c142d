"""Gemini CLI's hooks."""

from collections.abc import Mapping, Sequence
from typing import Any

from clawgs_store.agents.hooks import Hooks, Meaning, Place


class GeminiHooks(Hooks):
    settings_file = "settings.json"
    allows_comments = True
    events = {
        "SessionStart": "idle",
        "BeforeAgent": "busy",
        "Notification": None,
        "AfterTool": "answered",
        "AfterAgent": "idle",
        "SessionEnd": "ended",
    }

    def options(self, event: str) -> dict[str, Any]:
        # It shows the name while the hook runs, and counts in milliseconds.
        return {"name": "clawgs", "timeout": 10_000}

    def meaning(self, event: Mapping[str, Any]) -> Meaning | None:
        if event.get("notification_type") == "ToolPermission":
            return "answer" if event.get("tool_name") == "ask_user" else "permission"
        return super().meaning(event)

    def problem(self, root: str, settings: Mapping[str, Any], places: Sequence[Place]) -> str | None:
        match settings:
            case {"hooksConfig": {"enabled": False}}:
                return "hooksConfig.enabled is false, so no hook runs"
        return None
