"""Delivers Pulses, and keeps what has run in `.pi/pulses.json`, which Clawa's scheduler shares."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import msgspec

from clawgs_store.crew import control, windows
from clawgs_store.crew.house import House
from clawgs_store.crew.pulses.definitions import Pulse, all_pulses
from clawgs_store.crew.pulses.schedules import DAY, MINUTE, milliseconds
from clawgs_store.errors import ClawgsError
from clawgs_store.system.files import replace_file
from clawgs_store.system.locks import locked

RETRY_AFTER = 5 * MINUTE
# Clawa's standing invitation to look around gives way to a Pulse with a job of its own.
AMBIENT_PULSE, AMBIENT_DELAY = "hey-clawa", 15 * MINUTE
SENDER = {"workerId": "pulse", "workerTitle": "Pulse"}

Note = Callable[[str], None]


class Entry(msgspec.Struct, rename="camel", omit_defaults=True):
    """What is remembered of one scheduled Pulse."""

    first_seen_at: int = 0
    last_run_at: int | None = None
    last_due_key: str | None = None
    defer_until: int | None = None

    @property
    def counted_from(self) -> int:
        return self.last_run_at or self.first_seen_at


class State(msgspec.Struct):
    pulses: dict[str, Entry]


def current_time() -> int:
    return milliseconds(datetime.now())


def read_state(house: House) -> dict[str, Entry]:
    """Read each Pulse's entry. A damaged file counts as none, so every schedule starts again and nothing fires."""
    try:
        return msgspec.json.decode(_state_path(house).read_bytes(), type=State).pulses
    except (FileNotFoundError, msgspec.DecodeError):
        return {}


def entry_of(pulse: Pulse, state: dict[str, Entry], now: int) -> Entry:
    """Return the Pulse's entry. A new schedule counts from now, as does one that ran under a clock far ahead."""
    entry = state.get(pulse.key)
    if entry and 0 < entry.counted_from <= now + DAY and (entry.defer_until or 0) <= now + DAY:
        return entry
    return Entry(first_seen_at=now, last_due_key=pulse.schedule.due_key(now))


def next_time(pulse: Pulse, entry: Entry, now: int) -> int | None:
    """Return when the Pulse fires next, which is `now` if it is due. However many times it missed, it fires once."""
    due = pulse.schedule.next_after(entry.counted_from)
    if due is None or not pulse.enabled:
        return None
    due = max(due, entry.defer_until or 0, now)
    return pulse.quiet_hours.first_time_outside(due) if pulse.quiet_hours else due


def fire_due(house: House, now: int, note: Note, warn: Note) -> None:
    """Deliver the Pulses that are due, one to each owner. The rest stay due for the next call."""
    pulses = all_pulses(house)
    if not pulses and not _state_path(house).exists():
        return
    for pulse in pulses:
        if pulse.error:
            warn(pulse.error)
    # Clawa takes no lock, so its scheduler is left to work alone. It looks first when it has run for five minutes.
    main = control.status(house, house.main)
    if main and main.extension != control.OUR_EXTENSION:
        warn("Clawa runs in the main session, so Pulses are left to it until it exits")
        return
    lock = _state_path(house).with_suffix(".lock")
    lock.touch()
    with locked(str(lock)):
        state = _updated_state(house, pulses, now)
        due = [pulse for pulse in pulses if pulse.key in state and next_time(pulse, state[pulse.key], now) == now]
        for owner_id in dict.fromkeys(pulse.owner_id for pulse in due):
            first, *others = sorted((p for p in due if p.owner_id == owner_id), key=lambda p: p.id == AMBIENT_PULSE)
            if others and others[-1].id == AMBIENT_PULSE:
                state[others[-1].key].defer_until = now + AMBIENT_DELAY
                _write_state(house, state)
            try:
                _fire(house, first, state, now, note)
            except ClawgsError as error:
                warn(f"{first.key} was not delivered, and will be tried again: {error}")


def run_now(house: House, pulse: Pulse, note: Note) -> None:
    """Deliver a Pulse at once, in its quiet hours too. Its schedule is not moved."""
    if not pulse.enabled:
        raise ClawgsError(
            pulse.error or f"{pulse.key} is disabled" + ("" if pulse.owner.enabled else " with its worker")
        )
    _deliver(house, pulse, "run by hand", current_time(), note)


def _updated_state(house: House, pulses: list[Pulse], now: int) -> dict[str, Entry]:
    """Add the new schedules, and drop those that are gone or disabled. A broken file may only be half edited."""
    stored = read_state(house)
    state = {pulse.key: stored[pulse.key] for pulse in pulses if pulse.error and pulse.key in stored}
    for pulse in pulses:
        if pulse.enabled and pulse.settings["schedule"].lower() != "manual":
            state[pulse.key] = entry_of(pulse, stored, now)
    if state != stored:
        _write_state(house, state)
    return state


def _fire(house: House, pulse: Pulse, state: dict[str, Entry], now: int, note: Note) -> None:
    status = windows.status_or_none(house, pulse.owner)
    if status and status.has_pending_messages:
        return  # Otherwise a long task would end in a pile of follow-ups.
    # Written first, so that neither a failure nor a full disk makes the Pulse fire at every look.
    state[pulse.key].defer_until = now + RETRY_AFTER
    _write_state(house, state)
    _deliver(house, pulse, f"schedule {pulse.settings['schedule']}", now, note)
    state[pulse.key] = Entry(state[pulse.key].first_seen_at, now, pulse.schedule.due_key(now))
    _write_state(house, state)


def _deliver(house: House, pulse: Pulse, trigger: str, now: int, note: Note) -> None:
    # Clawa's messages have the first two labels too, so the store finds its runs as it finds ours.
    lines = [
        f"Pulse: {pulse.title}",
        f"Definition file: {pulse.file}",
        f"Its folder, for notes: {(house.root / pulse.file).parent}",
        f"Trigger: {trigger}",
        f"Local time: {datetime.fromtimestamp(now / 1000).astimezone():%a %Y-%m-%d %H:%M %Z (%z)}",
        "",
        "Do the job below now, and end with a short result.",
        "",
        pulse.body,
    ]
    request = control.mail(house, "\n".join(lines), mode="followUp", kind="mail") | {"sender": SENDER}
    if not pulse.owner.is_main:
        windows.deliver(house, pulse.owner, request, note)
    elif control.status(house, pulse.owner):
        control.send(house, pulse.owner, request)
    else:
        raise ClawgsError("the main session is not running. Start it with `clawgs crew main`.")
    note(f"{pulse.key}: delivered")


def _state_path(house: House) -> Path:
    return house.config_path.with_name("pulses.json")


def _write_state(house: House, state: dict[str, Entry]) -> None:
    replace_file(_state_path(house), msgspec.json.format(msgspec.json.encode(State(state))) + b"\n")
