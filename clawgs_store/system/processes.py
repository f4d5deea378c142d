"""Looking at processes. Their environment is never read.

Hooks load this module, so psutil and `typing`, which would double a hook's time, are loaded only on need.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    import psutil

    Answer = TypeVar("Answer")

SHELLS = ("sh", "bash", "dash", "zsh", "fish")
# Linux counts a start time from a boot time that is known only to the second.
START_SLACK_SECONDS = 1


def _ask(pid: int, question: Callable[[psutil.Process], Answer]) -> Answer | None:
    """Return the answer, or None if the process is gone or the system will not say."""
    import psutil

    # On macOS, psutil lets OSError and SystemError through for a process that is starting, ending or protected.
    with suppress(psutil.Error, OSError, SystemError, ValueError, OverflowError):
        return question(psutil.Process(pid))
    return None


def all_pids() -> list[int]:
    import psutil

    return psutil.pids()


def own_command(pid: int) -> tuple[str, list[str]] | None:
    """Return the name and the arguments of a process, if it is this user's."""
    return _ask(pid, lambda process: (process.name(), process.cmdline()) if _is_own(process) else None)


def _is_own(process: psutil.Process) -> bool:
    return process.uids().real == os.getuid()


def parent(pid: int) -> int | None:
    return _ask(pid, lambda process: process.ppid())


def children(pid: int) -> list[int]:
    return _ask(pid, lambda process: [child.pid for child in process.children()]) or []


def working_folder(pid: int) -> str | None:
    return _ask(pid, lambda process: process.cwd())


def open_files(pid: int) -> list[str]:
    return _ask(pid, lambda process: [file.path for file in process.open_files()]) or []


def is_suspended(pid: int) -> bool:
    return _ask(pid, lambda process: process.status()) == "stopped"


def started_at(pid: int) -> float | None:
    """Return when the process started, or None if it is gone."""
    return _ask(pid, lambda process: None if pid <= 0 or process.status() == "zombie" else _start_time(process))


def _start_time(process: psutil.Process) -> float:
    if sys.platform == "darwin":
        # The kernel's figure is right. Since 7.1, psutil adds to it any drift of the boot time, as after a sleep.
        with suppress(AttributeError, TypeError):
            return float(process._proc.create_time(monotonic=True))  # type: ignore[attr-defined, unused-ignore]
    return process.create_time()


def was_running_at(pid: int, moment: float) -> bool:
    """Return whether the process that has this pid now already had it then."""
    started = started_at(pid)
    return started is not None and started <= moment + START_SLACK_SECONDS


def start_tick(pid: int) -> str | None:
    """Return the exact start time of a live process, in Linux's ticks. Other systems give None."""
    fields = _linux_stat(pid)
    return fields[20] if fields and fields[1] != "Z" else None


def pid_namespace() -> str | None:
    """Return the name of our pid namespace, or None on a system that has none."""
    with suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return None


def lineage(pid: int) -> dict[int, str]:
    """Return the names of a process and its ancestors, by pid, nearest first."""
    names: dict[int, str] = {}
    while pid > 1 and pid not in names and (found := _name_and_parent(pid)):
        names[pid], pid = found
    return names


def caller() -> int:
    """Return our nearest ancestor that is not a shell."""
    pid = os.getppid()
    while (found := _name_and_parent(pid)) and found[0] in SHELLS:
        pid = found[1]
    return pid


def _name_and_parent(pid: int) -> tuple[str, int] | None:
    if fields := _linux_stat(pid):
        return fields[0], int(fields[2])
    return _ask(pid, lambda process: (process.name(), process.ppid()))


def _linux_stat(pid: int) -> list[str]:
    """Return the fields of /proc/PID/stat from the name on, or none."""
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
        head, _, rest = os.fsdecode(file.read()).rpartition(")")
        return [head.partition("(")[2], *rest.split()] if head else []
    return []


def in_background(work: Callable[[], None]) -> None:
    """Do the work in a process that holds none of our pipes and outlives our terminal."""
    if os.fork():
        return
    try:
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        work()
    finally:
        os._exit(0)
