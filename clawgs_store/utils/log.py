"""Sending the package's log to stderr. Only commands call this: a program that imports us sets up its own."""

import logging
import os

from clawgs_store.utils.text import printable


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{record.levelname.lower()}: {printable(super().format(record))}"


def log_to_stderr() -> None:
    """Print records as `warning: ...`. `CLAWGS_LOG` names the lowest level to print, such as `debug`."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logger = logging.getLogger("clawgs_store")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.getLevelNamesMapping().get(os.environ.get("CLAWGS_LOG", "").upper(), logging.WARNING))
