"""Runs model calls side by side on a thread of their own, so that they can outlast the sync that started them."""

import asyncio
import threading
from concurrent.futures import Future

from clawgs_store.emit.backends import Backend, BackendError, Grok, OpenRouter
from clawgs_store.emit.memory import Answer
from clawgs_store.export.masking import mask
from clawgs_store.utils.text import one_line, printable

LONGEST_ERROR = 600


class Caller:
    def __init__(self) -> None:
        self._backends: dict[str, Backend] = {"openrouter": OpenRouter(), "grok": Grok()}
        self._slots = {name: asyncio.Semaphore(backend.calls_at_once) for name, backend in self._backends.items()}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="model calls", daemon=True)
        self._thread.start()

    def start(self, backend: str, models: list[str], prompt: str) -> Future[Answer]:
        return asyncio.run_coroutine_threadsafe(self._ask(backend, models, prompt), self._loop)

    def close(self) -> None:
        """End the calls under way, with their programs and files."""
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _ask(self, name: str, models: list[str], prompt: str) -> Answer:
        backend = self._backends[name]
        async with self._slots[name]:
            for model in models:
                try:
                    return Answer(await backend.complete(model, prompt))
                except BackendError as error:
                    reason = str(error)
                except TimeoutError:
                    reason = f"no answer within {backend.time_limit:g} s"
                except Exception as error:  # Such as a bad URL or proxy. No trouble with a model may fail a sync.
                    reason = f"{type(error).__name__}: {error}"
        message = ": ".join(filter(None, (name, models[-1], reason)))
        return Answer(error=one_line(printable(mask(message)[0]), LONGEST_ERROR))

    async def _cancel_all(self) -> None:
        calls = asyncio.all_tasks() - {asyncio.current_task()}
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        for backend in self._backends.values():
            await backend.close()
