"""`.pi/claw.jsonc`, by Clawa's rules: strings are trimmed, a blank one is absent, and unknown keys are ignored."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from clawgs_store.errors import ClawgsError
from clawgs_store.utils import jsonc

MAIN_ALIAS = "main-claw"
MAX_CONFIG_BYTES = 1 << 20  # about 4,000 workers


class Worker(msgspec.Struct, rename="camel"):
    id: str
    cwd: str = ""
    title: str = ""
    emoji: str | None = None
    enabled: bool = True
    autostart: bool = True
    model: str | None = None
    thinking: Literal["off", "minimal", "low", "medium", "high", "xhigh"] | None = None
    report_mode: Literal["auto", "explicit", "off"] | None = None
    fast_mode: bool | None = None
    discord_enabled: bool = False
    extensions: list[str] = []
    startup_prompt: str | None = None
    # Older names of `cwd` and `startupPrompt`.
    workspace: str = ""
    initial_prompt: str | None = None

    def __post_init__(self) -> None:
        self.cwd = self.cwd or self.workspace
        self.title = self.title or self.id
        self.startup_prompt = self.startup_prompt or self.initial_prompt
        if not self.cwd:
            raise ValueError(f"Worker {self.id!r} has no `cwd`")

    @property
    def is_main(self) -> bool:
        return self.id == MAIN_ALIAS


class Crew(msgspec.Struct, rename="camel"):
    workers: list[Worker]
    base_dir: str = "clawas"

    def __post_init__(self) -> None:
        seen = set()
        for worker in self.workers:
            # The id names the link to the worker's socket.
            if "/" in worker.id or worker.is_main:
                raise ValueError(f"A worker's id cannot be {worker.id!r}")
            if worker.id.lower() in seen:
                raise ValueError(f"Two workers have the id {worker.id!r}")
            seen.add(worker.id.lower())


class Names(msgspec.Struct, rename="camel"):
    main_claw_name: str = "Clawa"
    clawas_name: str = "Clawas"
    worker_session_prefix: str | None = None
    control_plane_dir: str = "clawas"
    control_socket_dir: str = "clawas-control"


class Config(msgspec.Struct):
    clawas: Crew
    clawa: Names = msgspec.field(default_factory=Names)


def read_config(path: Path) -> Config:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise ClawgsError(f"{path} is larger than {MAX_CONFIG_BYTES >> 20} MiB")
    try:
        return msgspec.convert(_trimmed(jsonc.loads(path.read_text("utf-8"))), Config)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise ClawgsError(f"{path} is not a valid config: {error}") from error


def _trimmed(value: Any) -> Any:
    if isinstance(value, str):
        if b"\0" in value.encode():
            raise ValueError("a string holds a NUL character")
        return value.strip() or None
    if isinstance(value, list):
        return [item for item in map(_trimmed, value) if item is not None]
    if isinstance(value, dict):
        return {key: item for key, item in zip(value, map(_trimmed, value.values()), strict=True) if item is not None}
    return value
