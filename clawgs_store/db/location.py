"""Where the store and its side files are."""

import os

from clawgs_store.errors import StoreError
from clawgs_store.system.folders import data_folder

StorePath = str | os.PathLike[str] | None
SIDE_FILES = ("-wal", "-shm", "-journal")


def store_path(db_path: StorePath = None) -> str:
    """Return `--db`, else `CLAWGS_DB`, else the default path."""
    given = db_path or os.environ.get("CLAWGS_DB")
    return os.path.abspath(os.path.expanduser(given)) if given else default_path()


def default_path() -> str:
    return os.path.join(data_folder(), "clawgs.db")


def is_same_path(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)


def require_if_named(db_path: StorePath) -> None:
    """Refuse a `--db` that does not exist, since a mistyped one would pass for an empty history."""
    if db_path and not os.path.exists(store_path(db_path)):
        raise StoreError(f"there is no store at {db_path}. Make one with `clawgs import --db {db_path}`.")


def side_file_size(path: str, suffix: str) -> int:
    try:
        return os.path.getsize(os.path.realpath(path) + suffix)
    except OSError:
        return 0


def is_writable(path: str) -> bool:
    return os.access(path, os.W_OK) and os.access(os.path.dirname(os.path.realpath(path)), os.W_OK)


def is_self_contained(path: str) -> bool:
    """Tell whether the file holds every commit, with none in a log or journal beside it."""
    return not side_file_size(path, "-wal") and not side_file_size(path, "-journal")


def uri(path: str, options: str) -> str:
    escaped = path.replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    return f"file:{escaped}?{options}"
