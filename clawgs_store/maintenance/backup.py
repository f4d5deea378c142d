"""Copying a store while others use it."""

import os
import sqlite3
from contextlib import closing

from clawgs_store.db import wal
from clawgs_store.db.connection import open_read_only, original_path
from clawgs_store.db.failures import explained
from clawgs_store.db.location import SIDE_FILES, is_same_path
from clawgs_store.db.migrations import APPLICATION_ID, Progress
from clawgs_store.db.store import connect
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.maintenance.doctor.integrity import ArchiveFault, archive_faults, has_sound_pages
from clawgs_store.system.files import replacing

PAGES_TO_A_STEP = 1024


def back_up(path: str, target: str, progress: Progress = lambda done, total: None) -> list[ArchiveFault]:
    """Write one commit of the store to `target`, as a single file in the same format, and verify it.

    It replaces an earlier backup of the same store only if the new one is sound. Return the faults in its archive.
    """
    with closing(open_read_only(path)) as db, explained(path), db.reading():
        # This read holds one commit still. Without it, the copy would start over at each write.
        store_id = db.execute("SELECT id FROM store").fetchone()[0]
        page_size = db.execute("PRAGMA page_size").fetchone()[0]
        if os.path.lexists(target) and (is_same_path(path, target) or not _is_backup_of(store_id, target)):
            raise ClawgsError(f"{target} exists, and is not an earlier backup of this store. Name a new file.")
        with replacing(target) as draft, explained(target), closing(connect(draft, "mode=rw")) as copy:
            copy.executescript(wal.SETTINGS)
            db.backup(
                copy,
                pages=PAGES_TO_A_STEP,
                progress=lambda _, left, pages: progress((pages - left) * page_size, pages * page_size),
            )
            db.rollback()
            if not has_sound_pages(copy):
                raise StoreError(f"{path} is damaged, so no backup was made. Run `clawgs rebuild`, then try again.")
            faults = list(archive_faults(copy))
            if faults and os.path.exists(target):
                raise StoreError(f"the archive of {faults[0].path} is damaged, so {target} is kept. Name a new file.")
            copy.execute("PRAGMA journal_mode = DELETE").fetchall()
    return faults


def _is_backup_of(store_id: str, path: str) -> bool:
    if not os.path.isfile(path) or any(os.path.exists(os.path.realpath(path) + end) for end in SIDE_FILES):
        return False
    try:
        with closing(connect(path, "mode=ro&immutable=1")) as db:
            found = db.execute("SELECT application_id, id FROM pragma_application_id, store").fetchone()
            return tuple(found) == (APPLICATION_ID, store_id) and not is_same_path(original_path(db), path)
    except (sqlite3.Error, StoreError):
        return False
