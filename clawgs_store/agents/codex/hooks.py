"""Codex's hooks. They run only once the person has trusted them in Codex."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from clawgs_store.agents.hooks import Hooks, Meaning, Place


class CodexHooks(Hooks):
    settings_file = "hooks.json"
    events = {
        "SessionStart": "idle",
        "UserPromptSubmit": "busy",
        "PermissionRequest": "permission",
        "PostToolUse": "result",
        "Interrupt": "idle",
        "Stop": "idle",
        "SessionEnd": "ended",
    }

    def meaning(self, event: Mapping[str, Any]) -> Meaning | None:
        return None if event.get("source") == "compact" else super().meaning(event)

    def problem(self, root: str, settings: Mapping[str, Any], places: Sequence[Place]) -> str | None:
        try:
            with open(os.path.join(root, "config.toml"), "rb") as file:
                states = tomllib.load(file)["hooks"]["state"]
            trusted = [key for key in states if "trusted_hash" in states[key]]
        except (OSError, ValueError, LookupError, TypeError):
            trusted = []
        paths = {os.path.join(folder, self.settings_file) for folder in (root, os.path.realpath(root))}
        for event, group, position in places:
            name = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
            if not any(f"{path}:{name}:{group}:{position}" in trusted for path in paths):
                return "Codex runs these hooks only once you trust them, which it asks at its next start"
        return None
