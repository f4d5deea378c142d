"""What both loops do with a request: read the transcripts, choose the model, run the engine."""

import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from clawgs_store.emit.engine import Engine
from clawgs_store.emit.models import Models
from clawgs_store.emit.wire import Request, Result

if TYPE_CHECKING:
    from clawgs_store.emit.claims import Claims
    from clawgs_store.live.running import Running


class Daemon:
    def __init__(self, db_path: str | None, models: Models) -> None:
        self._db_path, self._models = db_path, models
        self._engine = Engine(f"stream-{time.time_ns() // 1_000_000}-{os.getpid()}")

    @cached_property
    def _claims(self) -> "Claims":
        # Loaded with the first agent, so that neither `hello` nor a plain terminal waits for the store's modules.
        from clawgs_store.emit.claims import Claims

        return Claims(self._db_path)

    def sync(self, request: Request, placed: Mapping[str, "Running"] | None = None) -> Result:
        """`placed` holds the agent that is known to run in a session, by the session's id."""
        started = time.monotonic()
        self._models.begin_sync(request.config, request.now)
        agents = [session for session in request.sessions if session.family and not session.gone]
        transcripts = self._claims.snapshots(agents, placed or {}, started) if agents and request.config.enabled else {}
        return self._engine.sync(request, transcripts, self._models)

    def close(self) -> None:
        self._models.close()
        if "_claims" in vars(self):
            self._claims.close()


@contextmanager
def running(db_path: str | None, models: Models) -> Iterator[Daemon]:
    """A daemon that also tidies up when it is told to stop."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: sys.exit(0))
    with closing(Daemon(db_path, models)) as daemon:
        yield daemon
