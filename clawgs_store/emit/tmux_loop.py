"""The loop of `tmux-emit`: it scans the panes, writes a result, and waits."""

import itertools
import os
import socket
import time
from collections.abc import Callable

import msgspec

from clawgs_store.emit import wakeups
from clawgs_store.emit.daemon import Daemon
from clawgs_store.emit.panes import Scanner
from clawgs_store.emit.protocol import HELLO, Config, Instant, Request, default_config, encode
from clawgs_store.emit.snapshot_cache import warn_once
from clawgs_store.errors import ClawgsError
from clawgs_store.system.tmux import TmuxError

MAX_LOG_BYTES = 8 * 2**20


def config_from(config_json: str | None, model: str) -> Config:
    """Read `--config-json` and `--model`. Unlike in a request, each key is optional and unknown ones are ignored."""
    defaults = msgspec.structs.asdict(default_config())
    try:
        given = {} if config_json is None else msgspec.json.decode(os.fsencode(config_json), type=dict)
        if model.strip():
            given["model"] = model
        config = msgspec.convert({key: given.get(key, value) for key, value in defaults.items()}, Config)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ClawgsError(f"--config-json: {error}") from error
    if rule := config.broken_rule():
        raise ClawgsError(rule)
    return config


def append_to_log(path: str, message: object) -> None:
    """Append a message to a private log, which replaces `<path>.1` when it is full."""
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
    """Write `hello`, and then a result for each scan. Without a `listener` there is one scan."""
    write(HELLO)
    for number in itertools.count(1):
        now = Instant(time.time_ns())
        try:
            sessions, pane_agents = scanner.scan(now)
        except TmuxError as error:
            if number == 1:  # A tmux that has answered before will again.
                raise
            warn_once(str(error))
        else:
            write(daemon.sync(Request("sync", f"tmux-{number}", now, config, sessions), pane_agents))
        if listener is None:
            return
        wakeups.wait(listener, interval_seconds)
