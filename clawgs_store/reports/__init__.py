"""Reading the store: sessions, conversations and usage."""

from importlib import import_module
from typing import TYPE_CHECKING

if not TYPE_CHECKING:

    def __getattr__(name):
        """Load a report when it is first used, as in `reports.waste`, so that a command pays only for its own."""
        try:
            return import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            raise AttributeError(name) from error
