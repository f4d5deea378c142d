"""Timestamps. The store keeps one spelling, `2026-03-01T09:30:00.000Z`, so that text order is time order."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

from clawgs_store.errors import BadValue

SPAN_UNITS = {
    "m": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": timedelta(days=1),
    "w": timedelta(weeks=1),
    "mo": timedelta(days=30),
    "y": timedelta(days=365),
}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS_AGO = {"today": 0, "yesterday": 1}
# As seconds this is the year 5138, so a larger number is in milliseconds.
LARGEST_EPOCH_SECONDS = 1e11


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return stamp(datetime.now(UTC))


def normalized(value: str | float | None) -> str | None:
    """Put a record's time in the store's spelling, or give None if it is no time. One without a zone is UTC."""
    if value is None:
        return None
    try:
        # The length and the separators of the store's own spelling, which nearly every record has.
        if isinstance(value, str) and len(value) == 24 and value[4:20:3] == "--T::." and value[23] == "Z":
            datetime.fromisoformat(value)
            return value
        if isinstance(value, str) and len(value) > len("YYYYMMDD") and value.isdecimal():
            value = int(value)
        if not isinstance(value, str):
            return stamp(datetime.fromtimestamp(value / 1000 if value > LARGEST_EPOCH_SECONDS else value, UTC))
        moment = datetime.fromisoformat(value.strip().upper())
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError, OSError):
        return None


def shifted(timestamp: str, by: timedelta) -> str:
    return stamp(datetime.fromisoformat(timestamp) + by)


def milliseconds_between(start: str | None, end: str | None) -> int | None:
    if not start or not end:
        return None
    return max(0, round((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() * 1000))


def parse_when(text: str, *, end: bool = False, zone: tzinfo | None = None) -> str:
    """Read what a person typed for `--since` or `--until`, in `zone` or else locally.

    With `end`, a day, a week or a month includes all of itself: the result is the start of the next one.
    """
    typed, words = text.strip(), " ".join(text.lower().split())
    try:
        if span := re.fullmatch(r"(\d+) ?(mo|[mhdwy])(?:(?:nth|inute|in|our|ay|eek|ear)s?)?(?: ago)?", words):
            return stamp(datetime.now(UTC) - SPAN_UNITS[span[2]] * int(span[1]))
        if re.fullmatch(r"\d{4}-\d\d", typed):
            first = datetime.fromisoformat(f"{typed}-01")
            return stamp((first + timedelta(days=31 if end else 0)).replace(day=1, tzinfo=zone))
        if days := named_days(words, datetime.now(zone).date()):
            typed = days[end].isoformat()
        moment = datetime.fromisoformat(typed)
        if end and len(typed) <= len(date.min.isoformat()):
            moment += timedelta(days=1)
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=zone))
    except (ValueError, OverflowError):
        raise BadValue(
            f"{text!r} is not a date or a span. Try 2026-03, 2026-03-01, 2026-03-01T09:30, yesterday, monday, "
            "'last week', 12h, 7d or 6mo."
        ) from None


def named_days(words: str, today: date) -> tuple[date, date] | None:
    """Find the first and the last day of a period such as `monday` or `last week`. Weeks begin on Monday."""
    is_last, name = words.startswith("last "), words.removeprefix("last ").removeprefix("this ")
    weekday = next((index for index, day in enumerate(WEEKDAYS) if name in (day, day[:3])), None)
    if words in DAYS_AGO:
        first = last = today - timedelta(DAYS_AGO[words])
    elif weekday is not None:
        first = last = today - timedelta((today.weekday() - weekday) % 7 or 7 * is_last)
    elif name == "week":
        first = today - timedelta(today.weekday() + 7 * is_last)
        last = first + timedelta(6)
    elif name == "month":
        first, last = month_of(today.replace(day=1) - timedelta(is_last))
    else:
        return None
    return first, last


def month_of(day: date) -> tuple[date, date]:
    """Find the first and the last day of a day's month."""
    first = day.replace(day=1)
    return first, (first + timedelta(31)).replace(day=1) - timedelta(1)


def epoch_ms(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1000)


def zone_named(name: str | None) -> tzinfo | None:
    """Find the zone for `--timezone`. None is the local one."""
    if not name:
        return None
    from zoneinfo import ZoneInfo  # It loads `sysconfig`, which would slow every command.

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadValue(f"{name!r} is not a time zone. Try a name such as Europe/Paris or UTC.") from None


def local(timestamp: str, zone: tzinfo | None = None) -> datetime:
    """Put a stored time in the person's zone."""
    moment = datetime.fromisoformat(timestamp)
    try:
        return moment.astimezone(zone)
    except (OverflowError, ValueError):
        # The first and the last day of the calendar do not exist in every zone.
        return moment


def local_time(timestamp: str | None, zone: tzinfo | None = None) -> str:
    """Word a stored time as `2026-03-01 09:30`, in the person's zone."""
    return local(timestamp, zone).isoformat(" ")[:16] if timestamp else ""
