"""A house: the folder with `.pi/claw.jsonc`, and where everything in it lives."""

import hashlib
import os
from contextlib import AbstractContextManager
from pathlib import Path

from clawgs_store.crew.config import MAIN_ALIAS, Worker, read_config
from clawgs_store.errors import ClawgsError
from clawgs_store.system.locks import locked
from clawgs_store.utils.text import printable

CONFIG_FILE = ".pi/claw.jsonc"
SESSIONS = ".pi/sessions"


class House:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config_path = root / CONFIG_FILE
        self.config = read_config(self.config_path)
        self.names = self.config.clawa
        # The main session has a home, a socket and Pulses, as a worker does.
        self.main = Worker(MAIN_ALIAS, cwd=".", title=self.names.main_claw_name)

    @classmethod
    def find(cls, start: str | None = None) -> "House":
        """Find the house at or above `start`. By default that is the current folder, then $PI_CLAW_PROJECT_ROOT."""
        here = Path(start or ".").resolve()
        places = [here, *here.parents]
        if not start and (fallback := os.environ.get("PI_CLAW_PROJECT_ROOT")):
            places.append(Path(fallback).resolve())
        for place in places:
            if (place / CONFIG_FILE).is_file():
                return cls(place)
        raise ClawgsError(f"no {CONFIG_FILE} in {here} or above it. Start a house with `clawgs crew init`.")

    @property
    def workers(self) -> list[Worker]:
        """The enabled workers. The first has slot 1."""
        return [worker for worker in self.config.clawas.workers if worker.enabled]

    def worker(self, target: str) -> Worker:
        """Find the worker with this slot, id or title."""
        wanted = target.strip().lower()
        matches = (
            [worker for slot, worker in enumerate(self.workers, 1) if str(slot) == wanted]
            or [worker for worker in self.workers if worker.id.lower() == wanted]
            or [worker for worker in self.workers if worker.title.lower() == wanted]
        )
        if not matches:
            raise ClawgsError(f"no enabled worker has the slot, id or title {target!r}. See `clawgs crew list`.")
        if len(matches) > 1:
            raise ClawgsError(f"{target!r} is the title of {' and '.join(w.id for w in matches)}. Give an id.")
        return matches[0]

    def home(self, worker: Worker) -> Path:
        return Path(os.path.realpath(self.root / worker.cwd))

    @property
    def homes_dir(self) -> Path:
        """Where new workers get their homes."""
        return Path(os.path.realpath(self.root / self.config.clawas.base_dir))

    def session_name(self, worker: Worker) -> str:
        return printable(f"{self.names.worker_session_prefix or self.names.clawas_name} / {worker.title}")

    def sessions_dir(self, worker: Worker) -> Path:
        return self.home(worker) / SESSIONS

    @property
    def registry_path(self) -> Path:
        return self.root / ".pi" / self.names.control_plane_dir / "session-registry.json"

    @property
    def socket_root(self) -> Path:
        # Node's order for the temporary folder, since Clawa must arrive at the same place.
        bases = (os.environ.get(name, "").strip() for name in ("XDG_RUNTIME_DIR", "TMPDIR", "TMP", "TEMP"))
        return Path(next(filter(None, bases), "/tmp"), "pi-clawa", hashlib.sha256(bytes(self.root)).hexdigest()[:16])

    @property
    def socket_dir(self) -> Path:
        return self.socket_root / self.names.control_socket_dir

    def locked(self) -> AbstractContextManager[None]:
        """Keep other `clawgs crew` commands from changing the house. Locking the folder leaves no file behind."""
        return locked(str(self.config_path.parent))
