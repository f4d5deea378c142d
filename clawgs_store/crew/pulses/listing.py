"""Lists Pulses, with when each fires next and what the store knows of its last run."""

from datetime import UTC, datetime
from typing import NamedTuple

from clawgs_store.crew.history import CrewHistory
from clawgs_store.crew.house import House
from clawgs_store.crew.pulses.definitions import all_pulses
from clawgs_store.crew.pulses.scheduler import entry_of, next_time, read_state
from clawgs_store.utils.text import money
from clawgs_store.utils.times import local_time, stamp

NO_PULSES = "No Pulses yet. Each is a file pulses/ID/PULSE.md, in the house or in a worker's home."
HEADERS = ("id", "owner", "title", "schedule", "next", "last run", "cost")


class Row(NamedTuple):
    id: str
    owner: str
    title: str
    schedule: str | None
    quiet_hours: str | None
    enabled: bool
    next_at: str | None
    last_run_at: str | None
    last_cost_usd: float | None
    last_session_id: str | None
    error: str | None

    def cells(self) -> list[str]:
        """Word the row for a person, in the order of `HEADERS`."""
        upcoming = "broken" if self.error else local_time(self.next_at) if self.enabled else "disabled"
        cost = money(self.last_cost_usd) if self.last_run_at else ""
        return [self.id, self.owner, self.title, self.schedule or "", upcoming, local_time(self.last_run_at), cost]


def list_pulses(house: House, history: CrewHistory, now: int) -> list[Row]:
    """Return a row for each Pulse, broken ones included. Nothing in the house is changed."""
    history.catch_up(house, with_main=True)
    state, rows = read_state(house), []
    for pulse in all_pulses(house):
        entry = entry_of(pulse, state, now)
        run = history.last_run(house.home(pulse.owner), pulse.file)
        row = Row(
            id=pulse.id,
            owner=pulse.owner_id,
            title=pulse.title,
            schedule=pulse.settings.get("schedule"),
            quiet_hours=pulse.settings.get("quietHours"),
            enabled=pulse.enabled,
            next_at=_timestamp(next_time(pulse, entry, now)),
            last_run_at=run.started_at if run else _timestamp(entry.last_run_at),
            last_cost_usd=run.cost_usd if run else None,
            last_session_id=run.session_id if run else None,
            error=pulse.error,
        )
        rows.append(row)
    return rows


def _timestamp(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else stamp(datetime.fromtimestamp(milliseconds / 1000, UTC))
