"""Running a command, and turning each way it can fail into a short message and an exit code."""

import atexit
import gc
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from clawgs_store.db.failures import DAMAGED, is_damage
from clawgs_store.errors import BadValue, ClawgsError
from clawgs_store.utils.text import printable

INTERRUPTED = 130
# What to do if the command succeeds, such as giving advice. A failure prints its one line alone.
after_success: list[Callable[[], None]] = []


def run(command: Callable[[], int | None]) -> None:
    # Python gives None for a stream that the caller closed, as with `2>&-`.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        setattr(sys, name, getattr(sys, name) or open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    status = None
    try:
        with closed_pipe_allowed():
            status = command()
            for action in [] if status else after_success:
                action()
    except OSError as error:
        status = fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except BadValue as error:
        status = fail(str(error), 2)
    except ClawgsError as error:
        status = fail(str(error), 1)
    except sqlite3.Error as error:
        status = fail(f"the store {DAMAGED}" if is_damage(error) else str(error), 1)
    except KeyboardInterrupt:
        print(file=sys.stderr)
        status = INTERRUPTED
    # Write out what a failed command had printed. A second error would add nothing.
    with suppress(OSError):
        sys.stdout.flush()
    if len(sys._current_frames()) > 1:
        gc.freeze()  # Or Python would look through every object for cycles as it exits.
        sys.exit(status)
    # All is written and no thread is left. Python would now free each object, which adds a tenth to a quick command.
    atexit._run_exitfuncs()
    os._exit(status or 0)


@contextmanager
def closed_pipe_allowed() -> Iterator[None]:
    """End quietly when a reader, such as `head`, closes the pipe early."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def until_stopped() -> Iterator[None]:
    """End quietly on Ctrl-C or SIGTERM. A write that is cut short is rolled back, so nothing must finish first."""
    import signal

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def fail(message: str, status: int) -> int:
    with suppress(OSError):  # If stderr is full too, the status is all that can be said.
        print(f"error: {printable(message)}", file=sys.stderr)
    return status
