"""Gives a test its empty store as a copy, which takes a tenth of the time of making one.

It is for tests that go on to fill the store. `Sandbox.run` does not use it, so a first command still makes its own.
"""

import os
import secrets
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from clawgs_store.db.connection import open_to_change

PLACEHOLDER_ID = "id-of-this-store"


def _made_by_the_product():
    with TemporaryDirectory() as folder:
        path = Path(folder, "clawgs.db")
        with closing(open_to_change(str(path))) as db, db.writing():
            db.execute("UPDATE store SET id = ?, path = NULL", (PLACEHOLDER_ID,))
        return path.read_bytes()


# Made before any test can patch the product.
EMPTY = _made_by_the_product()


def create_if_missing(path):
    """Write an empty store with an id of its own. The first import records its path."""
    if not os.path.lexists(path):
        Path(path).touch(0o600)
        Path(path).write_bytes(EMPTY.replace(PLACEHOLDER_ID.encode(), secrets.token_hex(8).encode()))
