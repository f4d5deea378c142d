"""Turning SQLite's failures into errors that name the store and a remedy."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from clawgs_store.errors import StoreError

DAMAGED = "is damaged. Run `clawgs rebuild`, which saves all that can be read."
_ADVICE = {
    sqlite3.SQLITE_NOTADB: "is not a clawgs store. Name another with --db, or if it was one, run `clawgs rebuild`.",
    sqlite3.SQLITE_BUSY: "is locked by another program. Try again when that has finished.",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Nothing is lost; make room and run the command again.",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check that its disk is sound and has room.",
    sqlite3.SQLITE_READONLY: "cannot be written. Check its permissions and its folder's, or name another with --db.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its permissions and its folder's, or name another with --db.",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
}

_FAULTS_OF_THE_DATA = (
    sqlite3.SQLITE_OK,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
)


class DamagedStore(StoreError):
    """Damage that SQLite reports as some other error."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def error_code(error: BaseException | None) -> int:
    """Return SQLite's primary result code for an error or for its cause, or 0."""
    if error is None:
        return 0
    return getattr(error, "sqlite_errorcode", 0) & 0xFF or error_code(error.__cause__)


def is_damage(error: BaseException) -> bool:
    return error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_store_failure(error: Exception) -> bool:
    """Tell whether an error is the store's own, such as a full disk, and not that of the file in hand."""
    return isinstance(error, StoreError) or error_code(error) not in _FAULTS_OF_THE_DATA


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn the failures that come from outside the program into a `StoreError`, and keep the cause."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error_code(error) in _ADVICE:
            raise StoreError(f"{path} {_ADVICE[error_code(error)]}") from error
        raise
    except OSError as error:
        if error.filename is None or not path.startswith(str(error.filename)):
            raise
        raise StoreError(f"cannot create {path}: {error.strerror}. Name another place with --db.") from error
