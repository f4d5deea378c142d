"""Failures that a person can act on. The command line prints each as `error: <message>` and exits 1."""


class ClawgsError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class StoreError(ClawgsError):
    """The database cannot be opened or written: foreign, too new, locked, full or read-only."""


class BadValue(ClawgsError, ValueError):
    """A date, a choice or a limit is not one that we take. The command line exits 2, as for any misused option."""


class UnknownEvent(ClawgsError):
    """The event is gone, or is not in the session that was named. Its id never comes to name other text."""
