"""Talking to tmux."""

import os
import shutil
import subprocess
from typing import NamedTuple

from clawgs_store.errors import ClawgsError

TIME_LIMIT_SECONDS = 5
# launchd gives a service a PATH without the folders of Homebrew and MacPorts.
PACKAGE_FOLDERS = "/opt/homebrew/bin:/usr/local/bin:/opt/local/bin:/home/linuxbrew/.linuxbrew/bin"
NO_SERVER_MESSAGES = (
    "no server running",
    "error connecting to",
    "failed to connect to server",
    "no sessions",
    "no current target",
    "server exited",
    "lost server",
)
PANE_FORMATS = (
    "pane_id",
    "pane_pid",
    "session_name",
    "window_index",
    "pane_index",
    "pane_current_path",
    "pane_current_command",
    "pane_dead",
    "pane_title",
)


class TmuxError(ClawgsError):
    """tmux is missing, hung, or refused a command."""


class NoServer(TmuxError):
    """No tmux server is running."""


class Pane(NamedTuple):
    id: str  # such as %3; it survives moves and renames
    pid: int
    session: str
    window: int
    number: int  # within its window
    path: str
    command: str
    dead: bool
    title: str = ""


def program() -> str:
    """Return the tmux to run: $CLAWGS_TMUX_BIN, else the one on the PATH, else the one that a package manager has."""
    named = os.environ.get("CLAWGS_TMUX_BIN")
    return named or shutil.which("tmux") or shutil.which("tmux", path=PACKAGE_FOLDERS) or "tmux"


def run(*args: str, socket: str | None = None) -> str:
    """Return the output of a tmux command, on the server at `socket` or else the one that tmux picks."""
    binary = program()
    # Without -u, tmux in the C locale prints `_` for all that is not ASCII.
    command = [binary, "-u", *(("-S", socket) if socket else ()), *args]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
        )
    except OSError as error:
        raise TmuxError(f"cannot run {binary}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise TmuxError(f"tmux did not answer within {TIME_LIMIT_SECONDS} seconds") from error
    if done.returncode == 0:
        return done.stdout
    reason = " ".join(done.stderr.split()) or f"exit status {done.returncode}"
    no_server = any(message in reason.lower() for message in NO_SERVER_MESSAGES)
    raise (NoServer if no_server else TmuxError)(f"tmux: {reason}")


def list_panes() -> list[Pane]:
    """Return every pane once, dead ones included. With no server there are none."""
    # Names and paths may hold any character, and some tmux releases escape control characters.
    separator = f"<{os.urandom(6).hex()}>"
    layout = "".join(f"#{{{name}}}{separator}" for name in PANE_FORMATS)
    try:
        listing = run("list-panes", "-a", "-F", layout)
    except NoServer:
        return []
    panes: dict[str, Pane] = {}
    for record in listing.split(f"{separator}\n"):
        if len(fields := record.split(separator)) == len(PANE_FORMATS):
            id, pid, session, window, number, path, command, dead, title = fields
            pane = Pane(id, int(pid or 0), session, int(window), int(number), path, command, dead == "1", title)
            panes.setdefault(id, pane)  # a window that is linked into several sessions is listed for each
    return list(panes.values())


def focus(pane_id: str, socket: str | None = None) -> bool:
    """Make the pane the current one. False if no terminal is attached to show it."""
    run("select-window", "-t", pane_id, ";", "select-pane", "-t", pane_id, socket=socket)
    if not run("list-clients", socket=socket).strip():
        return False
    run("switch-client", "-t", pane_id, socket=socket)
    return True


def shown_pane() -> str | None:
    """Return the pane in front of the terminal that was last used, if one is attached."""
    clients = [line.split() for line in run("list-clients", "-F", "#{client_activity} #{pane_id}").splitlines()]
    return max(clients)[-1] if clients else None
