"""Decides whether a sync may ask a model, and which. Nothing is sent until a back end or a model is named."""

import time
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

from clawgs_store.emit import settings
from clawgs_store.emit.protocol import SECOND, Config

if TYPE_CHECKING:
    from clawgs_store.emit.backends import Caller

# Swimmers allows a whole sync 10 s at the least.
DEADLINE_MS = 8000
FIRST_PAUSE, LONGEST_PAUSE = 30 * SECOND, 600 * SECOND


class Models:
    """The model calls of one daemon. With `url_is_enough`, CLAWGS_MODEL_BASE_URL counts as naming a back end."""

    may_call = False  # in this sync
    cadence_multiplier = 1

    def __init__(self, url_is_enough: bool = True) -> None:
        self._has_url = url_is_enough and bool(settings.setting("CLAWGS_MODEL_BASE_URL"))
        self._caller: Caller | None = None
        self._choice = ("", "")  # back end and model
        self._error: str | None = None  # which stays until a call succeeds
        self._obstacle: str | None = None  # why the named back end cannot be used
        self._calls: list[Future[str]] = []
        self._now = self._failed_at = self._pause = 0

    def begin_sync(self, config: Config, now: int) -> None:
        """Choose the back end, and start the time that this sync may spend waiting for it."""
        self._now, self._calls = now, []
        self._deadline = time.monotonic() + settings.positive_setting("CLAWGS_MODEL_DEADLINE_MS", DEADLINE_MS) / 1000
        backend = settings.named_backend(config.backend) or ""
        if not backend and (config.model or self._has_url):
            backend = settings.backend_for(config.model)
        if self._choice != (backend, config.model):
            self._choice, self._error, self._pause = (backend, config.model), None, 0
        self._obstacle = settings.why_unusable(backend) if backend else None
        must_wait = self._is_paused() or (self._caller and now < self._caller.retry_at.get(backend, now))
        self.may_call = bool(backend) and not self._obstacle and not must_wait
        self.cadence_multiplier = (
            settings.positive_setting("CLAWGS_GROK_CADENCE_MULTIPLIER", 10) if backend == "grok" else 1
        )

    def ask(self, prompt: str) -> Future[str]:
        """Start a call and return at once."""
        from clawgs_store.emit.backends import Caller  # httpx and asyncio would delay `hello`.

        self._caller = self._caller or Caller()
        backend, model = self._choice
        models = [model] if model else settings.default_models(backend)
        self._calls.append(self._caller.start(backend, models, prompt, self._now))
        return self._calls[-1]

    def wait(self) -> None:
        """Wait until the calls of this sync have ended, or its time is up."""
        if self._calls:
            wait(self._calls, timeout=max(0, self._deadline - time.monotonic()))

    def end_sync(self, answers: int, errors: list[str]) -> str | None:
        """Return the error to report. After a sync whose calls all failed, pause for a time that doubles."""
        if answers:
            self._error, self._pause = None, 0
        elif errors:
            self._error = errors[0]
            if not self._is_paused():  # Late failures of one batch count once.
                self._failed_at, self._pause = self._now, min(max(FIRST_PAUSE, 2 * self._pause), LONGEST_PAUSE)
        return self._obstacle or next(iter(errors), self._error)

    def close(self) -> None:
        if self._caller:
            self._caller.close()

    def _is_paused(self) -> bool:
        return self._failed_at <= self._now < self._failed_at + self._pause
