"""The loop behind `crew list --watch`, `crew pulses --watch` and the main session's monitor."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clawgs_store.crew.house import House
from clawgs_store.errors import ClawgsError

SECONDS_BETWEEN_ROUNDS = 1


class Watch:
    """Repeats work on a house until told to stop. A problem is reported once for as long as it lasts."""

    def __init__(self, house: House, report: Callable[[str], None]) -> None:
        self.house, self._report = house, report
        self._problems: set[str] = set()
        self._earlier_problems: set[str] = set()

    def rounds(self, is_stopped: Callable[[float], object] = time.sleep) -> Iterator[House]:
        """Yield the house with its config read anew. `is_stopped` waits between rounds, and ends them if true."""
        while True:
            yield self.house
            if is_stopped(SECONDS_BETWEEN_ROUNDS):
                return
            self._earlier_problems, self._problems = self._problems, set()
            with self.carrying_on():  # While the config is being edited, the last good one holds.
                self.house = House(self.house.root)

    def warn(self, problem: str) -> None:
        if problem not in self._problems | self._earlier_problems:
            self._report(problem)
        self._problems.add(problem)

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        """Report a failure of this step, and go on to the next."""
        try:
            yield
        except BrokenPipeError:
            raise  # Nobody is left to report to.
        except (ClawgsError, OSError, sqlite3.Error) as error:
            self.warn(str(error))
