"""Errors that say that a subscription's limit was hit. Agents that relay a maker's message word it alike."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from clawgs_store.utils import times

FIVE_HOURS, DAY, WEEK = 300, 1440, 10080

_HIT = re.compile(
    r"(?:hit|reached) your [\w -]{0,30}limit|(?:usage|session|hour|weekly) limit (?:has been )?reached"
    r"|exhausted your daily quota",
    re.IGNORECASE,
)
_WINDOWS = {"weekly": WEEK, "daily": DAY, "5-hour": FIVE_HOURS, "session limit": FIVE_HOURS}
_EPOCH = re.compile(r"\|(\d{10})\b")
_CLOCK = re.compile(r"resets (?:at )?(?:([A-Z][a-z]{2} \d\d?)(?:,| at) )?(\d\d?)(:\d\d)?([ap]m) \(([\w/+-]+)\)")
_LONGEST_MESSAGE = 500


def is_hit(error: str) -> bool:
    return bool(_HIT.search(error, 0, _LONGEST_MESSAGE))


def window_of(error: str) -> int | None:
    """Return the minutes of the limit that the message names, if it names one."""
    return next((minutes for word, minutes in _WINDOWS.items() if word in error[:_LONGEST_MESSAGE].lower()), None)


def reset_of(error: str, timestamp: str | None) -> str | None:
    """Return when the limit is lifted, from `…|1760000400` or from `resets Oct 9, 4pm (Europe/Berlin)`."""
    if epoch := _EPOCH.search(error, 0, _LONGEST_MESSAGE):
        return times.normalized(int(epoch[1]))
    clock = _CLOCK.search(error, 0, _LONGEST_MESSAGE)
    if clock and timestamp:
        day, hour, minute, half, zone = clock.groups()
        with suppress(ValueError, KeyError, OSError, OverflowError):
            now = datetime.fromisoformat(timestamp).astimezone(ZoneInfo(zone))
            written = f"{now.year} {day or now.strftime('%b %d')} {hour}{minute or ':00'}{half}"
            reset = datetime.strptime(written, "%Y %b %d %I:%M%p").replace(tzinfo=now.tzinfo)
            if reset < now:
                reset = reset.replace(year=now.year + 1) if day else reset + timedelta(days=1)
            return times.stamp(reset)
    return None
