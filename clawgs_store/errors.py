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
