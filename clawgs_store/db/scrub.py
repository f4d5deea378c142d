"""Clearing old bytes out of the store's file, without holding up other writers for long.

With `secure_delete`, SQLite zeroes what it frees. But when it moves rows between pages it can leave a copy in the
unused middle of a page, and no statement reaches that, short of a VACUUM, which locks the store throughout.
"""

import os
import struct
import time
from functools import cache

from clawgs_store.db import wal
from clawgs_store.db.failures import explained
from clawgs_store.db.migrations import APPLICATION_ID, PAGE_SIZE
from clawgs_store.db.pages import INDEX_INTERIOR, INDEX_LEAF, TABLE_INTERIOR, TABLE_LEAF
from clawgs_store.db.store import PAUSE_SECONDS, Store

# 64 MB, which holds the write lock for about 50 ms.
PAGES_AT_ONCE = 4096
# By a page's first byte. Any other page starts with another's number, so with a zero in a store under 256 GB.
_HEADER_SIZES = {INDEX_LEAF: 8, TABLE_LEAF: 8, INDEX_INTERIOR: 12, TABLE_INTERIOR: 12}
_ZEROS = bytes(PAGE_SIZE)


def scrub(db: Store) -> bool:
    """Leave nothing that was deleted in the store's files. Return False if another program's read prevents it."""
    with explained(db.path):
        if not _has_usual_pages(db) or db.execute("SELECT needs_vacuum FROM store").fetchone()[0]:
            db.execute_when_free("VACUUM")
            with db.writing():
                db.execute("UPDATE store SET needs_vacuum = 0")
            return db.empty_wal()
        return _zero_unused_space(db) and db.empty_wal()


def _has_usual_pages(db: Store) -> bool:
    """Tell whether a page's first byte says what it is. The maps that `auto_vacuum` keeps can start as tables do."""
    query = "SELECT page_size, auto_vacuum, page_count FROM pragma_page_size, pragma_auto_vacuum, pragma_page_count"
    page_size, auto_vacuum, page_count = db.execute(query).fetchone()
    return db.has_wal() and page_size == PAGE_SIZE and not auto_vacuum and page_count < 2**24


def _zero_unused_space(db: Store) -> bool:
    stat = os.stat(db.path)
    descriptor = _descriptor(db.path, stat.st_dev, stat.st_ino)
    # The first page is the schema.
    start, deadline = 1, time.monotonic() + db.lock_wait
    while start < db.execute("PRAGMA page_count").fetchone()[0]:
        with db.writing():
            # With all of the log copied and the lock held, nobody else writes to the file.
            if wal.copy_log(db.path):
                _zero_gaps(descriptor, start)
                start, deadline = start + PAGES_AT_ONCE, time.monotonic() + db.lock_wait
                # A commit makes every connection drop its cached pages, from which it could write a gap back.
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        if time.monotonic() > deadline:
            return False
        time.sleep(PAUSE_SECONDS)
    os.fsync(descriptor)
    return True


def _zero_gaps(descriptor: int, first_page: int) -> None:
    """Zero the space between each page's list of cells and the cells themselves, which SQLite never reads."""
    for offset in range(first_page * PAGE_SIZE, (first_page + PAGES_AT_ONCE) * PAGE_SIZE, PAGE_SIZE):
        page = os.pread(descriptor, PAGE_SIZE, offset)
        if len(page) == PAGE_SIZE and page[0] in _HEADER_SIZES:
            cell_count, end = struct.unpack_from(">HH", page, 3)
            start = _HEADER_SIZES[page[0]] + 2 * cell_count
            if start < end <= PAGE_SIZE and page[start:end] != _ZEROS[start:end]:
                os.pwrite(descriptor, _ZEROS[start:end], offset + start)


@cache
def _descriptor(path: str, device: int, inode: int) -> int:
    """Open a file for good. Closing any descriptor of it would drop the locks that SQLite holds on it."""
    return os.open(path, os.O_RDWR)
