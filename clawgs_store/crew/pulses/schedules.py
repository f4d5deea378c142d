"""When a Pulse is due. Times are milliseconds since 1970, as in Clawa's state file, and clock times are local.

A clock time that daylight saving skips comes an hour later on that day. One that it repeats counts the first time only.
"""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

MINUTE = 60_000
DAY = 24 * 60 * MINUTE
UNITS = {"m": MINUTE, "h": 60 * MINUTE, "d": DAY}
WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_CLOCK = r"([01]?\d|2[0-3]):([0-5]\d)"


class Schedule:
    """The `manual` schedule, which is never due, and the base of the others."""

    def next_after(self, moment: int) -> int | None:
        """Return the first time after this one at which the Pulse is due."""
        return None

    def due_key(self, now: int) -> str | None:
        """Return Clawa's name for the latest time that was due. It fires a Pulse when that differs from the last."""
        return None


@dataclass(frozen=True)
class Interval(Schedule):
    length: int

    def next_after(self, moment: int) -> int:
        return moment + self.length

    def due_key(self, now: int) -> str:
        return f"interval:{now // self.length}"


@dataclass(frozen=True)
class Once(Schedule):
    at: int

    def next_after(self, moment: int) -> int | None:
        return self.at if self.at > moment else None

    def due_key(self, now: int) -> str | None:
        return f"at:{self.at}" if self.at <= now else None


@dataclass(frozen=True)
class Calendar(Schedule):
    """A clock time on each day, or on one day of the week. Sunday is 0."""

    clock: time
    weekday: int | None = None

    def next_after(self, moment: int) -> int:
        return min(due for due in self._times_around(moment) if due > moment)

    def due_key(self, now: int) -> str:
        latest = max(due for due in self._times_around(now) if due <= now)
        day, clock = datetime.fromtimestamp(latest / 1000, UTC).date(), f"{self.clock.hour}:{self.clock.minute}"
        return f"daily:{day}:{clock}" if self.weekday is None else f"weekly:{day}:{self.weekday}:{clock}"

    def _times_around(self, moment: int) -> list[int]:
        days = (date.fromtimestamp(moment / 1000) + timedelta(days=offset) for offset in range(-8, 9))
        chosen = (day for day in days if self.weekday in (None, day.isoweekday() % 7))
        return [milliseconds(datetime.combine(day, self.clock)) for day in chosen]


class QuietHours(NamedTuple):
    """From `start` up to but not including `end`, which may be on the next day."""

    start: time
    end: time

    def first_time_outside(self, moment: int) -> int:
        """Return this time, or the end of the quiet hours that it is in."""
        # Stepping through real minutes stays right when the clock is changed on the way.
        while self._includes(datetime.fromtimestamp(moment / 1000).time()):
            moment += MINUTE - moment % MINUTE
        return moment

    def _includes(self, clock: time) -> bool:
        return self.start <= clock < self.end if self.start < self.end else not self.end <= clock < self.start


def milliseconds(moment: datetime) -> int:
    """Convert a time, which is local if it has no zone."""
    return round(moment.timestamp() * 1000)


def parse_schedule(text: str) -> Schedule:
    """Read the `schedule` of a Pulse, or raise ValueError."""
    words = " ".join(text.lower().split())
    if words == "manual":
        return Schedule()
    if every := re.fullmatch(r"every 0*([1-9]\d{0,4}) ?(m|mins?|minutes?|h|hr|hours?|d|days?)", words):
        return Interval(int(every[1]) * UNITS[every[2][0]])
    if daily := re.fullmatch(f"daily {_CLOCK}", words):
        return Calendar(time(int(daily[1]), int(daily[2])))
    if weekly := re.fullmatch(rf"weekly (\w+) {_CLOCK}", words):
        for number, name in enumerate(WEEKDAYS):
            if weekly[1] in (name, name[:3]):
                return Calendar(time(int(weekly[2]), int(weekly[3])), number)
    if once := re.fullmatch(r"at (2\d{3}-\d\d-\d\d)(.*)", words):
        # Clawa reads a date with no time as midnight in UTC.
        return Once(milliseconds(datetime.fromisoformat(once[1] + (once[2].upper() or "T00:00Z"))))
    raise ValueError(
        f"the schedule {text!r} is none of: manual, every 30m, daily 09:00, weekly mon 10:00, at 2030-06-20T15:00Z"
    )


def parse_quiet_hours(text: str) -> QuietHours:
    """Read the `quietHours` of a Pulse, or raise ValueError."""
    if clocks := re.fullmatch(f"{_CLOCK} *- *{_CLOCK}", text):
        hours = QuietHours(time(int(clocks[1]), int(clocks[2])), time(int(clocks[3]), int(clocks[4])))
        if hours.start != hours.end:
            return hours
    raise ValueError(f"quietHours must be two different times, such as 23:00-08:00, not {text!r}")
