"""Claude Code's hooks."""

from collections.abc import Mapping, Sequence
from typing import Any

from clawgs_store.agents.hooks import Hooks, Meaning, Place

NOTIFICATIONS: dict[str, Meaning] = {
    "permission_prompt": "permission",
    "elicitation_dialog": "answer",
    "elicitation_url_dialog": "answer",
    "agent_needs_input": "answer",
    "agent_completed": "answered",
}


class ClaudeHooks(Hooks):
    settings_file = "settings.json"
    events = {
        "SessionStart": "idle",
        "UserPromptSubmit": "busy",
        "PermissionRequest": "permission",
        "PostToolUse": "result",
        "PostToolBatch": "answered",
        "Elicitation": "answer",
        "ElicitationResult": "answered",
        "Notification": None,
        "Stop": "idle",
        "StopFailure": "idle",
        "SubagentStop": "answered",
        "SessionEnd": "ended",
    }

    def options(self, event: str) -> dict[str, Any]:
        # `claude -p` kills background hooks as it exits, so the last one is waited for.
        return {"timeout": 10} if event == "SessionEnd" else {"async": True, "timeout": 10}

    def meaning(self, event: Mapping[str, Any]) -> Meaning | None:
        match event:
            case {"notification_type": kind}:
                return NOTIFICATIONS.get(kind)
            case {"hook_event_name": "SessionStart", "source": "compact"}:
                return None
            case {"hook_event_name": "PermissionRequest", "tool_name": "AskUserQuestion"}:
                return "answer"
            # A command that is left running, such as a server, does not keep the turn open.
            case {"hook_event_name": "Stop" | "StopFailure", "background_tasks": kinds} if set(kinds) - {"shell"}:
                return "delegating"
        return super().meaning(event)

    def problem(self, root: str, settings: Mapping[str, Any], places: Sequence[Place]) -> str | None:
        return "disableAllHooks is set, so no hook runs" if settings.get("disableAllHooks") else None
