"""Calls models, through an OpenAI-style HTTP API or the Grok command."""

import asyncio
import os
import signal
import tempfile
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx
import msgspec

from clawgs_store.emit.protocol import SECOND
from clawgs_store.emit.settings import grok_binary, positive_setting, setting
from clawgs_store.export.masking import mask
from clawgs_store.utils.text import one_line, printable

OPENROUTER_URL = httpx.URL("https://openrouter.ai/api/v1")
QUOTED_LENGTH = 500  # of a failure's body or output
LONGEST_ERROR = 600
LONGEST_RETRY_AFTER = 86_400  # in seconds


class BackendError(Exception):
    """A call failed. `retry_after` is how many seconds the server asked us to stay away."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Caller:
    """Runs calls side by side on a thread of its own, so that they can outlast the sync that started them."""

    def __init__(self) -> None:
        # When each back end that sent `Retry-After` may be called again, on the client's clock.
        self.retry_at: dict[str, int] = {}
        self._http = OpenRouter()
        self._backends: dict[str, OpenRouter | Grok] = {"openrouter": self._http, "grok": Grok()}
        self._slots = {name: asyncio.Semaphore(backend.calls_at_once) for name, backend in self._backends.items()}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="model calls", daemon=True)
        self._thread.start()

    def start(self, backend: str, models: list[str], prompt: str, now: int) -> Future[str]:
        """Ask each model in turn until one answers. If none does, the call fails with a `BackendError`."""
        clock_offset = now - time.monotonic_ns()
        return asyncio.run_coroutine_threadsafe(self._ask(backend, models, prompt, clock_offset), self._loop)

    def close(self) -> None:
        """End the calls under way, with their programs and files."""
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _ask(self, name: str, models: list[str], prompt: str, clock_offset: int) -> str:
        backend, failure = self._backends[name], ("", "the server asked us to wait")
        async with self._slots[name]:
            for model in models:
                if name in self.retry_at and time.monotonic_ns() + clock_offset < self.retry_at[name]:
                    break
                try:
                    if text := await backend.complete(model, prompt):
                        return text
                    failure = model, "the answer was blank"
                except BackendError as error:
                    failure = model, str(error)
                    if error.retry_after > 0:
                        retry_at = time.monotonic_ns() + clock_offset + int(error.retry_after * SECOND)
                        self.retry_at[name] = max(retry_at, self.retry_at.get(name, retry_at))
                except TimeoutError:
                    failure = model, f"no answer within {backend.time_limit:g} s"
                except Exception as error:  # Such as a bad URL or proxy. No trouble with a model may fail a sync.
                    failure = model, f"{type(error).__name__}: {error}"
        message = ": ".join(filter(None, (name, *failure)))
        raise BackendError(one_line(printable(mask(message)), LONGEST_ERROR))

    async def _cancel_all(self) -> None:
        calls = asyncio.all_tasks() - {asyncio.current_task()}
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        await self._http.close()


class _Part(msgspec.Struct):
    text: str | None = None


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None


class _Choice(msgspec.Struct):
    message: _Message
    error: object = None  # A provider that fails part-way is reported here, with status 200.


class _Completion(msgspec.Struct):
    choices: list[_Choice]

    def text(self) -> str:
        if self.choices and (error := self.choices[0].error):
            raise BackendError(f"the answer broke off: {msgspec.json.encode(error).decode()[:QUOTED_LENGTH]}")
        content = self.choices[0].message.content if self.choices else None
        parts = [part.text for part in content] if isinstance(content, list) else [content]
        return " ".join(part.strip() for part in parts if part and part.strip())


class OpenRouter:
    """OpenRouter, or any API like it at CLAWGS_MODEL_BASE_URL."""

    calls_at_once = 64
    time_limit = 15.0  # in seconds

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        url = httpx.URL(setting("CLAWGS_MODEL_BASE_URL") or OPENROUTER_URL)
        is_openrouter = (url.scheme, url.netloc) == (OPENROUTER_URL.scheme, OPENROUTER_URL.netloc)
        variable = "OPENROUTER_API_KEY" if is_openrouter else "CLAWGS_MODEL_API_KEY"
        key = setting(variable)
        if not (key.isascii() and key.isprintable()):  # The HTTP library's own complaint would quote the key.
            raise BackendError(f"{variable} holds characters that no key has")
        return httpx.AsyncClient(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=None,  # httpx would time each read, which a dripping reply outlasts.
            trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),  # A proxy would take even these.
        )

    async def complete(self, model: str, prompt: str) -> str:
        body = {"model": model, "max_tokens": 80, "messages": [{"role": "user", "content": prompt}]}
        # A reasoning model can spend all 80 tokens before it answers.
        return await self._post(body) or await self._post(body | {"reasoning": {"effort": "none", "exclude": True}})

    async def _post(self, body: dict[str, Any]) -> str:
        async with asyncio.timeout(self.time_limit):
            response = await self._client.post("chat/completions", json=body)
        if not response.is_success:
            retry_after = min(_seconds_until(response.headers.get("retry-after", "")), LONGEST_RETRY_AFTER)
            raise BackendError(f"HTTP {response.status_code}: {response.text[:QUOTED_LENGTH]}", retry_after)
        try:
            return msgspec.json.decode(response.content, type=_Completion).text()
        except msgspec.DecodeError as error:
            raise BackendError(f"not a chat completion: {response.text[:QUOTED_LENGTH]}") from error

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()


def _seconds_until(retry_after: str) -> float:
    """Read a `Retry-After` header, which is a number of seconds or a date. Anything else is no wait."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        return mktime_tz(date) - time.time() if date else float(retry_after)
    return 0


class Grok:
    """The `grok` command, run once for each call."""

    calls_at_once = 8
    time_limit = 60.0

    async def complete(self, model: str, prompt: str) -> str:
        with tempfile.TemporaryDirectory(prefix="clawgs-grok-") as folder:
            prompt_file, stdout, stderr = files = [Path(folder, name) for name in ("prompt", "stdout", "stderr")]
            for file in files:
                file.touch(mode=0o600)
            prompt_file.write_text(prompt, "utf-8")
            command = [
                *(grok_binary(), "--prompt-file", str(prompt_file), "--output-format", "plain", "--no-alt-screen"),
                *("--max-turns", str(positive_setting("CLAWGS_GROK_MAX_TURNS", 20))),
                *("--cwd", setting("CLAWGS_GROK_WORKDIR") or tempfile.gettempdir()),
                *(("-m", model) if model else ()),
            ]
            status = await self._run(command, stdout, stderr)
            text, complaint = (file.read_text("utf-8", "replace").strip() for file in (stdout, stderr))
        if status:
            raise BackendError(f"exit status {status}: {(complaint or text)[:QUOTED_LENGTH]}")
        return text

    async def _run(self, command: list[str], stdout: Path, stderr: Path) -> int:
        # Grok is an agent, and can show its environment to its own model.
        env = {name: os.environ[name] for name in os.environ.keys() - {"OPENROUTER_API_KEY", "CLAWGS_MODEL_API_KEY"}}
        # Files, because a helper that Grok leaves behind would hold a pipe open.
        with stdout.open("wb") as out, stderr.open("wb") as err:
            grok = await asyncio.create_subprocess_exec(
                *command, stdin=asyncio.subprocess.DEVNULL, stdout=out, stderr=err, env=env, process_group=0
            )
        try:
            return await asyncio.wait_for(grok.wait(), self.time_limit)
        finally:
            if grok.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(grok.pid, signal.SIGKILL)
                await grok.wait()
