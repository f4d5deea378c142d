"""Reading the date that a question names, as in "what broke on 3 March?" or "the outage in May 2026"."""

import re
from typing import NamedTuple

MONTHS = "january february march april may june july august september october november december"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = rf"\b(in )?(?:{_DAY},? (?:of )?)?({MONTHS.replace(' ', '|')})\b(?: {_DAY}\b)?(?:,? ?(\d{{4}})\b)?"
# People misremember a day, and speak of a thing some days after it.
DAYS_OF_GRACE = 3


class NamedDate(NamedTuple):
    text: str
    year: str | None
    month: int
    day: int | None

    def is_near(self, first: str, last: str) -> bool:
        """Tell whether the date falls in or near the period between two stored timestamps."""
        for year in [self.year] if self.year else {first[:4], last[:4]}:
            month = f"{year}-{self.month:02}"
            earliest, latest = (self.day - DAYS_OF_GRACE, self.day + DAYS_OF_GRACE) if self.day else (1, 31)
            if first[:10] <= f"{month}-{latest:02}" and last[:10] >= f"{month}-{max(earliest, 1):02}":
                return True
        return False


def date_in(typed: str) -> NamedDate | None:
    """Find the first date with a month's name. `May` and `March` are words too, so a month alone needs an `in`."""
    typed = typed.lower()
    # Compiling the pattern takes a millisecond.
    for match in re.finditer(_DATE, typed) if any(month in typed for month in MONTHS.split()) else ():
        preposition, day_before, month, day_after, year = match.groups()
        day = day_before or day_after
        if preposition or day or year:
            return NamedDate(match[0], year, MONTHS.split().index(month) + 1, int(day) if day else None)
    return None
