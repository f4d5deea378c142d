"""Each worker's state. The store says what it is doing; its socket and its pane say whether it is running."""

from typing import Literal, NamedTuple

from clawgs_store.crew import control, panes
from clawgs_store.crew.config import Worker
from clawgs_store.crew.history import CrewHistory
from clawgs_store.crew.house import House
from clawgs_store.crew.registry import read_record
from clawgs_store.errors import ClawgsError
from clawgs_store.utils.text import one_line

State = Literal["streaming", "starting", "idle", "stopped", "error"]

BUSY = ("streaming", "starting")
MAX_TASK_CHARS = 72


class Row(NamedTuple):
    slot: int
    id: str
    title: str
    state: State
    task: str | None
    tool: str | None
    error: str | None
    emoji: str | None
    session_id: str | None

    @property
    def detail(self) -> str | None:
        return self.error or (self.tool and f"tool {self.tool}")


def monitor(house: House, history: CrewHistory) -> list[Row]:
    """Return a row for each enabled worker."""
    history.catch_up(house)
    return [_row(house, history, slot, worker) for slot, worker in enumerate(house.workers, 1)]


def headline(house: House, rows: list[Row]) -> str:
    busy = sum(row.state in BUSY for row in rows)
    live = busy + sum(row.state == "idle" for row in rows)
    return f"{house.names.clawas_name} {live}/{len(rows)} live" + (f" · {busy} busy" if busy else "")


def _row(house: House, history: CrewHistory, slot: int, worker: Worker) -> Row:
    record = read_record(house, worker)
    try:
        status = control.status(house, worker)
        state = _state(status) if status else "starting" if panes.live_panel(record) else "stopped"
        error = status.last_error if status and state == "error" else None
    except ClawgsError as failure:
        status, state, error = None, "error", str(failure)
    latest = history.latest(house, worker, status.session_file if status else None)
    # A worker that was stopped part-way keeps its task.
    has_task = latest and latest["user_task"] and state != "idle" and (state in BUSY or latest["phase"] != "done")
    task = one_line(latest["user_task"], MAX_TASK_CHARS) if latest and has_task else None
    tool = status.current_tool_name if status else None
    session_id = latest["session_id"] if latest else None
    return Row(slot, worker.id, worker.title, state, task, tool, error, worker.emoji, session_id)


def _state(status: control.Status) -> State:
    if not status.is_idle:
        return "streaming"
    return "starting" if status.has_pending_messages else "error" if status.last_error else "idle"
