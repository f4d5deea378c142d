"""Storing the sessions that hooks have seen end, for when no watcher runs."""

import os
import time
from collections.abc import Iterator
from contextlib import closing

from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from clawgs_store.live import claude, hook_state, processes
from clawgs_store.sources.roots import Source

# Claude Code writes its last lines after the hook. After `/clear` it does not exit at all.
EXIT_WAIT_SECONDS = 3


def store_ended_sessions(db_path: str | None) -> None:
    """Those that were killed, which fires no hook, are stored along with the next one that ends."""
    ended = [session for session in hook_state.sessions() if not claude.is_live(session)]
    follows = [follow for session in ended for follow in _files_of(session["transcript_path"])]
    deadline = time.monotonic() + EXIT_WAIT_SECONDS
    if follows:
        with closing(open_followed(db_path)) as db:
            catch_up(db, follows)
            while time.monotonic() < deadline and any(processes.was_running_at(s["pid"], s["heard_at"]) for s in ended):
                time.sleep(0.1)
            catch_up(db, follows)
    for session in ended:
        hook_state.remove(session)


def _files_of(transcript_path: str | None) -> Iterator[Source]:
    """The transcript, and the folder beside it that holds its subagents."""
    if transcript_path and transcript_path.endswith(".jsonl") and (root := claude.root_of(transcript_path)):
        part = os.path.normpath("projects/" + transcript_path.rpartition("/projects/")[2])
        if part.startswith("projects/"):
            yield Source(claude.AGENT, root, part)
            yield Source(claude.AGENT, root, part.removesuffix(".jsonl"))
