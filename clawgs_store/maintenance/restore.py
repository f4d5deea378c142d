"""Writing a session's files back from the archive. What is on disk is never changed, only added to."""

import os
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Literal, NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.peek import unpacked
from clawgs_store.archive import chunks as archive
from clawgs_store.archive import originals, session_files
from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.reports.listing import family
from clawgs_store.sources.lines import begins_with_archive, text_of
from clawgs_store.sources.locations import is_within
from clawgs_store.sources.scan import walk
from clawgs_store.utils.streams import stream_of

EARLIER = "earlier"


class Item(NamedTuple):
    file: sqlite3.Row
    root: str
    path: str  # Relative to the root.
    state: Literal["absent", "present", "different"]  # A file that has grown since is present.

    @property
    def full_path(self) -> str:
        return os.path.join(self.root, self.path)


class Plan(NamedTuple):
    items: list[Item]
    earlier_versions: int


def plan_for_agent(db: Store, session_id: str, env: Mapping[str, str]) -> Plan:
    """Where this machine's agent looks for the session's files. The store's word for a root is not enough."""
    latest, earlier = _versions(db, session_id)
    agent = latest[0]["agent"]
    roots = [os.path.realpath(root) for root in AGENTS[agent].roots(env)]
    if not roots:
        raise ClawgsError("HOME is not set, so the agent's folder is unknown. Name a folder with `restore --to DIR`.")
    origin = os.path.realpath(latest[0]["root"])
    root = origin if origin in roots or AGENTS[agent].is_in_use(origin) else roots[0]
    on_disk = cache(partial(_paths_by_name, agent, root))
    items = []
    for file in latest:
        path = _checked(db, file)
        if not _is_read_by(agent, path):
            raise ClawgsError(
                f"{path} did not come from {AGENTS[agent].title}'s own folder, so it has no place there. "
                f"`clawgs restore {session_id} --to DIR` writes it elsewhere."
            )
        # The agent may have moved or packed it.
        found = path if os.path.lexists(os.path.join(root, path)) else on_disk().get(file["name"], path)
        items.append(_item(db, file, root, found))
    return Plan(items, len(earlier))


def plan_for_folder(db: Store, session_id: str, folder: str) -> Plan:
    """The folder takes the place of the agent's root. Earlier versions go under `earlier/1`, `earlier/2` and so on."""
    latest, earlier = _versions(db, session_id)
    root = os.path.realpath(folder)
    paths = [(file, _checked(db, file)) for file in latest]
    paths += [(file, f"{EARLIER}/{number}/{_checked(db, file)}") for number, file in earlier]
    return Plan([_item(db, file, root, path) for file, path in paths], len(earlier))


def refuse_differences(items: list[Item]) -> None:
    if different := [item for item in items if item.state == "different"]:
        raise ClawgsError(
            f"{different[0].full_path} exists and differs from the store's copy, so nothing was written. "
            "Move it away, or use `clawgs restore --to DIR` with a new folder."
        )


def write_absent(db: Store, items: list[Item]) -> list[str]:
    """Returns the paths written. Transcripts come last, so that a session is never found without its side files."""
    absent = [item for item in items if item.state == "absent"]
    for item in absent:
        if os.path.commonpath([item.root, os.path.realpath(item.full_path)]) != item.root:
            raise ClawgsError(f"a link leads {item.full_path} out of {item.root}, so nothing was written.")
    for item in sorted(absent, key=lambda item: item.file["role"] == "transcript"):
        _write(db, item)
    return [item.full_path for item in absent]


def _versions(db: Store, session_id: str) -> tuple[list[sqlite3.Row], list[tuple[int, sqlite3.Row]]]:
    """The latest version of each file, and the others numbered from the oldest."""
    by_name = defaultdict(list)
    for file in session_files.files_of(db, family(db, session_id)):
        if file["session_id"]:
            by_name[file["name"]].append(file)
    if not by_name:
        raise ClawgsError(f"the store has only the prompts of {session_id}: its transcript was gone before an import.")
    latest: list[sqlite3.Row] = []
    earlier: list[tuple[int, sqlite3.Row]] = []
    for versions in by_name.values():
        *others, last = sorted(versions, key=_recency)
        latest.append(last)
        earlier += enumerate(others, 1)
    shared = {file["name"]: file for own in latest for file in _needed_with(db, own)}
    return [*latest, *shared.values()], earlier


def _recency(file: sqlite3.Row) -> tuple[int, ...]:
    """Several roots can each have a current copy. The longest is the whole one."""
    return (0, file["mtime_ns"], file["id"]) if file["replaced_at"] else (1, file["size"], file["is_local"])


def _needed_with(db: Store, file: sqlite3.Row) -> Iterator[sqlite3.Row]:
    query = "SELECT * FROM files WHERE root_id = ? AND name = ? AND replaced_at IS NULL"
    for name in AGENTS[file["agent"]].needed_to_resume(file["name"]):
        yield from db.execute(query, (file["root_id"], name))


def _checked(db: Store, file: sqlite3.Row) -> str:
    """The relative path to write. Without sound packed bytes a `.zst` comes back plain, which its agent reads too."""
    path: str = file["path"]
    if _is_packed(file, path) and not has_packed_bytes(db, file):
        path = path.removesuffix(".zst")
    if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise ClawgsError(f"the store gives a file the unsafe path {path!r}, so nothing was written.")
    return path


def _is_packed(file: sqlite3.Row, path: str) -> bool:
    return path.endswith(".zst") and file["format"] != "opaque"


def _packed_bytes(db: Store, file: sqlite3.Row) -> Iterator[bytes]:
    return (data for _, data in originals.pieces(db, file["id"]))


def has_packed_bytes(db: Store, file: sqlite3.Row) -> bool:
    """Whether the `.zst` that the store holds is whole, and unpacks to just the archived text."""
    text = unpacked(stream_of(_packed_bytes(db, file)), file["path"])
    with suppress(OSError):
        is_whole = originals.size(db, file["id"]) == file["disk_size"]
        return is_whole and begins_with_archive(db, file["id"], file["size"], text) and not text.read(1)
    return False


def _is_read_by(agent: str, path: str) -> bool:
    """So that a store from elsewhere cannot plant an agent's settings or hooks."""
    return is_within(path, AGENTS[agent].parts) and AGENTS[agent].source(path) is not None


def _paths_by_name(agent: str, root: str) -> dict[str, str]:
    paths = (path for path, _ in walk(root, AGENTS[agent].parts, []))
    return {source.name: path for path in paths if (source := AGENTS[agent].source(path))}


def _item(db: Store, file: sqlite3.Row, root: str, path: str) -> Item:
    full_path = os.path.join(root, path)
    if not os.path.lexists(full_path):
        return Item(file, root, path, "absent")
    if not os.path.isfile(full_path):
        return Item(file, root, path, "different")
    with open(full_path, "rb") as raw:
        stream = text_of(raw, file["format"], path)
        may_grow = file["format"] in ("lines", "opaque")
        with suppress(OSError):  # A damaged `.zst` differs too.
            if begins_with_archive(db, file["id"], file["size"], stream) and (may_grow or not stream.read(1)):
                return Item(file, root, path, "present")
    return Item(file, root, path, "different")


def _write(db: Store, item: Item) -> None:
    """The file appears whole and owner-only. Its mtime is now: Claude Code deletes files whose mtime is old."""
    _make_folders(os.path.dirname(item.full_path))
    # At the top of the root, where nothing takes it for a side file.
    descriptor, temporary = tempfile.mkstemp(dir=item.root, prefix=".clawgs-restore-")
    is_packed = _is_packed(item.file, item.path)
    try:
        with open(descriptor, "wb") as file:
            file.writelines(_packed_bytes(db, item.file) if is_packed else archive.stream(db, item.file["id"]))
            if file.tell() != item.file["disk_size" if is_packed else "size"]:
                raise StoreError(f"the archive of {item.path} is incomplete. Run `clawgs doctor`.")
            file.flush()
            os.fsync(descriptor)
        _move_unless_taken(temporary, item.full_path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def _move_unless_taken(temporary: str, target: str) -> None:
    try:
        os.link(temporary, target)  # Unlike a rename, this fails if a file has appeared there.
    except OSError:
        if os.path.lexists(target):
            raise
        os.rename(temporary, target)  # Some disks, such as a memory stick, have no links.


def _make_folders(folder: str) -> None:
    """`os.makedirs` gives its mode to the last folder alone."""
    if not os.path.isdir(folder):
        _make_folders(os.path.dirname(folder))
        os.makedirs(folder, 0o700, exist_ok=True)
