"""Telling when file events can be relied on to name every change."""

import logging
import sys
import time
from typing import Any

from watchdog.observers.api import BaseObserver

from clawgs_store.system.folders import filesystem_type

# macOS sends no events for a file that its writer keeps open.
ARE_COMPLETE = sys.platform == "linux"
# Others, such as a share or a virtual machine's mount, can be written by someone whom this kernel does not see.
LOCAL_TYPES = ("ext", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay")


def reports_changes(folder: str) -> bool:
    return filesystem_type(folder).startswith(LOCAL_TYPES)


def wait_until_delivered(observer: BaseObserver, seconds: float) -> bool:
    """Wait until each event that has been read from the kernel has reached its handler. Return False if one has not."""
    deadline = time.monotonic() + seconds
    while not all(map(_is_idle, list(observer.emitters))) or observer.event_queue.unfinished_tasks:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.0002)
    return True


def _is_idle(emitter: Any) -> bool:
    """Tell whether a watch's thread waits for more. watchdog has no way to ask, so if its insides change, it is not."""
    try:
        return not emitter.is_alive() or bool(emitter._inotify._move_event_grouper._queue._not_empty._waiters)
    except AttributeError:
        return False


class WatchFailures(logging.Handler):
    """Notices that a new folder could not be watched, which watchdog only logs."""

    has_any = False

    def emit(self, record: logging.LogRecord) -> None:
        self.has_any |= str(record.msg).startswith("Unable")
