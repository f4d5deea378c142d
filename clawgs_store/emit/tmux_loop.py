"""`tmux-emit`: scan the panes, write a result, wait."""

import itertools
import os
import socket
import time
from collections.abc import Callable

import msgspec

from clawgs_store.emit import wakeups
from clawgs_store.emit.complaints import warn_once
from clawgs_store.emit.daemon import Daemon
from clawgs_store.emit.instants import Instant
from clawgs_store.emit.tmux_scan import Scanner
from clawgs_store.emit.wire import HELLO, Config, Request, encode, usual_config
from clawgs_store.errors import ClawgsError
from clawgs_store.system.tmux import TmuxError

MAX_LOG_BYTES = 8 * 2**20


def config_from(config_json: str | None, model: str) -> Config:
    """Each key is optional and unknown ones are ignored, unlike in a request."""
    usual = msgspec.structs.asdict(usual_config())
    try:
        given = {} if config_json is None else msgspec.json.decode(os.fsencode(config_json), type=dict)
        if model.strip():
            given["model"] = model
        config = msgspec.convert({key: given.get(key, value) for key, value in usual.items()}, Config)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ClawgsError(f"--config-json: {error}") from error
    if rule := config.broken_rule():
        raise ClawgsError(rule)
    return config


def append_to_log(path: str, message: object) -> None:
    """The log holds what agents said, so it is private. When it is full it replaces `<path>.1`."""
    if os.path.isfile(path) and os.path.getsize(path) >= MAX_LOG_BYTES:
        os.replace(path, f"{path}.1")
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        log.write(encode(message) + b"\n")


def serve(
    daemon: Daemon,
    scanner: Scanner,
    config: Config,
    write: Callable[[object], None],
    listener: socket.socket | None,
    interval_seconds: float,
) -> None:
    """Without a `listener`, scan once."""
    write(HELLO)
    for number in itertools.count(1):
        now = Instant(time.time_ns())
        try:
            sessions, placed = scanner.scan(now)
        except TmuxError as error:
            if number == 1:  # A tmux that has answered before will again.
                raise
            warn_once(str(error))
        else:
            write(daemon.sync(Request("sync", f"tmux-{number}", now, config, sessions), placed))
        if listener is None:
            return
        wakeups.wait(listener, interval_seconds)
