"""The ability to be seen live: what an agent tells of its running sessions, beyond its process and its transcript."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

State = Literal["busy", "needs_input", "idle", "unknown"]


class Request(NamedTuple):
    """A call that waits for the person."""

    tool: str | None = None
    detail: str | None = None
    asked_at: float = 0


class Running(Struct, kw_only=True):
    """One running agent, as far as it is known. Times are epoch seconds."""

    agent: str
    pid: int | None  # None if no one process can be named
    cwd: str | None
    pane: str | None = None
    session_id: str | None = None
    is_inferred: bool = False  # the session was chosen by its folder and its times
    transcript_path: str | None = None  # the file appears only with the first prompt
    state: State = "unknown"
    since: float | None = None
    waiting_for: str | None = None  # `permission` or `answer`
    requests: Sequence[Request] = ()  # those that hooks told of and that may still be open
    source: Literal["registry", "hooks", "title", "transcript"] = "transcript"  # of the state
    heard_at: float | None = None  # the time of the latest hook, if a later word in the transcript can overrule it
    state_in_title: State | None = None


class Live:
    """An agent overrides what it has. With these defaults, it is seen by its process and its transcript alone."""

    # Options that make it work in another folder without moving its process there.
    folder_options: tuple[str, ...] = ()
    # Options that make its program a background service, which is no session of its own.
    service_options: tuple[str, ...] = ()
    # If so, nothing in its process says which session it has resumed.
    hides_arguments = False

    def registry_files(self, roots: Sequence[str]) -> list[str]:
        """Return the files in which its processes list themselves."""
        return []

    def registered(self, roots: Sequence[str]) -> list[Running]:
        """Return the live processes that those files list."""
        return []

    def transcript_of(self, session_id: str, roots: Sequence[str]) -> str | None:
        """Return the path of a registered session's transcript."""
        return None

    def state_in_title(self, title: str) -> State | None:
        """Return the state that its terminal's title shows, if any."""
        return None

    def sessions_in_title(self, title: str, roots: Sequence[str]) -> Collection[str]:
        """Return the ids of the sessions that have the name that its terminal's title shows."""
        return ()

    def last_words(self, path: str) -> list[str]:
        """Return the last prompts and replies of a transcript, in order. Needed with `hides_arguments`."""
        return []
