"""Keeping the `prices` table filled. The library takes 200 ms to import, so that waits until a model needs it."""

import os
import re
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from zlib import crc32

from clawgs_store import __version__
from clawgs_store.db.connection import Store
from clawgs_store.sources.files import Problem
from clawgs_store.system.folders import config_folder

LIBRARY = "genai_prices"
FILE_NAME = "prices.toml"
SHIPPED_FILE = os.path.join(os.path.dirname(__file__), FILE_NAME)


def own_file() -> str:
    return os.path.join(config_folder(), FILE_NAME)


def refresh(db: Store) -> list[Problem]:
    """Look up each model that is new, or was looked up in an older list or in other files of prices.

    A newer list's prices are left alone, so that two installs can share a store. So are all if a file is faulty.
    """
    try:
        checksum, version = _checksum(), _numbers(library_version())
        due = [
            model
            for model, asked, held in db.execute("SELECT model, price_list, price_files FROM models")
            if _numbers(asked or "") < version or (_numbers(asked or "") == version and held != checksum)
        ]
        if not due:
            return []
        from clawgs_store.ingest.price_files import parse

        shipped, own = parse(_content(SHIPPED_FILE)), parse(_content(own_file()))
    except (OSError, ValueError) as error:
        return [Problem(own_file(), f"{error}. Prices stay as they were until this is fixed", is_failure=False)]
    from clawgs_store.ingest.price_list import look_up

    found = {model: look_up(model, shipped, own) for model in due}
    with db.writing():
        for model, (priced_as, rates, factors) in found.items():
            db.execute("DELETE FROM prices WHERE model = ?", (model,))
            db.execute("DELETE FROM service_factors WHERE model = ?", (model,))
            db.executemany(f"INSERT INTO prices VALUES (?{', ?' * 12})", [(model, *row) for row in rates])
            db.executemany("INSERT INTO service_factors VALUES (?, ?, ?)", [(model, *row) for row in factors.items()])
            db.execute("REPLACE INTO models VALUES (?, ?, ?, ?)", (model, priced_as, library_version(), checksum))
    return []


def _checksum() -> int:
    """Tell the files' versions apart without opening them. Ours is the same in every install of a release."""
    marks = [__version__, os.path.getsize(SHIPPED_FILE)]
    with suppress(FileNotFoundError, NotADirectoryError):
        own = os.stat(own_file())
        marks += [own.st_size, own.st_mtime_ns]
    return crc32(repr(marks).encode())


def _content(path: str) -> bytes:
    with suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
        return file.read()
    return b""


@cache
def library_version() -> str:
    """From the name of its `.dist-info` folder, since `importlib.metadata` would add a third to a command's time."""
    spec = PathFinder.find_spec(LIBRARY)
    beside = os.listdir(os.path.dirname(os.path.dirname(spec.origin))) if spec and spec.origin else []
    versions = [name.removesuffix(".dist-info").partition("-")[2] for name in beside if name.startswith(f"{LIBRARY}-")]
    return max(versions, key=_numbers, default="")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
