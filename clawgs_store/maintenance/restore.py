"""Writing a session's files back from the archive. Nothing that is on disk is lost by it."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import BinaryIO, Literal, NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.peek import unpacked
from clawgs_store.archive import chunks, logs, session_files
from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError, DamagedArchive
from clawgs_store.reports.listing import family
from clawgs_store.sources.files import walk
from clawgs_store.sources.lines import text_of
from clawgs_store.sources.locations import is_within
from clawgs_store.utils import jsonl
from clawgs_store.utils.streams import stream_of

EARLIER = "earlier"
# A version of a file starts after an earlier one of the same session had ended.
_GOES_ON = """
SELECT 1 FROM transcripts AS later JOIN transcripts AS earlier USING (session_id, named_session)
WHERE later.file_id = ? AND earlier.file_id = ? AND named_session = '' AND earlier.last_activity_at < (
    SELECT min(timestamp) FROM entries WHERE id BETWEEN later.first_id AND later.last_id
)
"""


class Item(NamedTuple):
    file: sqlite3.Row
    root: str
    path: str  # Relative to the root.
    # A file that has grown since is present. One that is empty, cut short or torn is as good as absent.
    state: Literal["absent", "present", "different"]
    replaces: bool = False  # Such a broken file is there.
    lost_start: bytes = b""  # What the file held before it was deleted and then appended to.

    @property
    def full_path(self) -> str:
        return os.path.join(self.root, self.path)


class Plan(NamedTuple):
    items: list[Item]
    earlier_versions: int


def plan_for_agent(db: Store, session_id: str, env: Mapping[str, str]) -> Plan:
    """Plan to write where this machine's agent looks. The store's word for a root is not enough."""
    latest, earlier = _versions(db, session_id)
    agent = latest[0]["agent"]
    if agent not in AGENTS:
        raise ClawgsError(f"this clawgs does not know where {agent} keeps its files. Upgrade it, or use `--to DIR`.")
    roots = [os.path.realpath(root) for root in AGENTS[agent].roots(env)]
    if not roots:
        raise ClawgsError(f"{AGENTS[agent].title} has no folder here, or HOME is not set. Use `restore --to DIR`.")
    origin = os.path.realpath(latest[0]["root"])
    root = origin if origin in roots or AGENTS[agent].is_in_use(origin) else roots[0]
    if in_databases := [file for file in latest if file["format"] == "database"]:
        return Plan([_in_its_database(file) for file in in_databases], len(earlier))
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
        items.append(_with_lost_start(db, _item(db, file, root, found), [version for _, version in earlier]))
    return Plan(items, len(earlier))


def plan_for_folder(db: Store, session_id: str, folder: str) -> Plan:
    """Plan to write in a folder as in the agent's root. Other versions go under `earlier/1`, `earlier/2` and on."""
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
    """Write the absent files, and return their paths. Transcripts come last, so none lacks its side files."""
    absent = [item for item in items if item.state == "absent"]
    for item in absent:
        if os.path.commonpath([item.root, os.path.realpath(item.full_path)]) != item.root:
            raise ClawgsError(f"a link leads {item.full_path} out of {item.root}, so nothing was written.")
    for item in sorted(absent, key=lambda item: item.file["role"] == "transcript"):
        _write(db, item)
    return [item.full_path for item in absent]


def _in_its_database(file: sqlite3.Row) -> Item:
    if file["missing"] or not file["is_local"]:
        raise ClawgsError(
            f"{AGENTS[file['agent']].title} keeps this session in a store that clawgs never writes to. "
            f"`clawgs restore {file['session_id']} --to DIR` writes this one's records as JSON lines."
        )
    return Item(file, file["root"], file["path"], "present")


def _versions(db: Store, session_id: str) -> tuple[list[sqlite3.Row], list[tuple[int, sqlite3.Row]]]:
    """Return the last good version of each file, and the others numbered from the oldest."""
    files = [file for file in session_files.files_of(db, family(db, session_id)) if file["session_id"]]
    if not files:
        raise ClawgsError(f"the store has only the prompts of {session_id}: its transcript was gone before an import.")
    # A transcript whose folder was renamed may be held under its old name too.
    names = {_identity(file): file["name"] for file in sorted(files, key=_recency) if file["role"] == "transcript"}
    by_name = defaultdict(list)
    for file in sorted(files, key=_recency):
        by_name[names[_identity(file)] if file["role"] == "transcript" else file["name"]].append(file)
    latest: list[sqlite3.Row] = []
    earlier: list[tuple[int, sqlite3.Row]] = []
    for versions in by_name.values():
        best = versions[0]
        for file in versions[1:]:
            best = best if _is_broken(file, best) else file
        latest.append(best)
        earlier += enumerate([file for file in versions if file is not best and file["size"]], 1)
    shared = {file["name"]: file for own in latest for file in _needed_with(db, own)}
    return [*latest, *shared.values()], earlier


def _identity(file: sqlite3.Row) -> tuple[str, ...]:
    agent, name, _ = session_files.identity(file["agent"], file["name"], file["session_id"])
    return agent, name, file["holder"] or file["name"]


def _recency(file: sqlite3.Row) -> tuple[object, ...]:
    """Order versions. Several roots can each have a current copy, and the longest is the whole one."""
    if file["replaced_at"]:
        return 0, file["replaced_at"], file["id"]
    return 1, file["size"], not file["missing"], file["is_local"]


def _is_broken(file: sqlite3.Row, before: sqlite3.Row) -> bool:
    """Tell whether a version has lost the conversation that the one before had, or is cut off inside a record."""
    is_cut = file["tail"] == "malformed" and file["format"] != "document" and file["size"] < before["size"]
    return is_cut or not file["size"] or bool(before["holder"] and not file["holder"])


def _needed_with(db: Store, file: sqlite3.Row) -> Iterator[sqlite3.Row]:
    query = "SELECT * FROM files WHERE root_id = ? AND name = ? AND replaced_at IS NULL"
    for name in AGENTS[file["agent"]].needed_to_resume(file["name"]) if file["agent"] in AGENTS else ():
        yield from db.execute(query, (file["root_id"], name))


def _checked(db: Store, file: sqlite3.Row) -> str:
    """Return the relative path to write. With no sound original a `.zst` comes back plain, which agents read."""
    path: str = f"{file['name']}.jsonl" if file["format"] == "database" else file["path"]
    if _is_compressed(file, path) and not has_sound_original(db, file):
        path = path.removesuffix(".zst")
    if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise ClawgsError(f"the store gives a file the unsafe path {path!r}, so nothing was written.")
    return path


def _is_compressed(file: sqlite3.Row, path: str) -> bool:
    return path.endswith(".zst") and file["format"] != "opaque"


def _original(db: Store, file: sqlite3.Row) -> BinaryIO:
    return stream_of(data for _, data in chunks.original(db, file["id"]))


def _text(db: Store, file: sqlite3.Row) -> BinaryIO:
    """Return what a file held, uncompressed."""
    if file["format"] == "document":
        return unpacked(_original(db, file), ".zst")
    if file["format"] == "database":
        return stream_of(record.data + b"\n" for record in logs.replay(chunks.read(db, file["id"])).values())
    return chunks.open_file(db, file["id"])


def has_sound_original(db: Store, file: sqlite3.Row) -> bool:
    """Tell whether the `.zst` that the store holds is whole, and holds just the archived text."""
    with suppress(OSError):
        is_whole = sum(len(data) for _, data in chunks.original(db, file["id"])) == file["disk_size"]
        text = unpacked(_original(db, file), file["path"])
        return is_whole and chunks.begins(text, db, file["id"]) and not text.read(1)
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
    with suppress(OSError):  # What cannot be read, such as a damaged `.zst`, differs.
        if os.path.isfile(full_path):
            with open(full_path, "rb") as raw:
                return Item(file, root, path, _state(text_of(raw, file["format"], path), _text(db, file), file), True)
    return Item(file, root, path, "different")


def _with_lost_start(db: Store, item: Item, earlier: list[sqlite3.Row]) -> Item:
    """Put before a transcript the earlier versions that it goes on from, as when it was deleted and appended to."""
    start, later = b"", item.file
    if later["format"] != "lines" or _is_compressed(later, item.path):
        return item
    for file in reversed(earlier):
        # One that was only edited has no `kind`, since all its rows gave way to those of the next.
        if file["name"] != later["name"] or _recency(file) > _recency(later) or not file["kind"]:
            continue
        if not db.execute(_GOES_ON, (later["id"], file["id"])).fetchone():
            break
        start, later = chunks.read(db, file["id"]).removesuffix(b"\n") + b"\n" + start, file
    if not start:
        return item
    if item.state == "different" and item.replaces:  # It may have been restored already.
        with open(item.full_path, "rb") as on_disk:
            is_whole = (
                on_disk.read(len(start)) == start and _state(on_disk, _text(db, item.file), item.file) == "present"
            )
        return item._replace(state="present") if is_whole else item
    return item if item.state == "different" else item._replace(state="absent", lost_start=start)


def _state(on_disk: BinaryIO, ours: BinaryIO, file: sqlite3.Row) -> Literal["absent", "present", "different"]:
    if file["format"] in ("document", "json"):
        data = on_disk.read()
        if data == ours.read():
            return "present"
        try:
            AGENTS[file["agent"]].load(data)
        except jsonl.Malformed:
            return "absent"
        return "different"
    while piece := ours.read(chunks.CHUNK_SIZE):
        data = on_disk.read(len(piece))
        if not chunks.matches(data, piece):
            return "absent" if piece.startswith(data) else "different"
    return "present" if file["format"] in ("lines", "opaque") or not on_disk.read(1) else "different"


def _write(db: Store, item: Item) -> None:
    """Write a file so that it appears whole and owner-only. Its mtime is now, since agents delete old files."""
    _make_folders(os.path.dirname(item.full_path))
    # At the top of the root, where nothing takes it for a side file.
    descriptor, temporary = tempfile.mkstemp(dir=item.root, prefix=".clawgs-restore-")
    is_compressed = _is_compressed(item.file, item.path)
    try:
        with open(descriptor, "wb") as file:
            file.write(item.lost_start)
            shutil.copyfileobj(_original(db, item.file) if is_compressed else _text(db, item.file), file)
            size = len(item.lost_start) + item.file["disk_size" if is_compressed else "size"]
            is_whole = file.tell() > 0 if item.file["format"] in logs.FORMATS else file.tell() == size
            if not is_whole:
                raise DamagedArchive("its copy in the store is incomplete. Run `clawgs doctor`.")
            if item.lost_start and item.replaces:
                with open(item.full_path, "rb") as on_disk:  # It may have grown since the last import.
                    on_disk.seek(item.file["size"])
                    shutil.copyfileobj(on_disk, file)
            file.flush()
            os.fsync(descriptor)
        _set_broken_file_aside(item)
        _move_unless_taken(temporary, item.full_path)
    except (DamagedArchive, OSError) as error:
        raise ClawgsError(f"cannot write {item.full_path}: {getattr(error, 'strerror', None) or error}") from error
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def _set_broken_file_aside(item: Item) -> None:
    """Make way for the good version. A torn document may hold what no version has, so it is kept beside it."""
    if not item.replaces:
        return
    if item.file["format"] in ("document", "json") and os.path.getsize(item.full_path):
        _move_unless_taken(item.full_path, f"{item.full_path}.torn-{time.time_ns()}")
    with suppress(FileNotFoundError):
        os.unlink(item.full_path)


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
