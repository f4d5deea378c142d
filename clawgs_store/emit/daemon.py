"""Answers requests: it reads the sessions' transcripts, chooses the model and runs the engine."""

import codecs
import os
import signal
import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, BinaryIO, Self

from clawgs_store.emit.engine import Engine
from clawgs_store.emit.models import Models
from clawgs_store.emit.protocol import HELLO, Error, Rejected, Request, Result, decode_request, encode

if TYPE_CHECKING:
    from clawgs_store.agents.live import Running
    from clawgs_store.emit.claims import Claims

# A hundred sessions with a full screen each are about 1 MiB.
MAX_LINE_BYTES = 16 * 2**20


class Daemon:
    """The state of `emit` or `tmux-emit`. As a context manager, it tidies up on a signal."""

    def __init__(self, db_path: str | None, models: Models) -> None:
        self._db_path, self._models = db_path, models
        self._engine = Engine(f"stream-{time.time_ns() // 1_000_000}-{os.getpid()}")
        self._claims: Claims | None = None

    def __enter__(self) -> Self:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: sys.exit(0))
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._models.close()
        if self._claims:
            self._claims.close()

    def sync(self, request: Request, pane_agents: Mapping[str, "Running"]) -> Result:
        """Answer a request. `pane_agents` holds the agent that is known to run in a session, by the session's id."""
        started, snapshots = time.monotonic(), {}
        self._models.begin_sync(request.config, request.now)
        sessions = [session for session in request.sessions if session.agent and not session.gone]
        if sessions and request.config.enabled:
            from clawgs_store.emit.claims import Claims  # The store's modules would delay `hello`.

            self._claims = self._claims or Claims(self._db_path)
            snapshots = self._claims.snapshots(sessions, pane_agents, started)
        return self._engine.sync(request, snapshots, self._models)

    def answer(self, line: bytes) -> Result | Error:
        """Return the message that replies to a client's line."""
        try:
            request = decode_request(line)
        except Rejected as rejected:
            return rejected.reply
        try:
            return self.sync(request, {})
        except Exception as error:  # The client loses one sync, where our exit would cost it the whole stream.
            return Error(id=request.id, code="internal_error", message=ascii(error))

    def serve(self, requests: BinaryIO, replies: BinaryIO) -> None:
        """Write `hello`, and then one reply for each line, until the input ends."""
        write(replies, HELLO)
        while line := requests.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = requests.readline(MAX_LINE_BYTES)
                write(replies, Error(code="invalid_json", message=f"The line is over {MAX_LINE_BYTES >> 20} MiB long"))
            elif line := line.removeprefix(codecs.BOM_UTF8).strip():
                write(replies, self.answer(line))


def write(stream: BinaryIO, message: object) -> None:
    stream.write(encode(message) + b"\n")
    stream.flush()
