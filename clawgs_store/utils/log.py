"""The package's log. `logging` is slow to load, so only the modules that write to the log import this one."""

import logging
import os

from clawgs_store.utils.text import printable


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{record.levelname.lower()}: {printable(super().format(record))}"


def get_logger(name: str) -> logging.Logger:
    """Return a module's logger. It prints `warning: ...` to stderr, unless the program has set up logging of its own.

    `CLAWGS_LOG` names the lowest level to print, such as `debug`.
    """
    package = logging.getLogger("clawgs_store")
    if not package.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter())
        package.handlers, package.propagate = [handler], False
        level = os.environ.get("CLAWGS_LOG", "").upper()
        package.setLevel(logging.getLevelNamesMapping().get(level, logging.WARNING))
    return logging.getLogger(name)
