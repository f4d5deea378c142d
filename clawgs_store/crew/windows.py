"""Workers' tmux windows: opening, adopting, focusing and closing them. Nothing here runs unless asked."""

import json
import os
import re
import shlex
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clawgs_store.crew import control, panes
from clawgs_store.crew.config import Worker
from clawgs_store.crew.history import follow_and_restore
from clawgs_store.crew.house import House
from clawgs_store.crew.launch import find_pi, worker_command
from clawgs_store.crew.registry import Panel, Record, read_record, read_registry, update_record
from clawgs_store.errors import ClawgsError
from clawgs_store.system import tmux
from clawgs_store.utils.text import one_line, printable
from clawgs_store.utils.times import now

START_SECONDS = 30
STOP_SECONDS = 5
POLL_SECONDS = 0.05


def check_can_open(house: House) -> None:
    """Raise what would keep any worker of this house from opening."""
    tmux.run("has-session", socket=panes.tmux_socket())
    find_pi()
    read_registry(house)


def ensure_open(house: House, worker: Worker) -> bool:
    """Adopt the worker if its socket answers, else open its window. True if it had to be opened."""
    with house.locked():
        record = read_record(house, worker)
        if status := control.status(house, worker):
            _record_session(house, worker, status)
            return False
        if panes.live_panel(record):
            raise ClawgsError(
                f"{worker.id} has a window but its socket does not answer. "
                f"Look at the window, or close it with `clawgs crew stop {shlex.quote(worker.id)}`."
            )
        _open(house, worker, _session_file(house, worker, record))
        return True


def adopt(house: House, worker: Worker) -> None:
    """Record which session a running worker is in. A stopped one stays stopped."""
    with house.locked():
        _record_session(house, worker, control.status(house, worker))


def deliver(house: House, worker: Worker, request: dict[str, Any], note: Callable[[str], None]) -> None:
    """Send the worker mail, and open it first if need be."""
    follow_and_restore(house, note, [worker])
    ensure_open(house, worker)
    control.send(house, worker, request)


def jump(house: House, worker: Worker, note: Callable[[str], None]) -> None:
    """Focus the worker's window, and open it first if need be."""
    socket = panes.tmux_socket()
    follow_and_restore(house, note, [worker])
    ensure_open(house, worker)
    if not (panel := panes.live_panel(read_record(house, worker))):
        raise ClawgsError(f"{worker.id} is running, but not in a tmux window that the registry knows")
    if os.path.realpath(panel.socket) != os.path.realpath(socket):
        raise ClawgsError(f"{worker.id} is in another tmux server: tmux -S {shlex.quote(panel.socket)} attach")
    tmux.focus(panel.pane_id, socket)


def stop(house: House, worker: Worker) -> bool:
    """Close the worker's pane and keep its session. False if it was not running."""
    with house.locked():
        panel = panes.live_panel(read_record(house, worker))
        if not panel:
            if control.status(house, worker):
                raise ClawgsError(f"{worker.id} is running, but not in a tmux window that the registry knows")
            return False
        _record_session(house, worker, status_or_none(house, worker))
        panes.close(panel)
        update_record(house, worker.id, panel=None)
        # Otherwise the next command would adopt a Pi that is on its way out.
        if not _wait_for(lambda: not status_or_none(house, worker), STOP_SECONDS):
            raise ClawgsError(f"the window of {worker.id} is closed, but its socket still answers")
        return True


def status_or_none(house: House, worker: Worker) -> control.Status | None:
    """Ask for the status of a worker that may be starting, stopping or stuck, and so may give no proper answer."""
    try:
        return control.status(house, worker)
    except ClawgsError:
        return None


def _wait_for(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def _record_session(house: House, worker: Worker, status: control.Status | None) -> None:
    """Record the file that the worker is in, which changes with `/new` in its window."""
    record = read_record(house, worker)
    if status and status.session_file and status.session_file != (record and record.path):
        update_record(house, worker.id, path=status.session_file, cwd=str(house.home(worker)))


def _session_file(house: House, worker: Worker, record: Record | None) -> str:
    """Return the recorded session file, or a new one if that was made in another folder: Pi would go back there."""
    home = house.home(worker)
    if record and all(os.path.realpath(cwd) == str(home) for cwd in (record.cwd, _started_in(record.path)) if cwd):
        return record.path
    return str(house.sessions_dir(worker) / f"{re.sub('[:.]', '-', now())}_{uuid.uuid4()}.jsonl")


def _started_in(session_file: str) -> str | None:
    try:
        with open(session_file, "rb") as file:
            return os.path.realpath(str(json.loads(file.readline())["cwd"]))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _open(house: House, worker: Worker, session_file: str) -> None:
    socket = panes.tmux_socket()
    command = worker_command(house, worker, session_file)
    if not command.cwd.is_dir():
        raise ClawgsError(f"the home of {worker.id} is missing: {command.cwd}")
    control.make_socket_dir(house)
    with tempfile.TemporaryDirectory(dir=house.socket_root) as scratch:
        script, errors = Path(scratch, "start.sh"), Path(scratch, "errors")
        script.write_bytes(os.fsencode(panes.start_script(command, errors)))
        errors.touch()
        panel = panes.new_window(socket, worker.title, script, session_file)
        try:
            settings = {"cwd": str(command.cwd), "model": worker.model, "thinking": worker.thinking}
            update_record(house, worker.id, path=session_file, panel=panel, **settings)
            _await_start(house, worker, panel, errors)
            if worker.startup_prompt:
                control.send(house, worker, control.mail(house, worker.startup_prompt, intent="for_context"))
        except BaseException:
            panes.close(panel)
            update_record(house, worker.id, path=session_file, panel=None)
            raise


def _await_start(house: House, worker: Worker, panel: Panel, errors: Path) -> None:
    def started() -> bool:
        if not panes.is_alive(panel):
            reason = one_line(printable(errors.read_text("utf-8", errors="replace")), 300)
            raise ClawgsError(f"Pi exited as {worker.id} started" + (f": {reason}" if reason else ""))
        return bool(status_or_none(house, worker))

    if not _wait_for(started, START_SECONDS):
        raise ClawgsError(
            f"{worker.id} did not answer within {START_SECONDS} seconds, so its window was closed. "
            f"Run `pi` in {house.home(worker)} to see whether it asks a question."
        )
