"""Finds and reads the `pulses/ID/PULSE.md` files of a house."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from clawgs_store.crew.config import Worker
from clawgs_store.crew.house import House
from clawgs_store.crew.pulses.schedules import QuietHours, Schedule, parse_quiet_hours, parse_schedule
from clawgs_store.errors import ClawgsError

MAX_FILE_BYTES = 100_000  # The whole file is sent to a model.


@dataclass
class Pulse:
    """One Pulse. If its file is broken, `error` says how, and it is not enabled."""

    id: str
    owner: Worker
    file: str  # Relative to the house.
    settings: dict[str, str] = field(default_factory=dict)
    body: str = ""
    schedule: Schedule = field(default_factory=Schedule)
    quiet_hours: QuietHours | None = None
    enabled: bool = False
    error: str | None = None

    @property
    def owner_id(self) -> str:
        return "main" if self.owner.is_main else self.owner.id

    @property
    def key(self) -> str:
        """The name that is unique in the house, such as `main:weekly-review`."""
        return f"{self.owner_id}:{self.id}"

    @property
    def title(self) -> str:
        return self.settings.get("title") or self.id


def all_pulses(house: House) -> list[Pulse]:
    """Read the Pulses of the main session and of each worker."""
    pulses = []
    for owner in (house.main, *house.config.clawas.workers):
        for folder in sorted(house.home(owner).glob("pulses/[!.]*/")):
            pulse = Pulse(folder.name, owner, os.path.relpath(folder / "PULSE.md", house.root))
            try:
                _read_into(pulse, folder / "PULSE.md")
            except (OSError, ValueError) as error:
                pulse.error = f"{pulse.file}: {getattr(error, 'strerror', error)}"
            pulses.append(pulse)
    return pulses


def find_pulse(house: House, target: str) -> Pulse:
    """Find the Pulse with this `OWNER:ID`, id or title."""
    pulses = all_pulses(house)
    for attribute in ("key", "id", "title"):
        matches = [pulse for pulse in pulses if getattr(pulse, attribute).lower() == target.strip().lower()]
        if len(matches) > 1:
            raise ClawgsError(f"{target!r} could be {' or '.join(pulse.key for pulse in matches)}. Give one of those.")
        if matches:
            return matches[0]
    raise ClawgsError(f"no Pulse has the id or title {target!r}. See `clawgs crew pulses`.")


def _read_into(pulse: Pulse, path: Path) -> None:
    if not re.fullmatch("[a-z0-9][a-z0-9-]*", pulse.id):
        raise ValueError("the folder's name may hold only a-z, 0-9 and dashes")
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it must be a file of at most {MAX_FILE_BYTES // 1000} kB")
    pulse.settings, pulse.body = _split_front_matter(path.read_text("utf-8-sig"))
    for name in ("title", "schedule"):
        if not pulse.settings.get(name):
            raise ValueError(f"it has no `{name}` between its `---` lines")
    pulse.schedule = parse_schedule(pulse.settings["schedule"])
    if "quietHours" in pulse.settings:
        pulse.quiet_hours = parse_quiet_hours(pulse.settings["quietHours"])
    enabled = pulse.settings.get("enabled", "true")
    if enabled not in ("true", "false"):
        raise ValueError(f"`enabled` must be true or false, not {enabled!r}")
    pulse.enabled = enabled == "true" and pulse.owner.enabled


def _split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return a file's settings and its body. Clawa reads plain `name: value` lines, which need not be valid YAML."""
    parts = re.fullmatch(r"---\n(.*?)\n---(?:\n(.*))?", text, re.DOTALL)
    if not parts:
        raise ValueError("it must start with its settings, between two `---` lines")
    lines = (line.partition(":") for line in parts[1].split("\n"))
    return {name.strip(): value.strip().strip("\"'") for name, _, value in lines}, (parts[2] or "").strip()
