"""Reading an archived file as if it were on disk."""

from typing import BinaryIO

from clawgs_store.archive import chunks as archive
from clawgs_store.db.connection import Store
from clawgs_store.utils.streams import stream_of


def archived(db: Store, file_id: int, start: int = 0) -> BinaryIO:
    return stream_of(archive.stream(db, file_id, start))
