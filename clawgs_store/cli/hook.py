"""`claude-hook-notify` without click: note the event, wake `tmux-emit`, and store a session that has ended.

It runs inside the agent's turn, so it prints nothing, always succeeds, and imports nothing slow.
"""

import _signal  # type: ignore[import-not-found]
import json
import os
import re
import sys
import time
from contextlib import suppress

from clawgs_store.emit import notify
from clawgs_store.live import hook_state
from clawgs_store.system import processes

TIME_LIMIT_SECONDS = 5
# Real payloads, which can hold a tool's whole output, reach a few megabytes.
MAX_PAYLOAD_BYTES = 64 * 2**20
HEAD_BYTES = 2**17
BULKY_FIELD = rb',\s*"(?:tool_input|tool_response|tool_calls|prompt)"\s*:'


def main(args: list[str]) -> None:
    words = [part for arg in args for part in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    options = dict(zip(words, words[1:], strict=False))  # noqa: RUF007
    run(options.get("--socket"), options.get("--db"), options.get("--pid"))


def run(socket: str | None, db_path: str | None, pid: str | None) -> None:
    """Take one event from stdin. Each step is tried whatever became of the one before."""
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.alarm(TIME_LIMIT_SECONDS)
    payload = _read_payload()
    with suppress(Exception):
        hook_state.record(payload, int(pid or processes.caller()), os.environ.get("TMUX_PANE"), time.time())
    with suppress(Exception):
        notify.send(notify.socket_path(socket), notify.hook_tag(payload))
    with suppress(Exception):
        if payload.get("hook_event_name") == "SessionEnd":
            processes.in_background(lambda: _store_ended_sessions(db_path))


def _read_payload() -> dict[str, object]:
    with suppress(Exception):
        read = sys.stdin.buffer.read
        head = read(HEAD_BYTES)
        payload = _leading_fields(head) or _parsed(head + read(MAX_PAYLOAD_BYTES - HEAD_BYTES))
        while read(2**16):  # or the agent would write to a closed pipe
            pass
        return payload
    return {}


def _leading_fields(head: bytes) -> dict[str, object] | None:
    """Return the fields before the bulk of a large payload, if they are all that we need. Agents put them first."""
    if len(head) == HEAD_BYTES and (bulk := re.search(BULKY_FIELD, head)):
        fields = _parsed(head[: bulk.start()] + b"}")
        if fields.keys() >= {"hook_event_name", *hook_state.SESSION_FIELDS}:
            return fields
    return None


def _parsed(data: bytes) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(payload := json.loads(data.decode("utf-8-sig", "replace")), dict):
            return payload
    return {}


def _store_ended_sessions(db_path: str | None) -> None:
    from clawgs_store.live.hooked import store_ended_sessions

    store_ended_sessions(db_path)
