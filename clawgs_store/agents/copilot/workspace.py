"""`workspace.yaml`, which names a session and its working directory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from clawgs_store import facts
from clawgs_store.agents.base import Candidate
from clawgs_store.agents.copilot import EVENTS, WORKSPACE
from clawgs_store.agents.reader import Reader, State


class WorkspaceReader(Reader[str, State]):
    record_type = str
    state_type = State

    def read(self, record: str) -> None:
        fields = _fields(record)
        rank = facts.GIVEN_TITLE if fields.get("user_named") == "true" else facts.GENERATED_TITLE
        self.set_title(fields.get("name") or fields.get("summary"), rank)


def candidates(sessions: str, cwds: list[str]) -> Iterator[Candidate]:
    for workspace in Path(sessions).glob(f"*/{WORKSPACE}"):
        with suppress(OSError):
            if _fields(workspace.read_text("utf-8", "replace")).get("cwd") in cwds:
                events = workspace.with_name(EVENTS)
                yield Candidate(str(events), events.stat().st_mtime_ns, True)


def _fields(text: str) -> dict[str, str]:
    """Parse the file with every value as text, so that a session named `2026` or `no` keeps its name."""
    try:
        fields = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    return {key: value for key, value in fields.items() if isinstance(value, str)} if isinstance(fields, dict) else {}
