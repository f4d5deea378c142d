"""Where the store is."""

import os
import sys

from clawgs_store.errors import StoreError


def store_path(db_path: str | os.PathLike[str] | None = None) -> str:
    """`--db`, else `CLAWGS_DB`, else `clawgs.db` in the platform's data folder."""
    if given := db_path or os.environ.get("CLAWGS_DB"):
        return os.path.abspath(os.path.expanduser(given))
    # Loading platformdirs would add a quarter to a search.
    if not os.path.isabs(data_home := os.environ.get("XDG_DATA_HOME", "")):
        data_home = os.path.expanduser(
            "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        )
    return os.path.join(data_home, "clawgs", "clawgs.db")


def require_if_named(db_path: str | os.PathLike[str] | None) -> None:
    """Only the user's own store is made on first use: a mistyped `--db` would pass for an empty history."""
    if db_path and not os.path.exists(store_path(db_path)):
        raise StoreError(f"there is no store at {db_path}. Make one with `clawgs import --db {db_path}`.")


def is_writable(path: str) -> bool:
    return os.access(path, os.W_OK) and os.access(os.path.dirname(os.path.realpath(path)), os.W_OK)


def is_frozen(path: str) -> bool:
    """To read a store in the usual way SQLite makes side files. Here it could not, or would make them read-only."""
    return not is_writable(path) and not any(
        os.path.exists(os.path.realpath(path) + end) for end in ("-wal", "-journal")
    )
