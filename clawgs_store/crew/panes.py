"""The tmux pane that a worker runs in. Every title, path and variable reaches tmux and the shell as plain text."""

import os
import re
import shlex
from pathlib import Path

from clawgs_store.crew.launch import Command
from clawgs_store.crew.registry import Panel, Record
from clawgs_store.errors import ClawgsError
from clawgs_store.system import tmux
from clawgs_store.utils.text import one_line, printable

# The new pane has its own values of these.
SET_BY_TMUX = {"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", "PWD", "OLDPWD"}
READ_ONLY_IN_SH = {"SHELLOPTS", "BASHOPTS", "UID", "EUID", "PPID"}


def tmux_socket() -> str:
    """Return the socket of the server that this command runs in."""
    if not (socket := os.environ.get("TMUX", "").partition(",")[0]):
        raise ClawgsError("not inside tmux. Workers live in tmux windows: start tmux and run this again.")
    return socket


def live_panel(record: Record | None) -> Panel | None:
    return record.panel if record and record.panel and is_alive(record.panel) else None


def is_alive(panel: Panel) -> bool:
    """Say whether the pane still runs the process that was started in it. A new server reuses pane ids."""
    if panel.host != "tmux" or not panel.socket:
        return False
    try:
        panes = tmux.run("list-panes", "-a", "-F", "#{pid} #{pane_id} #{pane_pid} #{pane_dead}", socket=panel.socket)
    except tmux.NoServer:
        return False
    return f"{panel.server_pid} {panel.pane_id} {panel.pane_pid} 0" in panes.splitlines()


def close(panel: Panel) -> None:
    if is_alive(panel):
        tmux.run("kill-pane", "-t", panel.pane_id, socket=panel.socket)


def start_script(command: Command, errors: Path) -> str:
    """Write a shell script that runs the command in our environment. On a command line, keys would show in `ps`."""
    names = (name for name in command.env if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII))
    return "\n".join(
        [
            f"exec 2>{shlex.quote(str(errors))}",
            *(f"export {name}={shlex.quote(command.env[name])}" for name in set(names) - SET_BY_TMUX - READ_ONLY_IN_SH),
            f"cd {shlex.quote(str(command.cwd))} && exec {shlex.join(command.args)}\n",
        ]
    )


def new_window(socket: str, title: str, script: Path, session_file: str) -> Panel:
    # tmux expands formats in a name, `#(command)` included, and ends a command at an argument's closing `;`.
    name = re.sub(";$", r"\;", one_line(printable(title), 200).replace("#", "##"))
    options = ("-d", "-n", name, "-P", "-F", "#{pane_id} #{pane_pid} #{pid}")
    pane_id, pane_pid, server_pid = tmux.run("new-window", *options, "/bin/sh", str(script), socket=socket).split()
    return Panel("tmux", pane_id, session_file, pane_pid, socket, server_pid)
