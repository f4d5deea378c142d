"""Clawa's `session-registry.json`: each worker's session file, and the tmux pane it was last opened in."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from clawgs_store.crew.config import Worker
from clawgs_store.crew.house import House
from clawgs_store.errors import ClawgsError
from clawgs_store.system.files import replace_file

FilePath = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]+\Z")]


class Panel(msgspec.Struct, rename="camel"):
    """Where a worker runs. Clawa refuses the whole registry unless each of these is a string."""

    host: str
    pane_id: str
    session_file: str = ""
    pane_pid: str = ""
    socket: str = ""
    server_pid: str = ""


class Record(msgspec.Struct, omit_defaults=True):
    path: FilePath
    cwd: FilePath | None = None
    model: str | None = None
    thinking: str | None = None
    panel: Panel | None = None


class Registry(msgspec.Struct):
    workers: dict[str, Record | FilePath] = {}


def read_record(house: House, worker: Worker) -> Record | None:
    """Return what the registry says of the worker."""
    record = msgspec.convert(read_registry(house), Registry).workers.get(worker.id)
    if isinstance(record, str):
        return Record(record)
    return None if not record or _belongs_to_another_house(house, worker, record) else record


def _belongs_to_another_house(house: House, worker: Worker, record: Record) -> bool:
    """Say whether the record came with a copy of a house. The original's workers may be running."""
    folder = Path(os.path.realpath(record.cwd or house.root))
    return folder != house.home(worker) and not folder.is_relative_to(house.root) and folder.is_dir()


def update_record(house: House, worker_id: str, **changes: object) -> None:
    """Set these fields, remove those that are None, and leave all else as it is. Call with the house locked."""
    document = read_registry(house)
    workers = document.setdefault("workers", {})
    old = workers.get(worker_id, {})
    merged = ({"path": old} if isinstance(old, str) else old) | changes
    workers[worker_id] = {key: value for key, value in merged.items() if value is not None}
    house.registry_path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(house.registry_path, msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def read_registry(house: House) -> dict[str, Any]:
    """Read and check the registry, keeping the keys that we do not know."""
    try:
        document: dict[str, Any] = msgspec.json.decode(house.registry_path.read_text("utf-8-sig"))
        msgspec.convert(document, Registry)
    except FileNotFoundError:
        return {}
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ClawgsError(f"{house.registry_path} is not a valid registry: {error}") from error
    return document
