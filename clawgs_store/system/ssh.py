"""Running clawgs on another machine, through the user's own `ssh`."""

import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from clawgs_store.errors import ClawgsError

# A shell that is not interactive often lacks the folders of pipx, uv and Homebrew.
_WITH_USUAL_PATH = 'PATH="$PATH:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin"; exec "$0" "$@"'
_ADDRESS = re.compile(r"((?:[^/:@]+@)?)(?:\[([^/\]]+)\]|([^/:]+)):(.*)", re.DOTALL)
PARTING_SECONDS = 2


class Address(NamedTuple):
    host: str
    path: str  # Empty if none was given.


def parse_address(typed: str) -> Address | None:
    """Read `[USER@]HOST:[PATH]`, as scp does. Return None for a local path."""
    found = _ADDRESS.fullmatch(typed)
    return Address(found[1] + (found[2] or found[3]), found[4]) if found else None


@contextmanager
def running(host: str, command: Sequence[str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a command there, with pipes to and from it. What it and ssh have to say goes to our stderr."""
    # `--` keeps a host from being an option. The rest is read by the account's shell there.
    words = ["ssh", "-T", "--", host, shlex.join(["sh", "-c", _WITH_USUAL_PATH, *command])]
    try:
        process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except FileNotFoundError as error:
        raise ClawgsError("ssh is not installed.") from error
    try:
        yield process
    finally:
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(BrokenPipeError):
                pipe.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(PARTING_SECONDS)
        process.terminate()
        process.wait()
