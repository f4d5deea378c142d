"""Failures that a person can act on. The command line prints each as `error: <message>` and exits 1."""


class ClawgsError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class StoreError(ClawgsError):
    """The database cannot be opened or written: foreign, too new, locked, full or read-only."""


class BadValue(ClawgsError, ValueError):
    """A date, a choice or a limit is not one that we take. The command line exits 2, as for any misused option."""


class UnknownEvent(ClawgsError):
    """The event is gone, or is not in the session that was named. Its id never comes to name other text."""


class UnknownFile(ClawgsError):
    """No stored session touched the file."""


class DamagedArchive(ClawgsError):
    """The archived bytes of one file are damaged. The message does not name the file, so whoever catches it does."""


def is_store_failure(error: Exception) -> bool:
    """Tell whether an error is the store's own, such as a full disk, and not that of the file in hand."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # SQLite's codes for an error in a statement, a value that is too large, a broken constraint and a wrong type.
    return isinstance(error, StoreError) or code not in (0, 1, 18, 19, 20)
