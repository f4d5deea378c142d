"""The watcher's side of `system.watchers.ask`: telling a command that it need not scan every file.

A request is a new file in a folder that is watched with the agents' own. The kernel keeps events in order, so by the
time that it arrives, so has the event of every write before it. The answer comes once those have been imported.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from watchdog import events
from watchdog.observers.api import BaseObserver

from clawgs_store.system import file_events, watchers
from clawgs_store.system.folders import state_folder
from clawgs_store.system.locks import locked

DELIVERY_SECONDS = 0.05


class Requests:
    def __init__(self, store: str, observer: BaseObserver) -> None:
        self._folder, self._observer = watchers.requests_folder(store), observer
        self._failures = file_events.WatchFailures()

    @contextmanager
    def watched(self, handler: events.FileSystemEventHandler) -> Iterator[None]:
        """Have the path of each request sent to the handler. Where that cannot be done, commands scan as ever."""
        with ExitStack() as self._stack:
            logger = logging.getLogger("watchdog")
            logger.addHandler(self._failures)
            self._stack.callback(logger.removeHandler, self._failures)
            self._is_watched = False
            if file_events.ARE_COMPLETE:
                with suppress(OSError):
                    os.makedirs(state_folder(), 0o700, exist_ok=True)
                    os.makedirs(self._folder, 0o700, exist_ok=True)
                    self._observer.schedule(handler, self._folder, event_filter=[events.FileCreatedEvent])
                    self._is_watched = True
            yield

    def invite(self) -> None:
        """Show commands that they will be answered."""
        if self._is_watched:
            self._stack.enter_context(locked(self._folder, shared=True))

    def is_request(self, path: str) -> bool:
        return os.path.dirname(path) == self._folder

    def have_all_events(self) -> bool:
        """Tell whether the handler has every change from before the requests that it has."""
        return not self._failures.has_any and file_events.wait_until_delivered(self._observer, DELIVERY_SECONDS)
