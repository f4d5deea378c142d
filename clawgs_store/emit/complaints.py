"""Warnings of a daemon, whose stderr may be a file that nobody trims."""

import sys
from contextlib import suppress
from functools import lru_cache

from clawgs_store.utils.text import printable


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    with suppress(OSError):
        print(f"warning: {printable(message)}", file=sys.stderr)
