"""What our extension does in the main Pi session: its slash commands, its monitor and its scheduler.

The extension only passes on what was typed, and shows what comes back.
"""

import json
import re
import select
import sys
from collections.abc import Callable
from functools import cache

from clawgs_store.crew import control, scaffold, windows
from clawgs_store.crew.config import Worker
from clawgs_store.crew.history import CrewHistory, follow_and_restore
from clawgs_store.crew.house import House
from clawgs_store.crew.monitor import Row, headline, monitor
from clawgs_store.crew.pulses import listing, scheduler
from clawgs_store.crew.pulses.definitions import find_pulse
from clawgs_store.crew.watch import Watch
from clawgs_store.errors import ClawgsError
from clawgs_store.utils.text import one_line, printable

ICONS = {"streaming": "◉", "starting": "◔", "idle": "◌", "stopped": "○", "error": "●"}
NO_WORKERS = "No workers yet. Add one with /claw PURPOSE."

Say = Callable[[str], None]


def claw(house: House, typed: str, selected: str, say: Say) -> None:
    """`/claw` lists the workers, and `/claw [create] PURPOSE` makes one."""
    # In Clawa, `bootstrap` sets a house up. It is no worker's purpose.
    if typed.lower() in ("", "list", "bootstrap"):
        rows = monitor(house, CrewHistory(say))
        say("\n".join(f"{row.slot} {_line(row)}" for row in rows) or NO_WORKERS)
        return
    purpose = re.sub(r"(?i)^(?:create|new)(?:\s+|$)", "", typed)
    house, worker = scaffold.create_worker(house, purpose)
    try:
        windows.deliver(house, worker, control.mail(house, purpose), say)
    except ClawgsError as error:
        raise ClawgsError(f"{worker.id} was created in slot {len(house.workers)}, but not opened: {error}") from error
    say(f"Created {worker.id} in slot {len(house.workers)}.")


def steer(house: House, typed: str, selected: str, say: Say) -> None:
    """`/steer [WORKER] MESSAGE` sends a message to the worker that it starts with, or else to the selected one."""
    names = sorted((name for worker in house.workers for name in (worker.id, worker.title)), key=len, reverse=True)
    named = re.match(rf"(?i)({'|'.join([*map(re.escape, names), '[0-9]+'])})(?:\s+|$)", typed)
    message = typed[named.end() :] if named else typed
    if not message:
        raise ClawgsError("there is no message. Use /steer [WORKER] MESSAGE.")
    worker = _worker(house, named[1] if named else selected)
    windows.deliver(house, worker, control.mail(house, message), say)
    say(f"Steered {worker.title}.")


def jump(house: House, typed: str, selected: str, say: Say) -> None:
    """`/jump [WORKER]` goes to the window of the named or the selected worker."""
    windows.jump(house, _worker(house, typed or selected), say)


def pulse(house: House, typed: str, selected: str, say: Say) -> None:
    """`/pulse` lists the Pulses, and `/pulse run ID` starts one."""
    match typed.split(maxsplit=1):
        case ["run", target]:
            scheduler.run_now(house, find_pulse(house, target), say)
        case [] | ["list"]:
            rows = listing.list_pulses(house, CrewHistory(say), scheduler.current_time())
            say("\n".join(map(_pulse_line, rows)) or listing.NO_PULSES)
        case _:
            raise ClawgsError("use /pulse to list the Pulses, or /pulse run ID to start one.")


COMMANDS = {command.__name__: command for command in (claw, steer, jump, pulse)}


def attend(house: House, autostart: bool) -> None:
    """Open the autostart workers, fire Pulses, and print the monitor and notices as JSON lines, until stdin closes.

    Pi holds the other end of stdin, so even if it is killed, no scheduler is left to spend tokens.
    """
    watch = Watch(house, lambda problem: _tell(notice=printable(problem), level="warning"))
    history = cache(lambda: CrewHistory(watch.warn))  # A store that fails to open is tried again.
    to_open = [worker for worker in house.workers if worker.autostart and autostart]
    shown = None
    for house in watch.rounds(lambda seconds: select.select([sys.stdin], [], [], 0 if to_open else seconds)[0]):
        with watch.carrying_on():
            rows = monitor(house, history())
            lines = [
                {"id": row.id, "slot": row.slot, "title": printable(row.title), "text": _line(row)} for row in rows
            ]
            view = {"headline": printable(headline(house, rows)) if rows else NO_WORKERS, "rows": lines}
            if view != shown:
                _tell(monitor=view)
            shown = view
        with watch.carrying_on():
            if to_open:  # One in each round, so that the monitor keeps up.
                follow_and_restore(house, _notify, to_open[:1])
                windows.ensure_open(house, to_open.pop(0))
            else:
                scheduler.fire_due(house, scheduler.current_time(), _notify, watch.warn)


def _tell(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _notify(notice: str) -> None:
    _tell(notice=printable(notice), level="info")


def _worker(house: House, target: str) -> Worker:
    if not house.workers:
        raise ClawgsError(NO_WORKERS)
    return house.worker(target or "1")


def _line(row: Row) -> str:
    name = " ".join(filter(None, [ICONS[row.state], row.emoji, row.title]))
    return one_line(printable(" · ".join(filter(None, [name, row.state, row.task, row.detail]))), 200)


def _pulse_line(row: listing.Row) -> str:
    facts = [f"{header} {cell}" for header, cell in zip(listing.HEADERS[4:], row.cells()[4:], strict=True) if cell]
    details = [row.error] if row.error else [row.schedule, *facts] if row.enabled else ["disabled"]
    return " · ".join(filter(None, [f"{row.owner}:{row.id}", row.title, *details]))
