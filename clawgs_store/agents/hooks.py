"""The ability to run hooks: where an agent's are set, and what its events mean."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

Meaning = Literal[
    "idle",  # It waits for a prompt.
    "busy",  # It has been given a prompt.
    "delegating",  # Its turn is over, but it will go on when a subagent is done.
    "permission",  # It asks whether a call may run.
    "answer",  # It asks a question.
    "result",  # One call has ended.
    "answered",  # Nothing that it asked is open any more.
    "ended",
]


class Place(NamedTuple):
    """Where a hook is in the settings: `hooks.<event>[<group>].hooks[<position>]`."""

    event: str
    group: int
    position: int


class Hooks:
    settings_file: str  # in its first root
    allows_comments = False
    # The events that we ask for, each with its meaning, or with None if `meaning` works that out.
    events: Mapping[str, Meaning | None]

    def options(self, event: str) -> dict[str, Any]:
        """Return the settings of our hook for an event, besides its type and its command."""
        return {}

    def meaning(self, event: Mapping[str, Any]) -> Meaning | None:
        """Return what an event says, given the fields that `live.hook_state` keeps of it."""
        return self.events.get(event["hook_event_name"])

    def problem(self, root: str, settings: Mapping[str, Any], places: Sequence[Place]) -> str | None:
        """Return why our hooks would not run, although they are installed."""
        return None
