"""The five-hour blocks by which subscriptions meter use.

A block starts on the hour, in UTC, of an agent's first response after its last block ended.
"""

import sqlite3
from datetime import UTC, datetime, timedelta
from typing import Any

from clawgs_store.utils.times import shifted, stamp

LENGTH = timedelta(hours=5)
# A pace from less time than this would be mostly chance.
SHORTEST_PACE = timedelta(minutes=15)
HOUR = len("2026-03-01T09")

_ACTIVE_HOURS = f"""
SELECT agent, group_concat(substr(quarter, 1, {HOUR})) FROM files CROSS JOIN transcripts AS t ON t.file_id = files.id
CROSS JOIN usage_quarters AS q ON q.transcript_id = t.id
WHERE responses AND quarter BETWEEN '0001' AND '9999' GROUP BY agent
"""


def starts(db: sqlite3.Connection) -> dict[tuple[str, str], str]:
    """Map each agent's active hours to the start of their block. No filter applies, so that none moves a block."""
    found = {}
    for agent, hours in db.execute(_ACTIVE_HOURS):
        start = end = ""
        for hour in sorted(set(hours.split(","))):
            if hour >= end:
                start = f"{hour}:00:00.000Z"
                end = shifted(start, LENGTH)[:HOUR]
            found[agent, hour] = start
    return found


def outlook(start: str | None, first_quarter: str | None, tokens: int, usd: float | None) -> dict[str, Any]:
    """Say when a block ends. For one under way, add its pace since its first response, and what that would come to."""
    row: dict[str, Any] = dict.fromkeys(("ends_at", "is_active", "tokens_per_minute", "usd_per_hour", "projected_usd"))
    row["is_active"] = False
    if start and first_quarter:
        now, end = datetime.now(UTC), datetime.fromisoformat(start) + LENGTH
        row.update(ends_at=stamp(end), is_active=end - LENGTH <= now < end)
        if row["is_active"]:
            hours = max(now - datetime.fromisoformat(first_quarter), SHORTEST_PACE) / timedelta(hours=1)
            row["tokens_per_minute"] = round(tokens / hours / 60)
            if usd is not None:
                hours_left = (end - now) / timedelta(hours=1)
                row.update(usd_per_hour=usd / hours, projected_usd=usd + usd / hours * hours_left)
    return row
